"""What the REPL's editor knows of the language: its colours, and where a statement ends."""

from __future__ import annotations

import re
from collections.abc import Callable
from functools import cache

from prompt_toolkit.document import Document
from prompt_toolkit.formatted_text import StyleAndTextTuples
from prompt_toolkit.formatted_text.utils import split_lines
from prompt_toolkit.lexers import Lexer

from sdql import Error
from sdql.dialect import reserved_words
from sdql.language.tokens import Kind, Token, key_at, tokenize
from sdql.resources import GRAMMAR

# The words that DuckDB's statements start with, and others that it lets a column be called.
SQL_STATEMENTS = (
    *("SELECT", "FROM", "WITH", "CREATE", "INSERT", "UPDATE", "DELETE", "DROP", "ALTER", "COPY"),
    *("DESCRIBE", "SUMMARIZE", "SHOW", "PIVOT", "ATTACH", "SET", "BEGIN", "COMMIT", "ROLLBACK"),
)
_UNRESERVED = ("BY", "VIEW", "TEMP", "VALUES", "BETWEEN", "OVER", "PARTITION")

_STYLES = {Kind.STRING: "ansigreen", Kind.NUMBER: "ansimagenta", Kind.PARAMETER: "ansiyellow"}
_KEYWORD_STYLE = "bold ansiblue"
_COMMENT_STYLE = "italic ansibrightblack"


@cache
def sql_keywords() -> frozenset[str]:
    return frozenset({*map(str.upper, reserved_words()), *SQL_STATEMENTS, *_UNRESERVED})


@cache
def _keywords() -> frozenset[str]:
    # Read from the grammar's text, since building the parser would delay the first key.
    return sql_keywords().union(re.findall(r'"([A-Z]+)"', GRAMMAR.read_text(encoding="utf-8")))


def tokens_of(text: str) -> list[Token]:
    """Text that cannot be cut has no tokens. Running it will say why."""
    try:
        return tokenize(text)
    except Error:
        return []


def is_finished(text: str) -> bool:
    """
    >>> [is_finished(text) for text in ("FROM t; -- done", "FROM t", "FROM ';", "FROM t; /* ;")]
    [True, False, False, False]
    """
    # An open string or comment swallows the added semicolon.
    tokens = tokens_of(text + "\n;")
    is_closed = bool(tokens) and tokens[-1].span.start > len(text)
    return is_closed and key_at(tokens, len(tokens) - 2) in (";", "")


class Highlighter(Lexer):
    def lex_document(self, document: Document) -> Callable[[int], StyleAndTextTuples]:
        text, position = document.text, 0
        pieces: StyleAndTextTuples = []
        tokens = tokens_of(text)
        if not tokens or text.startswith("."):
            return lambda number: [("", document.lines[number])]
        for kind, key, span in tokens:
            is_keyword = kind is Kind.WORD and key in _keywords()
            pieces.append((_COMMENT_STYLE, text[position : span.start]))
            pieces.append((_KEYWORD_STYLE if is_keyword else _STYLES.get(kind, ""), span.text))
            position = span.end
        return list(split_lines([*pieces, (_COMMENT_STYLE, text[position:])])).__getitem__
