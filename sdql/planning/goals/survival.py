"""SURVIVAL: finds the time and the event, and refuses to guess what an event's codes mean."""

from __future__ import annotations

import math
import re
from collections.abc import Sequence
from dataclasses import dataclass
from typing import NamedTuple

from sdql.description import Condition, identifier, literals, quote
from sdql.errors import Error, counted, listing, shortened
from sdql.goals import kinds
from sdql.goals.survival import Survival
from sdql.index.index import Index
from sdql.language import syntax
from sdql.planning.goals.plan import (
    NO,
    YES,
    Comparison,
    GoalPlan,
    commonest_values,
    flag_text,
    for_column,
    is_known,
    matches,
    no_rows,
    number_column,
    simple_column,
    values_text,
)
from sdql.planning.table import Table
from sdql.workspace import Workspace

# Compared in lower case, with nothing but letters.
_TIME_NAMES = frozenset(
    {"t", "time", "times", "duration", "survival", "survivaltime", "survtime", "stime", "futime"}
    | {"followup", "followuptime", "lenfol", "timetoevent", "eventtime", "tte", "tenure"}
    | {"ostime", "osmonths", "osdays", "survivalmonths", "survivaldays"}
)
_EVENT_NAMES = frozenset(
    {"e", "event", "events", "status", "survivalstatus", "survstatus", "fustat", "fstat", "delta"}
    | {"dead", "death", "died", "deceased", "observed", "eventobserved", "deathevent", "failure"}
    | {"osstatus", "osevent", "churn", "churned"}
)
_MOST_CODES = 1000
_MOST_LISTED = 30


@dataclass(frozen=True)
class SurvivalPlan(GoalPlan):
    kind = kinds.SURVIVAL

    @property
    def measured(self) -> Sequence[str]:
        return self.columns[:1]

    def goals(self, index: Index, comparison: Comparison) -> list[Survival]:
        return [Survival(index, self.text + comparison.text, comparison.baseline)]


class _Code(NamedTuple):
    """The rows with one value of the event column."""

    text: str | None
    is_event: bool
    n_rows: int
    n_timed: int
    earliest: float | None
    latest: float | None


def plan_survival(workspace: Workspace, table: Table, goal: syntax.Survival) -> SurvivalPlan:
    time_name, choice = goal.time, goal.event
    if not time_name or not choice:
        time_name = _usual_column(table, _TIME_NAMES, "time", goal)
        choice = syntax.Choice(goal.span, _usual_column(table, _EVENT_NAMES, "event", goal))
        workspace.note(f"took {time_name.text} as the time and {choice.column.text} as the event")
    time = number_column(workspace, table, time_name, "a survival time")
    event = simple_column(table, choice.column)
    if time == event:
        raise Error("the time and the event are the same column", goal.span, "name two columns")

    named = choice.condition and for_column(choice.condition, table, event)
    is_event = matches(workspace, table, choice, named) if named else _is_yes(table, event)
    timed, known = is_known(table, time), is_known(table, event)
    query = f"""
        SELECT min(CASE WHEN {known} THEN {quote(event)}::VARCHAR COLLATE "binary" END),
               {is_event}, count(*),
               count(CASE WHEN {timed} THEN 1 END),
               min(CASE WHEN {timed} THEN {quote(time)}::DOUBLE END),
               max(CASE WHEN {timed} THEN {quote(time)}::DOUBLE END), hash({quote(event)})
        FROM {table.sql} GROUP BY {quote(event)}, 2 LIMIT {_MOST_CODES + 1}"""
    combination = "min(#1), #2, sum(#3), sum(#4), min(#5), max(#6), #7"
    rows = table.combined(workspace, query, combination, "GROUP BY ALL")
    codes = [_Code(*row[:-1]) for row in rows]
    kept = [code for code in codes if code.text is not None and code.n_timed]
    if len(codes) > (most := _MOST_CODES if named else _MOST_LISTED):
        hint = "the time comes first, then the column that says whether it ended in an event"
        raise Error(f'"{event}" has over {most:,} values, too many for an event', choice.span, hint)
    if not kept:
        raise no_rows(goal, len(codes), [time, event])
    _check_times(kept, time, time_name)
    _check_events(workspace, table, kept, (time, event), choice, named)
    _note_left_out(workspace, codes, time, event)

    return SurvivalPlan(
        text=f"SURVIVAL({identifier(time)}, {named.sql() if named else identifier(event)})",
        columns=(time, event),
        table=table
        if len(kept) == len(codes) and _all_timed(codes)
        else table.filtered(f"{timed} AND {known}"),
        n_rows=sum(code.n_timed for code in kept),
        outcome=(f"{quote(time)}::DOUBLE", f"(NOT {is_event})::UTINYINT"),
    )


