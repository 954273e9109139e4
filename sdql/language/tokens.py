"""Tokens and statements, cut by DuckDB's own tokenizer so that SDQL never disagrees with SQL."""

from __future__ import annotations

import itertools
from collections.abc import Iterator, Sequence
from enum import Enum, auto
from typing import NamedTuple

import duckdb

from sdql.errors import Error, Span

MOST_BRACKETS = 100

OPENING = frozenset("([{")
CLOSING = frozenset(")]}")


class Kind(Enum):
    WORD = auto()
    QUOTED_NAME = auto()
    STRING = auto()
    NUMBER = auto()
    PARAMETER = auto()
    SYMBOL = auto()


class Token(NamedTuple):
    """`key` is a word in upper case, a parameter's name after `$`, and otherwise the text."""

    kind: Kind
    key: str
    span: Span


Tokens = Sequence[Token]

_KINDS = {
    duckdb.token_type.string_const: Kind.STRING,
    duckdb.token_type.numeric_const: Kind.NUMBER,
    duckdb.token_type.operator: Kind.SYMBOL,
}


def _spans(script: str) -> Iterator[tuple[Span, duckdb.token_type]]:
    """DuckDB gives only where each token starts, and counts in UTF-8 bytes."""
    try:
        encoded = script.encode()
    except UnicodeEncodeError as error:
        raise Error(
            f"the query holds a byte that is not text, at character {error.start + 1}",
            hint="save or type the query as UTF-8",
        ) from None
    starts = duckdb.tokenize(script)
    ends = [start for start, _ in starts[1:]] + [len(encoded)]
    position = len(encoded[: starts[0][0]].decode()) if starts else 0
    for (start, token_type), end in zip(starts, ends, strict=False):
        text = encoded[start:end].decode()
        yield Span(script, position, position + len(text.rstrip())), token_type
        position += len(text)


def tokenize(script: str) -> list[Token]:
    """The tokens of a script, without its comments. Each `?` gets the next number as its name."""
    tokens: list[Token] = []
    question_marks = itertools.count(1)
    for span, token_type in _spans(script):
        text = span.text
        if token_type == duckdb.token_type.comment or not text:
            continue
        kind = _KINDS.get(token_type, Kind.QUOTED_NAME if text[0] == '"' else Kind.WORD)
        follows_dollar = tokens and tokens[-1].key == "$" and tokens[-1].span.end == span.start
        if follows_dollar and kind in (Kind.WORD, Kind.NUMBER):
            tokens[-1] = Token(Kind.PARAMETER, f"${text.lower()}", tokens[-1].span.to(span))
        elif text == "?":
            tokens.append(Token(Kind.PARAMETER, f"${next(question_marks)}", span))
        else:
            tokens.append(Token(kind, text.upper() if kind is Kind.WORD else text, span))
    return tokens


def split(tokens: Tokens) -> list[Tokens]:
    """The tokens of each statement, without the semicolons."""
    runs = itertools.groupby(tokens, lambda token: token.key == ";")
    return [list(run) for is_semicolon, run in runs if not is_semicolon]


def span_of(tokens: Tokens) -> Span:
    return tokens[0].span.to(tokens[-1].span)


def key_at(tokens: Tokens, position: int) -> str:
    """The key of a token, or the empty string beyond either end."""
    return tokens[position].key if 0 <= position < len(tokens) else ""


def closing_bracket(tokens: Tokens, opening: int) -> int:
    """The position of the bracket that closes the one at `opening`."""
    depth = 0
    for position in range(opening, len(tokens)):
        depth += (tokens[position].key in OPENING) - (tokens[position].key in CLOSING)
        if depth == 0:
            return position
        if depth > MOST_BRACKETS:
            raise Error(
                f"brackets nest more than {MOST_BRACKETS} deep",
                tokens[position].span,
                "store the inner part with CREATE TABLE … AS",
            )
    raise Error("this bracket is never closed", tokens[opening].span, "add the closing bracket")


def outside_brackets(tokens: Tokens, start: int = 0) -> Iterator[int]:
    """The positions from `start` on, stepping from each opening bracket to just past its pair."""
    position = start
    while position < len(tokens):
        yield position
        if tokens[position].key in OPENING:
            position = closing_bracket(tokens, position)
        position += 1


def check_brackets(tokens: Tokens) -> None:
    """Refuse brackets that are never closed, or that nest too deeply."""
    for _ in outside_brackets(tokens):
        pass
