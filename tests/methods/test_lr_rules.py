"""LR-Rules against a slow version that tests every candidate on the rows themselves."""

import numpy as np
import pandas as pd
import pytest

import sdql

GBSG2 = "MINE SURVIVAL(time, cens) FROM sdql_example('gbsg2')"


def patients(seed, n_rows=70):
    """Tied times, tied values, and missing values."""
    rng = np.random.default_rng(seed)
    age, arm = rng.integers(40, 65, n_rows), rng.choice(list("abc"), n_rows)
    dose = pd.array(rng.integers(0, 8, n_rows), "Int64")
    dose[rng.random(n_rows) < 0.15] = pd.NA
    time = np.ceil(rng.exponential(20 / (1 + (age > 55) + (arm == "a"))))
    event, site = rng.random(n_rows) < 0.7, rng.choice(list("xy"), n_rows)
    return pd.DataFrame(
        {"age": age, "arm": arm, "dose": dose, "site": site, "time": time, "event": event}
    )


def log_rank_of(frame, strata):
    """The textbook test of a cover against its complement, rounded so that ties are ties."""
    time, event = frame.time.to_numpy(), frame.event.to_numpy()
    moments = sorted({*zip(strata[event], time[event], strict=True)})
    at_risk = np.array([(strata == s) & (time >= t) for s, t in moments], float)
    dying = np.array([(strata == s) & (time == t) & event for s, t in moments], float)
    r, d = at_risk.sum(1), dying.sum(1)

    def chi_squared(cover):
        share = at_risk @ cover / r
        variance = (d * (r - d) / np.maximum(r - 1, 1) * share * (1 - share)).sum()
        excess = (dying @ cover - d * share).sum()
        return float(f"{excess**2 / variance:.9g}") if variance > 1e-12 else 0.0

    return chi_squared


