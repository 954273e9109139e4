import duckdb
import pandas as pd
import pytest
from IPython.core.interactiveshell import InteractiveShell
from IPython.utils.capture import capture_output
from traitlets.config import Config

import sdql


@pytest.fixture
def notebook():
    shell = InteractiveShell.instance(config=Config({"HistoryManager": {"enabled": False}}))
    shell.display_formatter.active_types = shell.display_formatter.format_types
    shell.run_cell("%load_ext sdql").raise_error()
    shell.user_ns["visits"] = pd.read_csv("trial.csv")
    yield shell
    InteractiveShell.clear_instance()


def test_a_cell_mines_a_frame_and_shows_a_table(notebook):
    notebook.user_ns["label"] = "yes"
    cell = "%%sdql -o found\nMINE TARGET relapse = $label FROM visits USING igsd;"
    shown, _ = notebook.display_formatter.format(notebook.run_cell(cell, store_history=True).result)
    assert "arm = &#x27;b&#x27;</td>" in shown["text/html"]
    assert notebook.user_ns["found"].df()["size"][0] == 60
    assert notebook.run_cell("%sdql SELECT size FROM _ LIMIT 1").result.fetchall() == [(60,)]


def test_a_variable_is_a_value_and_never_sql(notebook):
    notebook.user_ns["name"] = "x'; --"
    result = notebook.run_cell("%sdql SELECT $name, {'a': 1}").result
    assert result.fetchall() == [("x'; --", {"a": 1})]


def test_every_result_of_a_cell_is_shown_and_tables_come_before_frames(notebook):
    notebook.run_cell("%sdql CREATE TABLE t AS SELECT 41 AS a").raise_error()
    notebook.user_ns["t"] = notebook.user_ns["visits"]
    with capture_output() as shown:
        notebook.run_cell("%%sdql\nFROM t; SELECT a + 1 FROM t; CREATE TABLE u (b INT)")
    assert [output.data["text/plain"].split()[-3] for output in shown.outputs] == ["41", "42"]


def test_a_connection_of_the_users_own_is_kept_and_left_clean(notebook):
    notebook.user_ns["db"] = db = duckdb.connect()
    notebook.run_cell("%%sdql -c db\nCREATE TABLE a AS FROM visits").raise_error()
    notebook.run_cell("%sdql CREATE TABLE b AS FROM a").raise_error()
    assert db.sql("SHOW TABLES").fetchall() == [("a",), ("b",)]


@pytest.mark.parametrize(
    ("cell", "words"),
    [("%%sdql\nFROM nope", "nope"), ("%%sdql -c nope\nSELECT 1", "no variable nope")],
)
def test_an_error_fails_the_cell_without_a_traceback(notebook, cell, words):
    with capture_output() as shown:
        assert not notebook.run_cell(cell).success
    assert words in shown.stderr
    assert "Traceback" not in shown.stdout + shown.stderr


def test_a_picture_is_shown_in_place_of_rows(notebook, command, monkeypatch):
    class Picture:
        def text(self, width, colour):
            return f"drawn at {width}, colour {colour}"

        def _repr_png_(self):
            return b"\x89PNG"

    drawn = sdql.Result(None, ["a note"])
    drawn.picture = Picture()
    monkeypatch.setattr(sdql.Connection, "results", lambda *_: iter([drawn]))
    assert command("-c", "PLOT r")[1].endswith("drawn at 80, colour False\n")
    assert command("-fjson", "-c", "PLOT r")[1:] == (
        "",
        "drawn at 80, colour False\nnote: a note\n",
    )
    with capture_output() as shown:
        notebook.run_cell("%sdql PLOT r").raise_error()
    assert shown.outputs[0].data["image/png"] == b"\x89PNG"
    assert shown.stderr == "note: a note\n"
