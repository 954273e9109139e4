"""What the cells of a column are taken to mean."""

from datetime import date, datetime

import pytest


@pytest.fixture
def column(read):
    """Read cells, parted by bars, as the column x of a comma-separated file."""

    def column(cells, **options):
        return read("k,x\n" + "".join(f'k,"{cell}"\n' for cell in cells.split("|")), **options)

    return column


@pytest.mark.parametrize(
    ("cells", "kind", "values"),
    [
        ("1|-2|+3|", "BIGINT", [1, -2, 3, None]),
        ("1.0|0.0|", "BIGINT", [1, 0, None]),
        ("1|.5|2e3|−4.25", "DOUBLE", [1, 0.5, 2000, -4.25]),
        ("1.818|2.500", "DOUBLE", [1.818, 2.5]),
        ("1 818|20", "BIGINT", [1818, 20]),
        ("1.5|Inf", "DOUBLE", [1.5, float("inf")]),
        ("9007199254740993|1", "BIGINT", [9007199254740993, 1]),
        ("12345678901234567890|1", "VARCHAR", ["12345678901234567890", "1"]),
        ("007|12|0", "VARCHAR", ["007", "12", "0"]),
        ("0x1F|0x20", "VARCHAR", ["0x1F", "0x20"]),
        ("yes|no", "VARCHAR", ["yes", "no"]),
        ("F|F", "VARCHAR", ["F", "F"]),
        ("INF|INF", "VARCHAR", ["INF", "INF"]),
        ("None|Mild|Na|-|unknown", "VARCHAR", ["None", "Mild", "Na", "-", "unknown"]),
        ("1|2|3|more", "VARCHAR", ["1", "2", "3", "more"]),
        ("TRUE|False|", "BOOLEAN", [True, False, None]),
        ("2020-02-29|", "DATE", [date(2020, 2, 29), None]),
        ("13/2/2020|1/3/2020", "DATE", [date(2020, 2, 13), date(2020, 3, 1)]),
        ("2/13/2020|1/3/2020", "DATE", [date(2020, 2, 13), date(2020, 1, 3)]),
        ("1 Feb 2020|March 2, 2020", "DATE", [date(2020, 2, 1), date(2020, 3, 2)]),
        ("01FEB2020", "DATE", [date(2020, 2, 1)]),
        ("2020-02-01 00:00:00", "DATE", [date(2020, 2, 1)]),
        ("13.02.2020 14:30", "TIMESTAMP", [datetime(2020, 2, 13, 14, 30)]),
    ],
)
def test_read_without_a_note(column, cells, kind, values):
    table = column(cells)
    assert (table.types["x"], table["x"], table.notes) == (kind, values, [])


@pytest.mark.parametrize(
    ("cells", "values", "note"),
    [
        ("1|NA|.|?|NaN|-|unknown", [1, *[None] * 6], 'as missing in "x"'),
        ("a|NA|nan", ["a", None, None], "read 'NA' and 'nan' as missing"),
        ("26,5|3", [26.5, 3], "decimal commas"),
        ("1.818,5|2", [1818.5, 2], "decimal commas"),
        ("1,818.5|2", [1818.5, 2], "commas as thousands marks"),
        ("12.5%|3 %", [12.5, 3], "without '%'"),
        ("$12.50|-$3", [12.5, -3], "without '$'"),
        ("1.818|686", [1.818, 686], "(thousands = '.')"),
        ("2020-02-01T10:00:00+02:00", [datetime(2020, 2, 1, 8)], "to UTC"),
    ],
)
def test_read_with_a_note(column, cells, values, note):
    table = column(cells)
    assert table["x"] == values
    assert table.noted(note)


@pytest.mark.parametrize(
    ("cells", "note"),
    [
        ("1|2|3|4|5|<0.5", "(missing = '<0.5')"),
        ("1.5|2,5|3.5", "numbers such as '2,5'"),
        ("II|ii|III", "differ only in case in \"x\", such as 'II' and 'ii'"),
        ("White|[Not Available]", "kept '[Not Available]' as values"),
        ("1/2/2020|3/4/2020", "(dateformat = '%d/%m/%Y'), or '%m/%d/%Y'"),
        ("13/02/20|14/02/20", "years of two digits"),
        ("2020-02-30|2020-02-01", "among the dates stands '2020-02-30'"),
        ("2020-02-03|2020-02-01|pending", "(missing = 'pending')"),
        ("2020-02-03|2020-02-01|0001-01-01", "(missing = '0001-01-01')"),
        ("13/02/2020|02/13/2020", "among the dates"),
    ],
)
def test_kept_as_typed_with_a_note(column, cells, note):
    table = column(cells)
    assert table["x"] == cells.split("|")
    assert table.noted(note)


@pytest.mark.parametrize(
    ("cells", "options", "values"),
    [
        ("1,818|2", {"decimal": ","}, [1.818, 2]),
        ("1,818|2", {"thousands": ","}, [1818, 2]),
        ("1.818|686", {"thousands": "."}, [1818, 686]),
        ("1,2|1,3", {"decimal": "."}, ["1,2", "1,3"]),
        ("1|2|<0.5|NA", {"missing": "<0.5"}, [1, 2, None, None]),
        ("1.5|9.0|9|unkown", {"missing": ("9", "unkown")}, [1.5, None, None, None]),
        ("1|-99", {"missing": -99}, [1, None]),
        ("EU|NA|", {"missing": ""}, ["EU", "NA", None]),
        ("1/2/2020", {"dateformat": "%d/%m/%Y"}, [date(2020, 2, 1)]),
        ("1/2/2020 9:30", {"dateformat": "%m/%d/%Y"}, [datetime(2020, 1, 2, 9, 30)]),
        ("1/2/2020 9:30", {"dateformat": "%m/%d/%Y %H:%M"}, [datetime(2020, 1, 2, 9, 30)]),
        ("1/2/20", {"dateformat": "%d/%m/%y"}, [date(2020, 2, 1)]),
        ("1/2/20", {"dateformat": "%d/%m/%Y"}, ["1/2/20"]),
        ("20200201", {"dateformat": "%Y%m%d"}, [date(2020, 2, 1)]),
        ("123411", {"dateformat": "%Y%m%d"}, [123411]),
    ],
)
def test_ways_out(column, cells, options, values):
    assert column(cells, **options)["x"] == values


def test_a_lone_comma_before_three_digits_is_refused(refused):
    error = refused("'1,818' in column \"x\" could be 1.818 or 1818", "k;x\na;1,818\n", skip=0)
    assert error.hint == (
        "write FROM 't.csv' (skip = 0, decimal = ',') or FROM 't.csv' (skip = 0, thousands = ',')"
    )
    refused("'1.818' in column", "k;x\na;1.818\n")


def test_other_columns_settle_the_notation(read):
    assert read("bmi;days\n26,5;1.818\n").rows == [(26.5, 1818)]
    assert read("bmi;days\n26.5;1,818\n").rows == [(26.5, 1818)]


@pytest.mark.parametrize(
    ("last", "expected"), [("49.6", [10, 49.6]), ("NA", [10, None]), ("007", ["10", "007"])]
)
def test_the_last_of_many_rows_counts(read, last, expected):
    assert read("k,x\n" + "key,10\n" * 300_000 + f"key,{last}\n")["x"][-2:] == expected


def test_columns_with_one_finding_share_a_note(read):
    assert read("a,b\nNA,1\n2,.\n").notes == ["read 'NA' and '.' as missing in \"a\" and \"b\""]
