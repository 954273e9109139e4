"""The search of one round: a wide beam, and then a local search from its best descriptions."""

from __future__ import annotations

import math
from collections.abc import Iterator, Sequence
from functools import cache
from typing import NamedTuple

import numpy as np

from sdql.arrays import Flags, Floats, Ints
from sdql.goals.goal import Goal, settled
from sdql.index.attribute import Attribute
from sdql.index.index import Subgroup
from sdql.methods.diverse.judge import Judge
from sdql.methods.diverse.prices import PricedSpace, is_a_line, price, set_sizes
from sdql.methods.diverse.sharpen import with_best_cuts
from sdql.methods.runs import numbered_runs, run_sums, some_sums
from sdql.methods.search import Finding

# Work is counted in about nanoseconds, from the table's shape alone, so that no clock decides.
_WORK_FOR_A_STEP = 50_000_000
_WORK_FOR_A_CONDITION = 60
_WORK_FOR_A_PARENT = 40_000
_NARROWEST = 8
_FINALISTS = 6
_BATCH_NUMBERS = 1 << 17
# The beam tries ranges between about this many edges. The local search then moves them.
_RANGE_EDGES = 6


class _Child(NamedTuple):
    merit: float
    subgroup: Subgroup


@cache
def _line_runs(line: range, n_cells: int) -> list[tuple[int, int]]:
    cuts = line[1:]
    edges = cuts[len(cuts) // _RANGE_EDGES // 2 :: max(1, len(cuts) // _RANGE_EDGES)]
    thresholds = [run for cut in cuts for run in ((line.start, cut), (cut, line.stop))]
    ranges = [(low, high) for low in edges for high in edges if low < high]
    return sorted({*thresholds, *ranges, *((code, code + 1) for code in range(n_cells))})


@cache
def _set_runs(n_cells: int, has_rest: bool) -> list[tuple[int, int]]:
    """Values are sorted by their level first, and the best set of any size then lies at one end."""
    sizes = set_sizes(n_cells, has_rest)
    ends = [run for size in sizes for run in ((0, size), (n_cells - size, n_cells))]
    return sorted({*ends, *((code, code + 1) for code in range(n_cells))})


def _runs(attribute: Attribute) -> list[tuple[int, int]]:
    if is_a_line(attribute):
        return _line_runs(attribute.ordered, len(attribute.cells))
    return _set_runs(len(attribute.cells), attribute.has_rest)


class Climb:
    def __init__(self, judge: Judge, depth: int, effort: int) -> None:
        # Whether the search for the first row had too many single conditions to extend them all.
        self.was_narrowed = False
        self._judge = judge
        self._search = judge.search
        self._index = index = judge.search.index
        self._depth = min(depth, len(index.attributes))
        self._effort = effort

        runs, prices = [], []
        by_shape: dict[object, tuple[Ints, list[float]]] = {}
        for attribute in index.attributes:
            shape = attribute.ordered, len(attribute.cells), attribute.has_rest
            if shape not in by_shape:
                own = _runs(attribute)
                by_shape[shape] = np.array(own), [price(attribute, range(*run)) for run in own]
            runs.append(by_shape[shape][0])
            prices += by_shape[shape][1]
        self._prices = np.array(prices)
        self._attribute_of, self._starts, self._stops = numbered_runs(index, runs)
        self._is_fixed = np.isin(self._attribute_of, list(self._search.fixed))
        has_sets = [not is_a_line(each) and len(each.cells) > 2 for each in index.attributes]
        self._set_cells = np.flatnonzero(index.is_item & np.array(has_sets)[index.attribute_of])

    def candidates(self, goals: Sequence[Goal]) -> list[Finding]:
        """Best first."""
        found = [each for goal in goals for each in self._candidates_for(goal)]
        sizes = self._index.sizes([each.subgroup for each in found])
        order = np.lexsort((sizes, np.array([-each.quality for each in found])))
        return [found[position] for position in order]

    def _candidates_for(self, goal: Goal) -> list[Finding]:
        search, width = self._search, self._width(goal)
        # HAVING may refuse the best, so it needs more to choose from.
        n_kept = 200 if search.having else 4 * _FINALISTS
        seen: list[Subgroup] = []
        parents: list[Subgroup] = [()]
        for length in range(1, self._depth + 1):
            n_wanted = n_kept if length == self._depth else max(n_kept, width + 1)
            children = self._best_children(goal, parents, n_wanted)
            seen += children[:n_kept]
            parents = children[:width]
            if length == 1 < self._depth and not self._judge.earlier:
                self.was_narrowed |= len(children) > width

        ranked = self._judge.ranked(goal, seen)
        shortest = [each for each in ranked if len(each.subgroup) == search.min_length][:1]
        finalists = [each.subgroup for each in ranked[:_FINALISTS] + shortest]
        return self._judge.ranked(goal, list(dict.fromkeys(seen + self._improved(goal, finalists))))

    def _width(self, goal: Goal) -> int:
        index, n_sums = self._index, len(self._judge.parts) * (len(goal.contrast.tally.breaks) - 1)
        rows = index.n_rows * (len(index.attributes) + 8) // 4
        work = rows + len(self._prices) * n_sums * _WORK_FOR_A_CONDITION + _WORK_FOR_A_PARENT
        # Each later round adds less to the answer, and gets less.
        shares = len(self._search.goals) * (1 + len(self._judge.earlier))
        return max(_NARROWEST, _WORK_FOR_A_STEP // (work * shares)) * self._effort

    def _improved(self, goal: Goal, subgroups: Sequence[Subgroup]) -> list[Subgroup]:
        """Drop, swap and add conditions, and move the cuts, until the best stays the best."""
        index, fixed = self._index, self._search.fixed
        improved: list[Subgroup] = []
        tried: set[Subgroup] = set()
        for _ in range(2 * self._depth):
            shorter = [
                tuple(other for other in subgroup if other != selector)
                for subgroup in subgroups
                for selector in subgroup
            ]
            parents = [each for each in {*subgroups, *shorter} - tried if len(each) < self._depth]
            tried.update(parents)
            improved += [
                each
                for each in shorter
                if each and fixed <= {index.cells(s).attribute for s in each}
            ]
            improved += self._best_children(goal, sorted(parents), 2 * _FINALISTS)
            best = [f.subgroup for f in self._judge.ranked(goal, [*dict.fromkeys(improved)])[:2]]
            if not parents or best[:1] == list(subgroups[:1]):
                break
            subgroups = best
        moved = [with_best_cuts(self._judge, goal, subgroup) for subgroup in subgroups[:2]]
        return improved + moved

    def _best_children(self, goal: Goal, parents: Sequence[Subgroup], count: int) -> list[Subgroup]:
        n_sums = len(self._judge.parts) * len(goal.contrast.tally.breaks)
        step = max(1, _BATCH_NUMBERS // (len(self._prices) * n_sums))
        best: dict[Subgroup, float] = {}
        for start in range(0, len(parents), step):
            if self._search.out_of_time():
                break
            floor = min(best.values()) if len(best) >= count else -math.inf
            for merit, subgroup in self._children(
                goal, parents[start : start + step], floor, count
            ):
                best.setdefault(subgroup, merit)
            best = dict(sorted(best.items(), key=lambda pair: -pair[1])[:count])
        return list(best)

    def _children(
        self, goal: Goal, parents: Sequence[Subgroup], floor: float, count: int
    ) -> Iterator[_Child]:
        """For each parent and column, the best condition that leans high and the best low."""
        index, judge = self._index, self._judge
        cells = judge.parts.cell_sums(goal, parents)
        order = self._order_of_cells(goal, cells)
        cells = cells[np.arange(len(parents))[:, np.newaxis], order]
        counts = cells[..., 0].sum((-2, -1))
        sizes = run_sums(counts, self._starts, self._stops)
        # A FIX column need not narrow its parent. Any other condition that doesn't is a passenger.
        fits = (sizes >= judge.min_size) & ((sizes < counts[:, :1]) | self._is_fixed)
        too_large = sizes > self._search.bounds.max_size
        fits &= ~too_large | np.array([[len(parent) + 1 < self._depth] for parent in parents])
        kept = np.flatnonzero(fits & self._open_columns(parents).take(self._attribute_of, 1))
        sums = some_sums(run_sums(cells, self._starts, self._stops), kept)
        z_scores = judge.z_scores(goal, sums)
        prices = self._prices + self._prices_so_far(parents)[:, np.newaxis]
        merits = judge.evidence(z_scores) - prices.take(kept)

        hopeful = np.flatnonzero(merits > floor)
        merits, kept = settled(merits[hopeful]), kept[hopeful]
        rows, runs = np.divmod(kept, len(self._prices))
        groups = (rows * len(index.attributes) + self._attribute_of[runs]) * 4
        groups += 2 * too_large.take(kept) + (z_scores[hopeful] > 0)
        if parents == [()]:  # Any one value may be the start of something, not just the best.
            groups = np.where(self._stops[runs] - self._starts[runs] == 1, -1 - runs, groups)
        chosen = _best_of_each(groups, merits, count)
        rows = rows[chosen].tolist()
        selectors = self._selectors(order, rows, runs[chosen])
        merits, sums = merits[chosen].tolist(), sums[hopeful[chosen]]
        for row, selector, merit, own in zip(rows, selectors, merits, sums, strict=True):
            subgroup = tuple(sorted((*parents[row], selector), key=self._column_of))
            judge.parts.learn(goal, subgroup, own)
            yield _Child(merit, subgroup)

    def _selectors(self, order: Ints, rows: Sequence[int], runs: Ints) -> Iterator[int]:
        index, ends = self._index, (self._starts[runs].tolist(), self._stops[runs].tolist())
        codes = order - index.offsets[index.attribute_of]
        attributes = self._attribute_of[runs].tolist()
        for row, attribute, start, stop in zip(rows, attributes, *ends, strict=True):
            yield index.selector(attribute, codes[row, start:stop].tolist())

    def _column_of(self, selector: int) -> int:
        return self._index.cells(selector).attribute

    def _open_columns(self, parents: Sequence[Subgroup]) -> Flags:
        """Parent × attribute. FIX columns come first."""
        is_open = np.ones((len(parents), len(self._index.attributes)), bool)
        for row, parent in enumerate(parents):
            used = list(map(self._column_of, parent))
            if unused := self._search.fixed.difference(used):
                is_open[row] = np.arange(is_open.shape[1]) == min(unused)
            for column in used:
                is_open[row, column] = False
        return is_open

    def _prices_so_far(self, parents: Sequence[Subgroup]) -> Floats:
        """What a child of each parent costs, but for its last condition."""
        space = self._search.space
        assert isinstance(space, PricedSpace)
        longer = np.diff([space.length_price(length) for length in range(self._depth + 1)])
        prices: Floats = space.log_factors(self._index, parents) + longer[list(map(len, parents))]
        return prices

    def _order_of_cells(self, goal: Goal, cells: Floats) -> Ints:
        """Parent × position: the cells in their usual order, but a column's values by level."""
        order = np.tile(np.arange(self._index.n_cells), (len(cells), 1))
        values = self._set_cells
        if len(values):
            levels = settled(goal.contrast.levels(cells[:, values], self._judge.parts.whole(goal)))
            columns = np.broadcast_to(self._index.attribute_of[values], levels.shape)
            order[:, values] = values[np.lexsort((levels, columns))]
        return order


def _best_of_each(groups: Ints, merits: Floats, count: int) -> Ints:
    """The position with the most merit in each group; of those, the best `count`."""
    groups = groups - groups.min(initial=0)
    highest = np.full(groups.max(initial=0) + 1, -math.inf)
    np.maximum.at(highest, groups, merits)
    tops = np.flatnonzero(merits == highest[groups])
    tops = tops[np.sort(np.unique(groups[tops], return_index=True)[1])]
    return tops[np.argsort(-merits[tops], kind="stable")[:count]]
