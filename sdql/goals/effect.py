"""EFFECT: subgroups in which a treatment works better or worse than it does in the other rows.

Each side's effect comes with its own variance, so a column that only foretells the outcome makes
no interaction. The outcome's first value says whether the row was treated.
"""

from __future__ import annotations

from abc import abstractmethod
from collections.abc import Sequence
from dataclasses import dataclass
from functools import cached_property
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from sdql.arrays import Flags, Floats, Ints
from sdql.goals import kinds
from sdql.goals.contrast import weaker
from sdql.goals.goal import Columns, Goal, LazyStatistics, outcome_property, z_scores
from sdql.goals.mean import Sample
from sdql.goals.measure import Statistics
from sdql.goals.prognosis import risk_groups
from sdql.goals.risk import Z_95, Merged, cox
from sdql.goals.tails import log_normal_p
from sdql.index.index import Index, Subgroup, Subgroups, as_matrix
from sdql.index.outcomes import Tally

# What each arm needs, inside the subgroup and outside it, before an interaction is believed.
FEWEST_ROWS = 10
FEWEST_EVENTS = 5


class Estimate(NamedTuple):
    """An effect on the scale of the test, and its variance. NaN where it cannot be had."""

    value: Floats
    variance: Floats

    def interaction(self, other: Estimate) -> Statistics:
        """Weighted by its precision, so that interactions add up over parts of the table."""
        with np.errstate(all="ignore"):
            precision = 1 / (self.variance + other.variance)
            excess = (self.value - other.value) * precision
        is_known = np.isfinite(excess)
        return {
            "excess": np.where(is_known, excess, 0),
            "variance": np.where(is_known, precision, 0),
        }


@dataclass(eq=False)
class Effect(Goal):
    kind = kinds.EFFECT

    @outcome_property
    def is_treated(self) -> Flags:
        is_treated: Flags = self.index.outcomes.values[0] == 1
        return is_treated

    @property
    @abstractmethod
    def weights(self) -> Floats: ...

    @abstractmethod
    def cautious(self, treated: Floats, controls: Floats) -> Estimate:
        """The estimate that a search ranks by, from each arm's sums as (…, stratum, lane)."""

    @abstractmethod
    def reported(self, subgroups: Subgroups) -> tuple[Estimate, Estimate]:
        """The textbook estimates, inside each subgroup and outside it."""

    def shown(self, values: Floats) -> Floats:
        return values

    @outcome_property
    def tally(self) -> Tally:
        """Two segments in each stratum: the treated, then the controls."""
        outcomes = self.index.outcomes
        starts = outcomes.stratum_breaks[:-1]
        middles = starts + np.add.reduceat(self.is_treated, starts, dtype=np.int64)
        return Tally(np.append(np.column_stack([starts, middles]), len(outcomes)), self.weights)

    @outcome_property
    def _totals(self) -> Floats:
        totals: Floats = self.index.tally(self.tally, [()])[0]
        return totals

    def _estimate(self, sums: Floats) -> Estimate:
        treated, controls = _arms(sums)
        with np.errstate(all="ignore"):
            value, variance = self.cautious(treated, controls)
        # Only strata with both arms compare anything.
        compared = (treated[..., 0] > 0) & (controls[..., 0] > 0)
        smaller = np.minimum(*((arm[..., 0] * compared).sum(-1) for arm in (treated, controls)))
        return Estimate(value, np.where(smaller >= FEWEST_ROWS, variance, np.nan))

    def _interaction(self, inside: Floats, whole: Floats) -> Statistics:
        return self._estimate(inside).interaction(self._estimate(whole - inside))

    def statistics_of(self, sums: NDArray[Any]) -> Statistics:
        treated, controls = (arm[..., 0].sum(-1) for arm in _arms(sums))
        return LazyStatistics(
            size=lambda _: treated + controls,
            treated=lambda _: treated,
            controls=lambda _: controls,
            total=lambda _: self.index.n_rows,
            interaction=lambda _: self._interaction(sums, self._totals),
            excess=lambda known: known["interaction"]["excess"],
            variance=lambda known: known["interaction"]["variance"],
        )

    @property
    def contrast(self) -> Effect:
        return self

    def z_scores(self, inside: Floats, whole: Floats) -> Floats:
        parts = self._interaction(inside, whole)
        return z_scores({name: values.sum(-1) for name, values in parts.items()})

    def rechecked(self, z_score: float, subgroup: Subgroup, parts: Sequence[Subgroup]) -> float:
        return z_score

    def levels(self, inside: Floats, whole: Floats) -> Floats:
        """Pooled over the parts, and with no least size: one value may hold few rows."""
        with np.errstate(all="ignore"):
            own, overall = (self.cautious(*_arms(sums.sum(-3))).value for sums in (inside, whole))
        return np.nan_to_num(own - overall, posinf=1e300, neginf=-1e300)

    def columns(self, subgroups: Subgroups) -> Columns:
        statistics = self.statistics(subgroups)
        inside, outside = self.reported(subgroups)
        margin = Z_95 * np.sqrt(inside.variance)
        return {
            "treated": statistics["treated"].astype(np.int64),
            "controls": statistics["controls"].astype(np.int64),
            "effect": self.shown(inside.value),
            "effect_low": self.shown(inside.value - margin),
            "effect_high": self.shown(inside.value + margin),
            "baseline_effect": self.shown(outside.value),
        }

    def log_p_values(self, subgroups: Subgroups) -> Floats:
        inside, outside = self.reported(subgroups)
        return log_normal_p(z_scores(inside.interaction(outside)))

    def log_tails(self, subgroups: Subgroups) -> Floats:
        return log_normal_p(z_scores(self.statistics(subgroups)))


