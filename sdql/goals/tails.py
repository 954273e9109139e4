"""Two-sided tail probabilities, as natural logarithms so that they never underflow."""

from __future__ import annotations

import math
from dataclasses import dataclass
from itertools import pairwise

import numpy as np

from sdql.arrays import Codes, Floats, Ints
from sdql.index.intrinsics import kernel
from sdql.index.outcomes import Outcomes, breaks_of

_LOG_2 = math.log(2)
_HISTOGRAM_BINS = 256
# Beyond this, erfc underflows, and its expansion is exact to twelve digits.
_FAR_OUT = 37.0


def _log_normal_tail(z: float) -> float:
    if z < _FAR_OUT:
        return math.log(math.erfc(z / math.sqrt(2)) / 2)
    series = 1 - z**-2 + 3 * z**-4 - 15 * z**-6 + 105 * z**-8
    return -z * z / 2 - math.log(z * math.sqrt(2 * math.pi) / series)


def chi_squared_p(statistic: float) -> float:
    """On one degree of freedom. A plain probability, for comparing with a level."""
    return math.erfc(math.sqrt(statistic / 2))


def log_normal_p(z_scores: Floats) -> Floats:
    return np.array([_LOG_2 + _log_normal_tail(abs(z)) for z in z_scores.tolist()], float)


def log_student_p(t_statistics: Floats, degrees: Floats) -> Floats:
    from scipy.special import stdtr  # Slow to import, and only means need it.

    with np.errstate(all="ignore"):
        log_p = np.log(2 * stdtr(degrees, -np.abs(t_statistics)))
        # Where that underflows, this term of the density is a bound on it.
        bound = -(degrees - 1) / 2 * np.log1p(t_statistics**2 / degrees)
    return np.where(np.isnan(log_p), 0.0, np.where(np.isneginf(log_p), bound, log_p))


def student_margin(deviations: Floats, sizes: Floats) -> Floats:
    """Half the width of a mean's 95% interval."""
    from scipy.special import stdtrit

    with np.errstate(all="ignore"):
        margins: Floats = stdtrit(sizes - 1, 0.975) * deviations / np.sqrt(sizes)
    return margins


def _log_choose(n: int, k: int) -> float:
    return math.lgamma(n + 1) - math.lgamma(k + 1) - math.lgamma(n - k + 1)


def log_hypergeometric_p(hits: int, size: int, total_hits: int, total: int) -> float:
    """Twice the chance that `size` rows drawn at random have a count of hits this far out."""
    if hits * total < size * total_hits:
        hits, total_hits = size - hits, total - total_hits
    misses = total - total_hits
    first = _log_choose(total_hits, hits) + _log_choose(misses, size - hits)
    # Terms more than ten standard deviations further out add nothing.
    steps = np.arange(hits, min(size, total_hits, hits + 5 * math.isqrt(size) + 50), dtype=float)
    ratios = (total_hits - steps) * (size - steps) / ((steps + 1) * (misses - size + steps + 1))
    one_sided = first - _log_choose(total, size) + math.log1p(np.cumprod(ratios).sum())
    return min(0.0, _LOG_2 + one_sided)


@dataclass(frozen=True, eq=False)
class ScoreDistribution:
    """The rows' scores, centred within each stratum, as a fine histogram."""

    scores: Floats
    counts: Floats
    breaks: Ints  # Where each stratum starts.

    @classmethod
    def of(cls, scores: Floats, outcomes: Outcomes) -> ScoreDistribution:
        if len(scores) <= 2 * _HISTOGRAM_BINS:
            return cls(scores, outcomes.counts.astype(float), outcomes.stratum_breaks)
        bins = _bins(scores, outcomes)
        totals, counts = np.zeros((2, len(outcomes.stratum_sizes), _HISTOGRAM_BINS))
        for stratum, ends in enumerate(pairwise(outcomes.stratum_breaks)):
            own = slice(*ends)
            weights = outcomes.counts[own].astype(float)
            np.add.at(counts[stratum], bins[own], weights)
            weights *= scores[own]
            np.add.at(totals[stratum], bins[own], weights)
        strata, _ = filled = np.nonzero(counts)
        return cls(totals[filled] / counts[filled], counts[filled], breaks_of(strata))

    def log_p_of(self, sums: Floats) -> Floats:
        """`log_p` for each subgroup of a tally by strata whose first weight is the score."""
        return np.array(list(map(self.log_p, sums[..., 1].sum(-1), sums[..., 0])))

    def log_p(self, excess: float, sizes: Ints) -> float:
        """Twice the chance that random rows, `sizes` from each stratum, sum to this far out.

        This is Skovgaard's double saddlepoint, in Barndorff-Nielsen's form.
        """
        scale = math.copysign(float(np.abs(self.scores).max()) or 1.0, excess)
        root, slope, log_bound, log_least = _saddlepoint(
            self.scores / scale, self.counts, self.breaks, sizes.astype(float), excess / scale
        )
        if root > 0.5 and slope > 0:  # Near the centre the correction is 0/0.
            root += math.log(slope / root) / root
        # At the very end of the range there is no saddlepoint, but Chernoff's bound holds.
        one_sided = max(min(_log_normal_tail(root), log_bound), log_least)
        return min(0.0, _LOG_2 + one_sided)


