"""Compares a subgroup with the other rows of some wider set, in place of the whole table.

This asks whether a subgroup says anything new: within each part that earlier subgroups cut the
table into, or within its own description less one condition.
"""

from __future__ import annotations

from collections.abc import Callable, Sequence
from dataclasses import dataclass
from typing import Protocol

import numpy as np

from sdql.arrays import Floats
from sdql.index.index import Subgroup
from sdql.index.outcomes import Tally


class Contrast(Protocol):
    @property
    def tally(self) -> Tally: ...

    def z_scores(self, inside: Floats, whole: Floats) -> Floats:
        """`tally`'s sums as (…, part, segment, lane), for the subgroup's rows and for all rows."""

    def levels(self, inside: Floats, whole: Floats) -> Floats:
        """How high each subgroup is, whatever its size: the order in which values join a set."""

    def rechecked(self, z_score: float, subgroup: Subgroup, parts: Sequence[Subgroup]) -> float:
        """Its z score within these parts, drawn towards 0 if a slower test doubts them."""


@dataclass(frozen=True, eq=False)
class ScoreContrast:
    """Adds up the rows' scores, and asks how often rows drawn at random would sum to as much."""

    tally: Tally
    has_own_spread: bool  # Whether a subgroup's spread may differ without its mean doing so.

    def rechecked(self, z_score: float, subgroup: Subgroup, parts: Sequence[Subgroup]) -> float:
        return z_score

    def levels(self, inside: Floats, whole: Floats) -> Floats:
        """0 where the parts and the whole table disagree: no set should mix high values and low."""
        within = self._mean_excess(inside, whole)
        overall = self._mean_excess(inside.sum(-3, keepdims=True), whole.sum(-3, keepdims=True))
        return np.where(within * overall > 0, within, 0.0)

    def _mean_excess(self, inside: Floats, whole: Floats) -> Floats:
        excess = inside[..., 1] - inside[..., 0] * (whole[..., 1] / np.maximum(whole[..., 0], 1))
        means: Floats = excess.sum((-2, -1)) / np.maximum(inside[..., 0].sum((-2, -1)), 1)
        return means

    def z_scores(self, inside: Floats, whole: Floats) -> Floats:
        totals = np.maximum(whole[..., 0], 1)
        mean, square, cube = np.moveaxis(whole[..., 1:], -1, 0) / totals
        spread = np.maximum(square - mean**2 - 1e-12 * square, 0)
        skew = np.where(spread > 0, cube - 3 * mean * spread - mean**3, 0)

        sizes = inside[..., 0]
        shares = sizes / totals
        weights = sizes * (1 - shares)
        gaps = inside[..., 1] - sizes * mean
        excess = gaps.sum((-2, -1))
        variance = (weights * (spread * totals / np.maximum(totals - 1, 1))).sum((-2, -1))
        third = (weights * (1 - 2 * shares) * skew).sum((-2, -1))
        with np.errstate(all="ignore"):
            z_scores = _corrected_for_skew(excess / np.sqrt(variance), excess * third / variance**2)
            if self.has_own_spread:
                own = _squares(inside) * (1 - shares) ** 2 + _squares(whole - inside) * shares**2
                welch = np.abs(excess) / np.sqrt(np.maximum(own.sum((-2, -1)), 0))
                z_scores = np.copysign(np.fmin(np.abs(z_scores), welch), excess)
        return np.where(variance > 0, z_scores, 0.0)


@dataclass(frozen=True, eq=False)
class RateContrast(ScoreContrast):
    """For survival. Shares out each part's events by the hazard that its rows lived through.

    Plain scores would take rows that were merely followed for longer for a finding of their own.
    The weights are the event and the whole table's cumulative hazard.
    """

    # The log-rank test, stratified by the parts. Slower, but each part has its own hazard.
    log_rank: Callable[[Subgroup, Sequence[Subgroup]], float]

    def rechecked(self, z_score: float, subgroup: Subgroup, parts: Sequence[Subgroup]) -> float:
        return weaker(z_score, self.log_rank(subgroup, parts))

    def _mean_excess(self, inside: Floats, whole: Floats) -> Floats:
        expected = (whole[..., 1] * _share_of_hazard(inside, whole)).sum((-2, -1))
        ratios: Floats = (inside[..., 1].sum((-2, -1)) - expected) / np.maximum(expected, 1e-9)
        return ratios

    def z_scores(self, inside: Floats, whole: Floats) -> Floats:
        shares = _share_of_hazard(inside, whole)
        expected = whole[..., 1] * shares
        spreads = expected * (1 - shares)
        excess, variance = (inside[..., 1] - expected).sum((-2, -1)), spreads.sum((-2, -1))
        third = (spreads * (1 - 2 * shares)).sum((-2, -1))
        with np.errstate(all="ignore"):
            z_scores = _corrected_for_skew(excess / np.sqrt(variance), excess * third / variance**2)
        return np.where(variance > 1e-6, z_scores, 0.0)


def weaker(first: float, second: float) -> float:
    """Of two z scores. 0 if they lean different ways."""
    return min(first, second, key=abs) if first * second > 0 else 0.0


def _share_of_hazard(inside: Floats, whole: Floats) -> Floats:
    return np.clip(inside[..., 2] / np.maximum(whole[..., 2], 1e-300), 0, 1)


def _squares(sums: Floats) -> Floats:
    """The size times the sample variance."""
    sizes = sums[..., 0]
    squares: Floats = (sums[..., 2] * sizes - sums[..., 1] ** 2) / np.maximum(sizes - 1, 1)
    return squares


def _corrected_for_skew(z_scores: Floats, tilts: Floats) -> Floats:
    """The z score with the same tail under a Poisson law of the same skewness.

    A tilt is z times that skewness. Without this, a few rare events would outrank any real effect.
    """
    tilts = np.maximum(tilts, 1e-4)
    corrected: Floats = z_scores * np.sqrt(2 * ((1 + tilts) * np.log1p(tilts) - tilts)) / tilts
    return corrected
