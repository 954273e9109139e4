"""Finds columns that are the outcome over again, such as the same time in months."""

from __future__ import annotations

from collections.abc import Sequence

import numpy as np

from sdql.arrays import Floats
from sdql.description import quote
from sdql.planning.table import Table
from sdql.workspace import Workspace

_EQUAL_SHARE = 0.8
_RANK_CORRELATION = 0.99
_FEWEST_ROWS = 20
_ENOUGH_ROWS = 5_000


def near_copies(
    workspace: Workspace, table: Table, n_rows: int, outcome: str, columns: Sequence[str]
) -> list[str]:
    """The columns that equal the outcome in most rows, or rank the rows as it does."""
    if not columns:
        return []
    names = [quote(name) for name in (outcome, *columns)]
    # A sample by the rows' contents, which is the same in whatever order they come.
    step = n_rows // _ENOUGH_ROWS
    sample = f"WHERE hash({', '.join(names[:8])}) % {step} = 0" if step > 1 else ""
    query = table.gathered(workspace, f"SELECT {', '.join(names)} FROM {table.sql} {sample}")
    values, *others = (np.ma.filled(each.astype(float), np.nan) for each in workspace.arrays(query))
    if len(values) < _FEWEST_ROWS:
        return []
    # Two columns that are both 0 in most rows are no copies, so the commonest value is left out.
    distinct, counts = np.unique(values, return_counts=True)
    telling = values != distinct[counts.argmax()]
    if telling.sum() < _FEWEST_ROWS:
        return []
    order = np.flatnonzero(telling)[np.argsort(values[telling])]
    values, matrix = values[order], np.array(others)[:, order]
    return [columns[at] for at in _suspects(values, matrix) if _is_near_copy(values, matrix[at])]


def _suspects(ascending: Floats, others: Floats) -> list[int]:
    """A quick first look: a near copy keeps rising, or falling, over half the outcome's range."""
    half = len(ascending) // 2
    apart = ascending[-half:] > ascending[:half]
    later, earlier = others[:, -half:][:, apart], others[:, :half][:, apart]
    rises, falls = (later > earlier).sum(axis=1), (later < earlier).sum(axis=1)
    suspects: list[int] = np.flatnonzero(np.abs(rises - falls) >= (rises + falls) / 5).tolist()
    return suspects


def _is_near_copy(outcome: Floats, other: Floats) -> bool:
    present = np.isfinite(other)
    if np.count_nonzero(present) < _EQUAL_SHARE * len(outcome):
        return False
    if np.count_nonzero(other == outcome) >= _EQUAL_SHARE * len(outcome):
        return True
    first, second = _centred_ranks(outcome[present]), _centred_ranks(other[present])
    scale = np.sqrt((first**2).sum() * (second**2).sum())
    return bool(abs((first * second).sum()) > _RANK_CORRELATION * scale)


def _centred_ranks(values: Floats) -> Floats:
    """For Spearman's correlation, without the half second that importing scipy.stats takes."""
    _, positions, counts = np.unique(values, return_inverse=True, return_counts=True)
    ranks: Floats = (np.cumsum(counts) - counts / 2)[positions] - len(values) / 2
    return ranks
