"""What may be typed at the cursor. The grammar says what kind of word, the vocabulary which."""

from __future__ import annotations

import dataclasses
import re
from collections.abc import Iterable
from contextlib import suppress
from dataclasses import dataclass
from functools import cached_property
from itertools import takewhile
from typing import NamedTuple

from sdql import Error
from sdql.description import identifier
from sdql.goals.kinds import KINDS, SHARED_COLUMNS
from sdql.language.embedding import STATEMENT_WORDS, TABLE_FUNCTIONS
from sdql.language.parser import expected_after
from sdql.language.tokens import CLOSING, OPENING, Kind, Tokens, key_at
from sdql.shell import vocabulary
from sdql.shell.editing import SQL_STATEMENTS, sql_keywords, tokens_of
from sdql.shell.session import Session
from sdql.shell.vocabulary import Words

_BEFORE_A_TABLE = ("FROM", "JOIN", "INTO", "UPDATE", "TABLE", "DESCRIBE", "SUMMARIZE", "COPY")
_CREATED_BY_SQL = ("TABLE", "VIEW", "TEMP", "MACRO")
_ONCE_ONLY = {"FROM", "WHERE", "BY", "EXCLUDE", "FIX", "BIN", "BASELINE", "ADJUST", "USING"}
_ONCE_ONLY |= {"HAVING", "VALIDATE", "LIMIT", "SEED", "TIMEOUT"}


class Suggestions(NamedTuple):
    typed: str  # The text before the cursor that each word would replace.
    words: Words


def starting_with(typed: str, words: Words) -> Suggestions:
    start = typed.lower().lstrip('"')
    fitting = {w: about for w, about in words.items() if w.lower().lstrip('"').startswith(start)}
    return Suggestions(typed, fitting)


def suggest(session: Session, before: str, after: str = "") -> Suggestions:
    """For the text on each side of the cursor."""
    # A letter at the cursor joins the token being typed, starts one, or is lost in a comment.
    tokens = tokens_of(before + "x")
    if not tokens or tokens[-1].span.end <= len(before):
        return Suggestions("", {})
    *earlier, current = tokens
    typed = before[current.span.start :]
    statement = list(takewhile(lambda token: token.key != ";", reversed(earlier)))[::-1]
    if current.kind is Kind.STRING:
        return _in_string(statement, typed[1:])
    rest = list(takewhile(lambda token: token.key != ";", tokens_of(after)))
    return starting_with(typed, _Cursor(session, statement, [*statement, *rest]).words())


def _in_string(statement: Tokens, typed: str) -> Suggestions:
    keys = [token.key for token in statement[-2:]]
    if keys == ["SDQL_EXAMPLE", "("]:
        from sdql.sources.examples import EXAMPLES

        return starting_with(typed, {f"{name}')": "" for name in EXAMPLES})
    if re.search(r"[=<>]|LIKE", "".join(keys[-1:])):
        return Suggestions("", {})
    paths = (path.replace("'", "''") for path in vocabulary.paths(typed.replace("''", "'")))
    return Suggestions(typed, {path if path.endswith("/") else f"{path}'": "" for path in paths})


def _plain(words: Iterable[str]) -> Words:
    return dict.fromkeys(sorted(words), "")


def _unquoted(text: str) -> str:
    return text[1:-1].replace(text[0] * 2, text[0]) if text[0] in "'\"" else text


def _outermost(tokens: Tokens) -> list[int]:
    """The positions, from the last back, that are not inside brackets already closed."""
    positions, depth = [], 0
    for position in reversed(range(len(tokens))):
        depth += tokens[position].key in CLOSING
        if depth == 0:
            positions.append(position)
        depth = max(0, depth - (tokens[position].key in OPENING))
    return positions


