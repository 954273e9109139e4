"""Runs the plain-text tests in cases/, each file on one connection and in an empty folder.

A file is a run of records with blank lines between them. Lines that start with # are comments.

    statement ok        the statement runs
    statement error     it fails, and each line after ---- is part of the printed error
    statement notes     it runs, and each line after ---- is part of a note
    query               it gives the rows after ----, with | between values and floats to 6 digits
"""

import re
from pathlib import Path

import pytest

import sdql

CASES = sorted((Path(__file__).parent / "cases").glob("*.test"))


def shown(value):
    if value is None:
        return "NULL"
    if isinstance(value, bool):
        return str(value).lower()
    return f"{value:.6g}" if isinstance(value, float) else str(value)


def check(con, kind, query, expected):
    if kind == "statement error":
        with pytest.raises(sdql.Error) as caught:
            con.sql(query)
        assert expected, "say what the error must hold"
        assert [line for line in expected if line not in str(caught.value)] == [], caught.value
        return
    result = con.sql(query)
    if kind == "query":
        assert [" | ".join(map(shown, row)) for row in result.fetchall()] == expected
    elif kind == "statement notes":
        assert expected, "say what the notes must hold"
        assert [line for line in expected if line not in "\n".join(result.notes)] == [], (
            result.notes
        )
    else:
        assert kind == "statement ok"


@pytest.mark.parametrize("path", CASES, ids=lambda path: path.stem)
def test_case_file(path, con, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    text = re.sub(r"(?m)^#.*\n", "", path.read_text(encoding="utf-8"))
    for record in re.split(r"\n{2,}", text.strip()):
        kind, _, body = record.partition("\n")
        query, _, expected = body.partition("\n----")
        try:
            check(con, kind, query, expected.strip("\n").splitlines())
        except BaseException as failure:
            failure.add_note(f"in {path.name}:\n{record}")
            raise
