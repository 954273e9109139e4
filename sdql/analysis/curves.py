"""CURVES: Kaplan-Meier points for each rule and its baseline."""

from __future__ import annotations

from collections.abc import Iterator, Sequence
from typing import Any

import numpy as np
import pyarrow as pa

from sdql.analysis.results import arrow_table
from sdql.analysis.rules import Rule, RuleSet
from sdql.arrays import Ints
from sdql.errors import Error
from sdql.goals import kinds
from sdql.goals.risk import Z_95
from sdql.goals.survival import Survival
from sdql.workspace import Workspace

_COLUMNS = {
    "id": int,
    "predicate": str,
    "curve": str,
    "time": float,
    **dict.fromkeys(["at_risk", "events", "censored"], int),
    **dict.fromkeys(["survival", "survival_low", "survival_high"], float),
}


def curves(workspace: Workspace, rule_set: RuleSet) -> pa.Table:
    if rule_set.kind is not kinds.SURVIVAL:
        raise Error(
            f"CURVES needs a SURVIVAL goal, and these rules have {rule_set.kind.name}",
            hint="name one: FOR SURVIVAL(time, event)",
        )
    if any(rule.goal.is_stratified for rule in rule_set.rules):
        workspace.note("the curves pool the strata: they are not adjusted")
    tables = [arrow_table({}, _COLUMNS)]
    for labels, goal, counts in _samples(rule_set.rules):
        workspace.check_in()
        assert isinstance(goal, Survival)
        if counts.any():
            points = kaplan_meier(goal, counts)
            repeated = {name: [label] * len(points["time"]) for name, label in labels.items()}
            tables.append(arrow_table(repeated | points, _COLUMNS))
    return pa.concat_tables(tables)


def _samples(rules: Sequence[Rule]) -> Iterator[tuple[dict[str, Any], object, Ints]]:
    """Each curve's labels, its goal, and how many of its rows have each outcome."""
    for rule in rules:
        index, labels = rule.goal.index, {"id": rule.id, "predicate": rule.predicate}
        [counts] = index.distributions([rule.subgroup])
        yield labels | {"curve": "subgroup"}, rule.goal, counts
        if rule.goal.baseline == "complement":
            yield labels | {"curve": "complement"}, rule.goal, index.outcomes.counts - counts
    populations = {rule.outcome: rule.goal for rule in rules if rule.goal.baseline == "population"}
    for goal in populations.values():
        yield (
            {"id": None, "predicate": None, "curve": "population"},
            goal,
            goal.index.outcomes.counts,
        )


def kaplan_meier(goal: Survival, counts: Ints) -> dict[str, Any]:
    """A point at time 0 and wherever rows leave, with Greenwood's 95% band on the log-log scale."""
    present = counts > 0
    times, time_of = np.unique(np.append(goal.times[present], 0.0), return_inverse=True)
    leaving, events = (
        np.bincount(time_of[:-1], weights[present], len(times)).astype(np.int64)
        for weights in (counts, counts * goal.is_event)
    )
    at_risk = np.cumsum(leaving[::-1])[::-1]
    survival = np.cumprod(1 - events / at_risk)
    with np.errstate(all="ignore"):
        error = np.sqrt(np.cumsum(events / at_risk / (at_risk - events))) / -np.log(survival)
        spread = np.exp(Z_95 * error)
        low, high = survival**spread, survival ** (1 / spread)  # NaN once the curve is at 0.
    return {
        "time": times,
        "at_risk": at_risk,
        "events": events,
        "censored": leaving - events,
        "survival": survival,
        "survival_low": low,
        "survival_high": high,
    }
