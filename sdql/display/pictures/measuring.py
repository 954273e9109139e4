"""From rules to the numbers of their charts."""

from __future__ import annotations

import math
from collections.abc import Iterator, Sequence
from typing import Literal

import numpy as np

from sdql.analysis.curves import kaplan_meier
from sdql.analysis.evaluate import rule_figures
from sdql.analysis.results import Rows
from sdql.analysis.rules import Rule
from sdql.arrays import Floats, Ints
from sdql.display.pictures.charts import Axis, Chart, Curve, Curves, Estimate, Forest, Histograms
from sdql.display.pictures.words import EFFECTS, baseline_name, figure, measure_name, title
from sdql.display.safety import printable
from sdql.goals.effect import HazardRatio
from sdql.goals.goal import Goal
from sdql.goals.mean import Mean
from sdql.goals.survival import Survival
from sdql.goals.target import Target
from sdql.workspace import Workspace

# A curve is thinned to the points at which it, or its band, crosses one of so many levels.
LEVELS = 500
_MOST_ROWS_MARKED = 1_000  # In the whole table, so that censoring shows in every panel or in none.
_MOST_BINS = 30
# Of each group's rows, the share at either end that an axis need not reach.
_TAIL_OF_VALUES, _TAIL_OF_TIMES = 0.01, 0.001


def by_goal(rules: Sequence[Rule]) -> list[list[Rule]]:
    groups: dict[str, list[Rule]] = {}
    for rule in rules:
        groups.setdefault(rule.goal.text, []).append(rule)
    return list(groups.values())


def chart_of(workspace: Workspace, rules: Sequence[Rule], forest: Forest) -> Chart:
    """The natural picture of rules that share a goal."""
    goal = rules[0].goal
    if isinstance(goal, Survival):
        return _curves(workspace, rules, goal, forest)
    if isinstance(goal, Mean):
        return _histograms(workspace, rules, goal, forest)
    return forest


def forest_of(rules: Sequence[Rule]) -> Forest:
    goal, rows = rules[0].goal, rule_figures(rules)
    name = EFFECTS[goal.kind.name]
    values, lows, highs = (rows[name + end] for end in ("", "_low", "_high"))
    scale, reference, baselines = _comparison(goal, rows)
    spread = min(
        (high - low for low, high in zip(lows, highs, strict=True) if high > low), default=0
    )
    estimates = []
    for at, rule in enumerate(rules):
        figures = values[at], lows[at], highs[at]
        value, low, high = (figure(scale, number, spread) for number in figures)
        text = f"{value} [{low}, {high}]" if all(map(math.isfinite, figures)) else value
        label, size = printable(rule.predicate), rows["size"][at]
        estimates.append(Estimate(rule.id, label, size, *figures, baselines[at], text))
    return Forest(
        title=title(rules[0]),
        measure=measure_name(goal),
        baseline=baseline_name(goal),
        axis=Axis.around(scale, [reference, *values, *lows, *highs, *baselines]),
        spread=spread,
        reference=reference,
        reference_name="all rows" if isinstance(goal, Target | Mean) else "no difference",
        estimates=estimates,
    )


def _comparison(
    goal: Goal, rows: Rows
) -> tuple[Literal["plain", "share", "ratio"], float, list[float]]:
    """The scale, the line across all subgroups, and the figure of each one's complement."""
    nothing, n_rows = [math.nan] * len(rows["size"]), goal.index.n_rows
    is_apart = goal.baseline == "complement"
    if isinstance(goal, Survival):
        return "ratio", 1.0, nothing
    if isinstance(goal, Target):
        others = [
            (goal.total_positives - positives) / (n_rows - size or math.nan)
            for positives, size in zip(rows["positives"], rows["size"], strict=True)
        ]
        return "share", goal.total_positives / n_rows, others if is_apart else nothing
    if isinstance(goal, Mean):
        overall = float(goal.statistics([()])["total_mean"])
        return "plain", overall, rows["baseline_mean"] if is_apart else nothing
    if isinstance(goal, HazardRatio):
        return "ratio", 1.0, rows["baseline_effect"]
    return "plain", 0.0, rows["baseline_effect"]


