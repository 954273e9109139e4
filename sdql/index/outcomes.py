"""The distinct outcomes of the rows studied. Goals work on these, never on rows."""

from __future__ import annotations

from dataclasses import dataclass
from functools import cached_property
from typing import Any, TypeVar

import numpy as np
from numpy.typing import NDArray

from sdql.arrays import Floats, Ints, Keys

NO_RANK = 2**63 - 1

_Number = TypeVar("_Number", bound=np.number[Any])


@dataclass(frozen=True, eq=False)
class Outcomes:
    """One entry for each distinct (stratum, *values), sorted from the highest down.

    Rows are stored in this order. Rows that share an entry are alike to every statistic, so no
    sum depends on the order in which they arrived.
    """

    stratum_breaks: Ints
    values: tuple[NDArray[Any], ...]
    counts: Ints

    def __len__(self) -> int:
        return len(self.counts)

    def are_those_of(self, other: Outcomes) -> bool:
        mine, theirs = ((each.stratum_breaks, each.counts, *each.values) for each in (self, other))
        return all(map(np.array_equal, mine, theirs))

    def spread(self, by_stratum: NDArray[_Number]) -> NDArray[_Number]:
        """For each outcome, its stratum's value."""
        return np.repeat(by_stratum, np.diff(self.stratum_breaks))

    @property
    def strata(self) -> Ints:
        """Numbered from 0, ascending."""
        return self.spread(np.arange(len(self.stratum_sizes)))

    @cached_property
    def stratum_sizes(self) -> Ints:
        return np.add.reduceat(self.counts, self.stratum_breaks[:-1])


@dataclass(frozen=True, eq=False)
class Tally:
    """What to add up over a subgroup's rows, apart for each segment between `breaks`.

    `breaks` are positions in `Outcomes`, from 0 to its length. Without weights the result is a
    count. With them it is four sums: of 1, and of the three weights of each row's outcome. A
    fourth weight, if given, adds to the last sum once for each earlier row in the segment. A lone
    weight stands for itself, its square and its cube.
    """

    breaks: Ints
    weights: Floats | None = None

    @classmethod
    def of_powers(cls, breaks: Ints, values: Floats) -> Tally:
        return cls(breaks, np.ascontiguousarray(values).reshape(-1, 1))

    def among(self, positions: Keys) -> Tally:
        """For rows that have only these outcomes."""
        weights = None if self.weights is None else self.weights[positions]
        return Tally(positions.searchsorted(self.breaks), weights)


@dataclass(frozen=True, eq=False)
class Ranking:
    """Another order of the outcomes, in which some may tie."""

    ranks: Ints

    def among(self, positions: Keys) -> Ranking:
        return Ranking(self.ranks[positions])


def breaks_of(*columns: NDArray[Any]) -> Ints:
    """The positions at which any column changes, with both ends.

    >>> breaks_of(np.array([7, 7, 3])).tolist()
    [0, 2, 3]
    """
    changes = np.logical_or.reduce([column[1:] != column[:-1] for column in columns])
    return np.concatenate([[0], np.flatnonzero(changes) + 1, [len(columns[0])]])
