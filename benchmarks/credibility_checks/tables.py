"""Generated tables whose truth is known."""

from __future__ import annotations

import numpy as np
import pandas as pd
from numpy.random import Generator
from numpy.typing import ArrayLike

OUTCOMES = {"SURVIVAL": "SURVIVAL(time, event)", "TARGET": "TARGET hit = 1", "MEAN": "MEAN y"}
GOALS = OUTCOMES | {f"EFFECT ON {on}": f"EFFECT OF arm = 1 ON {OUTCOMES[on]}" for on in OUTCOMES}
_NOT_DESCRIBING = ("time", "event", "hit", "y", "arm")
_VALUE_COUNTS = (2, 4, 6, 3, 8)


def describing_columns(rng: Generator, n_rows: int, n_numbers: int, n_words: int) -> pd.DataFrame:
    """Normal numbers x0, x1, …, in pairs that correlate at 0.7, and letters c0, c1, …"""
    numbers = rng.normal(size=(n_numbers, n_rows))
    numbers[1::2] = 0.7 * numbers[: n_numbers - 1 : 2] + np.sqrt(0.51) * numbers[1::2]
    columns = {f"x{at}": values.round(3) for at, values in enumerate(numbers)}
    for at in range(n_words):
        columns[f"c{at}"] = rng.choice(list("abcdefgh")[: _VALUE_COUNTS[at % 5]], n_rows)
    return pd.DataFrame(columns)


def with_outcomes(
    rng: Generator,
    frame: pd.DataFrame,
    risk: ArrayLike = 0.0,
    *,
    event_rate: float = 2.0,
    hit_share: float = 0.25,
    is_skewed: bool = False,
) -> pd.DataFrame:
    """`risk` adds to the log hazard and to y, and a quarter of it to the chance of a hit.

    So an effect on it that is the same for everyone is the same on each goal's own scale.
    """
    risk, n_rows = np.asarray(risk, float), len(frame)
    lifetimes = rng.exponential(size=n_rows) / (event_rate * np.exp(risk))
    follow_up = rng.uniform(0, 1, n_rows) ** (3 if is_skewed else 1)
    spread = rng.lognormal(0, 1.5, n_rows) if is_skewed else rng.normal(size=n_rows)
    return frame.assign(
        time=np.minimum(lifetimes, follow_up),
        event=(lifetimes <= follow_up).astype(int),
        hit=(rng.random(n_rows) < hit_share + risk / 4).astype(int),
        y=risk + spread,
    )


def for_goal(frame: pd.DataFrame, goal: str) -> pd.DataFrame:
    """Without the columns of the other goals."""
    words = GOALS[goal].replace("(", " ").replace(",", " ").replace(")", " ").split()
    return frame.drop(columns=[c for c in _NOT_DESCRIBING if c in frame and c not in words])
