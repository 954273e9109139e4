"""The rows themselves: codes and bitmaps in memory, and the threads that run kernels on them."""

from __future__ import annotations

from collections.abc import Callable, Iterator, Sequence
from concurrent.futures import ThreadPoolExecutor
from itertools import pairwise
from typing import Any

import numpy as np
from numpy.typing import NDArray

from sdql.arrays import Codes, Ints, Words
from sdql.index import kernels
from sdql.index.intrinsics import LANES
from sdql.index.outcomes import Tally

# Work is measured in words read. A task is long enough to be worth a thread, and short enough
# that an interrupt is seen at once.
_LEAST_TASK = 2_000_000
_MOST_TASK = 200_000_000
_WORDS_PER_SUM = 16


class Shard:
    """Answers in sums over its own rows. It knows selectors only by their numbers."""

    def __init__(
        self,
        codes: Codes,
        outcome_counts: Ints,
        offsets: Ints,
        n_threads: int,
        check_in: Callable[[], None],
    ) -> None:
        self._codes = codes
        self._outcome_counts = outcome_counts
        self._first_rows = np.concatenate([[0], np.cumsum(outcome_counts)])
        self._keys: kernels.Keys | None = None
        self._offsets = offsets
        self._n_threads = n_threads
        self._check_in = check_in
        self._n_words = -(-len(codes) // 64)
        # Room for derived selectors. Pages that are never written take no memory.
        self._bitmaps: Words = np.empty((2 * offsets[-1] + 64, self._n_words), np.uint64)
        self._in_tasks(
            lambda part: kernels.pack(codes, offsets, part.start, part.stop, self._bitmaps),
            self._n_words,
            work_each=_WORDS_PER_SUM * 64 * codes.shape[1],
        )

    def _in_tasks(self, run: Callable[[slice], None], n_items: int, work_each: int) -> None:
        work = n_items * work_each
        self._check_in()
        if work < 2 * _LEAST_TASK or n_items == 1:
            return run(slice(0, n_items))
        n_tasks = max(min(4 * self._n_threads, work // _LEAST_TASK), work // _MOST_TASK)
        step = -(-n_items // n_tasks)

        def task(start: int) -> None:
            self._check_in()
            run(slice(start, min(start + step, n_items)))

        with ThreadPoolExecutor(self._n_threads) as pool:
            list(pool.map(task, range(0, n_items, step)))
        return None

    def tally(self, tally: Tally, parents: Ints, firsts: Ints, n_selectors: int) -> NDArray[Any]:
        """See `kernels.count` and `kernels.add_up`."""
        bounds = self._first_rows[tally.breaks]
        shape = (len(parents), n_selectors, len(bounds) - 1)
        work_each = (self._n_words + len(bounds)) * (n_selectors + parents.shape[1])
        bitmaps, weights = self._bitmaps, tally.weights
        if weights is None:
            counts = np.zeros(shape, np.int64)
            self._in_tasks(
                lambda at: kernels.count(bitmaps, bounds, parents[at], firsts[at], counts[at]),
                len(parents),
                work_each,
            )
            return counts

        if self._keys is None:
            outcomes = np.arange(len(self._outcome_counts), dtype=np.int32)
            self._keys = np.repeat(outcomes, self._outcome_counts)
        rows = (bitmaps, self._codes, self._offsets, self._keys, weights, bounds)
        sums = np.zeros((*shape, LANES))
        self._in_tasks(
            lambda at: kernels.add_up(*rows, parents[at], firsts[at], sums[at]),
            len(parents),
            work_each * _WORDS_PER_SUM,
        )
        return sums

    def shuffles(self, stratum_breaks: Ints, seed: int) -> Iterator[Shard]:
        """Rows start in the order of their codes, so a seed means the same however they came."""
        generator = np.random.default_rng(seed)
        bounds = self._first_rows[stratum_breaks]
        strata = np.repeat(np.arange(len(bounds) - 1), np.diff(bounds))
        order = np.lexsort([*self._codes.T, strata])
        while True:
            for start, stop in pairwise(bounds):
                generator.shuffle(order[start:stop])
            rows = self._codes.take(order, axis=0), self._outcome_counts, self._offsets
            yield Shard(*rows, self._n_threads, self._check_in)

    def _store(self, selector: int, bitmap: Words) -> None:
        if selector >= len(self._bitmaps):
            grown = np.empty((2 * selector, self._n_words), np.uint64)
            grown[: len(self._bitmaps)] = self._bitmaps
            self._bitmaps = grown
        self._bitmaps[selector] = bitmap

    def define_union(self, selector: int, parts: Sequence[int]) -> None:
        union = self._bitmaps[parts[0]].copy()
        for part in parts[1:]:
            union |= self._bitmaps[part]
        self._store(selector, union)

    def define_layers(self, selectors: Sequence[int], subgroups: Ints) -> None:
        """Selector g gets the rows in exactly g subgroups; the last one, in that many or more."""
        layers = np.zeros((len(selectors), self._n_words), np.uint64)
        layers[0] = self._bitmaps[0]
        for subgroup in subgroups:
            rising = layers[:-1] & np.bitwise_and.reduce(self._bitmaps[subgroup])
            layers[:-1] ^= rising
            layers[1:] |= rising
        for selector, layer in zip(selectors, layers, strict=True):
            self._store(selector, layer)
