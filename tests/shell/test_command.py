import json
import os
import subprocess
import sys
from pathlib import Path

import duckdb
import pytest

MINE = "MINE TARGET relapse = 'yes' USING igsd"
CONTROL = "chr(27) || '[2J' || chr(155) || chr(8238) || chr(13)"


def test_files_become_tables_named_after_them(command, folder):
    duckdb.sql("COPY (SELECT 7 AS beds) TO 'sites.parquet'")
    (folder / "2nd visit.csv").write_text("dose;day\n1,5;3\n")
    query = 'SELECT count(*) AS n, max(beds) AS b, max(dose) AS d FROM trial, sites, "2nd_visit"'
    status, out, err = command("trial.csv", "sites.parquet", "-fcsv", "2nd visit.csv", "-c", query)
    assert (status, out) == (0, "n,b,d\n120,7,1.5\n")
    assert '2nd visit.csv is the table "2nd_visit"' in err


def test_data_files_are_not_written_into_the_database(command):
    status, _, err = command("w.duckdb", "trial.csv", "-c", "CREATE TABLE kept AS FROM trial")
    assert (status, err) == (0, "note: w.duckdb is a new, empty database\n")
    with duckdb.connect("w.duckdb") as database:
        assert database.sql("SHOW TABLES").fetchall() == [("kept",)]
    assert command("w.duckdb", "--read-only", "trial.csv", "-c", "FROM trial, kept LIMIT 1")[0] == 0
    assert "read-only" in command("w.duckdb", "--read-only", "-c", "DROP TABLE kept")[2]


def test_a_file_that_hides_a_table_says_so_and_leaves_it_alone(command):
    command("w.duckdb", "-c", "CREATE TABLE trial AS SELECT 1 AS x")
    assert "hides the earlier table trial" in command("w.duckdb", "trial.csv", "-c", "")[2]
    assert command("w.duckdb", "-fcsv", "-c", "FROM trial")[1] == "x\n1\n"


def test_mining_keeps_results_and_notes_apart(process):
    query = "MINE SURVIVAL(time, cens) FROM sdql_example('gbsg2') USING esmamds LIMIT 2"
    done = process("-c", query, "--format", "json")
    assert done.returncode == 0
    assert [row["id"] for row in json.loads(done.stdout)] == [1, 2]
    assert done.stderr.startswith(b"note: cens is read as")


def test_the_last_result_is_a_table_only_where_it_is_named(command):
    script = f"SELECT 1 AS a; {MINE}; SELECT predicate FROM _ LIMIT 1;; /* ; */ FROM _"
    status, out, _ = command("trial.csv", "-fcsv", "-c", script)
    assert status == 0
    assert out.count("predicate\narm = 'b'\n") == 2


def test_a_script_stops_at_its_first_error_and_names_the_line(command, folder):
    (folder / "a.sdql").write_text("SELECT 1 AS a;\n\nSELECT nope\nFROM trial;\nSELECT 2 AS b;")
    status, out, err = command("trial.csv", "a.sdql", "-fcsv")
    assert (status, out) == (1, "a\n1\n")
    assert err.startswith("error: a.sdql:3: ")
    assert "  3 | SELECT nope\n    | " in err


def test_an_error_comes_with_the_notes_that_may_explain_it(command, folder):
    (folder / "old.csv").write_bytes("café,b\n1,2\n".encode("cp1252"))
    status, _, err = command("-c", "MINE TARGET nope FROM 'old.csv' USING igsd")
    assert status == 1
    assert err.startswith("note: ")
    assert "\nerror: " in err


@pytest.mark.parametrize("encoding", ["utf-8", "utf-8-sig", "utf-16"])
def test_scripts_may_have_a_byte_order_mark(command, folder, encoding):
    (folder / "a.sql").write_bytes("SELECT 'é' AS a;\r\n".encode(encoding))
    assert command("a.sql", "-fcsv") == (0, "a\né\n", "")


def test_standard_input_is_a_script(process):
    done = process("-fcsv", input=b"SELECT 1 AS a;\nSELEC 2;")
    assert (done.returncode, done.stdout) == (1, b"a\n1\n")
    assert done.stderr.startswith(b"error: <stdin>:2: ")


