"""Findings to the result table."""

from __future__ import annotations

from collections import defaultdict
from collections.abc import Iterable, Mapping, Sequence
from typing import Any

import numpy as np
import pyarrow as pa

from sdql.description import predicate
from sdql.goals.goal import Columns, Goal
from sdql.goals.multiplicity import SearchSpace
from sdql.index.index import Subgroups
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


def positions_by_goal(goals: Iterable[Goal]) -> dict[Goal, list[int]]:
    positions: dict[Goal, list[int]] = defaultdict(list)
    for position, goal in enumerate(goals):
        positions[goal].append(position)
    return positions


def rows_of(findings: Sequence[Finding], space: SearchSpace) -> Rows:
    """Every result column but `id` and `origin`."""
    rows: Rows = defaultdict(lambda: [None] * len(findings))
    for goal, positions in positions_by_goal(finding.goal for finding in findings).items():
        subgroups = [findings[position].subgroup for position in positions]
        columns = figures(goal, subgroups)
        columns["p_adjusted"] = np.exp(np.minimum(space.log_p_adjusted(goal, subgroups), 0))
        for name, values in columns.items():
            for position, value in zip(positions, _as_list(values), strict=True):
                rows[name][position] = value
    for position, finding in enumerate(findings):
        own = {
            "predicate": predicate(finding.goal.index.describe(finding.subgroup)),
            "length": len(finding.subgroup),
            "quality": finding.quality,
        }
        for name, value in (own | dict(finding.extras)).items():
            rows[name][position] = value
    return rows


def _as_list(values: Any) -> list[Any]:
    return list(values.tolist() if isinstance(values, np.ndarray) else values)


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