def _all_timed(codes: Sequence[_Code]) -> bool:
    return all(code.n_timed == code.n_rows for code in codes)


def _letters(name: str) -> str:
    return re.sub(r"[\W_]", "", name.lower())


def _usual_column(table: Table, names: frozenset[str], role: str, goal: syntax.Node) -> syntax.Name:
    found = [column for column in table.types if _letters(column) in names]
    if len(found) == 1:
        return syntax.Name(goal.span, found[0])
    hint = "name both, as in SURVIVAL(time, event)"
    if found:
        raise Error(f"{listing(found, 'or')} could be the {role}", goal.span, hint)
    censoring = [column for column in table.types if _letters(column).startswith("cens")]
    if role == "event" and censoring:
        name = identifier(censoring[0])
        hint = (
            f"files use a name like {name} both ways round, so say which value is the event: "
            f"SURVIVAL(time, {name} = 1) or SURVIVAL(time, {name} = 0)"
        )
    else:
        hint += f"; the columns are {listing(table.types)}"
    raise Error(f"no column has a usual name for the {role}", goal.span, hint)


def _is_yes(table: Table, event: str) -> str:
    if table.family(event).is_number:
        return f"({quote(event)} = 1)"
    if table.types[event] == "BOOLEAN":
        return quote(event)
    return f"(lower({quote(event)}::VARCHAR) IN ({literals(YES)}))"


def _check_times(codes: Sequence[_Code], time: str, name: syntax.Name) -> None:
    earliest, latest = (
        min(code.earliest or 0 for code in codes),
        max(code.latest or 0 for code in codes),
    )
    if earliest < 0:
        hint = f"correct it, or leave such rows out: WHERE {identifier(time)} >= 0"
        raise Error(f'"{time}" holds a negative time, {earliest:g}', name.span, hint)
    if math.isinf(latest):
        hint = "give the time last seen, as censored"
        raise Error(f'"{time}" holds an infinite time', name.span, hint)


def _check_events(
    workspace: Workspace,
    table: Table,
    codes: Sequence[_Code],
    columns: tuple[str, str],
    choice: syntax.Choice,
    named: Condition | None,
) -> None:
    time, event = map(identifier, columns)
    censored = sorted(str(code.text) for code in codes if not code.is_event)
    unclear = not named and not all(flag_text(text) in NO for text in censored)
    if unclear or len(censored) == len(codes):
        holds = values_text(commonest_values(workspace, table, columns[1]))
        fault = "cannot tell which value means an event" if unclear else "no row has an event"
        hint = f"say which: SURVIVAL({time}, {event} = …), or {event} IN (…) for several"
        if len(codes) == 1:
            hint = "check the column and any WHERE"
        raise Error(f"{fault}: {event} holds {holds}", choice.span, hint)
    if named and len(censored) > 1:
        workspace.note(
            f"{event} values {listing(map(shortened, censored))} count as censored, "
            "so results are cause-specific"
        )
    if named and len(named.values) > len(codes) - len(censored):
        workspace.note(f"not every value in {named.sql()} occurs: check the spelling")
    if not named and _letters(event).startswith("cens"):
        workspace.note(f"{event} is read as 1 for an event; if 1 is censored, write {event} = 0")


def _note_left_out(workspace: Workspace, codes: Sequence[_Code], time: str, event: str) -> None:
    parts, shares = [], []
    for is_event, noun in ((True, "event"), (False, "censored row")):
        side = [code for code in codes if code.text is not None and code.is_event == is_event]
        n_rows = sum(code.n_rows for code in side)
        n_lost = n_rows - sum(code.n_timed for code in side)
        parts.append(counted(n_lost, noun))
        shares.append(n_lost / max(n_rows, 1))
    if any(shares):
        lopsided = max(shares) > max(2 * min(shares), min(shares) + 0.05)
        warning = (
            f": {shares[0]:.0%} against {shares[1]:.0%}, a lopsided loss that biases the curves"
        )
        workspace.note(f"left out {listing(parts)} with no {time}{warning * lopsided}")
    if n_unknown := sum(code.n_rows for code in codes if code.text is None):
        workspace.note(f"left out {counted(n_unknown, 'row')} where {event} is missing")
