"""MINE: from a plan to an index, a search, and the table of what it found."""

from __future__ import annotations

import time
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from functools import partial

import numpy as np
import pyarrow as pa

from sdql.analysis.leaks import note_leaks
from sdql.analysis.results import Rows, arrow_table, rows_of
from sdql.arrays import Flags
from sdql.errors import counted
from sdql.index.build import build_index
from sdql.index.index import Index
from sdql.language import syntax
from sdql.methods.search import Bounds, Finding, Search
from sdql.planning.context import Context
from sdql.planning.plan import Plan, plan_mine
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
    goals = plan.study.goals(index)
    search = Search(
        index=index,
        goals=goals,
        space=plan.space(len(goals)),
        fixed=plan.fixed,
        bounds=plan.having.bounds(index.n_rows) if plan.having else Bounds(),
        having=None,
        limit=plan.limit,
        seed=plan.seed,
        deadline=deadline,
        note=workspace.note,
        report=partial(workspace.report, "searching"),
    )
    satisfies = partial(_satisfies_having, workspace, plan, search)
    if plan.having and not plan.having.is_only_bounds:
        search.having = satisfies
    found = plan.method.run(search)
    kept = found
    if plan.having and found:
        kept = [finding for finding, passes in zip(found, satisfies(found), strict=True) if passes]
    return Mined(search, kept[: plan.limit], len(found))


def _satisfies_having(
    workspace: Workspace, plan: Plan, search: Search, findings: Sequence[Finding]
) -> Flags:
    assert plan.having is not None
    rows = rows_of(findings, search.space)
    rows["id"] = list(range(len(findings)))
    table = arrow_table(rows, {name: plan.columns[name] for name in rows})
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
