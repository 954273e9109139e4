"""Findings to the result table."""

from __future__ import annotations

from collections import defaultdict
from collections.abc import Callable, Iterable, Mapping, Sequence
from typing import Any, Protocol

import numpy as np
import pyarrow as pa

from sdql.description import predicate
from sdql.goals.goal import Columns, Goal
from sdql.goals.multiplicity import SearchSpace
from sdql.index.index import Subgroup, Subgroups
from sdql.methods.search import Finding

# One value for each row, by column. NaN and None are NULL.
Rows = dict[str, list[Any]]

_ARROW_TYPES = {int: pa.int64(), float: pa.float64(), str: pa.string(), bool: pa.bool_()}


def figures(goal: Goal, subgroups: Subgroups) -> Columns:
    """The result columns that depend only on a subgroup's rows."""
    sizes = goal.index.sizes(subgroups)
    return {
        "size": sizes,
        "coverage": sizes / goal.index.n_rows,
        "p_value": np.exp(goal.log_p_values(subgroups)),
        "goal": [goal.text] * len(sizes),
        **goal.columns(subgroups),
    }


class _OfGoal(Protocol):
    @property
    def goal(self) -> Goal: ...

    @property
    def subgroup(self) -> Subgroup: ...


def by_goal(
    items: Sequence[_OfGoal], columns_of: Callable[[Goal, Sequence[Subgroup]], Columns]
) -> Rows:
    """Work out columns for each goal's subgroups in one batch, and put them in the items' order."""
    positions: dict[Goal, list[int]] = defaultdict(list)
    for position, item in enumerate(items):
        positions[item.goal].append(position)
    rows: Rows = defaultdict(lambda: [None] * len(items))
    for goal, own in positions.items():
        for name, values in columns_of(goal, [items[at].subgroup for at in own]).items():
            listed = values.tolist() if isinstance(values, np.ndarray) else values
            for position, value in zip(own, listed, strict=True):
                rows[name][position] = value
    return rows


def rows_of(findings: Sequence[Finding], space: SearchSpace) -> Rows:
    """Every result column but `id` and `origin`."""

    def columns_of(goal: Goal, subgroups: Sequence[Subgroup]) -> Columns:
        return figures(goal, subgroups) | {
            "predicate": [predicate(goal.index.describe(subgroup)) for subgroup in subgroups],
            "length": list(map(len, subgroups)),
            "p_adjusted": np.exp(np.minimum(space.log_p_adjusted(goal, subgroups), 0)),
        }

    rows = by_goal(findings, columns_of)
    for position, finding in enumerate(findings):
        for name, value in {"quality": finding.quality, **finding.extras}.items():
            rows[name][position] = value
    return rows


def arrow_table(rows: Mapping[str, Sequence[Any]], columns: Mapping[str, type]) -> pa.Table:
    """The given columns in the given order and of the given types. One that is absent is NULL."""
    nulls = [None] * max(map(len, rows.values()), default=0)
    arrays = [
        pa.array(rows.get(name, nulls), _ARROW_TYPES[kind], from_pandas=True)
        for name, kind in columns.items()
    ]
    return pa.Table.from_arrays(arrays, list(columns))


def text_table(names: Sequence[str], rows: Iterable[Sequence[object]]) -> pa.Table:
    columns = zip(*rows, strict=True)
    return arrow_table(dict(zip(names, columns, strict=True)), dict.fromkeys(names, str))
