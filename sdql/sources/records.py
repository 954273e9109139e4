"""Formats that name their own columns: JSON, SPSS, Stata and SAS.

Their cells pass through text as well, so that all formats clean and type a column alike.
"""

from __future__ import annotations

import glob
import math
from collections.abc import Iterable, Iterator, Mapping, Sequence
from pathlib import Path
from typing import Any

import duckdb
import pyarrow as pa

from sdql.description import literal, quote
from sdql.errors import Error
from sdql.sources.grids import Grid, Kind
from sdql.sources.reading import Reading
from sdql.workspace import duckdb_errors

_LARGEST_JSON_OBJECT_BYTES = 1 << 30
_READSTAT_FUNCTIONS = {
    ".sav": "read_sav",
    ".zsav": "read_sav",
    ".por": "read_por",
    ".dta": "read_dta",
    ".sas7bdat": "read_sas7bdat",
    ".xpt": "read_xport",
}


def read_json(file: Path, reading: Reading) -> Grid:
    size = min(max(file.stat().st_size * 2, 1 << 24), _LARGEST_JSON_OBJECT_BYTES)
    scan = (
        f"read_json({literal(glob.escape(str(file)))}, sample_size = -1, records = true, "
        f"map_inference_threshold = -1, field_appearance_threshold = 0, "
        f"maximum_object_size = {size}, dateformat = '%Y-%m-%d', "
        "timestampformat = '%Y-%m-%d %H:%M:%S')"
    )
    try:
        with duckdb_errors(), duckdb.connect() as private:
            records = _unwrapped(private.sql(f"FROM {scan}"), reading)
            fields = zip(records.columns, records.types, strict=True)
            names, texts = zip(*_flat_fields(fields, reading.options.decimal_mark), strict=True)
            table = records.select(", ".join(texts)).to_arrow_table()
    except Error as error:
        raise Error(
            f"cannot read {literal(str(file))}: {error.message}",
            hint="it should be UTF-8 without a byte-order mark, and hold an object for each row, "
            "as pandas writes with orient='records'",
        ) from None
    batches = [batch.columns for batch in table.to_batches()]
    return Grid(file, names, lambda: batches, Kind.RECORDS)


def _unwrapped(records: duckdb.DuckDBPyRelation, reading: Reading) -> duckdb.DuckDBPyRelation:
    """The rows of a document such as {"count": 2, "rows": [{...}, {...}]}."""
    lists = [
        name
        for name, column_type in zip(records.columns, records.types, strict=True)
        if str(column_type).startswith("STRUCT") and column_type.id == "list"
    ]
    is_nested = [column_type.id in ("list", "struct") for column_type in records.types]
    if not (lists or all(is_nested)) or len(records) != 1:
        return records
    if len(lists) != 1:
        raise Error("it is one object, with no single list of rows in it")
    reading.note(f"read the rows from the list {quote(lists[0])}")
    return records.select(f"unnest({quote(lists[0])}, max_depth := 2)")


def _flat_fields(
    fields: Iterable[tuple[str, Any]], decimal_mark: str, outer: tuple[str, ...] = ()
) -> Iterator[tuple[str, str]]:
    """The name of each field, `outer.inner` if nested, and the SQL that gives it as text."""
    for field, field_type in fields:
        path = (*outer, field)
        name, sql = ".".join(path), ".".join(map(quote, path))
        if field_type.id == "struct":
            yield from _flat_fields(field_type.children, decimal_mark, path)
        elif field_type.id == "double":
            yield name, f"replace({sql}::VARCHAR, '.', {literal(decimal_mark)})"
        else:
            yield name, f"{sql} ->> '$'" if str(field_type) == "JSON" else f"{sql}::VARCHAR"


def read_statistical(file: Path, reading: Reading) -> Grid:
    import pyreadstat

    read = getattr(pyreadstat, _READSTAT_FUNCTIONS[file.suffix.lower()])
    encoding = {"encoding": reading.options.encoding} if reading.options.encoding else {}
    try:
        data, metadata = read(str(file), output_format="dict", **encoding)
    except (pyreadstat.ReadstatError, pyreadstat.PyreadstatError, ValueError, TypeError) as error:
        raise Error(
            f"cannot read {literal(str(file))}: {error}",
            hint="export it again; if its text is at fault, name the encoding, as in "
            + reading.way_out(encoding="cp1252"),
        ) from None
    columns = [
        _labelled(name, cells, metadata.variable_value_labels.get(name, {}), reading)
        for name, cells in data.items()
    ]
    return Grid(file, list(data), lambda: [columns], Kind.RECORDS)


def _labelled(
    name: str, cells: Sequence[object], labels: Mapping[object, str], reading: Reading
) -> pa.StringArray:
    """Labels stand in for codes only if each code has its own: a scale may label just its ends."""
    codes = {cell for cell in cells if cell == cell and cell not in (None, "")} if labels else set()
    if codes and codes <= labels.keys() and len({labels[code] for code in codes}) == len(codes):
        reading.found(name, "read labels in place of codes in {columns}")
        cells = [labels.get(cell) for cell in cells]
    return pa.array([_text(cell, reading.options.decimal_mark) for cell in cells], pa.string())


def _text(cell: object, decimal_mark: str) -> str:
    if isinstance(cell, float):
        return "" if math.isnan(cell) else repr(cell).removesuffix(".0").replace(".", decimal_mark)
    return "" if cell is None else str(cell)
