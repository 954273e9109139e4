"""TARGET: which classes there are, and which of them to mine."""

from __future__ import annotations

from collections.abc import Sequence
from dataclasses import dataclass, replace

import numpy as np

from sdql.description import Condition, Typed, identifier, literal, predicate
from sdql.errors import Error, counted, nearest
from sdql.goals import kinds
from sdql.goals.target import Target
from sdql.index.attribute import Attribute
from sdql.index.index import Index
from sdql.language import syntax
from sdql.planning.bins import AsCategories, Bins
from sdql.planning.goals.plan import (
    Comparison,
    GoalPlan,
    commonest_values,
    for_column,
    is_known,
    matches,
    no_rows,
    note_missing,
    simple_column,
    values_text,
)
from sdql.planning.profile import MOST_VALUES, Profile, profile_columns
from sdql.planning.table import Table
from sdql.planning.words import note_stray_words
from sdql.workspace import Workspace

MOST_CLASSES = 1000
_MOST_UNBINNED = 10


@dataclass(frozen=True)
class TargetPlan(GoalPlan):
    kind = kinds.TARGET

    # One for each column. Where the user named the class, its only cell is that class.
    parts: tuple[Attribute, ...]

    def goals(self, index: Index, comparison: Comparison) -> list[Target]:
        codes = np.column_stack(index.outcomes.values[-len(self.parts) :])
        combinations, class_of = np.unique(codes, axis=0, return_inverse=True)
        is_wanted = (combinations < [len(part.cells) for part in self.parts]).all(axis=1)
        if len(combinations) > MOST_CLASSES:
            raise Error(
                f"the target has {len(combinations):,} classes, and the limit is {MOST_CLASSES:,}",
                hint="use fewer columns, or name one class: TARGET a = 1, b = 2",
            )
        if not is_wanted.any():
            raise Error(
                f"no row is in the class {self.text}", hint="name a combination that occurs"
            )
        goals = []
        for number in np.flatnonzero(is_wanted):
            cells = [
                part.cells[c] for part, c in zip(self.parts, combinations[number], strict=True)
            ]
            text = f"TARGET {', '.join(map(_class_text, cells))}{comparison.text}"
            goals.append(
                Target(index, text, comparison.baseline, _label(cells), class_of == number)
            )
        return goals


def _class_text(cell: Condition) -> str:
    is_range = len(cell.intervals) == 1 and len(cell.intervals[0].comparisons("")) > 1
    return f"({cell.sql()})" if is_range else cell.sql()


def _label(cells: Sequence[Condition]) -> str:
    """A class that is one value goes by that value, and any other by its predicate."""
    first = cells[0]
    if not first.values or list(cells) != [Condition(first.column, first.values[:1])]:
        return predicate(tuple(cells))
    value = first.values[0]
    return (
        value
        if isinstance(value, str)
        else value.text
        if isinstance(value, Typed)
        else literal(value)
    )


def plan_target(workspace: Workspace, table: Table, goal: syntax.Target, bins: Bins) -> TargetPlan:
    table.columns(choice.column for choice in goal.classes)
    choices = {simple_column(table, choice.column): choice for choice in goal.classes}
    named = {
        column: for_column(choice.condition, table, column)
        for column, choice in choices.items()
        if choice.condition
    }
    tests = {name: matches(workspace, table, choices[name], named[name]) for name in named}
    known = " AND ".join(is_known(table, column) for column in choices)
    counts = (f"count_if({sql})" for sql in [known, *(f"{known} AND {t}" for t in tests.values())])
    n_all, n_rows, *n_matches = table.totals(workspace, ["count(*)", *counts])
    if not n_rows:
        raise no_rows(goal, n_all, list(choices))
    note_missing(workspace, n_all - n_rows, list(choices))
    studied = table if n_rows == n_all else table.filtered(known)
    for column, n_matching in zip(tests, n_matches, strict=True):
        if not n_matching:
            raise _absent_class(workspace, table, choices[column], named[column])

    open_columns = [column for column in choices if column not in named]
    profiles = _classes(workspace, studied, n_rows, open_columns, bins)
    note_stray_words(workspace, studied, profiles)
    for column, profile in profiles.items():
        if profile.attribute.has_rest:
            raise Error(
                f'"{column}" has {profile.n_distinct:,} classes, and the limit is {MOST_VALUES}',
                choices[column].span,
                f"name one, as in TARGET {identifier(column)} = …",
            )
    if all(n == n_rows for n in n_matches) and all(p.is_constant for p in profiles.values()):
        raise Error("every row is in the same class", goal.span, "check the target and any WHERE")

    parts = [
        Attribute(column, (named[column],)) if column in named else profiles[column].attribute
        for column in choices
    ]
    texts = (_class_text(named[name]) if name in named else identifier(name) for name in choices)
    outcome = (
        f"(NOT {tests[p.name]})::UTINYINT" if p.name in tests else p.code_sql() for p in parts
    )
    return TargetPlan(
        f"TARGET {', '.join(texts)}", tuple(choices), studied, n_rows, tuple(outcome), tuple(parts)
    )


def _classes(
    workspace: Workspace, table: Table, n_rows: int, columns: Sequence[str], bins: Bins
) -> dict[str, Profile]:
    """Numbers are classes as they stand if they have at most ten values and no BIN of their own."""
    profiles = profile_columns(workspace, table, n_rows, columns, bins)
    binned = [name for name in columns if profiles[name].attribute.is_binned]
    few = [
        c for c in binned if profiles[c].n_distinct <= _MOST_UNBINNED and c not in bins.by_column
    ]
    profiles |= profile_columns(
        workspace, table, n_rows, few, replace(bins, default=AsCategories())
    )
    for column in binned:
        if column not in few and column not in bins.by_column:
            n_bins = len(profiles[column].attribute.cells)
            workspace.note(f"binned {column} into {counted(n_bins, 'range')}, and each is a class")
    return profiles


def _absent_class(
    workspace: Workspace, table: Table, choice: syntax.Choice, condition: Condition
) -> Error:
    values = commonest_values(workspace, table, condition.column)
    hint = f"{identifier(condition.column)} holds {values_text(values)}"
    typed = condition.values[0] if condition.values else None
    if isinstance(typed, str) and (
        meant := nearest(typed, [v for v, _ in values if isinstance(v, str)])
    ):
        hint = f"did you mean {literal(meant)}?"
    return Error(f"no row has {condition.sql()}", choice.span, hint)
