"""Excel, Parquet, JSON, and the files of statistics programs."""

from datetime import date, datetime
from pathlib import Path

import openpyxl
import pandas as pd
import pyreadstat
import pytest

TABLE = [["code", "age", "bmi"], ["001", 61, 26.5], ["002", 48, 1.818]]
ROWS = [tuple(row) for row in TABLE[1:]]


def save(merge=None, **sheets):
    workbook = openpyxl.Workbook()
    workbook.remove(workbook.active)
    for name, rows in sheets.items():
        sheet = workbook.create_sheet(name)
        for row in rows:
            sheet.append(row)
        if merge:
            sheet.merge_cells(merge)
    workbook.save("t.xlsx")
    return "t.xlsx"


def test_a_clean_sheet(read):
    table = read(path=save(data=TABLE, spare=[]))
    assert (table.rows, table.notes) == (ROWS, [])


def test_a_table_away_from_the_corner(read):
    rows = [[], [None, "Trial 7"], [], *([None, *row] for row in TABLE)]
    assert read(path=save(data=rows)).rows == ROWS
    assert read(path="t.xlsx", skip=3).rows == ROWS


def test_choice_of_sheet(read, refused):
    path = save(cover=[["About"]], data=TABLE, sites=[["site"], ["Lyon"]])
    table = read(path=path)
    assert table.rows == ROWS
    assert table.noted("read the sheet 'data', not 'cover' or 'sites'")
    assert read(path=path, sheet="Sites").rows == read(path=path, sheet=3).rows == [("Lyon",)]
    refused("choose from 'cover', 'data' or 'sites'", path=path, sheet="site")


def test_cells_of_every_kind(read):
    path = save(
        data=[
            ["day", "at", "ok", "sum"],
            [date(2020, 2, 1), datetime(2020, 2, 1, 9), True, 0.1 + 0.2],
        ]
    )
    assert read(path=path).rows == [(date(2020, 2, 1), datetime(2020, 2, 1, 9), True, 0.3)]


def test_true_numbers_keep_their_value_under_decimal_commas(read):
    path = save(data=[["k", "x"], ["a", 1.818], ["b", "2,5"]])
    assert read(path=path, decimal=",")["x"] == [1.818, 2.5]


def test_cells_merged_down(read):
    table = read(path=save("A2:A3", data=TABLE))
    assert table["code"] == ["001", "001"]
    assert table.noted("1 merged cell")


def test_an_empty_sheet(refused):
    refused("'t.xlsx' is empty", path=save(data=[]))


@pytest.mark.parametrize(
    "content",
    [
        '[{"a": 1, "b": {"c": "x"}}, {"a": "NA", "b": {"c": "y"}}]',
        '{"a": 1, "b": {"c": "x"}}\n{"b": {"c": "y"}}\n',
        '{"count": 2, "rows": [{"a": 1, "b": {"c": "x"}}, {"a": null, "b": {"c": "y"}}]}',
    ],
)
def test_json(read, content):
    table = read(content, "t.json")
    assert table.types == {"a": "BIGINT", "b.c": "VARCHAR"}
    assert table.rows == [(1, "x"), (None, "y")]


def test_json_by_column_is_not_taken_for_one_row(refused):
    refused("orient='records'", '{"a": {"0": 1, "1": 2}, "b": {"0": 3, "1": 4}}', "t.json")


def test_json_does_not_guess_the_day(read):
    assert read('[{"day": "01-02-2020"}]', "t.json")["day"] == ["01-02-2020"]


@pytest.mark.parametrize(
    ("path", "write"),
    [
        ("t.sav", pyreadstat.write_sav),
        ("t.dta", pyreadstat.write_dta),
        ("t.xpt", pyreadstat.write_xport),
    ],
)
def test_statistics_programs(read, path, write):
    days = [date(2020, 2, 1), date(2021, 3, 4)]
    write(pd.DataFrame({"site": ["Lyon", ""], "n": [3, None], "x": [1.818, 2], "day": days}), path)
    table = read(path=path)
    assert table.rows == [("Lyon", 3, 1.818, days[0]), (None, None, 2, days[1])]
    assert (table.types["n"], table.notes) == ("BIGINT", [])


def test_value_labels_and_declared_missing_codes(read):
    pyreadstat.write_sav(
        pd.DataFrame({"sex": [1, 2, 9], "pain": [1, 3, 5]}),
        "t.sav",
        variable_value_labels={"sex": {1: "male", 2: "female"}, "pain": {1: "none", 5: "worst"}},
        missing_ranges={"sex": [9]},
    )
    table = read(path="t.sav")
    assert table.rows == [("male", 1), ("female", 3), (None, 5)]
    assert table.notes == ['read labels in place of codes in "sex"']


def test_parquet_is_read_as_it_is(read, connection):
    connection.execute("COPY (SELECT 'NA' AS region) TO 't1.parquet'")
    connection.execute("COPY (SELECT 'EU' AS region) TO 'other.parquet'")
    Path("other.parquet").rename("t[1].parquet")
    assert read(path="t[1].parquet").rows == [("EU",)]
    assert read(path="t*.parquet").rows == [("NA",), ("EU",)]


@pytest.mark.parametrize("extension", ["xlsx", "xls", "parquet", "json", "sav", "dta", "sas7bdat"])
@pytest.mark.parametrize("content", ["", "site,age\nLyon,48\n"])
def test_a_broken_file_spares_an_open_transaction(refused, connection, extension, content):
    connection.execute("BEGIN; CREATE TABLE mine AS SELECT 1")
    refused(f"'t.{extension}'", content, f"t.{extension}")
    assert connection.sql("FROM mine").fetchall() == [(1,)]
