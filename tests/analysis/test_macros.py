"""The statistics of stdlib/statistics.sql, and how a statement borrows them."""

import numpy as np
import pandas as pd
import pytest
from scipy import stats

import sdql
from sdql.analysis.macros import lend_macros
from sdql.resources import STDLIB
from sdql.workspace import Workspace

PANEL = ["1111", "1110", "0000", "0001", "1100", "0000", "1011", "0000"]


def run(con, call, matrix):
    """Call a statistic on the long form of a matrix, whose rows are the items or blocks."""
    cells = [(i, j, value) for i, row in enumerate(matrix) for j, value in enumerate(row)]
    con.register("long", pd.DataFrame(cells, columns=["i", "j", "x"]))
    return con.sql(f"FROM {call}").df()


def digits(rows):
    return [[int(digit) for digit in row] for row in rows]


def macros_left(con):
    return con.duckdb.sql("FROM duckdb_functions() WHERE NOT internal").fetchall()


def test_ac1_of_a_panel_worked_by_hand(con):
    [row] = run(con, "gwet_ac1(long, i, j, x)", digits(PANEL)).itertuples()
    found = row.agreement, row.chance_agreement, row.ac1, row.standard_error, row.p_value
    assert found == pytest.approx((0.72917, 0.48242, 0.47673, 0.22794, 0.07481), abs=1e-5)
    assert row.ac1_low == pytest.approx(row.ac1 - stats.t.ppf(0.975, 7) * row.standard_error)
    assert row.ac1_high == 1


def test_ac1_with_words_an_unused_category_and_a_missing_rating(con):
    n, k, q = 40, 5, 4
    votes = np.random.default_rng(1).choice(3, (n, k), p=[0.7, 0.2, 0.1])
    words = [*np.array(["good", "fair", "poor"])[votes].tolist(), ["good"] * 4 + [None]]
    [row] = run(con, "gwet_ac1(long, i, j, x, categories := 4, alpha := 0.1)", words).itertuples()

    counts = (votes[:, :, None] == np.arange(q)).sum(1)
    agreements = (counts * (counts - 1)).sum(1) / (k * (k - 1))
    shares = counts.mean(0) / k
    chance = shares @ (1 - shares) / (q - 1)
    ac1 = (agreements.mean() - chance) / (1 - chance)
    own_chances = counts / k @ (1 - shares) / (q - 1)
    terms = (agreements - chance - 2 * (1 - ac1) * (own_chances - chance)) / (1 - chance)
    test = stats.ttest_1samp(terms, 0)
    assert (row.ac1, row.p_value) == pytest.approx((ac1, test.pvalue), rel=1e-9, abs=0)
    assert (row.ac1_low, row.ac1_high) == pytest.approx(tuple(test.confidence_interval(0.9)))
    assert (row.items, row.items_left_out, row.raters, row.categories) == (n, 1, k, q)


def test_icc_of_a_panel_worked_by_hand(con):
    table = run(con, "icc(long, i, j, x)", digits(PANEL))
    assert list(table.form) == ["ICC(1,1)", "ICC(1,k)"]
    assert list(table.icc) == pytest.approx([0.48148, 0.78788], abs=1e-5)
    assert (table.f_statistic[0], table.p_value[0]) == pytest.approx((4.71429, 0.00192), abs=1e-5)


@pytest.mark.parametrize(("n", "k", "signal"), [(2, 2, 1), (92, 7, 1), (5000, 3, 0.1)])
def test_icc_agrees_with_scipys_anova(con, n, k, signal):
    random = np.random.default_rng(n)
    ratings = signal * random.normal(size=(n, 1)) + random.normal(size=(n, k))
    table = run(con, "icc(long, i, j, x)", ratings)
    anova = stats.f_oneway(*ratings) if n < 100 else None
    f = (
        anova.statistic
        if anova
        else k * ratings.mean(1).var(ddof=1) / ratings.var(1, ddof=1).mean()
    )
    null = stats.f(n - 1, n * (k - 1))
    assert table.p_value[0] == pytest.approx(null.sf(f), rel=1e-8, abs=0)
    for column, divisor in [
        ("icc", 1),
        ("icc_low", null.ppf(0.975)),
        ("icc_high", null.ppf(0.025)),
    ]:
        ratio = f / divisor
        expected = [(ratio - 1) / (ratio + k - 1), 1 - 1 / ratio]
        assert list(table[column]) == pytest.approx(expected, rel=1e-7, abs=1e-8)


def test_full_agreement_and_no_variation(con):
    assert list(run(con, "icc(long, i, j, x)", digits(["11", "00"])).icc_low) == [1, 1]
    assert run(con, "icc(long, i, j, x)", [[0.1] * 3] * 3)[["icc", "p_value"]].isna().all(axis=None)
    [row] = run(con, "gwet_ac1(long, i, j, x)", digits(["11", "11"])).itertuples()
    assert (row.ac1, row.ac1_low, row.p_value, row.categories) == (1, 1, 0, 2)
    assert run(con, "friedman(long, i, j, x)", digits(["11", "22"])).p_value.isna().all()
    assert not run(con, "nemenyi(long, i, j, x)", digits(["11", "22"])).differ.any()


