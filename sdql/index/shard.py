"""The rows themselves: codes and bitmaps in memory, and the threads that run kernels on them."""

from __future__ import annotations

from collections.abc import Callable, Sequence
from concurrent.futures import ThreadPoolExecutor
from functools import cached_property, partial
from itertools import pairwise
from typing import Any, Protocol, TypeVar

import numpy as np
from numpy.typing import NDArray

from sdql.arrays import Codes, Flags, Floats, Ints, Words
from sdql.index import kernels
from sdql.index.distinct import Distinct
from sdql.index.intrinsics import LANES
from sdql.index.outcomes import NO_RANK, Ranking, Tally

# Work is measured in words read, of which a core does several in a nanosecond.
_WORTH_A_THREAD = 4_000_000
_BETWEEN_CHECKS = 500_000_000
_WORK_OF_A_ROW = 8
_WORK_OF_A_CODE = 2
_WORK_OF_A_COUNT = 32
_FEWEST_TO_COUNT = 20_000
_BATCH_COUNTS = 1 << 22
# The sums of the parents that share a block must stay in the cache beside it.
_MOST_PARENTS = 256
_LEAST_SPAN = 512
_SPARE_BITS = 1 << 34

_Part = TypeVar("_Part")


class Rows(Protocol):
    """What an index asks of its rows, whether one shard holds them or many. See `Shard`."""

    n_rows: int  # The most that one machine holds.
    is_lean: bool

    def tally(
        self, tally: Tally, parents: Ints, firsts: Ints, n_selectors: int
    ) -> NDArray[Any]: ...

    def lowest_two(self, ranking: Ranking, parents: Ints) -> Ints: ...

    def define_union(self, selector: int, parts: Sequence[int]) -> None: ...

    def define_layers(self, selectors: Sequence[int], subgroups: Ints) -> None: ...

    def shuffler(self, stratum_breaks: Ints, seed: int) -> Callable[[int], Rows]: ...


