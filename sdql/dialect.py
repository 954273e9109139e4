"""Questions for DuckDB's parser. They go to a private, empty database, never to the user's."""

from __future__ import annotations

import json
from functools import cache
from typing import Any

import duckdb

from sdql.errors import Error
from sdql.workspace import duckdb_errors


@cache
def _database() -> duckdb.DuckDBPyConnection:
    return duckdb.connect(config={"threads": 1})


def private_connection() -> duckdb.DuckDBPyConnection:
    """A connection of the caller's own, so that threads never share one."""
    return _database().cursor()


@cache
def reserved_words() -> frozenset[str]:
    """The words that a column's name cannot be without quotes, in lower case."""
    query = """SELECT keyword_name FROM duckdb_keywords()
               WHERE keyword_category IN ('reserved', 'type_function')"""
    return frozenset(word for (word,) in private_connection().sql(query).fetchall())


def syntax_error(sql: str) -> Error | None:
    try:
        with duckdb_errors():
            private_connection().extract_statements(sql)
    except Error as error:
        return error
    return None


def holds(condition: str) -> bool:
    """Whether a condition on literals is true. One that DuckDB cannot evaluate is not."""
    try:
        return bool(private_connection().sql(f"SELECT {condition}").fetchall()[0][0])
    except duckdb.Error:
        return False


def expression_tree(expression: str) -> dict[str, Any]:
    """DuckDB's own syntax tree of a well-formed expression, or nothing if it is too deep."""
    query = "SELECT json_serialize_sql($1::VARCHAR)"
    [(text,)] = private_connection().sql(query, params=[f"SELECT ({expression})"]).fetchall()
    try:
        statements = json.loads(text).get("statements")
    except RecursionError:
        return {}
    return dict(statements[0]["node"]["select_list"][0]) if statements else {}
