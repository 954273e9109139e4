"""EXPLAIN MINE: the plan as a table, without the search."""

from __future__ import annotations

import math
from collections.abc import Iterator
from decimal import Decimal

import pyarrow as pa

from sdql.addresses import without_secrets
from sdql.analysis.results import text_table
from sdql.description import identifier
from sdql.errors import counted
from sdql.index.build import build_index
from sdql.index.memory import SMALL_BYTES, size_text
from sdql.language import syntax
from sdql.planning.context import Context
from sdql.planning.plan import Plan, plan_mine

_LONGEST_COUNTED = 100


def explain(context: Context, statement: syntax.Explain) -> pa.Table:
    plan = plan_mine(context, statement.mine)
    # The outcomes alone tell which classes occur.
    n_goals = len(plan.study.goals(build_index(context.workspace, plan.study.encoding([]))))
    return text_table(["part", "detail"], _lines(plan, n_goals))


def _lines(plan: Plan, n_goals: int) -> Iterator[tuple[str, str]]:
    study = plan.study
    yield "statement", plan.text
    yield "goal", study.goal.text + study.comparison.text
    yield "rows", f"{study.goal.n_rows:,}"
    for attribute in study.strata:
        yield f"strata {identifier(attribute.name)}", " | ".join(c.sql() for c in attribute.cells)
    for position, attribute in enumerate(plan.attributes):
        role = "fixed" if position in plan.fixed else "column"
        yield f"{role} {identifier(attribute.name)}", " | ".join(c.sql() for c in attribute.cells)
    yield "sql", without_secrets(study.encoding(plan.attributes).sql())
    if plan.footprint.n_bytes > SMALL_BYTES:
        yield "memory", f"about {size_text(plan.footprint.n_bytes)}"
    if shares := study.table.shares:
        yield "cluster", f"{counted(len(shares), 'share')} of the rows"
    yield "method", plan.method.text()
    yield from plan.method.remarks()
    yield "search space", _space(plan, n_goals)


def _space(plan: Plan, n_goals: int) -> str:
    length = min(plan.method.max_length(), len(plan.attributes), _LONGEST_COUNTED)
    count = sum(
        Decimal(size).exp()
        for size in plan.space(n_goals).log_sizes(length)[1:]
        if size > -math.inf
    )
    text = f"{count:,.0f}" if count < 1e12 else f"{count:.1e}"
    classes = f", for each of {n_goals:,} classes" * (n_goals > 1)
    return f"{text} descriptions of up to {length} columns{classes}"
