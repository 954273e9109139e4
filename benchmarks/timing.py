"""What the benchmarks share: a stopwatch, a process for each measurement, and a table to print."""

from __future__ import annotations

import math
import multiprocessing
import re
import time
from collections.abc import Callable, Iterable, Sequence
from concurrent.futures import ProcessPoolExecutor
from pathlib import Path
from typing import Any, TypeVar

T = TypeVar("T")


def best_seconds(work: Callable[[], object], patience: float = 2.0) -> float:
    """The least wall time of two to nine runs. It stops early once `patience` seconds are spent."""
    best, spent = math.inf, 0.0
    for n_earlier in range(9):
        started = time.perf_counter()
        work()
        seconds = time.perf_counter() - started
        best, spent = min(best, seconds), spent + seconds
        if n_earlier and spent > patience:
            break
    return best


def peak_megabytes() -> float:
    """Of this process, on Linux. `getrusage` would count the memory of its parent too."""
    return int(re.findall(r"VmHWM:\s*(\d+)", Path("/proc/self/status").read_text())[0]) / 1024


def in_own_process(function: Callable[..., T], *arguments: Any) -> T:
    """So that one measurement's memory and caches never reach the next."""
    with ProcessPoolExecutor(1, multiprocessing.get_context("spawn")) as pool:
        return pool.submit(function, *arguments).result()


def print_table(title: str, header: Sequence[str], rows: Iterable[Sequence[object]]) -> None:
    """In Markdown, each row as soon as it is measured."""
    print(f"\n{title}\n\n| {' | '.join(header)} |\n|{' --- |' * len(header)}")
    for row in rows:
        print(f"| {' | '.join(map(_cell, row))} |", flush=True)


def _cell(value: object) -> str:
    if not isinstance(value, float):
        return str(value)
    return "" if math.isnan(value) else f"{value:,.0f}" if abs(value) >= 100 else f"{value:.3g}"
