"""A column's numbers in order, which is all that binning needs to know of them."""

from __future__ import annotations

from typing import Any, Literal, NamedTuple, Protocol

import numpy as np
from numpy.typing import NDArray

from sdql.arrays import Flags
from sdql.errors import Error
from sdql.index.attribute import MOST_CELLS
from sdql.workspace import Workspace

_BATCH_ROWS = 1 << 20

Side = Literal["left", "right"]


class Sorted(Protocol):
    """A sorted NumPy array, or something that stands for one."""

    def __len__(self) -> int: ...

    def __getitem__(self, at: Any, /) -> Any: ...

    def searchsorted(self, values: Any, /, side: Side = "left") -> Any: ...


class Numbers(NamedTuple):
    values: Sorted  # Without NULL and NaN.
    n_distinct: int
    few: NDArray[Any]  # The distinct values, if they could each have a cell.
    n_nans: int

    @classmethod
    def of(cls, ascending: NDArray[Any]) -> Numbers:
        values = without_nans(ascending)
        is_new = first_of_each(values)
        n_distinct = int(np.count_nonzero(is_new))
        few = values[is_new] if n_distinct <= MOST_CELLS else values[:0]
        return cls(values, n_distinct, few, len(ascending) - len(values))


def without_nans(ascending: NDArray[Any]) -> NDArray[Any]:
    if ascending.dtype.kind != "f":
        return ascending
    return ascending[: ascending.searchsorted(ascending.dtype.type("nan"))]


def first_of_each(ascending: NDArray[Any]) -> Flags:
    is_first = np.ones(len(ascending), bool)
    np.not_equal(ascending[1:], ascending[:-1], out=is_first[1:])
    return is_first


def read_ascending(workspace: Workspace, number: str, table: str, most_rows: int) -> NDArray[Any]:
    """The values of an expression, streamed and sorted so that they are held only once."""
    query = f"FROM (SELECT {number} AS number FROM {table}) WHERE number IS NOT NULL"
    [none] = workspace.arrays(f"{query} LIMIT 0")
    values, n_read = np.empty(most_rows, none.dtype), 0
    for batch in workspace.batches(query, _BATCH_ROWS):
        start, n_read = n_read, n_read + len(batch)
        if n_read > most_rows:
            raise changed_rows()
        values[start:n_read] = batch.column(0).to_numpy()
        workspace.check_in()
    values[:n_read].sort()
    return values[:n_read]


def changed_rows() -> Error:
    return Error("the source gave other rows when read again", hint="store it in a table first")
