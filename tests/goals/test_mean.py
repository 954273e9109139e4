import numpy as np
import pandas as pd
import pytest
import statsmodels.formula.api as smf
from scipy import stats


@pytest.fixture
def frame(con):
    rng = np.random.default_rng(0)
    site = rng.integers(3, size=300)
    inside = rng.random(300) < 0.15 + 0.2 * site
    y = 2 * site + 0.8 * inside + rng.normal(size=300) * (1 + inside)
    con.register("data", frame := pd.DataFrame({"site": site, "inside": inside, "y": y}))
    return frame


def mined(con, clauses="", source="data"):
    statement = f"MINE MEAN y FROM {source} BY inside USING exhaustive {clauses}"
    return con.sql(statement).df().iloc[0]


def test_the_figures_agree_with_welchs_test(con, frame):
    inside, outside = frame.y[frame.inside], frame.y[~frame.inside]
    welch, found = stats.ttest_ind(inside, outside, equal_var=False), mined(con)
    expected = [inside.mean(), outside.mean(), inside.std(), welch.statistic, welch.pvalue]
    names = ["mean", "baseline_mean", "std", "t_statistic", "p_value"]
    assert list(found[names]) == pytest.approx(expected, rel=1e-9, abs=0)


def test_the_population_baseline_is_a_one_sample_test(con, frame):
    test = stats.ttest_1samp(frame.y[frame.inside], frame.y.mean())
    found = mined(con, "BASELINE population")
    assert [found.t_statistic, found.p_value] == pytest.approx([*test], rel=1e-9, abs=0)


def test_adjusting_is_a_regression_on_the_strata_with_each_sides_own_variance(con, frame):
    fit = smf.ols("y ~ inside + C(site)", frame).fit()
    shares = frame.groupby("site").inside.transform("mean")
    weights = (frame.inside - shares) / ((frame.inside - shares) ** 2).sum()
    variance = sum(
        smf.ols("y ~ C(site)", side).fit().scale * (weights[side.index] ** 2).sum()
        for _, side in frame.groupby("inside")
    )
    found = mined(con, "ADJUST FOR site")
    assert found.t_statistic == pytest.approx(fit.params["inside[T.True]"] / variance**0.5)


def test_a_huge_offset_costs_no_accuracy(con, frame):
    shifted = mined(con, source="(SELECT inside, y + 1e9 AS y FROM data)")
    assert shifted.t_statistic == pytest.approx(mined(con).t_statistic, rel=1e-5)


@pytest.mark.parametrize("method", ["diverse", "exhaustive"])
def test_a_wider_spread_is_not_taken_for_a_shift(con, method):
    alarms = 0
    for seed in range(15):
        rng = np.random.default_rng(seed)
        kind = rng.choice(list("abcdefgh"), 400)
        y = rng.normal(size=400) * np.where(kind == "a", 8, 1)
        con.register("data", pd.DataFrame({"kind": kind, "y": y}))
        alarms += (con.sql(f"MINE MEAN y FROM data USING {method}").df().p_adjusted <= 0.05).any()
    assert alarms <= 2


@pytest.mark.parametrize("scale", [1e-58, 1e58])
def test_the_unit_changes_no_finding(con, frame, scale):
    usual = con.sql("MINE MEAN y FROM data").df()
    scaled = con.sql(f"MINE MEAN y FROM (SELECT * REPLACE (y * {scale} AS y) FROM data)").df()
    assert scaled.predicate.tolist() == usual.predicate.tolist() != []
    assert scaled.quality.tolist() == pytest.approx(usual.quality.tolist())


@pytest.mark.parametrize(("direction", "sign"), [("high", 1), ("low", -1)])
def test_a_measure_may_use_the_squares_on_one_side(con, frame, direction, sign):
    con.sql("CREATE MEASURE one_side FOR MEAN AS squares_above")
    method = f"exhaustive(measure = one_side, direction = {direction})"
    for row in con.sql(f"MINE MEAN y FROM data USING {method}").df().itertuples():
        own = con.sql(f"SELECT y FROM data WHERE {row.predicate}").df().y
        above = np.maximum(sign * (own - frame.y.mean()), 0)
        assert row.quality == pytest.approx((above**2).sum())
