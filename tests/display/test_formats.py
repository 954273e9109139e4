import csv
import io
import json
from decimal import Decimal

import pyarrow as pa
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from sdql.display.formats import as_csv, as_json, as_markdown


def csv_rows(table):
    return list(csv.reader(io.StringIO("\n".join(as_csv(table)), newline="")))


def strict_json(table):
    return json.loads("\n".join(as_json(table)), parse_constant=pytest.fail, parse_float=Decimal)


@pytest.mark.parametrize("text", ["=1+1", "+A1", "-2+3", "@SUM(A1)", " =1", "\t1", "\n=1", "＝1"])
def test_csv_defuses_formulas(text):
    table = pa.table({text: [text], "levels": pa.array([text]).dictionary_encode()})
    assert csv_rows(table) == [[f"'{text}", "levels"], [f"'{text}"] * 2]


@pytest.mark.parametrize("value", [-1, -2.5, -1e-300, "-5", "+1.5e3", "-2,5", "++", "a = -1"])
def test_csv_leaves_numbers_and_plain_text(value):
    assert csv_rows(pa.table({"a": [value]})) == [["a"], [str(value)]]


def test_csv_tells_null_from_empty_text_and_quotes_semicolons():
    table = pa.table({"a": [None, "", "x;=1"], "b": [1, None, 3]})
    assert "\n".join(as_csv(table)) == 'a,b\n,1\n"",\n"x;=1",3'


@settings(max_examples=30)
@given(st.lists(st.tuples(st.text(), st.floats(allow_nan=False, allow_infinity=False)), min_size=1))
def test_values_survive(rows):
    texts, numbers = map(list, zip(*rows, strict=True))
    table = pa.table({"text": texts, "number": numbers})
    assert [(row["text"], float(row["number"])) for row in strict_json(table)] == rows
    for (text, number), row in zip(rows, csv_rows(table)[1:], strict=True):
        assert row[0] in (text, f"'{text}")
        assert float(row[1]) == number


def test_json_is_strict_and_exact(con):
    table = con.sql("""
        SELECT '-inf'::DOUBLE AS a, {'x': ['nan'::DOUBLE]} AS a, 'NaN "Infinity"' AS text,
               12345678901234567890.123456 AS exact, DATE 'infinity' AS day, NULL AS "it's"
    """).arrow()
    assert strict_json(table) == [
        {
            "a": "-Infinity",
            "a_1": {"x": ["NaN"]},
            "text": 'NaN "Infinity"',
            "exact": Decimal("12345678901234567890.123456"),
            "day": "infinity",
            "it's": None,
        }
    ]


@pytest.mark.parametrize("n_rows", [0, 1, 20_000])
def test_every_row_comes_in_order(con, n_rows):
    table = con.sql(f"FROM range({n_rows}) t(n)").arrow()
    assert [row["n"] for row in strict_json(table)] == list(range(n_rows))
    assert csv_rows(table) == [["n"], *([str(n)] for n in range(n_rows))]


def test_times_keep_the_zone_of_their_connection(con):
    table = con.sql("SET TimeZone = 'Asia/Tokyo'; SELECT TIMESTAMPTZ '2020-01-01 00:00:00+00' t")
    assert csv_rows(table.arrow())[1] == ["2020-01-01 09:00:00+09"]


def test_markdown_keeps_text_as_text():
    table = pa.table({"p_value": [0.5], "rule": ["a <= 1 | <b>*x*</b> [y](z)\n"]})
    assert list(as_markdown(table)) == [
        "| p_value | rule |",
        "| ---: | --- |",
        r"| 0.5 | a <= 1 \| \<b>\*x\*\</b> \[y\](z)\\n |",
    ]
