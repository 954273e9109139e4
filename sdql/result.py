"""What a statement gives back."""

from __future__ import annotations

import os
from collections.abc import Callable, Sequence
from typing import TYPE_CHECKING, Any

from sdql.dialect import private_connection
from sdql.errors import Error
from sdql.language import syntax
from sdql.workspace import duckdb_errors

if TYPE_CHECKING:
    import pandas as pd
    import polars as pl
    import pyarrow as pa

    from sdql.display.pictures.picture import Picture

# Runs PLOT or REPORT, to a file or not, on a result's subgroups and the rows behind them.
FollowUp = Callable[[type[syntax.Plot | syntax.Report], str | None], "Result"]


class Result:
    """Rows, held in memory, and notes on what SDQL chose or left out to get them."""

    def __init__(
        self, table: pa.Table | None, notes: Sequence[str], picture: Picture | None = None
    ) -> None:
        self._table = table
        self.notes = list(notes)
        self.picture = picture  # What PLOT drew, if it had no file to draw in.
        self.follow_up: FollowUp | None = None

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

    def plot(self, path: str | os.PathLike[str] | None = None) -> Picture:
        """The picture of these subgroups, also written to a .png, .svg or .pdf file if named."""
        picture = self.picture or self._follow_up(syntax.Plot, None).picture
        assert picture is not None
        if path is not None:
            picture.save(path)
        return picture

    def report(self, path: str | os.PathLike[str]) -> None:
        """Write the report on these subgroups to an .html file."""
        self._follow_up(syntax.Report, os.fspath(path) if isinstance(path, os.PathLike) else path)

    def _follow_up(self, statement: type[syntax.Plot | syntax.Report], path: str | None) -> Result:
        if self.follow_up is None:
            raise Error(
                "this result holds no subgroups whose rows are known",
                hint="keep MINE's predicate, goal and origin, or write PLOT rules FOR … FROM …",
            )
        return self.follow_up(statement, path)

    def __getstate__(self) -> dict[str, Any]:
        """A connection cannot be pickled."""
        return self.__dict__ | {"follow_up": None}

    def __len__(self) -> int:
        return int(self.arrow().num_rows)

    def __repr__(self) -> str:
        from sdql.display.tables import as_text

        text = as_text(self.arrow(), self.notes)
        return f"{self.picture!r}\n{text}".rstrip() if self.picture else text

    def _repr_png_(self) -> bytes | None:
        return self.picture._repr_png_() if self.picture else None

    def _repr_html_(self) -> str | None:
        """None for a picture, since a notebook would show this in its place."""
        from sdql.display.tables import as_html

        return None if self.picture else as_html(self.arrow(), self.notes)


def _python_values(column: pa.ChunkedArray) -> list[Any]:
    """Arrow has no HUGEINT, which is what any sum of integers is, and holds it as a decimal."""
    import pyarrow as pa

    values: list[Any] = column.to_pylist()
    if column.type == pa.decimal128(38, 0):
        return [None if value is None else int(value) for value in values]
    return values
