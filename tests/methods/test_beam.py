"""Beam search and DSSD, beside the exact search and a slow greedy selection."""

import numpy as np
import pandas as pd
import pytest

import sdql
from tests.methods.brute_force import GOALS, covers, score, small_table


def mined(frame, goal, method, clauses=""):
    query = f"MINE {GOALS[goal]} FROM data BY a, b, n USING {method} {clauses}"
    return sdql.query(query, data=frame).df()


@pytest.mark.parametrize("goal", GOALS)
@pytest.mark.parametrize("clauses", ["", "FIX b", "HAVING length = 2 AND size < 100"])
def test_a_beam_is_exact_when_wide_and_never_better_when_narrow(goal, clauses):
    frame = small_table(2, n_rows=300)
    exact = mined(frame, goal, "exhaustive", clauses)
    assert mined(frame, goal, "beam(width = 1000)", clauses).predicate.equals(exact.predicate)
    narrow = mined(frame, goal, "beam(width = 2)", clauses)
    assert len(narrow)
    assert (narrow.quality <= exact.quality[: len(narrow)]).all()


def test_a_beam_of_one_misses_what_no_single_condition_hints_at():
    rows = [(a, b, n) for a in "pq" for b in "st" for n in (1, 2) for _ in range(20)]
    frame = pd.DataFrame(rows, columns=["a", "b", "n"])
    frame["y"] = ((frame.a == "p") == (frame.b == "s")) * 1
    frame.loc[frame[(frame.n == 1) & (frame.y == 0)].index[::10], "y"] = 1
    assert mined(frame, "TARGET", "exhaustive").confidence[0] == 1
    assert mined(frame, "TARGET", "beam(width = 1, depth = 2)").confidence[0] < 1


@pytest.mark.parametrize("seed", range(4))
def test_cover_based_selection_is_the_greedy_one(seed):
    frame = small_table(seed)
    pool = [
        (quality, inside)
        for _, inside in covers(frame, depth=1)
        if inside.sum() >= 10 and (quality := score(frame, inside, "MEAN", "mean_shift", "both"))
    ]
    times_covered, expected = np.zeros(len(frame)), []
    for _ in range(5):
        weighted = [quality * np.mean(0.5 ** times_covered[inside]) for quality, inside in pool]
        quality, inside = pool.pop(int(np.argmax(weighted)))
        times_covered += inside
        expected.append(quality)
    found = mined(frame, "MEAN", "dssd(depth = 1, direction = both, cover_weight = 0.5)", "LIMIT 5")
    assert found.quality.tolist() == pytest.approx(expected)


@pytest.fixture
def with_a_copy():
    frame = small_table(3, n_rows=300)
    return frame.assign(b=frame.a)


def test_dssd_drops_a_condition_that_adds_nothing(with_a_copy):
    def doubled(found):
        return [text for text in found.predicate if "a " in text and "b " in text]

    assert doubled(mined(with_a_copy, "MEAN", "beam"))
    assert not doubled(mined(with_a_copy, "MEAN", "dssd"))


def test_description_based_selection_skips_a_twin(with_a_copy):
    assert mined(with_a_copy, "MEAN", "beam").quality.duplicated().any()
    assert mined(with_a_copy, "MEAN", "dssd(selection = description)").quality.is_unique


def test_the_variable_size_forms_stop_early():
    frame = small_table(0, n_rows=300)
    assert len(mined(frame, "MEAN", "dssd")) == 10
    assert 0 < len(mined(frame, "MEAN", "dssd(stop_below = 0.8)")) < 10
    once = mined(frame, "MEAN", "dssd(selection = description, column_uses = 1, depth = 1)")
    assert sorted(text[0] for text in once.predicate) == ["a", "b", "n"]
