"""Time and memory as a table grows, and what travels when a cluster mines it.

    python benchmarks/scale.py machine    # 1M, 10M and 100M rows: 7 GB of disk, 8 GB of memory
    python benchmarks/scale.py cluster    # 1M and 10M rows, on two workers on this machine

The files go to a temporary folder, unless --folder names one in which to keep them. Linux only.
"""

from __future__ import annotations

import argparse
import os
import pickle
import tempfile
import time
from collections.abc import Iterator, Sequence
from pathlib import Path
from unittest import mock

import sdql
from generated import GOALS, mixed
from sdql.description import literal
from timing import in_own_process, peak_megabytes, print_table

MOST_MEGABYTES = 8e9 / 2**20
ON_ONE_MACHINE = ("TARGET", "SURVIVAL")
ON_A_CLUSTER = (
    ("TARGET", "diverse"),
    ("SURVIVAL", "diverse"),
    ("TARGET", "exhaustive"),
    ("SURVIVAL", "beam"),
)


def files(folder: Path, n_rows: int) -> str:
    """Ten columns of text and ten of numbers, with the outcomes y and (t, e)."""
    place = folder / str(n_rows)
    if not place.exists():
        folder.mkdir(parents=True, exist_ok=True)
        with sdql.connect() as connection:
            rows = f"SELECT * EXCLUDE (v, arm, w) FROM ({mixed(n_rows)})"
            options = "FORMAT parquet, ROW_GROUPS_PER_FILE 40"
            connection.duckdb.execute(f"COPY ({rows}) TO {literal(str(place))} ({options})")
    return str(place / "*.parquet")


def query(goal: str, pattern: str, method: str = "diverse") -> str:
    return f"MINE {GOALS[goal]} FROM {literal(pattern)} EXCLUDE y, t, e USING {method}"


def measure(goal: str, pattern: str, warm_up: str) -> tuple[float, float, float, str]:
    with sdql.connect() as connection:
        connection.sql(query(goal, warm_up))
        wall, processor = time.perf_counter(), time.process_time()
        found = connection.sql(query(goal, pattern)).arrow()
    seconds = time.perf_counter() - wall, time.process_time() - processor
    return *seconds, peak_megabytes(), found["predicate"][0].as_py()


def machine(folder: Path, sizes: Sequence[int]) -> None:
    peaks = []

    def rows() -> Iterator[Sequence[object]]:
        for n_rows in sizes:
            patterns = files(folder, n_rows), files(folder, 10_000)
            for goal in ON_ONE_MACHINE:
                wall, processor, peak, first = in_own_process(measure, goal, *patterns)
                peaks.append(peak)
                figures = wall, processor, processor / n_rows * 1e6, peak * 2**20 / 1e9
                yield goal, f"{n_rows:,}", *figures, os.getloadavg()[0], first

    header = ["goal", "rows", "seconds", "CPU seconds", "CPU µs a row", "peak GB", "load", "first"]
    print_table("One machine (planted: c0 = 'v0' AND c1 > 63 AND c3 < 47)", header, rows())
    if max(peaks) > MOST_MEGABYTES:
        raise SystemExit("a query took more than 8 GB")


def traffic(client, text: str) -> Sequence[object]:
    """The pickled sizes of all tasks and results, without Dask's own few bytes for each."""
    from sdql.cluster.workers import Workers

    sent, received = [], []
    start, results = Workers.start, Workers.results

    def counted_start(workers, work, *inputs, **where):
        sent.append(len(pickle.dumps(work)))
        return start(workers, work, *inputs, **where)

    def counted_results(workers, tasks):
        answers = results(workers, tasks)
        received.append(len(pickle.dumps(answers)))
        return answers

    def between_workers() -> int:
        return sum(client.run(lambda dask_worker: _fetched(dask_worker)).values())

    before, started = between_workers(), time.perf_counter()
    with mock.patch.multiple(Workers, start=counted_start, results=counted_results):
        found = sdql.connect(cluster=client).sql(text).arrow()
    seconds = time.perf_counter() - started
    megabytes = (total / 1e6 for total in (sum(sent), sum(received), between_workers() - before))
    columns = ["predicate", "size"]
    is_same = found.select(columns) == sdql.connect().sql(text).arrow().select(columns)
    return len(received), *megabytes, seconds, "yes" if is_same else "NO"


def _fetched(worker) -> int:
    return sum(transfer["total"] for transfer in worker.transfer_incoming_log)


def cluster(folder: Path, sizes: Sequence[int]) -> None:
    from distributed import Client, LocalCluster

    local = {"host": "127.0.0.1", "dashboard_address": None}
    with LocalCluster(n_workers=2, threads_per_worker=1, **local) as two, Client(two) as client:
        traffic(client, query("SURVIVAL", files(folder, 10_000)))
        rows = (
            (goal, method, f"{n:,}", *traffic(client, query(goal, files(folder, n), method)))
            for n in sizes
            for goal, method in ON_A_CLUSTER
        )
        header = ["goal", "method", "rows", "round trips", "MB out", "MB back", "MB between"]
        print_table("Two workers", [*header, "seconds", "as on one machine"], rows)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__.splitlines()[0])
    parser.add_argument("part", choices=["machine", "cluster"])
    parser.add_argument("--millions", type=int, nargs="+", help="the numbers of rows")
    parser.add_argument("--folder", type=Path, help="where to keep the files")
    given = parser.parse_args()
    run, usual = (machine, [1, 10, 100]) if given.part == "machine" else (cluster, [1, 10])
    with tempfile.TemporaryDirectory() as temporary:
        run(given.folder or Path(temporary), [n * 10**6 for n in given.millions or usual])


if __name__ == "__main__":
    main()
