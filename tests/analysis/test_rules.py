"""The statements on rules, against MINE, lifelines, SciPy and DuckDB's own counts."""

import itertools
import json
import random
import subprocess
import sys

import numpy as np
import pandas as pd
import pytest
from lifelines import KaplanMeierFitter
from lifelines.statistics import logrank_test
from scipy import stats
from statsmodels.stats.multitest import multipletests

import sdql
from sdql.analysis.holm import holm

TYPED = ["pnodes >= 8", "tgrade = 'I'", "progrec < 20 AND age >= 50", "horTh = 'yes'"]
RULES = f"RULES ({', '.join(TYPED)})"
SURVIVAL = "SURVIVAL(time, event)"


@pytest.fixture
def trial(con):
    con.sql("CREATE TABLE trial AS SELECT * RENAME (cens AS event) FROM sdql_example('gbsg2')")
    return con


def rows_where(con, predicate):
    return con.duckdb.sql(f"FROM trial WHERE {predicate}").df()


def test_holm_agrees_with_statsmodels():
    p_values = np.random.default_rng(0).random(40).round(2) ** 4
    assert holm(p_values) == pytest.approx(multipletests(p_values, method="holm")[1])
    assert holm([np.nan, 0.01]) == pytest.approx([np.nan, 0.02], nan_ok=True)


@pytest.mark.parametrize(
    "mine",
    [
        f"{SURVIVAL} USING esmamds BASELINE population",
        f"{SURVIVAL} ADJUST FOR age, tgrade",
        "TARGET tgrade USING igsd",
        "TARGET tgrade, horTh USING beam",
        "TARGET tsize USING exhaustive(depth = 1) LIMIT 30",
        "MEAN progrec WHERE age > 40",
        f"EFFECT OF horTh ON {SURVIVAL} USING beam",
    ],
)
def test_evaluate_gives_back_what_was_mined(trial, mine):
    trial.sql(f"CREATE TABLE found AS MINE {mine}")
    mined, again = (trial.sql(text).df() for text in ("FROM found", "EVALUATE found"))
    assert len(mined) > 0
    pd.testing.assert_frame_equal(again.drop(columns="quality"), mined.drop(columns="quality"))
    assert trial.sql("ASSESS found").df()["coverage"][0] == pytest.approx(mined["coverage"].mean())


def test_sizes_of_many_rules_equal_duckdbs_counts(con):
    """Value sets meet in more combinations than one group's codes can hold."""
    con.sql("""CREATE TABLE t AS SELECT nullif(i % 600, 7) AS v, (i % 97 / 10)::FLOAT AS f,
               i % 2 AS y FROM range(3000) t(i)""")
    draw = random.Random(0)
    predicates = [
        f"v {draw.choice(['IN', 'NOT IN'])} {tuple(draw.sample(range(600), 60))} AND f <= {n / 10}"
        for n in range(70)
    ]
    con.register("r", pd.DataFrame({"predicate": predicates}))
    counts = ", ".join(f"count_if({predicate})" for predicate in predicates)
    [expected] = con.duckdb.sql(f"SELECT {counts} FROM t").fetchall()
    assert tuple(con.sql("EVALUATE r FOR TARGET y = 1 FROM t").df()["size"]) == expected
    tags = con.sql("SELECT unnest(subgroups) AS id FROM (APPLY r TO t)").df()["id"]
    assert tuple(np.bincount(tags, minlength=71)[1:]) == expected


@pytest.mark.parametrize("extension", ["csv", "parquet", "json"])
def test_rules_survive_a_file(con, tmp_path, extension):
    values = ["it's", 'a "b", c', "no\u00a0break", "e\u0301", " padded ", "two\nlines", "NA", None]
    frame = pd.DataFrame(
        {'odd "name"': values * 20, "y": np.arange(160) % 8 + np.arange(160) / 999}
    )
    con.register("t", frame)
    con.sql("""CREATE TABLE r AS MINE MEAN y FROM t
               USING exhaustive(conditions = bins, direction = both) LIMIT 8""")
    path = {"path": str(tmp_path / f"rules.{extension}")}
    con.sql("COPY r TO $path", path)
    compared = "SELECT id, predicate, size, p_adjusted FROM"
    again = sdql.query(f"{compared} (EVALUATE $path FROM t)", path, t=frame).fetchall()
    assert len(again) == 8
    assert again == con.sql(f"{compared} r").fetchall()


def test_rules_apply_in_a_new_process(trial, tmp_path):
    trial.sql("CREATE TABLE r AS MINE SURVIVAL FROM trial")
    trial.sql("COPY r TO ?", [str(tmp_path / "r.csv")])
    tags = "SELECT unnest(subgroups) AS id FROM (APPLY 'r.csv' TO sdql_example('gbsg2'))"
    query = f"SELECT count(*) AS n FROM ({tags}) GROUP BY id ORDER BY id"
    code = f"import sdql; print(sdql.query({query!r}).arrow()['n'].to_pylist())"
    printed = subprocess.check_output([sys.executable, "-c", code], cwd=tmp_path, text=True)
    assert json.loads(printed) == trial.sql("FROM r").df()["size"].tolist()


