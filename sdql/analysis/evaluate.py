"""EVALUATE: MINE's columns for given rules."""

from __future__ import annotations

import math
from collections.abc import Sequence

import numpy as np
import pyarrow as pa

from sdql.analysis.holm import holm
from sdql.analysis.provenance import has_fingerprint
from sdql.analysis.results import Rows, arrow_table, by_goal, figures
from sdql.analysis.rules import Rule, RuleSet
from sdql.errors import counted
from sdql.goals.goal import Columns, Goal
from sdql.goals.kinds import SHARED_COLUMNS
from sdql.goals.library import standard_library
from sdql.index.index import Subgroup
from sdql.workspace import Workspace


def evaluate(workspace: Workspace, rule_set: RuleSet) -> pa.Table:
    rules = rule_set.rules
    if len({rule.position for rule in rules}) < len(rules):
        workspace.note("the goal names no one class or column, so each rule has a row for each")
    rows = rule_figures(rules)
    rows["p_adjusted"] = _p_adjusted(workspace, rule_set, rows)
    rows["origin"] = [rule.stored.get("origin") for rule in rules]
    return arrow_table(rows, {**SHARED_COLUMNS, **rule_set.kind.columns})


def rule_figures(rules: Sequence[Rule]) -> Rows:
    """Every result column but `p_adjusted` and `origin`. `quality` is the default measure."""
    rows = by_goal(rules, _figures_of_given)
    rows["id"] = [rule.id for rule in rules]
    rows["predicate"] = [rule.predicate for rule in rules]
    rows["length"] = [len(rule.description) for rule in rules]
    return rows


def _figures_of_given(goal: Goal, subgroups: Sequence[Subgroup]) -> Columns:
    measure = standard_library().measures[goal.kind.name][goal.kind.default_measure]
    with np.errstate(all="ignore"):  # A given rule may match no row, or every row.
        columns = figures(goal, subgroups)
        columns["quality"] = measure.formula(goal.statistics(subgroups))
    columns["p_value"] = np.where(columns["size"], columns["p_value"], np.nan)
    return columns


def _p_adjusted(workspace: Workspace, rule_set: RuleSet, rows: Rows) -> list[float | None]:
    """Holm's correction knows nothing of a search, so it never serves on the rows searched."""
    rules = rule_set.rules
    studies = {id(rule.study): rule.study for rule in rules if rule.stored.get("origin")}
    fingerprints = {key: study.fingerprint(workspace) for key, study in studies.items()}
    adjusted: list[float | None] = holm(rows["p_value"]).tolist()
    n_fresh = n_lost = 0
    for at, rule in enumerate(rules):
        origin = rule.stored.get("origin")
        is_same = origin and has_fingerprint(origin, fingerprints[id(rule.study)])
        if is_same and _is_as_mined(rule, rows["size"][at], rows["p_value"][at]):
            adjusted[at] = max(rule.stored["p_adjusted"], rows["p_value"][at])
        elif is_same or (origin and rule_set.is_from_mined_rows):
            adjusted[at] = None
            n_lost += 1
        else:
            n_fresh += 1
    if n_lost:
        workspace.note(
            f"p_adjusted is NULL for {counted(n_lost, 'rule')} found by searching these rows: the "
            "mined figure does not carry over, and p_value is too small; evaluate on other rows"
        )
    if n_fresh:
        workspace.note(
            f"p_adjusted is Holm's correction over {counted(len(rules), 'test')}, "
            "which holds only if these rows played no part in choosing the rules"
        )
    return adjusted


def _is_as_mined(rule: Rule, size: int, p_value: float) -> bool:
    """The fingerprint covers only the outcomes, so the rule's own figures have to agree too."""
    stored = rule.stored
    return (
        stored.get("goal") == rule.goal.text
        and stored.get("size") == size
        and None not in (stored.get("p_value"), stored.get("p_adjusted"))
        and math.isclose(stored["p_value"], p_value, rel_tol=1e-6, abs_tol=1e-300)
    )
