import math
from itertools import combinations

import numpy as np
import pytest

from benchmarks.credibility_checks.tables import GOALS, describing_columns, for_goal, with_outcomes
from sdql.description import Condition
from sdql.goals.multiplicity import SearchSpace
from sdql.index.attribute import Attribute
from sdql.methods.diverse.prices import PricedSpace, n_conditions, price, set_sizes


def attribute(n_cells, **shape):
    return Attribute("c", tuple(Condition("c", (code,)) for code in range(n_cells)), **shape)


@pytest.mark.parametrize("fixed", [[], [3], [2, 5]])
def test_descriptions_are_counted_as_brute_force_counts_them(fixed):
    free = [2, 7, 1, 4]
    counts = [math.prod(fixed) * sum(map(math.prod, combinations(free, n))) for n in range(5)]
    sizes = np.exp(
        SearchSpace(dict(enumerate(fixed)), dict(enumerate(free))).log_sizes(len(fixed) + 4)
    )
    assert sizes == pytest.approx([0] * len(fixed) + counts)


@pytest.mark.parametrize("n_fixed", [0, 1, 2])
def test_the_lengths_share_out_the_error_rate(n_fixed):
    lengths, columns = (
        range(max(n_fixed, 1), n_fixed + 100),
        [dict.fromkeys(range(n), 2) for n in (n_fixed, 100)],
    )
    plain, priced = SearchSpace(*columns, n_goals=3), PricedSpace(*columns, n_goals=3)

    def shared_out(space):
        return sum(
            3 * math.comb(100, n - n_fixed) / math.exp(space.length_price(n)) for n in lengths
        )

    assert 0.98 < shared_out(plain) <= 1
    assert 0.78 < shared_out(priced) <= 0.8  # The rest is for cuts away from the bin edges.


@pytest.mark.parametrize("n_values", [2, 3, 6, 15])
@pytest.mark.parametrize("has_rest", [False, True])
def test_the_shares_of_a_columns_value_sets_add_up_to_one(n_values, has_rest):
    column = attribute(n_values, has_rest=has_rest)
    sets = [
        s for size in set_sizes(n_values, has_rest) for s in combinations(range(n_values), size)
    ]
    assert len(sets) == n_conditions(column)
    assert sum(math.exp(-price(column, codes)) for codes in sets) == pytest.approx(1)


@pytest.mark.parametrize("n_bins", [2, 3, 32])
@pytest.mark.parametrize("n_apart", [0, 1])
def test_the_shares_of_a_columns_ranges_add_up_to_one(n_bins, n_apart):
    line = range(n_apart, n_apart + n_bins)
    column = attribute(line.stop, ordered=line)
    runs = [range(*ends) for ends in combinations(range(line.start, line.stop + 1), 2)]
    runs = [run for run in runs if run != line] + [range(1)] * n_apart
    assert len(runs) == n_conditions(column)
    assert sum(math.exp(-price(column, run)) for run in runs) == pytest.approx(1)


@pytest.mark.parametrize("goal", GOALS)
def test_noise_seldom_passes_where_the_plain_test_nearly_always_would(con, goal):
    statement = f"MINE {GOALS[goal]} FROM data USING exhaustive(measure = z_score, depth = 2)"
    plain = adjusted = 0
    for seed in range(20):
        rng = np.random.default_rng(seed)
        frame = describing_columns(rng, 300, 2, 3)
        frame = with_outcomes(rng, frame, hit_share=0.15, is_skewed=True)
        con.register("data", for_goal(frame.assign(arm=rng.integers(2, size=300)), goal))
        found = con.sql(statement).df()
        plain += (found.p_value <= 0.05).any()
        adjusted += (found.p_adjusted <= 0.05).any()
    assert plain >= 12
    assert adjusted <= 3  # A true rate of 5% gives more in one case of 60.
