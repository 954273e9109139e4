"""What one statement has while it runs: DuckDB, scratch tables, notes and a way to be stopped."""

from __future__ import annotations

import itertools
import re
import threading
from collections.abc import Callable, Iterator, Mapping
from contextlib import contextmanager, suppress
from dataclasses import dataclass, field
from typing import TYPE_CHECKING, Any

import duckdb

from sdql.errors import Error, Span

if TYPE_CHECKING:
    import pyarrow as pa
    from distributed import Client
    from numpy.typing import NDArray

SCRATCH_PREFIX = "__sdql_"

_scratch_numbers = itertools.count(1)
_POLICY = "current_transaction_invalidation_policy"
_EXCERPT = re.compile(r"\n\n(LINE \d+: .*)\n( *)(\^+)\s*\Z")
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
    except (duckdb.Error, OSError) as cause:  # A stream of Arrow batches fails with OSError.
        text = _ERROR_KIND.sub("", str(cause))
        message, _, advice = _EXCERPT.sub("", text).strip().partition("\n")
        error = Error(message, hint=advice.strip() or None)
        if excerpt := _EXCERPT.search(text):
            line, indent, carets = excerpt.groups()
            error.clue = Span(line, len(indent), len(indent) + len(carets))
        raise error from None
    except RuntimeError as cause:  # How DuckDB reports a Ctrl-C that it noticed itself.
        if "interrupted" not in str(cause).lower():
            raise
        raise KeyboardInterrupt from None


def _scratch_name() -> str:
    return f"{SCRATCH_PREFIX}{next(_scratch_numbers)}"


@dataclass
class Workspace:
    """Runs SQL on the user's own connection, and on `close` leaves nothing behind there."""

    connection: duckdb.DuckDBPyConnection
    parameters: Mapping[str, object] = field(default_factory=dict)
    notes: list[str] = field(default_factory=list)
    progress: Progress | None = None
    stopped: threading.Event = field(default_factory=threading.Event)
    # Threads of one statement take turns on the connection.
    turn: threading.Lock = field(default_factory=threading.Lock)
    scratch_tables: set[str] = field(default_factory=set)
    cluster: Client | None = None
    # For each scan of Parquet files that SDQL has written, the SQL of its paths.
    parquet_scans: dict[str, str] = field(default_factory=dict)
    _undo: list[Callable[[], object]] = field(default_factory=list)

    def note(self, text: str) -> None:
        """Tell the user of something that SDQL chose or left out."""
        if text not in self.notes:
            self.notes.append(text)

    def report(self, stage: str, fraction: float | None = None) -> None:
        """Say how far the work has come, and check in."""
        self.progress = Progress(stage, fraction)
        self.check_in()

    def check_in(self) -> None:
        """Long work calls this often, since this is where an interrupt ends it."""
        if self.stopped.is_set():
            raise KeyboardInterrupt

    def n_threads(self) -> int:
        """SDQL's own work follows DuckDB's setting."""
        [(n_threads,)] = self.rows("SELECT current_setting('threads')")
        return int(n_threads)

    @contextmanager
    def with_parameters(self, parameters: Mapping[str, object]) -> Iterator[None]:
        """For running a part of an earlier statement."""
        own, self.parameters = self.parameters, parameters
        try:
            yield
        finally:
            self.parameters = own

    def relation(self, sql: str) -> duckdb.DuckDBPyRelation:
        """Bind a query without running it. Anything other than a query runs at once."""
        with duckdb_errors():
            return self.connection.sql(sql, params=self._parameters_in(sql) or None)

    def _parameters_in(self, sql: str) -> dict[str, object]:
        """DuckDB refuses parameters that a query does not use."""
        if not self.parameters or "$" not in sql:
            return {}
        statements = self.connection.extract_statements(sql)
        used = {name.lower() for statement in statements for name in statement.named_parameters}
        return {name: value for name, value in self.parameters.items() if name in used}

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

    def arrays(self, sql: str) -> list[NDArray[Any]]:
        """A NumPy array for each column, masked where it has NULLs."""
        with duckdb_errors():
            return list(self.relation(sql).fetchnumpy().values())

    def batches(self, sql: str, n_rows: int) -> Iterator[pa.RecordBatch]:
        """Stream a query. The connection is busy until the stream is read out or closed."""
        with duckdb_errors(), self.relation(sql).to_arrow_reader(n_rows) as reader:
            yield from reader

    def register(self, frame: object) -> str:
        """Give an Arrow table or a data frame a name in SQL, until the statement ends."""
        name = _scratch_name()
        with duckdb_errors():
            self.connection.register(name, frame)
        self.scratch_tables.add(name)
        self._undo.append(lambda: self.connection.unregister(name))
        return name

    def store(self, query: str) -> str:
        """Run a query once, into a table that lasts until the statement ends."""
        name = _scratch_name()
        self.relation(query)  # A slip found while binding spares the user's open transaction.
        self.relation(f"CREATE TEMP TABLE {name} AS {query}")
        self.scratch_tables.add(name)
        self._undo.append(lambda: self.connection.execute(f"DROP TABLE {name}"))
        return name

    def spare_transaction(self) -> None:
        """Until the statement ends, a slip in syntax or names leaves an open transaction usable."""
        [(policy, is_locked)] = self.rows(
            f"SELECT current_setting('{_POLICY}'), current_setting('lock_configuration')"
        )
        if policy == "STANDARD_POLICY" and not is_locked:
            self.rows(f"SET {_POLICY} = 'SYNTACTIC_ERRORS_DO_NOT_INVALIDATE'")
            self._undo.append(self._reset_policy)

    def _reset_policy(self) -> None:
        try:
            self.connection.execute(f"RESET {_POLICY}")
        except duckdb.Error:  # The transaction has failed, but the value shows database-wide.
            with self.connection.cursor() as cursor:
                cursor.execute(f"RESET {_POLICY}")

    def on_close(self, undo: Callable[[], object]) -> None:
        self._undo.append(undo)

    def close(self) -> None:
        while self._undo:
            # An aborted transaction refuses everything, and its rollback will drop what we made.
            with suppress(duckdb.Error):
                self._undo.pop()()
