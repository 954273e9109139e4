"""Conditions as runs of neighbouring cells, whose sums follow from those of the cells."""

from __future__ import annotations

from collections.abc import Sequence
from typing import Any

import numpy as np
from numpy.typing import NDArray

from sdql.arrays import Ints
from sdql.index.index import Index


def numbered_runs(index: Index, runs: Sequence[Ints]) -> tuple[Ints, Ints, Ints]:
    """From each attribute's runs of codes to every run's attribute, start and stop among cells."""
    attributes = np.repeat(np.arange(len(runs)), list(map(len, runs)))
    starts, stops = np.concatenate(runs).T + index.offsets[attributes]
    return attributes, starts, stops


def run_sums(cells: NDArray[Any], starts: Ints, stops: Ints) -> NDArray[Any]:
    """From parent × cell × … to … × parent × run.

    >>> run_sums(np.array([[2, 3, 4]]), np.array([0, 1]), np.array([2, 3])).tolist()
    [[5, 7]]
    """
    by_sum = cells.transpose(*range(2, cells.ndim), 0, 1)
    if (stops - starts == 1).all():
        return np.asarray(by_sum.take(starts, -1))
    first = starts.min()
    running = np.zeros((*by_sum.shape[:-1], cells.shape[1] - first + 1), cells.dtype)
    by_sum[..., first:].cumsum(-1, out=running[..., 1:])
    sums: NDArray[Any] = running.take(stops - first, -1)
    sums -= running.take(starts - first, -1)
    return sums


def some_sums(sums: NDArray[Any], positions: Ints) -> NDArray[Any]:
    """Candidate × …, for these flat positions in the parent × run of `run_sums`.

    In memory the candidates stay the last axis, so arithmetic on each sum runs in one long loop.
    """
    some = sums.reshape(*sums.shape[:-2], -1).take(positions, -1)
    return some.transpose(-1, *range(some.ndim - 1))
