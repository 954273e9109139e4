"""Cuts the SQL after FROM, WHERE or HAVING out of an SDQL statement."""

from __future__ import annotations

import itertools
from collections.abc import Collection, Iterable, Iterator

from sdql.dialect import reserved_words, syntax_error
from sdql.errors import Error, nearest, pointing_at
from sdql.language import syntax
from sdql.language.embedding import Embedded, Role, find_embedded
from sdql.language.script import outline, sql_node, without_lookalikes
from sdql.language.tokens import CLOSING, Kind, Tokens, outside_brackets, span_of
from sdql.language.values import Parameters

# A statement in which the fragment is well formed only if it is one whole table or condition.
# (A plain FROM would also take `t SELECT 1` and `t UNION FROM u`.) It is parsed, and never run.
FRAMES = {
    "SQL_TABLE": "DELETE FROM t USING {} WHERE true",
    "SQL_CONDITION": "SELECT CASE WHEN {} THEN 1 END",
}

# SDQL has no such clauses, but ending at them gives the better error.
_CLAUSES_OF_SQL = ("ORDER", "GROUP")
_UNFINISHED_AFTER = frozenset({"AND", "OR", "NOT", "WHEN", "THEN", "ELSE"})
# Each try parses all the text so far. Only broken SQL needs more than a few.
_MOST_TRIES = 50
_FEWEST_TRIES = 3
_TOKENS_TO_TRY = 50_000


def _embedded(tokens: Tokens, frame: str) -> list[Embedded]:
    found = list(find_embedded(tokens, with_files=True))
    if frame == FRAMES["SQL_CONDITION"]:  # A condition may start with text, never with a file.
        found = [piece for piece in found if piece.start > 0 or piece.role is not Role.FILE]
    return without_lookalikes(tokens, found, frame)


def _fault(tokens: Tokens, frame: str) -> Error | None:
    return syntax_error(frame.format(outline(tokens, _embedded(tokens, frame))))


def _possible_ends(tokens: Tokens, start: int) -> list[int]:
    """The positions of the words that stand outside brackets, and not after an operator."""
    return [
        position
        for position in outside_brackets(tokens, start)
        if position > start
        and tokens[position].kind is Kind.WORD
        and tokens[position - 1].key not in _UNFINISHED_AFTER
        and (tokens[position - 1].kind is not Kind.SYMBOL or tokens[position - 1].key in CLOSING)
    ]


def _misspelt(
    tokens: Tokens, positions: Iterable[int], clause_words: Collection[str]
) -> Iterator[tuple[int, str]]:
    """The words that look like a clause's, each with that word. SQL's IN is no slip for BIN."""
    for position in itertools.islice(positions, _MOST_TRIES):
        key = tokens[position].key
        is_known = key in clause_words or key.lower() in reserved_words()
        if not is_known and (meant := nearest(key, clause_words)):
            yield position, meant


def find_end(tokens: Tokens, start: int, frame: str, clause_words: Collection[str]) -> int:
    """The position of the first clause word that follows complete SQL, or of the end."""
    words = _possible_ends(tokens, start)
    enders = {*clause_words, *_CLAUSES_OF_SQL}
    ends = [*(position for position in words if tokens[position].key in enders), len(tokens)]
    n_tries = min(_MOST_TRIES, _FEWEST_TRIES + _TOKENS_TO_TRY // len(tokens))
    faults = []
    for end in ends[:n_tries]:
        if not (fault := _fault(tokens[start:end], frame)):
            return end
        faults.append(fault)

    for position, meant in itertools.islice(_misspelt(tokens, words, clause_words), n_tries):
        if not _fault(tokens[start:position], frame):
            word = tokens[position]
            raise Error(
                f'no clause starts with "{word.span.text}"', word.span, f"did you mean {meant}?"
            )
    what = "table" if frame == FRAMES["SQL_TABLE"] else "condition"
    broken = span_of(tokens[start : ends[0]])
    error = faults[0]
    if error.clue and error.clue.text not in broken.text:  # DuckDB ran into the frame.
        error = Error(f"this {what} is not complete", hint="finish it before the next clause")
    error.hint = _advice(tokens[start : ends[0]], what) or error.hint
    with pointing_at(broken):
        raise error


def _advice(tokens: Tokens, what: str) -> str | None:
    keys = [tokens[position].key for position in outside_brackets(tokens)]
    if tokens[-1].kind is Kind.STRING and tokens[-1].key.count("'") % 2:
        return "close the text with ', and write a quote inside it as ''"
    if what == "table":
        return "write FROM trial, FROM 'folder/trial.csv' or FROM (SELECT …)"
    if keys[-1] == "%":
        return "write a share as a fraction: 0.1 for 10%"
    return "join conditions with AND" if "," in keys else None


def fragment(tokens: Tokens, frame: str, parameters: Parameters, depth: int) -> syntax.Sql:
    return sql_node(tokens, _embedded(tokens, frame), parameters, depth)
