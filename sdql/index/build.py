"""Builds the index from one pass over the rows, in which DuckDB evaluates every condition."""

from __future__ import annotations

import logging
from collections.abc import Callable, Iterable, Iterator, Sequence
from functools import cache
from typing import Any

import numpy as np
import pyarrow as pa
from numba.core import event
from numpy.typing import NDArray

from sdql.arrays import Codes, Keys
from sdql.index import kernels
from sdql.index.distinct import ROWS_FOR_AN_OUTCOME, Distinct
from sdql.index.encoding import Encoding
from sdql.index.index import Index, selector_offsets
from sdql.index.memory import check_memory
from sdql.index.numbers import changed_rows
from sdql.index.outcomes import Outcomes
from sdql.index.shard import Shard
from sdql.workspace import Workspace

_BATCH_ROWS = 1 << 17
_BATCH_CELLS = 1 << 25
# Outcomes are held for this many rows, and then only the distinct ones. Where those are many
# that saves nothing, and they would be sorted twice.
_CHUNK_ROWS = 1 << 22
# Sorting copies this many columns at a time, so that the codes are never held twice.
_MOVED_AT_ONCE = 20


def build_index(workspace: Workspace, encoding: Encoding, *, beside: Index | None = None) -> Index:
    """An index `beside` another has the same rows, and will answer only a few questions."""
    _announce_compiling()
    n_strata, is_brief = len(encoding.strata), beside is not None
    if encoding.elsewhere:
        distinct, rows = encoding.elsewhere.build(encoding, is_brief)
        return Index(encoding.attributes, _shared(distinct.outcomes(n_strata), beside), rows)
    footprint = encoding.footprint(is_brief)
    check_memory(workspace, footprint)
    read = read_sorted(workspace, encoding)
    if read is None or len(read[1]) < encoding.n_rows:
        raise changed_rows()
    distinct, codes = read
    outcomes = _shared(distinct.outcomes(n_strata), beside)
    layout = selector_offsets(encoding.attributes), footprint.is_lean
    shard = Shard(codes, distinct, *layout, workspace.n_threads(), workspace.check_in)
    return Index(encoding.attributes, outcomes, shard)


def _shared(outcomes: Outcomes, other: Index | None) -> Outcomes:
    if other and not outcomes.are_those_of(other.outcomes):
        raise changed_rows()
    return other.outcomes if other else outcomes


def read_sorted(
    workspace: Workspace, encoding: Encoding, check: Callable[[Distinct], None] = lambda _: None
) -> tuple[Distinct, Codes] | None:
    """The distinct outcomes, and the codes in their order, of up to `encoding.n_rows` rows."""
    codes = np.empty((encoding.n_rows, len(encoding.attributes)), np.uint8)
    chunk_rows = min(max(_CHUNK_ROWS, ROWS_FOR_AN_OUTCOME * encoding.n_outcomes), len(codes))
    chunks = _in_chunks(_read_into(codes, workspace, encoding), chunk_rows)
    parts, own_keys = list[Distinct](), list[Keys]()
    for distinct, keys in map(encoding.sorter, chunks):
        check(distinct)
        parts.append(distinct)
        own_keys.append(keys)
    if not parts:
        return None
    if len(parts) > 1:
        distinct, positions = Distinct.merged(parts)
        keys = np.concatenate([own[own_keys.pop(0)] for own in positions])
    codes = codes[: len(keys)]
    _sort_rows(workspace, codes, keys, distinct)
    return distinct, codes


def _sort_rows(workspace: Workspace, codes: Codes, keys: Keys, distinct: Distinct) -> None:
    places = keys.copy()
    kernels.number_places(places, distinct.first_rows.copy())
    for first in range(0, codes.shape[1], _MOVED_AT_ONCE):
        workspace.check_in()
        some = codes[:, first : first + _MOVED_AT_ONCE]
        moved = np.empty(some.shape, np.uint8)
        kernels.scatter(codes, first, places, moved)
        some[:] = moved
        del moved  # Before the next is made.


def _read_into(
    codes: Codes, workspace: Workspace, encoding: Encoding
) -> Iterator[Sequence[NDArray[Any]]]:
    """Fills in the codes, and gives each batch's strata and outcomes."""
    n_leading, n_read = len(encoding.strata) + len(encoding.outcome), 0
    batch_rows = min(_BATCH_ROWS, _BATCH_CELLS // (n_leading + len(encoding.attributes)))
    for batch in workspace.batches(encoding.sql(), batch_rows):
        start, n_read = n_read, n_read + len(batch)
        if n_read > encoding.n_rows:
            raise changed_rows()
        columns = list(map(_flat, batch.columns))
        by_column = np.empty((codes.shape[1], len(batch)), np.uint8)
        for coded, column in zip(encoding.codes, columns[n_leading:], strict=True):
            by_column[coded.positions] = column.reshape(len(batch), -1).T
        kernels.transpose(by_column, codes[start:n_read])
        workspace.report("reading", n_read / encoding.n_rows)
        yield columns[:n_leading]


def _flat(column: pa.Array) -> NDArray[Any]:
    return np.from_dlpack(column.flatten() if column.type.num_fields else column)


def _in_chunks(
    batches: Iterable[Sequence[NDArray[Any]]], chunk_rows: int
) -> Iterator[list[NDArray[Any]]]:
    """Each chunk takes the place of the last."""
    chunk, n_rows = list[NDArray[Any]](), 0
    for batch in batches:
        chunk = chunk or [np.empty(chunk_rows, column.dtype) for column in batch]
        if n_rows + len(batch[0]) > chunk_rows:
            yield [column[:n_rows] for column in chunk]
            n_rows = 0
        start, n_rows = n_rows, n_rows + len(batch[0])
        for column, own in zip(chunk, batch, strict=True):
            column[start:n_rows] = own
    if n_rows:
        yield [column[:n_rows] for column in chunk]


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
