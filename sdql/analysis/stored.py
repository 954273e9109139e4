"""Rules as the user gave them: typed in place, or read from a table whose text is only data."""

from __future__ import annotations

import glob
from collections.abc import Iterator, Mapping, Sequence
from contextlib import contextmanager
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any

from sdql.description import Description, literal, quote
from sdql.errors import Error, Span, listing, pointing_at
from sdql.language import syntax
from sdql.language.parser import parse_description
from sdql.planning.context import Context
from sdql.planning.types import Family, family_of
from sdql.sources.spellings import tidy
from sdql.workspace import Workspace

MOST_RULES = 100_000

# The columns that statements read back. A file may have given them any type.
_READ_AS = {
    **dict.fromkeys(["predicate", "goal", "origin"], "VARCHAR"),
    **dict.fromkeys(["size", "p_value", "p_adjusted"], "DOUBLE"),
}
_TEXT_FILES = (".csv", ".tsv", ".json", ".jsonl", ".ndjson")
_LONGEST_SHOWN = 80


@dataclass(frozen=True)
class StoredRule:
    id: int
    description: Description
    # Its row in the table of rules, by lower-case column name. Empty for a typed rule.
    columns: Mapping[str, Any] = field(default_factory=dict)


@contextmanager
def in_other_text(what: str, here: Span) -> Iterator[None]:
    """Move an error that points into stored text to `here`, and say which text it was."""
    try:
        yield
    except Error as error:
        if error.span and error.span.script != here.script:
            error.message = f"in {what}: {error.message}"
            error.span = here
        raise


def shown(text: str) -> str:
    return literal(text[:_LONGEST_SHOWN] + "…" * (len(text) > _LONGEST_SHOWN))


def read_rules(context: Context, rules: syntax.Rules) -> tuple[list[StoredRule], Sequence[str]]:
    """The rules in their given order, and the lower-case names of their table's columns."""
    if isinstance(rules, syntax.TypedRules):
        return [StoredRule(*pair) for pair in enumerate(rules.descriptions, 1)], ()
    workspace = context.workspace
    with pointing_at(rules.span):
        read = context.resolve(rules)
        table = f"(FROM {_untidied(rules) or read})"
        types = {name.lower(): kind for name, kind in workspace.schema(table).items()}
        if "predicate" not in types:
            raise Error(
                f"rules need a predicate column, and this table has {listing(types)}",
                hint="name a result of MINE first and the data after it, or type RULES (age >= 70)",
            )
        selected = ", ".join(
            f"TRY_CAST({quote(name)} AS {_READ_AS.get(name, _plain(kind))}) AS {quote(name)}"
            for name, kind in types.items()
        )
        rows = workspace.arrow(f"SELECT {selected} FROM {table} LIMIT {MOST_RULES + 1}").to_pylist()
        if len(rows) > MOST_RULES:
            raise Error(f"a statement takes at most {MOST_RULES:,} rules", hint="choose with WHERE")
    return [
        StoredRule(number, _description(workspace, number, row["predicate"], rules.span), row)
        for number, row in zip(_ids(workspace, rows), rows, strict=True)
    ], list(types)


def _untidied(rules: syntax.Sql) -> str | None:
    """DuckDB's own reading of a file in which SDQL's reader would respell a predicate's values.

    It turns a no-break space into a space, for one, and the rule would then miss its rows.
    """
    file, *others = rules.parts
    if others or not isinstance(file, syntax.File) or file.options:
        return None
    path = Path(file.path).expanduser()
    if path.suffix.lower() not in _TEXT_FILES or not path.is_file():
        return None
    text = path.read_text("utf-8-sig", errors="replace").strip()
    is_respelled = "\ufffd" not in text and tidy(text) != text
    return literal(glob.escape(str(path))) if is_respelled else None


def _plain(type_name: str) -> str:
    """A type that any value can leave DuckDB as."""
    family = family_of(type_name)
    if family in (Family.INTEGER, Family.BOOLEAN):
        return type_name
    return "DOUBLE" if family.is_number else "VARCHAR"


def _ids(workspace: Workspace, rows: Sequence[Mapping[str, Any]]) -> Sequence[int]:
    ids = [row.get("id") for row in rows]
    whole = [int(n) for n in ids if isinstance(n, int | float) and n % 1 == 0 and abs(n) < 2**63]
    if len(set(whole)) == len(rows):
        return whole
    if "id" in rows[0]:
        workspace.note("numbered the rules from 1, since their ids are not distinct whole numbers")
    return range(1, len(rows) + 1)


def _description(workspace: Workspace, number: int, text: str | None, here: Span) -> Description:
    workspace.check_in()
    if text is None:
        raise Error(f"rule {number} has no predicate", here, "leave it out with WHERE")
    with in_other_text(f"the predicate of rule {number}, {shown(text)}", here):
        return parse_description(text)
