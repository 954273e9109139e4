"""How often a table with nothing to find gives some `p_adjusted` of 0.05 or less."""

from __future__ import annotations

from dataclasses import dataclass

import numpy as np
import pandas as pd
from scipy.stats import binom

import sdql

from .common import Record, Setup, Verdicts, load, on_every_core, rows, show
from .tables import GOALS, describing_columns, for_goal, with_outcomes

ALPHA = 0.05
N_RUNS, N_RUNS_OF_THE_DEFAULT = 10, 50


@dataclass(frozen=True)
class Shape:
    n_rows: int
    n_numbers: int = 3
    n_words: int = 3
    is_rare: bool = False  # Few events, and few rows in the class.
    is_skewed: bool = False
    is_adjusted: bool = False
    treated_share: float = 0.5


SHAPES = {
    "small": Shape(80),
    "wide": Shape(120, n_numbers=30, n_words=10),
    "censored, rare": Shape(600, is_rare=True),
    "skewed": Shape(400, is_skewed=True),
    "adjusted": Shape(400, is_adjusted=True),
    "unequal arms": Shape(800, treated_share=0.15),
}


def noise_table(shape: Shape, goal: str, seed: int) -> pd.DataFrame:
    rng = np.random.default_rng([seed, shape.n_rows, len(goal)])
    frame = describing_columns(rng, shape.n_rows, shape.n_numbers, shape.n_words)
    risk, treated_share = np.zeros(shape.n_rows), shape.treated_share
    if shape.is_adjusted:  # The site sways the outcome, a describing column and the arm.
        site = rng.integers(4, size=shape.n_rows)
        frame = frame.assign(site=site, x2=frame.x2 + site)
        risk, treated_share = site / 4, 0.3 + site / 8
    if goal.startswith("EFFECT"):  # Treatment helps everyone alike, and x0 foretells the outcome.
        frame["arm"] = (rng.random(shape.n_rows) < treated_share).astype(int)
        risk = risk + 0.5 * (1 - frame.arm) + 1.5 * (frame.x0 > 0.3)
    rarity = {"event_rate": 0.08, "hit_share": 0.03} if shape.is_rare else {"hit_share": 0.2}
    return for_goal(with_outcomes(rng, frame, risk, is_skewed=shape.is_skewed, **rarity), goal)


def alarms(shape_name: str, goal: str, seed: int, methods: list[str]) -> list[Record]:
    shape, records = SHAPES[shape_name], []
    load(noise_table(shape, goal, seed))
    for method in methods:
        clauses = "ADJUST FOR site" * shape.is_adjusted
        try:
            found = rows(f"MINE {GOALS[goal]} FROM data {clauses} USING {method}")
        except sdql.Error as error:
            if "ADJUST FOR" in str(error):  # The papers' methods know no strata.
                continue
            raise
        is_alarm = any(row["p_adjusted"] <= ALPHA for row in found)
        records.append({"table": shape_name, "goal": goal, "method": method, "alarm": is_alarm})
    return records


def _methods(goal: str) -> list[str]:
    """Leaves out the named set-ups whose measure belongs to another goal."""
    load(noise_table(SHAPES["small"], goal, 0))
    able = []
    for method in rows("FROM sdql_methods()"):
        try:
            rows(f"EXPLAIN MINE {GOALS[goal]} FROM data USING {method['name']}")
        except sdql.Error:
            continue
        able.append(method["name"])
    return able


def check(setup: Setup) -> Verdicts:
    methods = {goal: _methods(goal) for goal in GOALS}
    tasks = [
        (shape, goal, seed, methods[goal] if seed in setup.seeds(N_RUNS) else ["diverse"])
        for goal in GOALS
        for shape in SHAPES
        if goal.startswith("EFFECT") or shape != "unequal arms"
        for seed in setup.seeds(N_RUNS_OF_THE_DEFAULT)
    ]
    runs = on_every_core(alarms, tasks)
    print("Runs with a false alarm: for each method, then for diverse on each kind of table.\n")
    are_within = [_tabulate(runs, "method"), _tabulate(runs[runs.method == "diverse"], "table")]
    target = f"at most 5% in every cell, within sampling error ({runs.alarm.mean():.1%} overall)"
    return {target: all(are_within)}


def _tabulate(runs: pd.DataFrame, by: str) -> bool:
    """Whether no cell has more alarms than a true rate of 5% would give in one of that many."""
    cells = runs.groupby([by, "goal"]).alarm.agg(["sum", "size"])
    texts = cells["sum"].astype(str) + "/" + cells["size"].astype(str)
    show(texts.unstack()[list(GOALS)])
    return bool((binom.sf(cells["sum"] - 1, cells["size"], ALPHA) > 0.05 / len(cells)).all())
