"""Whatever a user types or brings, the public API gives a result or an `sdql.Error`."""

import os
import random
import re
from contextlib import suppress

import duckdb
import pandas as pd
import pyarrow as pa
import pytest

import sdql
from sdql.language.parser import MOST_CHARACTERS
from sdql.methods.registry import METHODS

# SDQL_FUZZ=50 tries fifty times as many queries and tables.
EFFORT = int(os.environ.get("SDQL_FUZZ", "1"))

QUERIES = [
    "MINE SURVIVAL(time, status IN (1, 2)) FROM t WHERE age > 3 BASELINE population USING esmamds",
    "MINE TARGET status = 1, arm FROM t BY age, site FIX site USING igsd(depth = 2) LIMIT 3 SEED 1",
    "MINE TARGET (age >= 2 AND age < 9) BIN time AT (2.5), day AT (DATE '2020-01-09') USING igsd",
    "MINE TARGET arm EXCLUDE time BIN * INTO 3 USING igsd HAVING size BETWEEN 2 AND $n TIMEOUT 9",
    "MINE MEAN age FROM (SELECT * FROM t) ADJUST FOR site VALIDATE HOLDOUT 30% LIMIT 2",
    "MINE EFFECT OF arm = 'a' ON TARGET status = 1 FROM t BIN age AS CATEGORIES",
    "EXPLAIN MINE SURVIVAL(time, status = 1) FROM t a JOIN t b USING (time) USING esmamds",
    "WITH r AS (MINE TARGET arm FROM t USING igsd) SELECT count(*) FROM r; SELECT ';' -- done",
    "CREATE OR REPLACE TABLE r AS MINE TARGET arm FROM t USING igsd; INSERT INTO r MINE TARGET arm",
    "CREATE OR REPLACE MEASURE m FOR TARGET AS -sqrt(size) * (total / 2) ^ 2 BOUND 1 COMMENT 'x'",
    "CREATE OR REPLACE METHOD quick AS igsd(mode = maximum, alpha = 0.5); FROM sdql_methods()",
    "EVALUATE RULES (age < 3 AND site <> 'x', (age = 1 OR age IS NULL)) FOR MEAN time FROM t",
    "APPLY RULES (site NOT IN ('s1', 's2')) TO t",
    "READ 'none.csv' (skip = 1, missing = ('a', -9))",
]
ODD_WORDS = [
    *"()[],;.*'\"%$?=-\\\0\n",
    *("--", "/*", "$$", "''", '""', "E'\\", "::", "é", "\u00a0", "\ufeff", "‘", "\ud800"),
    *("0", "-1", "1e999", "1e-999", "9" * 39, "0.5", "0x1F", "1_0", "NULL", "true", "$n", "$1"),
    *("DATE 'x'", "DOUBLE 'nan'", "INTERVAL '1 day'", "'s1'", "all", "MINE", "SELECT", "RULES"),
]


def words_of(query):
    return re.findall(r"'[^']*'|[\w$.]+|[<>=]+|\S", query)


def mangled(draw):
    words = words_of(draw.choice(QUERIES))
    for _ in range(draw.choice([1, 1, 1, 2, 4])):
        start = draw.randrange(len(words) + 1)
        others = words_of(draw.choice(QUERIES))
        borrowed = others[draw.randrange(len(others)) :][: draw.randint(1, 4)]
        new = draw.choice([[], [draw.choice(ODD_WORDS)], borrowed])
        words[start : start + draw.choice([0, 1, 1, 2, 99])] = new
    return draw.choice([" ", " ", "\n"]).join(words)


def attempt(con, query, about=""):
    """Whether the query ran."""
    try:
        con.sql(query, {"n": 20}).fetchall()
    except sdql.Error as error:
        printed = str(error)
    except Exception as crash:
        crash.add_note(f"{query!r} {about}")
        raise
    else:
        return True
    assert printed.strip(), query
    assert "__sdql" not in printed, (query, about)
    return False


