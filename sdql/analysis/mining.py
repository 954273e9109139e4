"""MINE: from a plan to an index, a search, and the table of what it found."""

from __future__ import annotations

import time
from dataclasses import replace

import pyarrow as pa

from sdql.analysis.leaks import note_leaks
from sdql.analysis.permutations import p_by_permutation
from sdql.analysis.results import arrow_table, rows_of
from sdql.analysis.searching import Mined, search_goals
from sdql.analysis.strata import note_strata
from sdql.analysis.validation import figures_on_other_rows
from sdql.errors import counted
from sdql.index.build import build_index
from sdql.index.memory import check_memory
from sdql.language import syntax
from sdql.planning.context import Context
from sdql.planning.plan import Plan, plan_mine
from sdql.planning.validation import OnOtherRows, Shuffles, validation_columns
from sdql.workspace import Workspace


def mine(context: Context, statement: syntax.Mine) -> pa.Table:
    workspace, started = context.workspace, time.monotonic()
    plan = plan_mine(context, statement)
    if isinstance(plan.validation, Shuffles):
        check_memory(workspace, plan.footprint)
    index = build_index(workspace, plan.study.encoding(plan.attributes))
    mined = search_goals(workspace, plan, plan.study.goals(index), started + plan.timeout)
    note_leaks(workspace, mined.search, statement)
    note_strata(workspace, mined.search.goals[0])

    columns = dict(plan.columns)
    rows = rows_of(mined.findings, mined.search.space)
    if isinstance(plan.validation, Shuffles) and mined.findings:
        rows["p_adjusted"] = p_by_permutation(workspace, plan, mined, plan.validation, rows)
        kept = [at for at, p in enumerate(rows["p_adjusted"]) if p <= plan.method.most_p_adjusted()]
        if not kept:
            mined.search.why_empty = "none that was found held up in the shuffles"
            mined = replace(mined, findings=[], n_before_having=0)
        rows.update({name: [values[at] for at in kept] for name, values in rows.items()})
    elif isinstance(plan.validation, OnOtherRows):
        columns |= validation_columns(plan.study.goal.kind)
        rows.update(figures_on_other_rows(workspace, plan.validation, mined.findings))
    _note_outcome(workspace, plan, mined)

    n_found = len(rows["predicate"])
    rows["id"] = list(range(1, n_found + 1))
    rows["origin"] = [f"{plan.text} -- {plan.fingerprint}"] * n_found
    return arrow_table(rows, columns)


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
