import math
from itertools import combinations, product

import numpy as np
import pandas as pd
import pytest
from scipy.stats import hypergeom

from benchmarks.credibility_checks.tables import GOALS, describing_columns, for_goal, with_outcomes


def load(con, plants, goal="MEAN", n_rows=2_000, seed=0):
    """`plants` maps a SQL expression to what each unit of it adds to the risk."""
    rng = np.random.default_rng(seed)
    frame = describing_columns(rng, n_rows, 4, 5)
    con.register("data", frame)
    total = " + ".join(f"({sql})::DOUBLE * {weight}" for sql, weight in plants.items()) or "0"
    risk = con.sql(f"SELECT {total} AS risk FROM data").df().risk.to_numpy(float)
    if goal.startswith("EFFECT"):
        frame["arm"] = rng.integers(2, size=n_rows)
        risk = risk * frame.arm
    con.register("data", frame := for_goal(with_outcomes(rng, frame, risk), goal))
    return frame


def mine(con, clauses="", goal="MEAN"):
    return con.sql(f"MINE {GOALS[goal]} FROM data {clauses}").df()


def jaccard(con, first, second):
    overlap = f"count_if(({first}) AND ({second})) / count_if(({first}) OR ({second}))"
    return con.sql(f"SELECT {overlap} FROM data").fetchall()[0][0]


@pytest.mark.parametrize("seed", range(12))
def test_the_first_row_is_the_strongest_that_brute_force_finds(con, seed):
    rng = np.random.default_rng(seed)
    frame = pd.DataFrame({name: rng.choice(list("abc"), 400) for name in "pqrs"})
    planted = np.all([frame[name] != "a" for name in "pqr"[: 1 + seed % 3]], axis=0)
    hits = rng.random(400) < 0.15 + 0.3 * planted + 0.2 * (frame.s == "b").to_numpy()
    con.register("data", frame.assign(hit=hits * 1))

    sets = ["a", "b", "c", "ab", "ac", "bc"]
    covers = {name: [frame[name].isin(list(each)).to_numpy() for each in sets] for name in frame}
    best = 1.0
    for length in (1, 2, 3):
        factor = 6**length * math.comb(4, length) * length * (length + 1) / 0.8
        chosen = combinations(covers.values(), length)
        inside = np.array([np.all(each, 0) for columns in chosen for each in product(*columns)])
        inside = inside[inside.sum(1) >= 10]
        tails = hypergeom.sf((inside & hits).sum(1) - 1, 400, hits.sum(), inside.sum(1))
        best = min(best, 2 * tails.min() * factor)

    # The search ranks by an approximation, which may swap two that are nearly as strong.
    found = mine(con, "USING diverse(alpha = 1)", "TARGET")
    assert best * 0.999 <= found.p_adjusted[0] <= best**0.9
    assert (len(mine(con, goal="TARGET")) > 0) == (best <= 0.05)


@pytest.mark.parametrize("goal", GOALS)
def test_a_planted_subgroup_comes_back_whole_and_alone(con, goal):
    truth = "x0 >= -0.37 AND x2 < 0.61 AND c1 IN ('a', 'd')"
    load(con, {truth: 2}, goal, n_rows=4_000)
    [found] = mine(con, goal=goal).itertuples()
    assert found.length == 3
    assert jaccard(con, found.predicate, truth) > 0.93
    assert con.sql(f"SELECT count(*) FROM data WHERE {found.predicate}").fetchall() == [
        (found.size,)
    ]


def test_a_threshold_moves_off_the_bin_edges_unless_the_user_chose_them(con):
    load(con, {"x0 >= 0.4321": 9})
    assert jaccard(con, mine(con).predicate[0], "x0 >= 0.4321") == 1
    assert mine(con, "BIN x0 AT (0, 0.5, 1)").predicate[0] == "x0 >= 0.5"


def test_a_pair_whose_halves_show_nothing_is_found(con):
    load(con, {"(c0 = 'a') = (x0 > 0)": 1})
    assert mine(con).length[0] == 2


@pytest.mark.parametrize(
    "plants",
    [
        {"x0 > 0.6": 1, "c1 = 'a'": 1},  # The rows in neither are a stronger contrast than either.
        {"x0 > 0.6": 1.5, "x2 < -1": -1.5},
        {"c0 = 'a' AND x0 > 0.6": 1.5, "c0 = 'a' AND c1 = 'b'": 1},
        {"x0 > 0.2": 1.5, "x0 > 0.2 AND c1 = 'b'": 1},
    ],
)
def test_two_planted_subgroups_are_both_found(con, plants):
    load(con, plants, n_rows=4_000)
    found = mine(con).predicate
    assert len(found) == 2
    assert all(max(jaccard(con, each, truth) for each in found) > 0.9 for truth in plants)


def test_a_copy_of_a_column_adds_no_row(con):
    frame = load(con, {"x0 > 0.6": 1.5})
    con.register("data", frame.assign(twin=-frame.x0, label=np.where(frame.x0 > 0.5, "hi", "lo")))
    assert len(mine(con)) == 1


def test_a_row_that_only_trims_an_earlier_one_is_a_variation(con):
    load(con, {"c0 = 'a'": 6, "c0 = 'a' AND x0 > 1.5": -2})
    assert list(mine(con, "USING diverse(direction = high)").length) == [1]
    assert list(mine(con, "USING diverse(direction = high, variations = true)").length) == [1, 2]


def test_a_slope_gives_a_row_for_each_end_and_a_note_on_the_variations(con):
    load(con, {"x0": 1})
    short = con.sql("MINE MEAN y FROM data")
    assert sorted(np.sign(short.df().t_statistic)) == [-1, 1]
    assert "variations = true" in short.notes[-1]
    assert len(mine(con, "USING diverse(variations = true)")) > 3


