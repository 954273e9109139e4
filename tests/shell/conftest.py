import os
import subprocess
import sys

import pytest

from sdql.shell.command import main

COMMAND = [sys.executable, "-m", "sdql"]


@pytest.fixture(autouse=True)
def folder(tmp_path, monkeypatch):
    """An empty working folder and home, with one small data file."""
    monkeypatch.chdir(tmp_path)
    monkeypatch.setenv("HOME", str(tmp_path))
    monkeypatch.setenv("COLUMNS", "80")
    for name in ("XDG_STATE_HOME", "NO_COLOR", "PYTHONUNBUFFERED"):
        monkeypatch.delenv(name, raising=False)
    regions = ["north", "south", "east"]
    rows = [
        f"{'ab'[n % 2]},{regions[n % 3]},{'yes' if n % 2 or n % 10 == 0 else 'no'}"
        for n in range(120)
    ]
    (tmp_path / "trial.csv").write_text("\n".join(["arm,home region,relapse", *rows, ""]))
    return tmp_path


@pytest.fixture
def process():
    """The real command, in a process of its own."""

    def start(*arguments, env=None, **streams):
        streams = {"stdout": subprocess.PIPE, "stderr": subprocess.PIPE} | streams
        return subprocess.run(
            [*COMMAND, *arguments], env=os.environ | (env or {}), timeout=120, **streams
        )

    return start


@pytest.fixture
def command(capfd):
    """The command's entry point in this process, which spares each test the imports."""

    def call(*arguments):
        try:
            status = main(arguments)
        except SystemExit as stop:
            status = stop.code
        return status, *capfd.readouterr()

    return call
