"""BY, EXCLUDE and FIX: which columns may describe a subgroup, and which are skipped."""

from __future__ import annotations

import re
from collections import defaultdict
from collections.abc import Mapping

from sdql.description import identifier
from sdql.errors import Error, listing
from sdql.index.attribute import Attribute
from sdql.index.memory import Footprint
from sdql.language import syntax
from sdql.planning.bins import Bins
from sdql.planning.copies import near_copies
from sdql.planning.goals.plan import simple_column
from sdql.planning.profile import Profile, profile_columns
from sdql.planning.study import Study
from sdql.planning.types import Family
from sdql.planning.words import note_stray_words
from sdql.workspace import Workspace

_IDENTIFIER_NAME = re.compile(
    r"(?i:(^|[\W_])(id|key|index|idx|row|rownames?|rowid|unnamed)(\d*$|[\W_])|^(pat|subj)id$)"
    r"|[a-z](Id|ID)$"
)
_IDENTIFIER = "nearly every value differs, as in an identifier"
_NUMBERS_AS_TEXT = "numbers stored as text"
# With fewer rows than this, any column may have a different value in each.
_FEWEST_TO_JUDGE = 20


def plan_columns(
    workspace: Workspace, study: Study, mine: syntax.Mine, bins: Bins
) -> list[Attribute]:
    """The attributes, in the table's order."""
    table = study.table
    named = table.columns(mine.by) if isinstance(mine.by, tuple) else {}
    fixed, excluded = table.columns(mine.fix), table.columns(mine.exclude)
    barred = dict.fromkeys(excluded, "in EXCLUDE")
    barred |= {attribute.name: "in ADJUST FOR" for attribute in study.strata}
    barred |= dict.fromkeys(study.goal.columns, "part of the goal")
    asked_for = named | fixed
    for column, name in asked_for.items():
        simple_column(table, name)
        if column in barred:
            message = f'"{column}" is {barred[column]}, so it cannot describe a subgroup'
            raise Error(message, name.span, "take it out of one of the two")

    offered = [c for c in table.types if c not in barred and (not named or c in asked_for)]
    nested = [column for column in offered if table.family(column) is Family.NESTED]
    simple = [column for column in offered if table.family(column) is not Family.NESTED]
    table.check_memory(workspace, Footprint(study.goal.n_rows, len(simple), 0, study.n_outcomes))
    profiles = profile_columns(workspace, table, study.goal.n_rows, simple, bins)
    unusable = dict.fromkeys(nested, "no type that SDQL can compare") | _unusable(profiles)
    for column in filter(unusable.__contains__, fixed):
        message = f'"{column}" cannot be fixed: it has {unusable[column]}'
        raise Error(message, fixed[column].span, "take it out of FIX")

    judged = [c for c in simple if c not in asked_for and not isinstance(mine.by, syntax.Every)]
    doubtful = _doubtful(workspace, study, {column: profiles[column] for column in judged})
    worded = note_stray_words(workspace, table, profiles)
    doubtful |= {column: _NUMBERS_AS_TEXT for column in doubtful if column in worded}
    unusable = {column: reason for column, reason in unusable.items() if column not in doubtful}
    _note_skipped(workspace, unusable, "")
    _note_skipped(workspace, doubtful, "; BY * would keep {}")
    attributes = [profiles[c].attribute for c in simple if c not in unusable and c not in doubtful]
    if not attributes:
        hint = (
            "name the columns to use with BY" if doubtful else "the table needs another that varies"
        )
        raise Error("no column is left to describe subgroups with", mine.span, hint)
    if crowded := [identifier(attribute.name) for attribute in attributes if attribute.has_rest]:
        workspace.note(f"searched only the commonest values of {listing(crowded)}")
    return attributes


def _unusable(profiles: Mapping[str, Profile]) -> dict[str, str]:
    return {
        column: "one value only" if profile.is_constant else "no value that is common enough"
        for column, profile in profiles.items()
        if profile.is_constant or not profile.attribute.cells
    }


def _doubtful(
    workspace: Workspace, study: Study, profiles: Mapping[str, Profile]
) -> dict[str, str]:
    """The columns that could describe a subgroup, but not one that anybody wants."""
    reasons = {
        column: reason
        for column, profile in profiles.items()
        if (reason := _reason_to_doubt(profile, study.table.family(column)))
    }
    numbers = [
        column
        for column, profile in profiles.items()
        if study.table.family(column).is_number and column not in reasons and profile.n_distinct > 5
    ]
    for outcome in study.goal.measured:
        copies = near_copies(workspace, study.table, study.goal.n_rows, outcome, numbers)
        reasons |= dict.fromkeys(copies, f"a near copy of {identifier(outcome)}")
    return reasons


def _reason_to_doubt(profile: Profile, family: Family) -> str | None:
    if profile.n_present < _FEWEST_TO_JUDGE:
        return None
    uniqueness = profile.n_distinct / profile.n_present
    if family in (Family.TEXT, Family.OTHER):
        if uniqueness > 0.5 and profile.mean_length > 40:
            return "free text"
        return _IDENTIFIER if uniqueness > 0.9 else None
    if family is not Family.INTEGER or uniqueness <= 0.9:
        return None
    if _IDENTIFIER_NAME.search(profile.attribute.name):
        return _IDENTIFIER
    spanned = profile.n_integers_spanned
    return (
        "a row number"
        if uniqueness == 1 and spanned and spanned <= 1.25 * profile.n_present
        else None
    )


def _note_skipped(workspace: Workspace, reasons: Mapping[str, str], ending: str) -> None:
    by_reason: dict[str, list[str]] = defaultdict(list)
    for column, reason in reasons.items():
        by_reason[reason].append(identifier(column))
    for reason, columns in by_reason.items():
        them = "them" if columns[1:] else "it"
        workspace.note(f"skipped {listing(columns, most=6)}: {reason}{ending.format(them)}")
