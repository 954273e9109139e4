"""SDQL: a query language and engine for subgroup discovery, on DuckDB."""

from sdql.connection import Connection, connect, query
from sdql.errors import Error
from sdql.result import Result

__all__ = ["Connection", "Error", "Result", "connect", "query"]
