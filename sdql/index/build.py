"""Builds the index from one pass over the rows, in which DuckDB evaluates every condition."""

from __future__ import annotations

import logging
from collections.abc import Callable, Iterable, Iterator, Sequence
from dataclasses import dataclass
from functools import cache
from typing import Any, Protocol

import numpy as np
from numba.core import event
from numpy.typing import NDArray

from sdql.arrays import Codes
from sdql.index import kernels
from sdql.index.attribute import Attribute
from sdql.index.index import Index, selector_offsets
from sdql.index.memory import Footprint, check_memory
from sdql.index.numbers import changed_rows
from sdql.index.outcomes import Distinct, joined
from sdql.index.shard import Rows, Shard
from sdql.workspace import Workspace

LONG_FROM_ROWS = 30_000
_BATCH_ROWS = 1 << 17
_BATCH_CELLS = 1 << 25
# Outcomes are held for this many rows at most, and then only the distinct ones.
_CHUNK_ROWS = 1 << 22


class Elsewhere(Protocol):
    """Other machines that hold the rows."""

    def build(self, encoding: Encoding, is_brief: bool) -> tuple[Distinct, Rows]: ...


@dataclass(frozen=True)
class Encoding:
    """The rows to index, and the SQL that turns each into its outcome and its codes."""

    table: str
    n_rows: int
    outcome: tuple[str, ...]  # Each a UTINYINT or a DOUBLE, never NULL.
    strata: tuple[Attribute, ...]
    attributes: tuple[Attribute, ...]
    n_outcomes: int = 0  # Roughly how many are distinct, where that could matter to memory.
    elsewhere: Elsewhere | None = None

    def footprint(self, is_brief: bool = False) -> Footprint:
        n_cells = int(selector_offsets(self.attributes)[-1])
        return Footprint(self.n_rows, len(self.attributes), n_cells, self.n_outcomes, is_brief)

    def sql(self) -> str:
        is_long = self.n_rows >= LONG_FROM_ROWS
        strata = [attribute.code_sql(is_long) for attribute in self.strata]
        codes = [attribute.code_sql(is_long) for attribute in self.attributes]
        expressions = [*strata, *self.outcome, *codes]
        # Without names of their own, DuckDB would print each expression to name its column.
        named = (f"{sql} AS __sdql_{number}" for number, sql in enumerate(expressions))
        return "SELECT " + ",\n       ".join(named) + f"\nFROM {self.table}"


def build_index(workspace: Workspace, encoding: Encoding, *, is_brief: bool = False) -> Index:
    """A brief index is one that will answer only a few questions."""
    _announce_compiling()
    rows: Rows
    if encoding.elsewhere:
        distinct, rows = encoding.elsewhere.build(encoding, is_brief)
    else:
        footprint = encoding.footprint(is_brief)
        check_memory(workspace, footprint)
        read = read_sorted(workspace, encoding)
        if read is None or len(read[1]) < encoding.n_rows:
            raise changed_rows()
        distinct, codes = read
        [(n_threads,)] = workspace.rows("SELECT current_setting('threads')")
        layout = selector_offsets(encoding.attributes), footprint.is_lean
        rows = Shard(codes, distinct.counts, *layout, n_threads, workspace.check_in)
    return Index(encoding.attributes, distinct.outcomes(len(encoding.strata)), rows)


def read_sorted(
    workspace: Workspace, encoding: Encoding, check: Callable[[Distinct], None] = lambda _: None
) -> tuple[Distinct, Codes] | None:
    """The distinct outcomes, and the codes in their order, of up to `encoding.n_rows` rows."""
    codes = np.empty((encoding.n_rows, len(encoding.attributes)), np.uint8)
    keys = np.empty(encoding.n_rows, np.int32)
    parts, ends = list[Distinct](), [0]
    for columns in _in_chunks(_read_into(codes, workspace, encoding)):
        ends.append(ends[-1] + len(columns[0]))
        distinct, keys[ends[-2] : ends[-1]] = Distinct.of(columns)
        check(distinct)
        parts.append(distinct)
    if not parts:
        return None
    if len(parts) > 1:
        distinct, positions = Distinct.merged(parts)
        for own, start, stop in zip(positions, ends, ends[1:], strict=False):
            keys[start:stop] = own[keys[start:stop]]

    codes, places = codes[: ends[-1]], keys[: ends[-1]]
    kernels.number_places(places, np.cumsum(distinct.counts) - distinct.counts)
    while codes.size and kernels.swap_into_place(codes, places):
        workspace.check_in()
    return distinct, codes


def _read_into(
    codes: Codes, workspace: Workspace, encoding: Encoding
) -> Iterator[Sequence[NDArray[Any]]]:
    """Fills in the codes, and gives each batch's strata and outcomes."""
    n_leading, n_read = len(encoding.strata) + len(encoding.outcome), 0
    batch_rows = min(_BATCH_ROWS, _BATCH_CELLS // (n_leading + len(encoding.attributes)))
    for batch in workspace.batches(encoding.sql(), batch_rows):
        start, n_read = n_read, n_read + len(batch)
        if n_read > len(codes):
            raise changed_rows()
        columns = [np.from_dlpack(column) for column in batch.columns]
        by_column = np.array(columns[n_leading:], np.uint8).reshape(-1, len(batch))
        kernels.transpose(by_column, codes[start:n_read])
        workspace.report("reading", n_read / len(codes))
        yield [column.copy() for column in columns[:n_leading]]


def _in_chunks(batches: Iterable[Sequence[NDArray[Any]]]) -> Iterator[list[NDArray[Any]]]:
    waiting, n_rows = [], 0
    for batch in batches:
        waiting.append(batch)
        if (n_rows := n_rows + len(batch[0])) >= _CHUNK_ROWS:
            yield joined(waiting)
            waiting, n_rows = [], 0
    if waiting:
        yield joined(waiting)


class _CompileListener(event.Listener):  # type: ignore[misc]
    announced = False

    def on_start(self, started: Any) -> None:
        is_ours = started.data["dispatcher"].py_func.__module__.startswith("sdql.")
        if is_ours and not self.announced:
            self.announced = True
            logging.getLogger("sdql").warning("compiling SDQL's kernels; later runs skip this")

    def on_end(self, ended: Any) -> None:
        """Numba requires both methods."""


@cache
def _announce_compiling() -> None:
    event.register("numba:compile", _CompileListener())
