"""The kernels, beside the slow and obvious sums over masks."""

from dataclasses import replace

import numpy as np
import pytest

import sdql
from sdql.description import Condition
from sdql.index import index as index_module
from sdql.index import shard as shard_module
from sdql.index.attribute import Attribute
from sdql.index.build import build_index
from sdql.index.encoding import Encoding
from sdql.index.outcomes import NO_RANK, Ranking, Tally
from sdql.index.shard import Shard
from sdql.workspace import Workspace


def built(con, n_rows, seed=0, n_outcomes=None):
    """An index on two columns of three values, and its rows in the index's order of outcomes."""
    random = np.random.default_rng(seed)
    rows = {"a": random.integers(0, 3, n_rows), "b": random.integers(0, 3, n_rows)}
    rows["y"] = random.permutation(n_rows) % (n_outcomes or n_rows) * 1.0
    con.duckdb.register("rows", rows)
    attributes = tuple(
        Attribute(name, tuple(Condition(name, (value,)) for value in range(3))) for name in "ab"
    )
    index = build_index(Workspace(con.duckdb), Encoding("rows", n_rows, ("y",), (), attributes))
    order = np.argsort(-rows["y"])
    cells = [np.ones(n_rows, bool), *(rows[name][order] == v for name in "ab" for v in range(4))]
    return index, np.array(cells)


# Around the ends of a word, and of each kernel's block.
@pytest.mark.parametrize("n_rows", [1, 63, 64, 65, 8192, 8193, 32768, 140_001])
def test_counts_and_sums_by_segment(con, n_rows):
    index, cells = built(con, n_rows)
    random = np.random.default_rng(1)
    inner = [
        *random.integers(0, n_rows + 1, 6),
        min(64, n_rows),
        min(64, n_rows),
        min(32768, n_rows),
    ]
    breaks = np.sort([0, *inner, n_rows])
    weights = random.random((n_rows, 4))
    parents = [(), (1,), (2, 6), (index.selector(0, [0, 2]),)]
    masks = [cells[0], cells[1], cells[2] & cells[6], cells[1] | cells[3]]

    counts = index.tally_cells(Tally(breaks), parents)
    sums = index.tally_cells(Tally(breaks, weights), parents)
    plain = index.tally(Tally(breaks, weights[:, :3].copy()), parents)
    for parent, cell, segment in np.ndindex(counts.shape):
        rows = slice(*breaks[segment : segment + 2])
        own = weights[rows][(masks[parent] & cells[cell])[rows]]
        expected = [len(own), *own[:, :3].sum(axis=0)]
        assert counts[parent, cell, segment] == len(own)
        if cell == 0:
            np.testing.assert_allclose(plain[parent, segment], expected)
        expected[3] += own[:, 3] @ np.arange(len(own))
        np.testing.assert_allclose(sums[parent, cell, segment], expected)


def test_cells_before_the_first_attribute_are_left_out(con):
    index, cells = built(con, 500)
    [counts] = index.tally_cells(Tally(np.array([0, 500])), [(1,)], np.array([1]))[..., 0]
    assert counts.tolist() == [cells[1].sum(), 0, 0, 0, 0, *(cells[5:] & cells[1]).sum(axis=1)]


def test_layers_count_how_often_a_row_is_covered(con):
    index, cells = built(con, 500)
    times = cells[1] * 1 + cells[5] + (cells[1] & cells[5])
    with index.layers([(1,), (5,), (1, 5)], 3) as layers:
        sizes = index.sizes([(layer,) for layer in layers])
    assert sizes.tolist() == np.bincount(np.minimum(times, 2)).tolist()


def test_a_union_that_lost_its_bitmap_gets_it_back(con, monkeypatch):
    monkeypatch.setattr(index_module, "_UNION_BITS", 0)
    index, cells = built(con, 500)
    for codes in [(0, 1), (1, 2), (0, 2)] * 2:
        union = index.selector(1, codes)
        assert index.sizes([(union,)]) == cells[[5 + code for code in codes]].sum()


@pytest.mark.parametrize("n_weights", [1, 3, 4])
@pytest.mark.parametrize("by_counting", [[False] * 3, [True] * 3, [True, False, True]])
def test_counting_few_outcomes_gives_the_sums_of_their_rows(
    con, monkeypatch, n_weights, by_counting
):
    monkeypatch.setattr(Shard, "_is_faster_to_count", lambda *_: np.array(by_counting))
    monkeypatch.setattr(shard_module, "_BATCH_COUNTS", 100)
    index, cells = built(con, 700, n_outcomes=7)
    weights = np.random.default_rng(1).random((7, n_weights))
    full = weights ** [1, 2, 3] if n_weights == 1 else weights
    by_row = np.pad(full, [(0, 0), (0, 4 - full.shape[1])]).repeat(100, axis=0)
    breaks = np.array([0, 2, 2, 7])
    sums = index.tally_cells(Tally(breaks, weights), [(0,), (1,), (2,)])
    for parent, cell, segment in np.ndindex(sums.shape[:3]):
        rows = slice(*100 * breaks[segment : segment + 2])
        own = by_row[rows][(cells[parent] & cells[cell])[rows]]
        first, second, third, _ = own.sum(axis=0)
        expected = [len(own), first, second, third + own[:, 3] @ np.arange(len(own))]
        np.testing.assert_allclose(sums[parent, cell, segment], expected)


def test_an_index_beside_another_refuses_other_outcomes(con):
    index, _ = built(con, 500)
    again = Encoding("rows", 500, ("y",), (), index.attributes[:1])
    assert build_index(Workspace(con.duckdb), again, beside=index).outcomes is index.outcomes
    with pytest.raises(sdql.Error, match="other rows when read again"):
        build_index(Workspace(con.duckdb), replace(again, outcome=("y + 1",)), beside=index)


@pytest.mark.parametrize("n_ranks", [1, 3, 700])
def test_the_lowest_two_ranks(con, n_ranks):
    index, cells = built(con, 700)
    ranks = np.random.default_rng(1).integers(0, n_ranks, 700)
    subgroups = [(0, 0), (1, 0), (2, 6), (1, 2)]
    found = index.lowest_two(Ranking(ranks), subgroups)
    for (one, other), lowest in zip(subgroups, found.tolist(), strict=True):
        assert lowest == [*np.unique(ranks[cells[one] & cells[other]]), NO_RANK, NO_RANK][:2]
