"""The conditions that LR-Rules could add to a rule, and the few among them that could be best.

A threshold holds a run of cells. Its log-rank excess is the sum of theirs, but its variance is
not: that has the term Σ (2k − 1)·W, where k numbers the rows of the whole run (`Survival.tally`).
So time is cut into segments. Sums for each cell and segment pin the term between close bounds,
and only the conditions that the bounds cannot tell from the best need an exact test.
"""

from __future__ import annotations

import math
from typing import NamedTuple

import numpy as np

from sdql.arrays import Flags, Floats, Ints
from sdql.goals.survival import Survival
from sdql.index.attribute import Attribute
from sdql.index.index import Subgroup
from sdql.index.intrinsics import kernel
from sdql.index.outcomes import Outcomes, Tally

_SIZE, _EXCESS, _LINEAR, _W = range(4)  # The lanes of a sum.
_SLACK = 1e-8  # More than rounding can move a bound, and than `settled` takes for a tie.
_FEWEST_SPLITS, _MOST_SPLITS = 12, 32


def cuttable(attribute: Attribute) -> range:
    """The cells between which a threshold can lie. Any other cell is a condition by itself."""
    return attribute.ordered if len(attribute.ordered) > 1 else range(0)


class Segments(NamedTuple):
    """For each segment of time: whether it begins a stratum, and the extremes of W within it."""

    begins_stratum: Flags
    most_w: Floats
    least_w: Floats


def _segment_breaks(outcomes: Outcomes, w: Floats, n_splits: int) -> Ints:
    """Start from the strata, and keep splitting the segment that leaves the bounds widest."""
    n_before = np.append(0.0, np.cumsum(outcomes.counts))

    def doubt(start: Ints, stop: Ints) -> Floats:
        widths: Floats = (n_before[stop] - n_before[start]) ** 2 * (w[start] - w[stop - 1])
        return widths

    breaks = outcomes.stratum_breaks
    for _ in range(n_splits):
        worst = doubt(breaks[:-1], breaks[1:]).argmax()
        start, stop = breaks[worst : worst + 2]
        if len(splits := np.arange(start + 1, stop)):
            best = (doubt(start, splits) + doubt(splits, stop)).argmin()
            breaks = np.insert(breaks, worst + 1, splits[best])
    return breaks


