"""Values as text. DuckDB spells them, so that every type reads as it does in SQL."""

from __future__ import annotations

import math
from collections.abc import Iterator, Sequence
from typing import Any

import pyarrow as pa

from sdql.description import literal
from sdql.dialect import private_connection
from sdql.workspace import duckdb_errors

_ROWS_AT_ONCE = 10_000


def is_number(kind: pa.DataType) -> bool:
    return bool(
        pa.types.is_integer(kind) or pa.types.is_floating(kind) or pa.types.is_decimal(kind)
    )


def sql_columns(table: pa.Table) -> list[str]:
    """What `select` calls the columns. Their own names may be empty, or the same."""
    return [f"c{position}" for position in range(table.num_columns)]


def select(table: pa.Table, expressions: Sequence[str]) -> Iterator[list[tuple[Any, ...]]]:
    """Batches of rows, in the table's order, of SQL over its `sql_columns`."""
    with duckdb_errors(), private_connection() as connection:
        # The time zone of the connection that gave the table travels in its types.
        for zone in {kind.tz for kind in table.schema.types if getattr(kind, "tz", None)}:
            connection.execute(f"SET TimeZone = {literal(zone)}")
        connection.register("shown", table.rename_columns(sql_columns(table)))
        rows = connection.execute(f"SELECT {', '.join(expressions)} FROM shown")
        while batch := rows.fetchmany(_ROWS_AT_ONCE):
            yield batch


def text_rows(table: pa.Table) -> Iterator[list[tuple[str | None, ...]]]:
    """Batches of rows, with every value in full."""
    return select(table, ["COLUMNS(*)::VARCHAR"])


def rounded(number: float, digits: int) -> str:
    """So many significant digits, but never fewer than the whole part has.

    >>> [rounded(number, 3) for number in (2.5, 0.012345, 1807.4, 3.21e-9, 0.0, 0.99996)]
    ['2.50', '0.0123', '1807', '3.2e-09', '0', '1.00']
    """
    if number == 0 or not math.isfinite(number):
        return f"{number:g}"
    if not 10.0**-digits <= abs(number) < 1e15:
        return f"{number:.{digits - 2}e}"
    exponent = int(f"{number:.{digits - 1}e}".partition("e")[2])
    return f"{number:.{max(0, digits - 1 - exponent)}f}"


def shortened(text: str) -> str:
    """A float as it is, unless it has the long tail of digits that arithmetic leaves.

    >>> [shortened(text) for text in ("0.25", "51.5073509", str(0.1 + 0.2), "12345.67891234")]
    ['0.25', '51.5073509', '0.3', '12345.68']
    """
    if len(text) <= 12:
        return text
    number = float(text)
    return repr(round(number, 2) if abs(number) >= 10_000 else float(f"{number:.6g}"))
