"""TARGET's result columns against SciPy and statsmodels, on rows that DuckDB selects."""

import numpy as np
import pandas as pd
import pytest
from scipy import stats
from statsmodels.stats.contingency_tables import StratifiedTable
from statsmodels.stats.proportion import proportions_ztest


@pytest.fixture
def table(con):
    random, n = np.random.default_rng(5), 600
    site, dose = random.integers(0, 3, n), random.normal(size=n)
    table = pd.DataFrame(
        {"site": site, "dose": dose + site, "sex": random.choice(["f", "m", None], n)}
    )
    risk = dose + site + (table.sex == "f") + random.normal(size=n)
    table["y"] = np.array(["low", "mid", "high"])[np.digitize(risk, [0.5, 2])]
    con.register("t", table)
    return table


def subgroups(con, table, statement):
    """Each row of the result, with the rows inside it and the rows in its class."""
    found = con.sql(statement).df()
    assert len(found) >= 3
    for row in found.itertuples():
        inside = con.duckdb.sql(f"SELECT ({row.predicate}) IS TRUE AS c FROM t").fetchnumpy()["c"]
        yield row, inside, (table.y == row.target).to_numpy()


def two_by_two(inside, in_class):
    return np.array([[(a & b).sum() for b in (in_class, ~in_class)] for a in (inside, ~inside)])


def close(value):
    return pytest.approx(value, rel=1e-7, abs=0)


@pytest.mark.parametrize("method", ["igsd", "fssd(budget = 100000)", "ssdpp", "beam"])
def test_columns(con, table, method):
    for row, inside, in_class in subgroups(con, table, f"MINE TARGET y FROM t USING {method}"):
        counts = two_by_two(inside, in_class)
        share = in_class[inside].mean()
        assert (row.size, row.positives) == (inside.sum(), counts[0, 0])
        assert (row.coverage, row.confidence) == close((inside.mean(), share))
        assert row.lift == close(share / in_class.mean())
        assert row.wracc == close(np.cov(inside, in_class, bias=True)[0, 1])
        assert row.accuracy == close((inside == in_class).mean())
        independent = stats.contingency.expected_freq(counts)
        assert row.info_gain == close(stats.entropy(counts.ravel(), independent.ravel(), base=2))
        odds_ratio, exact_p = stats.fisher_exact(counts)
        assert row.odds_ratio == close(odds_ratio)
        assert row.or_range == 1 + sum(odds_ratio > step for step in (1.68, 3.47, 6.71))
        assert row.p_value == close(stats.chi2_contingency(counts, correction=False).pvalue)
        assert max(row.p_value, exact_p) <= row.p_adjusted * (1 + 1e-9) <= 1 + 1e-9


def test_against_the_population(con, table):
    statement = "MINE TARGET y FROM t BASELINE population USING beam"
    for row, inside, in_class in subgroups(con, table, statement):
        share = in_class.mean()
        _, p = proportions_ztest(in_class[inside].sum(), inside.sum(), share, prop_var=share)
        assert row.p_value == close(p)


def test_within_strata(con, table):
    statement = "MINE TARGET y FROM t ADJUST FOR site USING beam LIMIT 30"
    for row, inside, in_class in subgroups(con, table, statement):
        sites = [table.site == site for site in range(3)]
        strata = StratifiedTable([two_by_two(inside[at], in_class[at]) for at in sites])
        statistic = strata.test_null_odds(correction=False).statistic
        assert row.p_value == close(stats.chi2.sf(statistic, 1))
        with np.errstate(divide="ignore"):
            assert row.odds_ratio == close(strata.oddsratio_pooled)
        assert row.positives == (inside & in_class).sum()


@pytest.mark.parametrize(("hits", "expected"), [(168, 1), (169, 2), (347, 2), (671, 3), (672, 4)])
def test_an_odds_ratio_on_a_step_stays_below_it(con, hits, expected):
    cells = np.repeat([[1, 1], [1, 0], [0, 1], [0, 0]], [hits, 100, 1000, 1000], axis=0)
    con.register("t", pd.DataFrame(cells, columns=["x", "y"]))
    found = con.sql("MINE TARGET y = 1 FROM t USING igsd").df()
    assert list(found.or_range) == [expected]
