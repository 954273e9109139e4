"""Rules resolved against rows: what EVALUATE, ASSESS, COMPARE, CURVES, PLOT and REPORT start from.

`resolve_rules` takes a statement. `rules_on` takes descriptions, their goals' text and a table.
"""

from __future__ import annotations

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, replace
from typing import Any

from sdql.analysis.covers import index_descriptions
from sdql.analysis.fitting import fit_descriptions
from sdql.analysis.provenance import Provenance, default_bins
from sdql.analysis.stored import StoredRule, in_other_text, read_rules, shown
from sdql.description import Description, predicate
from sdql.errors import Error, Span, listing, pointing_at
from sdql.goals.goal import Goal
from sdql.goals.kinds import KINDS, Kind
from sdql.index.index import Subgroup
from sdql.language import syntax
from sdql.language.parser import parse_goal
from sdql.planning.bins import Bins
from sdql.planning.context import Context
from sdql.planning.study import Study, kind_of, plan_study
from sdql.planning.table import Table, plan_table
from sdql.workspace import Workspace

_NAME_THE_GOAL = "name one, as in FOR SURVIVAL(time, event) or FOR TARGET y = 1"


@dataclass(frozen=True, eq=False)
class Rule:
    """One description under one goal. Rules with the same goal text share a study and an index."""

    position: int  # Among the rules given. A goal of several classes gives it a Rule for each.
    id: int
    description: Description  # In the table's own spelling. `Index.describe` cannot give it.
    goal: Goal
    subgroup: Subgroup  # In `goal.index`.
    study: Study
    stored: Mapping[str, Any]  # See `StoredRule.columns`.

    @property
    def predicate(self) -> str:
        return predicate(self.description)

    @property
    def outcome(self) -> str:
        """The goal with its class, less the baseline and strata."""
        return self.goal.text.removesuffix(self.study.comparison.text)


@dataclass(frozen=True)
class RuleSet:
    rules: Sequence[Rule]
    kind: Kind
    n_first: int = 0  # How many positions come before those of COMPARE's WITH.
    is_from_mined_rows: bool = False  # FROM was left to its default.
    bins: Bins | None = None  # None if there are no rules.


def resolve_rules(
    context: Context, provenance: Provenance, statement: syntax.AboutRules
) -> RuleSet:
    given, columns = read_rules(context, statement.rules)
    n_first, here = len(given), statement.rules.span
    if isinstance(statement, syntax.Compare) and statement.other_rules:
        given += read_rules(context, statement.other_rules)[0]
    if not given:
        context.workspace.note("there are no rules")
        return RuleSet([], _kind_without_rules(statement, columns))

    goals = [None] * len(given) if statement.goal else _stored_goals(given, here)
    table = _table(context, provenance, statement, given)
    rules = rules_on(context.workspace, table, given, goals, statement)
    kinds = {rule.goal.kind.name for rule in rules}
    if len(kinds) > 1:
        raise Error(f"these rules have goals of {listing(sorted(kinds))}", here, _NAME_THE_GOAL)
    _note_empty(context.workspace, rules)
    bins = default_bins(statement, table)
    return RuleSet(rules, rules[0].goal.kind, n_first, statement.source is None, bins)


def rules_on(
    workspace: Workspace,
    table: Table,
    given: Sequence[StoredRule],
    goals: Sequence[str | None],
    statement: syntax.Question,
) -> list[Rule]:
    """Each rule under the goal whose text stands beside it, or under the statement's for None.

    The statement's BASELINE, ADJUST FOR and BIN override those of the text.
    """
    here = statement.rules.span if isinstance(statement, syntax.AboutRules) else statement.span
    descriptions = fit_descriptions(workspace, table, [rule.description for rule in given], here)
    positions: dict[str | None, list[int]] = {}
    for position, text in enumerate(goals):
        positions.setdefault(text, []).append(position)

    rules = []
    for text, some in positions.items():
        with in_other_text(f"the rules' goal, {shown(text or '')}", here):
            question = statement if text is None else _overridden(parse_goal(text), statement)
            study = plan_study(workspace, table, question, default_bins(question, table))
        index, subgroups = index_descriptions(workspace, study, [descriptions[at] for at in some])
        asked = study.goals(index)
        for at, subgroup in zip(some, subgroups, strict=True):
            own = given[at]
            under_each = [
                Rule(at, own.id, descriptions[at], goal, subgroup, study, own.columns)
                for goal in asked
            ]
            rules += [rule for rule in under_each if _has_own_class(rule)] or under_each
    return sorted(rules, key=lambda rule: rule.position)


def _has_own_class(rule: Rule) -> bool:
    return str(rule.stored.get("goal")).startswith(f"{rule.outcome} BASELINE ")


def _overridden(stored: syntax.Question, statement: syntax.Question) -> syntax.Question:
    def column(clause: syntax.Bin) -> str | None:
        return clause.column.text.lower() if isinstance(clause.column, syntax.Name) else None

    binned_anew = set(map(column, statement.bins))
    kept = () if statement.adjust else (c for c in stored.bins if column(c) not in binned_anew)
    return replace(
        stored,
        baseline=statement.baseline or stored.baseline,
        adjust=statement.adjust or stored.adjust,
        bins=(*kept, *statement.bins),
    )


def _stored_goals(given: Sequence[StoredRule], here: Span) -> Sequence[str | None]:
    """Rules without a goal, such as typed ones, take the one that all the others share."""
    goals = [rule.columns.get("goal") for rule in given]
    known = set(goals) - {None}
    if len(known) == 1:
        return [*known] * len(goals)
    if None in goals:
        raise Error(f"rule {given[goals.index(None)].id} has no goal", here, _NAME_THE_GOAL)
    return goals


def _kind_without_rules(statement: syntax.AboutRules, columns: Sequence[str]) -> Kind:
    """An empty result of MINE still has its goal's columns."""
    if statement.goal:
        return kind_of(statement.goal)
    for kind in KINDS.values():
        if kind.columns.keys() <= set(columns):
            return kind
    raise Error("there are no rules, and so no goal", statement.rules.span, _NAME_THE_GOAL)


def _table(
    context: Context,
    provenance: Provenance,
    statement: syntax.AboutRules,
    given: Sequence[StoredRule],
) -> Table:
    if statement.source:
        return plan_table(context, statement.source, statement.where, statement.span)
    origins = dict.fromkeys(origin for rule in given if (origin := rule.columns.get("origin")))
    table = provenance.mined_rows(context, origins, statement.rules.span)
    if not statement.where:
        return table
    where = statement.where
    narrowed = table.filtered(f"({context.resolve(where)})")
    with pointing_at(where.span):
        context.workspace.schema(narrowed.sql)
    return replace(narrowed, text=f"FROM ({table.text}) WHERE {context.as_typed(where.span)}")


def _note_empty(workspace: Workspace, rules: Sequence[Rule]) -> None:
    ids = dict.fromkeys(str(r.id) for r in rules if not r.goal.index.sizes([r.subgroup])[0])
    if ids:
        workspace.note(f"no row matches rule{'s' * (len(ids) > 1)} {listing(ids, most=6)}")
