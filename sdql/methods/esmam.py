"""Esmam, of Mattos, Silva, de Mattos Neto and Vimieiro, "Exceptional Survival Model Mining".

This is the form that the EsmamDS paper compares with: the same colonies, but a heuristic that
never changes, and a list that takes every exceptional winner.
"""

from __future__ import annotations

from dataclasses import dataclass

from sdql.goals.survival import Survival
from sdql.goals.tails import chi_squared_p
from sdql.index.index import EVERY_ROW, Subgroup
from sdql.methods.colony import AntMethod, Colony, time_purity
from sdql.methods.search import Finding, Search


@dataclass(frozen=True)
class Esmam(AntMethod):
    """Ant colonies that list subgroups with unusual survival, with no care for diversity."""

    name = "esmam"

    def run(self, search: Search) -> list[Finding]:
        [goal] = search.goals
        assert isinstance(goal, Survival)
        index, colony = search.index, Colony(self, search, goal)
        search.why_empty = colony.why_empty
        heuristic = time_purity(goal, EVERY_ROW, colony.min_size)
        if not heuristic.any():
            return []

        found: dict[Subgroup, float] = {}
        n_uncovered, idle_rounds = index.n_rows, 0
        while n_uncovered and idle_rounds <= self.stagnation and not search.timed_out:
            winner = colony.run(heuristic)
            idle_rounds += 1
            if not winner or winner in found:
                continue
            [score] = goal.chi_squared([winner]).tolist()
            if chi_squared_p(score) < self.alpha:
                found[winner] = score
                with index.layers(list(found), 2) as (uncovered, _):
                    [now_uncovered] = index.sizes([(uncovered,)])
                if now_uncovered != n_uncovered:
                    n_uncovered, idle_rounds = now_uncovered, 0
        return [Finding(goal, subgroup, score) for subgroup, score in found.items()]
