import re
from html.parser import HTMLParser

import pyarrow as pa
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from rich.cells import cell_len

from sdql.display.tables import as_html, as_text
from sdql.goals.kinds import KINDS, SHARED_COLUMNS

SHORT = "age >= 70 AND sex = 'F'"
LONG = (
    "\"place of treatment\" IN ('Saint Bartholomew AND the Royal London', 'Addenbrooke''s', '東京')"
    " AND tumour_size_in_millimetres >= 20.5 AND tumour_size_in_millimetres < 37.25"
)
EFFECTS = {"SURVIVAL": "hazard_ratio", "TARGET": "confidence", "MEAN": "mean", "EFFECT": "effect"}


@pytest.fixture(autouse=True)
def eighty_columns(monkeypatch):
    monkeypatch.setenv("COLUMNS", "80")


def mined(goal, predicate, validated=False):
    columns = {**SHARED_COLUMNS, **KINDS[goal].columns}
    if validated:
        tested = ["size", *KINDS[goal].columns, "p_value"]
        columns |= {f"test_{name}": columns[name] for name in tested} | {"confirmed": bool}
    samples = {int: 123456, float: 12.34567, str: "relapse", bool: True}
    row = {name: samples[kind] for name, kind in columns.items()}
    return pa.Table.from_pylist([row | {"id": 1, "predicate": predicate, "p_adjusted": 1.234e-12}])


def is_spelled_out(predicate, text):
    """Whether its words all come, in order, whatever stands between them."""
    words = iter(text.split())
    return all(word in words for word in predicate.split())


@pytest.mark.parametrize("validated", [False, True])
@pytest.mark.parametrize("predicate", [SHORT, LONG], ids=["short", "long"])
@pytest.mark.parametrize("goal", KINDS)
def test_subgroups_fit_eighty_columns(goal, predicate, validated):
    text = as_text(mined(goal, predicate, validated), ["a note"])
    header, body = re.split("─+", text)
    assert max(map(cell_len, text.splitlines())) <= 80
    assert {"size", EFFECTS[goal], "p_adjusted"} <= set(header.split())
    assert ("confirmed" in header) == validated
    assert "1.2e-12" in body
    assert is_spelled_out(predicate, body)
    assert text.endswith("\nnote: a note")


def test_a_survival_result():
    figures = {"size": 143, "events": 95, "median": 747.0, "hazard_ratio": 2.6712}
    figures |= {"hazard_ratio_low": 0.9512, "hazard_ratio_high": 3.4189}
    table = pa.Table.from_pylist([mined("SURVIVAL", SHORT).to_pylist()[0] | figures])
    assert as_text(table, []).splitlines() == [
        "id  predicate                size       hazard_ratio  events  median  p_adjusted",
        "────────────────────────────────────────────────────────────────────────────────",
        " 1  age >= 70 AND sex = 'F'   143  2.67 [0.95, 3.42]      95   747.0     1.2e-12",
        "1 subgroup; 9 more columns to SELECT: length, coverage, quality, …",
    ]


@pytest.mark.parametrize("goal", KINDS)
def test_an_empty_result_keeps_its_header(goal):
    text = as_text(mined(goal, SHORT).slice(0, 0), [])
    assert "p_adjusted" in text
    assert "\n0 subgroups" in text


def test_a_long_table_shows_its_ends(con):
    lines = as_text(con.sql("FROM range(100000)").arrow(), []).splitlines()
    assert [line.strip() for line in lines[2:-1]] == [
        *map(str, range(20)),
        "⋮",
        *map(str, range(99980, 100000)),
    ]
    assert lines[-1] == "100,000 rows (40 shown)"


def test_a_wide_table_names_what_it_leaves_out_and_keeps_what_matters():
    columns = {f"column_{n}": [n] * 5 for n in range(12)}
    text = as_text(pa.table(columns | {"predicate": [LONG] * 5, "p_adjusted": [0.5] * 5}), [])
    assert max(map(cell_len, text.splitlines())) <= 80
    assert "p_adjusted" in text.splitlines()[0]
    assert is_spelled_out(" ".join([LONG] * 5), text)
    assert all(re.search(rf"\b{name}\b", text) for name in columns)


def test_one_wide_row_is_turned_on_its_side():
    text = as_text(pa.table({f"column_{n}": [n] for n in range(30)}), [])
    assert [line.split() for line in text.splitlines()[2:-1]] == [
        [f"column_{n}", str(n)] for n in range(30)
    ]


def test_a_comparison_shows_both_predicates_and_every_figure(con):
    result = con.sql("""
        COMPARE RULES (pnodes >= 4 AND progrec < 21, age < 45, tgrade = 'I', horTh = 'no')
        FOR SURVIVAL(time, cens) FROM sdql_example('gbsg2')""")
    text = as_text(result.arrow(), [])
    assert max(map(len, text.splitlines())) <= 80
    assert text.count("pnodes >= 4 AND progrec < 21\n") == 3
    assert text.endswith("\n6 rows")


@settings(max_examples=40)
@given(st.data())
def test_odd_names_and_text_still_make_a_table(data):
    names = st.sampled_from(["id", "predicate", "p_adjusted", ""]) | st.text(max_size=60)
    names = data.draw(st.lists(names, min_size=1, max_size=8))
    texts = data.draw(st.lists(st.none() | st.text(max_size=200), max_size=5))
    text = as_text(pa.table([pa.array(texts, pa.string())] * len(names), names), [])
    assert not re.search("[\x00-\x09\x0b-\x1f\x7f-\x9f]", text)
    assert re.search(rf"(?m)^{len(texts)} rows?($|; )", text)


def test_long_text_is_cut_with_a_mark():
    lines = as_text(pa.table({"text": ["word " * 10_000] * 40}), []).splitlines()
    assert len(lines) < 130
    assert sum(line.endswith("…") for line in lines) == 40


def test_plans_read_as_lines(con):
    query = "EXPLAIN MINE TARGET cens FROM sdql_example('gbsg2') USING igsd"
    text = as_text(con.sql(query).arrow(), [])
    assert max(map(len, text.splitlines())) <= 80
    assert "age >= 56 AND age < 63" in text
    assert "\\n" not in text
    assert "…" not in text
    plan = con.sql("EXPLAIN SELECT 1")
    assert as_text(plan.arrow(), []) == plan.fetchall()[0][1].rstrip()


def test_control_codes_are_spelled_out():
    text = as_text(pa.table({"a\x07": ["\x1b[2J\n\u202e"]}), ["\x9b"])
    assert text.split() == ["a\\x07", "─" * 15, "\\x1b[2J\\n\\u202e", "1", "row", "note:", "\\x9b"]


def test_html_keeps_text_as_text():
    tags, texts = set(), []
    parser = HTMLParser()
    parser.handle_starttag = lambda tag, _: tags.add(tag)
    parser.handle_data = texts.append
    parser.feed(as_html(pa.table({"<i>": ["<script>"], "predicate": [LONG * 9]}), ["<b>"]))
    assert tags == {"div", "table", "thead", "tbody", "tr", "th", "td"}
    assert {"<i>", "<script>", LONG * 9, "note: <b>"} <= set(texts)


def test_a_statement_without_rows_shows_only_its_notes(con):
    assert as_text(con.sql("CREATE TABLE t (a INT)").arrow(), ["done"]) == "note: done"
