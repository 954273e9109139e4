"""FSSD against trying every pattern, and against the figures of its authors' program."""

import itertools

import numpy as np
import pandas as pd
import pytest

from benchmarks.target_paper import Study
from sdql.methods import fssd

# For each class, the gains in order and the rows in their union.
REFERENCE = {
    "iris": {
        "Iris-setosa": ([0.22222], 50),
        "Iris-versicolor": ([0.21111, 0.00444], 53),
        "Iris-virginica": ([0.20444, 0.00444], 56),
    },
    "tictactoe": {
        "negative": ([0.07742, 0.02251, 0.02251, 0.02251, 0.02251], 472),
        "positive": ([0.06965, 0.02388, 0.02388, 0.02315, 0.02315], 718),
    },
    "breast_cancer": {
        "no-recurrence-events": ([0.07574, 0.01067, 0.00727, 0.00727, 0.00520], 193),
        "recurrence-events": ([0.06901, 0.00879, 0.00813, 0.00737, 0.00737], 105),
    },
    "vote": {
        "democrat": ([0.21470, 0.00658, 0.00444, 0.00178, 0.00178], 266),
        "republican": ([0.21757, 0.00282, 0.00193, 0.00141], 183),
    },
    "nursery": {
        "priority": ([0.07639, 0.03796, 0.01597, 0.00248, 0.00248], 7296),
        "spec_prior": ([0.08627, 0.03035, 0.01816, 0.01012, 0.00510], 6528),
        "not_recom": ([0.22222], 4320),
        "very_recom": ([0.01687], 4320),
        "recommend": ([0.00015], 3),
    },
}


@pytest.mark.parametrize("data", REFERENCE)
def test_reference_values(papers, data):
    study = Study(papers)
    found = study.con.sql(f"{study.question(data)} USING fssd").df()
    assert found.is_exact.all()
    for label, (gains, n_rows) in REFERENCE[data].items():
        rows = found[found.target == label]
        assert list(rows.quality) == pytest.approx(gains, abs=1e-5)
        assert len(study.con.sql(f"FROM {data} WHERE {' OR '.join(rows.predicate)}")) == n_rows


def table_for(seed):
    random, n = np.random.default_rng(seed), 40
    return pd.DataFrame(
        {
            "word": random.choice(["p", "q", None], n),
            "gappy": random.choice([0.5, 1, 2, 7, np.nan], n),
            "count": random.integers(0, 7, n),
            "flag": random.random(n) < 0.7,
            "y": random.random(n) < 0.4,
        }
    )


def conditions_on(column):
    """The rows of every condition, and first those of none."""
    values = sorted(set(column.dropna()))
    if column.name in ("gappy", "count"):
        masks = [
            column.between(*pair) for pair in itertools.combinations_with_replacement(values, 2)
        ]
    else:
        masks = [column == value for value in values]
    return [np.ones(len(column), bool), *(m.to_numpy() for m in [*masks, column.isna()] if m.any())]


def mine(con, table, clauses="USING fssd"):
    con.register("t", table)
    return con.sql(f"MINE TARGET y = true FROM t {clauses}")


@pytest.mark.parametrize("seed", range(15))
def test_each_pattern_is_the_best_for_the_rows_left(con, seed):
    table = table_for(seed)
    choices = [conditions_on(table[name]) for name in table if name != "y"]
    covers = np.array([np.all(masks, axis=0) for masks in itertools.product(*choices)])
    worth = (table.y - table.y.mean()).to_numpy() / len(table)
    found = mine(con, table, "USING fssd(per_class = 40)").df()
    for row in found.itertuples():
        cover = con.duckdb.sql(f"SELECT ({row.predicate}) IS TRUE AS c FROM t").fetchnumpy()["c"]
        assert cover.sum() == row.size
        assert row.quality == pytest.approx(cover @ worth) == pytest.approx((covers @ worth).max())
        worth = worth * ~cover
    assert (covers @ worth).max() < 1e-12


@pytest.mark.parametrize("seed", range(6))
def test_ties_ignore_the_order_of_rows_and_columns_and_the_batches(con, seed, monkeypatch):
    table = table_for(seed)
    expected = list(mine(con, table).df().predicate)
    monkeypatch.setattr(fssd, "_BATCH_CELLS", 1)  # One box at a time is plain depth-first search.
    monkeypatch.setattr(fssd, "_MOST_CLIMBS", 0)
    assert list(mine(con, table.iloc[::-1, ::-1]).df().predicate) == expected


def test_having_steers_the_search(con):
    table = table_for(1)
    free = mine(con, table).df()
    most = free["size"][0] - 1
    found = mine(con, table, f"USING fssd HAVING size >= 3 AND size <= {most} AND length <= 3").df()
    assert len(found)
    assert found["size"].between(3, most).all()
    assert found.length.max() <= 3
    assert found.quality[0] == pytest.approx(found.wracc[0])  # No row came before and was dropped.


def test_at_its_budget_it_says_so_and_still_finds_a_planted_box(con):
    values = np.random.default_rng(0).random((2000, 8))
    planted = (values[:, 5] > 0.6) & (abs(values[:, 2] - 0.5) < 0.2)
    table = pd.DataFrame(values).add_prefix("x").assign(y=planted)
    result = mine(con, table, "USING fssd(budget = 1, per_class = 1)")
    [row] = result.df().itertuples()
    assert not row.is_exact
    assert min(row.confidence, row.positives / planted.sum()) > 0.95
    assert any("budget of 1 " in note for note in result.notes)
    assert any("bin edges of x0" in note for note in result.notes)


def test_timeout(con):
    table = pd.DataFrame(np.random.default_rng(0).random((500, 12))).add_prefix("x")
    result = mine(
        con, table.assign(y=table.pop("x0") > 0.5), "USING fssd(budget = all) TIMEOUT 0.3"
    )
    assert any("TIMEOUT" in note for note in result.notes)


def test_p_adjusted_pays_for_every_range(con):
    table = pd.DataFrame({"x": np.arange(200) % 10}).eval("y = 3 <= x <= 5")
    [row] = mine(con, table).df().itertuples()
    assert row.predicate == "x >= 3 AND x <= 5"
    assert row.p_adjusted == pytest.approx(row.p_value * 55 * 2, rel=1e-9, abs=0)
