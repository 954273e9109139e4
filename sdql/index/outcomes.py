"""The distinct outcomes of the rows studied. Goals work on these, never on rows."""

from __future__ import annotations

from collections.abc import Sequence
from dataclasses import dataclass
from functools import cached_property
from hashlib import sha256
from typing import Any, TypeVar

import numpy as np
from numpy.typing import NDArray

from sdql.arrays import Floats, Ints, Keys
from sdql.index.sorting import unique

NO_RANK = 2**63 - 1
# With fewer rows than this for each distinct outcome, the outcomes are many.
ROWS_FOR_AN_OUTCOME = 16
# From this many rows on, narrower keys are worth compiling a kernel for.
_MANY_ROWS = 1 << 24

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


def sort_outcomes(
    strata: Sequence[NDArray[Any]], values: Sequence[NDArray[Any]]
) -> tuple[Outcomes, Keys]:
    """The distinct outcomes, and each row's position among them."""
    distinct, keys = Distinct.of([*strata, *values])
    return distinct.outcomes(len(strata)), keys


@dataclass(frozen=True, eq=False)
class Distinct:
    """The distinct rows of some columns, in the order of `Outcomes`. Those of parts can merge."""

    columns: tuple[NDArray[Any], ...]
    counts: Ints

    @classmethod
    def of(cls, columns: Sequence[NDArray[Any]]) -> tuple[Distinct, Keys]:
        """With each row's position among them."""
        values, counts, keys = unique(columns[0])
        distinct = [values]
        for column in columns[1:]:
            values, pairs = _paired(keys, len(counts), column)
            pairs, counts, keys = unique(pairs)
            earlier, own = np.divmod(-pairs, len(values))
            distinct = [*(each[earlier] for each in distinct), values[own]]
        return cls(tuple(distinct), counts), keys

    @classmethod
    def merged(cls, parts: Sequence[Distinct]) -> tuple[Distinct, list[Keys]]:
        """With the positions among them of each part's own."""
        by_column = zip(*(part.columns for part in parts), strict=True)
        whole, keys = cls.of(list(map(np.concatenate, by_column)))
        counts = np.bincount(keys, np.concatenate([part.counts for part in parts]))
        ends = np.cumsum([len(part.counts) for part in parts])
        return cls(whole.columns, counts.astype(np.int64)), np.split(keys, ends[:-1])

    @cached_property
    def first_rows(self) -> Keys:
        """Where each one's rows start once they are sorted, and last where they all end."""
        rows = np.zeros(len(self.counts) + 1, np.int32)
        rows[1:] = self.counts
        return np.cumsum(rows, dtype=np.int32, out=rows)

    @cached_property
    def sorted_keys(self) -> Keys:
        """Each sorted row's position among them."""
        is_narrow = len(self.counts) <= 1 << 16 and self.first_rows[-1] > _MANY_ROWS
        kind: Any = np.uint16 if is_narrow else np.int32
        return np.repeat(np.arange(len(self.counts), dtype=kind), self.counts)

    def outcomes(self, n_strata: int) -> Outcomes:
        """The first columns are the strata."""
        strata = self.columns[:n_strata]
        breaks = breaks_of(*strata) if strata else np.array([0, len(self.counts)])
        return Outcomes(breaks, self.columns[n_strata:], self.counts)


def _paired(keys: Keys, n_keys: int, column: NDArray[Any]) -> tuple[NDArray[Any], NDArray[Any]]:
    """The column's distinct values, and for each row a number that falls with both its keys."""
    values, _, own_keys = unique(column)
    kind: Any = np.int32 if n_keys * len(values) < 1 << 31 else np.int64
    pairs = keys.astype(kind)
    pairs *= -len(values)
    pairs -= own_keys
    return values, pairs


class Sorter:
    """`Distinct.of` for rows that may be read again, when they mostly come in the same order."""

    def __init__(self) -> None:
        self._known: dict[tuple[bytes, ...], tuple[Distinct, Keys]] = {}

    def __call__(self, columns: Sequence[NDArray[Any]]) -> tuple[Distinct, Keys]:
        known = self._known.get(_digest(columns)) if self._known else None
        distinct, keys = known or Distinct.of(columns)
        if not known and len(distinct.counts) * ROWS_FOR_AN_OUTCOME > len(keys):
            self._known = {_digest(columns): (distinct, keys)}
        return distinct, keys


def _digest(columns: Sequence[NDArray[Any]]) -> tuple[bytes, ...]:
    return tuple(sha256(column.data).digest() for column in columns)
