import math
from itertools import combinations

import numpy as np
import pytest
from scipy import signal, stats

from sdql.goals.tails import (
    ScoreDistribution,
    log_hypergeometric_p,
    log_normal_p,
    log_student_p,
)
from sdql.index.distinct import sort_outcomes


def distribution(values, strata=()):
    outcomes, _ = sort_outcomes(strata, [values])
    return ScoreDistribution.of(outcomes.values[0], outcomes)


def every_sum(values, size):
    return values[np.array(list(combinations(range(len(values)), size)))].sum(1)


def test_the_normal_tail_agrees_with_scipy_far_beyond_underflow():
    z_scores = np.array([0, -0.3, 2, -8, 36.9, 37.1, 500])
    expected = math.log(2) + stats.norm.logsf(abs(z_scores))
    assert log_normal_p(z_scores) == pytest.approx(expected, rel=1e-12)


def test_students_tail_agrees_with_scipy_and_stays_finite():
    t_statistics, degrees = np.array([0.5, -3, 40]), np.array([2, 7.5, 300])
    expected = math.log(2) + stats.t.logsf(abs(t_statistics), degrees)
    assert log_student_p(t_statistics, degrees) == pytest.approx(expected)
    [far], [normal] = log_student_p(np.array([90.0]), np.array([1e7])), log_normal_p(np.array([90]))
    assert normal < far < 0.99 * normal


@pytest.mark.parametrize(
    ("hits", "size", "total_hits", "total"),
    [(5, 5, 5, 20), (0, 30, 40, 100), (12, 40, 30, 100), (3, 10, 4, 999), (900, 2000, 9000, 10**5)],
)
def test_the_hypergeometric_tail_agrees_with_scipy(hits, size, total_hits, total):
    law = stats.hypergeom(total, total_hits, size)
    expected = min(0, math.log(2) + min(law.logsf(hits - 1), law.logcdf(hits)))
    assert log_hypergeometric_p(hits, size, total_hits, total) == pytest.approx(expected)


@pytest.mark.parametrize("shape", ["normal", "exponential", "lognormal"])
@pytest.mark.parametrize("sign", [1, -1])
def test_the_saddlepoint_is_close_to_a_count_of_every_subset(shape, sign):
    values = sign * getattr(np.random.default_rng(0), shape)(size=24)
    values -= values.mean()
    sums = np.sort(every_sum(values, 6))
    for n_as_far in (1, 10, 100, 1_000, 10_000):
        exact = 2 * n_as_far / len(sums)
        for excess in (sums[n_as_far - 1], sums[-n_as_far]):
            ratio = math.exp(distribution(values).log_p(excess, np.array([6]))) / exact
            # A count of k subsets is itself lumpy by about 1/√k, and the last one is exact.
            assert ratio == pytest.approx(1, abs=0.05 + 1.5 / n_as_far**0.5 * (n_as_far > 1))


def test_the_saddlepoint_draws_within_strata():
    rng = np.random.default_rng(1)
    first, second = (each - each.mean() for each in rng.exponential([[1], [3]], (2, 12)))
    sums = np.sort(np.add.outer(every_sum(first, 3), every_sum(second, 5)), axis=None)
    law = distribution(np.append(first, second), [np.repeat([1, 0], 12)])
    for n_as_far in (100, 1_000, 10_000):
        log_p = law.log_p(sums[-n_as_far], np.array([3, 5]))
        assert math.exp(log_p) == pytest.approx(2 * n_as_far / len(sums), rel=0.2)


def test_the_histogram_of_a_long_table_keeps_a_far_tail():
    """Ten rows of 200,000 are as good as independent, so their sum's law is a convolution."""
    values = np.random.default_rng(2).exponential(100, 200_000).round()
    law = one_row = np.bincount(values.astype(int)) / len(values)
    for _ in range(9):
        law = signal.convolve(law, one_row, method="direct")
    scores = distribution(values - values.mean())
    assert len(scores.scores) <= 256
    for total in (2_000, 3_000, 4_000):
        log_p = scores.log_p(total - 10 * values.mean(), np.array([10]))
        assert math.exp(log_p) == pytest.approx(2 * law[total:].sum(), rel=0.1)
