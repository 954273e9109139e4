"""Keeps a large file's columns on disk, where they are mapped and take no memory of their own."""

from __future__ import annotations

import mmap
import tempfile
from collections.abc import Sequence
from dataclasses import dataclass, field

import pyarrow as pa

from sdql.errors import Error

MOST_BYTES_HELD = 1 << 28


@dataclass
class Shelf:
    """Does nothing until it has been given more than `MOST_BYTES_HELD`."""

    is_in_use: bool = False
    _held: list[tuple[list[pa.Array], int]] = field(default_factory=list)
    _n_bytes: int = 0

    def put(self, column: list[pa.Array], at: int, chunk: pa.Array) -> None:
        """Set or append a column's chunk. Later the shelf may swap it for one on disk."""
        column[at : at + 1] = [chunk]
        self._held.append((column, at))
        self._n_bytes += chunk.nbytes
        if self._n_bytes > MOST_BYTES_HELD:
            moved = _on_disk([column[at] for column, at in self._held])
            for (column, at), chunk in zip(self._held, moved, strict=True):
                column[at] = chunk
            self.is_in_use, self._held, self._n_bytes = True, [], 0

    def keep(self, cells: pa.Array | pa.ChunkedArray) -> pa.Array | pa.ChunkedArray:
        if not self.is_in_use:
            return cells
        if isinstance(cells, pa.ChunkedArray):
            return pa.chunked_array(_on_disk(cells.chunks))
        return _on_disk([cells])[0]


def _on_disk(arrays: Sequence[pa.Array]) -> list[pa.Array]:
    """The file has no name, and goes when the last of these arrays does."""
    batches = [pa.record_batch([array], ["cells"]) for array in arrays]
    try:
        with tempfile.TemporaryFile() as file:
            sizes = [file.write(batch.serialize()) for batch in batches]
            file.flush()
            mapped = pa.BufferReader(mmap.mmap(file.fileno(), 0, access=mmap.ACCESS_READ))
    except OSError as error:
        raise Error(
            f"cannot keep a large file's columns in the temporary folder: {error.strerror}",
            hint="set TMPDIR to a folder with more room, or convert the file to Parquet",
        ) from None
    return [
        pa.ipc.read_record_batch(mapped.read_buffer(size), batch.schema).column(0)
        for size, batch in zip(sizes, batches, strict=True)
    ]