def _arms(sums: Floats) -> tuple[Floats, Floats]:
    return sums[..., 0::2, :], sums[..., 1::2, :]


@dataclass(eq=False)
class Difference(Effect):
    """The difference in means, or in the share of a class. Strata get Mantel-Haenszel's weights."""

    values: Floats  # For each distinct outcome.

    @outcome_property
    def weights(self) -> Floats:
        centre = np.average(self.values, weights=self.index.outcomes.counts)
        centred: Floats = self.values - centre
        return centred.reshape(-1, 1)

    @outcome_property
    def _overall_variance(self) -> float:
        return float(Sample.of(self._totals).variance(0))

    def _difference(self, arms: tuple[Sample, Sample], variances: list[Any]) -> Estimate:
        treated, controls = arms
        weights = treated.sizes * controls.sizes / np.maximum(treated.sizes + controls.sizes, 1)
        weights = weights / weights.sum(-1, keepdims=True)
        parts = [(weights**2 / np.maximum(arm.sizes, 1)).sum(-1) for arm in arms]
        value = (weights * (treated.means - controls.means)).sum(-1)
        return Estimate(value, parts[0] * variances[0] + parts[1] * variances[1])

    def cautious(self, treated: Floats, controls: Floats) -> Estimate:
        """A small arm's spread is often far too low by chance, and a search would find those.

        So no arm's variance is taken to be below that of its side as a whole, and each is drawn
        towards the whole table's by the worth of a few rows.
        """
        arms = Sample.of(treated), Sample.of(controls)
        side = Sample.of(treated + controls).variance(0)
        variances = []
        for arm in arms:
            own = np.fmax(arm.variance(0), side)
            variances.append(own + np.maximum(self._overall_variance, own) * 4 / arm.degrees)
        return self._difference(arms, variances)

    def reported(self, subgroups: Subgroups) -> tuple[Estimate, Estimate]:
        def estimate(sums: Floats) -> Estimate:
            treated, controls = map(Sample.of, _arms(sums))
            noise = 1e-12 * self._totals[:, 2].sum()
            with np.errstate(all="ignore"):
                variances = [treated.variance(noise), controls.variance(noise)]
                return self._difference((treated, controls), variances)

        sums = self.index.tally(self.tally, subgroups)
        return estimate(sums), estimate(self._totals - sums)


