"""The distinct outcomes of the rows studied. Goals work on these, never on rows."""

from __future__ import annotations

from collections.abc import Sequence
from dataclasses import dataclass
from functools import cached_property
from typing import Any

import numpy as np
from numpy.typing import NDArray

from sdql.arrays import Floats, Ints
from sdql.index.kernels import Keys

_WORTH_A_LOOK = 10_000


@dataclass(frozen=True, eq=False)
class Outcomes:
    """One entry for each distinct (stratum, *values), sorted from the highest down.

    Rows are stored in this order. Rows that share an entry are alike to every statistic, so no
    sum depends on the order in which they arrived.
    """

    strata: Ints  # Numbered from 0, ascending.
    values: tuple[NDArray[Any], ...]
    counts: Ints

    def __len__(self) -> int:
        return len(self.counts)

    @cached_property
    def stratum_breaks(self) -> Ints:
        return breaks_of(self.strata)

    @cached_property
    def stratum_sizes(self) -> Ints:
        return np.add.reduceat(self.counts, self.stratum_breaks[:-1])


@dataclass(frozen=True, eq=False)
class Tally:
    """What to add up over a subgroup's rows, apart for each segment between `breaks`.

    `breaks` are positions in `Outcomes`, from 0 to its length. Without weights the result is a
    count. With them it is four sums: of 1, and of the three weights of each row's outcome. A
    fourth weight, if given, adds to the last sum once for each earlier row in the segment.
    """

    breaks: Ints
    weights: Floats | None = None


def breaks_of(*columns: NDArray[Any]) -> Ints:
    """The positions at which any column changes, with both ends.

    >>> breaks_of(np.array([7, 7, 3])).tolist()
    [0, 2, 3]
    """
    changes = np.logical_or.reduce([column[1:] != column[:-1] for column in columns])
    return np.concatenate([[0], np.flatnonzero(changes) + 1, [len(columns[0])]])


def _dense(keys: NDArray[Any], n_possible: int) -> tuple[Keys, int]:
    """Renumber keys from 0 with no gaps, keeping their order."""
    if n_possible > 4 * len(keys) + 256:
        distinct, ranks = np.unique(keys, return_inverse=True)
        return ranks.astype(np.int32), len(distinct)
    occurs = np.zeros(n_possible, np.int32)
    occurs[keys] = 1
    return (np.cumsum(occurs, dtype=np.int32) - 1)[keys], int(occurs.sum())


def _ranks_from_top(column: NDArray[Any]) -> tuple[NDArray[Any], int]:
    if column.dtype == np.uint8:
        return column.max() - column, int(column.max()) + 1
    if len(column) > _WORTH_A_LOOK and 0 <= column.min() <= (top := column.max()) < len(column):
        whole = column.astype(np.int32)
        if (whole == column).all():  # As times often are. They need no sorting.
            return int(top) - whole, int(top) + 1
    distinct, ranks = np.unique(-column, return_inverse=True)
    return ranks, len(distinct)


def _joint_keys(columns: Sequence[NDArray[Any]], n_rows: int) -> tuple[Keys, int]:
    keys, n_keys = np.zeros(n_rows, np.int32), 1
    for column in columns:
        ranks, n_ranks = _ranks_from_top(column)
        joint = ranks if n_keys == 1 else keys * np.int64(n_ranks) + ranks
        keys, n_keys = _dense(joint, n_keys * n_ranks)
    return keys, n_keys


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
        keys, n_keys = _joint_keys(columns, len(columns[0]))
        distinct = tuple(np.empty(n_keys, column.dtype) for column in columns)
        for values, column in zip(distinct, columns, strict=True):
            values[keys] = column
        return cls(distinct, np.bincount(keys, minlength=n_keys)), keys

    @classmethod
    def merged(cls, parts: Sequence[Distinct]) -> tuple[Distinct, list[Keys]]:
        """With the positions among them of each part's own."""
        whole, keys = cls.of(joined([part.columns for part in parts]))
        counts = np.bincount(keys, np.concatenate([part.counts for part in parts]))
        ends = np.cumsum([len(part.counts) for part in parts])
        return cls(whole.columns, counts.astype(np.int64)), np.split(keys, ends[:-1])

    def outcomes(self, n_strata: int) -> Outcomes:
        """The first columns are the strata."""
        stratum_of, _ = _joint_keys(self.columns[:n_strata], len(self.counts))
        return Outcomes(stratum_of.astype(np.int64), self.columns[n_strata:], self.counts)


def joined(batches: Sequence[Sequence[NDArray[Any]]]) -> list[NDArray[Any]]:
    """The columns of several batches of rows, end to end."""
    return [np.concatenate(parts) for parts in zip(*batches, strict=True)]
