"""Breaks text into lines, by the cells that it takes on a terminal."""

from __future__ import annotations

import re
from collections.abc import Iterable

import wcwidth

# Both step over quoted text. A plan lists a column's bins with bars between them.
_CONDITION = re.compile(r"""(?>'[^']*'|"[^"]*"|.)+?(?:(?= AND )|$)""")
_BIN = re.compile(r"""(?>'[^']*'|"[^"]*"|.)+?(?: \|(?= )|$)""")


def cells_wide(text: str) -> int:
    return len(text) if text.isascii() else wcwidth.width(text)


def wrapped(text: str, width: int, indent: str = "") -> list[str]:
    if cells_wide(text) <= width:
        return [text]
    width = max(width, len(indent) + 2)
    return wcwidth.wrap(text, width, subsequent_indent=indent, break_on_hyphens=False) or [""]


def packed(pieces: Iterable[str], width: int) -> list[str]:
    """As many whole pieces on each line as fit, and at least one."""
    lines = [""]
    for piece in pieces:
        if cells_wide(lines[-1] + piece) <= width or not lines[-1]:
            lines[-1] += piece
        else:
            lines.append(piece.lstrip())
    return lines


def conditions(text: str) -> list[str]:
    """The pieces of a predicate or a list of bins that read best unbroken."""
    bins = _BIN.findall(text)
    return bins if bins[1:] else _CONDITION.findall(text)


def wrapped_between_conditions(text: str, width: int) -> list[str]:
    """
    >>> wrapped_between_conditions("a < 1 AND b = 'x AND y' AND c = 2", 22)
    ['a < 1', "AND b = 'x AND y'", 'AND c = 2']
    """
    lines = packed(conditions(text), width)
    indent = "  " if lines[1:] else ""
    return [part for line in lines for part in wrapped(line, width, indent)]
