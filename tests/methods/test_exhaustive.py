import itertools

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

import sdql
from sdql.goals.library import standard_library
from tests.methods.brute_force import GOALS, covers, score, small_table

MEASURES = [
    (goal, name) for goal, by_name in standard_library().measures.items() for name in by_name
]
BOUNDED = [pair for pair in MEASURES if standard_library().measures[pair[0]][pair[1]].bound]
HAVING = {
    "true": lambda size, length: True,
    "size BETWEEN 12 AND 30": lambda size, length: 12 <= size <= 30,
    "length > 1 AND coverage < 0.2": lambda size, length: length > 1 and size < 18,
    "size % 2 = 0 OR length = 3": lambda size, length: size % 2 == 0 or length == 3,
}


def mined(frame, goal, method, clauses=""):
    query = f"MINE {GOALS[goal]} FROM data BY a, b, n USING {method} {clauses}"
    return sdql.query(query, data=frame).df()


@pytest.mark.parametrize(("goal", "measure"), [pair for pair in MEASURES if pair[0] != "EFFECT"])
@settings(max_examples=8)
@given(
    seed=st.integers(0, 1000),
    direction=st.sampled_from(["high", "low", "both"]),
    ranges=st.booleans(),
    fixed=st.sampled_from([(), ("b",), ("n", "a")]),
    having=st.sampled_from(list(HAVING)),
    baseline=st.sampled_from(["complement", "population"]),
)
def test_equals_brute_force(goal, measure, seed, direction, ranges, fixed, having, baseline):
    frame = small_table(seed)
    baseline = baseline if goal == "SURVIVAL" else "complement"
    scores = [
        score(frame, inside, goal, measure, direction, baseline)
        for length, inside in covers(frame, ranges=ranges, fixed=fixed)
        if inside.sum() >= 5 and HAVING[having](inside.sum(), length)
    ]
    expected = sorted((each for each in scores if each is not None), reverse=True)[:7]

    options = f"measure = {measure}, direction = {direction}, min_coverage = 0.05"
    options += f", conditions = {'ranges' if ranges else 'bins'}"
    clauses = f"BASELINE {baseline} HAVING {having} LIMIT 7" + f" FIX {','.join(fixed)}" * bool(
        fixed
    )
    pruned, whole = (
        mined(frame, goal, f"exhaustive({options}, prune = {prune})", clauses)
        for prune in ("true", "false")
    )
    assert pruned.quality.tolist() == pytest.approx(expected, rel=1e-7, abs=1e-9)
    assert pruned.predicate.tolist() == whole.predicate.tolist()


@pytest.mark.parametrize("seed", range(3))
def test_best_effects_are_the_best_of_every_description_evaluated(seed):
    frame = small_table(seed, n_rows=400)
    conditions = [
        ["a IS NULL", "a = 'p'", "a = 'q'", "a = 'r'", None],
        ["b = 's'", "b = 't'", None],
        ["n = 1", "n = 2", "n = 3", "n = 4", None],
    ]
    rules = [
        " AND ".join(filter(None, each)) for each in itertools.product(*conditions) if any(each)
    ]
    query = f"EVALUATE RULES ({', '.join(rules)}) FOR {GOALS['EFFECT']} FROM data"
    expected = sdql.query(query, data=frame).df().quality.abs().nlargest(5)
    found = mined(frame, "EFFECT", "exhaustive(conditions = bins)", "LIMIT 5")
    assert found.quality.tolist() == pytest.approx(expected.tolist())


@pytest.mark.parametrize(("goal", "name"), BOUNDED)
def test_no_subset_of_a_subgroup_passes_its_bound(goal, name):
    measure = standard_library().measures[goal][name]
    random = np.random.default_rng(0)
    subsets = np.array(list(itertools.product([0.0, 1.0], repeat=9))[1:])
    sizes = subsets.sum(axis=1)
    for _ in range(50):
        values = random.normal(size=30) if goal == "MEAN" else random.random(30) < random.random()
        sums, gaps = subsets @ values[:9], values[:9] - values.mean()
        statistics = {
            "size": sizes,
            "total": 30.0,
            "positives": sums,
            "total_positives": float(values.sum()),
            "mean": sums / sizes,
            "total_mean": values.mean(),
            "squares_above": subsets @ np.maximum(gaps, 0) ** 2,
        }
        leaning = measure.formula(statistics)[subsets @ gaps > 1e-12]
        bound = measure.bound(statistics)[-1]  # The last subset is the whole subgroup.
        assert leaning.size == 0 or leaning.max() <= bound + 1e-12


def test_a_users_measure_that_rises_with_the_variance_is_exact(con):
    """The shortcut for ranges may understate the variance, so this measure must not take it."""
    con.register("data", small_table(1))
    con.sql("CREATE MEASURE spread FOR SURVIVAL AS variance")
    query = "MINE SURVIVAL(t, e) BY a, b, n USING exhaustive(measure = spread) LIMIT {}"
    assert (
        con.sql(query.format(3)).df().predicate.tolist()
        == (con.sql(query.format(1000)).df().predicate.tolist()[:3])
    )


def test_stops_at_its_budget_and_says_so():
    query = "MINE TARGET y FROM data USING exhaustive(budget = 1)"
    result = sdql.query(query, data=small_table(0))
    assert set(result.df().length) == {1}
    assert any("budget of 1 candidates" in note for note in result.notes)
