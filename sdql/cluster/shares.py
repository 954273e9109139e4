"""A scan of Parquet files, as planning and the index see it once the workers share it."""

from __future__ import annotations

from collections.abc import Callable, Sequence
from dataclasses import replace
from functools import partial
from pathlib import Path
from typing import Any

import pyarrow as pa

from sdql.cluster.ranks import agreed_numbers, runs_of
from sdql.cluster.shards import MOST_OUTCOMES, Held, Shards, too_many_outcomes
from sdql.cluster.share import ROW_NUMBER, Share, deal
from sdql.cluster.workers import Task, Workers
from sdql.description import identifier
from sdql.errors import Error, listing
from sdql.index.distinct import Distinct
from sdql.index.encoding import Encoding
from sdql.index.memory import Footprint
from sdql.index.numbers import Numbers
from sdql.workspace import Workspace

# From one worker, in answer to one query.
MOST_GATHERED = 2_000_000
# The settings that change what an expression means.
_SETTINGS = (
    "TimeZone",
    "Calendar",
    "integer_division",
    "ieee_floating_point_ops",
    "binary_as_string",
)
# Past this share of its memory, a worker starts to move what it holds to disk.
_USABLE_MEMORY = 0.6


class Shares:
    def __init__(self, workspace: Workspace, scan: str) -> None:
        self.scan = scan
        self._workers = Workers(workspace)
        types = workspace.schema(scan)
        listed = f"parquet_file_metadata({workspace.parquet_scans[scan]})"
        files = [
            (path if "://" in path else str(Path(path).absolute()), n_rows)
            for path, n_rows in workspace.rows(f"SELECT file_name, num_rows FROM {listed}")
        ]
        [values] = workspace.rows(
            "SELECT " + ", ".join(f"current_setting('{name}')::VARCHAR" for name in _SETTINGS)
        )
        settings = dict(zip(_SETTINGS, values, strict=True))
        may_cut = ROW_NUMBER not in map(str.lower, types)  # A column would hide DuckDB's own.
        self._shares = [
            Share(scan, types, stretches, settings, workspace.parameters)
            for stretches in deal(files, len(self._workers), may_cut)
        ]

    def __len__(self) -> int:
        return len(self._shares)

    def _on_each(self, work: Callable[..., Any], *arguments: object) -> list[Task]:
        return [
            self._workers.start(partial(work, share, *arguments), place=place)
            for place, share in enumerate(self._shares)
        ]

    def gather(self, query: str) -> pa.Table:
        """The rows that a query gives on each share."""
        parts = self._workers.results(self._on_each(_answer, query))
        if any(part is None for part in parts):
            raise _TooManyRowsError(
                f"a column has over {MOST_GATHERED:,} values, too many to count on a cluster",
                hint="group its values in FROM (SELECT …)",
            )
        return pa.concat_tables(parts)

    def gather_counts(self, query: str, columns: Sequence[str]) -> pa.Table:
        """For a query with a row for each value, and the `position` of that value's column."""
        try:
            return self.gather(query)
        except _TooManyRowsError:
            sizes = self.gather(f"SELECT position, count(*) AS n FROM ({query}) GROUP BY position")
        rows = sizes.to_pylist()
        most = max(row["n"] for row in rows)
        crowded = sorted({row["position"] for row in rows if 10 * row["n"] > most})
        names = [identifier(columns[position]) for position in crowded]
        raise Error(
            f"a cluster counts up to {MOST_GATHERED:,} different texts on each worker, "
            f"and there are more in {listing(names)}",
            hint=f"write EXCLUDE {', '.join(names)}",
        )

    def numbers(self, number: str, table: str) -> Numbers:
        return agreed_numbers(self._workers, self._on_each(runs_of, number, table))

    def _of_one_share(self, footprint: Footprint) -> Footprint:
        """Supposing that WHERE keeps as much of one share as of another."""
        sizes = [share.n_rows for share in self._shares]
        return replace(footprint, n_rows=-(-footprint.n_rows * max(sizes) // sum(sizes)))

    def check_memory(self, footprint: Footprint) -> None:
        if footprint.n_outcomes > 2 * MOST_OUTCOMES:  # The count is rough, until the index's own.
            raise too_many_outcomes()
        room = int(_USABLE_MEMORY * self._workers.memory_limit)
        own = replace(self._of_one_share(footprint), n_outcomes=0)
        own.check(room, "the worker with that share can spare", "add workers")

    def build(self, encoding: Encoding, is_brief: bool) -> tuple[Distinct, Shards]:
        footprint = encoding.footprint(is_brief)
        self.check_memory(footprint)
        own = self._of_one_share(footprint)
        held = self._on_each(Held.read, replace(encoding, elsewhere=None), own.is_lean)
        shards = Shards(self._workers, held, encoding.n_rows, own.is_lean)
        return shards.distinct, shards


class _TooManyRowsError(Error): ...


def _answer(share: Share, query: str) -> pa.Table | None:
    with share.opened() as workspace:
        rows = workspace.arrow(f"FROM ({share.own(query)}) LIMIT {MOST_GATHERED + 1}")
    return rows if len(rows) <= MOST_GATHERED else None
