"""Finds the distinct outcomes of some rows, and each row's place among them."""

from __future__ import annotations

from collections.abc import Sequence
from dataclasses import dataclass
from functools import cached_property
from hashlib import sha256
from typing import Any

import numpy as np
from numpy.typing import NDArray

from sdql.arrays import Ints, Keys
from sdql.index.outcomes import Outcomes, breaks_of
from sdql.index.sorting import unique

# With fewer rows than this for each distinct outcome, the outcomes are many.
ROWS_FOR_AN_OUTCOME = 16
# From this many rows on, narrower keys are worth compiling a kernel for.
_MANY_ROWS = 1 << 24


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
