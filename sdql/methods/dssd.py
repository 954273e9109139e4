"""DSSD, of van Leeuwen and Knobbe, "Diverse subgroup set discovery".

A beam search in which each beam, and the result, is a diverse selection from the best candidates.
"""

from __future__ import annotations

import math
from collections import Counter
from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np

from sdql.arrays import Floats, Ints
from sdql.goals.measure import Measure
from sdql.index.index import as_matrix
from sdql.methods.beam import width_option
from sdql.methods.general import RankingMethod, measure_option
from sdql.methods.options import LEVEL, SHARE, one_of, option, whole
from sdql.methods.refinement import NO_CONDITION, Best, Entry, Numbers, Refiner
from sdql.methods.search import Finding, Search

_RESCORED_AT_ONCE = 64


@dataclass(frozen=True)
class Dssd(RankingMethod):
    """Beam search that prefers subgroups which differ in their rows or their descriptions."""

    name = "dssd"

    # Weights multiply the measure, so it should be on the scale of a z score, not of its square.
    measure: Measure = measure_option(for_survival="z_score")
    width: int = width_option()
    selection: str = option(one_of("cover", "description"), "cover", "what must differ")
    pool: int = option(whole(1, 100_000), 1000, "how many of the best candidates to select from")
    cover_weight: float = option(LEVEL, 0.9, "a row's weight, once for each subgroup that holds it")
    stop_below: float = option(
        SHARE, 0, "by cover: stop at this fraction of the best quality, after weighting"
    )
    column_uses: int = option(
        whole(1, 10_000, or_all=True), "all", "by description: uses of a column, for each level"
    )

    def run(self, search: Search) -> list[Finding]:
        assert search.limit is not None
        search.why_empty = self.why_empty(search)
        refiner = Refiner(self, search)
        kept = Best(refiner, max(self.pool, search.limit), is_result=True)
        for number, goal in enumerate(search.goals):
            beam: list[Numbers] = [()]
            for length in range(1, refiner.max_length + 1):
                level = Best(refiner, max(self.pool, self.width), is_result=False)
                for candidates in refiner.extend_all(goal, beam):
                    kept.offer(number, candidates)
                    if length < refiner.max_length:
                        level.offer(number, candidates)
                selected = self._select(refiner, level.entries, self.width, length)
                if length < len(search.fixed):  # These may yet lean the right way.
                    selected += [entry for entry in level.entries if entry.score <= 0]
                beam = [entry.description for entry in selected[: self.width]]
        pruned = _without_passengers(refiner, kept.entries)
        return refiner.findings(self._select(refiner, pruned, search.limit, refiner.max_length))

    def _select(
        self, refiner: Refiner, entries: Sequence[Entry], k: int, level: int
    ) -> list[Entry]:
        positive = [entry for entry in entries if entry.score > 0]
        if self.selection == "cover":
            return self._by_cover(refiner, positive, k)
        return self._by_description(refiner, positive, k, level)

    def _by_cover(self, refiner: Refiner, entries: Sequence[Entry], k: int) -> list[Entry]:
        """Weighted scores only fall, so an old one is a bound, and most never need a recount."""
        index = refiner.search.index
        subgroups = refiner.subgroups([entry.description for entry in entries])
        scores = np.array([entry.score for entry in entries])
        weighted, taken = scores.copy(), [0] if entries else []
        while 0 < len(taken) < min(k, len(entries)):
            weighted[taken] = -math.inf
            is_stale = weighted > -math.inf
            with index.layers(subgroups[taken], len(taken) + 1) as layers:
                while is_stale[best := int(weighted.argmax())]:
                    order = np.argsort(-weighted, kind="stable")
                    batch = order[is_stale[order]][:_RESCORED_AT_ONCE]
                    weighted[batch] = scores[batch] * self._mean_weights(
                        refiner, subgroups[batch], layers
                    )
                    is_stale[batch] = False
            if weighted[best] < self.stop_below * scores[0]:
                break
            taken.append(best)
            if refiner.search.out_of_time():
                break
        return [entries[position] for position in taken]

    def _mean_weights(self, refiner: Refiner, subgroups: Ints, layers: Sequence[int]) -> Floats:
        pairs = np.column_stack([subgroups.repeat(len(layers), 0), np.tile(layers, len(subgroups))])
        sizes = refiner.search.index.sizes(pairs).reshape(len(subgroups), len(layers))
        means: Floats = (sizes * self.cover_weight ** np.arange(len(layers))).sum(1) / sizes.sum(1)
        return means

    def _by_description(
        self, refiner: Refiner, entries: Sequence[Entry], k: int, level: int
    ) -> list[Entry]:
        taken: list[Entry] = []
        uses: Counter[int] = Counter()
        for entry in entries:
            free = [number for number in entry.description if not refiner.is_fixed[number]]
            columns = refiner.attribute_of[free].tolist()
            is_overused = any(uses[column] >= self.column_uses * level for column in columns)
            if not is_overused and not any(_are_twins(entry, other) for other in taken):
                taken.append(entry)
                uses.update(columns)
            if len(taken) == k:
                break
        return taken


def _are_twins(first: Entry, second: Entry) -> bool:
    one, other = set(first.description), set(second.description)
    return first.score == second.score and len(one - other) <= 1 and len(other - one) <= 1


def _without_passengers(refiner: Refiner, entries: Sequence[Entry]) -> list[Entry]:
    """Dominance pruning: go once through the conditions, dropping each that adds no quality."""
    search = refiner.search
    pruned = Best(refiner, len(entries), is_result=True)
    for number, goal in enumerate(search.goals):
        own = [entry for entry in entries if entry.goal == number]
        matrix = as_matrix([entry.description for entry in own])
        scores = np.array([entry.score for entry in own])
        for position in range(matrix.shape[1] if own else 0):
            shorter = matrix.copy()
            shorter[:, position] = NO_CONDITION
            new_scores = refiner.scores(goal, shorter)
            sizes = search.index.sizes(refiner.subgroups(shorter))
            drops = (new_scores >= scores) & ~refiner.is_fixed[matrix[:, position]]
            drops &= search.may_report(sizes, np.count_nonzero(shorter, axis=1))
            matrix[drops], scores[drops] = shorter[drops], new_scores[drops]
        lengths = np.count_nonzero(matrix, axis=1)
        for length in np.unique(lengths).tolist():
            pruned.offer_exactly(number, np.sort(matrix[lengths == length])[:, -length:])
    return pruned.entries
