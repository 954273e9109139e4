"""SURVIVAL: subgroups with an unusual Kaplan-Meier curve, by the log-rank test."""

from __future__ import annotations

from collections.abc import Sequence, Set
from dataclasses import dataclass
from functools import cached_property, partial
from typing import Any

import numpy as np
from numpy.typing import NDArray

from sdql.arrays import Flags, Floats, Ints
from sdql.goals import kinds
from sdql.goals.contrast import RateContrast
from sdql.goals.goal import Columns, ScoredGoal, outcome_property, turned, z_scores
from sdql.goals.library import standard_library
from sdql.goals.mean import Mean
from sdql.goals.measure import Measure, Statistics
from sdql.goals.risk import Z_95, LifeTable, Merged, Timeline, cox, log_rank
from sdql.index.index import Subgroup, Subgroups, as_matrix
from sdql.index.outcomes import Tally

# How many counts a batch of life tables may hold.
_BATCH_COUNTS = 1 << 22


@dataclass(eq=False)
class Survival(ScoredGoal):
    """The outcome's values are (time, censored)."""

    kind = kinds.SURVIVAL

    @property
    def times(self) -> Floats:
        return self.index.outcomes.values[0]

    @outcome_property
    def is_event(self) -> Flags:
        is_event: Flags = self.index.outcomes.values[1] == 0
        return is_event

    @outcome_property
    def timeline(self) -> Timeline:
        return Timeline.of(self.index.outcomes.strata, self.times, self.is_event)

    @outcome_property
    def population(self) -> LifeTable:
        return self.timeline.life_table(self.index.outcomes.counts)

    def life_tables(self, subgroups: Subgroups) -> LifeTable:
        return self.timeline.life_table(self.index.distributions(subgroups))

    @outcome_property
    def tally(self) -> Tally:
        """The log-rank test against the complement, in one pass over the subgroup's own rows.

        With r at risk and d events at each time, let w = d(r − d) / (r²(r − 1)), and let H, L and W
        be the sums of d/r, w·r and w up to a row's time. With the members numbered k = 1, 2, … from
        the latest down, U = Σ (event − H) and V = Σ L − Σ (2k − 1)·W.
        """
        outcomes = self.index.outcomes
        at_risk, events = (column.astype(float) for column in self.population)
        w = events * (at_risk - events) / (at_risk**2 * np.maximum(at_risk - 1, 1))
        hazard, linear, square = (
            self.timeline.up_to_each_time(terms) for terms in (events / at_risk, w * at_risk, w)
        )
        weights = np.column_stack([self.is_event - hazard, linear, square, 2 * square])
        return Tally(outcomes.stratum_breaks, weights)

    def statistics_of(self, sums: NDArray[Any]) -> Statistics:
        """Against the complement. The sums do not give `events` and `expected_events`."""
        size, excess, linear, square = np.moveaxis(sums.sum(-2), -1, 0)
        # What is left of a difference this close is rounding, as when the complement is empty.
        excess, variance = np.where(
            linear - square > 1e-11 * linear, [excess, linear - square], 0.0
        )
        return {"size": size, "total": self.index.n_rows, "excess": excess, "variance": variance}

    def cell_sums(self, parents: Subgroups, first_attributes: Ints, uses: Set[str]) -> Floats:
        """Σ (2k − 1)·W does not add up over cells, but its square root is a norm.

        So the roots of the cells add up to at least the root for their union, and to barely more.
        """
        sums: Floats = super().cell_sums(parents, first_attributes, uses).sum(-2, keepdims=True)
        sums[..., 3] = np.sqrt(sums[..., 3])
        return sums

    def hopeful_statistics(self, cell_sums: NDArray[Any]) -> Statistics:
        size, excess, linear, root = np.moveaxis(cell_sums[..., 0, :], -1, 0)
        variance = np.maximum(linear - root**2, 1e-11 * linear)
        return {"size": size, "total": self.index.n_rows, "excess": excess, "variance": variance}

    def can_screen(self, measure: Measure) -> bool:
        """The variance may come out too low, which only our own measures are known to welcome."""
        is_ours = standard_library().measures[self.kind.name].get(measure.name) is measure
        sure = {"size", "total", "excess", *(["variance"] if is_ours else [])}
        uses = measure.formula.uses | (measure.bound.uses if measure.bound else set())
        return self.baseline == "complement" and uses <= sure

    @outcome_property
    def _event_tally(self) -> Tally:
        return Tally.of_powers(np.array([0, len(self.is_event)]), self.is_event.astype(float))

    @cached_property
    def _mean_time(self) -> Mean:
        """For the papers' measures that ignore censoring."""
        return Mean(self.index, self.text, self.baseline)

    def statistics(self, subgroups: Subgroups) -> Statistics:
        complement = super().statistics(subgroups)
        statistics = turned(
            complement,
            events=lambda _: self.index.tally(self._event_tally, subgroups)[:, 0, 1],
            expected_events=lambda known: known["events"] - complement["excess"],
            of_times=lambda _: self._mean_time.statistics(subgroups),
            **{name: partial(_of_times, name) for name in kinds.MOMENTS},
        )
        if self.baseline == "complement":
            return statistics
        stacked = self._against(self.population, subgroups)
        return turned(statistics, excess=lambda _: stacked[0], variance=lambda _: stacked[1])

    def _against(self, other: LifeTable, subgroups: Subgroups) -> tuple[Floats, Floats]:
        """The log-rank test with shared rows counted on both sides, which makes it conservative."""
        matrix = as_matrix(subgroups)
        step = max(1, _BATCH_COUNTS // len(self.times))
        tests = [
            log_rank(self.life_tables(matrix[start : start + step]), other)
            for start in range(0, max(1, len(matrix)), step)
        ]
        excess, variance = map(np.concatenate, zip(*tests, strict=True))
        return excess, variance

    def chi_squared(self, subgroups: Subgroups) -> Floats:
        """The log-rank statistic against the baseline."""
        if self.baseline == "complement":
            return z_scores(super().statistics(subgroups)) ** 2
        return _chi_squared(*self._against(self.population, subgroups))

    def chi_squared_between(self, subgroup: Subgroup, others: Subgroups) -> Floats:
        """The log-rank statistic of one subgroup against each of the others."""
        return _chi_squared(*self._against(self.life_tables([subgroup]).row(0), others))

    @outcome_property
    def _pooled(self) -> Merged:
        return Merged.of([], *self.index.outcomes.values)

    def _median(self, counts: Ints) -> float:
        """Of all the rows, whatever their strata."""
        if self.is_stratified:
            return self._pooled.timeline.median(self._pooled.life_table(counts))
        return self.timeline.median(self.timeline.life_table(counts))

    def columns(self, subgroups: Subgroups) -> Columns:
        statistics = self.statistics(subgroups)
        everyone = self.index.outcomes.counts
        figures = []
        for subgroup in as_matrix(subgroups):  # One at a time: each holds a count for every time.
            [counts] = self.index.distributions(subgroup[np.newaxis])
            table = self.timeline.life_table(counts)
            baseline = everyone if self.baseline == "population" else everyone - counts
            medians = self._median(counts), self._median(baseline)
            figures.append((*cox(table, self.population.without(table)), *medians))
        log_ratio, error, median, baseline_median = np.reshape(figures, (-1, 4)).T
        return {
            "events": statistics["events"].astype(np.int64),
            "expected_events": statistics["expected_events"],
            "hazard_ratio": np.exp(log_ratio),
            "hazard_ratio_low": np.exp(log_ratio - Z_95 * error),
            "hazard_ratio_high": np.exp(log_ratio + Z_95 * error),
            "median": median,
            "baseline_median": baseline_median,
            "logrank": z_scores(statistics) ** 2,
        }

    @outcome_property
    def scores(self) -> Floats:
        """The event less the cumulative hazard."""
        assert self.tally.weights is not None
        return self.tally.weights[:, 0].copy()

    @outcome_property
    def _rate_tally(self) -> Tally:
        weights = np.zeros((len(self.is_event), 3))
        weights[:, 0], weights[:, 1] = self.is_event, self.is_event - self.scores
        return Tally(self.index.outcomes.stratum_breaks, weights)

    @cached_property
    def contrast(self) -> RateContrast:
        tally = self._rate_tally
        # A twin, since a cycle of references would keep the index in memory.
        return RateContrast(tally, has_own_spread=False, log_rank=self.on(self.index).z_within)

    def z_within(self, subgroup: Subgroup, parts: Sequence[Subgroup]) -> float:
        """The log-rank test of a subgroup against the other rows of the same parts."""
        sums = np.zeros((2, 1))
        for part in parts:
            inside, whole = self.life_tables([subgroup + part]), self.life_tables([part])
            sums += log_rank(inside, whole.without(inside).row(0))
        return float(z_scores({"excess": sums[0], "variance": sums[1]})[0])

    def log_tails(self, subgroups: Subgroups) -> Floats:
        return self.score_distribution.log_p_of(self.index.tally(self.tally, subgroups))


def _of_times(name: str, statistics: Statistics) -> Any:
    return statistics["of_times"][name]


def _chi_squared(excess: Floats, variance: Floats) -> Floats:
    return z_scores({"excess": excess, "variance": variance}) ** 2
