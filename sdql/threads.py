"""Work on a stream, done ahead of the one who reads it."""

from __future__ import annotations

from collections import deque
from collections.abc import Callable, Generator, Iterable
from concurrent.futures import Future, ThreadPoolExecutor
from typing import TypeVar

_Item = TypeVar("_Item")
_Result = TypeVar("_Result")


def map_ahead(
    function: Callable[[_Item], _Result], items: Iterable[_Item], n_threads: int
) -> Generator[_Result, None, None]:
    """`map`, one item ahead for each extra thread. `Executor.map` would take in all the items.

    >>> list(map_ahead(abs, [-1, -2, -3], 2))
    [1, 2, 3]
    """
    if not n_threads:
        yield from map(function, items)
        return
    with ThreadPoolExecutor(n_threads) as pool:
        waiting = deque[Future[_Result]]()
        for item in items:
            waiting.append(pool.submit(function, item))
            if len(waiting) > n_threads:
                yield waiting.popleft().result()
        while waiting:
            yield waiting.popleft().result()
