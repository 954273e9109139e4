"""The ant colony that Esmam and EsmamDS share: ants build descriptions, one value at a time."""

from __future__ import annotations

import math
import random
from bisect import bisect
from dataclasses import dataclass
from itertools import accumulate

import numpy as np

from sdql.arrays import Floats
from sdql.goals.goal import settled
from sdql.goals.measure import entropy
from sdql.goals.survival import Survival
from sdql.index.index import Subgroup
from sdql.index.outcomes import Tally, breaks_of
from sdql.methods.method import Method
from sdql.methods.options import (
    Depends,
    alpha_option,
    depth_option,
    min_coverage_option,
    option,
    whole,
)
from sdql.methods.search import Search


def by_baseline(population: float, complement: float) -> Depends:
    return Depends(
        f"{complement} (population baseline: {population})",
        lambda setting: population if setting.baseline == "population" else complement,
    )


@dataclass(frozen=True)
class AntMethod(Method):
    goals = ("SURVIVAL",)

    alpha: float = alpha_option()
    min_coverage: float = min_coverage_option(by_baseline(population=0.1, complement=0.05))
    depth: int = depth_option("all")
    ants: int = option(whole(1, 100_000), 100, "the most ants in a colony")
    convergence: int = option(
        whole(1, 100_000), 5, "a colony ends when this many ants in a row agree"
    )
    stagnation: int = option(
        whole(0, 10_000), 40, "stop after more rounds than this that cover no new row"
    )


def p_value(chi_squared: float) -> float:
    return math.erfc(math.sqrt(chi_squared / 2))


def time_purity(goal: Survival, rows: int, min_size: int) -> Floats:
    """For each cell, how far its share of `rows` lies to one side of their mean time (ηH)."""
    index = goal.index
    [counts] = index.distributions([(rows,)])
    is_late = goal.times >= (counts * goal.times).sum() / counts.sum()
    breaks = breaks_of(is_late)
    [by_side] = index.tally_cells(Tally(breaks), [(rows,)])
    sizes, late = by_side.sum(1), by_side @ is_late[breaks[:-1]]
    with np.errstate(all="ignore"):
        return np.where(index.is_item & (sizes >= min_size), 1 - entropy(late / sizes), 0.0)


@dataclass(frozen=True)
class _Choices:
    """The items that an ant may draw next, and which of them leave it enough rows."""

    items: list[int]
    large_enough: set[int]


class Colony:
    """Ants meet the same descriptions again and again, so all that is learnt of one is kept."""

    def __init__(self, method: AntMethod, search: Search, goal: Survival) -> None:
        self.min_size = search.min_size(method.min_coverage)
        self._method = method
        self._search = search
        self._goal = goal
        self._max_length = min(method.depth, search.bounds.max_length)
        self._random = random.Random(search.seed).random
        self._is_fixed = np.isin(goal.index.attribute_of, list(search.fixed))
        self._choices: dict[Subgroup, _Choices] = {}
        self._scores: dict[Subgroup, float] = {}
        self._pruned: dict[Subgroup, Subgroup] = {}

    def run(self, heuristic: Floats) -> Subgroup:
        """The best description of one colony, or the empty one if no ant could build any."""
        # Each weight is heuristic × pheromone. Only their ratios matter.
        weights: list[float] = heuristic.tolist()
        best: Subgroup = ()
        previous, agreeing = best, 0
        for _ in range(self._method.ants):
            if self._search.out_of_time():
                break
            if not (drawn := self._build(weights)):
                continue
            description = self._prune(drawn)
            score = self._scores[description]
            for item in description:
                weights[item] *= 2 - p_value(score)
            if weights[description[0]] > 1e100:
                weights = [weight / 1e100 for weight in weights]
            if not best or score > self._scores[best]:
                best = description
            agreeing = agreeing + 1 if description == previous else 1
            previous = description
            if agreeing == self._method.convergence:
                break
        return best

    def _build(self, weights: list[float]) -> Subgroup:
        """The items in the order drawn."""
        drawn: Subgroup = ()
        while len(drawn) < self._max_length:
            choices = self._choices_after(tuple(sorted(drawn)))
            running = list(accumulate(map(weights.__getitem__, choices.items)))
            if not running or not running[-1] > 0:
                break
            item = choices.items[bisect(running, self._random() * running[-1], hi=len(running) - 1)]
            if item not in choices.large_enough:
                break
            drawn += (item,)
        return drawn if len(drawn) >= len(self._search.fixed) else ()

    def _choices_after(self, description: Subgroup) -> _Choices:
        if description not in self._choices:
            index = self._goal.index
            [sizes] = index.cell_sizes([description])
            eligible = index.is_item & (sizes > 0)
            for attribute in index.attribute_of[list(description)].tolist():
                eligible[index.offsets[attribute] : index.offsets[attribute + 1]] = False
            large_enough = eligible & (sizes >= self.min_size)
            if len(description) < len(self._search.fixed):
                eligible = large_enough & self._is_fixed
            self._choices[description] = _Choices(
                np.flatnonzero(eligible).tolist(), set(np.flatnonzero(large_enough).tolist())
            )
        return self._choices[description]

    def _prune(self, drawn: Subgroup) -> Subgroup:
        """Drop the condition whose loss scores best, for as long as that costs nothing."""
        if drawn not in self._pruned:
            n_fixed = len(self._search.fixed)
            droppable = range(n_fixed, len(drawn)) if len(drawn) > 1 else ()
            # The whole description comes first and the latest draw last, so ties go to the latest.
            variants = [drawn, *(drawn[:at] + drawn[at + 1 :] for at in droppable)]
            scores = self._score([tuple(sorted(variant)) for variant in variants])
            _, best = max(zip(scores, range(len(variants)), strict=True))
            self._pruned[drawn] = self._prune(variants[best]) if best else tuple(sorted(drawn))
        return self._pruned[drawn]

    def _score(self, descriptions: list[Subgroup]) -> list[float]:
        if unknown := [each for each in descriptions if each not in self._scores]:
            scores = settled(self._goal.chi_squared(unknown))
            self._scores.update(zip(unknown, scores.tolist(), strict=True))
        return [self._scores[description] for description in descriptions]
