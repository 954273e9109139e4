"""Holds every method, for each goal that it declares, to the language's four promises."""

import random

import pytest

import sdql
from sdql.description import predicate, quote
from sdql.language.parser import parse_description, parse_goal
from sdql.methods.registry import METHODS
from tests.planning.awkward import COLUMNS, create_awkward

# Each goal, and the rows that have its outcome.
GOALS = {
    "SURVIVAL": ("SURVIVAL(\"follow up\", \"end\" = 'it''s over')", '"follow up" IS NOT NULL'),
    "TARGET": ('TARGET "select"', '"select" IS NOT NULL'),
    "MEAN": ('MEAN "y.1"', 'NOT isnan("y.1")'),
    "EFFECT": ("EFFECT OF \"on\" = 'drug' ON MEAN gain", "gain IS NOT NULL"),
}
PAIRS = [(name, goal) for name, method in METHODS.items() for goal in method.goals]
N_COLUMNS = 4


def create_trial(con, columns, seed):
    """Outcomes with many ties and some holes. Each column has values that raise the risk."""
    create_awkward(con.duckdb, columns, seed)
    con.duckdb.execute(
        """CREATE OR REPLACE TABLE trial AS
           SELECT * EXCLUDE (n, risk, noise),
                  CASE WHEN n % 50 > 0 THEN (12 + noise) // (1 + 2 * risk) END AS "follow up",
                  CASE WHEN n % 5 > 0 THEN 'it''s over' ELSE 'alive' END AS "end",
                  CASE WHEN n % 50 > 0 THEN if(risk + noise / 8 > 2, 'it''s', 'é') END AS "select",
                  CASE WHEN n % 50 > 0 THEN risk + noise * 0.1e0 ELSE 'nan' END AS "y.1",
                  if(n % 2 = 0, 'drug', 'none') AS "on",
                  CASE WHEN n % 50 > 0 THEN risk * (n % 2) + noise * 0.1e0 END AS gain
           FROM (SELECT *, (hash(n) % 8)::INTEGER AS noise,
                        list_sum([*COLUMNS('^high')]) AS risk
                 FROM (SELECT *, (rank() OVER (ORDER BY #2) > 300)::INTEGER AS high1,
                                 (rank() OVER (ORDER BY #3 DESC) > 300)::INTEGER AS high2,
                                 (rank() OVER (ORDER BY #4) < 150)::INTEGER AS high3,
                                 (rank() OVER (ORDER BY #5 NULLS FIRST) < 150)::INTEGER AS high4
                       FROM awkward))"""
    )


def shuffle_trial(con):
    con.duckdb.execute("CREATE OR REPLACE TABLE trial AS FROM trial ORDER BY hash(rowid)")


def mining(method, goal, columns, binning=""):
    by = ", ".join(map(quote, columns))
    return f"MINE {GOALS[goal][0]} FROM trial BY {by} {binning} USING {method}"


def records(result):
    return result.arrow().to_pylist()


def check_predicates(con, goal, found):
    for row in found:
        recount = f"SELECT count(*) FROM trial WHERE {GOALS[goal][1]} AND {row['predicate']}"
        assert con.duckdb.sql(recount).fetchall() == [(row["size"],)], row["predicate"]
        description = parse_description(row["predicate"])
        assert (predicate(description), len(description)) == (row["predicate"], row["length"])
        assert type(parse_goal(row["goal"]).goal).__name__.upper() == goal
        assert row["p_value"] is None or row["p_adjusted"] >= row["p_value"]


def rounds(method, goal):
    """Other columns for each method and goal, so that together they try them all many times."""
    draw = random.Random(f"{method} {goal}")
    for binning in ("", "BIN * INTO 3", "BIN * AS CATEGORIES"):
        yield draw.sample(sorted(COLUMNS), N_COLUMNS), draw.randrange(1000), binning


