"""EFFECT: which rows were treated, and the outcome on which the treatment is judged."""

from __future__ import annotations

from collections.abc import Callable, Sequence
from dataclasses import dataclass, replace

from sdql.description import Condition, identifier
from sdql.errors import Error
from sdql.goals import kinds
from sdql.goals.effect import Difference, Effect, HazardRatio
from sdql.index.index import Index
from sdql.language import syntax
from sdql.planning.goals.plan import (
    NO,
    YES,
    Comparison,
    GoalPlan,
    commonest_values,
    flag_text,
    for_column,
    is_known,
    matches,
    no_rows,
    note_missing,
    simple_column,
    values_text,
)
from sdql.planning.goals.survival import SurvivalPlan
from sdql.planning.goals.target import TargetPlan
from sdql.planning.table import Table
from sdql.workspace import Workspace


@dataclass(frozen=True)
class EffectPlan(GoalPlan):
    kind = kinds.EFFECT

    treatment: Condition
    on: GoalPlan

    @property
    def measured(self) -> Sequence[str]:
        return self.on.measured

    def goals(self, index: Index, comparison: Comparison) -> list[Effect]:
        prefix, baseline = f"EFFECT OF {self.treatment.sql()} ON ", comparison.baseline
        if isinstance(self.on, TargetPlan):
            return [
                Difference(index, prefix + each.text, baseline, each.in_class.astype(float))
                for each in self.on.goals(index, comparison)
            ]
        if isinstance(self.on, SurvivalPlan):
            return [HazardRatio(index, self.text + comparison.text, baseline)]
        return [Difference(index, self.text + comparison.text, baseline, index.outcomes.values[1])]


def plan_effect(
    workspace: Workspace,
    table: Table,
    goal: syntax.Effect,
    plan_outcome: Callable[[Table, syntax.Goal], GoalPlan],
) -> EffectPlan:
    arm = simple_column(table, goal.arm.column)
    if isinstance(goal.outcome, syntax.Mean) and goal.outcome.columns[1:]:
        raise Error(
            "EFFECT takes the mean of one column", goal.outcome.span, "mine each on its own"
        )
    n_all, n_rows = table.totals(workspace, ["count(*)", f"count_if({is_known(table, arm)})"])
    if not n_rows:
        raise no_rows(goal, n_all, [arm])
    note_missing(workspace, n_all - n_rows, [arm])
    table = table if n_rows == n_all else table.filtered(is_known(table, arm))

    on = plan_outcome(table, goal.outcome)
    if isinstance(on, TargetPlan) and isinstance(goal.outcome, syntax.Target):
        [first, *others], [choice, *_] = on.parts, goal.outcome.classes
        if len(first.cells) == 2 and not others:  # The effect on one class mirrors the other's.
            workspace.note(f"the effect is on the share of rows with {first.cells[1].sql()}")
            one_class = (replace(choice, condition=first.cells[1]),)
            on = plan_outcome(table, replace(goal.outcome, classes=one_class))
    if arm in on.columns:
        raise Error("the treatment is also the outcome", goal.arm.span, "name another column")

    treatment = _treatment(workspace, on.table, goal.arm, arm)
    is_treated = matches(workspace, on.table, goal.arm, treatment)
    _check_arms(workspace, on, goal.arm, treatment, is_treated)
    return EffectPlan(
        text=f"EFFECT OF {treatment.sql()} ON {on.text}",
        columns=(arm, *on.columns),
        table=on.table,
        n_rows=on.n_rows,
        outcome=(f"{is_treated}::UTINYINT", *on.outcome),
        treatment=treatment,
        on=on,
    )


def _treatment(workspace: Workspace, table: Table, choice: syntax.Choice, arm: str) -> Condition:
    if choice.condition:
        return for_column(choice.condition, table, arm)
    values = commonest_values(workspace, table, arm)
    yeses, noes = ([v for v, _ in values if flag_text(v) in side] for side in (YES, NO))
    if (len(values), len(yeses), len(noes)) != (2, 1, 1):
        raise Error(
            f"cannot tell which value of {identifier(arm)} is the treatment: {values_text(values)}",
            choice.span,
            f"say which: EFFECT OF {identifier(arm)} = …",
        )
    return Condition(arm, tuple(yeses))


def _check_arms(
    workspace: Workspace, on: GoalPlan, choice: syntax.Choice, treatment: Condition, is_treated: str
) -> None:
    arm = identifier(treatment.column)
    arms = f"SELECT DISTINCT {is_treated}, {arm} FROM {on.table.sql}"
    [(n_treated, n_control_arms)] = workspace.rows(
        f"""SELECT count_if(is_treated), count(DISTINCT CASE WHEN NOT is_treated THEN arm END)
            FROM ({on.table.gathered(workspace, arms)}) arms(is_treated, arm)"""
    )
    if not n_treated or not n_control_arms:
        holds = values_text(commonest_values(workspace, on.table, treatment.column))
        message = f"{'every' if n_treated else 'no'} row has {treatment.sql()}, so no effect shows"
        raise Error(message, choice.span, f"{arm} holds {holds}")
    if n_control_arms > 1:
        workspace.note(f"the {n_control_arms} other values of {arm} together are the controls")
