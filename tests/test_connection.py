"""The Python API, and what it promises to a user's own DuckDB connection."""

import datetime
import logging
import subprocess
import sys
from decimal import Decimal

import duckdb
import pandas as pd
import polars as pl
import pyarrow as pa
import pytest

import sdql

ROWS = "SELECT i % 3 AS x, (i % 3 = 0)::INT AS y FROM range(60) t(i)"
MINE = "MINE TARGET y = 1 FROM t USING exhaustive LIMIT 1"
FOUND = [("x = 0", 20)]
CATALOG = """
    SELECT table_name FROM duckdb_tables() UNION ALL
    SELECT view_name FROM duckdb_views() WHERE NOT internal UNION ALL
    SELECT function_name FROM duckdb_functions() WHERE NOT internal UNION ALL
    SELECT current_setting('current_transaction_invalidation_policy') ORDER BY ALL"""


def found(con, query=MINE):
    return con.sql(f"SELECT predicate, size FROM ({query})").fetchall()


@pytest.mark.parametrize(
    "convert",
    [
        pa.Table.to_pandas,
        pl.from_arrow,
        lambda t: pl.from_arrow(t).lazy(),
        pa.Table.to_reader,
        pa.table,
    ],
)
def test_frames_go_in_and_come_out(convert):
    result = sdql.query(MINE, t=convert(duckdb.sql(ROWS).to_arrow_table()))
    assert result.df()["size"].tolist() == result.pl()["size"].to_list() == [20]
    assert result.arrow()["predicate"].to_pylist() == ["x = 0"]
    assert "x = 0" in repr(result)
    assert "<table" in result._repr_html_()


@pytest.mark.parametrize(
    ("usual", "odd", "expected"),
    [
        (1, 1.6, 1.6),
        (1, 2**40, 2**40),
        (1, "n/a", "n/a"),
        (True, 2, "2"),
        (None, "rare", "rare"),
        (Decimal("1.5"), Decimal("111.555"), Decimal("111.555")),
        (datetime.date(2020, 1, 1), *[datetime.datetime(2020, 1, 1, 5)] * 2),
    ],
)
def test_one_odd_object_in_a_pandas_column_is_kept(usual, odd, expected):
    frame = pd.DataFrame({"v": pd.Series([usual] * 5003 + [odd] + [usual] * 5000, dtype=object)})
    assert sdql.query("FROM t", t=frame).fetchall()[5003] == (expected,)
    assert frame["v"].dtype == object


def test_pandas_intervals_are_text():
    frame = pd.DataFrame({"band": pd.cut([1, 7, 99], [0, 5, 10])})
    assert sdql.query("FROM t", t=frame).fetchall() == [("(0, 5]",), ("(5, 10]",), (None,)]


@pytest.mark.parametrize("thing", [None, "file.csv", 3, [1, 2], {"a": [1]}, pd.Series([1])])
def test_only_tables_can_be_registered(con, thing):
    with pytest.raises(sdql.Error, match='"t" must be a pandas, Polars or Arrow table'):
        con.register("t", thing)


def test_sums_come_back_as_integers(con):
    [(total,)] = con.sql("SELECT sum(i) FROM range(4) t(i)").fetchall()
    assert repr(total) == "6"


def test_parameters_are_values(con):
    label = "x'); DROP TABLE t; --"
    con.sql(
        f"CREATE TABLE t AS SELECT x, if(y = 1, $label, 'no') AS y FROM ({ROWS})", {"label": label}
    )
    query = "MINE TARGET y = $label FROM t WHERE y IN ($label, 'no') USING exhaustive LIMIT 1"
    assert con.sql(query, {"label": label}).df()["target"].tolist() == [label]


@pytest.mark.parametrize(
    "mistake",
    [
        "MINE TARGET nope FROM t",
        "MINE TARGET y FROM nope",
        "MINE TARGET y FROM (SELECT nope FROM t)",
        "MINE TARGET y FROM t HAVING nope > 1",
        "MINE TARGET y FROM 'nope.parquet'",
        f"CREATE TEMP TABLE t AS {MINE}",
        f"INSERT INTO t {MINE}",
        f"CREATE VIEW v AS SELECT nope FROM ({MINE})",
        "APPLY RULES (x > 'a') TO t",
        "INSERT INTO nope VALUES (1)",
        "SELEC 1",
    ],
)
def test_a_mistake_spares_the_open_transaction(con, mistake):
    con.duckdb.execute(f"BEGIN; CREATE TEMP TABLE t AS {ROWS}")
    before = con.duckdb.sql(CATALOG).fetchall()
    with pytest.raises(sdql.Error):
        con.sql(mistake)
    assert found(con) == FOUND
    assert con.duckdb.sql(CATALOG).fetchall() == before


def test_a_failed_transaction_can_be_rolled_back(con):
    con.sql(f"CREATE TABLE t AS {ROWS}")
    before = con.duckdb.sql(CATALOG).fetchall()
    with pytest.raises(sdql.Error, match="Could not convert"):
        con.sql(f"BEGIN; SELECT predicate::INT FROM ({MINE})")
    con.sql("ROLLBACK")
    assert con.duckdb.sql(CATALOG).fetchall() == before


def test_locked_settings(con):
    con.duckdb.execute(f"SET lock_configuration = true; BEGIN; CREATE TABLE t AS {ROWS}")
    assert found(con) == FOUND


