import numpy as np
import pandas as pd
import pytest
from lifelines.statistics import logrank_test
from scipy import stats
from statsmodels.stats.multitest import multipletests
from statsmodels.stats.proportion import proportion_confint

import sdql
from tests.methods.brute_force import GOALS, small_table


def members(con, table, predicate):
    query = f"SELECT ({predicate}) IS TRUE AS inside, * FROM {table}"
    rows = con.duckdb.sql(query).df()
    return rows[rows.inside], rows[~rows.inside]


@pytest.fixture
def two_sites(con):
    con.register("data", small_table(0, n_rows=600))
    con.register("other", small_table(1, n_rows=300))
    return con


@pytest.mark.parametrize("goal", GOALS.values())
def test_holdout_parts_the_rows_whatever_their_order(con, goal):
    frame = small_table(0, n_rows=600)
    query = f"MINE {goal} FROM data BY a, b, n USING beam VALIDATE HOLDOUT 30% SEED {{}}"
    con.register("data", frame)
    found = con.sql(query.format(1)).df()
    counts = [len(members(con, "data", predicate)[0]) for predicate in found.predicate]
    assert (found["size"] + found.test_size).tolist() == counts
    assert (found["size"] / found.coverage).round().tolist() == [420] * 10

    con.register("data", frame.sample(frac=1, random_state=0))
    pd.testing.assert_frame_equal(con.sql(query.format(1)).df(), found)
    assert not con.sql(query.format(2)).df()["size"].equals(found["size"])


def test_holdout_keeps_the_share_of_a_rare_class():
    frame = pd.DataFrame(
        {"x": np.arange(400) % 2, "z": np.arange(400), "y": np.arange(400) % 20 == 1}
    )
    for seed in range(5):
        query = f"MINE TARGET y = true BY x USING exhaustive VALIDATE HOLDOUT 25% SEED {seed}"
        [found] = sdql.query(query, data=frame).df().itertuples()
        assert (found.positives, found.test_positives) == (15, 5)


def test_holdout_takes_its_bins_from_the_training_rows():
    frame = pd.DataFrame({"x": np.arange(1000) + 0.5, "y": np.arange(1000) < 200})
    query = "MINE TARGET y = true USING exhaustive(conditions = bins) VALIDATE HOLDOUT 50% SEED {}"
    for seed in range(3):
        assert sdql.query(query.format(seed), data=frame).df()["size"][0] == 500 // 5


def test_a_class_too_rare_to_reach_the_test_rows_is_unconfirmed():
    frame = pd.DataFrame({"x": ["p"] * 10 + ["q"] * 90, "y": ["rare"] * 2 + ["usual"] * 98})
    query = "MINE TARGET y = 'rare' USING exhaustive(min_coverage = 0) VALIDATE HOLDOUT 30%"
    [found] = sdql.query(query, data=frame).df().itertuples()
    assert found.size + found.test_size == 10
    assert not found.confirmed


def test_survival_on_other_rows_agrees_with_lifelines_and_holm(two_sites):
    query = "MINE SURVIVAL(t, e) FROM data BY a, b, n USING dssd VALIDATE ON other"
    found = two_sites.sql(query).df()
    p_values = []
    for row in found.itertuples():
        inside, rest = members(two_sites, "other", row.predicate)
        assert (row.test_size, row.test_events) == (len(inside), inside.e.sum())
        p_values.append(logrank_test(inside.t, rest.t, inside.e, rest.e).p_value)
    assert found.test_p_value.tolist() == pytest.approx(p_values)
    same_way = (found.hazard_ratio > 1) == (found.test_hazard_ratio > 1)
    assert (
        found.confirmed.tolist() == (multipletests(p_values, method="holm")[0] & same_way).tolist()
    )
    assert found.confirmed.nunique() == 2


def test_intervals_agree_with_scipy_and_statsmodels(two_sites):
    query = "MINE {} FROM data BY a, b, n VALIDATE ON other LIMIT 1"
    [mean] = two_sites.sql(query.format("MEAN v")).df().itertuples()
    inside, _ = members(two_sites, "other", mean.predicate)
    interval = stats.ttest_1samp(inside.v, 0).confidence_interval()
    assert (mean.test_mean_low, mean.test_mean_high) == pytest.approx(interval)

    [share] = two_sites.sql(query.format("TARGET y = 1")).df().itertuples()
    interval = proportion_confint(share.test_positives, share.test_size, method="wilson")
    assert (share.test_confidence_low, share.test_confidence_high) == pytest.approx(interval)


def test_the_opposite_effect_confirms_nothing(two_sites):
    query = (
        "MINE MEAN v FROM data BY a, n VALIDATE ON (SELECT * REPLACE (-v AS v) FROM data) LIMIT 1"
    )
    [found] = two_sites.sql(query).df().itertuples()
    assert found.test_p_value < 1e-6
    assert not found.confirmed


def test_few_test_rows_get_a_note(two_sites):
    result = two_sites.sql("MINE TARGET y = 1 FROM data BY a, n VALIDATE ON (FROM other LIMIT 15)")
    assert any("too few to tell" in note for note in result.notes)


def test_permutations_match_the_exact_tail_of_a_single_split():
    """With one column of two values, the shuffles estimate Fisher's two-sided test."""
    frame = pd.DataFrame(
        {"x": ["p"] * 20 + ["q"] * 20, "y": [1] * 13 + [0] * 7 + [1] * 7 + [0] * 13}
    )
    query = "MINE TARGET y = 1 USING exhaustive VALIDATE PERMUTATIONS 1999"
    found = sdql.query(query, data=frame).df()
    exact = stats.fisher_exact([[13, 7], [7, 13]]).pvalue
    assert found.p_adjusted[0] == pytest.approx(exact, abs=3 * np.sqrt(exact / 2000))
    pd.testing.assert_frame_equal(sdql.query(query, data=frame[::-1]).df(), found)


def test_shuffles_stay_within_strata():
    """Within each stratum x is all but constant, so no shuffle there can undo its excess."""
    rows = [("s", "p", 1), ("s", "q", 0)] + [("t", "p", 1)] * 30 + [("u", "q", 0)] * 30
    query = """MINE TARGET y = 1 ADJUST FOR site USING exhaustive VALIDATE PERMUTATIONS 99"""
    found = sdql.query(query, data=pd.DataFrame(rows, columns=["site", "x", "y"])).df()
    assert found.p_adjusted[0] == 1
