"""Rebuild Table IV of the EsmamDS paper, for papers.py.

The paper is Mattos et al., "EsmamDS: A more diverse exceptional survival model mining approach".
FOLDER holds its 14 tables as data/survival/discretised/NAME.csv, and the figures to compare with
as expected/survival/published_metrics.csv. The exit status is 1 if any check fails.
"""

from __future__ import annotations

import math
import sys
import time
from pathlib import Path
from typing import NamedTuple

import pandas as pd
from lifelines.datasets import load_gbsg2
from lifelines.statistics import logrank_test

import sdql
from timing import print_table

N_SEEDS = 30
MIN_COVERAGE = {"population": 0.1, "complement": 0.05}
# The number of results and the depth that the paper gave the beam searches on each table.
BEAMS = {
    "actg320": {"population": (4, 7), "complement": (3, 5)},
    "breast-cancer": {"population": (10, 7), "complement": (9, 8)},
    "cancer": {"population": (4, 4), "complement": (6, 4)},
    "carcinoma": {"population": (6, 4), "complement": (5, 5)},
    "gbsg2": {"population": (6, 3), "complement": (7, 4)},
    "lung": {"population": (4, 4), "complement": (6, 6)},
    "melanoma": {"population": (3, 3), "complement": (3, 4)},
    "mgus": {"population": (4, 4), "complement": (7, 5)},
    "mgus2": {"population": (6, 4), "complement": (7, 5)},
    "pbc": {"population": (7, 6), "complement": (8, 5)},
    "ptc": {"population": (6, 9), "complement": (4, 7)},
    "uis": {"population": (7, 4), "complement": (8, 4)},
    "veteran": {"population": (4, 3), "complement": (6, 4)},
    "whas500": {"population": (6, 6), "complement": (5, 4)},
}
_BEAM = "width = {k}, depth = {depth}, min_coverage = {min_coverage}) LIMIT {k}"
USING = {
    "EsmamDS": "esmamds SEED {seed}",
    "Esmam": "esmam SEED {seed}",
    "BS-EMM": f"bs_emm({_BEAM}",
    "BS-SD": f"bs_sd({_BEAM}",
    "DSSD-CBSS": f"dssd_cbss({_BEAM}",
    "LR-Rules": "lr_rules",
    "DSSD-desc": f"dssd_cbss(selection = description, {_BEAM}",
    "DSSD-CBSS-logrank": f"dssd(selection = cover, measure = z_score, conditions = bins, {_BEAM}",
}
TABLE_IV = {
    "population": ["EsmamDS", "Esmam", "BS-EMM", "BS-SD", "DSSD-CBSS"],
    "complement": ["EsmamDS", "Esmam", "BS-EMM", "BS-SD", "LR-Rules"],
}
NOT_IN_THE_PAPER = {
    "population": ["DSSD-desc", "DSSD-CBSS-logrank"],
    "complement": ["DSSD-CBSS-logrank"],
}


class Metric(NamedTuple):
    label: str
    from_assess: str
    higher_is_better: bool
    esmamds_band: float
    band: float  # For the other methods.


# By their names in published_metrics.csv. The paper's CR leaves out uncovered rows: here it is CR*.
METRICS = {
    "eps": Metric("ε", "exceptionality", True, 0, 0.05),
    "n_sg": Metric("#sg", "subgroups", False, 0.3, 0.6),
    "length": Metric("length", "length", False, 0.06, 0.15),
    "sg_cov": Metric("sgCov", "coverage", True, 0.012, 0.05),
    "set_cov": Metric("setCov", "set_coverage", True, 0.012, 0.05),
    "rho_d": Metric("ρD", "description_redundancy", False, 0.012, 0.05),
    "rho_c": Metric("ρC", "coverage_redundancy", False, 0.03, 0.05),
    "cr_covered_only": Metric("CR*", "cover_imbalance - 1 + set_coverage", False, 0.025, 0.05),
    "cr": Metric("CR", "cover_imbalance", False, 0.025, 0.08),
    "rho_m": Metric("ρM", "model_redundancy", False, 0.03, 0.05),
}
LABELS = [metric.label for metric in METRICS.values()]
# Bands lie round the means of a separate prototype. For EsmamDS these are over 150 runs a table.
ESMAMDS_CENTRES = {
    "population": [1, 5.02, 1.530, 0.277, 0.870, 0.040, 0.237, 0.318, 0.448, 0.264],
    "complement": [1, 5.37, 1.269, 0.338, 0.979, 0.029, 0.323, 0.281, 0.302, 0.231],
}