@pytest.mark.parametrize(("method", "goal"), PAIRS)
def test_a_subgroup_is_a_predicate_whatever_the_order_of_rows(con, method, goal):
    n_found = 0
    for columns, seed, binning in rounds(method, goal):
        create_trial(con, columns, seed)
        query = mining(method, goal, columns, binning)
        con.duckdb.execute("SET threads = 1")
        first = con.sql(query)
        check_predicates(con, goal, records(first))
        n_found += len(first)

        shuffle_trial(con)
        con.duckdb.execute("SET threads = 4")
        second = con.sql(query)
        assert (records(second), second.notes) == (records(first), first.notes), query
    assert n_found


@pytest.mark.parametrize(("method", "goal"), PAIRS)
def test_a_result_is_a_table_and_tells_what_was_left_out(con, method, goal):
    columns = ["order", "mostly zero", "enum", "date"]
    create_trial(con, columns, seed=0)
    query = mining(method, goal, columns)
    alone = con.sql(query)
    assert [row["id"] for row in records(alone)] == list(range(1, len(alone) + 1)) != []
    assert any(note.startswith("left out") for note in alone.notes)

    stored = con.sql(f"CREATE TABLE found AS {query}; FROM found")
    assert (records(stored), stored.notes) == (records(alone), alone.notes)
    empty = con.sql(f"WITH none AS ({query} HAVING size > 1000) FROM none")
    assert (len(empty), empty.arrow().schema) == (0, alone.arrow().schema)
    assert any(note.startswith("no subgroup") for note in empty.notes)


@pytest.mark.parametrize(
    ("goal", "validation"),
    [(goal, "HOLDOUT 30%") for goal in GOALS]
    + [(goal, "PERMUTATIONS 19") for goal in GOALS if goal != "EFFECT"],  # EFFECT refuses them.
)
def test_splits_and_shuffles_follow_the_rows_contents(con, goal, validation):
    columns = ["nocase", "2nd", "interval", "zoned"]
    create_trial(con, columns, seed=0)
    query = mining("beam(depth = 1)", goal, columns) + f" VALIDATE {validation}"
    found = records(con.sql(query))
    assert found
    check_predicates(con, goal, [r | {"size": r["size"] + r.get("test_size", 0)} for r in found])
    shuffle_trial(con)
    assert records(con.sql(query)) == found


@pytest.mark.parametrize("column", COLUMNS)
def test_any_column_can_be_the_target(con, column):
    """Each class's `goal` text names that class and no other."""
    create_awkward(con.duckdb, [column])
    name = quote(column)
    con.duckdb.execute(
        f"CREATE TABLE t AS SELECT {name}, rank() OVER (ORDER BY {name}) // 100 AS x FROM awkward"
    )
    query = "MINE {} FROM t USING igsd(depth = 1)"
    # No class, and too many: values that a DOUBLE or a microsecond cannot part are not binned.
    if column in ("baseline", "city", "long decimals", "nanoseconds"):
        with pytest.raises(sdql.Error, match=r"classes|no row has a value"):
            con.sql(query.format(f"TARGET {name}"))
        return
    found = records(con.sql(query.format(f"TARGET {name}")))
    for row in (found[0], found[-1]):
        again = records(con.sql(query.format(row["goal"])))
        assert (row["predicate"], row["positives"]) in [
            (each["predicate"], each["positives"]) for each in again
        ]


@pytest.mark.parametrize(
    "source", ["trial WHERE random() < 0.5", "sampled", "over_sampled WHERE n >= 0"]
)
def test_rows_that_change_between_scans_are_read_once(con, source):
    con.duckdb.execute(
        """CREATE TABLE trial AS SELECT n, n % 2 AS x, n % 2 AS y FROM range(20000) t(n);
           CREATE VIEW sampled AS FROM trial USING SAMPLE 50% (bernoulli);
           CREATE VIEW over_sampled AS FROM sampled"""
    )
    found = records(con.sql(f"MINE TARGET y FROM {source} BY x USING igsd"))
    assert f"-- {sum(row['size'] for row in found)} rows" in found[0]["origin"]
