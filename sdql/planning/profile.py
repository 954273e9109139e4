"""Looks at the columns' values, and turns each column into an attribute."""

from __future__ import annotations

from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from decimal import Decimal
from itertools import compress, pairwise

import numpy as np

from sdql.description import Condition, Interval, Value, quote
from sdql.index.attribute import MOST_CELLS, Attribute
from sdql.index.memory import Footprint
from sdql.index.numbers import Numbers, Sorted, read_ascending
from sdql.planning.bins import AsCategories, At, Bins, Into
from sdql.planning.literals import ENDLESS, edge_literal, parsed_literal, value_literal
from sdql.planning.table import Table
from sdql.planning.types import Family
from sdql.workspace import Workspace

# One cell stays free for NULL. Any value with 0.4% of the rows is among this many.
MOST_VALUES = MOST_CELLS - 1
# Numbers are sorted in NumPy, which is several times faster than DuckDB's exact quantiles. This
# many are held at once, or one column if that is more.
_NUMBERS_AT_ONCE = 1 << 23
# A scan for each column counts its values twice as fast, but DuckDB must plan each, at a cost
# that grows with the table's width. So it takes this many rows for each column of the table.
_ROWS_WORTH_A_SCAN = 1_500
_MOST_SCANS = 200


@dataclass(frozen=True)
class Profile:
    attribute: Attribute
    n_present: int
    n_distinct: int
    mean_length: float = 0.0  # Of text.
    n_integers_spanned: int | None = None  # From the least to the greatest, for whole numbers.

    @property
    def is_constant(self) -> bool:
        return self.n_distinct + sum(cell.missing for cell in self.attribute.cells) < 2


def profile_columns(
    workspace: Workspace, table: Table, n_rows: int, columns: Sequence[str], bins: Bins
) -> dict[str, Profile]:
    profiles: dict[str, Profile] = {}
    ordered = [
        column
        for column in columns
        if table.family(column).is_ordered and not isinstance(bins.of(column), AsCategories)
    ]
    for column, numbers in _numbers(workspace, table, n_rows, ordered):
        if profile := _profile_numbers(table, column, numbers, n_rows, bins):
            profiles[column] = profile
        del numbers  # Before the next column is read.
    if others := [column for column in columns if column not in profiles]:
        for column, counts in zip(
            others, _value_counts(workspace, table, n_rows, others), strict=True
        ):
            has_null, keep_order = counts.n_present < n_rows, isinstance(bins.of(column), Into)
            profiles[column] = _profile_values(table, column, counts, has_null, keep_order)
    return {column: profiles[column] for column in columns}


# Numbers and dates


def _as_number(table: Table, column: str) -> str:
    family, name = table.family(column), quote(column)
    if family in (Family.INTEGER, Family.REAL):
        return name
    if family is Family.DECIMAL:
        return f"{name}::DOUBLE"
    return f"""CASE WHEN isfinite({name}) THEN epoch_us({name})
                    WHEN {name} = 'infinity' THEN {ENDLESS}
                    WHEN {name} = '-infinity' THEN -{ENDLESS} END"""


