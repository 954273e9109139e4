"""Extends descriptions by one condition, many at a time, and keeps the best of them."""

from __future__ import annotations

import math
from collections.abc import Iterator, Sequence, Set
from dataclasses import dataclass
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from sdql.arrays import Flags, Floats, Ints
from sdql.goals.goal import Goal
from sdql.goals.measure import Formula
from sdql.index.index import EVERY_ROW, as_matrix
from sdql.methods.general import RankingMethod
from sdql.methods.runs import numbered_runs, run_sums, some_sums
from sdql.methods.search import Finding, Search

# A description here is a row of condition numbers. They rise with the column, then with the value.
Numbers = tuple[int, ...]
NO_CONDITION = 0

_BATCH_NUMBERS = 1 << 19
_FIRST_BATCH = 32


@dataclass(frozen=True)
class Candidates:
    """Descriptions of one length. A hope is never below the score, and usually equal to it."""

    parents: Ints
    parent_rows: Ints
    conditions: Ints
    sizes: Floats
    hopes: Floats
    bounds: Floats | None

    @property
    def length(self) -> int:
        return len(self.parents.T) + 1

    def descriptions(self, chosen: Ints) -> Ints:
        return np.column_stack([self.parents[self.parent_rows[chosen]], self.conditions[chosen]])


