import duckdb
import pandas as pd
import pytest
from IPython.core.interactiveshell import InteractiveShell
from IPython.utils.capture import capture_output
from traitlets.config import Config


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


PLOT = "PLOT RULES (arm = 'b', arm = 'c') FOR TARGET relapse = 'yes' FROM 'trial.csv'"


def test_the_command_prints_a_plot_but_never_among_json(command):
    status, plot, notes = command("-c", PLOT)
    assert (status, notes) == (0, "note: no row matches rule 2\n")
    assert "●  100.0% [94.0%, 100.0%]  n=60" in plot
    assert command("-fjson", "-c", PLOT)[1:] == ("", plot + notes)


def test_a_picture_is_shown_in_place_of_rows(notebook):
    with capture_output() as shown:
        notebook.run_cell(f"%sdql {PLOT}").raise_error()
    assert shown.outputs[0].data["image/png"].startswith(b"\x89PNG")
    assert shown.stderr == "note: no row matches rule 2\n"


def test_later_cells_plot_what_an_earlier_one_mined_from_a_frame(notebook):
    notebook.run_cell("%%sdql -o found\nMINE TARGET relapse FROM visits USING igsd").raise_error()
    with capture_output() as shown:
        notebook.run_cell("%%sdql -o drawn\nPLOT _").raise_error()
    assert "arm = 'b'" in shown.outputs[0].data["text/plain"]
    for cell in ("found.plot()", "drawn"):
        forms, _ = notebook.display_formatter.format(notebook.run_cell(cell).result)
        assert forms.keys() == {"image/png", "text/plain"}