def _samples(workspace: Workspace, rules: Sequence[Rule]) -> Iterator[tuple[Ints, Ints]]:
    """How many rows have each outcome, in each subgroup and in its baseline."""
    for done, rule in enumerate(rules):
        workspace.report("drawing", done / len(rules))
        index = rule.goal.index
        [counts] = index.distributions([rule.subgroup])
        yield counts, index.outcomes.counts - counts * (rule.goal.baseline == "complement")


def _extent(
    workspace: Workspace, rules: Sequence[Rule], outcomes: Floats, tail: float
) -> tuple[Floats, list[float]]:
    """The distinct values, and where the two tails of each subgroup and baseline begin."""
    values, position = np.unique(outcomes, return_inverse=True)
    ends = []
    for pair in _samples(workspace, rules):
        for counts in filter(np.any, pair):
            up_to = np.bincount(position, counts).cumsum()
            ends += values[np.searchsorted(up_to, np.array([tail, 1 - tail]) * up_to[-1])].tolist()
    return values, ends


def _curves(workspace: Workspace, rules: Sequence[Rule], goal: Survival, forest: Forest) -> Curves:
    _, ends = _extent(workspace, rules, goal.times, _TAIL_OF_TIMES)
    time = Axis("plain", 0.0, max(ends) or 1.0)
    ticks = time.ticks(6 if goal.index.n_rows < 10_000 else 4)  # Leaves room for those at risk.
    pairs = [
        (_curve(goal, own, list(ticks)), _curve(goal, other, list(ticks)))
        for own, other in _samples(workspace, rules)
    ]
    return Curves(forest, printable(rules[0].study.goal.columns[0]), time, ticks, pairs)


def _curve(goal: Survival, counts: Ints, ticks: Sequence[float]) -> Curve | None:
    if not counts.any():
        return None
    points = kaplan_meier(goal, counts)
    times, survival = points["time"], points["survival"]
    low, high = (
        np.where(np.isnan(end), survival, end)
        for end in (points["survival_low"], points["survival_high"])
    )
    levels = (np.array([survival, low, high]) * LEVELS).astype(np.int16)
    kept = np.append(True, (levels[:, 1:] != levels[:, :-1]).any(0))
    kept[-1] = True
    at_risk = np.append(points["at_risk"], 0)[np.searchsorted(times, ticks)]
    marked = times[(points["censored"] > 0) & (goal.index.n_rows <= _MOST_ROWS_MARKED)]
    return Curve(times[kept], survival[kept], low[kept], high[kept], at_risk, marked)


def _histograms(
    workspace: Workspace, rules: Sequence[Rule], goal: Mean, forest: Forest
) -> Histograms:
    values, ends = _extent(workspace, rules, goal.values, _TAIL_OF_VALUES)
    ends += [forest.reference, *(each.value for each in forest.estimates if each.size)]
    edges = _edges(values, min(ends), max(ends))
    bin_of = np.searchsorted(edges, goal.values, "right")

    def shares(counts: Ints) -> Floats:
        inside: Floats = np.bincount(bin_of, counts, len(edges) + 1)[1:-1] / max(counts.sum(), 1)
        return inside

    pairs = [(shares(own), shares(other)) for own, other in _samples(workspace, rules)]
    return Histograms(forest, edges, pairs)


def _edges(values: Floats, low: float, high: float) -> Floats:
    """Each bin spans equally many steps of the data, or whole numbers would make a comb."""
    step = max(float(np.diff(values).min(initial=values[-1] - values[0])), (high - low) * 1e-6)
    step = step or max(1.0, abs(high) * 1e-6)
    start = values[np.searchsorted(values, low, "right") - 1 if low > values[0] else 0] - step / 2
    width = step * math.ceil((high + step / 2 - start) / step / _MOST_BINS)
    edges: Floats = start + width * np.arange((high - start) // width + 2)
    return edges