@dataclass
class _Cursor:
    session: Session
    before: Tokens  # Of this statement.
    whole: Tokens

    def words(self) -> Words:
        if not self.before:
            return _plain({*STATEMENT_WORDS, "EXPLAIN", *SQL_STATEMENTS})
        if self._bracket and self.before[self._bracket - 1].kind is Kind.STRING:
            from sdql.sources.reading import Options

            names = [field.name for field in dataclasses.fields(Options)]
            return _plain(f"{name} = " for name in names if self._key(-1) in ("(", ","))
        starts = [at for at in _outermost(self.before) if self._key(at) in STATEMENT_WORDS]
        for start in [*starts, 0]:
            with suppress(Error):
                return self._in_sdql(expected_after(self.before[start:]), self._keys[start:])
        return self._in_sql()

    @cached_property
    def _keys(self) -> list[str]:
        return [token.key for token in self.before]

    def _key(self, position: int) -> str:
        return key_at(self.before, position if position >= 0 else len(self.before) + position)

    @cached_property
    def _clause(self) -> str:
        """The word that starts the clause which the cursor is in."""
        keys = (self._keys[at] for at in _outermost(self.before))
        return next((key for key in keys if key in _ONCE_ONLY | {"SELECT", "READ", "METHOD"}), "")

    @cached_property
    def _bracket(self) -> int:
        """The position of the bracket that the cursor is in, or 0."""
        return next((at for at in _outermost(self.before) if self._key(at) == "("), 0)

    @cached_property
    def _goal(self) -> str:
        return next((key for key in self._keys if key in KINDS), "")

    def _in_sdql(self, expected: set[str], said: list[str]) -> Words:
        keywords = {word for word in expected if word.isalpha()} - _ONCE_ONLY.intersection(said)
        if said in (["CREATE"], ["CREATE", "OR", "REPLACE"]):
            keywords.update(_CREATED_BY_SQL)
        if self._clause in ("WHERE", "HAVING") and "<$END>" in expected:
            keywords.update(("AND", "OR", "IN", "IS", "BETWEEN"))
        if "<SQL_CONDITION>" in expected:
            return self._in_condition()
        if "<SQL_TABLE>" in expected:
            return self._sources() | _plain(keywords)
        if "<NAME>" not in expected:
            return _plain(keywords)
        if said[:1] == ["CREATE"] and "MEASURE" in said:
            return self._in_measure()
        if self._clause in ("USING", "METHOD"):
            return self._in_method()
        if "<NUMBER>" in expected:  # A value, in which a name could only be a type.
            return {}
        return self._columns() | _plain(keywords)

    def _in_sql(self) -> Words:
        if self._key(-1) in _BEFORE_A_TABLE:
            return self._sources()
        if self._key(-1) == ".":
            return self._columns()
        nested = STATEMENT_WORDS if self._key(-1) in ("(", "AS") else frozenset()
        return self._in_condition() | _plain(sql_keywords() | nested)

    def _in_condition(self) -> Words:
        if self._clause == "HAVING" and "MINE" in self._keys and self._goal:
            return _plain([*SHARED_COLUMNS, *KINDS[self._goal].columns])
        return self._columns()

    def _in_measure(self) -> Words:
        if self._key(-1) == "FOR":
            return _plain(KINDS)
        if "AS" in self._keys and self._goal:
            known = vocabulary.measures(self.session, self._goal)
            return _plain(KINDS[self._goal].statistics) | known
        return {}

    def _in_method(self) -> Words:
        methods = vocabulary.methods(self.session)
        if self._key(-1) in ("USING", "AS"):
            return {name: each.help for name, each in methods.items() if self._goal in each.goals}
        method = methods.get(self._key(self._bracket - 1).lower())
        if method is None:
            return {}
        if self._key(-1) != "=":
            given = {key.lower() for key in self._keys[self._bracket :]}
            return {f"{name} = ": o.help for name, o in method.options.items() if name not in given}
        name = self._key(-2).lower()
        if name not in method.options:
            return {}
        if words := method.options[name].accepts.words:
            return _plain(words)
        return vocabulary.measures(self.session, self._goal) if name == "measure" else {}

    def _sources(self) -> Words:
        tables = {identifier(name): "table" for name in vocabulary.tables(self.session)}
        calls = (name.lower() for name in sorted(TABLE_FUNCTIONS))
        return tables | {call + ("('" if call == "sdql_example" else "()"): "" for call in calls}

    def _columns(self) -> Words:
        """Those of the tables and files that the statement names, or else of every table."""
        tables = {
            name.lower(): columns for name, columns in vocabulary.tables(self.session).items()
        }
        named: Words = {}
        for position, token in enumerate(self.whole):
            text = _unquoted(token.span.text)
            if token.kind is not Kind.STRING:
                named |= tables.get(text.lower(), {})
            elif key_at(self.whole, position - 2) == "SDQL_EXAMPLE":
                named |= vocabulary.example_columns(text)
            elif key_at(self.whole, position - 1) in ("FROM", "JOIN", "READ"):
                named |= vocabulary.file_columns(text)
        if not named:
            for columns in self.session.tables().values():
                named |= columns
        return {identifier(name): kind for name, kind in named.items()}
