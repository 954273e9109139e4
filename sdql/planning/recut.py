"""Cuts a column again, at the places where a method wants a closer look."""

from __future__ import annotations

import numpy as np

from sdql.arrays import Ints
from sdql.index.numbers import Sorted
from sdql.planning.bins import Bins, Into
from sdql.planning.profile import Profile, profile_columns
from sdql.planning.table import Table
from sdql.workspace import Workspace


def profile_at_ranks(
    workspace: Workspace, table: Table, n_rows: int, column: str, ranks: Ints
) -> Profile:
    """A bin starts at the value of each rank, counted from 0 among the rows that have one."""

    def rule(values: Sorted, _: int) -> list[int]:
        cuts = np.unique(values.searchsorted(values[ranks[ranks < len(values)]]))
        return [cut for cut in cuts.tolist() if cut > 0]

    return profile_columns(workspace, table, n_rows, [column], Bins(rule, Into(1)))[column]
