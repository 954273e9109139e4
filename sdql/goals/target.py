"""TARGET: subgroups with an unusual share of one class."""

from __future__ import annotations

from dataclasses import dataclass
from typing import Any

import numpy as np
from numpy.typing import NDArray

from sdql.arrays import Flags, Floats, Ints
from sdql.goals import kinds
from sdql.goals.goal import Columns, LazyStatistics, ScoredGoal, outcome_property, turned
from sdql.goals.library import standard_library
from sdql.goals.measure import Statistics
from sdql.goals.risk import Z_95
from sdql.goals.tails import log_hypergeometric_p
from sdql.index.index import Subgroups
from sdql.index.outcomes import Tally

# The odds ratios, in hundredths, at which an effect counts as small, medium and large (Chen,
# Cohen and Chen, "How Big is a Big Odds Ratio?").
_ODDS_RATIO_STEPS = (168, 347, 671)
_MEASURES_AS_COLUMNS = ("confidence", "lift", "wracc", "info_gain", "accuracy")


def odds_ratio_range(concordant: float, discordant: float) -> int:
    """1 to 4, for an odds ratio of concordant / discordant. Exact on Python's integers."""
    return 1 + sum(100 * concordant > step * discordant for step in _ODDS_RATIO_STEPS)


def _wilson_interval(positives: Floats, sizes: Floats) -> Columns:
    with np.errstate(all="ignore"):
        margin = Z_95 * np.sqrt(positives * (sizes - positives) / sizes + Z_95**2 / 4)
    centre, scale = positives + Z_95**2 / 2, sizes + Z_95**2
    return {
        "confidence_low": (centre - margin) / scale,
        "confidence_high": (centre + margin) / scale,
    }


@dataclass(eq=False)
class Target(ScoredGoal):
    kind = kinds.TARGET

    label: str
    in_class: Flags  # For each distinct outcome. At most one in each stratum is in the class.

    @outcome_property
    def tally(self) -> Tally:
        """Three segments in each stratum: before the class, the class, and after it."""
        outcomes = self.index.outcomes
        firsts = outcomes.stratum_breaks[:-1]
        starts, ends = firsts.copy(), firsts.copy()
        positions = np.flatnonzero(self.in_class)
        strata = outcomes.strata[positions]
        starts[strata], ends[strata] = positions, positions + 1
        return Tally(np.append(np.column_stack([firsts, starts, ends]), len(outcomes)))

    def by_stratum(self, counts: Ints) -> tuple[Ints, Ints]:
        """The sizes and the positives in `tally`'s counts, with the stratum as the last axis."""
        return counts[..., 0::3] + counts[..., 1::3] + counts[..., 2::3], counts[..., 1::3]

    @outcome_property
    def _totals(self) -> tuple[Floats, Floats]:
        sizes, positives = self.by_stratum(self.index.tally(self.tally, [()])[0])
        return sizes.astype(float), positives.astype(float)

    @outcome_property
    def total_positives(self) -> int:
        return int(self._totals[1].sum())

    def statistics_of(self, sums: NDArray[Any]) -> Statistics:
        sizes, positives = self.by_stratum(sums)
        totals, total_positives = self._totals
        shares = total_positives / totals

        def variance(_: Statistics) -> Any:
            if self.baseline == "population":
                return sizes @ (shares * (1 - shares))
            # Pearson's test for one table, and Mantel and Haenszel's for several.
            divisors = np.maximum(totals - self.is_stratified, 1)
            return (sizes * (totals - sizes)) @ (shares * (1 - shares) / divisors)

        return LazyStatistics(
            size=lambda _: sizes.sum(-1, float),
            positives=lambda _: positives.sum(-1, float),
            total=lambda _: float(self.index.n_rows),
            total_positives=lambda _: float(self.total_positives),
            excess=lambda _: ((positives * totals - sizes * total_positives) / totals).sum(-1),
            variance=variance,
        )

    def opposite(self, statistics: Statistics) -> Statistics:
        return turned(
            super().opposite(statistics),
            positives=lambda _: statistics["size"] - statistics["positives"],
            total_positives=lambda _: statistics["total"] - statistics["total_positives"],
        )

    def columns(self, subgroups: Subgroups) -> Columns:
        counts = self.index.tally(self.tally, subgroups)
        statistics = self.statistics_of(counts)
        sizes, positives = self.by_stratum(counts)
        totals, total_positives = self._totals
        # Mantel and Haenszel's odds ratio, which for one stratum is the plain one.
        weights = totals[0] / totals
        concordant = (positives * (totals - total_positives - sizes + positives)) @ weights
        discordant = ((sizes - positives) * (total_positives - positives)) @ weights
        with np.errstate(all="ignore"):
            odds_ratios = concordant / discordant
        measures = standard_library().measures[self.kind.name]
        return {
            "target": [self.label] * len(counts),
            "positives": positives.sum(-1),
            **_wilson_interval(statistics["positives"], statistics["size"]),
            "odds_ratio": odds_ratios,
            "or_range": list(map(odds_ratio_range, concordant.tolist(), discordant.tolist())),
            **{name: measures[name].formula(statistics) for name in _MEASURES_AS_COLUMNS},
        }

    @outcome_property
    def scores(self) -> Floats:
        totals, total_positives = self._totals
        return self.in_class - self.index.outcomes.spread(total_positives / totals)

    def log_tails(self, subgroups: Subgroups) -> Floats:
        counts = self.index.tally(self.tally, subgroups)
        sizes, positives = self.by_stratum(counts)
        if self.is_stratified:
            excess = self.statistics_of(counts)["excess"]
            corrected = np.sign(excess) * np.maximum(np.abs(excess) - 0.5, 0)  # Counts are whole.
            return np.array(list(map(self.score_distribution.log_p, corrected, sizes)))
        totals = (self.total_positives, self.index.n_rows)
        pairs = zip(positives[:, 0].tolist(), sizes[:, 0].tolist(), strict=True)
        return np.array([log_hypergeometric_p(*pair, *totals) for pair in pairs])