def test_a_view_needs_no_sdql_and_a_read_only_file_is_left_as_it_was(tmp_path):
    path = tmp_path / "data.duckdb"
    with sdql.connect(path) as con:
        con.sql(f"CREATE TABLE t AS {ROWS}; CREATE VIEW v AS {MINE} HAVING size > $n", {"n": 5})
        mined = con.sql(f"{MINE} HAVING size > 5").arrow()
    before = path.read_bytes()
    with duckdb.connect(path, read_only=True) as plain:
        assert plain.sql("FROM v").to_arrow_table().to_pylist() == mined.to_pylist()
        assert found(sdql.connect(plain), "EVALUATE v FROM (SELECT * FROM t)") == FOUND
    assert path.read_bytes() == before


def test_a_view_keeps_any_value(con, tmp_path):
    path = tmp_path / "odd.json"
    path.write_text(
        r"""[{"a": "it's \"x\" \\ é 😀", "b": 0.1}, {"a": null, "b": 1e-300}]""", "utf-8"
    )
    con.sql("CREATE VIEW v AS READ ?", [str(path)])
    assert con.duckdb.sql("FROM v").fetchall() == [('it\'s "x" \\ é 😀', 0.1), (None, 1e-300)]


def test_a_view_cannot_keep_a_parameter(con):
    con.sql(f"CREATE TABLE t AS {ROWS}")
    with pytest.raises(sdql.Error, match=r"\$n exists only while this statement runs"):
        con.sql("CREATE VIEW v AS APPLY RULES (x = 1) TO (FROM t WHERE x > $n)", {"n": 0})


# Python hears a signal when a built-in function returns, so this raises one at each in turn.
INTERRUPT_EVERYWHERE = """
import sys, sdql

def interrupt(frame, event, argument):
    if event == "c_return" and next(countdown) == 0:
        raise KeyboardInterrupt

with sdql.connect() as con:
    for n_returns in range(10):
        countdown = iter(range(n_returns, -1, -1))
        endless = "SELECT sum(hash(range)) FROM range(1_000_000_000_000)"
        try:
            list(con.results(endless, on_progress=lambda _: sys.setprofile(interrupt)))
        except KeyboardInterrupt:
            print(con.sql("SELECT 'stopped'").fetchall()[0][0])
"""


def test_an_interrupt_at_any_moment_of_the_wait_stops_the_work():
    command = [sys.executable, "-c", INTERRUPT_EVERYWHERE]
    assert subprocess.check_output(command, text=True, timeout=60).split() == ["stopped"] * 10


def test_an_interrupt_changes_nothing(con):
    con.sql(f"CREATE TABLE t AS {ROWS}")
    before = con.duckdb.sql(CATALOG).fetchall()
    ticks = iter(range(10))

    def press_ctrl_c(_progress):
        if next(ticks, None) is None:
            raise KeyboardInterrupt

    endless = "(SELECT i AS x FROM range(1_000_000_000_000) t(i) WHERE hash(i) = 1)"
    script = f"CREATE TABLE u AS APPLY (EVALUATE RULES (x = 0) FOR MEAN y FROM t) TO {endless}"
    with pytest.raises(KeyboardInterrupt):
        list(con.results(script, on_progress=press_ctrl_c))
    assert con.duckdb.sql(CATALOG).fetchall() == before


def test_running_out_of_stack_is_an_error():
    code = """
import sys, sdql
con = sdql.connect()
nested = "APPLY " + "(EVALUATE " * 18 + "r" + ")" * 18 + " TO t"
con.sql("APPLY RULES (a = 1) TO (SELECT 1 AS a)")
sys.setrecursionlimit(60)
try:
    con.sql(nested)
except sdql.Error as error:
    print(error.message)"""
    assert "nests too deeply" in subprocess.check_output([sys.executable, "-c", code], text=True)


def test_install(con, caplog):
    plain = con.duckdb
    sdql.install(plain)
    plain.execute(f"CREATE SCHEMA s; USE s; CREATE TABLE t AS {ROWS}")
    plain.execute(f"CREATE TABLE r AS FROM mine('{MINE}')")
    assert plain.sql("FROM r").fetchall() == con.sql(MINE).fetchall()
    tagged = "SELECT count_if(1 IN subgroups) FROM mine('APPLY r TO t')"
    assert plain.sql(tagged).fetchall() == [(20,)]
    with caplog.at_level(logging.WARNING, "sdql"):
        sizes = plain.execute("SELECT size FROM mine(?)", ["EVALUATE r WHERE x < 2"]).fetchall()
    assert sizes == [(20,)]
    assert "p_adjusted is NULL" in caplog.text


@pytest.mark.parametrize(
    ("statement", "message"),
    [
        ("MINE TARGET yy FROM t", 'no column "yy"'),
        ("DROP TABLE t", "takes one SDQL statement"),
        (f"{MINE}; {MINE}", "takes one SDQL statement"),
    ],
)
def test_install_reports_mistakes(con, statement, message):
    con.duckdb.execute(f"CREATE TABLE t AS {ROWS}")
    sdql.install(con.duckdb)
    with pytest.raises(duckdb.Error, match=message):
        con.duckdb.sql(f"FROM mine('{statement}')")
