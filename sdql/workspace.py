"""What one statement has while it runs: DuckDB, scratch tables, notes and a way to be stopped."""

from __future__ import annotations

import itertools
import re
import threading
from collections.abc import Callable, Iterator
from contextlib import contextmanager, suppress
from dataclasses import dataclass, field
from typing import TYPE_CHECKING, Any

import duckdb

from sdql.errors import Error

if TYPE_CHECKING:
    import pyarrow as pa

SCRATCH_PREFIX = "__sdql_"

_scratch_numbers = itertools.count(1)
_PARAMETER = re.compile(rf"\$({SCRATCH_PREFIX}\d+)\b")
_ERROR_KIND = re.compile(r"\A[\w /]+ Error: ")


@dataclass(frozen=True)
class Progress:
    """How far a running statement has come. `fraction` is None where that cannot be known."""

    stage: str
    fraction: float | None = None


@contextmanager
def duckdb_errors() -> Iterator[None]:
    """Turn DuckDB's errors into ours, less their excerpt of SQL that the user never wrote."""
    try:
        yield
    except duckdb.Error as error:
        message = _ERROR_KIND.sub("", str(error).partition("\n\nLINE ")[0]).strip()
        first_line, _, advice = message.partition("\n")
        raise Error(first_line, hint=advice.strip() or None) from None


def _scratch_name() -> str:
    return f"{SCRATCH_PREFIX}{next(_scratch_numbers)}"


@dataclass
class Workspace:
    """Runs SQL on the user's own connection, and on `close` leaves nothing behind there."""

    connection: duckdb.DuckDBPyConnection
    notes: list[str] = field(default_factory=list)
    progress: Progress | None = None
    stopped: threading.Event = field(default_factory=threading.Event)
    _parameters: dict[str, object] = field(default_factory=dict)
    _undo: list[Callable[[], object]] = field(default_factory=list)

    def note(self, text: str) -> None:
        """Tell the user of something that SDQL chose or left out."""
        if text not in self.notes:
            self.notes.append(text)

    def report(self, stage: str, fraction: float | None = None) -> None:
        """Say how far the work has come. Long work calls this often, as it is also where it ends."""
        self.progress = Progress(stage, fraction)
        if self.stopped.is_set():
            raise KeyboardInterrupt

    def bind(self, value: object) -> str:
        """A placeholder that stands for `value` in any SQL that this workspace runs."""
        name = _scratch_name()
        self._parameters[name] = value
        return f"${name}"

    def relation(self, sql: str) -> duckdb.DuckDBPyRelation:
        """Bind a query without running it. Anything other than a query runs at once."""
        used = {name: self._parameters[name] for name in _PARAMETER.findall(sql)}
        with duckdb_errors():
            return self.connection.sql(sql, params=used or None)

    def schema(self, table: str) -> dict[str, str]:
        """The name and type of each column."""
        relation = self.relation(f"FROM {table} LIMIT 0")
        return dict(zip(relation.columns, map(str, relation.types), strict=True))

    def rows(self, sql: str) -> list[tuple[Any, ...]]:
        with duckdb_errors():
            return self.relation(sql).fetchall()

    def arrow(self, sql: str) -> pa.Table:
        with duckdb_errors():
            return self.relation(sql).to_arrow_table()

    def register(self, frame: object) -> str:
        """Give an Arrow table or a data frame a name in SQL, until the statement ends."""
        name = _scratch_name()
        with duckdb_errors():
            self.connection.register(name, frame)
        self._undo.append(lambda: self.connection.unregister(name))
        return name

    def store(self, query: str) -> str:
        """Run a query once, into a table that lasts until the statement ends."""
        name = _scratch_name()
        self.relation(f"CREATE TEMP TABLE {name} AS {query}")
        self._undo.append(lambda: self.connection.execute(f"DROP TABLE {name}"))
        return name

    def on_close(self, undo: Callable[[], object]) -> None:
        self._undo.append(undo)

    def close(self) -> None:
        while self._undo:
            # An aborted transaction refuses everything, and its rollback will drop what we made.
            with suppress(duckdb.Error):
                self._undo.pop()()
