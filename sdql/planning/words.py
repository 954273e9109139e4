"""Columns that are text only because of a few words among their numbers, such as '<0.1'."""

from __future__ import annotations

import re
from collections.abc import Mapping, Sequence
from typing import TYPE_CHECKING

from sdql.description import identifier, literal, quote
from sdql.errors import shortened
from sdql.planning.table import Table
from sdql.planning.types import Family
from sdql.workspace import Workspace

if TYPE_CHECKING:
    from sdql.planning.profile import Profile

_SHARE_OF_NUMBERS = 0.8
_FEW_VALUES = 10
_MOST_NOTES = 5
_STARTS_AS_NUMBER = re.compile(r"\s*[-+]?\.?\d")


def stray_words(workspace: Workspace, table: Table, columns: Sequence[str]) -> dict[str, str]:
    """For each of these text columns that is mostly numbers, one of its words, fit to show."""
    if not columns:
        return {}

    def aggregates(column: str) -> list[str]:
        text = f"{quote(column)}::VARCHAR"
        number = f"TRY_CAST({text} AS DOUBLE)"
        word = f'min(CASE WHEN {number} IS NULL THEN {text} COLLATE "binary" END)'
        return [f"count({number})", f"count({text})", word]

    totals = table.totals(workspace, (each for name in columns for each in aggregates(name)))
    figures = zip(columns, totals[0::3], totals[1::3], totals[2::3], strict=True)
    return {
        column: literal(shortened(word))
        for column, n_numbers, n_texts, word in figures
        if word is not None and n_numbers >= _SHARE_OF_NUMBERS * n_texts
    }


def note_stray_words(
    workspace: Workspace, table: Table, profiles: Mapping[str, Profile]
) -> dict[str, str]:
    """Tell of the columns that a user would expect to be binned, and that are not."""
    suspects = [
        column
        for column, profile in profiles.items()
        if table.family(column) is Family.TEXT and _may_be_numbers(profile)
    ]
    words = stray_words(workspace, table, suspects)
    for column, word in list(words.items())[:_MOST_NOTES]:
        workspace.note(
            f"{identifier(column)} holds {word} among its numbers, so it is text and is not "
            f"binned; {conversion(column)}"
        )
    return words


def _may_be_numbers(profile: Profile) -> bool:
    """Spares a scan of the columns that have few values, or whose common values are words."""
    common = [str(value) for cell in profile.attribute.cells for value in cell.values]
    n_words = sum(not _STARTS_AS_NUMBER.match(value) for value in common)
    return profile.n_distinct > _FEW_VALUES and n_words <= max(len(common) / 2, _FEW_VALUES)


def conversion(column: str) -> str:
    name = identifier(column)
    return (
        "to read its numbers, with any word as missing, write "
        f"FROM (SELECT * REPLACE (TRY_CAST({name} AS DOUBLE) AS {name}) FROM …)"
    )
