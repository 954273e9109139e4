"""Fits descriptions to a table that may spell or type its columns unlike the one they came from."""

from __future__ import annotations

from collections.abc import Iterable, Sequence
from dataclasses import replace

from sdql.description import Condition, Description, Interval, Typed, identifier, literal, literals
from sdql.errors import Error, Span, listing
from sdql.language import syntax
from sdql.planning.goals.plan import for_column, simple_column
from sdql.planning.table import Table
from sdql.planning.types import Family, family_of
from sdql.workspace import Workspace


def holds(condition: Condition) -> str:
    """SQL that is true where a row meets a fitted condition, and never fails on a row's value."""
    return f"try({condition.sql()})"


def by_column(descriptions: Iterable[Description]) -> dict[str, list[Condition]]:
    """The distinct conditions on each column."""
    found: dict[str, dict[str, Condition]] = {}
    for description in descriptions:
        for condition in description:
            found.setdefault(condition.column, {})[condition.sql()] = condition
    return {column: list(conditions.values()) for column, conditions in found.items()}


def fit_descriptions(
    workspace: Workspace, table: Table, descriptions: Sequence[Description], here: Span
) -> list[Description]:
    # By their SQL, since Python takes 1, 1.0 and true for one value.
    fitted: dict[str, Condition] = {}
    for name, conditions in by_column(descriptions).items():
        column = simple_column(table, syntax.Name(here, name))
        renamed = [for_column(condition, table, column) for condition in conditions]
        foreign = _foreign_texts(workspace, table, column, renamed)
        narrowed = [_without(condition, foreign) for condition in renamed]
        _check_comparable(workspace, table, narrowed, foreign, here)
        if foreign:
            workspace.note(
                f"{identifier(column)} is {table.types[column]} here, "
                f"so no row has {listing(map(literal, sorted(foreign)), 'or', most=6)}"
            )
        fitted |= {old.sql(): new for old, new in zip(conditions, narrowed, strict=True)}
    return [tuple(fitted[condition.sql()] for condition in each) for each in descriptions]


def _bounds(condition: Condition) -> list[object]:
    return [bound for each in condition.intervals for bound in (each.low, each.high)]


def _literals(condition: Condition) -> list[object]:
    return [*condition.values, *condition.all_but, *_bounds(condition)]


def _mixes_dates_and_numbers(table: Table, condition: Condition) -> bool:
    """DuckDB finds these only row by row, where `holds` would hide them."""
    own = table.family(condition.column)
    theirs = [
        family_of(value.type) if isinstance(value, Typed) else Family.REAL
        for value in _literals(condition)
        if not isinstance(value, str | None)
    ]
    return own.is_ordered and any(family.is_number != own.is_number for family in theirs)


def _foreign_texts(
    workspace: Workspace, table: Table, column: str, conditions: Sequence[Condition]
) -> set[str]:
    """The texts that the column cannot hold, as when codes 1, 2 and X meet a file without X."""
    texts = sorted({v for each in conditions for v in _literals(each) if isinstance(v, str)})
    if not texts or table.family(column) is Family.TEXT:
        return set()
    query = f"""FROM unnest([{literals(texts)}]) texts(text)
                WHERE TRY_CAST(text AS {table.types[column]}) IS NULL"""
    return {text for (text,) in workspace.rows(query)}


def _without(condition: Condition, foreign: set[str]) -> Condition:
    """One foreign text would spoil a whole list. A condition of nothing else matches no row."""
    values, all_but = (
        tuple(value for value in part if value not in foreign)
        for part in (condition.values, condition.all_but)
    )
    intervals = (Interval(),) if condition.all_but and not all_but else condition.intervals
    narrowed = replace(condition, values=values, all_but=all_but, intervals=intervals)
    return condition if narrowed == Condition(condition.column) else narrowed


def _check_comparable(
    workspace: Workspace,
    table: Table,
    conditions: Sequence[Condition],
    foreign: set[str],
    here: Span,
) -> None:
    def binds(some: Sequence[Condition]) -> bool:
        try:
            workspace.relation(f"SELECT [{', '.join(map(holds, some))}] FROM {table.sql}")
        except Error:
            return False
        return not any(
            foreign.intersection(_bounds(each)) or _mixes_dates_and_numbers(table, each)
            for each in some
        )

    if not binds(conditions):
        unfit = next((each for each in conditions if not binds([each])), conditions[0])
        raise Error(
            f'cannot test {unfit.sql()}: "{unfit.column}" is {table.types[unfit.column]} here',
            here,
            "cast the column in (SELECT * REPLACE (…) FROM …), or correct the rule",
        )
