"""What planning knows of any goal, and the checks that goals share."""

from __future__ import annotations

import re
from abc import ABC, abstractmethod
from collections.abc import Sequence
from dataclasses import dataclass, replace
from decimal import Decimal
from typing import ClassVar

from sdql.description import Condition, Value, literal, quote
from sdql.errors import Error, counted, listing, pointing_at, shortened
from sdql.goals.goal import Goal
from sdql.goals.kinds import Kind
from sdql.index.index import Index
from sdql.language import syntax
from sdql.planning.literals import parsed_literal
from sdql.planning.table import Table
from sdql.planning.types import Family
from sdql.planning.words import conversion, stray_words
from sdql.workspace import Workspace

YES = ("1", "1.0", "true", "t", "yes", "y")
NO = ("0", "-0", "false", "f", "no", "n")
_MOST_SHOWN = 10


@dataclass(frozen=True)
class Comparison:
    """What a subgroup is compared with. `text` is the clauses that say so."""

    baseline: str
    text: str


@dataclass(frozen=True)
class GoalPlan(ABC):
    kind: ClassVar[Kind]

    text: str  # The resolved goal, as SDQL.
    columns: tuple[str, ...]
    table: Table  # The rows whose outcome is known.
    n_rows: int
    outcome: tuple[str, ...]  # See `Encoding`.

    @property
    def measured(self) -> Sequence[str]:
        """The outcome's numbers, of which another column could be a near copy."""
        return ()

    @abstractmethod
    def goals(self, index: Index, comparison: Comparison) -> Sequence[Goal]:
        """The questions to ask of an index that was built with `outcome`."""


def is_known(table: Table, column: str) -> str:
    """SQL for whether a row has a value. A NaN is no outcome."""
    known = f"{quote(column)} IS NOT NULL"
    return (
        f"({known} AND NOT isnan({quote(column)}))"
        if table.family(column) is Family.REAL
        else known
    )


def flag_text(value: Value) -> str:
    """As `YES` and `NO` would spell it."""
    return re.sub(r"\.0+$", "", str(value).lower())


def note_missing(workspace: Workspace, n_left_out: int, columns: Sequence[str]) -> None:
    if n_left_out:
        workspace.note(f"left out {counted(n_left_out, 'row')} with no {listing(columns, 'or')}")


def no_rows(goal: syntax.Node, n_rows: int, columns: Sequence[str]) -> Error:
    if not n_rows:
        return Error("there are no rows to study", goal.span, "check the source and any WHERE")
    return Error(f"no row has a value for {listing(columns)}", goal.span, "choose another outcome")


def simple_column(table: Table, name: syntax.Name) -> str:
    column = table.column(name)
    if table.family(column) is Family.NESTED:
        raise Error(
            f'"{column}" is {table.types[column]}, which SDQL cannot compare',
            name.span,
            "take a plain value from it in FROM (SELECT …)",
        )
    return column


def number_column(workspace: Workspace, table: Table, name: syntax.Name, role: str) -> str:
    column = table.column(name)
    family = table.family(column)
    if family.is_number:
        return column
    message = f'"{column}" is {table.types[column]}, and {role} must be a number'
    hint = f"convert it in FROM (SELECT * REPLACE ({quote(column)}::DOUBLE AS {quote(column)}) …)"
    if family in (Family.DATE, Family.TIMESTAMP) or table.types[column] == "INTERVAL":
        hint = "work out a duration: FROM (SELECT *, date_diff('day', start, stop) AS days FROM …)"
    elif family is Family.TEXT:
        hint = f"choose another column, or {hint}"
        if word := stray_words(workspace, table, [column]).get(column):
            message = f'"{column}" holds {word} among its numbers, and {role} must be a number'
            hint = conversion(column)
    raise Error(message, name.span, hint)


def for_column(condition: Condition, table: Table, column: str) -> Condition:
    """A user's condition on the column's own name. Beside text, a number is that text."""

    def fitted(value: Value) -> Value:
        is_number = isinstance(value, int | Decimal) and not isinstance(value, bool)
        return literal(value) if is_number and table.family(column) is Family.TEXT else value

    values, all_but = (tuple(map(fitted, part)) for part in (condition.values, condition.all_but))
    return replace(condition, column=column, values=values, all_but=all_but)


def matches(workspace: Workspace, table: Table, choice: syntax.Choice, condition: Condition) -> str:
    """SQL for whether a row meets a condition. A value of the wrong type matches nothing."""
    bounds = [bound for each in condition.intervals for bound in (each.low, each.high)]
    is_text = table.family(condition.column) is Family.TEXT
    if is_text and any(isinstance(bound, int | Decimal | float) for bound in bounds):
        message = f'"{condition.column}" is text, which cannot be compared with a number'
        raise Error(message, choice.span, conversion(condition.column))
    sql = f"(try({condition.sql()}) IS TRUE)"
    with pointing_at(choice.span):
        workspace.relation(f"SELECT {sql} FROM {table.sql}")
    return sql


def commonest_values(workspace: Workspace, table: Table, column: str) -> list[tuple[Value, int]]:
    name = quote(column)
    counts = f"""SELECT min({name}::VARCHAR COLLATE "binary") AS __sdql_text,
                        count(*) AS __sdql_n, {name}
                 FROM {table.sql} WHERE {is_known(table, column)} GROUP BY {name}"""
    query = f"""SELECT min(__sdql_text), sum(__sdql_n) FROM ({table.gathered(workspace, counts)})
                GROUP BY {name} ORDER BY 2 DESC, {name} LIMIT 100"""
    return [(parsed_literal(text, table.types[column]), n) for text, n in workspace.rows(query)]


def values_text(values: Sequence[tuple[Value, int]]) -> str:
    """The commonest few, in the order of their text so as to favour none."""
    shown = sorted(
        f"{shortened(literal(value))} ({counted(n, 'row')})" for value, n in values[:_MOST_SHOWN]
    )
    return listing(shown + ["other values"] * (len(values) > _MOST_SHOWN))
