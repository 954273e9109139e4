"""VALIDATE HOLDOUT and ON: how the subgroups fare on rows that the search never saw."""

from __future__ import annotations

from collections.abc import Sequence
from dataclasses import replace
from itertools import compress

import numpy as np

from sdql.analysis.evaluate import rule_figures
from sdql.analysis.holm import holm
from sdql.analysis.results import Rows, by_goal
from sdql.analysis.rules import rules_on
from sdql.analysis.stored import StoredRule
from sdql.arrays import Floats
from sdql.description import predicate
from sdql.errors import Error, listing
from sdql.goals.goal import Columns, Goal, z_scores
from sdql.goals.risk import Z_95
from sdql.index.index import Subgroup, Subgroups
from sdql.language import syntax
from sdql.methods.search import Finding
from sdql.planning.validation import OnOtherRows
from sdql.workspace import Workspace

ALPHA = 0.05


def figures_on_other_rows(
    workspace: Workspace, other: OnOtherRows, findings: Sequence[Finding]
) -> Rows:
    quiet = replace(workspace, notes=[])

    def columns_of(goal: Goal, subgroups: Sequence[Subgroup]) -> Columns:
        figures = _test(quiet, other, goal, subgroups)
        shares = np.array(figures["size"]) / goal.index.sizes(subgroups)
        tested = {f"test_{name}": values for name, values in figures.items()}
        return tested | {"z": _z_scores(goal, subgroups), "share": shares}

    rows = by_goal(findings, columns_of)
    mined_z, test_z, shares = (np.array(rows[name], float) for name in ("z", "test_z", "share"))
    expected_z = np.abs(mined_z) * np.sqrt(shares)
    p_values = np.array(rows["test_p_value"], float)
    confirmed = (holm(p_values) <= ALPHA) & (mined_z * test_z > 0)
    rows["confirmed"] = confirmed.tolist()
    for note in [] if other.is_held_out else quiet.notes:
        if note not in workspace.notes:
            workspace.note(f"in the test rows: {note}")
    # Even with the whole effect that was mined, these would more likely fail than pass.
    if too_few := list(compress(range(1, len(findings) + 1), ~confirmed & (expected_z < Z_95))):
        workspace.note(
            f"the test rows are too few to tell for subgroup{'s' * (len(too_few) > 1)} "
            f"{listing(map(str, too_few), most=6)}: there, unconfirmed does not mean refuted"
        )
    return rows


def _z_scores(goal: Goal, subgroups: Subgroups) -> Floats:
    statistics = goal.statistics(subgroups)
    z = z_scores(statistics)
    return np.where(z == 0, np.sign(statistics["excess"]), z)


def _test(
    workspace: Workspace, other: OnOtherRows, goal: Goal, subgroups: Sequence[Subgroup]
) -> Columns:
    descriptions = [goal.index.describe(subgroup) for subgroup in subgroups]
    given = [StoredRule(number, each, {}) for number, each in enumerate(descriptions, 1)]
    goals = [goal.text] * len(given)
    try:
        rules = rules_on(workspace, other.table, given, goals, syntax.Question(other.span))
    except Error:
        if not other.is_held_out:
            raise
        # The rows held out have no event, or none of a rare class, so there is nothing to test.
        counts = ", ".join(f"count_if(({predicate(each)}) IS TRUE)" for each in descriptions)
        [sizes] = workspace.rows(f"SELECT {counts} FROM {other.table.sql}")
        return {"size": sizes}
    z = _z_scores(rules[0].goal, [rule.subgroup for rule in rules])
    return {**rule_figures(rules), "z": z}
