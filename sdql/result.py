"""What a statement gives back."""

from __future__ import annotations

from collections.abc import Sequence
from typing import TYPE_CHECKING, Any

from sdql.dialect import private_connection
from sdql.workspace import duckdb_errors

if TYPE_CHECKING:
    import pandas as pd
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

    def fetchall(self) -> list[tuple[Any, ...]]:
        return list(zip(*(column.to_pylist() for column in self.arrow().columns), strict=True))

    def __len__(self) -> int:
        return int(self.arrow().num_rows)
