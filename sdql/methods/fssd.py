"""FSSD: a few subgroups for each class whose union has a high WRAcc.

From Belfodil et al., "FSSD - A Fast and Efficient Algorithm for Subgroup Set Discovery". Each
pattern is the exact best for the rows still uncovered. Only closures need trying: the tightest
boxes around some of the positives. A quick climb finds a good one, and branch and bound then
finds the best, many boxes at a time.
"""

from __future__ import annotations

from collections.abc import Iterator
from dataclasses import dataclass
from itertools import islice
from typing import ClassVar, NamedTuple

import numpy as np

from sdql.arrays import Flags, Ints
from sdql.description import identifier
from sdql.errors import listing
from sdql.goals.target import Target
from sdql.index.attribute import Attribute
from sdql.index.index import EVERY_ROW, Index, Subgroup
from sdql.methods.method import Method, affordable_bins
from sdql.methods.options import option, whole
from sdql.methods.search import Bounds, Finding, Search

_BATCH_CELLS = 1 << 17
_ROWS_PER_COUNT = 4096
_MOST_CLIMBS = 30
LOW, HIGH = 0, 1


@dataclass(frozen=True)
class Fssd(Method):
    """A few subgroups for each class that together have the highest WRAcc."""

    name = "fssd"
    goals = ("TARGET",)
    baselines = ("complement",)
    refuses = ("FIX", "ADJUST")
    extra_columns: ClassVar = {"is_exact": bool}

    per_class: int = option(whole(1, 1000), 5, "the most subgroups for one class")
    budget: int = option(
        whole(1, 10**15, or_all=True),
        20_000_000,
        f"the work for one subgroup, in counts of one value in {_ROWS_PER_COUNT:,} rows",
    )

    def bins_for(self, n_rows: int, n_columns: int) -> int:
        """A cell for each value, as far as one byte and 128 MB of bitmaps allow."""
        return affordable_bins(n_rows, n_columns, n_cells=50_000, n_bits=1 << 30)

    def n_conditions(self, attribute: Attribute) -> float:
        n_ordered = len(attribute.ordered)
        return len(attribute.cells) + n_ordered * (n_ordered - 1) // 2

    def run(self, search: Search) -> list[Finding]:
        search.why_empty = "no pattern (each constrains every column of numbers) has a gain"
        if binned := [identifier(each.name) for each in search.index.attributes if each.is_binned]:
            search.note(f"fssd tried bounds only at the bin edges of {listing(binned, most=6)}")
        grid = _Grid(search.index)
        findings: list[Finding] = []
        for goal in search.goals:
            assert isinstance(goal, Target)
            findings += islice(self._cover(search, grid, goal), self.per_class)
        return findings

    def _cover(self, search: Search, grid: _Grid, goal: Target) -> Iterator[Finding]:
        chosen: list[Subgroup] = []
        while not search.out_of_time():
            with search.index.layers(chosen, 2) as (uncovered, _):
                best = _Round(search, grid, goal, uncovered)
                best.climb()
                is_exact = best.branch_and_bound(self.budget)
            if not is_exact and not search.timed_out:
                search.note(
                    f"fssd stopped at its budget of {self.budget:,} counts for a subgroup, so the "
                    "search is incomplete (see is_exact); try fewer columns, BIN * INTO 5, or a "
                    "higher budget"
                )
            if best.box is None:
                return
            chosen.append(grid.subgroup(best.box))
            gain = best.gain / search.index.n_rows**2
            yield Finding(goal, chosen[-1], gain, {"is_exact": is_exact})


