"""SQL that runs after its statement has ended, as a view's does, and so can borrow nothing."""

from __future__ import annotations

import json
from collections.abc import Callable

from sdql.description import literal, quote
from sdql.errors import Error
from sdql.language import syntax
from sdql.language.tokens import Kind, key_at, tokenize
from sdql.workspace import Workspace

MOST_CELLS = 1_000_000

_MODIFIERS = frozenset({"OR", "REPLACE", "TEMP", "TEMPORARY", "RECURSIVE"})
_USE_A_TABLE = "keep the rows with CREATE TABLE … AS"


def is_kept_for_later(sql: syntax.Sql) -> bool:
    """Whether this defines a view, a macro or a prepared statement with more than text in it."""
    if all(isinstance(part, str) for part in sql.parts):
        return False
    words = [token.key for token in tokenize(sql.span.text)[:6] if token.key not in _MODIFIERS]
    is_definition = words[0] == "CREATE" and words[1:2] in (["VIEW"], ["MACRO"], ["FUNCTION"])
    return is_definition or words[0] == "PREPARE"


def lasting_sql(workspace: Workspace, resolve: Callable[[], str]) -> str:
    """The SQL that `resolve` gives, with the rows of each scratch table written into it."""
    own_macros = _temporary_macros(workspace)
    sql = resolve()
    lent_macros = _temporary_macros(workspace) - own_macros
    tokens = tokenize(sql)
    for position, token in reversed(list(enumerate(tokens))):
        name = token.key.strip('"').lower()
        is_bound = token.kind is Kind.PARAMETER and name[1:] in workspace.parameters
        if is_bound or (name in lent_macros and key_at(tokens, position + 1) == "("):
            message = f"{token.span.text} exists only while this statement runs, and cannot be kept"
            raise Error(message, hint=_USE_A_TABLE)
        if name in workspace.scratch_tables:
            sql = sql[: token.span.start] + _written_out(workspace, name) + sql[token.span.end :]
    return sql


def _temporary_macros(workspace: Workspace) -> set[str]:
    query = "SELECT lower(function_name) FROM duckdb_functions() WHERE database_name = 'temp'"
    return {name for (name,) in workspace.rows(query)}


def _written_out(workspace: Workspace, table: str) -> str:
    """A subquery with each column as one JSON text, which DuckDB reads far faster than VALUES."""
    types = workspace.schema(table)
    most_rows = MOST_CELLS // len(types)
    texts = workspace.arrow(f"SELECT COLUMNS(*)::VARCHAR FROM {table} LIMIT {most_rows + 1}")
    if len(texts) > most_rows:
        raise Error(f"a view or mine() holds at most {MOST_CELLS:,} values", hint=_USE_A_TABLE)
    lists = (literal(json.dumps(column.to_pylist())) for column in texts.columns)
    columns = (
        f"""unnest(from_json({values}, '["VARCHAR"]'))::{kind} AS {quote(name)}"""
        for values, (name, kind) in zip(lists, types.items(), strict=True)
    )
    return f"(SELECT {', '.join(columns)})"
