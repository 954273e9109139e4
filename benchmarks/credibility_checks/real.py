"""diverse and EsmamDS on the 14 survival tables that Mattos et al. collected."""

from __future__ import annotations

from itertools import product
from pathlib import Path

import numpy as np
import pandas as pd

from .common import Record, Setup, Verdicts, connection, load, on_every_core, rows, show

GOAL = "SURVIVAL(survival_time, survival_status)"
METHODS = ("diverse", "esmamds")
N_SPLITS, N_COLONIES = 20, 10
REDUNDANCIES = {
    "description_redundancy": "ρD",
    "coverage_redundancy": "ρC",
    "model_redundancy": "ρM",
}


def read(file: Path) -> pd.DataFrame:
    frame = pd.read_csv(file, dtype=str, keep_default_na=False)
    return frame.assign(
        survival_time=frame.survival_time.astype(float),
        survival_status=frame.survival_status == "True",
    )


def _mine(method: str, seed: int) -> list[Record]:
    statement = f"MINE {GOAL} FROM data BY * USING {method} SEED {seed}"
    connection().sql(f"CREATE OR REPLACE TABLE found AS {statement}")
    return rows("FROM found")


def replicate(file: Path, method: str, seed: int) -> list[Record]:
    frame = read(file)
    order = np.random.default_rng(seed).permutation(len(frame))
    load(frame.iloc[order[::2]])
    load(frame.iloc[order[1::2]], "unseen")
    found = _mine(method, seed)
    again = rows("EVALUATE found FROM unseen") if found else []
    n_replicated = sum(
        bool(new["size"]) and new["p_value"] < 0.05 and _excess(old) * _excess(new) > 0
        for old, new in zip(found, again, strict=True)
    )
    counts = {"found": len(found), "replicated": n_replicated, "splits with a find": bool(found)}
    return [{"table": file.stem, "method": method, **counts}]


def _excess(row: Record) -> float:
    return row["events"] - row["expected_events"]


def check_replication(setup: Setup) -> Verdicts:
    seeds = setup.seeds(N_SPLITS)
    runs = on_every_core(replicate, product(setup.survival_files(), METHODS, seeds))
    print(f"Each table is halved at random {len(seeds)} times.\n")
    by_table = runs.groupby(["method", "table"]).sum()
    show(pd.concat([by_table.loc[m].add_prefix(f"{m}: ") for m in METHODS], axis=1))
    totals = by_table.groupby("method").sum()
    totals["share replicated"] = totals.replicated / totals.found
    totals["tables with a find, in the mean split"] = totals.pop("splits with a find") / len(seeds)
    show(totals)
    *_, share, n_tables = totals.loc["diverse"]
    return {
        "at least 90% of diverse's subgroups replicate": share >= 0.9,
        "it finds something on most tables": n_tables > runs.table.nunique() / 2,
    }


def assess(file: Path, method: str, seed: int) -> list[Record]:
    load(read(file))
    found = _mine(method, seed)
    record = {"table": file.stem, "method": method, "subgroups": len(found)}
    if found:
        [measures] = rows("ASSESS found FROM data")
        record["mean χ²"] = np.mean([row["logrank"] for row in found])
        record |= {short: measures[name] for name, short in REDUNDANCIES.items()}
    return [record]


def check_redundancy(setup: Setup) -> Verdicts:
    methods = [("diverse", 0), *(("esmamds", seed) for seed in setup.seeds(N_COLONIES))]
    runs = on_every_core(assess, [(f, *each) for f in setup.survival_files() for each in methods])
    by_table = runs.groupby(["table", "method"]).mean()
    show(by_table)
    print("Means over the tables. A redundancy needs two subgroups.\n")
    show(means := by_table.groupby("method").mean())
    return {
        f"{name} is no higher than EsmamDS's": means[name]["diverse"] <= means[name]["esmamds"]
        for name in REDUNDANCIES.values()
    }
