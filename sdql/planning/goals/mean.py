"""MEAN: checks that the outcome is a finite number that varies."""

from __future__ import annotations

from collections.abc import Sequence
from dataclasses import dataclass

from sdql.description import identifier, quote
from sdql.errors import Error
from sdql.goals import kinds
from sdql.goals.mean import Mean
from sdql.index.index import Index
from sdql.language import syntax
from sdql.planning.goals.plan import (
    Comparison,
    GoalPlan,
    is_known,
    no_rows,
    note_missing,
    number_column,
)
from sdql.planning.table import Table
from sdql.workspace import Workspace

# Squares of larger numbers, added up and squared again for Welch's test, would overflow.
# Those of differences below its inverse would vanish.
_LARGEST = 1e60


@dataclass(frozen=True)
class MeanPlan(GoalPlan):
    kind = kinds.MEAN

    @property
    def measured(self) -> Sequence[str]:
        return self.columns

    def goals(self, index: Index, comparison: Comparison) -> list[Mean]:
        return [
            Mean(index, f"MEAN {identifier(name)}{comparison.text}", comparison.baseline, number)
            for number, name in enumerate(self.columns)
        ]


def plan_mean(workspace: Workspace, table: Table, goal: syntax.Mean) -> MeanPlan:
    names = table.columns(goal.columns)
    columns = [
        number_column(workspace, table, name, "the outcome of MEAN") for name in goal.columns
    ]
    known = " AND ".join(is_known(table, column) for column in columns)
    outcome = tuple(f"{quote(column)}::DOUBLE" for column in columns)
    extremes = (f"{end}(CASE WHEN {known} THEN {y} END)" for y in outcome for end in ("min", "max"))
    n_all, n_rows, *ends = table.totals(workspace, ["count(*)", f"count_if({known})", *extremes])
    if not n_rows:
        raise no_rows(goal, n_all, columns)
    for column, low, high in zip(columns, ends[::2], ends[1::2], strict=True):
        if (extreme := max(low, high, key=abs)) > _LARGEST or extreme < -_LARGEST:
            hint = f"leave such rows out: WHERE abs({identifier(column)}) < {_LARGEST:g}"
            raise Error(
                f'"{column}" holds {extreme:g}, which has no mean', names[column].span, hint
            )
        if low == high:
            hint = "check the column and any WHERE"
            raise Error(f'"{column}" is {low:g} in every row', names[column].span, hint)
        if high - low < 1 / _LARGEST:
            message = f'"{column}" varies by only {high - low:g}, too little to compute with'
            raise Error(message, names[column].span, "rescale it in FROM (SELECT …)")
    note_missing(workspace, n_all - n_rows, columns)
    studied = table if n_rows == n_all else table.filtered(known)
    text = f"MEAN {', '.join(map(identifier, columns))}"
    return MeanPlan(text, tuple(columns), studied, n_rows, outcome)
