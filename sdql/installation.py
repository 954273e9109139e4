"""`FROM mine('…')`, for tools that send their SQL straight to DuckDB.

DuckDB's `query()` evaluates a Python function while it binds. Ours runs the statement, and
answers with SQL that holds the result.
"""

from __future__ import annotations

import logging
import uuid
from contextlib import closing

import duckdb

from sdql.description import literal
from sdql.errors import Error
from sdql.language import syntax
from sdql.language.script import parse_script
from sdql.runner import Runner, Session, plain_errors
from sdql.workspace import Workspace, duckdb_errors

_STATEMENTS = (
    *(syntax.Mine, syntax.Explain, syntax.File, syntax.Apply),
    *(syntax.Evaluate, syntax.Assess, syntax.Compare, syntax.Curves),
)


class MineFunction:
    """The Python function, which a whole database shares, behind each connection's macro."""

    def __init__(self, connection: duckdb.DuckDBPyConnection) -> None:
        self._name = f"__sdql_mine_{uuid.uuid4().hex}"
        self._session = Session()
        with duckdb_errors():
            # The connection itself is busy with the calling query whenever the function runs.
            self._database = connection.cursor()
            text = duckdb.sqltype("VARCHAR")
            connection.create_function(self._name, self._answer, [text, text], text)

    def add_macro(self, connection: duckdb.DuckDBPyConnection) -> None:
        """The second argument carries the caller's USE over to the cursor that mines."""
        answer = f"{self._name}(statement, current_setting('search_path'))"
        with duckdb_errors():
            connection.execute(
                f"CREATE OR REPLACE TEMP MACRO mine(statement) AS TABLE FROM query({answer})"
            )

    def _answer(self, text: str, search_path: str) -> str:
        with self._database.cursor() as cursor, closing(Workspace(cursor)) as workspace:
            cursor.execute(f"SET search_path = {literal(search_path)}")
            try:
                with plain_errors():
                    return Runner(workspace, self._session).lasting_query(_only_statement(text))
            except Error as error:
                raise error.with_traceback(None) from None
            finally:
                for note in workspace.notes:
                    logging.getLogger("sdql").warning(note)


def _only_statement(text: str) -> syntax.Statement:
    """Binding may happen any number of times, so nothing that has an effect is let through."""
    statements = list(parse_script(text, {}))
    if len(statements) != 1 or not isinstance(statement := statements[0], _STATEMENTS):
        raise Error(
            "mine() takes one SDQL statement that gives rows",
            hint="write the SQL around it: SELECT … FROM mine('MINE …')",
        )
    return statement


def install(connection: duckdb.DuckDBPyConnection) -> None:
    """Let a plain DuckDB connection run `FROM mine('MINE …')`. Notes go to the logger "sdql".

    The statement sees what is committed: no temp tables, registered frames or open changes.
    """
    if not isinstance(connection, duckdb.DuckDBPyConnection):
        raise Error(f"install takes a DuckDB connection, not {type(connection).__name__}")
    MineFunction(connection).add_macro(connection)
