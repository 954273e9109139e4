"""Time SDQL's reader against DuckDB's own full-sample read: `python benchmarks/reading.py`."""

from __future__ import annotations

import tempfile
import time
from collections.abc import Callable
from pathlib import Path

import duckdb

from sdql.description import literal
from sdql.sources.files import read_file
from sdql.workspace import Workspace

N_RUNS = 3

TRIAL = [
    "i",
    "18 + hash(i, 1) % 70",
    "['female', 'male'][1 + (hash(i, 2) % 2)::INT]",
    "['I', 'II', 'III', 'IV'][1 + (hash(i, 3) % 4)::INT]",
    "'site ' || hash(i, 4) % 40",
    "hash(i, 5) % 4000 / 100",
    "hash(i, 6) % 10000000 / 1e6",
    "nullif(hash(i, 7) % 50, 0)",
    "hash(i, 8) % 3650",
    "hash(i, 9) % 2",
]
SHAPES = {
    "trial": (1_000, TRIAL),
    "long trial": (1_000_000, TRIAL),
    "wide, yes/no": (700, [f"if(hash(i, {n}) % 9 = 0, 'YES', 'NO')" for n in range(1_200)]),
    "wide, numbers": (200, [f"hash(i, {n}) % 10000 / 100" for n in range(5_000)]),
}


def by_sdql(connection: duckdb.DuckDBPyConnection, file: Path) -> None:
    read_file(Workspace(connection), str(file), {})


def by_duckdb(connection: duckdb.DuckDBPyConnection, file: Path) -> None:
    connection.execute(f"CREATE TABLE t AS FROM read_csv({literal(str(file))}, sample_size = -1)")


def best_seconds(read: Callable[[duckdb.DuckDBPyConnection, Path], None], file: Path) -> float:
    seconds = []
    for _ in range(N_RUNS):
        with duckdb.connect() as connection:
            start = time.perf_counter()
            read(connection, file)
            seconds.append(time.perf_counter() - start)
    return min(seconds)


def main() -> None:
    print("| File | Rows | Columns | SDQL, s | DuckDB, s |\n| --- | --: | --: | --: | --: |")
    with tempfile.TemporaryDirectory() as folder:
        file = Path(folder, "table.csv")
        for name, (n_rows, columns) in SHAPES.items():
            named = ", ".join(f"{column} AS c{index}" for index, column in enumerate(columns))
            duckdb.sql(f"SELECT {named} FROM range({n_rows}) t(i)").write_csv(str(file))
            ours, theirs = best_seconds(by_sdql, file), best_seconds(by_duckdb, file)
            print(f"| {name} | {n_rows:,} | {len(columns):,} | {ours:.3f} | {theirs:.3f} |")


if __name__ == "__main__":
    main()