def _numbers(
    workspace: Workspace, table: Table, n_rows: int, columns: Sequence[str]
) -> Iterator[tuple[str, Numbers]]:
    step = 1 if table.shares else max(1, _NUMBERS_AT_ONCE // n_rows)
    for start in range(0, len(columns), step):
        workspace.report("looking at the columns", start / len(columns))
        group = {name: _as_number(table, name) for name in columns[start : start + step]}
        if table.shares or n_rows > _NUMBERS_AT_ONCE:
            [(column, number)] = group.items()
            yield column, _long_column(workspace, table, n_rows, number)
            continue
        selected = ", ".join(f"{number} AS {quote(name)}" for name, number in group.items())
        fetched = workspace.arrays(f"SELECT {selected} FROM {table.sql}")
        for column, values in zip(group, fetched, strict=True):
            present = values.compressed() if isinstance(values, np.ma.MaskedArray) else values
            present.sort()
            yield column, Numbers.of(present)


def _long_column(workspace: Workspace, table: Table, n_rows: int, number: str) -> Numbers:
    table.check_memory(workspace, Footprint(n_rows, 1))
    if table.shares:
        return table.shares.numbers(number, table.sql)
    return Numbers.of(read_ascending(workspace, number, table.sql, n_rows))


def _profile_numbers(
    table: Table, column: str, numbers: Numbers, n_rows: int, bins: Bins
) -> Profile | None:
    """None for a column of few values that NumPy cannot hold exactly."""
    type_name, family, cutting = table.types[column], table.family(column), bins.of(column)
    values, n_distinct, few, n_nans = numbers
    n_present = len(values) + n_nans
    has_null, has_nan = n_present < n_rows, n_nans > 0

    if isinstance(cutting, Into) and n_distinct <= cutting.count:
        if family not in (Family.INTEGER, Family.REAL):
            return None
        cells = [Condition(column, (value_literal(v, type_name),)) for v in few]
    else:
        # NaN passes every lower bound in DuckDB, so an upper bound has to keep it out.
        top = value_literal(np.inf, type_name) if has_nan else None
        edges = [None, *_edges(values, type_name, cutting, bins)]
        intervals = [Interval(low, high) for low, high in pairwise(edges)]
        intervals.append(Interval(edges[-1], top, includes_high=has_nan))
        cells = [Condition(column, intervals=(interval,)) for interval in intervals]

    before = [Condition(column, missing=True)] * has_null
    after = [Condition(column, (value_literal(np.nan, type_name),))] * has_nan
    has_own_edges = isinstance(cutting, Into) and family in (Family.INTEGER, Family.REAL)
    attribute = Attribute(
        column,
        (*before, *cells, *after),
        range(has_null, has_null + len(cells)),
        plain_type=type_name if has_own_edges else None,
    )
    is_whole = family is Family.INTEGER and n_present
    spanned = int(values[n_present - 1]) - int(values[0]) + 1 if is_whole else None
    return Profile(attribute, n_present, n_distinct + has_nan, n_integers_spanned=spanned)


def _edges(values: Sorted, type_name: str, cutting: object, bins: Bins) -> Sequence[Value]:
    if isinstance(cutting, At):
        return cutting.edges
    assert isinstance(cutting, Into)
    cuts = np.array(bins.rule(values, cutting.count), np.int64)
    neighbours = values[np.column_stack([cuts - 1, cuts])]
    return [edge_literal(below, above, type_name) for below, above in neighbours]


# Categories


@dataclass
class _Counts:
    """A column's commonest values as text, commonest first, and totals over all of its values."""

    is_collated: bool
    commonest: list[tuple[int, str | None]]
    n_present: int
    n_distinct: int
    n_characters: int


def _collated(workspace: Workspace, table: Table, columns: Sequence[str]) -> set[str]:
    """No type tells of a collation, but a CASE takes it on, and then calls other texts equal."""
    texts = [column for column in columns if table.family(column) is Family.TEXT]
    probes = ", ".join(
        f"CASE WHEN false THEN {quote(column)}::VARCHAR ELSE 'é' END IN ('É', 'e', 'e\u0301')"
        for column in texts
    )
    [(found,)] = workspace.rows(f"SELECT [{probes}] FROM {table.sql} LIMIT 1")
    return set(compress(texts, found))


def _as_text(table: Table, column: str, is_collated: bool) -> str:
    """Equal values get one spelling: 'a' and 'A' under NOCASE, or 1 day and 24 hours."""
    name = quote(column)
    # Without COLLATE, one column's collation would spread to the others in a list.
    text = f'{name}::VARCHAR COLLATE "binary"'
    if is_collated or table.types[column] == "INTERVAL":
        return f"min({text}) OVER (PARTITION BY {name}{'::VARCHAR' * is_collated})"
    return text


def _value_counts(
    workspace: Workspace, table: Table, n_rows: int, columns: Sequence[str]
) -> list[_Counts]:
    workspace.report("looking at the columns")
    collated = _collated(workspace, table, columns)
    texts = [_as_text(table, column, column in collated) for column in columns]
    if n_rows > _ROWS_WORTH_A_SCAN * len(table.types) and len(columns) <= _MOST_SCANS:
        counts = " UNION ALL ".join(
            f"SELECT {position} AS position, value, count(*) AS n "
            f"FROM (SELECT {text} AS value FROM {table.sql}) GROUP BY value"
            for position, text in enumerate(texts)
        )
    else:
        named = ", ".join(f"{text} AS {quote(c)}" for text, c in zip(texts, columns, strict=True))
        counts = f"""
            SELECT position, value, count(*) AS n
            FROM (SELECT unnest(range({len(columns)})) AS position, unnest([*COLUMNS(*)]) AS value
                  FROM (SELECT {named} FROM {table.sql}))
            GROUP BY position, value"""
    # Which spelling stands for equal values is not something that each share can decide.
    if table.shares and "INTERVAL" not in map(table.types.get, columns):
        counts = f"""
            SELECT position, value, sum(n)::BIGINT AS n
            FROM {workspace.register(table.shares.gather_counts(counts, columns))} GROUP BY ALL"""
    query = f"""
        SELECT max((n, value), {MOST_VALUES + 2}), sum(n * (value IS NOT NULL)::INTEGER),
               count(value), coalesce(sum(n * length(value)), 0)
        FROM ({counts}) GROUP BY position ORDER BY position"""
    rows = zip(workspace.rows(query), columns, strict=True)
    return [_Counts(column in collated, *row) for row, column in rows]


def _profile_values(
    table: Table, column: str, counts: _Counts, has_null: bool, keep_order: bool
) -> Profile:
    type_name, family = table.types[column], table.family(column)
    present = [(count, text) for count, text in counts.commonest if text is not None]
    # Values that tie for the last place all go, since no rule could choose among them.
    too_rare = present[MOST_VALUES][0] if len(present) > MOST_VALUES else 0
    texts = [text for count, text in present if count > too_rare]
    texts.sort(key=(lambda text: (text.endswith("nan"), _size(text))) if family.is_number else None)
    values = dict.fromkeys(parsed_literal(text, type_name) for text in texts)  # -0.0 is 0.0.

    cells = [Condition(column, missing=True)] * has_null + [Condition(column, (v,)) for v in values]
    # Only for these is the order of the texts sure to be the order of the values.
    is_sorted = family is Family.DECIMAL or (family is Family.DATE and {*map(len, texts)} == {10})
    attribute = Attribute(
        column,
        tuple(cells),
        range(has_null, len(cells) if keep_order and is_sorted and not too_rare else 0),
        has_rest=too_rare > 0,
        plain_type="VARCHAR" if family is Family.TEXT and not counts.is_collated else None,
    )
    mean_length = counts.n_characters / max(counts.n_present, 1)
    return Profile(attribute, counts.n_present, counts.n_distinct, mean_length)


def _size(number: str) -> Decimal:
    return Decimal(0 if number.endswith("nan") else number)
