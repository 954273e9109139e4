"""What a statement gives back."""

from __future__ import annotations

from collections.abc import Sequence
from typing import TYPE_CHECKING, Any

from sdql.dialect import private_connection
from sdql.workspace import duckdb_errors

if TYPE_CHECKING:
    import pandas as pd
    import polars as pl
    import pyarrow as pa


class Result:
    """Rows, held in memory, and notes on what SDQL chose or left out to get them."""

    def __init__(self, table: pa.Table | None, notes: Sequence[str]) -> None:
        self._table = table
        self.notes = list(notes)

    @property
    def has_table(self) -> bool:
        """False after a statement such as CREATE TABLE."""
        return self._table is not None

    @property
    def columns(self) -> list[str]:
        return list(self.arrow().column_names)

    def arrow(self) -> pa.Table:
        import pyarrow as pa

        return pa.Table.from_arrays([], []) if self._table is None else self._table

    def df(self) -> pd.DataFrame:
        """A pandas frame, with the types that DuckDB's own `df()` gives."""
        if self._table is None:
            return self.arrow().to_pandas()
        with duckdb_errors():
            return private_connection().from_arrow(self._table).df()

    def pl(self) -> pl.DataFrame:
        import polars as pl

        return pl.DataFrame(self.arrow())

    def fetchall(self) -> list[tuple[Any, ...]]:
        return list(zip(*map(_python_values, self.arrow().columns), strict=True))

    def __len__(self) -> int:
        return int(self.arrow().num_rows)

    def __repr__(self) -> str:
        from sdql.display.tables import as_text

        return as_text(self.arrow(), self.notes)

    def _repr_html_(self) -> str:
        from sdql.display.tables import as_html

        return as_html(self.arrow(), self.notes)


def _python_values(column: pa.ChunkedArray) -> list[Any]:
    """Arrow has no HUGEINT, which is what any sum of integers is, and holds it as a decimal."""
    import pyarrow as pa

    values: list[Any] = column.to_pylist()
    if column.type == pa.decimal128(38, 0):
        return [None if value is None else int(value) for value in values]
    return values
