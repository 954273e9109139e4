"""Survival arithmetic on life tables: the numbers at risk and the events at each event time."""

from __future__ import annotations

import math
from collections.abc import Sequence
from dataclasses import dataclass
from typing import NamedTuple

import numpy as np

from sdql.arrays import Codes, Flags, Floats, Ints, Keys
from sdql.index.distinct import sort_outcomes
from sdql.index.intrinsics import kernel
from sdql.index.outcomes import breaks_of

Z_95 = 1.959963984540054
_ROUGH_POINTS = 4


class LifeTable(NamedTuple):
    """One entry for each event time of the whole table, on the last axis."""

    at_risk: Ints
    events: Ints

    def without(self, other: LifeTable) -> LifeTable:
        return LifeTable(self.at_risk - other.at_risk, self.events - other.events)

    def row(self, number: int) -> LifeTable:
        return LifeTable(self.at_risk[number], self.events[number])


@dataclass(frozen=True, eq=False)
class Timeline:
    """Turns counts of distinct outcomes into life tables.

    Within each stratum the outcomes run from the latest time down, and at one time the censored
    rows come before the events. So at an event, the rows at risk are all rows so far.
    """

    times: Floats
    event_positions: Ints
    stratum_starts: Ints  # For each event, the first position of its stratum.
    stratum_ends: Ints  # For each outcome, the position after its stratum.

    @classmethod
    def of(cls, strata: Ints, times: Floats, is_event: Flags) -> Timeline:
        positions, breaks = np.flatnonzero(is_event), breaks_of(strata)
        return cls(times[positions], positions, breaks[strata[positions]], breaks[1:][strata])

    def up_to_each_time(self, terms: Floats) -> Floats:
        """For each outcome, the sum of the terms at its stratum's event times up to its own."""
        spread = np.zeros(len(self.stratum_ends) + 1)
        spread[self.event_positions] = terms
        running = np.cumsum(spread[::-1])[::-1]
        return running[:-1] - running[self.stratum_ends]

    def life_table(self, counts: Ints) -> LifeTable:
        running = np.zeros((*counts.shape[:-1], counts.shape[-1] + 1), np.int64)
        np.cumsum(counts, axis=-1, out=running[..., 1:])
        at_risk = running.take(self.event_positions + 1, axis=-1)
        if self.stratum_starts.any():
            at_risk -= running.take(self.stratum_starts, axis=-1)
        return LifeTable(at_risk, counts.take(self.event_positions, axis=-1))

    def median(self, table: LifeTable) -> float:
        """The first time at which the Kaplan-Meier curve is at most a half. For one stratum."""
        hazards = table.events / np.maximum(table.at_risk, 1)
        halved = np.cumprod(1 - hazards[::-1]) <= 0.5 + 1e-11
        return float(self.times[::-1][halved.argmax()]) if halved.any() else math.nan


@dataclass(frozen=True, eq=False)
class Merged:
    """A timeline that no longer tells some outcomes apart, such as those of different strata."""

    timeline: Timeline
    positions: Keys  # Each outcome's place on it.

    @classmethod
    def of(cls, strata: Sequence[Ints], times: Floats, censored: Codes) -> Merged:
        merged, positions = sort_outcomes(strata, [times, censored])
        return cls(Timeline.of(merged.strata, merged.values[0], merged.values[1] == 0), positions)

    def life_table(self, counts: Ints) -> LifeTable:
        return self.timeline.life_table(np.bincount(self.positions, counts).astype(np.int64))


@kernel
def log_rank(first: LifeTable, second: LifeTable) -> tuple[Floats, Floats]:
    """Observed minus expected events of each of many samples against one other, with variances."""
    excess, variance = np.zeros(len(first.at_risk)), np.zeros(len(first.at_risk))
    for sample in range(len(excess)):
        gaps = spreads = 0.0
        for time in range(len(second.at_risk)):
            own, other = float(first.at_risk[sample, time]), float(second.at_risk[time])
            own_events, other_events = first.events[sample, time], second.events[time]
            at_risk, events = own + other, own_events + other_events
            if own and other:
                gaps += (own_events * other - other_events * own) / at_risk
                spreads += events * (at_risk - events) * own * other / (at_risk**2 * (at_risk - 1))
        excess[sample], variance[sample] = gaps, spreads
    return excess, variance


@kernel
def cox(first: LifeTable, second: LifeTable) -> tuple[float, float]:
    """The log hazard ratio of one sample to another, by Efron's method, and its standard error.

    The ratio is infinite, and its error NaN, if one sample has no event while both are at risk.
    """
    observed = others = 0
    for time in range(len(first.at_risk)):
        if first.at_risk[time] and second.at_risk[time]:
            observed += first.events[time]
            others += second.events[time]
    if not observed or not others:
        return (math.inf if observed else -math.inf if others else math.nan), math.nan

    rough, _ = _newton(first, second, observed, 0.0, min(observed + others, _ROUGH_POINTS))
    return _newton(first, second, observed, rough, observed + others)


@kernel
def _newton(
    first: LifeTable, second: LifeTable, observed: int, log_ratio: float, most_points: int
) -> tuple[float, float]:
    """Efron has a term for each tied event. A few points among them come close, and sooner."""
    low, high, information = -math.inf, math.inf, 0.0
    for _ in range(100):
        ratio, expected, information = math.exp(log_ratio), 0.0, 0.0
        for time in range(len(first.at_risk)):
            tied = first.events[time] + second.events[time]
            if tied and first.at_risk[time] and second.at_risk[time]:
                n_points = min(tied, most_points)
                weight, gap = tied / n_points, 1 / n_points
                start = (gap - 1 / tied) / 2
                for point in range(n_points):
                    gone = start + point * gap
                    own = ratio * (first.at_risk[time] - first.events[time] * gone)
                    share = own / (own + second.at_risk[time] - second.events[time] * gone)
                    expected += weight * share
                    information += weight * share * (1 - share)
        step = min(max((observed - expected) / information, -2.0), 2.0)
        if abs(step) < 1e-7:  # The next step would be its square.
            return log_ratio + step, 1 / math.sqrt(information)
        low, high = (log_ratio, high) if step > 0 else (low, log_ratio)
        log_ratio = log_ratio + step if low < log_ratio + step < high else (low + high) / 2
    return log_ratio, 1 / math.sqrt(information)
