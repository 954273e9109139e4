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
from sdql.index.outcomes import Tally

_SIZE, _EXCESS, _LINEAR, _W = range(4)  # The lanes of a sum.
_SLACK = 1e-8  # More than rounding can move a bound, and than `settled` takes for a tie.
_MOST_SEGMENTS = 32


def cuttable(attribute: Attribute) -> range:
    """The cells between which a threshold can lie. Any other cell is a condition by itself."""
    return attribute.ordered if len(attribute.ordered) > 1 else range(0)


class Segments(NamedTuple):
    """For each segment of time: whether it begins a stratum, and the extremes of W within it."""

    begins_stratum: Flags
    most_w: Floats
    least_w: Floats


class Candidates:
    def __init__(self, goal: Survival, min_size: int, min_new: int) -> None:
        assert goal.tally.weights is not None
        index = self._index = goal.index
        self._limits = min_size, min_new
        outcomes, weights = index.outcomes, goal.tally.weights[:, :3].copy()
        # More segments give closer bounds, but cost as much for an empty cell as for a full one.
        n_segments = min(math.isqrt(index.n_rows) // 2 + 1, _MOST_SEGMENTS)
        evenly = np.arange(n_segments) * len(outcomes) // n_segments
        breaks = np.union1d(outcomes.stratum_breaks, evenly)
        self._tally = Tally(breaks, weights)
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
        sums = self._index.tally_cells(self._tally, [rule, (*rule, uncovered)])
        found: list[list[int]] = _contenders(
            sums, self._sweeps, is_open, *self._segments, *self._limits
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
    sweeps: Ints,
    is_open: Flags,
    begins_stratum: Flags,
    most_w: Floats,
    least_w: Floats,
    min_size: int,
    min_new: int,
) -> Ints:
    """`sums` is (the rule's rows, its uncovered rows) × cell × segment × lane."""
    n_cells, n_segments, n_lanes = sums.shape[1:]
    sizes = np.zeros((2, n_cells))
    for cell in range(n_cells):
        for segment in range(n_segments):
            sizes[0, cell] += sums[0, cell, segment, _SIZE]
            sizes[1, cell] += sums[1, cell, segment, _SIZE]

    conditions = np.empty((2 * n_cells, 3), np.int64)
    new_rows, highest = np.empty(2 * n_cells), np.empty(2 * n_cells)
    n_found, to_beat = 0, 0.0
    run = np.empty((n_segments, n_lanes))
    for attribute, start, end in sweeps:
        step = 1 if start <= end else -1
        size = n_new = 0.0
        run[:] = 0
        cell = start
        while is_open[attribute] and cell != end + step:
            beyond = cell + step
            while beyond != end + step and not sizes[0, beyond]:
                beyond += step
            size, n_new = size + sizes[0, cell], n_new + sizes[1, cell]
            for segment in range(n_segments):
                for lane in range(n_lanes):
                    run[segment, lane] += sums[0, cell, segment, lane]
            leaves_rows_out = beyond != end + step
            if (start == end or leaves_rows_out) and size >= min_size and n_new >= min_new:
                low, high = _bounds(run, begins_stratum, most_w, least_w)
                if high >= to_beat:
                    to_beat = max(to_beat, low)
                    # A threshold lies halfway between the nearest cells that hold rows.
                    reach = (cell + beyond - step) // 2
                    conditions[n_found] = attribute, start, reach
                    new_rows[n_found], highest[n_found] = n_new, high
                    n_found += 1
            cell = beyond

    best = np.flatnonzero(highest[:n_found] >= to_beat)
    ranked: Ints = conditions[best[np.argsort(-new_rows[best], kind="mergesort")]]
    return ranked