def test_quality_never_rises_and_every_row_is_significant(con):
    load(con, {"x0": 0.5, "x2 * (c0 = 'a')::INT": 0.7, "c1 = 'a'": 0.4, "c4 < 'd'": 0.4})
    found = mine(con)
    assert len(found) > 3
    assert found.quality.is_monotonic_decreasing
    assert (found.p_adjusted <= 0.05).all()
    assert (found.p_adjusted >= found.p_value).all()
    assert len(mine(con, "LIMIT 2")) == 2


def test_row_order_changes_nothing(con):
    frame = load(con, {"x0": 0.5, "c2 IN ('a', 'f')": 0.6}, "SURVIVAL")
    found = mine(con, goal="SURVIVAL")
    con.register("data", frame.sample(frac=1, random_state=0))
    pd.testing.assert_frame_equal(mine(con, goal="SURVIVAL"), found, check_exact=True)


def test_direction_picks_the_side(con):
    load(con, {"c1 = 'a'": 1})
    assert list(mine(con).predicate) == ["c1 = 'a'"]
    assert list(mine(con, "USING diverse(direction = high)").predicate) == ["c1 = 'a'"]
    assert list(mine(con, "USING diverse(direction = low)").predicate) == ["c1 <> 'a'"]


def test_alpha_is_the_most_that_p_adjusted_may_be(con):
    load(con, {"c1 = 'a'": 0.3})
    [p_adjusted] = mine(con).p_adjusted
    assert len(mine(con, f"USING diverse(alpha = {p_adjusted * 1.01:.20f})")) == 1
    empty = con.sql(f"MINE MEAN y FROM data USING diverse(alpha = {p_adjusted * 0.99:.20f})")
    assert len(empty) == 0
    assert f"was c1 = 'a', with p_adjusted = {p_adjusted:.2g}" in empty.notes[-1]


def test_depth_limits_the_length(con):
    load(con, {"x0 > -0.7 AND x2 < 0.7 AND c0 = 'a' AND c1 <> 'b'": 2})
    for depth in (1, 2, 3, 4):
        assert mine(con, f"USING diverse(depth = {depth})").length.max() == depth
    assert list(mine(con, "USING diverse(depth = all)").length) == [4]


@pytest.mark.parametrize(
    "having",
    ["size <= 150", "size >= 900", "length = 2", "length >= 3", "mean < 0.2", "std < 1.05"],
)
def test_having_chooses_among_those_that_satisfy_it(con, having):
    load(con, {"x0 > 0.6": 1.5, "c0 = 'a'": 0.5})
    found = mine(con, f"HAVING {having}")
    assert len(found) > 0
    assert len(found.query(having.replace(" = ", " == "))) == len(found)


def test_fix_puts_a_column_in_every_row(con):
    load(con, {"x0 > 0.6": 1.5})
    found = mine(con, "FIX c0")
    assert sorted(text.split(" AND ")[-1] for text in found.predicate) == ["c0 = 'a'", "c0 = 'b'"]
    assert found.predicate.str.contains("x0").all()


def test_each_class_can_have_a_row(con):
    frame = load(con, {})
    kinds = np.select([frame.x0 > 0.8, frame.c1 == "a"], ["u", "v"], frame.c0.map(str.upper))
    con.register("data", frame.drop(columns=["y", "c0"]).assign(kind=kinds))
    found = con.sql("MINE TARGET kind FROM data").df().set_index("target").predicate
    assert jaccard(con, found["u"], "x0 > 0.8") == 1
    assert jaccard(con, found["v"], "x0 <= 0.8 AND c1 = 'a'") == 1


def test_timeout_ends_the_search_with_a_note(con):
    load(con, {"x0": 1})
    result = con.sql("MINE MEAN y FROM data TIMEOUT 0.000001")
    assert any("TIMEOUT" in note for note in result.notes)
    assert not any("chance" in note for note in result.notes)


def test_only_a_large_search_is_said_to_be_narrowed(con):
    load(con, {"x0 > 0": 1})
    assert con.sql("MINE MEAN y FROM data").notes == []
    rng = np.random.default_rng(0)
    wide = describing_columns(rng, 100, 200, 0)
    con.register("data", wide.assign(y=rng.normal(size=100) + 3 * (wide.x77 > 0.5)))
    result = con.sql("MINE MEAN y FROM data")
    assert "effort" in result.notes[0]
    assert jaccard(con, result.df().predicate[0], "x77 > 0.5") > 0.9


def test_the_last_of_three_classes_is_not_left_to_be_inferred(con):
    con.sql("""CREATE TABLE data AS
               SELECT i % 30 AS x, ['low', 'middle', 'high'][1 + i % 30 // 10] AS kind
               FROM range(600) t(i)""")
    found = con.sql("SELECT target, predicate FROM (MINE TARGET kind FROM data) ORDER BY 1")
    assert found.fetchall() == [
        ("high", "x >= 20"),
        ("low", "x <= 9"),
        ("middle", "x >= 10 AND x <= 19"),
    ]


def test_a_shorter_follow_up_is_no_finding_within_a_subgroup(con):
    """Nobody on the drug has the event. Those who joined late were only watched for less long."""
    con.sql("""
        CREATE TABLE data AS
        SELECT i % 2 AS drug, i // 2 % 2 AS joined_late, if(joined_late, 30, 100) AS watched,
               if(drug, 1000, 1 + i // 4 % 100) AS due,
               least(due, watched) AS time, due <= watched AS event
        FROM range(2000) t(i)""")
    found = con.sql("MINE SURVIVAL FROM data BY drug, joined_late USING diverse(variations = true)")
    assert found.df().length.tolist() == [1]