# The authors' program took this many times as long on these tables as `yardstick` on its machine.
TIMED_TABLES = ["cancer", "gbsg2", "pbc", "veteran", "whas500"]
AUTHORS_UNITS = 22.5
LEAST_SPEEDUP = 50


def load(con: sdql.Connection, folder: Path) -> pd.DataFrame:
    """Make a table of each data set, and return the figures to compare with."""
    for name in BEAMS:
        con.sql(
            f"""CREATE TABLE "{name}" AS
                SELECT * REPLACE (survival_time::DOUBLE AS survival_time,
                                  survival_status::BOOLEAN AS survival_status)
                FROM read_csv($file, all_varchar = true)""",
            {"file": str(folder / "data/survival/discretised" / f"{name}.csv")},
        )
    return pd.read_csv(folder / "expected/survival/published_metrics.csv")


def query(algorithm: str, baseline: str, table: str, seed: int = 0) -> str:
    k, depth = BEAMS[table][baseline]
    using = USING[algorithm].format(
        k=k, depth=depth, min_coverage=MIN_COVERAGE[baseline], seed=seed
    )
    return (
        f'MINE SURVIVAL(survival_time, survival_status) FROM "{table}" '
        f"BY * BIN * AS CATEGORIES BASELINE {baseline} USING {using}"
    )


def is_random(algorithm: str) -> bool:
    return "{seed}" in USING[algorithm]


def assess(con: sdql.Connection, algorithm: str, baseline: str, n_seeds: int) -> pd.DataFrame:
    """A row of metrics for each run."""
    metrics = ", ".join(f"{metric.from_assess} AS {name}" for name, metric in METRICS.items())
    rows = [
        (algorithm, table, *con.sql(f"SELECT {metrics} FROM (ASSESS ({mine}))").fetchall()[0])
        for table in BEAMS
        for seed in range(n_seeds if is_random(algorithm) else 1)
        for mine in [query(algorithm, baseline, table, seed)]
    ]
    return pd.DataFrame(rows, columns=["algorithm", "dataset", *METRICS])


def means(figures: pd.DataFrame, source: str, algorithm: str, baseline: str) -> list[float]:
    by_key = figures.set_index(["source", "algorithm", "baseline", "dataset"])
    return list(by_key.loc[(source, algorithm, baseline, "ALL"), list(METRICS)])


def misses(runs: pd.DataFrame, figures: pd.DataFrame, baseline: str) -> list[str]:
    """The metrics of one method that lie outside their bands.

    A band is meant for 30 seeds. With fewer it widens as the standard error does.
    """
    algorithm, is_esmamds = runs.algorithm[0], runs.algorithm[0] == "EsmamDS"
    centres = (
        ESMAMDS_CENTRES[baseline]
        if is_esmamds
        else means(figures, "prototype", algorithm, baseline)
    )
    widening = math.sqrt(N_SEEDS * len(BEAMS) / len(runs)) if is_random(algorithm) else 1
    outside = []
    for (name, metric), centre in zip(METRICS.items(), centres, strict=True):
        band = widening * (metric.esmamds_band if is_esmamds else metric.band)
        if not abs(runs[name].mean() - centre) <= band:
            outside.append(f"{metric.label} {runs[name].mean():.3f} ∉ {centre:.3f} ± {band:.3g}")
    return outside