def _bins(scores: Floats, outcomes: Outcomes) -> Codes:
    """Even steps in asinh are fine near the centre and keep outliers apart."""
    stretched = np.abs(scores)
    stretched *= outcomes.counts
    typical = stretched.sum() / outcomes.stratum_sizes.sum() or 1.0
    np.arcsinh(np.multiply(scores, 4 / typical, out=stretched), out=stretched)
    stretched -= stretched.min()
    stretched *= (_HISTOGRAM_BINS - 1) / (stretched.max() or 1.0)
    return stretched.astype(np.uint8)


@kernel
def _saddlepoint(
    scores: Floats, counts: Floats, breaks: Ints, sizes: Floats, excess: float
) -> tuple[float, float, float, float]:
    """Minimise Σ log(1 + exp(s·score + t)) − s·excess − Σ t·size, with one t for each stratum.

    Returns the signed root, the standardised slope, and bounds on the log tail from above and
    below. Strata that lie wholly inside or outside the subgroup are constant, and left out.
    """
    n_strata = len(sizes)
    shifts, steps = np.zeros(n_strata), np.zeros(n_strata)
    means, spreads = np.zeros(n_strata), np.zeros(n_strata)
    log_subsets = 0.0
    for g in range(n_strata):
        total = 0.0
        for i in range(breaks[g], breaks[g + 1]):
            total += counts[i]
        if 0 < sizes[g] < total:
            shifts[g] = math.log(sizes[g] / (total - sizes[g]))
            spreads[g] = sizes[g] * (total - sizes[g]) / total
            log_subsets += math.lgamma(total + 1) - math.lgamma(sizes[g] + 1)
            log_subsets -= math.lgamma(total - sizes[g] + 1)

    # Newton's method. A step that does not descend is halved.
    tilt = tilt_step = start = log_determinant = 0.0
    lowest, reach = math.inf, 1.0
    gaps = np.zeros(n_strata)
    for _ in range(200):
        s = tilt + reach * tilt_step
        value, gradient, curvature, log_ratio = -s * excess, -excess, 0.0, 0.0
        for g in range(n_strata):
            if spreads[g] == 0:
                continue
            t = shifts[g] + reach * steps[g]
            drawn, weight, first, second = 0.0, 1e-300, 0.0, 0.0
            for i in range(breaks[g], breaks[g + 1]):
                x = s * scores[i] + t
                small = math.exp(-abs(x))
                share = counts[i] * (1.0 if x > 0 else small) / (1 + small)
                spread = counts[i] * small / (1 + small) ** 2
                value += counts[i] * (max(x, 0.0) + math.log1p(small))
                drawn += share
                gradient += share * scores[i]
                weight += spread
                first += spread * scores[i]
                second += spread * scores[i] ** 2
            value -= t * sizes[g]
            means[g], gaps[g] = first / weight, (drawn - sizes[g]) / weight
            gradient -= means[g] * (drawn - sizes[g])
            curvature += second - first * means[g]
            log_ratio += math.log(weight / spreads[g])
        if not value <= lowest:
            reach /= 2
            if reach < 1e-9:
                break
            continue
        if lowest == math.inf:
            start = value
        gain, lowest, tilt = lowest - value, value, s
        log_determinant = log_ratio + math.log(max(curvature, 1e-300))
        if gain < 1e-9 or curvature < 1e-200:
            break
        tilt_step = -gradient / curvature
        for g in range(n_strata):
            shifts[g] += reach * steps[g]
            steps[g] = -gaps[g] - means[g] * tilt_step
        reach = 1.0
    root = math.sqrt(2 * (start - lowest))
    return root, tilt * math.exp(log_determinant / 2), lowest - log_subsets, -log_subsets