def candidates(column, cover, is_used):
    if not pd.api.types.is_numeric_dtype(column):
        return [] if is_used else [(column == v).to_numpy() for v in sorted(set(column))]
    values = column.to_numpy(float, na_value=np.nan)
    distinct = np.unique(values[~np.isnan(values)])
    present = np.flatnonzero(np.isin(distinct, values[cover]))
    cuts = distinct[(present[:-1] + present[1:] + 1) // 2]
    missing = [] if is_used else [np.isnan(values)]
    return missing + [values < cut for cut in cuts] + [values >= cut for cut in cuts[::-1]]


def slow_lr_rules(frame, columns, strata):
    score, everyone = log_rank_of(frame, strata), np.ones(len(frame), bool)
    uncovered, covers = everyone.copy(), []
    while True:
        rule, used, cover = [], set(), everyone
        while options := [
            (name, rows)
            for name in columns
            for rows in candidates(frame[name], cover, name in used)
            if (rows & cover & uncovered).sum() >= 5
        ]:
            name, rows = max(
                options, key=lambda o: (score(o[1] & cover), (o[1] & cover & uncovered).sum())
            )
            rule, used, cover = [*rule, rows], used | {name}, cover & rows
        if not rule:
            return covers
        while len(rule) > 1:
            rest = max(
                (rule[:at] + rule[at + 1 :] for at in range(len(rule))),
                key=lambda rest: score(np.all(rest, axis=0)),
            )
            if score(np.all(rest, axis=0)) < score(cover):
                break
            rule, cover = rest, np.all(rest, axis=0)
        covers.append(cover)
        uncovered &= ~cover


def covers_of(con, found, table):
    select = "SELECT coalesce({}, false) FROM {}"
    return [
        [flag for (flag,) in con.duckdb.sql(select.format(predicate, table)).fetchall()]
        for predicate in found.predicate
    ]


@pytest.mark.parametrize("seed", range(6))
@pytest.mark.parametrize("adjusted", [False, True])
def test_equals_the_slow_version(con, seed, adjusted):
    frame = patients(seed)
    con.register("t", frame)
    clause = "ADJUST FOR site" * adjusted
    found = con.sql(f"MINE SURVIVAL FROM t BY age, arm, dose {clause} USING lr_rules").df()
    strata = frame.site.to_numpy() if adjusted else np.zeros(len(frame))
    expected = slow_lr_rules(frame, ["age", "arm", "dose"], strata)
    assert len(expected) > 1
    assert covers_of(con, found, "t") == [cover.tolist() for cover in expected]
    assert list(found.quality) == pytest.approx([*map(log_rank_of(frame, strata), expected)])


def test_each_rule_covers_enough_new_rows(con):
    con.sql("CREATE TABLE t AS FROM sdql_example('gbsg2')")
    found = con.sql("MINE SURVIVAL(time, cens) FROM t USING lr_rules(min_new = 30)").df()
    covers = np.array(covers_of(con, found, "t"))
    n_covered = np.logical_or.accumulate(covers).sum(1)
    assert np.diff(n_covered, prepend=0).min() >= 30
    assert covers.sum(1).tolist() == found["size"].tolist()


def test_fixed_columns_are_in_every_rule(con):
    found = con.sql(f"{GBSG2} FIX horTh, age USING lr_rules").df()
    assert len(found) > 1
    assert all("horTh" in predicate and "age" in predicate for predicate in found.predicate)


@pytest.mark.parametrize("bound", ["size >= 300", "size <= 100", "length = 1", "length >= 3"])
def test_having_steers_the_search(con, bound):
    filtered = con.sql(f"FROM ({GBSG2} USING lr_rules) WHERE {bound}")
    steered = con.sql(f"{GBSG2} USING lr_rules HAVING {bound}").df()
    assert len(steered) > len(filtered)
    assert len(steered.query(bound.replace(" = ", " == "))) == len(steered)


def test_depth_counts_columns_and_allows_a_range(con):
    frame = pd.DataFrame({"x": range(90), "y": np.arange(90) % 7, "event": True})
    frame["time"] = np.where(frame.x.between(30, 49), 1, 50 + frame.x % 11)
    con.register("t", frame)
    found = con.sql("MINE SURVIVAL FROM t BY * USING lr_rules(depth = 1)").df()
    assert "x >= 30 AND x <= 49" in set(found.predicate)
    assert set(found.length) == {1}


def test_limit_gives_the_first_rules(con):
    every, first = (con.sql(f"{GBSG2} USING lr_rules {limit}").df() for limit in ("", "LIMIT 2"))
    assert list(first.predicate) == list(every.predicate[:2])


def test_timeout_says_so(con):
    result = con.sql(f"{GBSG2} USING lr_rules TIMEOUT 0.000001")
    assert len(result) == 0
    assert any("TIMEOUT" in note for note in result.notes)


def test_refuses_the_population_baseline(con):
    with pytest.raises(sdql.Error, match="always compares a subgroup with the complement"):
        con.sql(f"{GBSG2} BASELINE population USING lr_rules")


def test_says_what_it_coarsened_on_a_long_table(con):
    rng = np.random.default_rng(0)
    x = rng.random(2500)
    con.register("t", pd.DataFrame({"x": x, "time": rng.exponential(1 + x), "event": True}))
    notes = con.sql("MINE SURVIVAL FROM t USING lr_rules LIMIT 1").notes
    assert "each rule covers at least 10 new rows; min_new changes that" in notes
    assert "tried at most 252 thresholds on x, not every one" in notes


def test_p_adjusted_pays_for_every_range_and_value(con):
    frame = patients(0, 400)
    con.register("t", frame)
    query = "MINE SURVIVAL FROM t BY age BIN age {} USING {} LIMIT 1"
    [(predicate, ours)] = con.sql(
        f"SELECT predicate, p_adjusted FROM ({query.format('AT (56)', 'lr_rules')})"
    ).fetchall()
    [(same, finer)] = con.sql(
        f"SELECT predicate, p_adjusted FROM ({query.format('AT (45, 56)', 'lr_rules')})"
    ).fetchall()
    assert same == predicate
    # Two bins allow two conditions. Three allow five: each bin, and two pairs of neighbours.
    assert finer / ours == pytest.approx(5 / 2)
