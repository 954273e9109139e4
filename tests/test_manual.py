"""Runs the `sdql` and `python` blocks of the manual, each page in order and in an empty folder.

A block tagged `sdql error` has to fail.
"""

import re
from pathlib import Path

import pytest

import sdql

ROOT = Path(__file__).parents[1]
BLOCK = re.compile(r"(?ms)^```(sdql|sdql error|python)\n(.*?)^```")
PAGES = [
    page
    for page in [ROOT / "README.md", *sorted((ROOT / "docs").glob("*.md"))]
    if BLOCK.search(page.read_text(encoding="utf-8"))
]


@pytest.mark.parametrize("page", PAGES, ids=lambda page: page.stem)
def test_examples_run(page, con, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    names = {}
    for language, code in BLOCK.findall(page.read_text(encoding="utf-8")):
        if language == "python":
            exec(code, names)
        elif language == "sdql":
            con.sql(code)
        else:
            with pytest.raises(sdql.Error):
                con.sql(code)
