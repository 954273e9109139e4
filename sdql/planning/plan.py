"""MINE, resolved: everything that is decided before the search starts."""

from __future__ import annotations

import math
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, replace
from decimal import Decimal

from sdql.addresses import without_secrets
from sdql.description import identifier
from sdql.errors import Error
from sdql.goals.kinds import SHARED_COLUMNS
from sdql.goals.multiplicity import SearchSpace
from sdql.index.attribute import Attribute
from sdql.index.memory import Footprint
from sdql.language import syntax
from sdql.methods.method import DEFAULT_BINS, Method
from sdql.planning.bins import plan_bins, whole_number
from sdql.planning.columns import plan_columns
from sdql.planning.context import Context
from sdql.planning.having import Having, plan_having
from sdql.planning.method import plan_method
from sdql.planning.study import Study, kind_of, plan_study
from sdql.planning.table import Table, plan_table
from sdql.planning.validation import SHUFFLES_AT_ONCE, OnOtherRows, Shuffles, Split, plan_validation
from sdql.workspace import Workspace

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
    validation: OnOtherRows | Shuffles | None
    limit: int | None
    seed: int
    timeout: float
    text: str  # The statement with all that was left unsaid written in.
    fingerprint: str

    @property
    def footprint(self) -> Footprint:
        n_shuffles = SHUFFLES_AT_ONCE if isinstance(self.validation, Shuffles) else 0
        return replace(self.study.encoding(self.attributes).footprint(), n_shuffles=n_shuffles)

    def space(self, n_goals: int) -> SearchSpace:
        fixed, free = dict[str, float](), dict[str, float]()
        for at, attribute in enumerate(self.attributes):
            counts = fixed if at in self.fixed else free
            counts[attribute.name] = self.method.n_conditions(attribute)
        return self.method.kind_of_space(fixed, free, n_goals)


def plan_mine(context: Context, mine: syntax.Mine) -> Plan:
    """The cheap checks come first, so that a slip never waits for a large file to be read."""
    workspace = context.workspace
    method = plan_method(mine, context.library)
    limit = whole_number(mine.limit, "LIMIT", 1, MOST_SUBGROUPS) if mine.limit else None
    limit = limit or method.default_limit
    seed = whole_number(mine.seed, "SEED", 0, 2**63 - 1) if mine.seed else 0
    timeout = _seconds(mine.timeout) if mine.timeout else math.inf
    columns = {**SHARED_COLUMNS, **kind_of(mine.goal).columns, **method.extra_columns}
    having = plan_having(context, mine.having, columns) if mine.having else None
    validation = plan_validation(context, mine, seed)

    table = plan_table(context, mine.source, mine.where, mine.span)
    if table.shares and mine.validation and not isinstance(validation, OnOtherRows):
        message = "a cluster can neither hold rows out nor shuffle them"
        hint = "keep the test rows in files of their own: VALIDATE ON 'test/*.parquet'"
        raise Error(message, mine.validation.span, hint)
    study, attributes = _plan_rows(workspace, mine, method, table)
    text = _resolved_text(context, mine, study, method, limit, seed)
    fingerprint = study.fingerprint(workspace)
    if isinstance(validation, Split):
        # Which columns to skip is clearer from all rows. Bins come from the training rows alone.
        by = tuple(syntax.Name(mine.span, attribute.name) for attribute in attributes)
        training, validation = validation.of(workspace, study)
        study, attributes = _plan_rows(workspace, replace(mine, by=by), method, training)

    fixed = table.columns(mine.fix)
    return Plan(
        study=study,
        attributes=attributes,
        fixed=frozenset(at for at, attribute in enumerate(attributes) if attribute.name in fixed),
        recuttable=_recuttable(mine, table, attributes),
        method=method,
        columns=columns,
        having=having,
        validation=validation,
        limit=limit,
        seed=seed,
        timeout=timeout,
        text=text,
        fingerprint=fingerprint,
    )


def _plan_rows(
    workspace: Workspace, mine: syntax.Mine, method: Method, table: Table
) -> tuple[Study, list[Attribute]]:
    # However finely a method cuts its columns, classes and strata keep the usual few bins.
    bins = plan_bins(mine.bins, table, method.cut_rule(), DEFAULT_BINS)
    study = plan_study(workspace, table, mine, bins)
    n_columns = len(mine.by if isinstance(mine.by, tuple) else table.types)
    bins = plan_bins(mine.bins, table, bins.rule, method.bins_for(study.goal.n_rows, n_columns))
    return study, plan_columns(workspace, study, mine, bins)


def _recuttable(mine: syntax.Mine, table: Table, attributes: Sequence[Attribute]) -> frozenset[int]:
    names = [clause.column for clause in mine.bins if isinstance(clause.column, syntax.Name)]
    # Shuffled rows exist only in the index, and a shuffle must be searched as the real rows were.
    if len(names) < len(mine.bins) or isinstance(mine.validation, syntax.Permutations):
        return frozenset()
    named = table.columns(names)
    return frozenset(
        at for at, each in enumerate(attributes) if each.is_binned and each.name not in named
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
