"""SDQL beside its peers: `python benchmarks/speed.py [FOLDER]`.

FOLDER holds the papers' data sets under data/; without it, their rows are left out. Each side is
timed warm, from a loaded table to its finished result. Peers are installed on first use, each in
its own environment. RuleKit needs Java.
"""

from __future__ import annotations

import argparse
import math
import os
import shutil
import subprocess
import sys
import tempfile
import time
from collections.abc import Iterator, Sequence
from pathlib import Path
from typing import NamedTuple

import numpy as np

import sdql
from generated import grid, mine
from peers import PYSUBGROUP, peer_python, run_in_peer
from sdql.description import literal
from survival_paper import AUTHORS_UNITS, TIMED_TABLES, load, query, yardstick
from timing import best_seconds, in_own_process, peak_megabytes, print_table

RULEKIT = ("rulekit==2.1.24.2", "pyarrow<21")
SCRIPTS = Path(__file__).parent / "peer_scripts"
MEASURES = {"TARGET": "binomial", "MEAN": "mean_shift", "SURVIVAL": "logrank"}
SAME_SPACE = "conditions = bins, min_coverage = 0"
CODES = ", ".join(f"c{n}[2]::TINYINT AS c{n}" for n in range(20))


class Run(NamedTuple):
    seconds: float
    megabytes: float = math.nan
    qualities: Sequence[float] = ()


def _ours(source: str, queries: Sequence[str]) -> Run:
    with sdql.connect() as con:
        con.sql(f"CREATE TABLE data AS {source}")
        qualities = [con.sql(text).df().quality.tolist() for text in queries]
        seconds = best_seconds(lambda: [con.sql(text).df() for text in queries])
        return Run(seconds, peak_megabytes(), qualities[0])


def ours(source: str, *queries: str) -> Run:
    return in_own_process(_ours, source, queries)


def pysubgroup(file: Path, outcome: str, goal: str, depth: int, k: int, beam: bool) -> Run:
    request = {"file": str(file), "outcome": outcome, "goal": goal, "depth": depth, "k": k}
    return Run(**run_in_peer(PYSUBGROUP, SCRIPTS / "time_pysubgroup.py", request | {"beam": beam}))


def row(
    work: str, own: Run, peer_name: str, peer: Run, target: float, answer: str = ""
) -> list[object]:
    if peer.qualities:
        if not np.allclose(own.qualities, peer.qualities, rtol=1e-6):
            raise SystemExit(f"{work}: the answers differ\n{own.qualities}\n{peer.qualities}")
        answer = "same"
    ratio = peer.seconds / own.seconds
    verdict = f"{target:g}" + " (missed)" * (ratio < target)
    return [work, own.seconds, own.megabytes, peer_name, *peer[:2], ratio, verdict, answer]


def save(query: str, file: Path) -> Path:
    sdql.query(f"COPY ({query}) TO {literal(str(file))}")
    return file


def grid_rows(scratch: Path) -> Iterator[list[object]]:
    source = f"FROM {literal(str(save(grid(1_000_000), scratch / 'grid.parquet')))}"
    files = {
        goal: (save(f"SELECT {CODES}, {name} {source}", scratch / f"{name}.parquet"), name)
        for goal, name in (("TARGET", "y"), ("MEAN", "v"))
    }

    def search(goal: str, method: str, depth: int) -> Run:
        options = f"measure = {MEASURES[goal]}, depth = {depth}, {SAME_SPACE}"
        return ours(source, mine(goal, f"USING {method}({options})"))

    exact = pysubgroup(*files["TARGET"], "TARGET", 3, 10, beam=False)
    yield row(
        "grid, exact, depth 3, TARGET", search("TARGET", "exhaustive", 3), "pysubgroup", exact, 50
    )
    for goal, target in (("MEAN", 25), ("SURVIVAL", 8)):
        own, peer = search(goal, "exhaustive", 3), exact._replace(qualities=())
        yield row(f"grid, exact, depth 3, {goal}", own, "pysubgroup's TARGET run", peer, target)
    for goal, target in (("TARGET", 10), ("MEAN", 15)):
        peer = pysubgroup(*files[goal], goal, 4, 10, beam=True)
        yield row(
            f"grid, beam 20, depth 4, {goal}", search(goal, "beam", 4), "pysubgroup", peer, target
        )


def adult_row(folder: Path, scratch: Path) -> list[object]:
    source = f"READ {literal(str(folder / 'data/targets/adult.csv.gz'))}"
    text = f"""MINE TARGET class = '>50K' FROM data LIMIT 100
               USING exhaustive(measure = binomial, depth = 4, {SAME_SPACE})"""
    # The peer gets our bins, ready made.
    plan = dict(sdql.query(f"CREATE TABLE data AS {source}; EXPLAIN {text}").fetchall())
    codes = [
        f"CASE {' '.join(f'WHEN {cell} THEN {n}' for n, cell in enumerate(cells.split(' | ')))} END"
        f"::TINYINT AS {part.removeprefix('column ')}"
        for part, cells in plan.items()
        if part.startswith("column ")
    ]
    coded = f"SELECT {', '.join(codes)}, (class = '>50K')::TINYINT AS y FROM ({source})"
    peer = pysubgroup(save(coded, scratch / "adult.parquet"), "y", "TARGET", 4, 100, beam=False)
    return row("adult, exact, depth 4, k = 100", ours(source, text), "pysubgroup", peer, 7)


