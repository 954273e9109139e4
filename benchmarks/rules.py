"""EVALUATE against the number of rules, and APPLY's memory against the number of rows.

Run `python benchmarks/rules.py`. It fails if EVALUATE is not linear, or APPLY does not stream.
"""

from __future__ import annotations

import multiprocessing
import random
import sys
import tempfile
import time
from concurrent.futures import ProcessPoolExecutor
from pathlib import Path

import pyarrow as pa

import sdql
from timing import peak_megabytes

N_ROWS = 1_000_000
RULE_COUNTS = (125, 250, 500, 1_000)
ROW_COUNTS = (1_000_000, 4_000_000)
N_APPLIED = 100
N_NUMBERS = N_TEXTS = 5


def rows_sql(n_rows: int) -> str:
    numbers = (f"hash(i, {n}) % 100000 / 100 AS x{n}" for n in range(N_NUMBERS))
    texts = (f"'v' || hash(i, 'c{n}') % 8 AS c{n}" for n in range(N_TEXTS))
    outcomes = "1 + hash(i, 't') % 3650 AS days, hash(i, 'e') % 2 AS event"
    return f"SELECT {', '.join([*numbers, *texts])}, {outcomes} FROM range({n_rows}) t(i)"


def connect_with_rules(n_rules: int) -> sdql.Connection:
    """The hard case: every rule has a threshold of its own, so little work can be shared."""
    draw = random.Random(0).randrange
    predicates = [
        f"x{draw(N_NUMBERS)} >= {draw(90_000) / 100} AND c{draw(N_TEXTS)} = 'v{draw(8)}'"
        for _ in range(n_rules)
    ]
    con = sdql.connect()
    con.register("rules", pa.table({"predicate": predicates}))
    return con


def evaluate(goal: str, n_rules: int) -> tuple[float, float]:
    con = connect_with_rules(n_rules)
    con.sql(f"CREATE TABLE data AS {rows_sql(N_ROWS)}")
    con.sql(f"EVALUATE (FROM rules LIMIT 2) FOR {goal} FROM (FROM data LIMIT 1000)")  # Warms up.
    start = time.process_time()
    con.sql(f"EVALUATE rules FOR {goal} FROM data")
    return time.process_time() - start, peak_megabytes()


def apply(n_rows: int) -> tuple[float, float]:
    con = connect_with_rules(N_APPLIED)
    con.sql("SET threads = 2")
    with tempfile.TemporaryDirectory() as folder:
        start = time.process_time()
        statement = f"COPY (APPLY rules TO ({rows_sql(n_rows)})) TO $file"
        con.sql(statement, {"file": str(Path(folder, "tagged.parquet"))})
        return time.process_time() - start, peak_megabytes()


def main() -> None:
    spawn = multiprocessing.get_context("spawn")
    # A process for each run, so that each has a peak of its own.
    with ProcessPoolExecutor(1, spawn, max_tasks_per_child=1) as pool:
        print(f"| EVALUATE, {N_ROWS:,} rows | Rules | CPU s | ms a rule | Peak MB |")
        print("| --- | --: | --: | --: | --: |")
        growths = []
        for goal in ("TARGET event = 1", "SURVIVAL(days, event)"):
            each = []
            for n_rules in RULE_COUNTS:
                seconds, peak = pool.submit(evaluate, goal, n_rules).result()
                each.append(1000 * seconds / n_rules)
                print(f"| {goal} | {n_rules:,} | {seconds:.2f} | {each[-1]:.1f} | {peak:.0f} |")
            growths.append(each[-1] / each[0])

        print(f"\n| APPLY, {N_APPLIED} rules, to Parquet: rows | CPU s | Peak MB |")
        print("| --: | --: | --: |")
        peaks = []
        for n_rows in ROW_COUNTS:
            seconds, peak = pool.submit(apply, n_rows).result()
            peaks.append(peak)
            print(f"| {n_rows:,} | {seconds:.2f} | {peak:.0f} |")

    print(f"\nTime for each rule, most rules against fewest: ×{max(growths):.2f}")
    print(f"Memory, most rows against fewest: ×{peaks[-1] / peaks[0]:.2f}")
    if max(growths) > 1.5 or peaks[-1] / peaks[0] > 1.5:
        sys.exit("either ratio above 1.5 is a failure")


if __name__ == "__main__":
    main()
