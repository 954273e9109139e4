"""IGSD against a version that lists every chain, and against an independent program's patterns."""

import itertools
import math
import statistics
from collections import namedtuple

import numpy as np
import pandas as pd
import pytest

import sdql
from benchmarks.target_paper import Study

Selector = namedtuple("Selector", "column position rows")


def selectors_of(column):
    present = sorted(column.dropna())
    values = sorted(set(present))
    masks = [column == value for value in values]
    if len(values) > 5:
        cuts = []
        for i in range(1, 5):
            cuts += [v for v in values if v >= present[i * len(present) // 5] and v not in cuts][:1]
        edges = [-math.inf, *sorted(cuts), math.inf]
        masks = [column.between(*edges[i : i + 2], "left") for i in range(len(edges) - 1)]
    covers = [frozenset(column.index[mask]) for mask in [column.isna(), *masks] if mask.any()]
    return [Selector(column.name, position, rows) for position, rows in enumerate(covers)]


def entropy(share):
    return -sum(p * math.log2(p) for p in (share, 1 - share) if p > 0)


def sd(values):
    return statistics.stdev(values) if len(values) > 1 else 0


def slow_igsd(table, label, mode, depth, fix, cut, min_length, prune):
    """Each pattern's columns and rows, in the order of the result."""
    selectors = [each for name in table if name != "y" for each in selectors_of(table[name])]
    everyone, positives = frozenset(table.index), frozenset(table.index[table.y == label])
    total, hits = len(everyone), len(positives)

    def gain(rows):
        n, a = len(rows), len(rows & positives)
        rest = (total - n) * entropy((hits - a) / (total - n))
        return entropy(hits / total) - (n * entropy(a / n) + rest) / total

    def test(rows):
        n, a = len(rows), len(rows & positives)
        b, c, d = n - a, hits - a, total - hits - n + a
        chi_squared = total * (a * d - b * c) ** 2 / (n * (total - n) * hits * (total - hits))
        odds_range = sum(100 * a * d > step * b * c for step in (168, 347, 671))
        return math.erfc(math.sqrt(chi_squared / 2)), odds_range

    def chains(chain, covers):
        rows, unused = covers[-1], set(fix) - {each.column for each in chain}
        candidates = [
            (each, new)
            for each in selectors
            if len((new := rows & each.rows) & positives) * total > len(new) * hits
            and (each.column in unused if unused else new < rows)
        ]
        if len(chain) == depth or not candidates:
            yield from [] if unused else [(chain, covers)]
            return
        gains = [gain(new) for _, new in candidates]
        least = max(gains) - sd(gains) * (mode == "dynamic") if chain else sd(gains)
        for (each, new), its_gain in zip(candidates, gains, strict=True):
            if its_gain >= least - 1e-12:
                yield from chains([*chain, each], [*covers, new])

    chosen = {}
    for chain, covers in chains([], [everyone]):
        gains = {n: gain(covers[n]) for n in range(max(min_length, len(fix)), len(covers))}
        least = max(gains.values(), default=0) - sd(list(gains.values())) - 1e-12
        eligible = [n for n in gains if gains[n] >= least and test(covers[n])[0] <= 0.05]
        if not eligible:
            continue
        choice = eligible[0]
        for previous, n in itertools.pairwise(eligible):
            rise = test(covers[n])[1] - test(covers[choice])[1]
            if rise < 0 or (rise == 0 and n != previous + 1):
                break
            choice = n if rise or cut == "last" else choice
        pattern = choice, sorted(each[:2] for each in chain[:choice])
        chosen[covers[choice]] = min(pattern, chosen.get(covers[choice], pattern))
    kept = [rows for rows in chosen if not (prune and any(other < rows for other in chosen))]
    kept.sort(key=lambda rows: (-round(gain(rows), 12), chosen[rows]))
    return [(label, chosen[rows][0], rows) for rows in kept]


def table_for(seed):
    random, n = np.random.default_rng(seed), 70
    table = pd.DataFrame(
        {
            "word": random.choice(["p", "q", "r", None], n),
            "Flag": random.integers(0, 2, n),
            "skewed": random.geometric(0.25, n),
            "real": np.where(random.random(n) < 0.1, np.nan, random.normal(size=n).round(1)),
            "few": random.integers(0, 3, n),
        }
    )
    table["twin"] = table.Flag ^ (random.random(n) < 0.03)  # Nearly a copy, which makes ties.
    score = 2 * table.Flag + (table.word == "p") + (table.real > 0) + random.normal(size=n)
    return table.assign(y=np.digitize(score, [1.5, 3] if seed % 2 else [2]))


def mined(con, table, clauses):
    con.register("t", table.reset_index())
    found = con.sql(f"MINE TARGET y FROM t EXCLUDE index {clauses}").df()
    rows = (con.duckdb.sql(f"SELECT index FROM t WHERE {p}").fetchall() for p in found.predicate)
    covers = [frozenset(row for (row,) in each) for each in rows]
    return list(zip(found.target.astype(int), found.length, covers, strict=True))


@pytest.mark.parametrize("mode", ["dynamic", "maximum"])
@pytest.mark.parametrize("seed", range(12))
def test_equals_listing_every_chain(con, seed, mode):
    table, random = table_for(seed), np.random.default_rng(seed)
    fix = [(), ("Flag",), (), ("word", "twin")][seed % 4]
    options = {
        "mode": mode,
        "depth": [3, 4, "all"][seed % 3],
        "cut": random.choice(["first", "last"]),
        "min_length": random.choice([1, 1, 2]),
        "prune": seed % 5 > 1,
    }
    expected = [row for y in np.unique(table.y) for row in slow_igsd(table, y, fix=fix, **options)]
    assert expected
    clauses = f"USING igsd({', '.join(f'{name} = {value}' for name, value in options.items())})"
    clauses += f" FIX {', '.join(fix)}" * bool(fix)
    assert mined(con, table, clauses) == expected
    shuffled = table.sample(frac=1, random_state=seed)[table.columns[::-1]]
    assert mined(con, shuffled, clauses) == expected


@pytest.mark.parametrize(
    "data", ["iris", "echo", "heart", "vote", "breast_cancer", "tictactoe", "nursery", "magic"]
)
def test_gives_the_expected_patterns(papers, data):
    study, files = Study(papers), list(papers.glob(f"expected/igsd/{data}.*.csv"))
    assert files
    assert [line for file in files for line in study.differences(file)] == []


def test_genbase_with_its_many_ties(papers):
    assert not list(Study(papers).differences(papers / "expected/igsd/genbase.maximum.default.csv"))


def test_the_comparison_notices_a_wrong_pattern(papers, tmp_path):
    name = "heart.dynamic.fix.csv"
    text = (papers / "expected/igsd" / name).read_text()
    (tmp_path / name).write_text(text.replace("thal = 3", "thal = 7").replace(",94,", ",95,"))
    assert len(list(Study(papers).differences(tmp_path / name))) == 2


def test_having_steers_the_cut(con):
    found = mined(con, table_for(0), "USING igsd HAVING length = 2 AND size >= 8")
    assert found
    assert all(length == 2 and len(rows) >= 8 for _, length, rows in found)


def test_a_search_that_drowns_in_ties_still_gives_patterns(con):
    values = np.random.default_rng(0).normal(size=(100, 60))
    con.register("t", pd.DataFrame(values).add_prefix("x").assign(y=values[:, 0] > 0.3))
    result = con.sql("MINE TARGET y = true FROM t USING igsd(mode = maximum, budget = 100000)")
    assert any("budget of 100,000" in note for note in result.notes)
    assert any(predicate.startswith("x0 ") for predicate in result.df().predicate)


def test_a_very_long_chain_ends_with_a_note(con):
    # Each column sheds its own number of negatives, so one chain takes them all in turn.
    n_columns = 260
    owner = np.repeat(np.arange(-1, n_columns), [300, *range(1, n_columns + 1)])
    table = pd.DataFrame(owner[:, None] == np.arange(n_columns)).add_prefix("x")
    con.register("t", table.assign(y=owner < 0))
    result = con.sql("MINE TARGET y = true FROM t USING igsd_m")
    assert any("set a depth" in note for note in result.notes)
    assert len(result)


@pytest.mark.parametrize(
    ("clauses", "message"),
    [
        ("FIX word, few USING igsd(depth = 1)", "no room"),
        ("USING igsd(depth = 1, min_length = 2)", "below min_length"),
        ("ADJUST FOR word USING igsd", "cannot honour"),
    ],
)
def test_refusals(con, clauses, message):
    with pytest.raises(sdql.Error, match=message):
        mined(con, table_for(0), clauses)