@pytest.fixture
def closed():
    """A database that reaches no file and no network, whatever a query says."""
    with duckdb.connect(config={"enable_external_access": False}) as plain:
        plain.execute(
            """CREATE TABLE t AS
               SELECT i % 17 AS time, i % 3 AS status, i % 11 AS age, 's' || i % 4 AS site,
                      if(i % 4 < 2, 'a', 'b') AS arm, DATE '2020-01-01' + i::INTEGER AS day
               FROM range(60) r(i)"""
        )
        yield sdql.connect(plain)


@pytest.mark.parametrize("seed", range(EFFORT))
def test_mangled_queries(closed, seed, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    draw = random.Random(seed)
    assert sum(attempt(closed, mangled(draw)) for _ in range(600)) > 10


ODD_COLUMNS = [
    *("NULL", "NULL::DOUBLE", "1", "0", "''", "'nan'::DOUBLE", "i", "-i", "i % 2", "i % 2 = 0"),
    *("i % 3", "i // 39", "i * 1e300", "i * 1e-320", "i / (i % 5)", "nullif(i % 3, 2)", "[i]"),
    *("{'a': i}", "(i % 2)::VARCHAR::BLOB", "i::VARCHAR", "(i % 2)::DECIMAL(3, 2)", "i::BIGNUM"),
    *("if(i % 2 = 0, 'yes', 'No')", "to_days(i)", "DATE '2020-01-01' + i", "(i % 2)::BIT"),
    *("(i % 2)::FLOAT", "i::HUGEINT << 100", "to_json(i % 2)", "(i % 2)::VARIANT", "NULL::DATE"),
    *("'infinity'::TIMESTAMP", "(i % 2)::UTINYINT", "TIME_NS '01:00:00'"),
]
LIKELY_COLUMNS = ["i % 2", "i % 7", "i", "i // 10", "(i % 4 = 0)::INTEGER"]
GOALS = {
    "SURVIVAL": ["SURVIVAL(a, b)", "SURVIVAL(a, b = 1)"],
    "TARGET": ["TARGET a", "TARGET a = 1", "TARGET a, b", "TARGET a > 0"],
    "MEAN": ["MEAN a", "MEAN a, b"],
    "EFFECT": ["EFFECT OF b ON MEAN a", "EFFECT OF b ON TARGET a", "EFFECT OF c ON SURVIVAL(a, b)"],
}
CLAUSES = ["", "", "BY *", "FIX c", "ADJUST FOR c", "BIN * AS CATEGORIES", "BIN * AT (1)"]
CLAUSES += ["BASELINE population", "VALIDATE HOLDOUT 50%", "HAVING size > 1 AND quality > 0"]


@pytest.mark.parametrize("seed", range(EFFORT))
def test_odd_tables(closed, seed):
    draw, n_ran = random.Random(seed), 0
    for _ in range(200):
        columns = (f"{draw.choice(draw.choice([ODD_COLUMNS, LIKELY_COLUMNS]))} {c}" for c in "abcd")
        n_rows = draw.choice([0, 1, 2, 3, 40, 40, 40, 40])
        table = f"SELECT {', '.join(columns)} FROM (SELECT range::INTEGER i FROM range({n_rows}))"
        closed.duckdb.execute(f"CREATE OR REPLACE TABLE odd AS {table}")
        method = draw.choice(list(METHODS.values()))
        goal = draw.choice(GOALS[draw.choice(method.goals)])
        query = f"MINE {goal} FROM odd {draw.choice(CLAUSES)} USING {method.name}"
        n_ran += attempt(closed, query, table)
    assert n_ran > 10


@pytest.mark.parametrize(
    "frame",
    [
        pd.DataFrame(),
        pd.DataFrame([[1, 2, 3], [0, 1, 2]], columns=["y", "x", "x"]),
        pd.DataFrame({"y": [0, 1], 3: [1, 2], "": [1, 2]}),
        pd.DataFrame({"y": [0, 1], "x": [object(), {"a": 1}]}),
        pa.table({"y": [0, 1], "Y": [1, 0], "": [None, None]}),
        "text",
    ],
    ids=["empty", "repeated", "unnamed", "objects", "case", "text"],
)
def test_odd_frames(frame):
    with suppress(sdql.Error):
        assert "predicate" in sdql.query("MINE TARGET y USING igsd", data=frame).columns


def nested(times):
    query = "t"
    for _ in range(times):
        query = f"(MINE TARGET arm FROM {query} USING igsd)"
    return f"FROM {query}"


MINE = "MINE TARGET arm FROM t USING igsd "
LONG = {
    "statement": (
        MINE + "BY " + f"{'a' * 98}, " * (MOST_CHARACTERS // 100) + "a",
        "at most 1,000,000",
    ),
    "brackets": (MINE + "WHERE " + "(" * 5000 + "true" + ")" * 5000, "more than 100 deep"),
    "open brackets": (MINE + "WHERE " + "(" * 5000, "more than 100 deep"),
    "rule brackets": (f"MINE TARGET {'(' * 5000}arm = 1{')' * 5000}", "more than 100 deep"),
    "statements": (nested(40), "more than 20 deep"),
    "clause words": (MINE + "WHERE " + "1 1 " + "seed bin " * 5000, "syntax error"),
    "word": (MINE + "BY " + "a" * 100_000, "no column"),
    "signs": ("CREATE MEASURE m FOR TARGET AS " + "- " * 5000 + "size", "at most 500 terms"),
    "negations": (MINE + "HAVING " + "NOT " * 5000 + "true", "depth"),
    "addresses": (MINE + "BY '" + "://a:" * 100_000 + "'", "expected a name"),
    "edges": (MINE + f"BIN age AT ({', '.join(map(str, range(300)))})", "at most 253 bins"),
}


@pytest.mark.parametrize(("query", "message"), LONG.values(), ids=LONG)
def test_input_past_a_limit_is_refused_in_a_few_lines(closed, query, message):
    with pytest.raises(sdql.Error, match=message) as caught:
        closed.sql(query)
    assert len(str(caught.value)) < 2500


@pytest.mark.parametrize(
    "clause",
    [
        "WHERE " + "(" * 90 + "age >= 0" + ")" * 90,
        f"WHERE age IN ({', '.join(map(str, range(5000)))})",
        "HAVING " + " + ".join(["size"] * 900) + " > 0",
        "HAVING " + " AND ".join(["size > 0"] * 900),
    ],
    ids=["brackets", "list", "sum", "conjunction"],
)
def test_long_input_within_the_limits_runs(closed, clause):
    assert len(closed.sql(MINE + clause)) == len(closed.sql(MINE)) > 0


ADDRESSES = [
    "postgres://ann:hunter2@db.invalid/trial",
    "postgres://a_rather_long_name_for_a_user:hunter2_and_a_long_tail@db.invalid/trial",
    "https://files.invalid/t.parquet?signature=hunter2",
    "host=db.invalid password=hunter2",
]


@pytest.mark.parametrize("address", ADDRESSES)
def test_results_hold_no_secret(closed, address):
    closed.duckdb.execute("CREATE MACRO remote(address) AS TABLE FROM t")
    for source in (f"remote('{address}')", "remote($address)"):
        for statement in ("MINE", "EXPLAIN MINE"):
            result = closed.sql(
                f"{statement} TARGET arm FROM {source} USING igsd", {"address": address}
            )
            shown = f"{result.fetchall()} {result.notes}"
            assert ".invalid" in shown
            assert "hunter2" not in shown


@pytest.mark.parametrize("address", ADDRESSES)
@pytest.mark.parametrize(
    "query",
    [
        "MINE TARGET arm FROM '{}' USING igsd",
        "MINE TARGET arm FROM read_parquet('{}') USING igsd",
        "MINE TARGET arm FROM nowhere('{}') USING igsd LIMIT 0",
        "MINE TARGET arm USING igsd '{}'",
        "MINE TARGET arm FROM '{}",
        "SELECT 1 1 '{}'",
    ],
)
def test_errors_hold_no_secret(closed, query, address):
    with pytest.raises(sdql.Error) as caught:
        closed.sql(query.format(address))
    error = caught.value
    assert "hunter2" not in f"{error} {error!r} {error.notes}"