@pytest.mark.parametrize(("n", "k"), [(14, 5), (420, 3), (6, 12)])
def test_friedman_and_nemenyi_agree_with_scipy(con, n, k):
    scores = np.random.default_rng(k).integers(0, 4, (n, k)) + np.arange(k) * 0.5
    with_gap = [*scores, [np.nan, *range(k - 1)]]
    ranks = stats.rankdata(-scores, axis=1).mean(0)
    scale = np.sqrt(k * (k + 1) / (12 * n))
    test = stats.friedmanchisquare(*scores.T)
    widest = stats.studentized_range.ppf(0.95, k, np.inf) * scale

    table = run(con, "friedman(long, i, j, x)", with_gap)
    assert list(table.mean_rank) == pytest.approx(sorted(ranks))
    assert list(table.mean_rank) == pytest.approx(ranks[table.method])
    assert (table.chi_squared[0], table.p_value[0]) == pytest.approx(tuple(test), rel=1e-9, abs=0)
    assert table.critical_difference[0] == pytest.approx(widest)
    assert (table.blocks[0], table.blocks_left_out[0]) == (n, 1)

    pairs = run(con, "nemenyi(long, i, j, -x, higher_is_better := false)", with_gap)
    gaps = ranks[pairs.worse] - ranks[pairs.better]
    assert len(pairs) == k * (k - 1) / 2
    assert list(pairs.difference) == pytest.approx(gaps)
    expected = stats.studentized_range.sf(gaps / scale, k, np.inf)
    assert list(pairs.p_value) == pytest.approx(expected, abs=1e-8)
    assert list(pairs.differ) == list(gaps > widest)


def test_critical_differences_are_demsars(con):
    for k, q in [(2, 1.960), (3, 2.344), (6, 2.850)]:
        table = run(con, "friedman(long, i, j, x)", np.arange(14 * k).reshape(14, k))
        assert table.critical_difference[0] / np.sqrt(k * (k + 1) / 84) == pytest.approx(
            q, abs=5e-4
        )


def test_the_file_runs_in_plain_duckdb_and_its_tails_hold_far_out(con):
    con.duckdb.execute((STDLIB / "statistics.sql").read_text(encoding="utf-8"))

    def values(call, points):
        query = f"SELECT {call} FROM (SELECT unnest($1::DOUBLE[]) AS x)"
        return [value for (value,) in con.duckdb.sql(query, params=[list(points)]).fetchall()]

    tails = np.array([0.999, 0.7, 0.5, 0.3, 0.08, 0.01, 1e-4, 1e-9])
    for df1, df2 in [(1, 1), (1, 30), (1, 10**6), (7, 24), (999, 4000), (10**5, 10**6)]:
        points = stats.f.isf(tails, df1, df2)
        expected = pytest.approx(stats.f.sf(points, df1, df2), rel=1e-7, abs=0)
        assert values(f"sdql_f_tail(x, {df1}, {df2})", points) == expected
    tails = np.append(tails, 1e-200)
    for df in [1, 2, 5, 40, 999]:
        found = values(f"sdql_gamma_tail(x / 2, {df} / 2)", stats.chi2.isf(tails, df))
        assert found == pytest.approx(tails, rel=1e-9, abs=0)
    found = values("sdql_range_tail(x, 2)", np.sqrt(2) * stats.norm.isf(tails / 2))
    assert found == pytest.approx(tails, rel=1e-9, abs=0)


@pytest.mark.parametrize(
    ("call", "matrix", "message"),
    [
        ("friedman(long, i // 2, j, x)", ["12"] * 4, "2 rows are for"),
        ("icc(long, nullif(i, 0), j, x)", PANEL, "a row has NULL"),
        ("icc(long, i, j, x)", ["1", "0"], "two or more raters"),
        ("gwet_ac1(long, i, j, x)", ["10"], "two or more items"),
        ("gwet_ac1(long, i, j, nullif(x, x))", PANEL, "two or more items"),
        ("gwet_ac1(long, i, j, x, categories := 2)", ["12", "33"], "at least 3"),
        ("nemenyi(long, i, j, x, alpha := 5)", PANEL, "between 0 and 1"),
        ("icc(long, i, j, rating)", PANEL, "rating"),
    ],
)
def test_bad_input_is_refused(con, call, matrix, message):
    with pytest.raises(sdql.Error, match=message):
        run(con, call, digits(matrix))
    assert not macros_left(con)


def test_a_cte_serves_whatever_its_columns_are_called(con):
    names = "value, unit, judge, n, k, source, alpha"
    rows = con.sql(f"""
        WITH t({names}) AS (SELECT i // 3, i % 3, i % 3, 0, 0, 0, 0 FROM range(30) r(i))
        SELECT method, mean_rank, icc
        FROM Friedman(t, value, unit, judge), icc('t', unit, value, judge)
        WHERE form = 'ICC(1,1)' ORDER BY 1""").fetchall()
    assert rows == [(0, 3, 1), (1, 2, 1), (2, 1, 1)]
    assert not macros_left(con)


@pytest.mark.parametrize("kind", ["MACRO", "TEMP MACRO", "OR REPLACE TEMP MACRO"])
def test_a_users_own_macro_wins_and_stays(con, kind):
    con.sql(f"CREATE {kind} icc(x) AS TABLE SELECT x + 1")
    assert con.sql("FROM icc(1)").fetchall() == [(2,)]
    assert len(macros_left(con)) == 1


def test_a_table_keeps_the_result_and_a_view_is_refused(con):
    run(con, "long", digits(PANEL))
    con.sql("CREATE TABLE kept AS FROM icc(long, i, j, x)")
    assert len(con.sql("FROM kept")) == 2
    with pytest.raises(sdql.Error, match="a view cannot call icc"):
        con.sql("CREATE OR REPLACE VIEW v AS FROM icc(long, i, j, x)")


@pytest.mark.parametrize(
    "sql", ["SELECT 1", "SELECT 'icc(' AS icc -- friedman(", "FROM t AS icc(a)"]
)
def test_sql_that_calls_none_of_them_asks_duckdb_nothing(sql):
    lend_macros(Workspace(connection=None), sql)  # Any query would fail on this connection.
