"""How alike two rules are: in their descriptions, in their rows and in their outcomes."""

from __future__ import annotations

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np
from numpy.typing import NDArray

from sdql.analysis.covers import in_groups, index_descriptions, signature_sql
from sdql.analysis.fitting import by_column
from sdql.analysis.rules import Rule, RuleSet
from sdql.arrays import Floats, Ints
from sdql.description import Condition, Interval, quote
from sdql.errors import Error
from sdql.goals import kinds
from sdql.goals.goal import z_scores
from sdql.goals.risk import log_rank
from sdql.goals.survival import Survival
from sdql.goals.tails import log_normal_p, log_student_p
from sdql.index.index import Index, as_matrix
from sdql.planning.bins import Bins
from sdql.planning.profile import profile_columns
from sdql.planning.study import Study
from sdql.workspace import Workspace

ALPHA = 0.05
MOST_PAIRED = 2_000

_BATCH_COUNTS = 1 << 22  # Of life tables.


@dataclass(frozen=True)
class Pairs:
    """Rules in one index. Each measure is a matrix with a row and a column for every rule."""

    workspace: Workspace
    rules: Sequence[Rule]
    bins: Bins
    index: Index
    subgroups: Ints

    @classmethod
    def of(cls, workspace: Workspace, rule_set: RuleSet) -> Pairs:
        rules, first = rule_set.rules, rule_set.rules[0]
        assert rule_set.bins is not None
        _check_comparable(rules)
        index, subgroups = first.goal.index, [rule.subgroup for rule in rules]
        if any(rule.goal.index is not index for rule in rules):
            descriptions = [rule.description for rule in rules]
            index, subgroups = index_descriptions(workspace, first.study, descriptions)
        return cls(workspace, rules, rule_set.bins, index, as_matrix(subgroups))

    def shared_rows(self) -> Ints:
        shared = np.zeros((len(self.rules),) * 2, np.int64)
        for at, subgroup in enumerate(self.subgroups):
            self.workspace.report("comparing rows", at / len(shared))
            later = self.subgroups[at:]
            both = np.hstack([later, np.broadcast_to(subgroup, later.shape)])
            shared[at, at:] = shared[at:, at] = self.index.sizes(both)
        return shared

    def shared_items(self) -> Floats:
        shared = np.zeros((len(self.rules),) * 2)
        for column, conditions in by_column(rule.description for rule in self.rules).items():
            number_of = {condition.sql(): number for number, condition in enumerate(conditions)}
            users, numbers = zip(
                *(
                    (at, number_of[condition.sql()])
                    for at, rule in enumerate(self.rules)
                    for condition in rule.description
                    if condition.column == column
                ),
                strict=True,
            )
            among = _shared_items(self.workspace, self.rules[0].study, self.bins, conditions)
            shared[np.ix_(users, users)] += among[np.ix_(numbers, numbers)]
        return shared

    def model_p_values(self) -> Floats:
        """A test of one rule's outcomes against another's, with shared rows on both sides."""
        kind = self.rules[0].goal.kind
        if kind is kinds.SURVIVAL:
            log_p = self._log_rank()
        elif kind is kinds.TARGET:
            log_p = _two_shares(*self._statistics("size", "positives"))
        elif kind is kinds.MEAN:
            log_p = _welch(*self._statistics("size", "mean", "std"))
        else:
            log_p = np.full((len(self.rules),) * 2, np.nan)
        _, outcomes = np.unique([rule.outcome for rule in self.rules], return_inverse=True)
        has_rows = self.index.sizes(self.subgroups) > 0
        is_defined = np.equal.outer(outcomes, outcomes) & np.outer(has_rows, has_rows)
        return np.where(is_defined, np.exp(log_p), np.nan)

    def _statistics(self, *names: str) -> list[Floats]:
        each = [rule.goal.statistics([rule.subgroup]) for rule in self.rules]
        return [np.concatenate([statistics[name] for statistics in each]) for name in names]

    def _log_rank(self) -> Floats:
        [goal] = self.rules[0].study.goals(self.index)
        assert isinstance(goal, Survival)
        n_rules, step = len(self.rules), max(1, _BATCH_COUNTS // len(goal.times))
        scores = np.zeros((n_rules, n_rules))
        for start in range(0, n_rules, step):
            tables = goal.life_tables(self.subgroups[start : start + step])
            for at in range(start, n_rules):
                self.workspace.report("comparing curves", start / n_rules)
                excess, variance = log_rank(tables, goal.life_tables(self.subgroups[[at]]).row(0))
                block = z_scores({"excess": excess, "variance": variance})
                scores[at, start : start + step] = scores[start : start + step, at] = block
        return log_normal_p(scores.ravel()).reshape(scores.shape)


def overlaps(shared: NDArray[Any]) -> Floats:
    """What two share, as a part of the smaller. The diagonal holds what each one has."""
    own = np.diag(shared)
    with np.errstate(invalid="ignore"):
        parts: Floats = shared / np.minimum.outer(own, own)
    return parts


def _check_comparable(rules: Sequence[Rule]) -> None:
    if len({rule.position for rule in rules}) < len(rules):
        raise Error(
            "each rule needs one class or column here, and the goal has several",
            hint=f"name one, as in FOR {rules[0].outcome}",
        )
    if len(rules) > MOST_PAIRED:
        raise Error(
            f"there are {len(rules):,} rules, and at most {MOST_PAIRED:,} can be compared in pairs",
            hint="choose some with (FROM … WHERE …)",
        )
    first = rules[0]
    for rule in rules:
        has_other_curves = isinstance(rule.goal, Survival) and (
            (rule.outcome, rule.study.strata) != (first.outcome, first.study.strata)
        )
        if has_other_curves or rule.study.table.sql != first.study.table.sql:
            raise Error(
                f"rules for {first.goal.text} and for {rule.goal.text} cannot be compared",
                hint="name one goal for all with FOR",
            )


def _shared_items(
    workspace: Workspace, study: Study, bins: Bins, conditions: Sequence[Condition]
) -> Floats:
    """Condition × condition, on one column.

    An item is a value that occurs. Where a rule puts a range on a binned column it is a bin, and
    a bound inside a bin parts it in two, so that disjoint ranges never share an item.
    """
    column = conditions[0].column
    item = f"row({quote(column)})"  # So that NULL counts as a value.
    if any(interval != Interval() for each in conditions for interval in each.intervals):
        profiles = profile_columns(workspace, study.table, study.goal.n_rows, [column], bins)
        if (attribute := profiles[column].attribute).is_binned:
            item = attribute.code_sql()
    groups = in_groups(conditions)
    signatures = ", ".join(
        f"{signature_sql(group)} AS __sdql_{n}" for n, group in enumerate(groups)
    )
    n_items, *found = workspace.arrays(
        f"SELECT count(DISTINCT {item}) AS n, {signatures} FROM {study.table.sql} GROUP BY ALL"
    )
    pairs = zip(groups, found, strict=True)
    meets = np.array([bits >> k & 1 for group, bits in pairs for k in range(len(group))], float)
    shared: Floats = (meets * n_items) @ meets.T
    return shared


def _two_shares(sizes: Floats, positives: Floats) -> Floats:
    """Pearson's test, as the log of p."""
    with np.errstate(all="ignore"):
        pooled = np.add.outer(positives, positives) / np.add.outer(sizes, sizes)
        gaps = np.subtract.outer(positives / sizes, positives / sizes)
        variances = pooled * (1 - pooled) * np.add.outer(1 / sizes, 1 / sizes)
    scores = z_scores({"excess": gaps, "variance": variances})
    return log_normal_p(scores.ravel()).reshape(scores.shape)


def _welch(sizes: Floats, means: Floats, deviations: Floats) -> Floats:
    """As the log of p."""
    with np.errstate(all="ignore"):
        own = deviations**2 / sizes
        variances = np.add.outer(own, own)
        degrees = variances**2 / np.add.outer(own**2 / (sizes - 1), own**2 / (sizes - 1))
        scores = np.subtract.outer(means, means) / np.sqrt(variances)
    return log_student_p(scores.ravel(), degrees.ravel()).reshape(scores.shape)
