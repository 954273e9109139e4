"""Starts tasks on Dask's workers, and waits for them.

Dask remembers how each result came about. When a worker dies, it runs those tasks again elsewhere.
"""
# mypy: allow-untyped-calls

from __future__ import annotations

import time
from collections.abc import Callable, Iterator, Sequence
from concurrent.futures import CancelledError
from contextlib import contextmanager, suppress
from functools import partial
from typing import Any

import dask
from distributed import Future, KilledWorker

from sdql.errors import Error
from sdql.workspace import Workspace

Task = Future[Any]

_POLL_SECONDS = 0.1
_SECONDS_WITHOUT_WORKERS = 30


class Workers:
    """Those that the cluster has when a statement starts."""

    def __init__(self, workspace: Workspace) -> None:
        assert workspace.cluster is not None
        self._client, self._check_in = workspace.cluster, workspace.check_in
        with self._plain_errors():
            found = self._client.scheduler_info(n_workers=-1).get("workers", {})
        if not found:
            raise Error("the cluster has no workers", hint="start some with: dask worker ADDRESS")
        self._addresses = sorted(found)
        self.memory_limit: int = min(each["memory_limit"] or 2**62 for each in found.values())

    def __len__(self) -> int:
        return len(self._addresses)

    def start(self, work: Callable[..., Any], *inputs: Task, place: int | None = None) -> Task:
        """Run `work` on the results of other tasks: where those are, unless given a place."""
        where = {}
        if place is not None:
            where = {"workers": [self._addresses[place]], "allow_other_workers": True}
        # The weights of many outcomes are large, but are sent only once.
        quiet = {"distributed.admin.large-graph-warning-threshold": "1GB"}
        with self._plain_errors(), dask.config.set(quiet):
            task: Task = self._client.submit(partial(_attempt, work), *inputs, pure=False, **where)
        return task

    def results(self, tasks: Sequence[Task]) -> list[Any]:
        """One round trip."""
        with self._plain_errors():
            self._wait(tasks)
            results: list[Any] = self._client.gather(list(tasks))
        for result in results:
            if isinstance(result, Error):
                raise result
        return results

    def _wait(self, tasks: Sequence[Task]) -> None:
        last_seen = time.monotonic()
        while True:
            self._check_in()
            with suppress(TimeoutError):
                for task in tasks:
                    task.exception(_POLL_SECONDS)
                return
            if time.monotonic() - last_seen > 1 and self._client.nthreads():
                last_seen = time.monotonic()
            if time.monotonic() - last_seen > _SECONDS_WITHOUT_WORKERS:
                raise Error("the cluster has lost all of its workers", hint="see their logs")

    @contextmanager
    def _plain_errors(self) -> Iterator[None]:
        lost = Error("the connection to the cluster is lost", hint="connect again")
        if self._client.status != "running":
            raise lost
        try:
            yield
        except (KilledWorker, MemoryError):
            hint = "they may be short of memory: add workers, or name fewer columns with BY"
            raise Error("workers keep failing on the same share of the rows", hint=hint) from None
        except (CancelledError, OSError):
            raise lost from None


def _attempt(work: Callable[..., Any], *inputs: Any) -> Any:
    """An error comes back as a result. Raised, it would put a traceback in the worker's log."""
    try:
        return next((each for each in inputs if isinstance(each, Error)), None) or work(*inputs)
    except Error as error:
        return error
