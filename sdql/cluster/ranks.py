"""A column's sorted numbers over all shares, exactly as one machine would have them.

Few distinct values are merged here. Many stay on the workers, each of which takes one range of
them, and the cut rules ask for the handful that they look at.
"""

from __future__ import annotations

from collections.abc import Callable, Sequence
from dataclasses import dataclass, replace
from functools import partial
from itertools import pairwise
from typing import Any

import numpy as np
from numpy.typing import NDArray

from sdql.arrays import Ints
from sdql.cluster.share import Share
from sdql.cluster.workers import Task, Workers
from sdql.index.numbers import Numbers, Side, first_of_each, read_ascending, without_nans

_MOST_SENT = 1 << 16
_SAMPLE_SIZE = 256


@dataclass(frozen=True)
class _Runs:
    """Distinct values, ascending."""

    values: NDArray[Any]
    starts: Ints  # The number of rows below each, and last the number of all.
    n_nans: int = 0

    def __sizeof__(self) -> int:
        return self.values.nbytes + self.starts.nbytes

    def between(self, bounds: NDArray[Any], number: int) -> _Runs:
        low, high = [0, *self.values.searchsorted(bounds), len(self.values)][number : number + 2]
        return _Runs(self.values[low:high], self.starts[low : high + 1] - self.starts[low])

    def summary(self) -> tuple[_Runs | None, NDArray[Any], int]:
        sample = self.values[:: len(self.values) // _SAMPLE_SIZE + 1].copy()
        return (self if len(self.values) <= _MOST_SENT else None), sample, self.n_nans

    def sizes(self) -> tuple[int, int]:
        return len(self.values), int(self.starts[-1])

    def rows_below(self, values: NDArray[Any], side: Side) -> Ints:
        return self.starts[self.values.searchsorted(values, side)]

    def at(self, ranks: Ints) -> NDArray[Any]:
        return self.values[self.starts.searchsorted(ranks, "right") - 1]


def runs_of(share: Share, number: str, table: str) -> _Runs:
    with share.opened() as workspace:
        ascending = read_ascending(workspace, number, share.own(table), share.n_rows)
    values = without_nans(ascending)
    starts = np.flatnonzero(first_of_each(values))
    return _Runs(values[starts], np.append(starts, len(values)), len(ascending) - len(values))


def _merged(*parts: _Runs) -> _Runs:
    values = np.concatenate([part.values for part in parts])
    order = values.argsort(kind="stable")
    counts = np.concatenate([np.diff(part.starts) for part in parts])[order]
    firsts = np.flatnonzero(first_of_each(values[order]))
    starts = np.append(0, counts.cumsum())[np.append(firsts, len(values))]
    return _Runs(values[order[firsts]], starts)


@dataclass(frozen=True)
class _Ranked:
    """Stands for the sorted array. Its pieces are ranges of the values, from the lowest up."""

    ask: Callable[[Sequence[Callable[[_Runs], Any]]], list[Any]]  # A question for each piece.
    bounds: Ints  # Each piece's first rank, and last the number of rows.
    window: range

    def __len__(self) -> int:
        return len(self.window)

    def __getitem__(self, at: Any) -> Any:
        if isinstance(at, slice):
            return replace(self, window=self.window[at])
        ranks, order = np.unique(np.ravel(at) + self.window.start, return_inverse=True)
        own = (ranks[(low <= ranks) & (ranks < high)] - low for low, high in pairwise(self.bounds))
        found = np.concatenate(self.ask([partial(_Runs.at, ranks=each) for each in own]))
        return found[order].reshape(np.shape(at))[()]

    def searchsorted(self, values: Any, side: Side = "left") -> Any:
        question = partial(_Runs.rows_below, values=values, side=side)
        below = sum(self.ask([question] * (len(self.bounds) - 1)))
        return np.clip(below - self.window.start, 0, len(self))


def agreed_numbers(workers: Workers, shares: Sequence[Task]) -> Numbers:
    """From the tasks of `runs_of`."""
    summaries = workers.results([workers.start(_Runs.summary, share) for share in shares])
    whole, samples, n_nans = zip(*summaries, strict=True)
    if all(whole):
        runs = _merged(*whole)
        ask, sizes, few = partial(_ask_here, runs), [runs.sizes()], runs.values
    else:
        pieces = _by_range(workers, shares, np.sort(np.concatenate(samples)))
        ask, few = partial(_ask_workers, workers, pieces), samples[0][:0]
        sizes = ask([_Runs.sizes] * len(pieces))
    n_distinct, n_rows = zip(*sizes, strict=True)
    values = _Ranked(ask, np.cumsum([0, *n_rows]), range(sum(n_rows)))
    return Numbers(values, sum(n_distinct), few, sum(n_nans))


def _by_range(workers: Workers, shares: Sequence[Task], sample: NDArray[Any]) -> list[Task]:
    bounds = sample[np.arange(1, len(shares)) * len(sample) // len(shares)]
    pieces = []
    for place in range(len(shares)):
        cut = partial(_Runs.between, bounds=bounds, number=place)
        parts = [workers.start(cut, share) for share in shares]
        pieces.append(workers.start(_merged, *parts, place=place))
    return pieces


def _ask_here(runs: _Runs, questions: Sequence[Callable[[_Runs], Any]]) -> list[Any]:
    return [question(runs) for question in questions]


def _ask_workers(
    workers: Workers, pieces: Sequence[Task], questions: Sequence[Callable[[_Runs], Any]]
) -> list[Any]:
    return workers.results(list(map(workers.start, questions, pieces)))