class Refiner:
    def __init__(self, method: RankingMethod, search: Search) -> None:
        self.method = method
        self.search = search
        self.min_size = method.min_size(search)
        index = search.index
        self.max_length = min(method.depth, search.bounds.max_length, len(index.attributes))
        attributes, starts, stops = numbered_runs(index, list(map(method.runs, index.attributes)))
        self.attribute_of = np.append(-1, attributes)
        self._starts, self._stops = np.append(0, starts), np.append(0, stops)
        self.is_fixed: Flags = np.isin(self.attribute_of, list(search.fixed))
        self._selectors = np.where(self._stops - self._starts == 1, self._starts, -1)
        self._selectors[NO_CONDITION] = EVERY_ROW
        self._scores: dict[Goal, dict[Numbers, float]] = {}

    def subgroups(self, descriptions: Ints | Sequence[Numbers]) -> Ints:
        index, matrix = self.search.index, as_matrix(descriptions)
        for number in np.unique(matrix[self._selectors[matrix] < 0]).tolist():
            attribute = int(self.attribute_of[number])
            codes = np.arange(self._starts[number], self._stops[number]) - index.offsets[attribute]
            self._selectors[number] = index.selector(attribute, codes.tolist())
        return as_matrix(self._selectors[matrix])

    def scores(self, goal: Goal, descriptions: Ints) -> Floats:
        """Exact, and remembered: a beam and a result often ask for the same."""
        known = self._scores.setdefault(goal, {})
        keys = [tuple(filter(None, row)) for row in descriptions.tolist()]
        if new := list(dict.fromkeys(key for key in keys if key not in known)):
            scores = self.method.scores(goal, goal.statistics(self.subgroups(new)))
            known.update(zip(new, scores.tolist(), strict=True))
        return np.array([known[key] for key in keys])

    def findings(self, entries: Sequence[Entry]) -> list[Finding]:
        subgroups = self.subgroups([entry.description for entry in entries]).tolist()
        return [
            Finding(self.search.goals[entry.goal], tuple(subgroup[: entry.length]), entry.score)
            for entry, subgroup in zip(entries, subgroups, strict=True)
        ]

    def batch_size(self, goal: Goal) -> int:
        """How many parents to extend at once."""
        return max(1, _BATCH_NUMBERS // (len(self.attribute_of) * len(goal.tally.breaks)))

    def extend(
        self, goal: Goal, parents: Ints, *, in_order: bool = False, bound: Formula | None = None
    ) -> Candidates:
        """The large enough extensions. `in_order` adds only later columns, so none comes twice."""
        firsts, is_open = self._open_columns(parents, in_order)
        later = slice(int(self.attribute_of.searchsorted(firsts.min())), None)
        runs = self._starts[later], self._stops[later]
        uses = self.method.measure.formula.uses.union(bound.uses if bound else ())
        cells = self._cell_sums(goal, parents, firsts, uses)
        sizes = run_sums(goal.hopeful_statistics(cells)["size"], *runs)
        kept = np.flatnonzero(is_open.take(self.attribute_of[later], 1) & (sizes >= self.min_size))
        rows = kept // max(sizes.shape[1], 1)
        conditions = kept - rows * sizes.shape[1] + later.start
        if goal.can_screen(self.method.measure):
            statistics = goal.hopeful_statistics(some_sums(run_sums(cells, *runs), kept))
        else:
            statistics = goal.statistics(
                self.subgroups(np.column_stack([parents[rows], conditions]))
            )
        hopes = self.method.scores(goal, statistics)
        bounds = self.method.bounds(goal, statistics, bound) if bound else None
        return Candidates(parents, rows, conditions, sizes.take(kept), hopes, bounds)

    def _open_columns(self, parents: Ints, in_order: bool) -> tuple[Ints, Flags]:
        """Each parent's first attribute to try, and parent × attribute: whether to try it."""
        fixed, used = sorted(self.search.fixed), self.attribute_of[parents]
        columns = np.arange(len(self.search.index.attributes))
        firsts = np.zeros(len(parents), np.int64)
        if parents.shape[1] < len(fixed):
            firsts += fixed[parents.shape[1]]
            return firsts, columns == firsts[:, np.newaxis]
        if in_order:
            firsts += np.where(self.is_fixed[parents], -1, used).max(axis=1, initial=-1) + 1
        is_unused = (columns != used[..., np.newaxis]).all(axis=1)
        return firsts, is_unused & (columns >= firsts[:, np.newaxis])

    def _cell_sums(self, goal: Goal, parents: Ints, firsts: Ints, uses: Set[str]) -> NDArray[Any]:
        """Where parents end in overlapping ranges, count each bin once and add the bins up."""
        if not parents.size:
            return goal.cell_sums([()], firsts, uses)
        starts = self._starts[parents[:, -1]]
        n_bins = self._stops[parents[:, -1]] - starts
        if n_bins.max() > 1:
            owners, positions = (
                np.repeat(np.arange(len(parents)), n_bins),
                np.cumsum(n_bins) - n_bins,
            )
            bins = starts[owners] + np.arange(len(owners)) - positions[owners]
            pieces = np.column_stack([parents[owners, :-1], bins, firsts[owners]])
            distinct, piece_of = np.unique(pieces, axis=0, return_inverse=True)
            if len(distinct) < len(parents):
                subgroups = np.column_stack([self.subgroups(distinct[:, :-2]), distinct[:, -2]])
                sums = goal.cell_sums(subgroups, distinct[:, -1].copy(), uses)
                totals: NDArray[Any] = sums[piece_of[positions]]
                for step in range(1, n_bins.max()):  # Several times as fast as `reduceat`.
                    totals[n_bins > step] += sums[piece_of[positions[n_bins > step] + step]]
                return totals
        return goal.cell_sums(self.subgroups(parents), firsts, uses)

    def extend_all(self, goal: Goal, parents: Sequence[Numbers]) -> Iterator[Candidates]:
        for length in sorted({*map(len, parents)}):
            matrix = np.array([each for each in parents if len(each) == length], np.int64)
            for start in range(0, len(matrix), self.batch_size(goal)):
                if self.search.out_of_time():
                    return
                yield self.extend(goal, matrix[start : start + self.batch_size(goal)])


class Entry(NamedTuple):
    """Entries sort best first: by score, then the shorter, then in the order of the conditions."""

    loss: float
    length: int
    description: Numbers
    goal: int

    @property
    def score(self) -> float:
        return -self.loss


class Best:
    """The best k descriptions offered so far.

    As a result it takes only what may be reported. As a beam it also takes steps on the way there.
    """

    def __init__(self, refiner: Refiner, k: int, *, is_result: bool) -> None:
        self.entries: list[Entry] = []
        self._refiner = refiner
        self._k = k
        self._is_result = is_result

    def has_room_for(self, scores: Floats, length: int) -> Flags:
        if len(self.entries) < self._k:
            return scores > -math.inf if self._is_result else np.ones(len(scores), bool)
        last = self.entries[-1]
        return scores >= last.score if length <= last.length else scores > last.score

    def offer(self, goal: int, candidates: Candidates) -> None:
        """Scores the most hopeful exactly, until no other can get in."""
        search, length = self._refiner.search, candidates.length
        is_open = self.has_room_for(candidates.hopes, length)
        if self._is_result:
            is_open &= search.may_report(candidates.sizes, length)
        waiting = np.flatnonzero(is_open)
        batch_size = max(_FIRST_BATCH, self._k)
        while len(waiting):
            if len(waiting) > batch_size:
                waiting = waiting[np.argpartition(-candidates.hopes[waiting], batch_size)]
            self.offer_exactly(goal, np.sort(candidates.descriptions(waiting[:batch_size])))
            waiting = waiting[batch_size:]
            waiting = waiting[self.has_room_for(candidates.hopes[waiting], length)]
            batch_size *= 2
            if len(waiting) and search.out_of_time():
                return

    def offer_exactly(self, goal: int, descriptions: Ints) -> None:
        refiner, length = self._refiner, descriptions.shape[1]
        scores = refiner.scores(refiner.search.goals[goal], descriptions)
        fits = self.has_room_for(scores, length)
        pairs = zip((-scores[fits]).tolist(), descriptions[fits].tolist(), strict=True)
        new = [Entry(loss, length, tuple(description), goal) for loss, description in pairs]
        if new and self._is_result and refiner.search.having:
            passes = refiner.search.having(refiner.findings(new))
            new = [entry for entry, ok in zip(new, passes, strict=True) if ok]
        self.entries = sorted({*self.entries, *new})[: self._k]
