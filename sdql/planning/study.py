"""The rows, the goal and the comparison: what MINE and the statements on rules have in common."""

from __future__ import annotations

from collections.abc import Sequence
from dataclasses import dataclass, field
from functools import partial

from sdql.description import identifier, quote
from sdql.errors import Error
from sdql.goals import kinds
from sdql.goals.goal import Goal
from sdql.index.attribute import Attribute
from sdql.index.distinct import Sorter
from sdql.index.encoding import Encoding
from sdql.index.index import Index
from sdql.language import syntax
from sdql.planning.bins import AsCategories, At, Bins, bin_text
from sdql.planning.goals.effect import plan_effect
from sdql.planning.goals.mean import plan_mean
from sdql.planning.goals.plan import Comparison, GoalPlan, simple_column
from sdql.planning.goals.survival import plan_survival
from sdql.planning.goals.target import plan_target
from sdql.planning.profile import MOST_VALUES, profile_columns
from sdql.planning.table import Table
from sdql.workspace import Workspace

DEFAULT_BASELINE = "complement"
# With fewer rows, the distinct outcomes take too little memory to be worth a scan.
_MANY_ROWS = 1 << 22

_KINDS = {
    syntax.Survival: kinds.SURVIVAL,
    syntax.Target: kinds.TARGET,
    syntax.Mean: kinds.MEAN,
    syntax.Effect: kinds.EFFECT,
}


@dataclass(frozen=True)
class Study:
    goal: GoalPlan
    comparison: Comparison
    strata: tuple[Attribute, ...]
    n_outcomes: int  # See `Encoding`.
    sorter: Sorter = field(default_factory=Sorter)

    @property
    def table(self) -> Table:
        """The rows studied: after WHERE, with a known outcome."""
        return self.goal.table

    def encoding(self, attributes: Sequence[Attribute]) -> Encoding:
        goal = self.goal
        rows = goal.table.sql, goal.n_rows, goal.outcome
        columns = self.strata, tuple(attributes)
        return Encoding(*rows, *columns, self.n_outcomes, goal.table.shares, self.sorter)

    def goals(self, index: Index) -> Sequence[Goal]:
        return self.goal.goals(index, self.comparison)

    def fingerprint(self, workspace: Workspace) -> str:
        """Of the rows' outcomes. It outlasts a change of order, or of a number's type."""
        table = self.table
        values = ", ".join(
            f"{quote(name)}::{'DOUBLE' if table.family(name).is_number else 'VARCHAR'}"
            for name in self.goal.columns
        )
        [total] = table.totals(workspace, [f"sum(hash({values}))"])
        return f"{self.goal.n_rows} rows, fingerprint {(total or 0) % 2**48:012x}"


def kind_of(goal: syntax.Goal) -> kinds.Kind:
    return _KINDS[type(goal)]


def _plan_goal(workspace: Workspace, table: Table, goal: syntax.Goal, bins: Bins) -> GoalPlan:
    match goal:
        case syntax.Survival():
            return plan_survival(workspace, table, goal)
        case syntax.Target():
            return plan_target(workspace, table, goal, bins)
        case syntax.Mean():
            return plan_mean(workspace, table, goal)
        case syntax.Effect():
            return plan_effect(workspace, table, goal, partial(_plan_goal, workspace, bins=bins))


def plan_study(workspace: Workspace, table: Table, question: syntax.Question, bins: Bins) -> Study:
    assert question.goal is not None
    if question.baseline == "population" and isinstance(question.goal, syntax.Effect):
        message = "EFFECT always compares a subgroup with its complement"
        raise Error(message, question.clauses.get("BASELINE"), "take BASELINE out")
    goal = _plan_goal(workspace, table, question.goal, bins)
    strata = _strata(workspace, goal, question.adjust, bins)
    baseline = question.baseline or DEFAULT_BASELINE
    text = f" BASELINE {baseline}"
    if strata:
        text += f" ADJUST FOR {', '.join(identifier(attribute.name) for attribute in strata)}"
    # The edges go into the goal's text, so that other data gets the same strata.
    cut = [
        bin_text(each.name, _cutting(each)) for each in strata if table.family(each.name).is_ordered
    ]
    comparison = Comparison(baseline, text + f" BIN {', '.join(cut)}" * bool(cut))
    return Study(goal, comparison, strata, _n_outcomes(workspace, goal, strata))


def _n_outcomes(workspace: Workspace, goal: GoalPlan, strata: Sequence[Attribute]) -> int:
    if goal.n_rows < _MANY_ROWS or not goal.measured:
        return 0
    outcome = ", ".join([*goal.outcome, *(attribute.code_sql() for attribute in strata)])
    query = f"SELECT approx_count_distinct(hash({outcome})) FROM {goal.table.sql}"
    [(n_outcomes,)] = goal.table.combined(workspace, query, "max(#1)")
    return min(int(float(f"{n_outcomes:.2g}")), goal.n_rows)


def _cutting(attribute: Attribute) -> At | AsCategories:
    lows = [interval.low for cell in attribute.cells for interval in cell.intervals]
    return At(tuple(low for low in lows if low is not None)) if lows[1:] else AsCategories()


def _strata(
    workspace: Workspace, goal: GoalPlan, names: Sequence[syntax.Name], bins: Bins
) -> tuple[Attribute, ...]:
    named = goal.table.columns(names)
    for name in named.values():
        if simple_column(goal.table, name) in goal.columns:
            raise Error(
                f'"{name.text}" is part of the goal', name.span, "take it out of ADJUST FOR"
            )
    profiles = profile_columns(workspace, goal.table, goal.n_rows, list(named), bins)
    for column, profile in profiles.items():
        if profile.attribute.has_rest:
            raise Error(
                f'"{column}" has {profile.n_distinct:,} values, and strata may have {MOST_VALUES}',
                named[column].span,
                "group its values in FROM (SELECT …)",
            )
    return tuple(profile.attribute for profile in profiles.values())
