"""The one error that users see, and the place in their text that it points at."""

from __future__ import annotations

import difflib
import re
from collections.abc import Iterable, Iterator
from contextlib import contextmanager
from dataclasses import dataclass
from os.path import commonprefix

from sdql.addresses import without_secrets

_EXCERPT_WIDTH = 72
_LONGEST_MESSAGE = 2_000


@dataclass(frozen=True)
class Span:
    """The characters `script[start:end]`."""

    script: str
    start: int
    end: int

    @property
    def text(self) -> str:
        return self.script[self.start : self.end]

    @property
    def line(self) -> int:
        return self.script.count("\n", 0, self.start) + 1

    @property
    def column(self) -> int:
        return self.start - self.script.rfind("\n", 0, self.start)

    def to(self, last: Span) -> Span:
        return Span(self.script, self.start, last.end)

    def narrowed_to(self, clue: Span) -> Span:
        """The part of this span that reads most like `clue`, a place in some other text."""

        def likeness(start: int) -> int:
            before = [
                self.script[max(0, start - _EXCERPT_WIDTH) : start],
                clue.script[: clue.start],
            ]
            after = [self.script[start : start + _EXCERPT_WIDTH], clue.script[clue.start :]]
            return len(commonprefix([text[::-1] for text in before])) + len(commonprefix(after))

        matches = re.compile(re.escape(clue.text)).finditer(self.script, self.start, self.end)
        start = max((match.start() for match in matches), key=likeness, default=None)
        if start is None or not clue.text.strip():
            return self
        return Span(self.script, start, start + len(clue.text))

    def excerpt(self) -> str:
        """The span's first line with carets under it. A long line is cut around the span."""
        offset = self.column - 1
        line = self.script[self.start - offset :].partition("\n")[0].rstrip().replace("\t", " ")
        line = without_secrets(line, same_length=True)
        if offset > _EXCERPT_WIDTH * 3 // 4:
            line, offset = "…" + line[offset - _EXCERPT_WIDTH // 2 :], _EXCERPT_WIDTH // 2 + 1
        if len(line) > _EXCERPT_WIDTH:
            line = line[:_EXCERPT_WIDTH] + "…"
        carets = "^" * max(1, min(self.end - self.start, len(line) - offset))
        gutter = f"  {self.line} "
        return f"{gutter}| {line}\n{' ' * len(gutter)}| {' ' * offset}{carets}"


class Error(Exception):
    """A fault in a query or its data: what is wrong, where, and what to do about it."""

    def __init__(self, message: str, span: Span | None = None, hint: str | None = None) -> None:
        self.message = shortened(message, _LONGEST_MESSAGE)
        super().__init__(self.message)
        self.span = span
        self.hint = hint and without_secrets(hint)
        self.notes: list[str] = []  # What the statement had noted by then, which may explain it.
        self.clue: Span | None = None  # Where DuckDB points, in the SQL that it was given.

    def __str__(self) -> str:
        lines = [
            self.message,
            self.span and self.span.excerpt(),
            self.hint and f"hint: {self.hint}",
        ]
        return "\n".join(line for line in lines if line)


@contextmanager
def pointing_at(span: Span | None) -> Iterator[None]:
    """Give a place to the errors of code that knows nothing of the query's text."""
    try:
        yield
    except Error as error:
        if span and not error.span:
            error.span = span.narrowed_to(error.clue) if error.clue else span
        raise


def listing(words: Iterable[str], last_joint: str = "and", most: int = 12) -> str:
    """Join words as prose does, and cut a long list short.

    >>> listing(["a", "b", "c"], "or")
    'a, b or c'
    """
    shown = list(words)
    if len(shown) > most:
        shown[most - 1 :] = [f"{len(shown) - most + 1:,} more"]
    if len(shown) < 2:
        return "".join(shown)
    return f"{', '.join(shown[:-1])} {last_joint} {shown[-1]}"


def shortened(text: str, most: int = 40) -> str:
    """The start of some text of the user's. Secrets go first, while they can still be told."""
    text = without_secrets(text)
    return text if len(text) <= most else text[:most] + "…"


def counted(number: int, noun: str) -> str:
    """
    >>> counted(1, "row"), counted(1200, "row")
    ('1 row', '1,200 rows')
    """
    return f"{number:,} {noun}{'' if number == 1 else 's'}"


def nearest(typed: str, known: Iterable[str]) -> str | None:
    """The known word that `typed` is most likely a slip for, if any."""
    by_folded = {word.casefold(): word for word in known}
    matches = difflib.get_close_matches(typed.casefold(), by_folded, n=1, cutoff=0.7)
    return by_folded[matches[0]] if matches else None


def suggestion(typed: str, known: Iterable[str]) -> str:
    """A hint for a mistyped word: the nearest known one, or else all of them."""
    choices = list(known)
    if match := nearest(typed, choices):
        return f'did you mean "{match}"?'
    return f"choose from {listing(choices, 'or')}"
