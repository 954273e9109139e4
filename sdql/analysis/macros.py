"""Lends a statement the SQL statistics of stdlib/ that it calls, as temporary macros."""

from __future__ import annotations

import re
from functools import cache, partial

from sdql.resources import STDLIB
from sdql.workspace import Workspace

_DEFINITION = re.compile(r"(?ms)^CREATE TEMP MACRO (\w+)\(.*?;$")
_CALL = re.compile(r"(\w+)\s*\(")


@cache
def _definitions() -> dict[str, str]:
    source = "".join(file.read_text(encoding="utf-8") for file in sorted(STDLIB.glob("*.sql")))
    return {match[1]: match[0] for match in _DEFINITION.finditer(source)}


def lend_macros(workspace: Workspace, sql: str, caller: str = "") -> None:
    """A macro of the user's own by the same name stays in force."""
    for name in sorted({name.lower() for name in _CALL.findall(sql)} & _definitions().keys()):
        known = f"FROM duckdb_functions() WHERE function_name = '{name}'"
        if name != caller and not workspace.rows(known):
            lend_macros(workspace, _definitions()[name], name)
            workspace.relation(_definitions()[name])
            workspace.on_close(partial(workspace.connection.execute, f"DROP FUNCTION temp.{name}"))
