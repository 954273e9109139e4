"""Paths, options, and the user's connection."""

import random
from pathlib import Path

import duckdb
import pytest

from sdql.errors import Error
from sdql.sources.files import is_data_file, read_file
from sdql.workspace import Workspace


def test_is_data_file():
    assert all(map(is_data_file, ["a.CSV", "a.tsv.gz", "*.parquet", "a.xlsx", "a.sas7bdat"]))
    assert not any(map(is_data_file, ["a.duckdb", "a.sdql", "a.gz", "csv"]))


def test_a_pattern_joins_files_by_column_name(read, refused):
    read("a,b\n1,x\n", "t1.csv")
    read("b;a\ny;2.5\n", "t2.csv")
    assert read(path="t*.csv").rows == [(1, "x"), (2.5, "y")]
    read("a,c\n1,x\n", "t3.csv")
    refused("'t1.csv' and 't3.csv' do not both have \"c\" and \"b\"", path="t*.csv")


def test_an_existing_file_is_not_a_pattern(read):
    read("a\n1\n", "t1.csv")
    assert read("a\n2\n", "t[1].csv").rows == [(2,)]


def test_home_folder(read, tmp_path, monkeypatch):
    monkeypatch.setenv("HOME", str(tmp_path))
    assert read("a\n1\n") == read(path="~/t.csv")


def test_paths_that_name_no_file(read, refused):
    read("a\n1\n", "trial.csv")
    refused("did you mean 'trial.csv'?", path="trail.csv")
    refused("there is no file 'nowhere/*.csv'", path="nowhere/*.csv")
    refused("is a folder", path=".")
    refused("cannot read", path="x" * 5000)
    refused("'s3://***@bucket/t.csv' is not on this computer", path="s3://ann:pw@bucket/t.csv")


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({"delimeter": ";"}, 'did you mean "delimiter"?'),
        ({"delimiter": ";;"}, "delimiter cannot be ';;'"),
        ({"skip": -1}, "skip cannot be -1"),
        ({"skip": True}, "skip cannot be true"),
        ({"skip": 9}, "is empty below line 9"),
        ({"encoding": "klingon"}, "encoding cannot be 'klingon'"),
        ({"decimal": (",", ".")}, "decimal cannot be (',', '.')"),
        ({"decimal": ",", "thousands": ","}, "must differ"),
        ({"dateformat": "dd/mm/yyyy"}, "a pattern such as '%d/%m/%Y'"),
        ({"dateformat": "%Q"}, "dateformat is not valid"),
        ({"sheet": 1}, "sheet cannot be set for CSV files"),
    ],
)
def test_bad_options(refused, options, message):
    refused(message, "a,b\n1,1/2/2020\n", **options)


def test_a_read_only_connection_is_left_as_it_was(read):
    read("a\n1\n")
    duckdb.connect("t.duckdb").close()
    with duckdb.connect("t.duckdb", read_only=True) as connection:
        workspace = Workspace(connection)
        assert workspace.rows(f"FROM {read_file(workspace, 't.csv', {})}") == [(1,)]
        workspace.close()
        assert connection.sql("SHOW ALL TABLES").fetchall() == []


def test_a_connection_without_file_access_reads_no_file(refused, connection):
    connection.execute("SET enable_external_access = false")
    refused("cannot read 't.csv'", "a\n1\n")


def test_mangled_files_give_a_table_or_an_error(read):
    generator = random.Random(4)
    clean = 'site,age,bmi,day\nLyon,48,26.5,2020-02-01\n"Cork",61,NA,2021-03-04\nOslo,7,1.818,\n'
    pieces = [*',;\t"\n\r\0 .-%$#e9é\u200b', "1e999", "Total", "NA", "99/99/9999", "{x}", ""]
    outcomes = set()
    for _ in range(300):
        text = list(clean)
        for _ in range(generator.randint(1, 6)):
            start = generator.randrange(len(text) + 1)
            text[start : start + generator.choice([0, 1, 4, 30])] = generator.choice(pieces)
        Path("t.csv").write_bytes("".join(text).encode(generator.choice(["utf-8", "utf-16"])))
        try:
            outcomes.add(bool(read().rows))
        except Error:
            outcomes.add("refused")
    assert outcomes == {True, "refused"}
