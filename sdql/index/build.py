"""Builds the index from one pass over the rows, in which DuckDB evaluates every condition."""

from __future__ import annotations

import logging
from collections.abc import Sequence
from dataclasses import dataclass
from functools import cache
from typing import Any

import numpy as np
from numba.core import event

from sdql.arrays import Codes
from sdql.errors import Error
from sdql.index import kernels
from sdql.index.attribute import Attribute
from sdql.index.index import Index, selector_offsets
from sdql.index.outcomes import sort_outcomes
from sdql.index.shard import Shard
from sdql.workspace import Workspace

_BATCH_ROWS = 1 << 17
_BATCH_CELLS = 1 << 25


@dataclass(frozen=True)
class Encoding:
    """The rows to index, and the SQL that turns each into its outcome and its codes."""

    table: str
    n_rows: int
    outcome: tuple[str, ...]  # Each a UTINYINT or a DOUBLE, never NULL.
    strata: tuple[Attribute, ...]
    attributes: tuple[Attribute, ...]

    def sql(self) -> str:
        strata = [attribute.code_sql() for attribute in self.strata]
        codes = [attribute.code_sql() for attribute in self.attributes]
        expressions = [*strata, *self.outcome, *codes]
        # Without names of their own, DuckDB would print each expression to name its column.
        named = (f"{sql} AS __sdql_{number}" for number, sql in enumerate(expressions))
        return "SELECT " + ",\n       ".join(named) + f"\nFROM {self.table}"


def build_index(workspace: Workspace, encoding: Encoding) -> Index:
    _announce_compiling()
    n_strata = len(encoding.strata)
    n_leading = n_strata + len(encoding.outcome)
    leading: list[Sequence[Any]] = []
    batches: list[Codes] = []
    n_read = 0
    batch_rows = min(_BATCH_ROWS, _BATCH_CELLS // (n_leading + len(encoding.attributes)))
    for batch in workspace.batches(encoding.sql(), batch_rows):
        columns = [np.from_dlpack(column) for column in batch.columns]
        leading.append([column.copy() for column in columns[:n_leading]])
        batches.append(np.array(columns[n_leading:], np.uint8).reshape(-1, len(batch)))
        n_read += len(batch)
        workspace.report("reading", n_read / max(n_read, encoding.n_rows))
    if not n_read:
        raise Error("the source gave no rows when read again", hint="store it in a table first")

    whole = [np.concatenate(parts) for parts in zip(*leading, strict=True)]
    leading.clear()
    outcomes, keys = sort_outcomes(whole[:n_strata], whole[n_strata:])
    codes = np.empty((n_read, len(encoding.attributes)), np.uint8)
    next_row = np.cumsum(outcomes.counts) - outcomes.counts
    while batches:  # From the end, freeing each batch as it goes.
        last = batches.pop()
        kernels.scatter(last, keys[n_read - last.shape[1] : n_read], next_row, codes)
        n_read -= last.shape[1]
        workspace.check_in()

    [(n_threads,)] = workspace.rows("SELECT current_setting('threads')")
    offsets = selector_offsets(encoding.attributes)
    shard = Shard(codes, outcomes.counts, offsets, n_threads, workspace.check_in)
    return Index(encoding.attributes, outcomes, shard)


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
