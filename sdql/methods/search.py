"""What every method is handed, and what it hands back."""

from __future__ import annotations

import math
import time
from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass, field
from fractions import Fraction

from sdql.arrays import Flags, Floats, Ints
from sdql.goals.goal import Goal
from sdql.goals.multiplicity import SearchSpace
from sdql.index.index import Index, Subgroup
from sdql.methods.options import UNLIMITED


@dataclass(frozen=True)
class Finding:
    goal: Goal
    subgroup: Subgroup  # One selector for each column, in the order in which they print.
    quality: float
    extras: Mapping[str, object] = field(default_factory=dict)  # For the method's own columns.


@dataclass(frozen=True)
class Bounds:
    """The sizes and lengths that a subgroup may have."""

    min_size: int = 1
    max_size: int = UNLIMITED
    min_length: int = 1
    max_length: int = UNLIMITED

    def allow(self, size: float, length: int) -> bool:
        return (
            self.min_size <= size <= self.max_size and self.min_length <= length <= self.max_length
        )


def rows_in(share: float, n_rows: int) -> int:
    """The fewest rows that make up a share, free of binary rounding.

    >>> rows_in(0.07, 100)
    7
    """
    return math.ceil(Fraction(repr(share)) * n_rows)


Recut = Callable[[Sequence[int], Mapping[int, Ints]], tuple["Search", Mapping[str, int]]]


@dataclass
class Search:
    index: Index
    goals: Sequence[Goal]  # One for each class, or just one.
    space: SearchSpace
    fixed: frozenset[int]  # The attributes that every description must constrain.
    bounds: Bounds  # From HAVING.
    # The rest of HAVING, if there is more to it than `bounds`. Slow: ask about many at once.
    having: Callable[[Sequence[Finding]], Flags] | None
    limit: int | None
    seed: int
    deadline: float  # On the clock of `time.monotonic`.
    note: Callable[[str], None]
    report: Callable[[float | None], None]
    # recut(attributes, ranks) reads the rows again, for a search on only those attributes, with
    # some of them cut at the given ranks. It also gives how many distinct values those have.
    recut: Recut | None = None
    recuttable: frozenset[int] = frozenset()
    timed_out: bool = False
    # A method that finds nothing says why.
    why_empty: str = "none passed the method's tests"

    def out_of_time(self, fraction_done: float | None = None) -> bool:
        """Methods ask this often, and on a yes return the best that they have."""
        self.report(fraction_done)
        self.timed_out = time.monotonic() > self.deadline
        return self.timed_out

    @property
    def min_length(self) -> int:
        return max(self.bounds.min_length, len(self.fixed))

    def may_report(self, sizes: Floats | Ints, lengths: Ints | int) -> Flags:
        """Whether descriptions that took the FIX columns first are complete and within bounds."""
        fits: Flags = (sizes >= self.bounds.min_size) & (sizes <= self.bounds.max_size)
        return fits & (lengths >= self.min_length) & (lengths <= self.bounds.max_length)

    def min_size(self, min_coverage: float) -> int:
        return max(self.bounds.min_size, rows_in(min_coverage, self.index.n_rows))
