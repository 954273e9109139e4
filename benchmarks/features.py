"""Every method and statement on tables of many shapes: `python benchmarks/features.py`.

Each figure is the least wall time in seconds of two or more calls, with default options. A * marks
a search that stopped at its budget or the TIMEOUT. Growth is the time on 10M rows over that on 1M.
"""

from __future__ import annotations

import argparse
import subprocess
import sys
import tempfile
from collections.abc import Callable, Iterator
from contextlib import ExitStack, chdir, contextmanager
from functools import partial
from typing import NamedTuple

import generated
import sdql
from generated import mine
from timing import best_seconds, print_table

SHAPES = {
    "tiny": generated.mixed(200, 6),
    "mixed": generated.mixed(100_000, 30),
    "numeric": generated.numeric(100_000, 20),
    "many-valued": generated.many_valued(100_000),
    "skewed": generated.skewed(100_000),
    "wide": generated.numeric(300, 5_000),
    "1M rows": generated.mixed(1_000_000, 10),
    "10M rows": generated.mixed(10_000_000, 10),
}
TIMEOUT = 30
RULES = mine("SURVIVAL", "USING beam(depth = 2)")
STATEMENTS = {
    "EVALUATE": "EVALUATE rules FROM data",
    "APPLY": "SELECT sum(len(subgroups)) FROM (APPLY rules TO data)",
    "ASSESS": "ASSESS rules FROM data",
    "COMPARE": "COMPARE rules FROM data",
    "CURVES": "CURVES rules FROM data",
    "PLOT": "PLOT rules FROM data TO 'plot.png'",
    "REPORT": "REPORT rules FROM data TO 'report.html'",
    "VALIDATE HOLDOUT": f"{RULES} VALIDATE HOLDOUT 30%",
    "VALIDATE PERMUTATIONS 19": f"{RULES} VALIDATE PERMUTATIONS 19",
    "ADJUST FOR": f"{RULES} ADJUST FOR c0",
    "READ, CSV": "CREATE OR REPLACE TEMP TABLE copied AS READ 'data.csv'",
}

MOST_GROWTH = 12


class Time(NamedTuple):
    seconds: float
    was_cut_short: bool = False

    def __str__(self) -> str:
        return f"{self.seconds:.3g}" + "*" * self.was_cut_short


Timer = Callable[[sdql.Connection], Time]


def timed(query: str, con: sdql.Connection) -> Time:
    notes: list[str] = []
    seconds = best_seconds(lambda: notes.extend(con.sql(query).notes), patience=0.3)
    return Time(seconds, any("budget" in note or "TIMEOUT" in note for note in notes))


def timed_command(query: str, _: sdql.Connection) -> Time:
    command = [sys.executable, "-m", "sdql", "data.parquet", "-c", query]
    run = partial(subprocess.run, command, check=True, capture_output=True)
    return Time(best_seconds(run, patience=0.3))


def timers() -> dict[str, Timer]:
    methods = sdql.query("SELECT name, goals FROM sdql_methods() WHERE name = method").fetchall()
    queries = {
        f"{method}, {goal}": mine(goal, f"USING {method} TIMEOUT {TIMEOUT}")
        for method, goals in methods
        for goal in goals.split(", ")
    }
    commands = {
        "command: diverse, TARGET": mine("TARGET"),
        "command: EVALUATE": f"EVALUATE ({RULES})",
    }
    return {
        **{name: partial(timed, query) for name, query in (queries | STATEMENTS).items()},
        **{name: partial(timed_command, query) for name, query in commands.items()},
    }


@contextmanager
def loaded(shape: str) -> Iterator[Callable[[Timer], Time]]:
    with tempfile.TemporaryDirectory() as folder, sdql.connect() as con:
        with chdir(folder):
            con.sql(f"""CREATE TABLE data AS {SHAPES[shape]}; CREATE TABLE rules AS {RULES};
                        COPY data TO 'data.csv'; COPY data TO 'data.parquet'""")

        def measure(timer: Timer) -> Time:
            with chdir(folder):
                return timer(con)

        yield measure


def growth(short: Time, long: Time) -> str:
    if short.was_cut_short or long.was_cut_short:
        return ""
    ratio = long.seconds / short.seconds
    return f"{ratio:.1f}" + " (missed)" * (ratio > MOST_GROWTH)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--shapes", nargs="+", choices=SHAPES, default=list(SHAPES))
    parser.add_argument("--only", nargs="+", default=[""], help="rows whose names hold these words")
    arguments = parser.parse_args()
    chosen = {
        name: each for name, each in timers().items() if any(w in name for w in arguments.only)
    }
    has_growth = {"1M rows", "10M rows"} <= set(arguments.shapes)
    with ExitStack() as stack:
        tables = {shape: stack.enter_context(loaded(shape)) for shape in arguments.shapes}

        def row(name: str) -> list[object]:
            """All shapes in turn, so that a drift in the machine's speed spares their ratios."""
            times = {shape: measure(chosen[name]) for shape, measure in tables.items()}
            ratios = [growth(times["1M rows"], times["10M rows"])] if has_growth else []
            return [name, *times.values(), *ratios]

        print_table("Seconds", ["", *tables, *["growth"] * has_growth], map(row, chosen))


if __name__ == "__main__":
    main()
