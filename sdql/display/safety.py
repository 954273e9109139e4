"""Keeps text from the data from steering the terminal or the page that shows it."""

from __future__ import annotations

import re

# Control codes, line separators, and the marks that reorder the text around them.
_CONTROL = re.compile("[\x00-\x1f\x7f-\x9f\u2028-\u202e\u2066-\u2069]")
# An underscore inside a word and a `<` before a space or digit mean nothing, and stay readable.
_MARKDOWN = re.compile(r"[\\`*\[\]|~$]|<(?=[^\s=>\d])|<(?=\S*@)|&(?=[\w#]+;)|\b_+|_+\b")


def printable(text: str) -> str:
    r"""The text on one line, with each control code spelled out.

    >>> print(printable("a\x1b[2J\nb"))
    a\x1b[2J\nb
    """
    if text.isprintable():
        return text
    return _CONTROL.sub(lambda found: found[0].encode("unicode_escape").decode(), text)


def printable_lines(text: str) -> str:
    """As `printable`, for text whose line breaks are meant."""
    return "\n".join(map(printable, text.split("\n")))


def printable_json(text: str) -> str:
    """The same JSON value. JSON itself demands escapes for only some control codes."""
    if text.isprintable():
        return text
    return _CONTROL.sub(lambda found: f"\\u{ord(found[0]):04x}", text)


def markdown_text(text: str) -> str:
    r"""
    >>> print(markdown_text("p_value < 5 | <b>"))
    p_value < 5 \| \<b>
    """
    return _MARKDOWN.sub(lambda found: "\\" + "\\".join(found[0]), printable(text))
