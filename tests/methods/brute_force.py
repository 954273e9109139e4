"""Every description of a small table, scored the slow and obvious way, with no SDQL code."""

import itertools
import math

import numpy as np
import pandas as pd

COLUMNS = ["a", "b", "n"]
GOALS = {
    "TARGET": "TARGET y = 1",
    "MEAN": "MEAN v",
    "SURVIVAL": "SURVIVAL(t, e)",
    "EFFECT": "EFFECT OF arm ON MEAN v",
}


def small_table(seed, n_rows=90):
    random = np.random.default_rng(seed)
    frame = pd.DataFrame(
        {
            "a": random.choice(["p", "q", "r", None], n_rows),
            "b": random.choice(["s", "t"], n_rows),
            "n": random.integers(1, 5, n_rows),
            "arm": random.integers(0, 2, n_rows),
        }
    )
    lift = (frame.a == "p") & (frame.n > 2)
    frame["y"] = (random.random(n_rows) < 0.3 + 0.4 * lift).astype(int)
    frame["v"] = (random.normal(size=n_rows) + lift).round(1)
    frame["t"] = np.ceil(random.exponential(8 / (1 + 2 * lift)))
    frame["e"] = (random.random(n_rows) < 0.75).astype(int)
    return frame


def covers(frame, *, ranges=True, fixed=(), depth=3):
    """The rows of every description, as (length, mask)."""
    conditions = {
        "a": [frame.a.isna(), *(frame.a == value for value in "pqr")],
        "b": [frame.b == value for value in "st"],
        "n": [
            frame.n.between(low, high)
            for low, high in itertools.combinations_with_replacement(range(1, 5), 2)
            if low == high or (ranges and (low, high) != (1, 4))
        ],
    }
    for length in range(1, depth + 1):
        for columns in itertools.combinations(COLUMNS, length):
            if set(fixed) <= set(columns):
                for masks in itertools.product(*(conditions[column] for column in columns)):
                    yield length, np.logical_and.reduce([mask.to_numpy(bool) for mask in masks])


def entropy(share):
    return -sum(p * math.log2(p) for p in (share, 1 - share) if p > 0)


def target_scores(y, inside):
    n, total, hits, overall = inside.sum(), len(y), y[inside].sum(), y.mean()
    gain = hits / n - overall
    chi_squared = total * n * gain**2 / ((total - n) * overall * (1 - overall))
    rest = (1 - n / total) * entropy(y[~inside].mean())
    return gain, {
        "confidence": hits / n,
        "lift": hits / n / overall,
        "wracc": n / total * gain,
        "binomial": math.sqrt(n) * gain,
        "accuracy": np.mean(inside == y),
        "info_gain": entropy(overall) - n / total * entropy(hits / n) - rest,
        "chi_squared": chi_squared,
        "z_score": math.sqrt(chi_squared),
    }


def mean_scores(v, inside):
    own, other = v[inside], v[~inside]
    error = math.sqrt(own.var(ddof=1) / len(own) + other.var(ddof=1) / len(other))
    gain, welch = own.mean() - v.mean(), (own.mean() - other.mean()) / error
    return gain, {"mean_shift": math.sqrt(len(own)) * gain, "t_statistic": welch, "z_score": welch}


def survival_scores(t, e, inside, baseline, sign):
    other = ~inside if baseline == "complement" else np.ones(len(t), bool)
    times = np.unique(t[e == 1])[:, np.newaxis]
    at_risk = [(t[side] >= times).sum(axis=1) for side in (inside, other)]
    events = [(t[side & (e == 1)] == times).sum(axis=1) for side in (inside, other)]
    r, d = np.maximum(sum(at_risk), 1), sum(events)
    excess = np.sum(events[0] - d * at_risk[0] / r)
    variance = np.sum(d * (r - d) * at_risk[0] * at_risk[1] / (r * r * np.maximum(r - 1, 1)))
    own, rest = t[inside], t[other]
    pooled = (own.var() * len(own) + rest.var() * len(rest)) / (len(own) + len(rest) - 2)
    return sign * excess, {
        "logrank": excess**2 / variance,
        "z_score": abs(excess) / math.sqrt(variance),
        "time_t_test": abs(own.mean() - rest.mean())
        / math.sqrt(pooled * (1 / len(own) + 1 / len(rest))),
        "time_gain": math.sqrt(len(own)) * (own.mean() - t.mean()) / own.std(ddof=1)
        if own.std()
        else None,
    }


def score(frame, inside, goal, measure, direction, baseline="complement"):
    """None for a subgroup that does not lean that way."""
    for sign in {"high": [1], "low": [-1], "both": [1, -1]}[direction]:
        if goal == "TARGET":
            lean, scores = target_scores(frame.y.to_numpy() == (sign > 0), inside)
        elif goal == "MEAN":
            lean, scores = mean_scores(sign * frame.v.to_numpy(), inside)
        else:
            lean, scores = survival_scores(
                frame.t.to_numpy(), frame.e.to_numpy(), inside, baseline, sign
            )
        if lean > 1e-12:
            return scores[measure]
    return None
