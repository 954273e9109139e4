"""Fits a view's columns into lines of a given width."""

from __future__ import annotations

import re
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, replace
from itertools import zip_longest

import wcwidth

from sdql.display.view import SKIPPED, Column, View
from sdql.display.wrapping import (
    cells_wide,
    conditions,
    packed,
    wrapped,
    wrapped_between_conditions,
)

_GAP = "  "
_NARROWEST_TEXT = 14
_NARROWEST_PREDICATE = 22
_LONGEST_UNBROKEN = 36
_LONGEST_WHOLE_NAME = 12
_MOST_RECORDS = 3
_MOST_LINES_BENEATH = 3
# Long text is cut once a table's rows would take about this many lines.
_LINES_FOR_TEXT = 120


@dataclass(frozen=True)
class Layout:
    header: list[str]
    body: list[str]
    shown: list[Column]
    width: int


def _cell_lines(column: Column, text: str, width: int, most_lines: int | None) -> list[str]:
    if cells_wide(text) <= width:
        return [text]
    if column.is_predicate or most_lines is None:
        return wrapped_between_conditions(text, width)
    lines = wrapped(text[: 2 * width * (most_lines + 1)], width)
    if len(lines) > most_lines:
        lines[most_lines - 1 :] = [wcwidth.clip(lines[most_lines - 1], 0, width - 1) + "…"]
    return lines


def _line(columns: Sequence[Column], texts: Sequence[str], widths: Sequence[int]) -> str:
    padded = []
    for column, text, width in zip(columns, texts, widths, strict=True):
        padding = " " * (width - cells_wide(text))
        padded.append(padding + text if column.is_number else text + padding)
    return _GAP.join(padded).rstrip()


def _row_lines(
    columns: Sequence[Column], row: Sequence[str], widths: Sequence[int], most_lines: int | None
) -> Iterator[str]:
    cells = [
        _cell_lines(column, text, width, most_lines)
        for column, text, width in zip(columns, row, widths, strict=True)
    ]
    for texts in zip_longest(*cells, fillvalue=""):
        yield _line(columns, texts, widths)


def _name_lines(name: str, width: int) -> list[str]:
    """
    >>> _name_lines("model_p_value", 12)
    ['model_p_', 'value']
    """
    lines = packed(re.split(r"(?<=[_ ])", name), width)
    return [part for line in lines for part in wrapped(line, max(width, _LONGEST_UNBROKEN))]


def _header(columns: Sequence[Column], widths: Sequence[int]) -> list[str]:
    names = [_name_lines(column.name, width) for column, width in zip(columns, widths, strict=True)]
    return [_line(columns, texts, widths) for texts in zip_longest(*names, fillvalue="")]


def _natural_width(column: Column) -> int:
    return max(map(cells_wide, [column.name, *column.cells]))


def _least_width(column: Column) -> int:
    name = max(map(cells_wide, _name_lines(column.name, _LONGEST_WHOLE_NAME)))
    cells = max(map(cells_wide, column.cells), default=0)
    if column.is_predicate:
        pieces = (piece.strip() for cell in column.cells for piece in conditions(cell))
        longest = max(map(cells_wide, pieces), default=0)
        cells = min(cells, max(_NARROWEST_PREDICATE, min(longest, _LONGEST_UNBROKEN)))
    elif column.may_wrap and cells > _NARROWEST_TEXT + 5:  # A timestamp is not worth breaking.
        cells = _NARROWEST_TEXT
    return max(name, cells)


def _total(widths: Sequence[int]) -> int:
    return sum(widths) + len(_GAP) * (len(widths) - 1)


def _fitting(columns: Sequence[Column], expendable: Sequence[Column], room: int) -> list[Column]:
    """The columns that remain once enough have given way, or all that may have."""
    widths = {column: _least_width(column) for column in columns}
    excess = _total(list(widths.values())) - room
    for column in expendable:
        if excess > 0 and column in widths:
            excess -= widths.pop(column) + len(_GAP)
    return list(widths)


def _widths(columns: Sequence[Column], room: int) -> list[int]:
    """Each column's least width. What is left over goes to the narrowest that can use it."""
    natural = list(map(_natural_width, columns))
    if _total(natural) <= room:
        return natural
    widths = list(map(_least_width, columns))
    for _ in range(room - _total(widths)):
        wanting = [at for at, width in enumerate(widths) if width < natural[at]]
        widths[min(wanting, key=widths.__getitem__)] += 1
    return widths


def _grid(columns: list[Column], room: int, most_lines: int | None) -> Layout:
    widths = _widths(columns, room)
    header = _header(columns, widths)
    rows = zip(*(column.cells for column in columns), strict=True)
    body = [line for row in rows for line in _row_lines(columns, row, widths, most_lines)]
    return Layout(header, body, columns, _total(widths))


def _rules(view: View) -> list[tuple[Column, Column]]:
    """Each predicate column with its id column. COMPARE has two such pairs."""
    by_name = {column.name: column for column in view.columns}
    ids = {column: column.name.replace("predicate", "id") for column in view.columns}
    return [(by_name[name], c) for c, name in ids.items() if c.is_predicate and name in by_name]


def _stacked(view: View, room: int) -> Layout:
    """Each predicate across the page, and the row's figures on the line beneath."""
    rules = _rules(view)
    above = [column for rule in rules for column in rule]
    margin = max(_natural_width(number) for number, _ in rules)
    indent = " " * margin + _GAP
    room -= len(indent)
    figures = _fitting([c for c in view.columns if c not in above], view.expendable, room)
    widths = _widths(figures, room)

    header = [_line(rule, [column.name for column in rule], [margin, 0]) for rule in rules]
    header += [indent + line for line in _header(figures, widths)]
    body: list[str] = []
    last_said: list[list[str]] = []
    for row, first in enumerate(above[0].cells):
        if first == SKIPPED:
            body.append(SKIPPED.rjust(margin))
            last_said = []
            continue
        said = [[column.cells[row] for column in rule] for rule in rules]
        if said != last_said:  # The points of one curve share a heading.
            for rule, texts in zip(rules, said, strict=True):
                body += _row_lines(rule, texts, [margin, room], None)
        last_said = said
        texts = [column.cells[row] for column in figures]
        body += [indent + line for line in _row_lines(figures, texts, widths, _MOST_LINES_BENEATH)]
    return Layout(header, body, above + figures, max(map(cells_wide, header + body)))


def _records(view: View, room: int) -> Layout:
    """A few rows of many columns, turned on their side."""
    names = Column("column", [column.name for column in view.columns], False, (), False)
    values = [
        Column(f"row {row + 1}", [column.cells[row] for column in view.columns], False, ())
        for row in range(view.n_rows)
    ]
    has_predicate = any(column.is_predicate for column in view.columns)
    turned = _grid([names, *values], room, None if has_predicate else 10)
    return replace(turned, shown=view.columns)


def lay_out(view: View, room: int, *, may_cut: bool) -> Layout:
    """Text wraps before any column is left out. Predicates wrap too, and are never cut."""
    if _rules(view) and _total(list(map(_least_width, view.columns))) > room:
        return _stacked(view, room)
    columns = _fitting(view.columns, view.expendable, room)
    if len(columns) < len(view.columns) <= _LINES_FOR_TEXT and 0 < view.n_rows <= _MOST_RECORDS:
        return _records(view, room)
    most_lines = max(2, _LINES_FOR_TEXT // max(1, view.n_rows - view.n_skipped))
    return _grid(columns, room, most_lines if may_cut else None)