class Candidates:
    def __init__(self, goal: Survival, min_size: int, min_new: int) -> None:
        assert goal.tally.weights is not None
        index = self._index = goal.index
        self._limits = min_size, min_new
        outcomes, weights = index.outcomes, goal.tally.weights[:, :3].copy()
        # More segments give closer bounds, but cost as much for an empty cell as for a full one.
        n_splits = min(max(math.isqrt(index.n_rows) // 2, _FEWEST_SPLITS), _MOST_SPLITS)
        breaks = _segment_breaks(outcomes, weights[:, 2], n_splits)
        self._tally = Tally(breaks, weights)
        # With weights a tally visits only the rule's rows, so it counts faster than a plain count.
        self._counter = Tally(breaks[[0, -1]], weights)
        w, starts = weights[:, 2], breaks[:-1]
        self._segments = Segments(
            np.isin(starts, outcomes.stratum_breaks),
            np.maximum.reduceat(w, starts),
            np.minimum.reduceat(w, starts),
        )
        # A sweep is an attribute, the cell at which its runs start, and the farthest they reach.
        sweeps = []
        for at, attribute in enumerate(index.attributes):
            cells, offset = cuttable(attribute), index.offsets[at]
            ends = [(code, code) for code in range(len(attribute.cells)) if code not in cells]
            ends += [(cells[0], cells[-1]), (cells[-1], cells[0])] if cells else []
            sweeps += [(at, offset + start, offset + end) for start, end in sorted(ends)]
        self._sweeps = np.array(sweeps)

    def contenders(self, rule: Subgroup, uncovered: int, is_open: Flags) -> list[list[int]]:
        """The conditions on open attributes that may score best, those with more new rows first.

        Each is its attribute, the cell at which it starts, and the cell that it reaches.
        """
        sums = self._index.tally_cells(self._tally, [rule])[0]
        new_rows = self._index.tally_cells(self._counter, [(*rule, uncovered)])[0, :, 0, _SIZE]
        found: list[list[int]] = _contenders(
            sums, new_rows, self._sweeps, is_open, *self._segments, *self._limits
        ).tolist()
        return found


@kernel
def _bounds(
    run: Floats, begins_stratum: Flags, most_w: Floats, least_w: Floats
) -> tuple[float, float]:
    """The least and the most that χ² can be, given a run's sums (segment × lane)."""
    excess = linear = most_square = doubt = n_before = 0.0
    for segment in range(len(run)):
        size, w = run[segment, _SIZE], run[segment, _W]
        if begins_stratum[segment]:
            n_before = 0.0
        excess += run[segment, _EXCESS]
        linear += run[segment, _LINEAR]
        # W falls as k rises, so the term is largest if the segment's rows all have the same W,
        # and smallest if they all have one of its two extremes.
        most_square += (2 * n_before + size) * w
        most, least = most_w[segment], least_w[segment]
        if most > least:
            doubt += abs((w - size * least) * (size * most - w)) / (most - least)
        n_before += size
    least_variance = linear - most_square - _SLACK * linear
    if least_variance <= 0:
        return 0.0, math.inf
    most_variance = least_variance + doubt + 2 * _SLACK * linear
    least_excess, most_excess = max(abs(excess) - _SLACK, 0), abs(excess) + _SLACK
    return least_excess**2 / most_variance, most_excess**2 / least_variance


@kernel
def _contenders(
    sums: Floats,
    new_rows: Floats,
    sweeps: Ints,
    is_open: Flags,
    begins_stratum: Flags,
    most_w: Floats,
    least_w: Floats,
    min_size: int,
    min_new: int,
) -> Ints:
    """`sums` is cell × segment × lane, and `new_rows` counts each cell's uncovered rows."""
    n_cells, n_segments, n_lanes = sums.shape
    sizes = np.zeros(n_cells)
    for cell in range(n_cells):
        for segment in range(n_segments):
            sizes[cell] += sums[cell, segment, _SIZE]

    conditions, figures = np.empty((2 * n_cells, 3), np.int64), np.empty((2 * n_cells, 3))
    n_found, to_beat = 0, 0.0
    run = np.empty((n_segments, n_lanes))
    for attribute, start, end in sweeps:
        step = 1 if start <= end else -1
        size = n_new = 0.0
        run[:] = 0
        cell = start
        while is_open[attribute] and cell != end + step:
            beyond = cell + step
            while beyond != end + step and not sizes[beyond]:
                beyond += step
            size, n_new = size + sizes[cell], n_new + new_rows[cell]
            for segment in range(n_segments):
                for lane in range(n_lanes):
                    run[segment, lane] += sums[cell, segment, lane]
            leaves_rows_out = beyond != end + step
            if (start == end or leaves_rows_out) and size >= min_size and n_new >= min_new:
                low, high = _bounds(run, begins_stratum, most_w, least_w)
                if high >= to_beat:
                    to_beat = max(to_beat, low)
                    # A threshold lies halfway between the nearest cells that hold rows.
                    reach = (cell + beyond - step) // 2
                    conditions[n_found] = attribute, start, reach
                    figures[n_found] = n_new, low, high
                    n_found += 1
            cell = beyond

    shortlist: Ints = conditions[_shortlist(figures[:n_found], to_beat)]
    return shortlist


@kernel
def _shortlist(figures: Floats, to_beat: float) -> Ints:
    """The conditions that can reach `to_beat`, given each one's new rows and its two bounds.

    In a small cover, thresholds on many columns cut off the very same rows. They tie, which shows
    in equal bounds, so only the first is kept.
    """
    hopeful = np.flatnonzero(figures[:, 2] >= to_beat)
    n_kept = 0
    for at in hopeful[np.argsort(-figures[hopeful, 0], kind="mergesort")]:
        for kept in hopeful[:n_kept]:
            gap = abs(figures[at, 1] - figures[kept, 1]) + abs(figures[at, 2] - figures[kept, 2])
            if gap < 1e-12 * figures[at, 1]:
                break
        else:
            hopeful[n_kept] = at
            n_kept += 1
    return hopeful[:n_kept]
