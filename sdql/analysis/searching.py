"""Runs a plan's method on an index, and does for it what only DuckDB can."""

from __future__ import annotations

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, replace
from functools import partial
from itertools import compress

import numpy as np

from sdql.analysis.results import arrow_table, rows_of
from sdql.arrays import Flags, Ints
from sdql.goals.goal import Goal
from sdql.goals.multiplicity import SearchSpace
from sdql.index.build import build_index
from sdql.methods.search import Bounds, Finding, Search
from sdql.planning.plan import Plan
from sdql.planning.recut import profile_at_ranks
from sdql.workspace import Workspace


@dataclass(frozen=True)
class Mined:
    search: Search
    findings: Sequence[Finding]  # After HAVING and LIMIT.
    n_before_having: int


def search_goals(workspace: Workspace, plan: Plan, goals: Sequence[Goal], deadline: float) -> Mined:
    search = _search(workspace, plan, goals, deadline)
    found = kept = plan.method.run(search)
    if plan.having and found:
        kept = list(compress(found, _satisfies_having(workspace, plan, search.space, found)))
    return Mined(search, kept[: plan.limit], len(found))


def _search(workspace: Workspace, plan: Plan, goals: Sequence[Goal], deadline: float) -> Search:
    index, space = goals[0].index, plan.space(len(goals))
    needs_duckdb = plan.having and not plan.having.is_only_bounds
    search = Search(
        index=index,
        goals=goals,
        space=space,
        fixed=plan.fixed,
        bounds=plan.having.bounds(index.n_rows) if plan.having else Bounds(),
        having=partial(_satisfies_having, workspace, plan, space) if needs_duckdb else None,
        limit=plan.limit,
        seed=plan.seed,
        deadline=deadline,
        note=workspace.note,
        report=partial(workspace.report, "searching"),
        recuttable=plan.recuttable,
    )
    # A copy, since a cycle of references would keep the index in memory.
    return replace(search, recut=partial(_recut, workspace, plan, search))


def _recut(
    workspace: Workspace, plan: Plan, search: Search, kept: Sequence[int], ranks: Mapping[int, Ints]
) -> tuple[Search, dict[str, int]]:
    study, old = plan.study, search.index.attributes
    profiles = {
        at: profile_at_ranks(workspace, study.table, study.goal.n_rows, old[at].name, ranks[at])
        for at in ranks
    }
    attributes = [profiles[at].attribute if at in profiles else old[at] for at in kept]
    index = build_index(workspace, study.encoding(attributes), beside=search.index)
    finer = replace(
        search,
        index=index,
        goals=[goal.on(index) for goal in search.goals],
        fixed=frozenset(new for new, at in enumerate(kept) if at in search.fixed),
        recuttable=frozenset(new for new, at in enumerate(kept) if at in search.recuttable),
    )
    n_values = {old[at].name: profile.n_distinct for at, profile in profiles.items()}
    return replace(finer, recut=partial(_recut, workspace, plan, finer)), n_values


def _satisfies_having(
    workspace: Workspace, plan: Plan, space: SearchSpace, findings: Sequence[Finding]
) -> Flags:
    assert plan.having is not None
    rows = rows_of(findings, space)
    rows["id"] = list(range(len(findings)))
    table = arrow_table(rows, {name: kind for name, kind in plan.columns.items() if name in rows})
    with workspace.turn:
        [passing] = workspace.arrays(
            f"SELECT id FROM {workspace.register(table)} WHERE ({plan.having.sql})"
        )
    return np.isin(rows["id"], passing)
