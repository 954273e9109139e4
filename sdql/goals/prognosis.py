"""Sorts rows into groups of like risk, by a small tree that does not look at the treatment."""

from __future__ import annotations

import math
from typing import NamedTuple

import numpy as np

from sdql.arrays import Floats
from sdql.goals.goal import settled
from sdql.index.index import Index, Subgroup
from sdql.index.outcomes import Tally

_MOST_GROUPS = 16
# A split must be this many times likelier than the best that chance would give.
_ODDS = 1000


class _Split(NamedTuple):
    gain: float
    halves: tuple[Subgroup, ...]


def risk_groups(index: Index, tally: Tally) -> list[Subgroup]:
    """Disjoint, and together every row. The first two weights are the event and its expectation."""
    splits: dict[Subgroup, _Split] = {(): _best_split(index, tally, ())}
    while len(splits) < _MOST_GROUPS:
        group = max(splits, key=lambda each: splits[each].gain)
        if splits[group].gain < math.log(_ODDS * index.n_cells):
            break
        splits |= {half: _best_split(index, tally, half) for half in splits.pop(group).halves}
    return list(splits)


def _best_split(index: Index, tally: Tally, group: Subgroup) -> _Split:
    """Each column's cells are put in order of their risk, and parted at the best place."""
    cells = index.tally_cells(tally, [group])[0, 1:, :, 1:3].sum(1)
    columns = index.attribute_of[1:]
    ranks = settled(cells[:, 0] / np.maximum(cells[:, 1], 1e-300))
    for attribute, first in zip(index.attributes, index.offsets - 1, strict=False):
        if line := attribute.ordered:  # Numbers keep their own order, lest the tree fit noise.
            ranks[first : first + attribute.n_codes] = np.arange(attribute.n_codes) - line.start
    order = np.lexsort((ranks, columns))
    whole = cells[columns == 0].sum(0)
    below = cells[order].cumsum(0) - columns[:, np.newaxis] * whole
    gains = _log_likelihood(below) + _log_likelihood(whole - below) - _log_likelihood(whole)
    best = int(gains.round(4).argmax())  # Coarsely, so that rounding in a sum decides no tie.
    column = int(columns[best])
    first, stop = index.offsets[column : column + 2] - 1
    sides = order[first : best + 1] - first, order[best + 1 : stop] - first
    halves = tuple((*group, index.selector(column, side.tolist())) for side in sides if len(side))
    return _Split(round(float(gains[best]), 4), halves)


def _log_likelihood(sums: Floats) -> Floats:
    """Poisson's, at the best rate. Half an event more keeps a tiny group from looking extreme."""
    events, expected = np.moveaxis(np.maximum(sums, 0), -1, 0)
    rate = (events + 0.5) / (expected + 0.5)
    likelihood: Floats = events * np.log(rate) - rate * expected
    return likelihood
