"""SSD++ against a row-by-row version, and against the figures of its authors' program."""

import itertools
import math
from math import log2

import numpy as np
import pandas as pd
import pytest
from scipy import stats

from benchmarks.target_paper import Study
from sdql.methods.ssdpp_codes import integer_bits, log_complexities

THREE_WAYS = "(SELECT * REPLACE (coalesce(el_salvador_aid, '?') AS el_salvador_aid) FROM vote)"


def bits_saved(found):
    return (found.data_bits - found.model_bits).sum()


@pytest.mark.parametrize(
    ("data", "goal", "beta", "n_found", "usages", "bits"),
    [
        ("iris", "TARGET class FROM iris", 1, 4, [50, 43, 29, 24], 153.450),
        ("iris", "TARGET class FROM iris", 0, 3, [50, 43, 51], 158.223),
        ("vote", "TARGET class FROM vote", 1, 3, [104, 219, 40], 272.717),
        ("heart", "TARGET class FROM heart", 1, 4, [52, 36, 66, 49], 62.198),
        ("breast_cancer", "TARGET class FROM breast_cancer", 1, 2, [30, 27], 4.991),
        ("echo", "TARGET still_alive FROM echo", 1, 0, [], 0),
        (
            "vote",
            f"TARGET class, el_salvador_aid FROM {THREE_WAYS}",
            1,
            8,
            [120, 117, 5, 40],
            532.09,
        ),
        ("iris", "MEAN sepal_length FROM iris", 1, 4, [20, 25, 30, 55], 79.894),
        ("iris", "MEAN petal_length, petal_width FROM iris", 1, 6, [50, 37, 14, 20], 557.897),
        ("magic", "TARGET class FROM magic", 1, 69, [562, 268, 292, 266], 6619.47),
    ],
)
def test_reference_values(papers, data, goal, beta, n_found, usages, bits):
    study = Study(papers)
    study.question(data)
    found = study.con.sql(f"MINE {goal} USING ssdpp(beta = {beta})").df()
    assert (len(found), list(found.usage[:4])) == (n_found, usages)
    assert bits_saved(found) == pytest.approx(bits, abs=0.01)


@pytest.mark.parametrize(("data", "bits"), [("tictactoe", 577.198), ("nursery", 19088.46)])
def test_near_the_reference_where_ties_decide(papers, data, bits):
    study = Study(papers)
    found = study.con.sql(f"{study.question(data)} USING ssdpp").df()
    assert bits_saved(found) == pytest.approx(bits, rel=0.03)


def complexity(k, n):
    if k > 2:
        return complexity(k - 1, n) + n * complexity(k - 2, n) / (k - 2)
    heads = np.arange(n + 1)
    return stats.binom.pmf(heads, n, heads / n).sum() if k == 2 else 1


@pytest.mark.parametrize("k", [1, 2, 3, 7])
def test_complexities_equal_their_definition(k):
    sizes = [1, 2, 50, 255, 256, 257, 5000]
    expected = [log2(complexity(k, n)) for n in sizes]
    assert list(log_complexities(k, 5000)[sizes]) == pytest.approx(expected, abs=1e-8)


def conditions_on(column):
    """Each condition's rows and cost."""
    if column.name == "word":
        values = column.fillna("?")
        return [(values == value, log2(values.nunique())) for value in values.unique()]
    cuts = np.unique(np.nanquantile(column, np.arange(1, 6) / 6, method="midpoint"))
    spare = (1 - 2 ** -integer_bits(1) - 2 ** -integer_bits(2)) / 2
    halves = [column < cut for cut in cuts] + [column >= cut for cut in cuts]
    ranges = [column.between(*pair, "left") for pair in itertools.combinations(cuts, 2)]
    return [
        (rows, log2(len(masks) / (2 ** -integer_bits(n_bounds) + spare)))
        for n_bounds, masks in ((1, halves), (2, ranges))
        for rows in masks
    ]


def class_saving(inside, everyone):
    counts, totals = np.bincount(inside), np.bincount(everyone) / len(everyone)
    fit = sum(n * log2(n / len(inside) / totals[j]) for j, n in enumerate(counts) if n)
    return fit - log2(complexity(len(totals), len(inside)))


def normal_saving(inside, everyone):
    mean, variance = everyone.mean(), everyone.var()

    def saving(z):
        u = len(z)
        fixed = u / 2 * log2(2 * math.pi * variance) + (
            (z - mean) ** 2
        ).sum() / variance / math.log(4)
        own = 1 + u / 2 * log2(math.pi * u * z.var()) + log2(u + 1) / 2
        return fixed - own + math.lgamma(u / 2) / math.log(2)

    distinct = np.unique(inside)
    pair = distinct[np.argsort(abs(distinct - mean), kind="stable")[:2]]
    return saving(inside) - saving(pair) if len(pair) == 2 else -math.inf


