"""Esmam and EsmamDS: the colony that they share, and the list that makes EsmamDS diverse."""

from collections import Counter
from itertools import permutations

import numpy as np
import pandas as pd
import pytest
from lifelines.statistics import logrank_test

from sdql.description import predicate
from sdql.methods.colony import Colony
from sdql.methods.esmamds import EsmamDS, SubgroupList
from sdql.workspace import Workspace

GBSG2 = "MINE SURVIVAL(time, cens) FROM sdql_example('gbsg2')"
both_methods = pytest.mark.parametrize("method", ["esmam", "esmamds"])


@pytest.fixture
def opened(con, monkeypatch):
    """Runs a query, and gives the method, the search and the goal that it ran with."""
    seen, run = [], EsmamDS.run

    def spy(method, search):
        findings = run(method, search)
        seen[:] = method, search, search.goals[0], [finding.subgroup for finding in findings]
        return findings

    monkeypatch.setattr(Workspace, "check_in", lambda _: None)  # The index outlives its query.
    monkeypatch.setattr(EsmamDS, "run", spy)
    return lambda query: (con.sql(query), tuple(seen))[1]


def subgroup(index, **values):
    """`a="pq"` stands for a IN ('p', 'q'), and so does a list."""
    return tuple(
        index.selector(at, [code for code, c in enumerate(each.cells) if c.values[0] in [*wanted]])
        for at, each in enumerate(index.attributes)
        if (wanted := values.get(each.name))
    )


# Exact values on the veteran table, as the paper binned it


@pytest.fixture
def veteran(con, papers, opened):
    file = papers / "data/survival/discretised/veteran.csv"
    con.register("t", pd.read_csv(file).rename(columns={"cell-type": "cell"}))
    return lambda baseline: opened(f"MINE SURVIVAL FROM t BY * BASELINE {baseline} USING esmamds")


@pytest.mark.parametrize(
    ("baseline", "expected"),
    [
        ("complement", [42.227651, 24.524186, 18.600775]),
        ("population", [28.750444, 8.842976, 11.420556]),
    ],
)
def test_exact_statistics(veteran, baseline, expected):
    _, search, goal, _ = veteran(baseline)
    p = subgroup(search.index, karno=["[10.00,40.00)"])
    q = subgroup(search.index, cell=["adeno", "small"])
    tested = subgroup(search.index, cell=["adeno", "small"], treat=["test"])
    assert search.index.sizes([p, q, tested]).tolist() == [22, 75, 36]
    assert goal.columns([p, q, tested])["events"].tolist() == [22, 71, 34]
    assert goal.chi_squared([p, q, tested]) == pytest.approx(expected, abs=1e-6)
    assert goal.chi_squared_between(p, [q]) == pytest.approx([12.776241], abs=1e-6)
    assert goal.columns([()])["median"].tolist() == [80]


def test_exact_first_heuristic(veteran):
    method, search, goal, _ = veteran("population")
    assert search.min_size(method.min_coverage) == 14
    _, appeal = method.appeal(goal, [], 14)
    items = [{"karno": ["[10.00,40.00)"]}, {"cell": ["adeno"]}, {"treat": ["standard"]}]
    shares = [appeal[subgroup(search.index, **item)] / appeal.sum() for item in items]
    assert shares == pytest.approx([0.196549, 0.105833, 0.011859], abs=1e-6)


# The heuristic and the list


def planted():
    """Rows with a = p or a = q die five times as fast, whatever b and c are."""
    rng = np.random.default_rng(3)
    a, b, c = (rng.choice(list(values), 900) for values in ("pqrstu", "xyz", "mn"))
    time = rng.exponential(np.where(np.isin(a, ["p", "q"]), 1, 5))
    return pd.DataFrame({"a": a, "b": b, "c": c, "time": time, "event": rng.random(900) < 0.8})


@pytest.fixture
def on_planted(con, opened):
    con.register("t", planted())
    return opened("MINE SURVIVAL FROM t USING esmamds(min_coverage = 0.02)")