class _Grid:
    """The index's cells, with the columns in order of name so that the table's order is moot.

    A box (LOW or HIGH × column) holds each column's first and last cell. A column without a
    condition has its spare cell for both.
    """

    def __init__(self, index: Index) -> None:
        self.index = index
        by_name = sorted(range(len(index.attributes)), key=lambda at: index.attributes[at].name)
        attributes = [index.attributes[at] for at in by_name]
        widths = [attribute.n_codes for attribute in attributes]
        self.cells = np.concatenate([np.arange(*index.offsets[at : at + 2]) for at in by_name])
        self.column = np.repeat(np.arange(len(widths)), widths)
        self.spare = np.cumsum(widths) - 1
        self.starts = self.spare + 1 - widths
        self.is_item = index.is_item[self.cells]
        ends = [(attribute.ordered.start, attribute.ordered.stop - 1) for attribute in attributes]
        self.ordered = self.starts + np.array(ends).T  # The box of every column's whole range.
        positions = np.arange(len(self.cells))
        self.is_ordered = (self.ordered[LOW, self.column] <= positions) & (
            positions <= self.ordered[HIGH, self.column]
        )
        # The selectors of each cell as a LOW and as a HIGH bound; -1 until first needed.
        self._bounds = np.tile(np.where(self.is_item, self.cells, EVERY_ROW), (2, 1))
        self._bounds[:, self.is_ordered] = -1

    def _selector(self, low: int, high: int) -> int:
        attribute, [code] = self.index.cells(int(self.cells[low]))
        return self.index.selector(attribute, range(code, code + high - low + 1))

    def subgroup(self, box: Ints) -> Subgroup:
        return tuple(self._selector(low, high) for low, high in box.T.tolist() if self.is_item[low])

    def selectors(self, boxes: Ints, within: int) -> Ints:
        """Two half-open selectors for each range, since a bitmap for each would fill the memory."""
        for side, cells in enumerate(boxes.swapaxes(0, 1)):
            for cell in np.unique(cells[self._bounds[side, cells] < 0]).tolist():
                ends = self.ordered[:, self.column[cell]].tolist()
                ends[side] = cell
                self._bounds[side, cell] = self._selector(*ends)
        lows, highs = self._bounds[LOW, boxes[:, LOW]], self._bounds[HIGH, boxes[:, HIGH]]
        return np.column_stack([np.full(len(boxes), within), lows, highs])

    def closures(self, positives: Ints) -> Ints:
        """The tightest boxes around the positives in each row of cell counts."""
        present, positions = positives > 0, np.arange(len(self.cells))
        low = np.minimum.reduceat(np.where(present, positions, positions[-1]), self.starts, axis=1)
        high = np.maximum.reduceat(present * positions, self.starts, axis=1)
        holds = (low == high) | (self.is_ordered[low] & self.is_ordered[high])
        return np.where(holds[:, None], np.stack([low, high], axis=1), self.spare)


class _Nodes(NamedTuple):
    """Boxes in depth-first order. Each is a parent's box with new ends on one column."""

    parent: Ints
    column: Ints
    ends: Ints
    lowered_high: Flags
    positives: Ints
    # The best box, by its number, that this node comes before. Only that one loses a tie to it.
    precedes: Ints

    def take(self, which: Flags | slice) -> _Nodes:
        return _Nodes._make(field[which] for field in self)


