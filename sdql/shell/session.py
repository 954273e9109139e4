"""A connection as the shell uses it: files become tables, and the last result has a name."""

from __future__ import annotations

import re
from collections.abc import Iterator, Mapping
from contextlib import AbstractContextManager, contextmanager, suppress
from itertools import groupby
from pathlib import Path

import duckdb

from sdql import Connection, Error, Result
from sdql.connection import OnProgress, Params
from sdql.description import identifier, literal

LAST_RESULT = "_"

_COLUMNS = """
    SELECT table_name, column_name, data_type FROM duckdb_columns()
    WHERE NOT internal AND (database_name = 'temp'
       OR (database_name = current_database() AND schema_name = current_schema()))
    ORDER BY table_name, database_name = 'temp', column_index"""


def table_name(path: str) -> str:
    """
    >>> [table_name(path) for path in ("in/trial.csv.gz", "site 2-b.xlsx", "visits/*.parquet")]
    ['trial', 'site_2_b', 'visits']
    """
    file = Path(path.partition("?")[0] if "://" in path else path.removesuffix(".gz"))
    names = (re.sub(r"\W+", "_", part).strip("_") for part in (file.stem, file.parent.name))
    return next(filter(None, names), "data")


def _mentions_last_result(script: str) -> Iterator[bool]:
    """For each statement, whether it has the name `_` in it."""
    encoded = script.encode(errors="replace")
    heads = [
        encoded[start : start + 2]
        for start, kind in duckdb.tokenize(encoded.decode())
        if kind != duckdb.token_type.comment
    ]
    for is_end, statement in groupby(heads, lambda head: head.startswith(b";")):
        if not is_end:
            yield any(re.match(rb"_\b", head) for head in statement)


class Session:
    def __init__(self, connection: Connection) -> None:
        self.connection = connection
        self.last: Result | None = None

    def results(
        self, script: str, params: Params = None, on_progress: OnProgress | None = None
    ) -> Iterator[Result]:
        results = self.connection.results(script, params, on_progress)
        wants_last = _mentions_last_result(script)
        while True:
            with self.lending_last(wanted=next(wants_last, False)):
                result = next(results, None)
            if result is None:
                return
            if result.has_table:
                self.last = result
            yield result

    def lending_last(self, *, wanted: bool) -> AbstractContextManager[None]:
        """Were `_` always a table, MINE without FROM would have two to choose from."""
        last = self.last if wanted else None
        return self.lending({} if last is None else {LAST_RESULT: last.arrow()})

    @contextmanager
    def lending(self, frames: Mapping[str, object]) -> Iterator[None]:
        """Let queries read these frames by name, until the block ends."""
        try:
            for name, frame in frames.items():
                self.connection.register(name, frame)
            yield
        finally:
            for name in frames:
                with suppress(Error):  # An aborted transaction refuses even this.
                    self.connection.unregister(name)

    def load(self, path: str, on_progress: OnProgress | None = None) -> list[str]:
        """Make a temporary table of a file, so that no database file changes. Gives the notes."""
        name = table_name(path)
        notes = []
        if name.lower() in map(str.lower, self.tables()):
            notes.append(f"{path} hides the earlier table {identifier(name)}")
        elif not Path(path).name.startswith(f"{identifier(name)}."):
            notes.append(f"{path} is the table {identifier(name)}")
        # Parquet may be larger than memory, and is quick to read in place.
        kind = "VIEW" if path.lower().endswith((".parquet", ".pq")) else "TABLE"
        statement = f"CREATE OR REPLACE TEMP {kind} {identifier(name)} AS READ {literal(path)}"
        try:
            [result] = self.connection.results(statement, None, on_progress)
        except Error as error:
            error.span = None  # The user never wrote that statement.
            raise
        return notes + result.notes

    def tables(self) -> dict[str, dict[str, str]]:
        """The columns and their types, of each table that a bare name reaches."""
        tables: dict[str, dict[str, str]] = {}
        for table, column, kind in self.connection.sql(_COLUMNS).fetchall():
            tables.setdefault(table, {})[column] = kind
        return tables
