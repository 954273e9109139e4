"""The names that completion and help offer: of tables, columns, methods, options and files."""

from __future__ import annotations

import glob
from contextlib import suppress
from dataclasses import dataclass
from functools import lru_cache
from pathlib import Path
from typing import TYPE_CHECKING

import sdql
from sdql.shell.session import LAST_RESULT, Session

if TYPE_CHECKING:
    from sdql.methods.options import Option

# Each word that could be typed, with a few words about it.
Words = dict[str, str]

_MOST_BYTES_TO_PEEK = 5_000_000


@dataclass(frozen=True)
class MethodEntry:
    """A row of `sdql_methods()`, which also lists what the user has created."""

    name: str
    method: str
    goals: str
    defaults: str
    help: str

    @property
    def options(self) -> dict[str, Option]:
        from sdql.methods.registry import METHODS  # It loads the kernels.

        return METHODS[self.method].options()


def methods(session: Session) -> dict[str, MethodEntry]:
    query = "SELECT name, method, goals, options, coalesce(help, '') FROM sdql_methods()"
    return {row[0]: MethodEntry(*row) for row in session.connection.sql(query).fetchall()}


def measures(session: Session, goal: str) -> Words:
    """Those of one goal, or of all for the empty string."""
    query = "SELECT name, coalesce(help, formula) FROM sdql_measures() WHERE $1 IN ('', goal)"
    return dict(session.connection.sql(query, [goal]).fetchall())


def tables(session: Session) -> dict[str, Words]:
    if session.last is None:
        return session.tables()
    return session.tables() | {LAST_RESULT: dict.fromkeys(session.last.columns, "")}


def example_columns(name: str) -> Words:
    return _columns_of("sdql_example($1)", name, 0)


def file_columns(path: str) -> Words:
    """None for a file that would take long to read."""
    with suppress(OSError, ValueError, RuntimeError):
        facts = Path(path).expanduser().stat()
        if 0 < facts.st_size <= _MOST_BYTES_TO_PEEK:
            return _columns_of("(READ $1)", path, facts.st_mtime_ns)
    return {}


@lru_cache
def _columns_of(source: str, argument: str, _version: int) -> Words:
    with suppress(sdql.Error):
        query = f"SELECT column_name, column_type FROM (DESCRIBE FROM {source})"
        return dict(sdql.query(query, [argument]).fetchall())
    return {}


def paths(typed: str) -> Words:
    """The files and folders whose path starts so, with the folder spelled as it was typed."""
    folder, slash, start = typed.rpartition("/")
    with suppress(OSError, ValueError, RuntimeError):
        found = sorted(Path(folder + slash).expanduser().glob(glob.escape(start) + "*"))
        return {
            folder + slash + path.name + "/" * path.is_dir(): ""
            for path in found
            if start or not path.name.startswith(".")
        }
    return {}