def test_default_rows_outlast_their_file_name_and_parameters(trial, tmp_path):
    path = str(tmp_path / "trial.csv")
    trial.sql("COPY trial TO ?", [path])
    trial.sql("CREATE TABLE a AS MINE SURVIVAL FROM ? WHERE age > ?", [path, 45])
    trial.sql("CREATE TABLE b AS MINE SURVIVAL FROM (FROM trial WHERE age > $1)", [45])
    for rules in "ab":
        [(predicate, size), *_] = trial.sql(
            f"SELECT predicate, size FROM (EVALUATE {rules} WHERE age < $1)", [60]
        ).fetchall()
        assert size == len(rows_where(trial, f"{predicate} AND age > 45 AND age < 60"))
    with pytest.raises(sdql.Error, match="mined from different rows"):
        trial.sql("COMPARE a WITH b")


def test_default_rows_must_be_unchanged(trial):
    trial.sql("CREATE TABLE r AS MINE SURVIVAL VALIDATE HOLDOUT 30%")
    sizes = trial.sql("SELECT size + test_size FROM r").fetchall()
    assert trial.sql("SELECT size FROM (EVALUATE r)").fetchall() == sizes
    trial.sql("DELETE FROM trial WHERE age = 50")
    with pytest.raises(sdql.Error, match="have changed since"):
        trial.sql("EVALUATE r")
    trial.sql("DROP TABLE trial")
    with pytest.raises(sdql.Error, match=r"mined from: .*trial") as caught:
        trial.sql("EVALUATE r")
    assert caught.value.span.text == "r"


@pytest.mark.parametrize(
    "evaluate",
    [
        "r BASELINE population",
        "r WHERE age > 50",
        "r FOR TARGET event = 1",
        "r FROM trial ADJUST FOR menostat",
        "(SELECT * EXCLUDE (p_adjusted) FROM r) FROM trial",
        "(SELECT * REPLACE ('age > 60' AS predicate) FROM r) FROM trial",
        "(EVALUATE r FROM trial WHERE age > 50) FROM trial",
    ],
)
def test_no_optimistic_p_on_the_rows_searched(trial, evaluate):
    trial.sql("CREATE TABLE r AS MINE SURVIVAL")
    result = trial.sql(f"EVALUATE {evaluate}")
    assert set(result.arrow()["p_adjusted"].to_pylist()) == {None}
    assert any("p_adjusted is NULL" in note for note in result.notes)


def test_curves_agree_with_lifelines(trial):
    points = trial.sql(f"CURVES {RULES} FOR {SURVIVAL} FROM trial").df()
    assert points.groupby(["id", "curve"]).ngroups == 8
    for (predicate, curve), own in points.groupby(["predicate", "curve"]):
        rows = rows_where(trial, f"({predicate}) = {curve == 'subgroup'}")
        fitted = KaplanMeierFitter().fit(rows["time"], rows["event"])
        table = fitted.event_table[["at_risk", "observed", "censored"]].reset_index()
        assert own[["time", "at_risk", "events", "censored"]].to_numpy() == pytest.approx(
            table.values
        )
        assert own["survival"].to_numpy() == pytest.approx(fitted.survival_function_.values[:, 0])
        is_alive = own["survival"].to_numpy() > 0
        band = own[["survival_low", "survival_high"]].to_numpy()
        assert band[is_alive] == pytest.approx(fitted.confidence_interval_.values[is_alive])


def log_rank(one, other):
    return logrank_test(one["time"], other["time"], one["event"], other["event"]).p_value


def welch(one, other):
    return stats.ttest_ind(one["tsize"], other["tsize"], equal_var=False).pvalue


def pearson(one, other):
    table = [np.bincount(rows["event"]) for rows in (one, other)]
    return stats.chi2_contingency(table, correction=False).pvalue


@pytest.mark.parametrize(
    ("goal", "test"), [(SURVIVAL, log_rank), ("MEAN tsize", welch), ("TARGET event = 1", pearson)]
)
def test_model_similarity(trial, goal, test):
    samples = [rows_where(trial, predicate) for predicate in TYPED]
    expected = np.array([test(*pair) for pair in itertools.combinations(samples, 2)])
    pairs = trial.sql(f"COMPARE {RULES} FOR {goal} FROM trial").df()
    assert pairs["model_p_value"].to_numpy() == pytest.approx(expected)
    assert pairs["similar_model"].tolist() == (expected >= 0.05).tolist()


def test_assess_survival(trial):
    predicates = [*TYPED, "pnodes >= 9", "menostat = 'Pre'"]
    inside = [rows_where(trial, predicate) for predicate in predicates]
    outside = [rows_where(trial, f"NOT ({predicate})") for predicate in predicates]
    similar = np.mean([log_rank(*pair) >= 0.05 for pair in itertools.combinations(inside, 2)])
    exceptional = np.mean([log_rank(*pair) < 0.05 for pair in zip(inside, outside, strict=True)])
    assert 0 < similar < exceptional < 1
    assess = f"ASSESS RULES ({', '.join(predicates)}) FOR {SURVIVAL} FROM trial"
    [row] = trial.sql(f"SELECT model_redundancy, exceptionality FROM ({assess})").fetchall()
    assert row == pytest.approx((similar, exceptional))
