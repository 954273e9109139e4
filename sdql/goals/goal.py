"""What every goal gives to the methods and to the result table."""

from __future__ import annotations

from abc import ABC, abstractmethod
from collections.abc import Callable, Iterator, Mapping, Set
from dataclasses import dataclass, replace
from functools import cached_property
from typing import Any, ClassVar, Self, TypeVar

import numpy as np
from numpy.typing import NDArray

from sdql.arrays import Floats, Ints
from sdql.goals.contrast import Contrast, ScoreContrast
from sdql.goals.kinds import Kind
from sdql.goals.measure import Measure, Statistics
from sdql.goals.tails import ScoreDistribution, log_normal_p
from sdql.index.index import Index, Subgroups
from sdql.index.outcomes import Tally

# A result column's value for each subgroup, by its name. NaN becomes NULL.
Columns = dict[str, Any]
_Value = TypeVar("_Value")
_LAST_KEPT_BIT = 1 << 23  # Of a number's 53, this leaves 30.


class LazyStatistics(Mapping[str, Any]):
    """Works out each statistic when a measure first asks for it."""

    def __init__(self, **recipes: Callable[[Statistics], Any]) -> None:
        self._recipes = recipes
        self._values: dict[str, Any] = {}

    def __getitem__(self, name: str) -> Any:
        if name not in self._values:
            with np.errstate(all="ignore"):
                self._values[name] = self._recipes[name](self)
        return self._values[name]

    def __iter__(self) -> Iterator[str]:
        return iter(self._recipes)

    def __len__(self) -> int:
        return len(self._recipes)


class outcome_property(cached_property[_Value]):  # noqa: N801 (Named as decorators are.)
    """A cached property that depends on the outcomes alone, so `Goal.on` can keep it."""


@dataclass(eq=False)
class Goal(ABC):
    """One question about the rows of an index. TARGET makes one of these for each class."""

    kind: ClassVar[Kind]

    index: Index
    text: str  # The goal as SDQL, with its class, baseline and strata.
    baseline: str

    def on(self, index: Index) -> Self:
        """The same question on the same outcomes, with other columns or with the rows shuffled."""
        assert index.outcomes is self.index.outcomes
        twin = replace(self, index=index)
        for name, value in vars(self).items():
            if isinstance(getattr(type(self), name, None), outcome_property):
                setattr(twin, name, value)
        return twin

    @property
    def is_stratified(self) -> bool:
        return len(self.index.outcomes.stratum_sizes) > 1

    @property
    @abstractmethod
    def tally(self) -> Tally:
        """What to add up over a subgroup's rows."""

    @abstractmethod
    def statistics_of(self, sums: NDArray[Any]) -> Statistics:
        """The statistics that follow from `tally`'s sums, whatever their leading axes."""

    def statistics(self, subgroups: Subgroups) -> Statistics:
        return self.statistics_of(self.index.tally(self.tally, subgroups))

    # Screening: one pass over a parent's rows gives sums for every cell, and adding those up gives
    # them for every range and set of values.

    def cell_sums(self, parents: Subgroups, first_attributes: Ints, uses: Set[str]) -> NDArray[Any]:
        """`uses` names the statistics that will be asked of them."""
        return self.index.tally_cells(self.tally, parents, first_attributes)

    def hopeful_statistics(self, cell_sums: NDArray[Any]) -> Statistics:
        """From `cell_sums` added up over cells. They score no lower than the true statistics."""
        return self.statistics_of(cell_sums)

    def can_screen(self, measure: Measure) -> bool:
        """Whether `hopeful_statistics` keeps its promise for this measure."""
        return True

    def opposite(self, statistics: Statistics) -> Statistics:
        """The statistics with high and low swapped, so that one measure serves both directions."""
        return turned(statistics, excess=lambda _: -statistics["excess"])

    @abstractmethod
    def columns(self, subgroups: Subgroups) -> Columns:
        """The result columns of this kind of goal, and those that only VALIDATE shows."""

    def log_p_values(self, subgroups: Subgroups) -> Floats:
        """The plain two-sided test."""
        return log_normal_p(z_scores(self.statistics(subgroups)))

    @abstractmethod
    def log_tails(self, subgroups: Subgroups) -> Floats:
        """A two-sided test that stays valid far out in the tail, and for small subgroups."""

    @property
    @abstractmethod
    def contrast(self) -> Contrast: ...


class ScoredGoal(Goal):
    """A goal that gives each row a score, so that a subgroup's `excess` is the sum of its rows'."""

    has_own_spread: ClassVar[bool] = False

    @property
    @abstractmethod
    def scores(self) -> Floats:
        """For each distinct outcome. They add up to 0 within each stratum."""

    @outcome_property
    def score_distribution(self) -> ScoreDistribution:
        return ScoreDistribution.of(self.scores, self.index.outcomes)

    @outcome_property
    def contrast(self) -> Contrast:
        tally = Tally.of_powers(self.index.outcomes.stratum_breaks, self.scores)
        return ScoreContrast(tally, self.has_own_spread)


def turned(statistics: Statistics, **recipes: Callable[[Statistics], Any]) -> Statistics:
    """The same statistics, but for the ones given."""

    def unchanged(name: str) -> Callable[[Statistics], Any]:
        return lambda _: statistics[name]

    return LazyStatistics(**{name: unchanged(name) for name in statistics} | recipes)


def z_scores(statistics: Statistics) -> Floats:
    """0 where there is nothing to compare."""
    variance = statistics["variance"]
    scores: Floats = statistics["excess"] / np.sqrt(np.where(variance > 0, variance, np.inf))
    return scores


def settled(scores: Floats) -> Floats:
    """Scores rounded to nine digits, for ranking: rounding in a sum must not decide a tie.

    >>> settled(np.array([0.1 + 0.2, -np.inf])).tolist() == [*settled(np.array([0.3])), -np.inf]
    True
    """
    bits = np.asarray(scores, float).view(np.int64) + _LAST_KEPT_BIT // 2
    return (bits & -_LAST_KEPT_BIT).view(float)