def test_heuristic_after_two_members(on_planted):
    method, search, goal, _ = on_planted
    frame, index = planted(), search.index
    n_covers = (frame.a == "p").astype(int) + (frame.b == "x")
    n_uncovered, appeal = method.appeal(goal, [subgroup(index, a="p"), subgroup(index, b="x")], 18)
    uncovered = frame[n_covers == 0]
    assert n_uncovered == len(uncovered)
    for column, value in ["aq", "as", "by", "cm"]:
        late = (uncovered.time >= uncovered.time.mean())[uncovered[column] == value].mean()
        purity = 1 + late * np.log2(late) + (1 - late) * np.log2(1 - late)
        weight = (0.9 ** n_covers[frame[column] == value]).mean()
        assert appeal[subgroup(index, **{column: value})] == pytest.approx(purity * weight)
    assert appeal[subgroup(index, a="p")] == 0


@pytest.mark.parametrize(
    ("offers", "expected"),
    [
        pytest.param([{"a": "p"}, {"a": "q"}], ["a IN ('p', 'q')"], id="merge"),
        pytest.param([{"a": "p", "b": "x"}, {"a": "p", "c": "m"}], ["a = 'p'"], id="root"),
        pytest.param([{"a": "p"}, {"a": "p", "b": "x"}], ["a = 'p'"], id="inside a member"),
        pytest.param([{"a": "p", "b": "x"}, {"a": "p"}], ["a = 'p'"], id="around a member"),
        pytest.param([{"a": "p"}, {"a": "r"}], ["a = 'p'", "a = 'r'"], id="not similar"),
        pytest.param([{"c": "m"}], [], id="not exceptional"),
        pytest.param(
            [{"a": "p", "b": "x"}, {"a": "q", "b": "y"}],
            ["a IN ('p', 'q') AND b IN ('x', 'y')"],
            id="merge on two columns",
        ),
        pytest.param(
            [{"a": "p", "c": "m"}, {"a": "q", "c": "n"}],
            ["a IN ('p', 'q')"],
            id="a condition with every value goes",
        ),
        pytest.param(
            [{"a": "pq", "b": "y"}, {"a": "p"}],
            ["a IN ('p', 'q') AND b = 'y'", "a = 'p'"],
            id="its own root, which must not recur for ever",
        ),
    ],
)
def test_offers(on_planted, offers, expected):
    _, search, goal, _ = on_planted
    found = SubgroupList(search, goal, alpha=0.05, min_size=18)
    for offer in offers:
        found.offer_winner(subgroup(search.index, **offer))
    assert [predicate(search.index.describe(member)) for member in found.members] == expected


@pytest.mark.parametrize("baseline", ["complement", "population"])
@pytest.mark.parametrize("seed", range(3))
def test_invariants(con, opened, baseline, seed):
    con.sql("CREATE TABLE t AS FROM sdql_example('gbsg2')")
    query = f"MINE SURVIVAL(time, cens) FROM t BASELINE {baseline} USING esmamds SEED {seed}"
    _, search, _, members = opened(query)
    index = search.index

    def rows(where):
        return con.duckdb.sql(f"SELECT time, cens FROM t WHERE {where}").df()

    def p_value(one, other):
        return logrank_test(one.time, other.time, one.cens, other.cens).p_value

    texts = {member: predicate(index.describe(member)) for member in members}
    assert len(texts) == len(members) > 1
    for member, text in texts.items():
        assert len(rows(text)) == index.sizes([member])[0]
        assert len(rows(text)) >= {"complement": 35, "population": 69}[baseline]
        others = rows("true" if baseline == "population" else f"NOT ({text})")
        assert p_value(rows(text), others) < 0.05
    for inner, outer in permutations(members, 2):
        narrow = dict(map(index.cells, inner))
        if all(at in narrow and narrow[at] <= codes for at, codes in map(index.cells, outer)):
            assert p_value(rows(texts[inner]), rows(texts[outer])) < 0.05


# The colony


