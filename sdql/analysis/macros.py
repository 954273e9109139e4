"""Lends a statement the SQL statistics of stdlib/ that it calls, as temporary macros."""

from __future__ import annotations

import re
from collections.abc import Iterator
from functools import cache, partial

from sdql.description import literals
from sdql.errors import Error
from sdql.language.tokens import Tokens, tokenize
from sdql.resources import STDLIB
from sdql.workspace import Workspace

_DEFINITION = re.compile(r"(?ms)^CREATE TEMP MACRO (\w+)\(.*?;$")
# After these words, a name and a bracket declare something and call nothing.
_DECLARING = frozenset({"MACRO", "FUNCTION", "VIEW", "TABLE", "INTO", "EXISTS", "AS", "WITH"})
_BEFORE_KIND = frozenset({"OR", "REPLACE", "TEMP", "TEMPORARY", "RECURSIVE"})


@cache
def _definitions() -> dict[str, str]:
    """In the order of the source, where a macro follows those that it calls."""
    source = "".join(file.read_text(encoding="utf-8") for file in sorted(STDLIB.glob("*.sql")))
    return {match[1]: match[0] for match in _DEFINITION.finditer(source)}


def lend_macros(workspace: Workspace, sql: str) -> None:
    """A macro of the user's own by the same name stays in force."""
    lowered = sql.lower()
    if not any(name in lowered for name in _definitions()):
        return
    tokens = tokenize(sql)
    if not (called := set(_calls(tokens))):
        return
    listed = f"FROM duckdb_functions() WHERE lower(function_name) IN ({literals(_definitions())})"
    known = {name for (name,) in workspace.rows(f"SELECT lower(function_name) {listed}")}
    wanted = called - known
    if wanted and (kind := _lasting_kind(tokens)):
        raise Error(
            f"a {kind} cannot call {min(wanted)}, which exists only while a statement runs",
            hint="keep its result with CREATE TABLE … AS",
        )
    for name, definition in reversed(_definitions().items()):
        if name in wanted:
            wanted |= {other for other in _definitions() if f"{other}(" in definition} - known
    for name, definition in _definitions().items():
        if name in wanted:
            workspace.relation(definition)
            macro = "MACRO TABLE" if "AS TABLE" in definition else "MACRO"
            workspace.on_close(partial(workspace.connection.execute, f"DROP {macro} temp.{name}"))


def _calls(tokens: Tokens) -> Iterator[str]:
    for before, token, after in zip(tokens, tokens[1:], tokens[2:], strict=False):
        name = token.key.strip('"').lower()
        if name in _definitions() and after.key == "(" and before.key not in _DECLARING:
            yield name


def _lasting_kind(tokens: Tokens) -> str | None:
    """What a statement creates, if that is something which keeps its SQL to run it later."""
    kind = next(token.key for token in tokens[1:] if token.key not in _BEFORE_KIND)
    is_lasting = tokens[0].key == "CREATE" and kind in ("VIEW", "MACRO", "FUNCTION")
    return kind.lower() if is_lasting else None
