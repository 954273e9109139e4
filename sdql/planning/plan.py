"""MINE, resolved: everything that is decided before the search starts."""

from __future__ import annotations

import math
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from decimal import Decimal

from sdql.description import identifier
from sdql.errors import Error
from sdql.goals.kinds import SHARED_COLUMNS
from sdql.goals.multiplicity import SearchSpace
from sdql.index.attribute import Attribute
from sdql.language import syntax
from sdql.methods.method import DEFAULT_BINS, Method
from sdql.planning.bins import plan_bins, whole_number
from sdql.planning.columns import plan_columns
from sdql.planning.context import Context
from sdql.planning.having import Having, plan_having
from sdql.planning.method import plan_method
from sdql.planning.study import Study, kind_of, plan_study
from sdql.planning.table import Table, plan_table
from sdql.sources.addresses import without_secrets

MOST_SUBGROUPS = 100_000


@dataclass(frozen=True)
class Plan:
    study: Study
    attributes: Sequence[Attribute]
    fixed: frozenset[int]
    recuttable: frozenset[int]  # The binned attributes of which the user said nothing in BIN.
    method: Method
    columns: Mapping[str, type]  # Of the result.
    having: Having | None
    limit: int | None
    seed: int
    timeout: float
    text: str  # The statement with all that was left unsaid written in.

    def space(self, n_goals: int) -> SearchSpace:
        fixed = [each for at, each in enumerate(self.attributes) if at in self.fixed]
        free = [each for at, each in enumerate(self.attributes) if at not in self.fixed]
        return self.method.space(fixed, free, n_goals)


def plan_mine(context: Context, mine: syntax.Mine, table: Table | None = None) -> Plan:
    """The cheap checks come first, so that a slip never waits for a large file to be read."""
    method = plan_method(mine, context.library)
    limit = (
        whole_number(mine.limit, "LIMIT", 1, MOST_SUBGROUPS) if mine.limit else method.default_limit
    )
    seed = whole_number(mine.seed, "SEED", 0, 2**63 - 1) if mine.seed else 0
    timeout = _seconds(mine.timeout) if mine.timeout else math.inf
    columns = {**SHARED_COLUMNS, **kind_of(mine.goal).columns, **method.extra_columns}
    having = plan_having(context, mine.having, columns) if mine.having else None

    table = table or plan_table(context, mine.source, mine.where, mine.span)
    # However finely a method cuts its columns, classes and strata keep the usual few bins.
    study = plan_study(
        context.workspace, table, mine, plan_bins(mine.bins, table, method.cut_rule(), DEFAULT_BINS)
    )
    n_bins = method.bins_for(
        study.goal.n_rows, len(mine.by if isinstance(mine.by, tuple) else table.types)
    )
    bins = plan_bins(mine.bins, table, method.cut_rule(), n_bins)
    attributes, fixed = plan_columns(context.workspace, study, mine, bins)
    text = _resolved_text(context, mine, study, method, limit, seed)
    is_open = not any(isinstance(clause.column, syntax.Every) for clause in mine.bins)
    recuttable = frozenset(
        at
        for at, each in enumerate(attributes)
        if is_open and each.is_binned and each.name not in bins.by_column
    )
    return Plan(
        study, attributes, fixed, recuttable, method, columns, having, limit, seed, timeout, text
    )


def _seconds(given: syntax.Literal) -> float:
    value = given.value
    if isinstance(value, bool) or not isinstance(value, int | Decimal | float) or not value > 0:
        raise Error("TIMEOUT takes a number of seconds above 0", given.span)
    return float(value)


def _resolved_text(
    context: Context, mine: syntax.Mine, study: Study, method: Method, limit: int | None, seed: int
) -> str:
    def typed(*words: str) -> list[str]:
        return [context.as_typed(mine.clauses[word]) for word in words if word in mine.clauses]

    strata = ", ".join(identifier(attribute.name) for attribute in study.strata)
    clauses = [
        f"MINE {study.goal.text}",
        study.table.text,
        *typed("BY", "EXCLUDE", "FIX", "BIN"),
        f"BASELINE {study.comparison.baseline}",
        strata and f"ADJUST FOR {strata}",
        f"USING {method.text()}",
        *typed("HAVING", "VALIDATE"),
        limit and f"LIMIT {limit}",
        f"SEED {seed}",
        *typed("TIMEOUT"),
    ]
    return without_secrets(" ".join(clause for clause in clauses if clause))
