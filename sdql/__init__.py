"""SDQL: a query language and engine for subgroup discovery, on DuckDB."""

from typing import Any

from sdql.connection import Connection, connect, query
from sdql.errors import Error
from sdql.installation import install
from sdql.result import Result

__all__ = ["Connection", "Error", "Result", "connect", "install", "query"]


def load_ipython_extension(ipython: Any) -> None:
    """What `%load_ext sdql` calls."""
    from sdql.shell.magic import load

    load(ipython)
