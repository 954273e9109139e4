"""Every method and statement on tables of many shapes: `python benchmarks/features.py`.

Each figure is the wall time in seconds of one warm call, with default options. A * marks a search
that stopped at its budget or at the TIMEOUT.
"""

from __future__ import annotations

import argparse
import subprocess
import sys
import tempfile
from collections.abc import Callable, Iterator, Sequence
from contextlib import chdir
from functools import partial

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

Timer = Callable[[sdql.Connection], str]


def timed(query: str, con: sdql.Connection) -> str:
    notes: list[str] = []
    seconds = best_seconds(lambda: notes.extend(con.sql(query).notes), patience=0.3)
    return f"{seconds:.3g}" + "*" * any("budget" in note or "TIMEOUT" in note for note in notes)


def timed_command(query: str, _: sdql.Connection) -> str:
    command = [sys.executable, "-m", "sdql", "data.parquet", "-c", query]
    run = partial(subprocess.run, command, check=True, capture_output=True)
    return f"{best_seconds(run, patience=0.3):.3g}"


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


def column(shape: str, chosen: Sequence[Timer]) -> Iterator[str]:
    with tempfile.TemporaryDirectory() as folder, chdir(folder), sdql.connect() as con:
        con.sql(f"""CREATE TABLE data AS {SHAPES[shape]}; CREATE TABLE rules AS {RULES};
                    COPY data TO 'data.csv'; COPY data TO 'data.parquet'""")
        for timer in chosen:
            yield timer(con)
    print(f"timed {shape}", file=sys.stderr)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--shapes", nargs="+", choices=SHAPES, default=list(SHAPES))
    parser.add_argument("--only", nargs="+", default=[""], help="rows whose names hold these words")
    arguments = parser.parse_args()
    chosen = {
        name: each for name, each in timers().items() if any(w in name for w in arguments.only)
    }
    list(column("tiny", list(chosen.values())))  # Loads the kernels and the libraries.
    columns = [list(column(shape, list(chosen.values()))) for shape in arguments.shapes]
    print_table("Seconds", ["", *arguments.shapes], zip(chosen, *columns, strict=True))


if __name__ == "__main__":
    main()
