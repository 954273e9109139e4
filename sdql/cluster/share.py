"""One worker's part of the files, and the DuckDB in which it reads them."""

from __future__ import annotations

import glob
from collections.abc import Iterator, Mapping, Sequence
from contextlib import contextmanager
from dataclasses import dataclass
from itertools import accumulate, pairwise
from typing import Any, NamedTuple

import duckdb
from distributed import get_worker

from sdql.addresses import without_secrets
from sdql.description import literal, literals, quote
from sdql.errors import Error
from sdql.workspace import Workspace, duckdb_errors

ROW_NUMBER = "file_row_number"


class Stretch(NamedTuple):
    """Some rows of one file."""

    path: str
    rows: range
    is_whole: bool


def deal(files: Sequence[tuple[str, int]], n_shares: int, may_cut: bool) -> list[list[Stretch]]:
    """Equal shares of files with these numbers of rows. A share with no rows is left out.

    >>> [[each.rows for each in share] for share in deal([("a", 2), ("b", 6)], 2, True)]
    [[range(0, 2), range(0, 2)], [range(2, 6)]]
    """
    starts = [0, *accumulate(n_rows for _, n_rows in files)]
    cuts = [starts[-1] * share // n_shares for share in range(n_shares + 1)]
    if not may_cut:
        cuts = [min(starts, key=lambda start: abs(start - cut)) for cut in cuts]
    shares = (
        [
            Stretch(path, rows, len(rows) == n_rows)
            for (path, n_rows), start in zip(files, starts, strict=False)
            if (rows := range(max(low - start, 0), min(high - start, n_rows)))
        ]
        for low, high in pairwise(cuts)
    )
    return [share for share in shares if share] or [[]]


@dataclass(frozen=True)
class Share:
    scan: str  # Of all the files, as the statement's SQL has it.
    types: Mapping[str, str]
    stretches: Sequence[Stretch]
    settings: Mapping[str, str]
    parameters: Mapping[str, object]

    @property
    def n_rows(self) -> int:
        return sum(len(stretch.rows) for stretch in self.stretches)

    def own(self, sql: str) -> str:
        """The same SQL on this share alone, whose files may lack a column or have it narrower."""
        empty = ", ".join(f"NULL::{kind} AS {quote(name)}" for name, kind in self.types.items())
        parts = [f"SELECT {empty} WHERE false"]
        if whole := [stretch.path for stretch in self.stretches if stretch.is_whole]:
            parts.append(_read(whole))
        parts += [
            f"{_read([path])} WHERE {ROW_NUMBER} >= {rows.start} AND {ROW_NUMBER} < {rows.stop}"
            for path, rows, is_whole in self.stretches
            if not is_whole
        ]
        typed = ", ".join(f"{quote(c)}::{kind} AS {quote(c)}" for c, kind in self.types.items())
        rows = " UNION ALL BY NAME ".join(parts)
        return sql.replace(self.scan, f"(SELECT {typed} FROM ({rows}))")

    @contextmanager
    def opened(self) -> Iterator[Workspace]:
        """On a worker."""
        worker = get_worker()
        config: dict[str, Any] = {
            "threads": worker.state.nthreads,
            "python_enable_replacements": False,
        }
        if limit := worker.memory_manager.memory_limit:
            config["memory_limit"] = f"{limit // 2}B"
        try:
            with duckdb_errors(), duckdb.connect(config=config) as connection:
                for name, value in {"enable_progress_bar": "false", **self.settings}.items():
                    connection.execute(f"SET {name} = {literal(value)}")
                yield Workspace(connection, self.parameters)
        except Error as error:
            if error.message.startswith(("No files found", "Cannot open file", "HTTP")):
                message = f"the worker at {worker.address} cannot see a file: {error.message}"
                hint = "keep the files where every worker can read them, under the same path"
                raise Error(without_secrets(message), hint=hint) from None
            raise


def _read(paths: Sequence[str]) -> str:
    exact = (path if "://" in path else glob.escape(path) for path in paths)
    return f"SELECT * FROM read_parquet([{literals(exact)}], union_by_name = true)"
