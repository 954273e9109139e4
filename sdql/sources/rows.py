"""Which rows are data: not the empty ones, a repeated header, or the totals and notes below."""

from __future__ import annotations

import re
from collections.abc import Iterator, Sequence
from dataclasses import dataclass

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc
from numpy.typing import NDArray

from sdql.errors import counted
from sdql.sources.grids import Grid, Kind, number_places
from sdql.sources.reading import Reading, shown

_UNIT = re.compile(r"\(.+\)|\[.+\]|-?")
_TOTAL = re.compile(r"((grand )?totals?|sum|summe|gesamt|totaal|totale):?", re.IGNORECASE)


@dataclass(frozen=True)
class Block:
    """Trimmed cells, one column after another, so that one call can test them all."""

    cells: pa.StringArray
    n_columns: int

    @classmethod
    def of(cls, columns: Sequence[pa.StringArray]) -> Block:
        cells = pa.concat_arrays(columns)
        if cells.null_count:
            cells = cells.fill_null("")
        return cls(pc.utf8_trim_whitespace(cells), len(columns))

    @property
    def n_rows(self) -> int:
        return len(self.cells) // self.n_columns

    def column(self, index: int) -> pa.StringArray:
        return self.cells.slice(index * self.n_rows, self.n_rows)

    def text(self, index: int) -> pa.StringArray:
        """A copy of a column, which does not keep the whole block in memory."""
        return pa.concat_arrays([self.column(index)])

    def row(self, index: int) -> list[str]:
        return [self.cells[at].as_py() for at in range(index, len(self.cells), self.n_rows)]

    def by_column(self, answers: pa.Array) -> NDArray[np.bool_]:
        """An answer for each cell, in the shape (columns, rows)."""
        return (
            np.from_dlpack(answers.cast(pa.bool_()).cast(pa.uint8()))
            .view(np.bool_)
            .reshape(self.n_columns, -1)
        )

    def in_all_rows(self, answers: pa.Array) -> NDArray[np.bool_]:
        """For each column, whether the answer is yes in every cell."""
        return np.asarray(self.by_column(answers).all(axis=1))

    def is_filled(self) -> NDArray[np.bool_]:
        return self.by_column(pc.binary_length(self.cells))

    def only(self, is_kept: NDArray[np.bool_]) -> Block:
        if is_kept.all():
            return self
        return Block(self.cells.filter(np.tile(is_kept, self.n_columns)), self.n_columns)


def data_blocks(grid: Grid, reading: Reading) -> Iterator[Block]:
    blocks = (Block.of(columns) for columns in grid.batches() if columns and len(columns[0]))
    if grid.kind is Kind.RECORDS:
        yield from blocks
        return
    n_empty = n_headers = 0
    block = next(blocks, None)
    if block is not None and _starts_with_units(block):
        reading.note(f"left out the units below the header: {shown(' '.join(block.row(0)))}")
        block = block.only(np.arange(block.n_rows) > 0)
    while block is not None:
        following = next(blocks, None)
        is_filled = block.is_filled()
        is_empty, is_header = ~is_filled.any(axis=0), _is_header(block, grid.names)
        is_kept = ~(is_empty | is_header)
        if following is None:
            is_kept[_footer_start(block, is_filled, reading) :] = False
        n_empty += int(is_empty.sum())
        n_headers += int(is_header.sum())
        if is_kept.any():
            yield block.only(is_kept)
        block = following
    if n_empty:
        reading.note(f"left out {counted(n_empty, 'empty row')}")
    if n_headers:
        reading.note(f"left out {counted(n_headers, 'repeat')} of the header")


def _starts_with_units(block: Block) -> bool:
    """Whether the first row holds only the likes of (kg), [years] and -, with numbers below."""
    if block.n_rows < 2 or not _UNIT.fullmatch(block.cells[0].as_py()):
        return False
    first = block.row(0)
    return all(map(_UNIT.fullmatch, first)) and any(
        first[place] for place in number_places(block.row(1))
    )


def _is_header(block: Block, names: Sequence[str]) -> NDArray[np.bool_]:
    # In a lone column, a value may well be the same as the name.
    is_header = np.full(block.n_rows, block.n_columns > 1)
    for index, name in enumerate(names):
        if not is_header.any():
            break
        is_header &= pc.equal(block.column(index), name.strip()).to_numpy(zero_copy_only=False)
    return is_header


def _footer_start(block: Block, is_filled: NDArray[np.bool_], reading: Reading) -> int:
    """The first row of the notes and totals that end the table, or else the number of rows."""
    counts = is_filled.sum(axis=0)
    end = block.n_rows
    if block.n_columns > 2 and (counts > 1).any():
        # Notes have one cell each, and an empty row sets them apart from the data.
        last_full = int(np.flatnonzero(counts > 1)[-1])
        gaps = last_full + np.flatnonzero(counts[last_full:] == 0)
        if len(gaps) and len(notes := gaps[0] + np.flatnonzero(counts[gaps[0] :])):
            first = shown(" ".join(block.row(int(notes[0]))))
            reading.note(f"left out {counted(len(notes), 'line')} below the table, from {first}")
            end = int(gaps[0])
    if block.n_columns > 1 and len(rows := np.flatnonzero(counts[:end])) > 1:
        last = int(rows[-1])
        labels = block.column(int(is_filled[:, last].argmax()))
        label = labels[last].as_py()
        if _TOTAL.fullmatch(label) and pc.index(labels, label).as_py() == last:
            reading.note(f"left out the last row, which is labelled {shown(label)}")
            return last
    return end