def test_an_ant_draws_in_proportion_to_the_heuristic(con, opened):
    con.register("t", planted())
    method, search, goal, _ = opened("MINE SURVIVAL FROM t USING esmamds(ants = 1, depth = 1)")
    shares = {subgroup(search.index, a="p"): 0.1, subgroup(search.index, b="z"): 0.3}
    shares[subgroup(search.index, c="n")] = 0.6
    heuristic = np.zeros(search.index.n_cells)
    for item, share in shares.items():
        heuristic[item] = 7 * share
    colony = Colony(method, search, goal)
    drawn = Counter(colony.run(heuristic) for _ in range(4000))
    assert {item: n / 4000 for item, n in drawn.items()} == pytest.approx(shares, abs=0.025)


@pytest.mark.filterwarnings("error::RuntimeWarning")
def test_pheromone_does_not_overflow(con):
    con.register("t", planted())
    options = "ants = 5000, convergence = 5000, stagnation = 0"
    found = con.sql(f"MINE SURVIVAL FROM t USING esmam({options})").df()
    assert found.predicate[0] in ("a = 'p'", "a = 'q'")


@both_methods
def test_the_seed_fixes_the_result_and_row_order_does_not(con, method):
    def mine(order, seed):
        source = f"(FROM sdql_example('gbsg2') ORDER BY {order})"
        query = f"MINE SURVIVAL(time, cens) FROM {source} USING {method}(ants = 5) SEED {seed}"
        return con.sql(query).df().drop(columns="origin")

    assert mine("age", 1).equals(mine("estrec DESC", 1))
    assert list(mine("age", 1).predicate) != list(mine("age", 2).predicate)


@both_methods
def test_fixed_columns_are_in_every_subgroup(con, method):
    found = con.sql(f"{GBSG2} FIX horTh, tgrade USING {method}").df()
    assert len(found) > 1
    assert all("horTh" in text and "tgrade" in text for text in found.predicate)


@both_methods
@pytest.mark.parametrize("bound", ["size <= 50", "length >= 3"])
def test_having_steers_the_search(con, method, bound):
    filtered = con.sql(f"FROM ({GBSG2} USING {method}) WHERE {bound}")
    steered = con.sql(f"{GBSG2} USING {method} HAVING {bound}").df()
    assert len(steered) > len(filtered)
    assert len(steered.query(bound)) == len(steered)


@both_methods
def test_a_least_size_in_having_is_the_same_as_min_coverage(con, method):
    having = con.sql(f"{GBSG2} USING {method} HAVING coverage >= 0.25").df()
    option = con.sql(f"{GBSG2} USING {method}(min_coverage = 0.25)").df()
    assert list(having.predicate) == list(option.predicate)
    assert having["size"].min() >= 172


@both_methods
def test_depth(con, method):
    frame = planted()
    frame.loc[(frame.b == "x") & (frame.c == "m"), "time"] /= 100
    con.register("t", frame)

    def longest(depth):
        return con.sql(f"MINE SURVIVAL FROM t USING {method}(depth = {depth})").df().length.max()

    assert longest("all") > longest(1) == 1


@both_methods
def test_timeout_ends_an_endless_search(con, method):
    endless = "ants = 100000, convergence = 100000, stagnation = 10000"
    result = con.sql(f"{GBSG2} USING {method}({endless}) TIMEOUT 0.3")
    assert any("TIMEOUT" in note for note in result.notes)


@both_methods
def test_says_why_nothing_was_found(con, method):
    result = con.sql(f"{GBSG2} USING {method}(min_coverage = 0.9)")
    assert len(result) == 0
    assert (
        "no subgroup: none with at least 618 rows was found to differ at p < 0.05" in result.notes
    )


def test_esmam_lists_each_exceptional_winner_once_and_never_merges(con):
    con.register("t", planted())
    found = con.sql("MINE SURVIVAL FROM t USING esmam(ants = 3)").df()
    assert {"a = 'p'", "a = 'q'"} <= set(found.predicate)
    assert found.predicate.is_unique
    assert not found.predicate.str.contains(" IN |<>").any()
    assert found.p_value.max() < 0.05
