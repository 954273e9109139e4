"""MEAN: subgroups with an unusual mean, by Welch's test."""

from __future__ import annotations

from collections.abc import Callable, Set
from dataclasses import dataclass
from functools import cached_property
from typing import Any

import numpy as np
from numpy.typing import NDArray

from sdql.arrays import Floats, Ints
from sdql.goals import kinds
from sdql.goals.goal import Columns, LazyStatistics, ScoredGoal, outcome_property, turned
from sdql.goals.measure import Statistics
from sdql.goals.tails import log_student_p, student_margin
from sdql.index.index import Subgroups
from sdql.index.outcomes import Outcomes, Tally


def stratum_means(outcomes: Outcomes, values: Floats) -> Floats:
    totals = np.add.reduceat(values * outcomes.counts, outcomes.stratum_breaks[:-1])
    means: Floats = totals / outcomes.stratum_sizes
    return means


@dataclass(frozen=True)
class Sample:
    """Sums of 1, of the values and of their squares, with the stratum as the last axis."""

    sizes: Floats
    sums: Floats
    squares: Floats

    @classmethod
    def of(cls, lanes: Floats) -> Sample:
        return cls(lanes[..., 0], lanes[..., 1], lanes[..., 2])

    @cached_property
    def means(self) -> Floats:
        return self.sums / np.maximum(self.sizes, 1)

    @cached_property
    def degrees(self) -> Any:
        return np.maximum(self.sizes - 1, 0).sum(-1)

    def variance(self, noise: Any) -> Any:
        """Pooled within strata. Squares below `noise` are what rounding leaves of a constant."""
        spread = (self.squares - self.sums * self.means).sum(-1)
        return np.where(spread > noise, spread, 0.0) / self.degrees


@dataclass(eq=False)
class Mean(ScoredGoal):
    kind = kinds.MEAN
    has_own_spread = True

    column: int = 0  # Which of the outcome's values.

    @property
    def values(self) -> Floats:
        return self.index.outcomes.values[self.column]

    @outcome_property
    def _centres(self) -> Floats:
        return stratum_means(self.index.outcomes, self.values)

    @outcome_property
    def scores(self) -> Floats:
        scores = self.index.outcomes.spread(-self._centres)
        scores += self.values
        return scores

    @outcome_property
    def tally(self) -> Tally:
        return Tally.of_powers(self.index.outcomes.stratum_breaks, self.scores)

    @outcome_property
    def _one_sided_tally(self) -> Tally:
        """For bounds. Its last weight is the square of a deviation upwards."""
        weights = np.empty((len(self.scores), 3))
        deviations, squares, squares_above = weights.T
        deviations[:] = self.scores
        np.square(deviations, out=squares)
        np.multiply(squares, deviations > 0, out=squares_above)
        return Tally(self.tally.breaks, weights)

    @outcome_property
    def _totals(self) -> Floats:
        totals: Floats = self.index.tally(self.tally, [()])[0]
        return totals

    def statistics_of(self, sums: NDArray[Any]) -> Statistics:
        inside = Sample.of(sums)
        totals, centres = self._totals[:, 0], self._centres
        total_mean = totals @ centres / self.index.n_rows
        noise = 1e-12 * self._totals[:, 2].sum()

        def terms(known: Statistics) -> tuple[Any, Any]:
            """Each side's part in the variance of `excess`, from that side's own spread."""
            if self.baseline == "population":
                return known["size"] * known["std"] ** 2, 0.0
            shares = inside.sizes / totals
            own, other = inside.sizes * (1 - shares) ** 2, known["baseline"].sizes * shares**2
            return own.sum(-1) * known["std"] ** 2, other.sum(-1) * known["baseline_std"] ** 2

        def degrees(known: Statistics) -> Any:
            """Satterthwaite's."""
            own, other = known["terms"]
            rest_degrees = np.maximum(known["baseline"].degrees, 1)
            return (own + other) ** 2 / (own**2 / inside.degrees + other**2 / rest_degrees)

        def mean_of(sample: Sample) -> Any:
            gap = sample.sums.sum(-1) + sample.sizes @ (centres - total_mean)
            mean = total_mean + gap / sample.sizes.sum(-1)
            return np.where(np.abs(mean) < 1e-12 * abs(total_mean), 0.0, mean)  # Only rounding.

        return LazyStatistics(
            size=lambda _: inside.sizes.sum(-1),
            total=lambda _: float(self.index.n_rows),
            excess=lambda _: inside.sums.sum(-1),
            variance=lambda known: np.add(*known["terms"]),
            mean=lambda _: mean_of(inside),
            std=lambda _: np.sqrt(inside.variance(1e-12 * inside.squares.sum(-1))),
            total_mean=lambda _: total_mean,
            baseline=lambda _: Sample.of(self._totals - sums * (self.baseline == "complement")),
            baseline_size=lambda known: known["baseline"].sizes.sum(-1),
            baseline_mean=lambda known: mean_of(known["baseline"]),
            baseline_std=lambda known: np.sqrt(known["baseline"].variance(noise)),
            terms=terms,
            degrees=degrees,
        )

    def statistics(self, subgroups: Subgroups) -> Statistics:
        return _with_sides(
            super().statistics(subgroups),
            lambda: self.index.tally(self._one_sided_tally, subgroups),
        )

    def cell_sums(self, parents: Subgroups, first_attributes: Ints, uses: Set[str]) -> Floats:
        tally = self._one_sided_tally if "squares_above" in uses else self.tally
        return self.index.tally_cells(tally, parents, first_attributes)

    def hopeful_statistics(self, cell_sums: NDArray[Any]) -> Statistics:
        return _with_sides(self.statistics_of(cell_sums), lambda: cell_sums)

    def opposite(self, statistics: Statistics) -> Statistics:
        return turned(
            super().opposite(statistics),
            mean=lambda _: -statistics["mean"],
            total_mean=lambda _: -statistics["total_mean"],
            baseline_mean=lambda _: -statistics["baseline_mean"],
            squares_above=lambda _: statistics["squares_below"],
        )

    def columns(self, subgroups: Subgroups) -> Columns:
        statistics = self.statistics(subgroups)
        margin = student_margin(statistics["std"], statistics["size"])
        return {
            "mean": statistics["mean"],
            "baseline_mean": statistics["baseline_mean"],
            "std": statistics["std"],
            "mean_low": statistics["mean"] - margin,
            "mean_high": statistics["mean"] + margin,
            "t_statistic": _t_statistics(statistics),
        }

    def log_p_values(self, subgroups: Subgroups) -> Floats:
        statistics = self.statistics(subgroups)
        t_statistics = _t_statistics(statistics)
        log_p = log_student_p(t_statistics, statistics["degrees"])
        return np.where(np.isinf(t_statistics), -np.inf, log_p)

    def log_tails(self, subgroups: Subgroups) -> Floats:
        return self.score_distribution.log_p_of(self.index.tally(self.tally, subgroups))


def _with_sides(statistics: Statistics, one_sided_sums: Callable[[], Floats]) -> Statistics:
    return turned(
        statistics,
        squares=lambda _: np.moveaxis(one_sided_sums()[..., 2:], -1, 0),
        squares_above=lambda known: known["squares"][1].sum(-1),
        squares_below=lambda known: np.maximum(np.subtract(*known["squares"]), 0).sum(-1),
    )


def _t_statistics(statistics: Statistics) -> Floats:
    """NaN with a side of under two rows, and infinite between two different constants."""
    with np.errstate(all="ignore"):
        t_statistics: Floats = statistics["excess"] / np.sqrt(statistics["variance"])
    return t_statistics
