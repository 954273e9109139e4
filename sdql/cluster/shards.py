"""An index's rows on a cluster: a shard on each worker, and their sums added up here.

Definitions of selectors wait in a log and travel with the next tally. A shard that Dask has rebuilt
or moved knows none of them, says so, and is sent the whole log.
"""

from __future__ import annotations

from collections.abc import Callable, Sequence
from dataclasses import dataclass, field, fields, replace
from functools import cached_property, partial
from itertools import count
from typing import Any

import numpy as np
from distributed import get_worker
from numpy.typing import NDArray

from sdql.arrays import Codes, Ints, Keys
from sdql.cluster.share import Share
from sdql.cluster.workers import Task, Workers
from sdql.errors import Error
from sdql.index.build import read_sorted
from sdql.index.distinct import Distinct
from sdql.index.encoding import Encoding
from sdql.index.index import selector_offsets
from sdql.index.intrinsics import LANES
from sdql.index.numbers import changed_rows
from sdql.index.outcomes import NO_RANK, Ranking, Tally
from sdql.index.shard import Shard, sums_by_counting

MOST_OUTCOMES = 1_000_000
_QUESTIONS_KEPT = 32

_Definition = Callable[[Shard], None]
_Question = Tally | Ranking


def too_many_outcomes() -> Error:
    return Error(
        f"the outcome has over {MOST_OUTCOMES:,} different values, the most for a cluster",
        hint="round it, as in FROM (SELECT * REPLACE (round(y, 2) AS y) FROM 'folder/*.parquet')",
    )


def _check_outcomes(distinct: Distinct) -> None:
    if len(distinct.counts) > MOST_OUTCOMES:
        raise too_many_outcomes()


def _checksum(distinct: Distinct) -> tuple[int, ...]:
    counts = distinct.counts
    return len(counts), int(counts.sum()), int(counts @ np.arange(len(counts)))


@dataclass(frozen=True)
class _Request:
    checksum: tuple[int, ...]  # Of the outcomes that the shard had at first.
    n_earlier: int  # The definitions before these.
    definitions: Sequence[_Definition]
    number: int
    question: _Question | None  # None if it was sent before, under this number.
    method: Callable[..., NDArray[Any]]  # Of `Shard`. It takes the question, and the arguments.
    arguments: tuple[Any, ...]


@dataclass
class _State:
    shard: Shard
    n_defined: int = 0
    questions: dict[int, _Question] = field(default_factory=dict)


@dataclass(frozen=True, eq=False)
class Held:
    """What a worker keeps of its share. It knows only the outcomes that occur there."""

    distinct: Distinct
    codes: Codes
    offsets: Ints
    is_lean: bool

    @classmethod
    def read(cls, share: Share, encoding: Encoding, is_lean: bool) -> Held | None:
        own = replace(encoding, table=share.own(encoding.table), n_rows=share.n_rows)
        with share.opened() as workspace:
            read = read_sorted(workspace, own, _check_outcomes)
        return read and cls(*read, selector_offsets(encoding.attributes), is_lean)

    def __sizeof__(self) -> int:
        """Tells Dask that tasks should come to the shard, and not the shard to them."""
        return self.codes.nbytes + self.distinct.counts.nbytes

    def __reduce__(self) -> tuple[Any, ...]:
        """A copy starts with no state."""
        return Held, tuple(getattr(self, each.name) for each in fields(self))

    @cached_property
    def state(self) -> _State:
        rows = self.codes, self.distinct, self.offsets, self.is_lean
        return _State(Shard(*rows, get_worker().state.nthreads, lambda: None))


def _outcomes_of(held: Held | None) -> Distinct | None:
    return held.distinct if held else None


def _answer(request: _Request, held: Held | None) -> NDArray[Any] | None:
    """None if the request builds on something that this shard was never sent."""
    if held is None or _checksum(held.distinct) != request.checksum:
        raise changed_rows()
    state = held.state
    if request.question:
        _keep(state.questions, request.number, request.question)
    if state.n_defined < request.n_earlier or request.number not in state.questions:
        return None
    for define in request.definitions[state.n_defined - request.n_earlier :]:
        define(state.shard)
        state.n_defined += 1
    sums = request.method(state.shard, state.questions[request.number], *request.arguments)
    return sums if sums.dtype.kind == "f" else sums.astype(np.min_scalar_type(sums.max(initial=0)))


