"""The ant colony that Esmam and EsmamDS share: ants build descriptions, one value at a time."""

from __future__ import annotations

import random
from dataclasses import dataclass
from typing import NamedTuple

import numpy as np

from sdql.arrays import Flags, Floats
from sdql.goals.goal import settled
from sdql.goals.measure import entropy
from sdql.goals.survival import Survival
from sdql.goals.tails import chi_squared_p
from sdql.index.index import Subgroup
from sdql.index.intrinsics import kernel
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

# The score of a description that lies outside the bounds of HAVING.
_BARRED = -1.0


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


@kernel
def _draw(weights: Floats, eligible: Flags, chance: float) -> int:
    """An eligible cell, in proportion to its weight. 0, which is no item, if none has any."""
    total = 0.0
    for cell in range(len(weights)):
        total += weights[cell] * eligible[cell]
    drawn, left = 0, chance * total
    for cell in range(len(weights)):
        if eligible[cell] and weights[cell] > 0:
            drawn, left = cell, left - weights[cell]
            if left < 0:
                break
    return drawn


class _Choices(NamedTuple):
    """The cells that an ant may draw next, and those that would leave it enough rows."""

    eligible: Flags
    large_enough: Flags


class Colony:
    """Ants meet the same descriptions again and again, so all that is learnt of one is kept."""

    def __init__(self, method: AntMethod, search: Search, goal: Survival) -> None:
        self.min_size = search.min_size(method.min_coverage)
        self.why_empty = (
            f"none with at least {self.min_size:,} rows was found to differ at p < {method.alpha:g}"
        )
        self._method = method
        self._search = search
        self._goal = goal
        self._max_length = min(method.depth, search.bounds.max_length)
        self._random = random.Random(search.seed).random
        self._is_fixed = np.isin(goal.index.attribute_of, list(search.fixed))
        self._choices: dict[Subgroup, _Choices] = {}
        self._scores: dict[Subgroup, float] = {(): _BARRED}
        self._pruned: dict[Subgroup, Subgroup] = {(): ()}
        # Nearly every item is met on its own sooner or later, and one batch is quicker.
        self._score([(item,) for item in self._choices_after(()).eligible.nonzero()[0].tolist()])

    def run(self, heuristic: Floats) -> Subgroup:
        """The best description of one colony, or the empty one if no ant could build any."""
        # Each weight is heuristic × pheromone. Only their ratios matter.
        weights = heuristic.copy()
        best: Subgroup = ()
        previous, agreeing = best, 0
        for _ in range(self._method.ants):
            if self._search.out_of_time():
                break
            if not (description := self._prune(self._build(weights))):
                continue
            score = self._scores[description]
            reward = 2 - chi_squared_p(score)
            for item in description:
                weights[item] *= reward
                if weights[item] > 1e100:
                    weights /= 1e100
            if score > self._scores[best]:
                best = description
            agreeing = agreeing + 1 if description == previous else 1
            previous = description
            if agreeing == self._method.convergence:
                break
        return best

    def _build(self, weights: Floats) -> Subgroup:
        """The items in the order drawn."""
        drawn: Subgroup = ()
        while len(drawn) < self._max_length:
            eligible, large_enough = self._choices.get(drawn) or self._choices_after(drawn)
            item = _draw(weights, eligible, self._random())
            if not large_enough[item]:
                break
            drawn += (item,)
        return drawn if len(drawn) >= len(self._search.fixed) else ()

    def _choices_after(self, drawn: Subgroup) -> _Choices:
        """Kept under the order drawn, which ants look up, and shared by all orders."""
        index, bounds = self._goal.index, self._search.bounds
        description = tuple(sorted(drawn))
        if description not in self._choices:
            sizes = index.cell_sizes([description])[0]
            is_unfinished = len(drawn) < bounds.min_length or sizes[0] > bounds.max_size
            sizes *= index.is_item
            for item in drawn:  # The other values of its column have no rows here anyway.
                sizes[item] = 0
            large_enough = sizes >= self.min_size
            # An ant that FIX or HAVING would refuse as it stands is spared the draws that end it.
            if len(drawn) < len(self._search.fixed):
                eligible = large_enough & self._is_fixed
            else:
                eligible = large_enough if is_unfinished else sizes > 0
            self._choices[description] = _Choices(eligible, large_enough)
        self._choices[drawn] = self._choices[description]
        return self._choices[drawn]

    def _prune(self, drawn: Subgroup) -> Subgroup:
        """Drop the condition whose loss scores best, for as long as that costs nothing."""
        if drawn not in self._pruned:
            droppable = range(len(self._search.fixed), len(drawn))
            # The whole description comes first and the latest draw last, so ties go to the latest.
            variants = [drawn, *(drawn[:at] + drawn[at + 1 :] for at in droppable)]
            descriptions = [tuple(sorted(variant)) for variant in variants]
            score, best = max(zip(self._score(descriptions), range(len(variants)), strict=True))
            if score == _BARRED:
                self._pruned[drawn] = ()
            else:
                self._pruned[drawn] = self._prune(variants[best]) if best else descriptions[0]
        return self._pruned[drawn]

    def _score(self, descriptions: list[Subgroup]) -> list[float]:
        if unknown := [each for each in descriptions if each not in self._scores]:
            scores = settled(self._goal.chi_squared(unknown))
            bounds = self._search.bounds
            if bounds.min_length > 1:
                scores[[len(each) < bounds.min_length for each in unknown]] = _BARRED
            if bounds.max_size < self._goal.index.n_rows:
                scores[self._goal.index.sizes(unknown) > bounds.max_size] = _BARRED
            self._scores.update(zip(unknown, scores.tolist(), strict=True))
        return [self._scores[description] for description in descriptions]
