"""Feeds DuckDB's tokens to Lark, which decides at each word whether it is a keyword."""

from __future__ import annotations

import sys
from collections.abc import Collection
from contextlib import suppress
from functools import cache
from pathlib import Path
from typing import Any

import lark
from lark.parsers.lalr_interactive_parser import InteractiveParser

from sdql.description import Description
from sdql.errors import Error, Span
from sdql.language import fragments, syntax
from sdql.language.slips import FORMS, unexpected
from sdql.language.tokens import (
    Kind,
    Token,
    Tokens,
    check_brackets,
    closing_bracket,
    key_at,
    span_of,
    tokenize,
)
from sdql.language.tree import Builder
from sdql.language.values import Parameters
from sdql.resources import GRAMMAR

START_RULES = ["statement", "file", "description", "stored_goal"]
MOST_CHARACTERS = 1_000_000

# These always start a clause, so `FIX USING igsd` is a missing column, not a column named USING.
_NEVER_NAMES = frozenset({"FROM", "WHERE", "BY", "USING", "HAVING", "LIMIT"})


# Lark's tables are kept beside Python's bytecode: whoever can write there can change the code
# anyway. Lark builds them afresh if the file is missing, stale or damaged.
_CACHE = Path(__file__).with_name("__pycache__") / f"grammar.{sys.implementation.cache_tag}.lark"


@cache
def _lark() -> lark.Lark:
    with suppress(OSError):
        _CACHE.parent.mkdir(exist_ok=True)
    return lark.Lark(
        GRAMMAR.read_text(encoding="utf-8"),
        parser="lalr",
        lexer="basic",
        start=START_RULES,
        propagate_positions=True,
        cache=str(_CACHE),
    )


@cache
def _spellings() -> dict[str, str]:
    """The text of each keyword and symbol, by Lark's name for it."""
    return {terminal.name: terminal.pattern.value for terminal in _lark().terminals}


@cache
def _terminals() -> dict[str, str]:
    return {spelling: name for name, spelling in _spellings().items()}


class _Feed:
    """One run of the parser. A Lark token's value is an index into `payloads`."""

    def __init__(self, start: str, tokens: Tokens, parameters: Parameters, depth: int) -> None:
        self.parser: InteractiveParser = _lark().parse_interactive("", start=start)
        self.tokens = tokens
        self.parameters = parameters
        self.depth = depth
        self.payloads: list[Token | syntax.Sql] = []
        self.clause = ""  # The last keyword to start a goal or a clause.

    def run(self) -> None:
        position = 0
        while position < len(self.tokens):
            terminal = self._terminal(position, self.parser.choices())
            fed = self._push(terminal, position)
            if terminal in fragments.FRAMES:
                position = self._cut_sql(fed, position)
            else:
                self.payloads.append(self.tokens[position])
                position += 1

    def finish(self) -> lark.Tree[lark.Token]:
        try:
            tree: lark.Tree[lark.Token] = self.parser.feed_token(lark.Token("$END", ""))
        except lark.UnexpectedToken:
            raise unexpected(self.tokens, len(self.tokens), self.expected(), self.clause) from None
        return tree

    def expected(self) -> set[str]:
        """Keywords and symbols as they are typed, and the other terminals as `<NAME>`."""
        return {_spellings().get(name, f"<{name}>") for name in self.parser.accepts()}

    def _terminal(self, position: int, choices: Collection[str]) -> str:
        token = self.tokens[position]
        keyword = _terminals().get(token.key)
        if keyword == "RULES" and key_at(self.tokens, position + 1) != "(":
            keyword = None  # A table may be called rules.
        if keyword and keyword in choices:
            return keyword
        if token.key in _NEVER_NAMES:
            return token.key
        if "SQL_TABLE" in choices and not self._is_lone_file(position):
            return "SQL_TABLE"
        if "SQL_CONDITION" in choices:
            return "SQL_CONDITION"
        return "NAME" if token.kind in (Kind.WORD, Kind.QUOTED_NAME) else token.kind.name

    def _is_lone_file(self, position: int) -> bool:
        """A file with no alias or join after it, which may then have any name."""
        if self.tokens[position].kind not in (Kind.STRING, Kind.PARAMETER):
            return False
        if key_at(self.tokens, position + 1) == "(":
            position = closing_bracket(self.tokens, position + 1)
        following = key_at(self.tokens, position + 1)
        return not following or (following in _terminals() and following not in ("AS", ","))

    def _push(self, terminal: str, position: int) -> lark.Token:
        span = self.tokens[position].span
        fed = lark.Token(terminal, len(self.payloads), span.start, 1, 1, 1, 1, span.end)
        try:
            self.parser.feed_token(fed)
        except lark.UnexpectedToken:
            raise unexpected(self.tokens, position, self.expected(), self.clause) from None
        if terminal in FORMS:
            self.clause = terminal
        return fed

    def _cut_sql(self, fed: lark.Token, start: int) -> int:
        frame = fragments.FRAMES[fed.type]
        clause_words = [name for name in self.parser.choices() if name in _terminals()]
        end = fragments.find_end(self.tokens, start, frame, clause_words)
        sql = fragments.fragment(self.tokens[start:end], frame, self.parameters, self.depth)
        self.payloads.append(sql)
        fed.end_pos = sql.span.end
        return end


def parse(start: str, tokens: Tokens, parameters: Parameters, depth: int = 0) -> Any:
    """The syntax node for the grammar's rule `start`."""
    span = span_of(tokens)
    if span.end - span.start > MOST_CHARACTERS:
        raise Error(
            f"an SDQL statement may have at most {MOST_CHARACTERS:,} characters",
            tokens[0].span,
            "keep long lists of rules or values in a table",
        )
    check_brackets(tokens)
    feed = _Feed(start, tokens, parameters, depth)
    feed.run()
    return Builder(span.script, feed.payloads, parameters).build(feed.finish())


def expected_after(tokens: Tokens) -> set[str]:
    """What may come next in an unfinished statement: keywords, symbols, `<NAME>` and the like."""
    feed = _Feed("statement", tokens, {}, 0)
    feed.run()
    return feed.expected()


def _parse_stored(start: str, text: str) -> Any:
    tokens = tokenize(text)
    if not tokens:
        raise Error("the text is empty", Span(text, 0, len(text)))
    return parse(start, tokens, {})


def parse_description(text: str) -> Description:
    """Read a `predicate`. Anything outside the grammar of descriptions is an error."""
    description: Description = _parse_stored("description", text)
    return description


def parse_goal(text: str) -> syntax.Question:
    """Read a `goal`: a goal with its baseline and strata."""
    question: syntax.Question = _parse_stored("stored_goal", text)
    return question
