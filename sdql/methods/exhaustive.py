"""The exact best k, by branch and bound."""

from __future__ import annotations

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np

from sdql.arrays import Floats, Ints
from sdql.goals.measure import Formula
from sdql.methods.general import RankingMethod
from sdql.methods.options import BOOLEAN, option, whole
from sdql.methods.refinement import Best, Refiner
from sdql.methods.search import Finding, Search


@dataclass(frozen=True)
class Exhaustive(RankingMethod):
    """The exact best subgroups by a measure."""

    name = "exhaustive"

    prune: bool = option(BOOLEAN, True, "skip what the measure's BOUND rules out")
    budget: int = option(
        whole(1, 10**15, or_all=True), 100_000_000, "stop after this many candidates"
    )

    @property
    def bound(self) -> Formula | None:
        return self.measure.bound if self.prune else None

    def remarks(self) -> Sequence[tuple[str, str]]:
        pruning = " ".join(self.bound.text.split()) if self.bound else "none"
        return [*super().remarks(), ("bound", pruning)]

    def run(self, search: Search) -> list[Finding]:
        assert search.limit is not None
        search.why_empty = self.why_empty(search)
        refiner = Refiner(self, search)
        best = Best(refiner, search.limit, is_result=True)
        root = np.empty((1, 0), np.int64)
        stack = [
            _Batch(goal, root, None, 1 / len(search.goals)) for goal in range(len(search.goals))
        ]
        n_tried, done = 0, 0.0
        while stack and not search.out_of_time(done):
            if n_tried > self.budget:
                search.note(
                    f"exhaustive used up its budget of {self.budget:,} candidates, so these may "
                    "not be the best; try a lower depth, fewer columns, beam, or budget = all"
                )
                break
            # Every class's single conditions come first, and set the bar for pruning.
            batch = stack.pop(0 if stack[0].parents is root else -1)
            parents = batch.parents
            if batch.bounds is not None:
                parents = parents[best.has_room_for(batch.bounds, parents.shape[1] + 1)]
            deeper = []
            if len(parents):
                n_tried += len(parents) * len(refiner.attribute_of) // (parents.shape[1] + 1)
                deeper = self._extend(refiner, best, batch, parents)
            stack += deeper
            done += 0 if deeper else batch.share
        return refiner.findings(best.entries)

    def _extend(self, refiner: Refiner, best: Best, batch: _Batch, parents: Ints) -> list[_Batch]:
        """Offer the parents' extensions, and return those worth extending, the best last."""
        goal = refiner.search.goals[batch.goal]
        is_last = parents.shape[1] + 1 >= refiner.max_length
        candidates = refiner.extend(
            goal, parents, in_order=True, bound=None if is_last else self.bound
        )
        best.offer(batch.goal, candidates)
        if is_last:
            return []
        # The best first conditions go first. Below them, siblings stay together to share work.
        bounds, order = candidates.bounds, np.arange(len(candidates.hopes))
        if candidates.length == 1:
            order = np.argsort(-candidates.hopes, kind="stable")
        if bounds is not None:
            order = order[best.has_room_for(bounds[order], candidates.length + 1)]
        step = refiner.batch_size(goal)
        parts = [order[start : start + step] for start in range(0, len(order), step)]
        return [
            _Batch(
                batch.goal,
                candidates.descriptions(part),
                None if bounds is None else bounds[part],
                batch.share / len(parts),
            )
            for part in reversed(parts)
        ]


@dataclass(frozen=True)
class _Batch:
    goal: int
    parents: Ints
    bounds: Floats | None
    share: float  # Of the whole search, for the progress bar.
