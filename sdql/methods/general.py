"""What the methods that serve every goal have in common: their options, and how they rank."""

from __future__ import annotations

import math
from collections.abc import Sequence
from dataclasses import dataclass
from functools import lru_cache
from typing import Any

import numpy as np

from sdql.arrays import Floats, Ints
from sdql.errors import Error, listing
from sdql.goals.goal import Goal, settled
from sdql.goals.kinds import KINDS, SHARED_STATISTICS
from sdql.goals.measure import Formula, Measure, Statistics
from sdql.index.attribute import Attribute
from sdql.methods.method import Method
from sdql.methods.options import (
    MEASURE,
    Depends,
    Setting,
    beyond_fixed,
    depth_option,
    min_coverage_option,
    one_of,
    option,
)
from sdql.methods.search import Search

_DEFAULT_COVERAGE = 0.005
_DEFAULT_ROWS = 10


def direction_option(default: object) -> Any:
    return option(
        one_of("high", "low", "both"),
        default,
        "high is more of the class, or a higher mean or hazard",
    )


def measure_option(for_survival: str) -> Any:
    def choose(setting: Setting) -> str:
        if setting.kind.name == "SURVIVAL":
            return for_survival
        return "z_score" if setting.is_stratified else setting.kind.default_measure

    text = f"{for_survival}, wracc, mean_shift or z_score, by the goal"
    return option(MEASURE, Depends(text, choose), "what to rank by; see sdql_measures()")


@dataclass(frozen=True)
class GeneralMethod(Method):
    goals = tuple(KINDS)
    default_limit = 10

    depth: int = depth_option(beyond_fixed(3))
    min_coverage: float | None = min_coverage_option(None)

    def min_size(self, search: Search) -> int:
        if self.min_coverage is None:
            return max(search.min_size(_DEFAULT_COVERAGE), _DEFAULT_ROWS)
        return search.min_size(self.min_coverage)


@dataclass(frozen=True)
class RankingMethod(GeneralMethod):
    """Ranks subgroups by a measure, whatever the goal."""

    measure: Measure = measure_option(for_survival="logrank")
    direction: str = direction_option(
        Depends("high (SURVIVAL, EFFECT: both)", lambda setting: setting.kind.default_direction)
    )
    conditions: str = option(
        one_of("ranges", "bins"), "ranges", "also thresholds and ranges, or single values and bins"
    )

    def runs(self, attribute: Attribute) -> Ints:
        """The conditions on a column, each as the start and stop of a run of its cells."""
        joinable = attribute.ordered if self.conditions == "ranges" else range(0)
        return _runs(len(attribute.cells), joinable)

    def n_conditions(self, attribute: Attribute) -> float:
        return len(self.runs(attribute))

    def check(self, setting: Setting) -> None:
        super().check(setting)
        if setting.is_stratified and not _is_stratified(self.measure):
            able = [name for name, measure in setting.measures.items() if _is_stratified(measure)]
            raise Error(
                f"{self.measure.name} ignores the strata of ADJUST FOR",
                hint=f"use measure = {listing(able, 'or')}",
            )

    def remarks(self) -> Sequence[tuple[str, str]]:
        return [("measure", " ".join(self.measure.formula.text.split()))]

    def scores(self, goal: Goal, statistics: Statistics) -> Floats:
        """-inf for a subgroup that leans the wrong way, or whose measure is undefined."""
        scores = np.full(np.shape(statistics["size"]), -math.inf)
        for side in self._sides(goal, statistics):
            scores = np.where(side["excess"] > 0, self.measure.formula(side), scores)
        return settled(np.where(np.isnan(scores), -math.inf, scores))

    def bounds(self, goal: Goal, statistics: Statistics, bound: Formula) -> Floats:
        """An undefined bound rules out nothing."""
        bounds = np.maximum.reduce([bound(side) for side in self._sides(goal, statistics)])
        return settled(np.where(np.isnan(bounds), math.inf, bounds))

    def _sides(self, goal: Goal, statistics: Statistics) -> list[Statistics]:
        high = [statistics] if self.direction != "low" else []
        return high + ([goal.opposite(statistics)] if self.direction != "high" else [])

    def why_empty(self, search: Search) -> str:
        side = {"both": "differs", "high": "is high", "low": "is low"}[self.direction]
        return f"none with at least {self.min_size(search):,} rows {side}"


@lru_cache
def _runs(n_cells: int, line: range) -> Ints:
    runs = [(code, code + 1) for code in range(n_cells)]
    longer = ((start, stop) for start in line for stop in range(start + 2, line.stop + 1))
    return np.array(sorted(runs + [run for run in longer if run != (line.start, line.stop)]))


def _is_stratified(measure: Measure) -> bool:
    return measure.formula.uses <= set(SHARED_STATISTICS)
