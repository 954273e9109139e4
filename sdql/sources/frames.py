"""Makes a Python table safe for DuckDB to scan again and again."""

from __future__ import annotations

import datetime
from typing import TYPE_CHECKING, Any

import duckdb

from sdql.errors import Error
from sdql.workspace import duckdb_errors

if TYPE_CHECKING:
    import pandas as pd

_LIBRARIES = frozenset({"polars", "pyarrow"})
_TABLES = frozenset({"DataFrame", "LazyFrame", "Table", "RecordBatch", "Dataset"})
# Any one value of these says the type of all. An int's or a Decimal's depends on its size.
_SELF_EVIDENT = ({str}, {bool}, {float}, {bytes}, {datetime.date})


def scannable(name: str, frame: Any) -> object:
    """The frame itself where that is safe. The caller's object is never changed."""
    ancestry = {(kind.__module__.partition(".")[0], kind.__name__) for kind in type(frame).__mro__}
    if ("pandas", "DataFrame") in ancestry:
        return _with_sure_types(frame)
    if ("pyarrow", "RecordBatchReader") in ancestry:
        return frame.read_all()  # A stream can be read only once.
    is_table = any(library in _LIBRARIES and kind in _TABLES for library, kind in ancestry)
    if is_table or isinstance(frame, duckdb.DuckDBPyRelation):
        return frame
    raise Error(
        f'"{name}" must be a pandas, Polars or Arrow table, not {type(frame).__name__}',
        hint="name a file in the query, as FROM 'file.csv'; pass values with params={…}",
    )


def _with_sure_types(frame: pd.DataFrame) -> pd.DataFrame:
    import pandas as pd

    sure = frame.copy(deep=False)
    for position, (_, column) in enumerate(frame.items()):
        is_categorical = isinstance(column.dtype, pd.CategoricalDtype)
        kind = column.dtype.categories.dtype if is_categorical else column.dtype
        if isinstance(kind, pd.IntervalDtype | pd.PeriodDtype):  # DuckDB has no such types.
            sure.isetitem(position, _as_text(column.astype(object)))
        elif pd.api.types.is_object_dtype(column.dtype):
            sure.isetitem(position, _typed_by_all_values(column))
    return sure


def _typed_by_all_values(column: pd.Series) -> pd.Series:
    """DuckDB types a column of objects by a sample, and rounds a lone 1.6 among integers to 2."""
    import pandas as pd

    if pd.api.types.infer_dtype(column) == "string":  # The usual case, found far faster.
        return column
    if set(map(type, column.dropna().to_numpy())) in (set(), *_SELF_EVIDENT):
        return column
    with duckdb_errors(), duckdb.connect(config={"threads": 1}) as typist:
        typist.execute(f"SET pandas_analyze_sample = {len(column)}")
        try:
            typed = typist.from_df(column.to_frame("values"))
            if typed.types[0].id in ("decimal", "hugeint"):  # NumPy would round these.
                values = pd.arrays.ArrowExtensionArray(typed.to_arrow_table()["values"])
            else:
                values = typed.df()["values"].array
        except duckdb.Error:  # No one type holds them all.
            return _as_text(column)
    return pd.Series(values, column.index)


def _as_text(column: pd.Series) -> pd.Series:
    return column.map(str, na_action="ignore").astype(object)
