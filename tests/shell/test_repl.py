"""The real REPL, on a terminal."""

import os
import re
import sys

import pexpect
import pytest

ESCAPES = re.compile(r"\x1b\[[0-9;?]*[a-zA-Z]")
# The editor turns bracketed paste on when it starts to read keys, and off when it stops.
READING, NOT_READING = "\x1b[?2004h", "\x1b[?2004l"
UP, CTRL_C, CTRL_D, CTRL_R = "\x1b[A", "\x03", "\x04", "\x12"


class Repl:
    def __init__(self, *arguments):
        self.child = pexpect.spawn(
            sys.executable,
            ["-m", "sdql", *arguments],
            env=os.environ | {"TERM": "xterm", "PROMPT_TOOLKIT_NO_CPR": "1"},
            dimensions=(40, 80),
            encoding="utf-8",
            timeout=120,
        )
        self.child.delaybeforesend = None
        self.greeting = self.output()

    def output(self):
        """What is printed until the next prompt."""
        self.child.expect_exact(READING)
        return ESCAPES.sub("", self.child.before).replace("\r", "")

    def start(self, keys):
        self.child.send(keys + "\r")
        self.child.expect_exact(NOT_READING)

    def enter(self, keys):
        self.start(keys)
        return self.output()

    def complete(self, keys, completed):
        self.child.send(keys + "\t")
        self.child.expect_exact(completed)

    def leave(self, keys=CTRL_D):
        self.child.send(keys)
        self.child.expect(pexpect.EOF)
        self.child.close()
        return self.child.exitstatus


@pytest.fixture
def repl():
    repl = Repl("trial.csv")
    yield repl
    repl.child.close(force=True)


def test_a_session_from_a_file_to_its_subgroups(repl):
    assert "Tables: trial" in repl.greeting
    repl.complete("MINE TARGET rel", "apse")
    repl.complete(" = 'yes'\rUSING exh", "austive")
    shown = repl.enter(" LIMIT 1;")
    assert re.search(r"id +predicate .* p_adjusted\n─+\n 1  arm = 'b' ", shown)
    assert "\n  60\n" in repl.enter("SELECT size FROM _;")
    assert "1 subgroup" in repl.enter("MINE TARGET relapse USING exhaustive LIMIT 1;")
    assert "\na;\\nb\n" in repl.enter("SELECT 'a;\rb' AS t; -- two lines")
    assert repl.leave() == 0


def test_keywords_are_highlighted(repl):
    repl.child.send("\x1b[200~MINE TARGET y = 'x'\x1b[201~")
    repl.child.expect(r"\x1b\[0;34;1mMINE.*\x1b\[0;32m'x'")


def test_commands(repl, folder):
    assert re.search(r"trial +3 +arm, home region, relapse", repl.enter(".tables"))
    assert re.search(r"home region +VARCHAR", repl.enter(".schema trial"))
    assert ".timer" in repl.enter(".help")
    assert "ADJUST FOR" in repl.enter(".help mine")
    assert 'did you mean ".tables"?' in repl.enter(".tabels")
    assert "write this as .read FILE" in repl.enter(".read")
    assert "error: " in repl.enter(".schema nope")
    repl.complete(".mode c", "sv")
    repl.enter("")
    repl.enter(".timer on")
    (folder / "my script.sdql").write_text("SELECT 1 AS a, chr(27) || '[2J' AS b;\nFROM nope;")
    shown = repl.enter(".read my script.sdql")
    assert re.search(r"a,b\n1,\\x1b\[2J\ntime: [\d.]+ s\nerror: my script.sdql:2: ", shown)
    assert "no tables yet" in repl.enter(".open w.duckdb")
    assert "trial,3" in repl.enter(".open 'trial.csv'")
    assert repl.leave(".quit\r") == 0


def test_history_lasts_and_can_be_searched_but_holds_no_secret(repl, folder):
    repl.enter("SELECT 6 * 7\rAS answer;")
    repl.enter("SELECT 'second';")
    repl.enter("SELECT 'password=hunter2';")
    repl.leave()
    history = folder / ".sdql_history"
    assert "hunter2" not in history.read_text()
    assert history.stat().st_mode & 0o077 == 0

    again = Repl()
    again.child.expect_exact("sdql>")
    again.child.send(UP)
    again.child.expect_exact("'second'")
    again.child.send(CTRL_C)
    again.output()
    again.child.expect_exact("sdql>")
    again.child.send(CTRL_R + "answ\r")
    assert "42\n" in again.enter("")
    assert again.leave("exit\r") == 0


@pytest.mark.parametrize(
    ("query", "stage"),
    [
        ("SELECT sum(hash(range)) FROM range(1_000_000_000_000);", "running"),
        ("MINE MEAN y FROM noise USING exhaustive(depth = 8);", "searching"),
    ],
    ids=["duckdb", "kernel"],
)
def test_long_work_shows_progress_and_ctrl_c_keeps_the_tables(repl, query, stage):
    columns = ", ".join(f"hash(range, {n}) % 5 AS c{n}" for n in range(40))
    repl.enter(f"CREATE TABLE noise AS SELECT random() AS y, {columns} FROM range(20000);")
    repl.start(query)
    repl.child.expect(rf"{stage}.*Ctrl-C stops")
    repl.child.send(CTRL_C)
    assert "Stopped." in repl.output()
    assert "120\n" in repl.enter("SELECT count(*) FROM trial;")