def sums_by_counting(
    rows: Rows, by_outcome: Tally, tally: Tally, parents: Ints, firsts: Ints, n_selectors: int
) -> Floats:
    """A tally with weights, from the number of rows at each outcome."""
    assert tally.weights is not None
    sums = np.empty((len(parents), n_selectors, len(tally.breaks) - 1, LANES))
    step = max(1, _BATCH_COUNTS // (n_selectors * len(tally.weights)))
    for some in (slice(start, start + step) for start in range(0, len(parents), step)):
        counts = rows.tally(by_outcome, parents[some], firsts[some], n_selectors)
        flat = sums[some].reshape(-1, *sums.shape[2:])
        kernels.weigh(counts.reshape(len(flat), -1), tally.breaks, tally.weights, flat)
    return sums


class Shard:
    """Answers in sums over its own rows. It knows selectors only by their numbers.

    A lean shard saves memory: its cells have no bitmaps, except as unions of one.
    """

    def __init__(
        self,
        codes: Codes,
        distinct: Distinct,
        offsets: Ints,
        is_lean: bool,
        n_threads: int,
        check_in: Callable[[], None],
    ) -> None:
        self.n_rows = len(codes)
        self.is_lean = is_lean
        self._codes = codes
        self._distinct = distinct
        self._n_outcomes = len(distinct.counts)
        self._first_rows = distinct.first_rows
        self._offsets = offsets
        self._n_threads = n_threads
        self._check_in = check_in
        self._word_orders: dict[Ranking, tuple[Ints, Ints]] = {}
        self._n_words = -(-len(codes) // 64)
        # Room for derived selectors. Pages that are never written take no memory.
        n_spare = 64 + min(offsets[-1], _SPARE_BITS // self.n_rows)
        n_bitmaps = n_spare + (64 if is_lean else offsets[-1])
        self._bitmaps = kernels.empty_bitmaps(n_bitmaps, self._n_words)
        if is_lean:
            self.define_union(0, range(offsets[0], offsets[1]))
        else:
            self._sweep(lambda span: kernels.pack(codes, offsets, span, self._bitmaps), codes.size)

    def _sweep(self, task: Callable[[kernels.Span], None], n_codes: int) -> None:
        work = n_codes * _WORK_OF_A_CODE * 4
        self._run(task, self._spans(max(work // _BETWEEN_CHECKS, self._n_threads_for(work))))

    def _n_threads_for(self, work: int) -> int:
        return max(1, min(self._n_threads, work // _WORTH_A_THREAD))

    def _spans(self, n_spans: int) -> list[kernels.Span]:
        step = _LEAST_SPAN * -(-self._n_words // (_LEAST_SPAN * max(n_spans, 1)))
        return [(at, min(at + step, self._n_words)) for at in range(0, self._n_words, step)]

    @cached_property
    def _pool(self) -> ThreadPoolExecutor:
        """Its threads end when the shard is dropped."""
        return ThreadPoolExecutor(self._n_threads)

    def _run(self, task: Callable[[_Part], None], parts: Sequence[_Part]) -> None:
        def checked(part: _Part) -> None:
            self._check_in()
            task(part)

        is_alone = min(len(parts), self._n_threads) == 1
        list(map(checked, parts) if is_alone else self._pool.map(checked, parts))

    def tally(self, tally: Tally, parents: Ints, firsts: Ints, n_selectors: int) -> NDArray[Any]:
        """See `kernels.count` and `kernels.add_up`. Either can stand in for the other."""
        if tally.weights is None:
            if not self.is_lean or n_selectors == 1:
                return self._by_kernel(tally, parents, firsts, n_selectors)
            weighted = Tally.of_powers(tally.breaks, np.zeros(self._n_outcomes))
            return self._by_kernel(weighted, parents, firsts, n_selectors)[..., 0].astype(np.int64)
        counted = self._is_faster_to_count(parents, n_selectors)
        if not counted.any():
            return self._by_kernel(tally, parents, firsts, n_selectors)
        sums = np.empty((len(parents), n_selectors, len(tally.breaks) - 1, LANES))
        by_outcome = Tally(np.arange(len(self._first_rows)))
        sums[counted] = sums_by_counting(
            self, by_outcome, tally, parents[counted], firsts[counted], n_selectors
        )
        sums[~counted] = self._by_kernel(tally, parents[~counted], firsts[~counted], n_selectors)
        return sums

    def _is_faster_to_count(self, parents: Ints, n_selectors: int) -> Flags:
        """Counting takes 64 rows at a step, but every cell and outcome, however few the rows."""
        counting = n_selectors * (self._n_words + _WORK_OF_A_COUNT * self._n_outcomes)
        n_codes = self._codes.shape[1] if n_selectors > 1 else 0
        least_size = counting // (_WORK_OF_A_ROW + 2 * _WORK_OF_A_CODE * n_codes)
        if self.n_rows < max(least_size, _FEWEST_TO_COUNT) or (self.is_lean and n_selectors > 1):
            return np.zeros(len(parents), bool)
        whole = Tally(np.array([0, self._n_outcomes]))
        sizes = self._by_kernel(whole, parents, np.ones(len(parents), np.int64), 1)
        is_large: Flags = sizes[:, 0, 0] > least_size
        return is_large

    def _by_kernel(
        self, tally: Tally, parents: Ints, firsts: Ints, n_selectors: int
    ) -> NDArray[Any]:
        """Threads take different parents, and each goes through the rows in order.

        So no sum depends on the number of threads.
        """
        bounds = self._first_rows[tally.breaks].astype(np.int64)
        shape = (len(parents), n_selectors, len(bounds) - 1)
        result: NDArray[Any]
        kernel: Callable[..., None]
        if tally.weights is None:
            result, kernel = np.zeros(shape, np.int64), partial(kernels.count, self._bitmaps)
            work_each = (self._n_words + 8 * len(bounds)) * (n_selectors + parents.shape[1])
        else:
            keys = self._distinct.sorted_keys
            rows = self._bitmaps, self._codes, self._offsets, keys, tally.weights
            result, kernel = np.zeros((*shape, LANES)), partial(kernels.add_up, *rows)
            n_codes = self._codes.size if n_selectors > 1 else 0
            work_each = len(self._codes) * _WORK_OF_A_ROW // 2 + n_codes * _WORK_OF_A_CODE // 2
        work = work_each * len(parents)
        if work < 2 * _WORTH_A_THREAD:
            self._check_in()
            kernel(bounds, (0, self._n_words), parents, firsts, result)
            return result

        n_threads = self._n_threads_for(work)
        step = min(_MOST_PARENTS, -(-len(parents) // n_threads))

        def task(start: int) -> None:
            some = slice(start, start + step)
            for span in self._spans(step * work_each // _BETWEEN_CHECKS):
                self._check_in()
                kernel(bounds, span, parents[some], firsts[some], result[some])

        self._run(task, range(0, len(parents), step))
        return result

    def lowest_two(self, ranking: Ranking, parents: Ints) -> Ints:
        """See `kernels.lowest_two`."""
        self._check_in()
        keys, ranks = self._distinct.sorted_keys, ranking.ranks
        if ranking not in self._word_orders:
            lowest = np.minimum.reduceat(ranks[keys], np.arange(0, self.n_rows, 64))
            self._word_orders[ranking] = np.argsort(lowest), np.sort(lowest)
        found = np.full((len(parents), 2), NO_RANK)
        kernels.lowest_two(self._bitmaps, keys, ranks, *self._word_orders[ranking], parents, found)
        return found

    def shuffler(self, stratum_breaks: Ints, seed: int) -> Callable[[int], Shard]:
        """Rows start in the order of their codes, so a seed means the same however they came."""
        bounds = self._first_rows[stratum_breaks]
        strata = np.repeat(np.arange(len(bounds) - 1), np.diff(bounds))
        by_codes = np.lexsort([*self._codes.T, strata])

        def shuffled(number: int) -> Shard:
            generator, order = np.random.default_rng([number, seed]), by_codes.copy()
            for start, stop in pairwise(bounds):
                generator.shuffle(order[start:stop])
            rows = self._codes.take(order, axis=0), self._distinct, self._offsets
            return Shard(*rows, self.is_lean, self._n_threads, self._check_in)

        return shuffled

    def _store(self, selector: int, bitmap: Words) -> None:
        if selector >= len(self._bitmaps):
            grown = kernels.empty_bitmaps(2 * selector, self._n_words)
            grown[: len(self._bitmaps)] = self._bitmaps
            self._bitmaps = grown
        self._bitmaps[selector] = bitmap

    def define_union(self, selector: int, parts: Sequence[int]) -> None:
        """The parts are cells of one attribute."""
        if self.is_lean:
            attribute = int(self._offsets.searchsorted(parts[0], side="right")) - 1
            is_wanted, union = np.zeros(256, np.uint64), np.empty_like(self._bitmaps[0])
            is_wanted[np.array(parts) - self._offsets[attribute]] = 1
            codes = self._codes, attribute, is_wanted
            self._sweep(lambda span: kernels.pack_union(*codes, span, union), self.n_rows)
        else:
            union = self._bitmaps[parts[0]].copy()
            for part in parts[1:]:
                union |= self._bitmaps[part]
        self._store(selector, union)

    def define_layers(self, selectors: Sequence[int], subgroups: Ints) -> None:
        """Selector g gets the rows in exactly g subgroups; the last one, in that many or more."""
        layers = np.zeros((len(selectors), self._bitmaps.shape[1]), np.uint64)
        layers[0] = self._bitmaps[0]
        for subgroup in subgroups:
            rising = layers[:-1] & np.bitwise_and.reduce(self._bitmaps[subgroup])
            layers[:-1] ^= rising
            layers[1:] |= rising
        for selector, layer in zip(selectors, layers, strict=True):
            self._store(selector, layer)