def ranks(con: sdql.Connection, runs: pd.DataFrame, name: str) -> pd.DataFrame:
    """Friedman's test on one metric, with a block for each data set and its runs averaged."""
    # Rounded as the published figures are, so that equal means tie.
    scores = runs.groupby(["dataset", "algorithm"], as_index=False)[name].mean().round(4)
    con.register("scores", scores)
    direction = f"higher_is_better := {METRICS[name].higher_is_better}"
    tested = con.sql(f"FROM friedman(scores, dataset, algorithm, {name}, {direction})")
    return tested.df().set_index("method")


def published_runs(figures: pd.DataFrame, baseline: str) -> pd.DataFrame:
    """The authors' own subgroups, measured again: the paper did not print the true CR."""
    return figures[
        (figures.source == "reevaluated")
        & (figures.baseline == baseline)
        & (figures.dataset != "ALL")
    ]


def yardstick() -> float:
    """CPU seconds for 200 of lifelines' log-rank tests on gbsg2."""
    treated, untreated = (rows for _, rows in load_gbsg2().groupby("horTh"))
    started = time.process_time()
    for _ in range(200):
        logrank_test(treated.time, untreated.time, treated.cens, untreated.cens)
    return time.process_time() - started


def speedup(con: sdql.Connection) -> float:
    """Of EsmamDS over its authors' program: whole warm queries, in CPU time, over all seeds."""
    started = time.process_time()
    for table in TIMED_TABLES:
        for seed in range(N_SEEDS):
            con.sql(query("EsmamDS", "population", table, seed))
    seconds = (time.process_time() - started) / N_SEEDS
    return AUTHORS_UNITS * yardstick() / seconds


def print_ranks(con: sdql.Connection, ours: pd.DataFrame, paper: pd.DataFrame) -> None:
    algorithms, rows = list(ours.algorithm.unique()), []
    for name, metric in METRICS.items():
        for source, runs in [("SDQL", ours), ("paper", paper)]:
            tested = ranks(con, runs, name)
            p_value, margin = tested.p_value.iloc[0], tested.critical_difference.iloc[0]
            behind = tested.mean_rank - tested.mean_rank["EsmamDS"]
            differs = (behind.abs() > margin) & (p_value < 0.05)
            cells = [
                f"{tested.mean_rank[each]:.2f}{'*' * int(differs[each])}" for each in algorithms
            ]
            rows.append([metric.label, source, *cells, f"{p_value:.1g}", float(margin)])
    title = "Mean ranks (1 is best; * differs from EsmamDS by Friedman's and Nemenyi's tests)"
    print_table(title, ["Metric", "Of", *algorithms, "p", "CD"], rows)


def compare(con: sdql.Connection, figures: pd.DataFrame, baseline: str) -> bool:
    """Print one half of the table, and say whether every method is in its band."""
    runs, rows, passes = {}, [], True
    for algorithm in TABLE_IV[baseline] + NOT_IN_THE_PAPER[baseline]:
        runs[algorithm] = assess(con, algorithm, baseline, N_SEEDS)
        outside = misses(runs[algorithm], figures, baseline)
        passes &= not outside
        ours = runs[algorithm][list(METRICS)].mean()
        rows.append([algorithm, "SDQL", *ours, "; ".join(outside) or "inside"])
        if algorithm in TABLE_IV[baseline]:
            rows.append(["", "paper", *means(figures, "published", algorithm, baseline), ""])
    print_table(f"BASELINE {baseline}", ["Method", "Of", *LABELS, "Band"], rows)
    in_the_paper = pd.concat(runs[algorithm] for algorithm in TABLE_IV[baseline])
    print_ranks(con, in_the_paper, published_runs(figures, baseline))
    return passes


def main(folder: Path) -> int:
    """Print everything, and return the exit status: 0 if every check passed."""
    if not Path(folder, "data/survival/discretised").is_dir():
        sys.exit(f"{folder} has no data/survival/discretised")
    with sdql.connect() as con:
        figures = load(con, Path(folder))
        in_bands = [compare(con, figures, baseline) for baseline in TABLE_IV]
        ratio = speedup(con)
    print(
        f"\nEsmamDS is {ratio:.0f} times as fast as its authors' program (least: {LEAST_SPEEDUP})"
    )
    return 0 if all(in_bands) and ratio >= LEAST_SPEEDUP else 1