@dataclass(eq=False)
class HazardRatio(Effect):
    """The outcome's values are (treated, time, censored)."""

    @cached_property
    def _plain(self) -> _CoxModel:
        return _CoxModel(self.index, [()])

    @cached_property
    def _by_risk(self) -> _CoxModel | None:
        groups = risk_groups(self.index, self.tally)
        return _CoxModel(self.index, groups) if len(groups) > 1 else None

    @outcome_property
    def weights(self) -> Floats:
        merged, outcomes = self._plain.merged, self.index.outcomes
        at_risk, events = merged.life_table(outcomes.counts)
        hazard = merged.timeline.up_to_each_time(events / at_risk)[merged.positions]
        return np.column_stack([outcomes.values[2] == 0, hazard, np.zeros(len(hazard))])

    def cautious(self, treated: Floats, controls: Floats) -> Estimate:
        """Observed over expected events in one arm, against the other. Unlike Cox's, it adds up."""
        events, expected = (
            [arm[..., lane].sum(-1) for arm in (treated, controls)] for lane in (1, 2)
        )
        if self.is_stratified:  # Mantel and Haenszel's rate ratio.
            both = np.maximum(treated[..., 2] + controls[..., 2], 1e-300)
            ratio = (treated[..., 1] * controls[..., 2] / both).sum(-1)
            ratio /= (controls[..., 1] * treated[..., 2] / both).sum(-1)
        else:
            ratio = (events[0] + 0.5) * expected[1] / ((events[1] + 0.5) * expected[0])
        enough = np.minimum(*events) >= FEWEST_EVENTS
        return Estimate(np.log(ratio), np.where(enough, 1 / events[0] + 1 / events[1], np.nan))

    def reported(self, subgroups: Subgroups) -> tuple[Estimate, Estimate]:
        return self._plain.estimates(subgroups)

    def log_tails(self, subgroups: Subgroups) -> Floats:
        """Mixing high and low risks draws a hazard ratio towards 1, and more so on one side.

        On a large table that passes for an interaction. So it must hold among like risks too.
        """
        log_tails = super().log_tails(subgroups)
        if self._by_risk is None:
            return log_tails
        return np.maximum(log_tails, log_normal_p(self._by_risk.z_scores(subgroups)))

    def rechecked(self, z_score: float, subgroup: Subgroup, parts: Sequence[Subgroup]) -> float:
        if self._by_risk is None or len(parts) > 1:
            return z_score
        return weaker(z_score, self._by_risk.z_scores([subgroup], parts[0])[0])

    def shown(self, values: Floats) -> Floats:
        return np.exp(values)


class _CoxModel:
    """The treatment's hazard ratio, with a baseline hazard for each stratum and group of rows."""

    def __init__(self, index: Index, groups: Sequence[Subgroup]) -> None:
        self._index, self._groups = index, groups
        self._occurring = group, outcome = np.nonzero(index.distributions(groups))
        treated, times, censored = (values[outcome] for values in index.outcomes.values)
        self._arms = treated == 1, treated == 0
        self.merged = Merged.of([group, index.outcomes.strata[outcome]], times, censored)

    def _counts(self, selectors: Sequence[int]) -> Ints:
        pieces = [(*selectors, *group) for group in self._groups]
        return self._index.distributions(pieces)[self._occurring]

    def z_scores(self, subgroups: Subgroups, within: Subgroup = ()) -> Floats:
        inside, outside = self.estimates(subgroups, within)
        return z_scores(inside.interaction(outside))

    def estimates(self, subgroups: Subgroups, within: Subgroup = ()) -> tuple[Estimate, Estimate]:
        """Inside each subgroup, and in the other rows of `within`."""
        fits, whole = [], self._counts(within)
        for subgroup in as_matrix(subgroups).tolist():
            inside = self._counts(subgroup)
            for counts in (inside, whole - inside):
                fits.append(cox(*(self.merged.life_table(counts * arm) for arm in self._arms)))
        log_ratios, errors = np.reshape(fits, (-1, 2, 2)).T
        return Estimate(log_ratios[0], errors[0] ** 2), Estimate(log_ratios[1], errors[1] ** 2)
