"""The formats for other programs: every row, every column, and numbers in full."""

from __future__ import annotations

import json
import re
from collections.abc import Iterable, Iterator

import pyarrow as pa

from sdql.description import literal
from sdql.display.cells import is_number, select, sql_columns, text_rows
from sdql.display.safety import markdown_text, printable_json

# DuckDB's regular expressions. A plain number, or a run of signs such as the grade ++, is harmless.
_FORMULA = r"^[\s\x00]*[=+@\-＝＋＠－]|^[\t\r]"
_HARMLESS = r"[+-]?(\d+[.,]?\d*|\.\d+)([eE][+-]?\d+)?%?|[+-]+"
# Spreadsheets also split at semicolons and tabs. Quotes tell empty text from NULL.
_NEEDS_QUOTES = r'[",;\t\r\n]|^$'

_STRING_OR_NOT_FINITE = re.compile(r'"(?:[^"\\]|\\.)*"|(-?Infinity|-?NaN)')


def as_csv(table: pa.Table) -> Iterator[str]:
    """Blocks of whole lines. Text that a spreadsheet would run gets an apostrophe before it."""
    names = ", ".join(map(literal, table.column_names))
    header = f"array_to_string([{_csv_text('name')} FOR name IN [{names}]], ',')"
    fields = [
        f"{column}::VARCHAR" if _is_never_text(kind) else _csv_text(f"{column}::VARCHAR")
        for column, kind in zip(sql_columns(table), table.schema.types, strict=True)
    ]
    line = "concat(" + ", ',', ".join(fields) + ")"
    # With count(*) there is exactly one row, even for an empty table.
    for rows in select(table.slice(0, 0), [header, "count(*)"]):
        yield rows[0][0]
    for rows in select(table, [line]):
        yield "\n".join(text or '""' for (text,) in rows)  # Readers skip a blank line.


def _is_never_text(kind: pa.DataType) -> bool:
    return is_number(kind) or pa.types.is_temporal(kind) or pa.types.is_boolean(kind)


def _csv_text(text: str) -> str:
    is_formula = (
        f"regexp_matches({text}, '{_FORMULA}') AND NOT regexp_full_match({text}, '{_HARMLESS}')"
    )
    inert = f"CASE WHEN {is_formula} THEN '''' || {text} ELSE {text} END"
    quoted = f"""'"' || replace({inert}, '"', '""') || '"'"""
    return f"CASE WHEN regexp_matches({text}, '{_NEEDS_QUOTES}') THEN {quoted} ELSE {inert} END"


def as_json(table: pa.Table) -> Iterator[str]:
    """One array of objects. JSON has no infinity or NaN, so those are strings."""
    keys = [json.dumps(name, ensure_ascii=False) for name in _distinct(table.column_names)]
    members = ", ', ', ".join(
        f"{literal(key)}, ': ', coalesce(to_json({column})::VARCHAR, 'null')"
        for key, column in zip(keys, sql_columns(table), strict=True)
    )
    n_left = table.num_rows
    yield "["
    for rows in select(table, [f"concat('  {{', {members}, '}}')"]):
        n_left -= len(rows)
        yield ",\n".join(_strict_json(text) for (text,) in rows) + "," * (n_left > 0)
    yield "]"


def _strict_json(text: str) -> str:
    if "NaN" in text or "Infinity" in text:
        text = _STRING_OR_NOT_FINITE.sub(lambda at: f'"{at[1]}"' if at[1] else at[0], text)
    return printable_json(text)


def _distinct(names: list[str]) -> list[str]:
    """
    >>> _distinct(["a", "a", "a_1"])
    ['a', 'a_2', 'a_1']
    """
    given, chosen = set(names), dict[str, None]()
    for name in names:
        free, number = name, 0
        while free in chosen or (number and free in given):
            number += 1
            free = f"{name}_{number}"
        chosen[free] = None
    return list(chosen)


def as_markdown(table: pa.Table) -> Iterator[str]:
    def line(cells: Iterable[str]) -> str:
        return f"| {' | '.join(cells)} |"

    yield line(map(markdown_text, table.column_names))
    yield line("---:" if is_number(kind) else "---" for kind in table.schema.types)
    for rows in text_rows(table):
        yield "\n".join(line(markdown_text(text or "") for text in row) for row in rows)
