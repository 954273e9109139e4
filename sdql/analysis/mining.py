"""MINE: from a plan to an index, a search, and the table of what it found."""

from __future__ import annotations

import time
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, replace
from functools import partial
from itertools import compress

import numpy as np
import pyarrow as pa

from sdql.analysis.leaks import note_leaks
from sdql.analysis.results import Rows, arrow_table, rows_of
from sdql.arrays import Flags, Ints
from sdql.errors import counted
from sdql.goals.multiplicity import SearchSpace
from sdql.index.build import build_index
from sdql.index.index import Index
from sdql.language import syntax
from sdql.methods.search import Bounds, Finding, Search
from sdql.planning.context import Context
from sdql.planning.plan import Plan, plan_mine
from sdql.planning.recut import profile_at_ranks
from sdql.workspace import Workspace


@dataclass(frozen=True)
class Mined:
    search: Search
    findings: Sequence[Finding]  # After HAVING and LIMIT.
    n_before_having: int


def mine(context: Context, statement: syntax.Mine) -> pa.Table:
    workspace, started = context.workspace, time.monotonic()
    plan = plan_mine(context, statement)
    index = build_index(workspace, plan.study.encoding(plan.attributes))
    mined = search_index(workspace, plan, index, started + plan.timeout)
    note_leaks(workspace, mined.search, statement)
    _note_outcome(workspace, plan, mined)
    return result_table(workspace, plan, rows_of(mined.findings, mined.search.space), plan.columns)


def result_table(
    workspace: Workspace, plan: Plan, rows: Rows, columns: Mapping[str, type]
) -> pa.Table:
    n_found = len(rows["predicate"])
    rows["id"] = list(range(1, n_found + 1))
    rows["origin"] = [f"{plan.text} -- {plan.study.fingerprint(workspace)}"] * n_found
    return arrow_table(rows, columns)


def search_index(workspace: Workspace, plan: Plan, index: Index, deadline: float) -> Mined:
    search = _search(workspace, plan, index, deadline)
    found = kept = plan.method.run(search)
    if plan.having and found:
        kept = list(compress(found, _satisfies_having(workspace, plan, search.space, found)))
    return Mined(search, kept[: plan.limit], len(found))


def _search(workspace: Workspace, plan: Plan, index: Index, deadline: float) -> Search:
    goals = plan.study.goals(index)
    space = plan.space(len(goals))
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
    index = build_index(workspace, study.encoding(attributes))
    finer = replace(
        search,
        index=index,
        goals=study.goals(index),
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
    [passing] = workspace.arrays(
        f"SELECT id FROM {workspace.register(table)} WHERE ({plan.having.sql})"
    )
    return np.isin(rows["id"], passing)


def _note_outcome(workspace: Workspace, plan: Plan, mined: Mined) -> None:
    if mined.search.timed_out:
        workspace.note(
            f"stopped at the TIMEOUT of {plan.timeout:g} s: the result is incomplete, "
            "and holds the best found by then"
        )
    if mined.findings:
        return
    if mined.n_before_having:
        reason = f"HAVING refused the {counted(mined.n_before_having, 'subgroup')} found"
    elif mined.search.timed_out:
        reason = "time ran out before the first"
    else:
        reason = mined.search.why_empty + " within the bounds of HAVING" * bool(plan.having)
    workspace.note(f"no subgroup: {reason}")