class _Round:
    """The search for one pattern. Gains are whole numbers, in units of 1 / rows²."""

    def __init__(self, search: Search, grid: _Grid, goal: Target, uncovered: int) -> None:
        self._search, self._grid, self._goal, self._uncovered = search, grid, goal, uncovered
        self._index = search.index
        self._n_negatives = self._index.n_rows - goal.total_positives
        self._whole = np.tile(grid.spare, (1, 2, 1))
        self._n_bests = 0
        self.box: Ints | None = None
        self.gain = 0

    def _gains(self, counts: Ints) -> Ints:
        sizes, positives = (each[..., 0] for each in self._goal.by_stratum(counts))
        return positives * self._index.n_rows - sizes * self._goal.total_positives

    def _cell_counts(self, boxes: Ints) -> Ints:
        parents = self._grid.selectors(boxes, self._uncovered)
        return self._index.tally_cells(self._goal.tally, parents)

    def _positives(self, boxes: Ints) -> Ints:
        return self._goal.by_stratum(self._cell_counts(boxes))[1][:, self._grid.cells, 0]

    def _judge(self, boxes: Ints) -> tuple[Ints, Flags]:
        """Each box's gain, or 0 outside HAVING's bounds; and whether a narrower one could fit."""
        grid, bounds = self._grid, self._search.bounds
        parents = grid.selectors(boxes, self._uncovered)
        gains = self._gains(self._index.tally(self._goal.tally, parents))
        if bounds == Bounds():
            return gains, np.ones(len(boxes), bool)
        sizes = self._index.sizes(grid.selectors(boxes, EVERY_ROW))
        lengths = grid.is_item[boxes[:, LOW]].sum(1)
        viable = (sizes >= bounds.min_size) & (lengths <= bounds.max_length)
        return gains * (
            viable & (sizes <= bounds.max_size) & (lengths >= bounds.min_length)
        ), viable

    def climb(self) -> None:
        """Keep changing the one column that helps most. This gives a gain to prune by."""
        grid, box, reached = self._grid, self._whole[0].copy(), 0.0
        # A range is a run of ordered cells, so the best is a largest rise in the running sum.
        # That sum drops where a run starts, by more than any rise.
        joins = grid.is_ordered & np.roll(grid.is_ordered, 1)
        drops = np.cumsum(~joins)
        for _ in range(_MOST_CLIMBS):
            used = np.flatnonzero(grid.is_item[box[LOW]])
            loosened = np.tile(box, (len(used) + 1, 1, 1))
            loosened[np.arange(len(used)), :, used] = grid.spare[used, None]
            row_of = np.full(len(grid.spare), len(used))
            row_of[used] = np.arange(len(used))
            counts = self._cell_counts(loosened)[row_of[grid.column], grid.cells]
            gains = self._gains(counts) * grid.is_item / self._index.n_rows**2
            after = np.cumsum(gains) - drops
            rises = after - np.minimum.accumulate(after - gains)
            high = int(rises.argmax())
            if rises[high] < reached + 1e-9 or self._search.out_of_time():
                return
            reached = rises[high]
            box[:, grid.column[high]] = (after - gains)[: high + 1].argmin(), high
            closed = grid.closures(self._positives(box[None]))
            if (gain := int(self._judge(closed)[0][0])) > self.gain:
                self.box, self.gain = closed[0], gain

    def branch_and_bound(self, budget: int) -> bool:
        """Find the first of the best boxes in depth-first order. False if cut short."""
        cost = len(self._grid.cells) * -(-self._index.n_rows // _ROWS_PER_COUNT)
        batch = max(1, _BATCH_CELLS // len(self._grid.cells))
        left = self._index.tally(self._goal.tally, [(self._uncovered,)])
        zero, positives = np.zeros(1, np.int64), self._goal.by_stratum(left)[1][0]
        stack = [(self._whole, _Nodes(zero, zero, self._whole[..., 0], zero > 0, positives, zero))]
        while stack:
            parents, nodes = stack.pop()
            nodes = nodes.take(nodes.positives * self._n_negatives >= self._to_beat(nodes.precedes))
            if not len(nodes.parent):
                continue
            if (affordable := min(batch, budget // cost)) < 1 or self._search.out_of_time():
                return False
            stack.append((parents, nodes.take(slice(affordable, None))))
            nodes = nodes.take(slice(affordable))
            budget -= cost * len(nodes.parent)
            stack.append(self._visit(parents, nodes))
        return True

    def _to_beat(self, precedes: Ints) -> Ints:
        """The least gain with which a node becomes the best."""
        least: Ints = np.maximum(self.gain + (precedes != self._n_bests), 1)
        return least

    def _visit(self, parents: Ints, nodes: _Nodes) -> tuple[Ints, _Nodes]:
        """Close the boxes and keep the best. Returns the closures and their children."""
        boxes, each = parents[nodes.parent], np.arange(len(nodes.parent))
        boxes[each, :, nodes.column] = nodes.ends
        positives = self._positives(boxes)
        closed = self._grid.closures(positives)
        # If closing changes what the search has already settled, another path leads to that box.
        changed = closed != boxes
        is_earlier = np.arange(closed.shape[2]) < nodes.column[:, None]
        is_new = ~(changed.any(1) & is_earlier).any(1)
        is_new &= ~(nodes.lowered_high & changed[each, LOW, nodes.column])
        nodes, closed, positives = nodes.take(is_new), closed[is_new], positives[is_new]

        gains, viable = self._judge(closed)
        if (wins := gains >= self._to_beat(nodes.precedes)).any():
            winner = int((gains * wins).argmax())
            self.box, self.gain = closed[winner], int(gains[winner])
            self._n_bests += 1
            nodes.precedes[:winner] = self._n_bests
        closed = closed[viable]
        return closed, self._children(nodes.take(viable), closed, positives[viable])

    def _children(self, nodes: _Nodes, boxes: Ints, positives: Ints) -> _Nodes:
        """A cell gives at most one: a free column takes the cell, or a range sheds it."""
        grid = self._grid
        # A free column of numbers first takes its whole range, which leaves out the NULLs.
        in_range = np.add.reduceat(positives * grid.is_ordered, grid.starts, axis=1)
        may_give = grid.is_item & ~grid.is_ordered & (positives > 0)
        rows, columns = np.nonzero(boxes[:, LOW] < boxes[:, HIGH])
        for side in (LOW, HIGH):
            may_give[rows, boxes[rows, side, columns]] = True
        rows, columns = np.nonzero((boxes[:, LOW] == grid.spare) & (in_range > 0))
        may_give[rows, grid.ordered[LOW, columns]] = True

        rows, cells = np.nonzero(may_give & (grid.column >= nodes.column[:, None]))
        columns, inside = grid.column[cells], positives[rows, cells]
        low, high = boxes[rows, :, columns].T
        sheds, is_free = low < high, low == grid.spare[columns]
        opens, lowers = is_free & grid.is_ordered[cells], sheds & (cells == high)
        left = np.where(sheds, nodes.positives[rows] - inside, inside)
        left = np.where(opens, in_range[rows, columns], left)
        is_low_settled = nodes.lowered_high[rows] & (columns == nodes.column[rows])
        kept = is_free | lowers | (sheds & ~is_low_settled)
        kept &= left * self._n_negatives >= self._to_beat(nodes.precedes[rows])

        low = np.where(sheds, low + ~lowers, cells)
        high = np.where(sheds, high - lowers, np.where(opens, grid.ordered[HIGH, columns], cells))
        ends = np.column_stack([low, high])
        return _Nodes(rows, columns, ends, lowers, left, nodes.precedes[rows]).take(kept)
