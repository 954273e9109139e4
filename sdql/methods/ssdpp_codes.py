"""SSD++'s code lengths, in bits: what a condition costs, and what a subgroup saves on the data."""

from __future__ import annotations

import math
from abc import ABC, abstractmethod
from collections.abc import Iterator, Sequence
from itertools import combinations
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from sdql.arrays import Floats, Ints
from sdql.goals.goal import Goal
from sdql.goals.target import Target
from sdql.index.attribute import Attribute
from sdql.index.binning import Sorted
from sdql.index.index import Index
from sdql.index.outcomes import Ranking, Tally

N_BINS = 6
BATCH_VALUES = 1 << 20
_LOG_E = math.log2(math.e)


def integer_bits(k: int) -> float:
    """Rissanen's universal code.

    >>> round(integer_bits(1), 4), round(integer_bits(4), 4)
    (1.5186, 4.5186)
    """
    bits, term = math.log2(2.865064) * (k > 0), float(k)
    while term > 1:
        term = math.log2(term)
        bits += term
    return bits


# Conditions


def _quantile_positions(n_values: int, n_bins: int) -> Ints:
    """For each quantile, the two positions whose values it is the mean of."""
    scaled = np.arange(1, n_bins) * (n_values - 1)
    return np.column_stack([scaled // n_bins, -(-scaled // n_bins)])


def midpoint_quantiles(values: Sorted, n_bins: int) -> list[int]:
    """The cut rule. Where every quantile is the least value, it cuts just above that."""
    cuts = values.searchsorted(values[_quantile_positions(len(values), n_bins)[:, 1]])
    return sorted({*cuts.tolist()} - {0}) or [int(values.searchsorted(values[0], side="right"))]


def _quantile_cuts(sizes: Ints) -> list[int]:
    """The ordered cell that each distinct quantile starts, counted from 0.

    Distinct quantiles may part the rows in the same place, and the code pays for each of them.
    """
    cells = np.cumsum(sizes).searchsorted(_quantile_positions(sizes.sum(), N_BINS), side="right")
    return list(np.unique(cells, axis=0)[:, 1].tolist())


def conditions_on(attribute: Attribute, sizes: Ints) -> Iterator[tuple[int, int, float]]:
    """Each condition's first code, the code after its last, and its cost."""
    first, end = attribute.ordered.start, attribute.ordered.stop
    if end - first < 2:
        n_values = len(attribute.cells) + attribute.has_rest
        yield from ((code, code + 1, math.log2(n_values)) for code in range(len(attribute.cells)))
        return
    cuts, edges = [first + cut for cut in _quantile_cuts(sizes[first:end])], range(first + 1, end)
    has_upper_sides = len(cuts) > 1
    # The edges of a BIN clause all count, as do those of a rare flag that no quantile reaches.
    needs_every_edge = attribute.is_binned or end - first > N_BINS or cuts == [first]
    if needs_every_edge and not (has_upper_sides and set(edges) <= set(cuts)):
        cuts, has_upper_sides = list(edges), True
    # The chances of one bound and of two share out what the universal code leaves for more.
    lead = (2 ** -integer_bits(1) - 2 ** -integer_bits(2)) / 2
    halves = [(first, cut) for cut in cuts] + [(cut, end) for cut in cuts if has_upper_sides]
    for ranges, chance in ((halves, 0.5 + lead), (list(combinations(cuts, 2)), 0.5 - lead)):
        yield from ((low, high, math.log2(len(ranges) / chance)) for low, high in ranges)


# Data


class Summary(NamedTuple):
    """Some rows' outcomes: the goal that they stand out for, and its mean and spread there."""

    goal: Goal
    mean: float
    std: float


class Code(ABC):
    """The savings of subgroups that get an outcome distribution of their own."""

    tallies: list[Tally]

    @abstractmethod
    def ceilings(self, sums: Sequence[NDArray[Any]]) -> tuple[Ints, Floats]:
        """Usages, and savings or a bound on them, from each tally's sums on a leading axis."""

    @abstractmethod
    def summary(self, subgroups: Ints) -> Summary:
        """Of the only subgroup given."""


def log_complexities(n_classes: int, most_rows: int) -> Floats:
    """log C(K, n), the regret of the normalised maximum likelihood code, for each n from 0."""
    n = np.maximum(np.arange(most_rows + 1.0), 1)
    root = np.sqrt(n * math.pi / 2)
    # Szpankowski's series for two classes. It is good to nine digits beyond the exact values.
    ratios = (
        root * (1 + 1 / (12 * n) + 1 / (288 * n**2)) + 2 / 3 - 4 / (135 * n) + 8 / (2835 * n**2)
    )
    few = n[:256, None]
    ratios[:256] = 1 + np.cumprod(1 - np.arange(256) / few, axis=1).sum(1)
    bits = np.zeros(len(n))
    for k in range(1, n_classes):
        bits[1:] += np.log2(ratios[1:])
        ratios = 1 + n / (k * ratios)
    return bits


class Classes(Code):
    """Nominal targets. Their ceilings are the savings themselves."""

    def __init__(self, index: Index, goals: Sequence[Target]) -> None:
        self._index, self._goals, outcomes = index, goals, index.outcomes
        self.tallies = [Tally(np.arange(len(outcomes) + 1))]
        # For each class of each target column, the outcomes that have it.
        columns = [
            [np.flatnonzero(values == value) for value in np.unique(values)]
            for values in outcomes.values
        ]
        self._classes = [members for column in columns for members in column]
        self._row_bits = [
            -math.log2(outcomes.counts[c].sum() / index.n_rows) for c in self._classes
        ]
        n = np.arange(index.n_rows + 1)
        self._n_log_n = n * np.log2(np.maximum(n, 1))
        self._by_usage = len(columns) * self._n_log_n + sum(
            log_complexities(len(column), index.n_rows) for column in columns
        )

    def ceilings(self, sums: Sequence[NDArray[Any]]) -> tuple[Ints, Floats]:
        [counts] = sums
        usages = counts.sum(0)
        savings = -self._by_usage.take(usages)
        for members, row_bits in zip(self._classes, self._row_bits, strict=True):
            in_class = counts[members].sum(0) if len(members) > 1 else counts[members[0]]
            savings += self._n_log_n.take(in_class) + in_class * row_bits
        return usages, savings

    def summary(self, subgroups: Ints) -> Summary:
        [distribution] = self._index.distributions(subgroups)
        commonest = max(self._goals, key=lambda goal: distribution[goal.in_class].sum())
        share = float(distribution[commonest.in_class].sum() / distribution.sum())
        return Summary(commonest, share, math.nan)


class _Nearness:
    """Finds subgroups' values nearest to 0."""

    def __init__(self, index: Index, scores: Floats) -> None:
        distinct, positions = np.unique(scores, return_inverse=True)
        order = np.argsort(np.abs(distinct).round(12), kind="stable")
        self._index = index
        self._by_rank = np.append(distinct[order], np.nan)
        self._ranking = Ranking(np.argsort(order)[positions])

    def nearest_two(self, subgroups: Ints) -> Floats:
        """Two distinct values, each for every subgroup. The second is NaN if there is only one."""
        return self._by_rank.take(self._index.lowest_two(self._ranking, subgroups).T, mode="clip")


class Normals(Code):
    """Numeric targets, each in standard deviations from its mean.

    A subgroup's code is primed with its two distinct values nearest the mean. No sum tells which
    they are, so `ceilings` assumes the best pair and `savings` looks them up.
    """

    def __init__(self, index: Index, goals: Sequence[Goal]) -> None:
        from scipy.special import gammaln

        self._index, self._goals = index, goals
        outcomes = index.outcomes
        self.tallies, self._nearness = [], []
        for values in outcomes.values:
            deviations = values - np.average(values, weights=outcomes.counts)
            z = deviations / math.sqrt(np.average(deviations**2, weights=outcomes.counts))
            self.tallies.append(Tally.of_powers(np.array([0, len(outcomes)]), z))
            self._nearness.append(_Nearness(index, z))
        n = np.maximum(np.arange(index.n_rows + 3), 1)
        self._by_usage = n / 2 - 1 + _LOG_E * gammaln(n / 2) - np.log2(n + 1) / 2
        self._best_priming = self._priming(1, -1)  # One deviation to either side of the mean.

    def _gain(self, n: Any, squares: Any, spread: Any) -> Any:
        """The cost of n values under the table's normal, less that under their own."""
        with np.errstate(all="ignore"):
            return self._by_usage[n] + _LOG_E * squares / 2 - n / 2 * np.log2(spread)

    def ceilings(self, sums: Sequence[NDArray[Any]]) -> tuple[Ints, Floats]:
        usages = sums[0][0].astype(np.int64)
        noise = 1e-15 * self._index.n_rows * self._index.n_cells
        savings = np.zeros(usages.shape)
        for _, total, squares, _ in sums:
            spread = np.maximum(squares - total**2 / np.maximum(usages, 1) - noise, 1e-300)
            savings += self._gain(usages, squares, spread) - self._best_priming
        return usages, savings

    def shortfalls(self, subgroups: Ints) -> Floats:
        """How far each ceiling is too high for having assumed the best pair."""
        primings = [self._priming(*each.nearest_two(subgroups)) for each in self._nearness]
        shortfalls: Floats = (np.array(primings) - self._best_priming).sum(0)
        return shortfalls

    def _priming(self, a: Any, b: Any) -> Any:
        return self._gain(2, a**2 + b**2, (a - b) ** 2 / 2)

    def savings(self, subgroups: Ints) -> Floats:
        """-inf where a target is constant."""
        savings = self._by_target(subgroups).sum(0)
        return np.where(np.isfinite(savings), savings, -np.inf)

    def _by_target(self, subgroups: Ints) -> Floats:
        savings = []
        for tally, nearness in zip(self.tallies, self._nearness, strict=True):
            usages, total, squares, _ = self._index.tally(tally, subgroups)[:, 0].T
            a, b = nearness.nearest_two(subgroups)
            spread = np.maximum(squares - total**2 / usages, (a - b) ** 2 / 2)  # Despite rounding.
            gain = self._gain(usages.astype(np.int64), squares, spread)
            savings.append(gain - self._priming(a, b))
        return np.array(savings)

    def summary(self, subgroups: Ints) -> Summary:
        [distribution] = self._index.distributions(subgroups)
        target = int(self._by_target(subgroups).argmax())
        values = self._index.outcomes.values[target]
        mean = float(np.average(values, weights=distribution))
        std = math.sqrt(np.average((values - mean) ** 2, weights=distribution))
        return Summary(self._goals[target], mean, std)