def _esmamds(folder: Path) -> tuple[Run, Run]:
    with sdql.connect() as con:
        load(con, folder)
        texts = [
            query("EsmamDS", "population", name, seed)
            for name in TIMED_TABLES
            for seed in range(10)
        ]
        con.sql(texts[0])
        own = Run(
            best_seconds(lambda: [con.sql(text).df() for text in texts]) / 10, peak_megabytes()
        )
    return own, Run(AUTHORS_UNITS * yardstick())


def paper_rows(folder: Path, scratch: Path) -> Iterator[list[object]]:
    yield adult_row(folder, scratch)
    own, authors = in_own_process(_esmamds, folder)
    yield row("esmamds, five tables", own, "its authors' program †", authors, 200)

    files = {
        name: literal(str(folder / f"data/targets/{name}.csv.gz"))
        for name in ("genbase", "magic", "nursery")
    }
    with sdql.connect() as con:
        reading = best_seconds(
            lambda: con.sql(f"CREATE OR REPLACE TABLE t AS FROM {files['genbase']}")
        )
        labels = ", ".join(con.sql("FROM t LIMIT 0").columns[-27:])
    both = (f"MINE TARGET {labels} FROM data USING {method}" for method in ("igsd_m", "igsd_t"))
    own = ours(f"READ {files['genbase']}", *both)
    yield row("igsd, genbase, both modes", own, "3 × DuckDB's read + 1 s", Run(3 * reading + 1), 1)
    for method, name, seconds, target in (
        ("ssdpp", "magic", 30.0, 20),
        ("fssd", "nursery", 0.9, 3),
    ):
        own = ours(f"READ {files[name]}", f"MINE TARGET class FROM data USING {method}")
        yield row(f"{method}, {name}", own, "its authors' program ‡", Run(seconds), target)


def rulekit_rows(scratch: Path) -> Iterator[list[object]]:
    if not shutil.which("java"):
        print("RuleKit is left out: it needs Java", file=sys.stderr)
        return
    source = "FROM sdql_example('gbsg2')"
    own = ours(source, "MINE SURVIVAL(time, cens) FROM data USING lr_rules")
    request = {"file": str(save(source, scratch / "gbsg2.parquet"))}
    peer = run_in_peer(RULEKIT, SCRIPTS / "time_rulekit.py", request)
    answer = f"{len(own.qualities)} rules against {peer.pop('rules')}"
    yield row("lr_rules, gbsg2", own, "RuleKit", Run(**peer), 50, answer)


def start_rows(scratch: Path) -> Iterator[list[object]]:
    """Whole processes, with bytecode and kernels cached."""
    os.environ.pop("PYTHONDONTWRITEBYTECODE", None)

    def process(*command: object, given: str = "") -> Run:
        def run() -> None:
            subprocess.run(
                [*map(str, command)], input=given, text=True, check=True, capture_output=True
            )

        run()
        return Run(best_seconds(run, patience=5))

    file = save(f"SELECT {CODES}, y FROM ({grid(1000)})", scratch / "small.csv")
    request = (
        f'{{"file": "{file}", "outcome": "y", "goal": "TARGET", "depth": 2, "k": 10, "beam": true}}'
    )
    peer = process(peer_python(PYSUBGROUP), "-I", SCRIPTS / "time_pysubgroup.py", given=request)
    text = "MINE TARGET y = 1 USING beam(measure = binomial, conditions = bins, depth = 2)"
    for work, arguments, target in (
        ("start to first result, 1,000 rows", [file, "-c", text], 1),
        ("sdql --help", ["--help"], 3),
        ("plain SQL", ["-c", "SELECT 42"], 3),
    ):
        own = process(sys.executable, "-m", "sdql", *arguments)
        yield row(work, own, "pysubgroup's start to first result", peer, target)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("folder", nargs="?", type=Path)
    parser.add_argument("--only", choices=["grid", "papers", "rulekit", "start"])
    arguments = parser.parse_args()
    started = time.monotonic()
    with tempfile.TemporaryDirectory() as name:
        scratch = Path(name)
        groups = {
            "grid": grid_rows(scratch),
            "papers": paper_rows(arguments.folder, scratch) if arguments.folder else [],
            "rulekit": rulekit_rows(scratch),
            "start": start_rows(scratch),
        }
        rows = (
            each for name, rows in groups.items() if arguments.only in (None, name) for each in rows
        )
        header = ["Work", "SDQL, s", "MB", "Peer", "Peer, s", "MB", "Ratio", "Target", "Answer"]
        print_table("Wall time, and the peak memory of the whole process", header, rows)
    print("\n† Not run here: its time is carried over, scaled by lifelines' speed on this machine.")
    print("‡ Not run here: its time on another machine is carried over as it is.")
    print(f"The benchmark took {time.monotonic() - started:.0f} s.")


if __name__ == "__main__":
    main()
