"""Beside NumPy's own `unique`."""

import numpy as np
import pytest

from sdql.index.distinct import Distinct, Sorter
from sdql.index.sorting import unique

random = np.random.default_rng(0)
N_ROWS = 5000
COLUMNS = {
    "all different": random.normal(size=N_ROWS),
    "rounded": random.normal(size=N_ROWS).round(1),
    "whole": random.integers(-50, 50, N_ROWS) * 1.0,
    "whole and far apart": random.integers(0, 50, N_ROWS) * 1e9,
    "whole at the top only": np.append(random.random(N_ROWS - 1), 3.0),
    "apart in the last bit": random.choice([1.0, -3.0, 1e9], N_ROWS)
    * (1 + random.integers(0, 9, N_ROWS) * 2.0**-52),
    "extreme": random.choice([-np.inf, -1.7e308, -5e-324, -0.0, 0.0, 1.7e308, np.inf], N_ROWS),
    "bytes": random.choice([0, 3, 255], N_ROWS).astype(np.uint8),
    "beyond a double's digits": 2**62 + random.choice([0, 1, 2, 10**9], N_ROWS),
    "constant": np.full(N_ROWS, 0.5),
}


@pytest.mark.parametrize("n_rows", [1, 2, N_ROWS])
@pytest.mark.parametrize("name", COLUMNS)
def test_one_column(name, n_rows):
    column = COLUMNS[name][:n_rows]
    expected, expected_counts = np.unique(column, return_counts=True)
    values, counts, keys = unique(column)
    assert values.dtype == column.dtype
    assert values.tolist() == expected[::-1].tolist()
    assert counts.tolist() == expected_counts[::-1].tolist()
    assert values[keys].tolist() == column.tolist()


@pytest.mark.parametrize(
    "names", [("bytes", "rounded", "whole"), ("rounded", "all different", "bytes")]
)
def test_several_columns(names):
    rows = np.column_stack([COLUMNS[name] for name in names])
    expected, expected_counts = np.unique(rows, axis=0, return_counts=True)
    distinct, keys = Distinct.of([COLUMNS[name] for name in names])
    np.testing.assert_array_equal(np.column_stack(distinct.columns), expected[::-1])
    np.testing.assert_array_equal(distinct.counts, expected_counts[::-1])
    np.testing.assert_array_equal(expected[::-1][keys], rows)


def test_more_pairs_than_32_bits_can_number():
    rows = random.normal(size=(50_000, 2))
    distinct, keys = Distinct.of(list(rows.T))
    np.testing.assert_array_equal(np.column_stack(distinct.columns), np.unique(rows, axis=0)[::-1])
    np.testing.assert_array_equal(distinct.columns[1][keys], rows[:, 1])


def test_a_sorter_sorts_again_only_if_the_rows_come_in_another_order():
    sorter, column = Sorter(), COLUMNS["all different"]
    distinct, _ = sorter([column])
    assert sorter([column.copy()])[0] is distinct
    reversed_column = column[::-1].copy()
    distinct, keys = sorter([reversed_column])
    np.testing.assert_array_equal(distinct.columns[0][keys], reversed_column)
