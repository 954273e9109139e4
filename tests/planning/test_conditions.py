"""Any set of a column's cells prints as a condition that DuckDB finds true of just their rows."""

import random
from decimal import Decimal

import pytest

from sdql.description import Typed, predicate, quote
from sdql.index.attribute import MOST_BINS
from sdql.index.binning import common_values_apart, equal_frequency
from sdql.index.encoding import listed_codes_sql
from sdql.language.parser import parse_description
from sdql.planning.bins import AsCategories, At, Bins, Into
from sdql.planning.profile import profile_columns
from sdql.planning.table import Table
from sdql.workspace import Workspace
from tests.planning.awkward import COLUMNS, N_ROWS, create_awkward


def attribute_of(con, column, bins):
    workspace = Workspace(con.duckdb)
    table = Table("awkward", workspace.schema("awkward"), "FROM awkward")
    return profile_columns(workspace, table, N_ROWS, [column], bins)[column].attribute


def ways_to_cut(con, column):
    family = Table("", Workspace(con.duckdb).schema("awkward"), "").family(column)
    yield Bins(common_values_apart, Into(5))
    if family.is_ordered:
        edges = (
            (-1, Decimal("0.1"), 0.3, 100) if family.is_number else (Typed("DATE", "2020-01-02"),)
        )
        if "huge" in column or "long" in column:  # DuckDB refuses a comparison of over 38 digits.
            edges = (0,)
        for cutting in (Into(2), Into(MOST_BINS), AsCategories(), At(edges)):
            yield Bins(equal_frequency, cutting)


def sets_of_cells(attribute):
    codes = range(len(attribute.cells) + attribute.has_rest)
    draw = random.Random(0)
    for code in {codes[0], codes[-1], draw.choice(codes)}:
        yield [code]
        yield [other for other in codes if other != code]
    for _ in range(4):
        yield draw.sample(codes, draw.randint(1, min(len(codes), 8)))
        yield list(codes[draw.choice(codes) :][: draw.randint(1, len(codes))])


def check(con, attribute):
    chosen = [codes for codes in sets_of_cells(attribute) if codes]
    printed = [attribute.condition(codes).sql() for codes in chosen]
    assert [predicate(parse_description(text)) for text in printed] == printed
    tests = ", ".join(f"({text}) IS TRUE" for text in printed)
    listed = f"{listed_codes_sql([attribute] * 2)}[2]" if attribute.plain_type else None
    both_ways = f"{listed or attribute.code_sql()}, {attribute.code_sql()}"
    rows = con.duckdb.sql(f"SELECT DISTINCT {both_ways}, {tests} FROM awkward").fetchall()
    for code, code_if_long, *holds in rows:
        assert code == code_if_long
        assert code < len(attribute.cells) + attribute.has_rest
        for codes, text, held in zip(chosen, printed, holds, strict=True):
            assert held == (code in codes), (text, code)
    return {code for code, *_ in rows}


@pytest.mark.parametrize("column", COLUMNS)
def test_conditions_hold_in_exactly_their_cells(con, column):
    con.duckdb.execute("SET TimeZone = 'Europe/Amsterdam'")
    create_awkward(con.duckdb, [column])
    for bins in ways_to_cut(con, column):
        attribute = attribute_of(con, column, bins)
        if attribute.cells:
            filled = check(con, attribute)
            if not isinstance(bins.default, At):
                assert filled >= set(range(len(attribute.cells))), "a cell is empty"


@pytest.mark.parametrize("column", ["nocase", "noaccent", "german", "interval", "seed"])
def test_spellings_of_one_value_share_a_cell(con, column):
    create_awkward(con.duckdb, [column])
    attribute = attribute_of(con, column, Bins(equal_frequency, AsCategories()))
    groups = con.duckdb.sql(f"SELECT count(*) FROM awkward GROUP BY {quote(column)}").fetchall()
    assert len(attribute.cells) == len(groups)


@pytest.mark.parametrize("column", ["nocase", "enum", "german"])
def test_the_default_collation_counts_too(con, column):
    con.duckdb.execute("SET default_collation = 'nocase'")
    create_awkward(con.duckdb, [column])
    check(con, attribute_of(con, column, Bins(equal_frequency, Into(5))))
