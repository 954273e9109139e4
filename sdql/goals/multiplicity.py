"""The price of searching: how many descriptions had the same chance as the one reported."""

from __future__ import annotations

import math
from collections.abc import Mapping, Sequence
from dataclasses import dataclass

import numpy as np

from sdql.arrays import Floats
from sdql.goals.goal import Goal
from sdql.index.index import Index, Subgroup


@dataclass(frozen=True)
class SearchSpace:
    """Every description that a method could have produced, before any pruning or HAVING."""

    fixed: Mapping[str, float]  # The number of conditions on each FIX column.
    free: Mapping[str, float]  # And on each other column.
    n_goals: int = 1

    def log_sizes(self, most_length: int) -> Floats:
        """The log of the number of descriptions of each length from 0."""
        log_conditions = np.log(np.maximum(np.array([*self.free.values()], float), 1))
        sizes: Floats = np.full(max(most_length, len(self.fixed)) + 1, -np.inf)
        # ways[j]: the ways to choose `length` conditions on the first j free columns.
        ways = np.zeros(len(self.free) + 1)
        for length in range(len(self.fixed), len(sizes)):
            sizes[length] = ways[-1]
            ways = np.append(-np.inf, np.logaddexp.accumulate(ways[:-1] + log_conditions))
        sizes += sum(math.log(max(count, 1)) for count in self.fixed.values())
        return sizes

    def length_price(self, length: int) -> float:
        """The log of Bonferroni's factor for a length, a choice of that many columns, and a class.

        The k-th shortest length gets 1/(k(k + 1)) of the error rate.
        """
        rank = max(length - max(len(self.fixed), 1), 0) + 1
        choices = math.comb(len(self.free), max(length - len(self.fixed), 0))
        return math.log(rank * (rank + 1) * choices * self.n_goals)

    def log_factors(self, index: Index, subgroups: Sequence[Subgroup]) -> Floats:
        """A subgroup pays for its own columns' conditions, so one crowded column costs no other."""
        counts = {**self.fixed, **self.free}

        def price(selector: int) -> float:
            return math.log(max(counts[index.attributes[index.cells(selector).attribute].name], 1))

        return np.array(
            [self.length_price(len(each)) + sum(map(price, each)) for each in subgroups]
        )

    def log_p_adjusted(self, goal: Goal, subgroups: Sequence[Subgroup]) -> Floats:
        """Not capped at 1, so that it still ranks subgroups which are far from significant."""
        log_p = np.maximum(goal.log_p_values(subgroups), goal.log_tails(subgroups))
        return log_p + self.log_factors(goal.index, subgroups)
