"""Beam search with one list for all lengths, as in Lemmerich and Becker's pysubgroup."""

from __future__ import annotations

from dataclasses import dataclass
from typing import Any

from sdql.methods.general import RankingMethod
from sdql.methods.options import option, whole
from sdql.methods.refinement import Best, Numbers, Refiner
from sdql.methods.search import Finding, Search


def width_option() -> Any:
    return option(whole(1, 10_000), 20, "how many descriptions to extend in each round")


@dataclass(frozen=True)
class Beam(RankingMethod):
    """Extends only the best descriptions so far: fast at any depth, but not exact."""

    name = "beam"

    width: int = width_option()

    def run(self, search: Search) -> list[Finding]:
        assert search.limit is not None
        search.why_empty = self.why_empty(search)
        refiner = Refiner(self, search)
        result = Best(refiner, search.limit, is_result=True)
        for number, goal in enumerate(search.goals):
            beam = Best(refiner, self.width, is_result=False)
            extended: set[Numbers] = set()
            parents: list[Numbers] = [()]
            for length in range(1, refiner.max_length + 1):
                if (
                    length <= search.min_length
                ):  # What is too short to report must not block the way.
                    beam.entries.clear()
                for candidates in refiner.extend_all(goal, parents):
                    beam.offer(number, candidates)
                    result.offer(number, candidates)
                extended.update(parents)
                parents = [
                    each.description for each in beam.entries if each.description not in extended
                ]
        return refiner.findings(result.entries)