def table_for(seed, n=400):
    random = np.random.default_rng(seed)
    table = pd.DataFrame(
        {
            "word": random.choice(["p", "q", None], n),
            "real": np.where(random.random(n) < 0.1, np.nan, random.normal(size=n)),
            "skewed": random.geometric(0.3, n),
        }
    )
    a = 3 * (table.real > 0.4) * (table.word == "p") + random.normal(size=n)
    b = np.where(table.skewed == 1, 0, random.poisson(3, n))  # Constant in some subgroups.
    return table.assign(a=a, b=b, c=np.digitize(a, [0, 2]), d=(b > 0).astype(int))


@pytest.mark.parametrize("seed", range(2))
@pytest.mark.parametrize("goal", ["TARGET c", "TARGET c, d", "MEAN a", "MEAN b", "MEAN b, a"])
def test_each_subgroup_has_the_best_score_of_all_patterns(con, goal, seed):
    """At depth 2 the beam holds every single condition, so the search is exhaustive."""
    table, beta = table_for(seed), [1, 0.5][seed]
    targets = [table[name].to_numpy() for name in goal.replace(",", "").split()[1:]]
    saving = normal_saving if goal.startswith("MEAN") else class_saving
    columns = [conditions_on(table[name]) for name in ("word", "real", "skewed")]
    patterns = [
        (np.all([rows for rows, _ in parts], axis=0), sum(cost for _, cost in parts), length)
        for length in (1, 2)
        for chosen in itertools.combinations(columns, length)
        for parts in itertools.product(*chosen)
    ]

    def score(rows, cost, length, n_listed):
        cost += integer_bits(n_listed + 1) - integer_bits(n_listed) + integer_bits(length) + log2(3)
        return (sum(saving(y[rows], y) for y in targets) - cost) / rows.sum() ** beta

    con.register("t", table)
    using = f"USING ssdpp(depth = 2, beta = {beta}) LIMIT 3"
    found = con.sql(f"MINE {goal} FROM t BY word, real, skewed {using}").df()
    assert len(found)
    left = np.ones(len(table), bool)
    for n_listed, row in enumerate(found.itertuples()):
        usable = [(rows & left, *rest) for rows, *rest in patterns if (rows & left).sum() >= 4]
        assert row.quality == pytest.approx(max(score(*each, n_listed) for each in usable))
        cover = con.duckdb.sql(f"SELECT ({row.predicate}) IS TRUE AS c FROM t").fetchnumpy()["c"]
        assert (row.size, row.usage) == (cover.sum(), (cover & left).sum())
        assert row.data_bits == pytest.approx(sum(saving(y[cover & left], y) for y in targets))
        if goal.startswith("MEAN"):
            values = table[row.goal.split()[1]].to_numpy()[cover & left]
            assert (row.usage_mean, row.usage_std) == pytest.approx((values.mean(), values.std()))
        elif goal == "TARGET c":
            counts = np.bincount(table.c[cover & left])
            assert (int(row.target), row.usage_mean) == (counts.argmax(), counts.max() / row.usage)
        left &= ~cover


def mine(con, table, text):
    con.register("t", table)
    return con.sql(f"MINE {text}")


@pytest.mark.parametrize("goal", ["TARGET c", "MEAN a, b"])
def test_the_order_of_rows_and_columns_changes_nothing(con, goal):
    table = table_for(3).eval("copy = skewed")
    text = f"{goal} FROM t BY word, real, skewed, copy USING ssdpp(width = 3)"
    expected = mine(con, table, text).fetchall()
    assert [row[:6] for row in mine(con, table.iloc[::-1, ::-1], text).fetchall()] == [
        row[:6] for row in expected
    ]


def test_having_steers_the_search_and_leaves_the_list_whole(con):
    bounds = "HAVING size >= 30 AND size <= 45 AND length = 2"
    found = mine(
        con, table_for(0), f"MEAN a FROM t BY word, real, skewed USING ssdpp {bounds}"
    ).df()
    assert len(found)
    assert found["size"].between(30, 45).all()
    assert found.usage.sum() == len(con.sql(f"FROM t WHERE {' OR '.join(found.predicate)}"))


@pytest.mark.parametrize("values", [[1], range(1, 30)])
def test_a_column_that_is_nearly_all_zeros_is_still_searched(con, values):
    x = np.append(np.zeros(470, int), np.resize(values, 30))
    found = mine(con, pd.DataFrame({"x": x, "y": x > 0}), "TARGET y FROM t USING ssdpp").df()
    assert list(found.usage) == [30, 470]


def test_every_edge_of_a_bin_clause_counts(con):
    table = pd.DataFrame({"x": np.arange(1000) / 10}).eval("y = x >= 97")
    found = mine(con, table, "TARGET y FROM t BIN x AT (50, 97) USING ssdpp").df()
    assert found.predicate[0] == "x >= 97"


@pytest.mark.parametrize(
    ("using", "said"), [("ssdpp(budget = 1)", "budget of 1 "), ("ssdpp TIMEOUT 1e-6", "TIMEOUT")]
)
def test_a_list_that_is_cut_short_says_so(con, using, said):
    result = mine(con, table_for(0), f"TARGET c FROM t USING {using}")
    assert len(result) <= 1
    assert any(said in note for note in result.notes)
