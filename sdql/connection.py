"""The public API."""

from __future__ import annotations

import os
import threading
from collections.abc import Callable, Iterator, Mapping, Sequence
from concurrent.futures import ThreadPoolExecutor
from contextlib import ExitStack, closing
from dataclasses import replace
from functools import partial
from types import TracebackType
from typing import TYPE_CHECKING, Self

import duckdb

from sdql.errors import Error, Span
from sdql.language import syntax
from sdql.language.script import parse_script
from sdql.result import Result
from sdql.runner import Runner, Session, plain_errors
from sdql.sources.frames import scannable
from sdql.workspace import Progress, Workspace, duckdb_errors

if TYPE_CHECKING:
    import pyarrow as pa
    from distributed import Client

Params = Mapping[str, object] | Sequence[object] | None
OnProgress = Callable[[Progress | None], None]

_POLL_SECONDS = 0.05


class Connection:
    """A DuckDB connection that also speaks SDQL. `connect` makes one."""

    def __init__(
        self, connection: duckdb.DuckDBPyConnection, closes: ExitStack, cluster: Client | None
    ) -> None:
        self.duckdb = connection
        self._closes = closes
        self._cluster = cluster
        self._session = Session()
        self._busy = threading.Lock()

    def register(self, name: str, frame: object) -> None:
        """Let queries read a pandas, Polars or Arrow table by this name."""
        if not isinstance(name, str) or not name:
            raise Error("a table's name is text, and comes first", hint='register("name", frame)')
        with self._busy, duckdb_errors():
            self.duckdb.register(name, scannable(name, frame))

    def unregister(self, name: str) -> None:
        with self._busy, duckdb_errors():
            self.duckdb.unregister(name)

    def sql(self, query: str, params: Params = None) -> Result:
        """Run one statement or several. The result is the last one's, with the notes of all."""
        last, notes = Result(None, []), []
        for last in self.results(query, params):
            notes += last.notes
        last.notes = notes
        return last

    def results(
        self, script: str, params: Params = None, on_progress: OnProgress | None = None
    ) -> Iterator[Result]:
        """Run each statement when its result is asked for.

        While one runs, `on_progress` is called several times a second on this thread.
        """
        if not isinstance(script, str):
            raise Error(f"a query is text, not a {type(script).__name__}")
        parameters = _by_name(params)
        with plain_errors():
            for statement in parse_script(script, parameters):
                workspace = Workspace(self.duckdb, parameters, cluster=self._cluster)
                with self._busy:
                    result = self._run(statement, workspace, on_progress)
                if result.has_table and {"predicate", "goal"} <= set(result.columns):
                    result.follow_up = partial(self._show, result.arrow(), statement, workspace)
                yield result

    def _show(
        self,
        subgroups: pa.Table,
        earlier: syntax.Statement | syntax.Sql,
        its_workspace: Workspace,
        kind: type[syntax.Plot | syntax.Report],
        path: str | None,
    ) -> Result:
        """PLOT or REPORT an earlier statement's result: for EVALUATE, on the rows that it named."""
        parameters, notes = its_workspace.parameters, list(its_workspace.notes)
        workspace = Workspace(self.duckdb, parameters, notes, cluster=self._cluster)
        with self._busy:
            try:
                name = workspace.register(subgroups)
                here = Span(name, 0, len(name))
                to = None if path is None else syntax.Literal(here, path)
                statement = kind(here, rules=syntax.Sql(here, (name,)), path=to)
                if isinstance(earlier, syntax.Evaluate):
                    statement = replace(statement, source=earlier.source, where=earlier.where)
                return self._run(statement, workspace, None)
            except Error as error:
                error.span = None  # The user never wrote this statement.
                if "closed" in error.message:
                    error.hint = "plot and report read the rows again: keep the connection open"
                raise

    def _run(
        self,
        statement: syntax.Statement | syntax.Sql,
        workspace: Workspace,
        on_progress: OnProgress | None,
    ) -> Result:
        """DuckDB and the kernels run on another thread, so that this one hears Ctrl-C at once."""
        # A bare lock, since Ctrl-C within a wait on the future can leave the future locked.
        unfinished = threading.Lock()
        unfinished.acquire()
        with closing(workspace), ThreadPoolExecutor(1) as pool:
            running = pool.submit(Runner(workspace, self._session).run, statement)
            try:
                running.add_done_callback(lambda _: unfinished.release())
                while not unfinished.acquire(timeout=_POLL_SECONDS):
                    if on_progress:
                        on_progress(workspace.progress)
            finally:
                workspace.stopped.set()
                while not running.done():
                    self.duckdb.interrupt()
                    unfinished.acquire(timeout=_POLL_SECONDS)
        try:
            answer = running.result()
        except Error as error:
            error.notes = workspace.notes
            raise
        if isinstance(statement, syntax.Plot):
            return Result(None, workspace.notes, picture=answer)
        return Result(answer, workspace.notes)

    def close(self) -> None:
        """A DuckDB connection or a Dask client that the caller opened stays open."""
        self._closes.close()

    def __enter__(self) -> Self:
        return self

    def __exit__(
        self, kind: type[BaseException] | None, error: BaseException | None, _: TracebackType | None
    ) -> None:
        self.close()


def _by_name(params: Params) -> dict[str, object]:
    if isinstance(params, Mapping):
        return {str(name).lower(): value for name, value in params.items()}
    if isinstance(params, str) or not isinstance(params, Sequence | None):
        raise Error("params must be a dict, for $name, or a list, for ? and $1")
    return {str(number): value for number, value in enumerate(params or (), 1)}


def connect(
    database: str | os.PathLike[str] | duckdb.DuckDBPyConnection = ":memory:",
    *,
    read_only: bool = False,
    cluster: str | Client | None = None,
) -> Connection:
    """Open a DuckDB file, or a database in memory, or work on an open DuckDB connection.

    With a Dask scheduler's address or a client as `cluster`, its workers share out Parquet files.
    """
    with ExitStack() as closes:
        client = None
        if cluster is not None:
            from sdql.cluster.client import client_of

            if (client := client_of(cluster)) is not cluster:
                closes.callback(client.close)
        if not isinstance(database, duckdb.DuckDBPyConnection):
            database = closes.enter_context(_opened(database, read_only))
        elif read_only:
            raise Error("an open connection cannot be made read-only", hint="open it that way")
        return Connection(database, closes.pop_all(), client)


def _opened(database: object, read_only: bool) -> duckdb.DuckDBPyConnection:
    if not isinstance(database, str | os.PathLike):
        raise Error(
            f"connect takes a path or a DuckDB connection, not {type(database).__name__}",
            hint="for a frame, write sdql.query(text, data=frame)",
        )
    with duckdb_errors():
        connection = duckdb.connect(os.fspath(database), read_only=read_only)
        # Otherwise a mistyped table could be taken for one of SDQL's own Python variables.
        connection.execute(
            "SET python_enable_replacements = false; SET enable_progress_bar = false"
        )
    return connection


def query(query: str, /, params: Params = None, **tables: object) -> Result:
    """Run a query in a fresh database, in which each keyword argument is a table."""
    with ExitStack() as closes:
        connection = closes.enter_context(connect())
        for name, frame in tables.items():
            connection.register(name, frame)
        result = connection.sql(query, params)
        if result.follow_up:  # Its plot and its report need the rows, so these last as it does.
            closes.pop_all()
        return result