def _keep(recent: dict[Any, Any], key: object, value: object) -> None:
    recent[key] = value
    if len(recent) > _QUESTIONS_KEPT:
        del recent[next(iter(recent))]


@dataclass(frozen=True)
class _Remote:
    held: Task
    checksum: tuple[int, ...]
    positions: Keys  # Of its outcomes among those of all shards.


class Shards:
    """Answers as one `Shard` of all the rows would, but for the slope of a cell: see `tally`."""

    def __init__(self, workers: Workers, held: Sequence[Task], n_rows: int, is_lean: bool) -> None:
        found = workers.results([workers.start(_outcomes_of, each) for each in held])
        parts = {task: part for task, part in zip(held, found, strict=True) if part}
        sizes = [int(part.counts.sum()) for part in parts.values()]
        if sum(sizes) != n_rows:
            raise changed_rows()
        self.n_rows, self.is_lean = max(sizes), is_lean
        self.distinct, positions = Distinct.merged(list(parts.values()))
        _check_outcomes(self.distinct)
        self._workers = workers
        self._remotes = list(map(_Remote, parts, map(_checksum, parts.values()), positions))
        self._log: list[_Definition] = []
        self._n_sent = 0
        self._questions: dict[_Question, int] = {}
        self._numbers = count()
        self._by_outcome = Tally(np.arange(len(self.distinct.counts) + 1))

    def define_union(self, selector: int, parts: Sequence[int]) -> None:
        self._log.append(partial(Shard.define_union, selector=selector, parts=parts))

    def define_layers(self, selectors: Sequence[int], subgroups: Ints) -> None:
        self._log.append(partial(Shard.define_layers, selectors=selectors, subgroups=subgroups))

    def shuffler(self, stratum_breaks: Ints, seed: int) -> Callable[[int], Shards]:
        raise Error("a cluster cannot shuffle its rows")

    def tally(self, tally: Tally, parents: Ints, firsts: Ints, n_selectors: int) -> NDArray[Any]:
        """A slope counts the earlier rows of every shard, so its lane does not add up.

        For a subgroup it is worked out here, from the rows at each outcome. For the cells of one
        it is an upper bound, since its root is a norm: see `Survival.cell_sums`.
        """
        weights = tally.weights
        has_slope = weights is not None and weights.shape[1] == LANES and len(self._remotes) > 1
        if has_slope and n_selectors == 1:
            return sums_by_counting(self, self._by_outcome, tally, parents, firsts, n_selectors)
        parts = self._ask(Shard.tally, tally, parents, firsts, n_selectors)
        sums: NDArray[Any] = np.zeros(parts[0].shape, np.int64 if weights is None else float)
        for part in parts:
            sums += part
        if has_slope:
            sums[..., -1] = sum(np.sqrt(part[..., -1]) for part in parts) ** 2
        return sums

    def lowest_two(self, ranking: Ranking, parents: Ints) -> Ints:
        parts = self._ask(Shard.lowest_two, ranking, parents)
        ranks = np.hstack([part.astype(np.int64) for part in parts])
        first = ranks.min(axis=1, keepdims=True)
        return np.column_stack([first, np.where(ranks > first, ranks, NO_RANK).min(axis=1)])

    def _ask(
        self, method: Callable[..., NDArray[Any]], question: _Question, *arguments: Any
    ) -> list[NDArray[Any]]:
        n_earlier, is_sent = self._n_sent, question in self._questions
        self._n_sent = len(self._log)
        if not is_sent:
            _keep(self._questions, question, next(self._numbers))
        answers: dict[int, NDArray[Any]] = {}
        while waiting := [at for at in range(len(self._remotes)) if at not in answers]:
            tasks = []
            for remote in (self._remotes[at] for at in waiting):
                news = self._log[n_earlier:], self._questions[question]
                own = None if is_sent else question.among(remote.positions)
                request = _Request(remote.checksum, n_earlier, *news, own, method, arguments)
                tasks.append(self._workers.start(partial(_answer, request), remote.held))
            results = zip(waiting, self._workers.results(tasks), strict=True)
            answers |= {at: sums for at, sums in results if sums is not None}
            n_earlier, is_sent = 0, False
        return [answers[at] for at in sorted(answers)]
