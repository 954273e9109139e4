"""Weighs descriptions given the subgroups already found, and decides which may join them."""

from __future__ import annotations

import math
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from dataclasses import dataclass, field, replace

import numpy as np

from sdql.arrays import Floats
from sdql.goals.goal import Goal, settled, z_scores
from sdql.goals.tails import log_normal_p
from sdql.index.index import Subgroup
from sdql.methods.diverse.parts import Parts, parts_by
from sdql.methods.diverse.prices import is_a_line, price
from sdql.methods.search import Finding, Search

_MOST_TRIALS = 40
# Merit is about the log of 1 / p_adjusted. Far below the mark, the exact test has no chance.
_HOPELESS_BY = 6.0
_CLEARLY = math.log(20)


@dataclass
class Judge:
    search: Search
    alpha: float
    direction: str
    min_size: int
    earlier: Sequence[Subgroup] = ()
    parts: Parts = field(init=False)

    def __post_init__(self) -> None:
        self.parts = Parts(self.search.index)

    @contextmanager
    def given(self, earlier: Sequence[Subgroup]) -> Iterator[None]:
        with parts_by(self.search.index, earlier) as parts:
            self.earlier, self.parts = earlier, parts
            yield

    def z_scores(self, goal: Goal, sums: Floats) -> Floats:
        return goal.contrast.z_scores(sums, self.parts.whole(goal))

    def evidence(self, z_scores: Floats) -> Floats:
        """In nats. Negative for a subgroup that leans the wrong way."""
        if self.direction == "both":
            return z_scores**2 / 2
        evidence: Floats = z_scores * np.abs(z_scores) / (2 if self.direction == "high" else -2)
        return evidence

    def merits(self, goal: Goal, subgroups: Sequence[Subgroup]) -> Floats:
        return self._merits(self.z_scores(goal, self.parts.sums(goal, subgroups)), subgroups)

    def _merits(self, z_scores: Floats, subgroups: Sequence[Subgroup]) -> Floats:
        prices = self.search.space.log_factors(self.search.index, subgroups)
        return settled(self.evidence(z_scores) - prices)

    def ranked(self, goal: Goal, subgroups: Sequence[Subgroup]) -> list[Finding]:
        """Those that may be reported, with their merit as the quality. Best first."""
        if not subgroups:
            return []
        z_scores = self.z_scores(goal, self.parts.sums(goal, subgroups))
        merits, sizes = self._merits(z_scores, subgroups), self.search.index.sizes(subgroups)
        fit = self.search.may_report(sizes.astype(float), np.array(list(map(len, subgroups))))
        fit &= (sizes >= self.min_size) & (self.evidence(z_scores) > 0)
        # Of a subgroup and its mirror image, the smaller one is the finding.
        order = np.lexsort((-settled(z_scores), sizes, -merits))
        return [Finding(goal, subgroups[at], float(merits[at])) for at in order if fit[at]]

    def first_to_pass(self, candidates: Sequence[Finding]) -> Finding | None:
        hopeful = [c for c in candidates if c.quality > -math.log(self.alpha) - _HOPELESS_BY]
        return next(filter(self.passes, self._satisfying(hopeful)[:_MOST_TRIALS]), None)

    def _satisfying(self, candidates: Sequence[Finding]) -> Sequence[Finding]:
        if not self.search.having or not candidates:
            return candidates
        return [c for c, ok in zip(candidates, self.search.having(candidates), strict=True) if ok]

    def passes(self, candidate: Finding) -> bool:
        goal, subgroup = candidate.goal, candidate.subgroup
        [z_score] = self.z_scores(goal, self.parts.sums(goal, [subgroup]))
        return bool(
            self.is_new(goal, subgroup, candidate)
            and z_score * z_scores(goal.statistics([subgroup]))[0] > 0
            and self._has_no_passenger(goal, subgroup, z_score)
            and self._has_no_stray_value(goal, subgroup)
            and self.search.space.log_p_adjusted(goal, [subgroup])[0] <= math.log(self.alpha)
        )

    def is_new(self, goal: Goal, subgroup: Subgroup, priced_as: Finding) -> bool:
        """Whether it is significant even among rows that the earlier subgroups treat alike."""
        if not self.earlier:
            return True
        [z_score] = self.z_scores(goal, self.parts.sums(goal, [subgroup]))
        z_score = goal.contrast.rechecked(z_score, subgroup, self.parts.subgroups)
        log_p = log_normal_p(np.array([z_score]))
        log_p += self.search.space.log_factors(priced_as.goal.index, [priced_as.subgroup])
        return bool(log_p[0] <= math.log(self.alpha))

    def without_each(self, subgroup: Subgroup) -> dict[int, Subgroup]:
        """For each condition but those on FIX columns, the subgroup without it."""
        return {
            selector: tuple(other for other in subgroup if other != selector)
            for selector in subgroup
            if self.search.index.cells(selector).attribute not in self.search.fixed
        }

    def _has_no_passenger(self, goal: Goal, subgroup: Subgroup, z_score: float) -> bool:
        """Each condition must set the subgroup apart from the rows that it alone keeps out."""
        index, wider = self.search.index, self.without_each(subgroup)
        if len(subgroup) <= self.search.min_length:
            return True
        sums = index.tally(goal.contrast.tally, [subgroup, *wider.values()])
        inside, wholes = np.split(sums[:, np.newaxis], [1])
        pairs = zip(goal.contrast.z_scores(inside, wholes), wider.values(), strict=True)
        gains = np.sign(z_score) * np.array(
            [goal.contrast.rechecked(gain, subgroup, [whole]) for gain, whole in pairs]
        )
        prices = [
            price(index.attributes[number], codes) for number, codes in map(index.cells, wider)
        ]
        return bool((gains >= np.sqrt(2 * np.array(prices))).all())

    def _has_no_stray_value(self, goal: Goal, subgroup: Subgroup) -> bool:
        """A set may join the highest value of each part, though one is ordinary in the table.

        A reader sees only the table, where the set must not be clearly stronger without a value.
        """
        index = self.search.index
        trimmed = [
            (*rest, index.selector(number, codes - {code}))
            for selector, rest in self.without_each(subgroup).items()
            for number, codes in [index.cells(selector)]
            if self.earlier and len(codes) > 1 and not is_a_line(index.attributes[number])
            for code in codes
        ]
        own, *others = z_scores(goal.statistics([subgroup, *trimmed])) ** 2 / 2
        return all(other <= own + _CLEARLY for other in others)

    def strongest(self, candidates: Sequence[Finding]) -> tuple[Finding, float] | None:
        """The one that came nearest to passing, and its `p_adjusted`."""
        nearest = [
            (float(self.search.space.log_p_adjusted(each.goal, [each.subgroup])[0]), each)
            for each in self._satisfying(candidates)[:5]
        ]
        if not nearest:
            return None
        log_p, finding = nearest[settled(np.array([log_p for log_p, _ in nearest])).argmin()]
        return finding, math.exp(min(log_p, 0))

    def on(self, search: Search) -> Judge:
        return replace(self, search=search, earlier=())
