"""Whether a planted subgroup comes back: first, whole, and nearly alone."""

from __future__ import annotations

import tempfile
from itertools import product
from pathlib import Path

import numpy as np
import pandas as pd

from peers import PYSUBGROUP, run_in_peer

from .common import Record, Setup, Verdicts, load, on_every_core, rows, show
from .tables import GOALS, describing_columns, for_goal, with_outcomes

N_ROWS, N_RUNS = 4_000, 5
LEAST_JACCARD, MOST_ROWS = 0.9, 3
RIVALS = {"SURVIVAL": ["esmamds"], "TARGET": ["igsd"]}
# Each ? is a cut drawn afresh for every table, so it falls on no bin edge but by chance.
PLANTS = (
    "x0 >= 0.6 + ?",
    "c2 IN ('b', 'e')",
    "x2 >= -0.6 + ? AND x2 < 0.5 + ?",
    "x0 < -0.1 + ? AND c1 IN ('a', 'c')",
    "x1 >= ? AND x4 < 0.1 + ?",
    "x2 >= -0.4 + ? AND c0 = 'a' AND c4 IN ('a', 'd', 'e', 'g')",
    "x0 < 0.4 + ? AND x3 >= -0.4 + ? AND c3 IN ('a', 'b')",
)


def planted_table(plant: int, goal: str, seed: int) -> tuple[pd.DataFrame, str]:
    """The hazard is 4.5 times as high, the class has 62% for 25%, and y is 1.5 deviations up.

    A treatment changes those by as much inside the subgroup, and by little outside it.
    """
    rng = np.random.default_rng([seed, plant])
    truth = PLANTS[plant].replace("?", "{:.3f}").format(*rng.uniform(-0.15, 0.15, 2))
    is_trial = goal.startswith("EFFECT")
    frame = describing_columns(rng, N_ROWS * (1 + is_trial), 6, 5)
    load(frame)
    risk = 1.5 * np.array([row["inside"] for row in rows(f"SELECT {truth} AS inside FROM data")])
    if is_trial:  # Half of the rows show the effect, so there are twice as many. x5 is prognostic.
        frame["arm"] = rng.integers(2, size=len(frame))
        risk = (risk + 0.2) * (1 - frame.arm) + 0.8 * (frame.x5 > 0)
    return for_goal(with_outcomes(rng, frame, risk), goal), truth


def _score(goal: str, method: str, truth: str, predicates: list[str]) -> Record:
    """On the table last loaded."""
    first = f"({predicates[0]})" if predicates else "false"
    overlap = f"count_if({first} AND ({truth})) / count_if({first} OR ({truth}))"
    [record] = rows(f"SELECT {overlap} AS jaccard FROM data")
    return {"goal": goal, "method": method, "rows": len(predicates), **record}


def recover(plant: int, goal: str, seed: int) -> list[Record]:
    frame, truth = planted_table(plant, goal, seed)
    load(frame)
    records = []
    for method in ["diverse", *RIVALS.get(goal, [])]:
        found = rows(f"MINE {GOALS[goal]} FROM data USING {method}")
        records.append(_score(goal, method, truth, [row["predicate"] for row in found]))
    return records


def _by_pysubgroup(tasks: list[tuple[int, str, int]]) -> pd.DataFrame:
    tables = [planted_table(*task) for task in tasks]
    with tempfile.TemporaryDirectory() as folder:
        files = [f"{folder}/{at}.parquet" for at in range(len(tasks))]
        for file, (frame, _) in zip(files, tables, strict=True):
            frame.to_parquet(file)
        answers = run_in_peer(PYSUBGROUP, Path(__file__).with_name("by_pysubgroup.py"), files)
    records = []
    for (_, goal, _), (frame, truth), predicates in zip(tasks, tables, answers, strict=True):
        load(frame)
        records.append(_score(goal, "pysubgroup", truth, predicates))
    return pd.DataFrame(records)


def check(setup: Setup) -> Verdicts:
    tasks = list(product(range(len(PLANTS)), GOALS, setup.seeds(N_RUNS)))
    for_the_peer = [task for task in tasks if task[1] in ("TARGET", "MEAN")]
    runs = pd.concat([on_every_core(recover, tasks), _by_pysubgroup(for_the_peer)])
    runs["whole"] = runs.jaccard >= LEAST_JACCARD
    runs["recovered"] = runs.whole & (runs.rows <= MOST_ROWS)
    summary = {
        "tables": ("rows", "size"),
        "Jaccard ≥ 0.9": ("whole", "sum"),
        "and at most 3 rows": ("recovered", "sum"),
        "mean Jaccard": ("jaccard", "mean"),
        "least": ("jaccard", "min"),
        "mean rows": ("rows", "mean"),
    }
    show(runs.groupby(["goal", "method"]).agg(**summary).loc[list(GOALS)])
    ours = runs[runs.method == "diverse"].recovered
    return {f"diverse recovers every planted subgroup ({ours.sum()} of {len(ours)})": ours.all()}
