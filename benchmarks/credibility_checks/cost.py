"""How long diverse takes on a long table and on a wide one, each with two subgroups to find."""

from __future__ import annotations

import time

import numpy as np
import pandas as pd

from .common import Setup, Verdicts, load, rows, show
from .tables import GOALS, describing_columns, for_goal, with_outcomes

SHAPES = {"100,000 × 30 mixed": (100_000, 15, 15), "300 × 5,000 numeric": (300, 5_000, 0)}
MOST_SECONDS = 20


def timed_table(n_rows: int, n_numbers: int, n_words: int, goal: str, seed: int) -> pd.DataFrame:
    rng = np.random.default_rng(seed)
    frame = describing_columns(rng, n_rows, n_numbers, n_words)
    risk = 2.0 * (frame.x0 > 0.3) + 0.8 * ((frame.x2 > 0) & (frame.x4 < 0))
    if goal.startswith("EFFECT"):
        frame["arm"] = rng.integers(2, size=n_rows)
        risk *= frame.arm
    return for_goal(with_outcomes(rng, frame, risk, hit_share=0.1), goal)


def _seconds(frame: pd.DataFrame, goal: str) -> float:
    load(frame)
    start = time.process_time()
    rows(f"MINE {GOALS[goal]} FROM data")
    return time.process_time() - start


def check(setup: Setup) -> Verdicts:
    seconds = pd.DataFrame(index=pd.Index([], name="CPU seconds"))
    for goal in list(GOALS)[: 1 if setup.is_quick else None]:
        _seconds(timed_table(500, 5, 2, goal, setup.seed), goal)  # Loads the compiled kernels.
        for name, shape in SHAPES.items():
            seconds.loc[goal, name] = _seconds(timed_table(*shape, goal, setup.seed), goal)
    show(seconds)
    return {f"every query takes under {MOST_SECONDS} s": seconds.max(axis=None) < MOST_SECONDS}