@pytest.mark.parametrize(
    ("arguments", "expected_status", "words"),
    [
        (["--format", "xml"], 2, "invalid choice"),
        (["--nope"], 2, "unrecognized arguments"),
        (["a.duckdb", "b.duckdb"], 2, "one database"),
        (["--read-only", "trial.csv"], 2, "needs a database"),
        (["trial.csv", "old/Trial.xlsx"], 2, "would both be the table trial"),
        (["trail.csv"], 1, "did you mean 'trial.csv'?"),
        (["gone.sdql"], 1, "cannot read gone.sdql"),
        (["latin.sdql"], 1, "latin.sdql:2: this is not UTF-8"),
        (["latin.duckdb"], 1, "latin.duckdb"),
        (["-c", "SELECT '\udce9'"], 1, "not text"),
    ],
)
def test_bad_calls(command, folder, arguments, expected_status, words):
    for name in ("latin.sdql", "latin.duckdb"):
        (folder / name).write_bytes(b"SELECT\n'\xe9'")
    status, out, err = command(*arguments)
    assert (status, out) == (expected_status, "")
    assert words in err


@pytest.mark.parametrize("format", ["table", "json", "markdown"])
def test_values_put_no_control_codes_in_results(command, format):
    status, out, _ = command("-f", format, "-c", f'SELECT {CONTROL} AS "\x1b", [{CONTROL}] AS b')
    assert status == 0
    assert out.replace("\n", "").isprintable()


def test_values_put_no_control_codes_in_notes_or_errors(command):
    Path("e\x1b[2J.csv").write_text("a,b\n\x1b[2J,1\n")
    status, _, err = command("e\x1b[2J.csv", "-c", "SELECT a::INT FROM e_2J -- \x1b")
    assert status == 1
    assert "note: e\\x1b[2J.csv" in err
    assert "'\\x1b[2J'" in err
    assert "\x1b" not in err


def test_saved_rules_read_back(command, folder):
    rows = (f"{'=1+1' if n % 2 else '-x'},{'yes' if n % 2 else 'no'}" for n in range(60))
    (folder / "odd.csv").write_text("\n".join(["@a,relapse", *rows]))
    _, out, _ = command("odd.csv", "-c", MINE, "-fcsv")
    (folder / "rules.csv").write_text(out)
    _, again, _ = command("odd.csv", "-c", "EVALUATE 'rules.csv' FROM odd", "-fjson")
    rule = json.loads(again)[0]
    assert (rule["predicate"], rule["size"]) == ("\"@a\" = '=1+1'", 30)


def test_a_pipe_gets_every_row_and_column_of_a_table(command):
    _, out, _ = command("-c", "SELECT range, repeat('x', 200) AS text FROM range(100)")
    assert out.count("x" * 200) == 100


def test_a_closed_pipe_is_quiet(process):
    reading, writing = os.pipe()
    os.close(reading)
    done = process("-c", "FROM range(10)", stdout=writing)
    os.close(writing)
    assert (done.returncode, done.stderr) == (141, b"")


@pytest.mark.skipif(not Path("/dev/full").exists(), reason="needs a device that is always full")
def test_a_full_disk_is_one_error(process):
    with Path("/dev/full").open("wb") as full:
        done = process("-c", "SELECT 1", stdout=full)
    assert done.returncode == 1
    assert done.stderr == b"error: cannot write the output: No space left on device\n"


def test_an_ascii_locale_loses_no_letters(process):
    ascii_only = {"LC_ALL": "C", "PYTHONUTF8": "0", "PYTHONCOERCECLOCALE": "0"}
    done = process("-fcsv", "-c", "SELECT 'Łódź' AS city; SELECT é", env=ascii_only)
    assert done.stdout.decode() == "city\nŁódź\n"
    assert done.stderr.decode().startswith("error: ")
    assert "SELECT é" in done.stderr.decode()


@pytest.mark.parametrize("format", ["table", "json"])
def test_plain_sql_loads_no_slow_library(format):
    query = "SELECT 1.5, now(), [1]"
    call = [sys.executable, "-X", "importtime", "-m", "sdql", "-f", format, "-c", query]
    report = subprocess.run(call, capture_output=True, text=True, check=True).stderr
    loaded = {line.rpartition("|")[2].strip() for line in report.splitlines()}
    assert "duckdb" in loaded
    assert not loaded & {"pandas", "numba", "scipy", "lark", "rich", "prompt_toolkit"}
