"""Words a syntax error, and recognises the slips that people make most."""

from __future__ import annotations

import re

from sdql.errors import Error, Span, listing, nearest
from sdql.language.tokens import Kind, Tokens, key_at

_IN_WORDS = {
    "<NAME>": "a name",
    "<STRING>": "a value",
    "<NUMBER>": "a value",
    "<SQL_TABLE>": "a table",
    "<SQL_CONDITION>": "a condition",
    "<$END>": "the end of the statement",
}
_PARTS_OF_A_VALUE = {"<NAME>", "+", "-", "TRUE", "FALSE"}
_ODD_NAME = re.compile(r"\w+([-./]\w+)+")

# By the token that was not expected.
_HINTS = {
    "ORDER": "sort in SQL: SELECT * FROM (MINE …) ORDER BY …",
    "GROUP": "BY names the columns that descriptions may use; ADJUST FOR compares within strata",
    "SELECT": "put a query in brackets, or end the statement before it with ;",
    "MINE": "end the statement before it with ;",
    "==": "write = for equality",
    "OR": "put OR in brackets, on one column: (age < 40 OR age >= 70)",
}
# By the token before it.
_HINTS_AFTER = {
    "MINE": "name a goal, as in MINE SURVIVAL(time, event), MINE TARGET y or MINE MEAN y",
    "SURVIVAL": "name the columns in brackets: SURVIVAL(time, event)",
    "TARGET": "name the outcome's column, as in TARGET churned",
    "USING": "FROM sdql_methods() lists the methods",
}


def _describe(expected: set[str]) -> str:
    if "<SQL_TABLE>" in expected:
        expected = expected - {"<STRING>"}
    elif "<NUMBER>" in expected:
        expected = expected - _PARTS_OF_A_VALUE
    keywords = sorted(word for word in expected if word.isalpha())
    symbols = sorted(f'"{word}"' for word in expected if not re.search("[A-Z]", word))
    kinds = dict.fromkeys(words for name, words in _IN_WORDS.items() if name in expected)
    return listing([*kinds, *symbols, *keywords], "or", most=20)


def _hint(tokens: Tokens, position: int, expected: set[str]) -> str | None:
    key, before = key_at(tokens, position), key_at(tokens, position - 1)
    if position and tokens[position - 1].kind in (Kind.WORD, Kind.QUOTED_NAME):
        word = tokens[position - 1].span
        if odd_name := _ODD_NAME.match(word.script, word.start):
            return f'put a name like this in double quotes: "{odd_name[0]}"'
        if expected == {"<STRING>"}:
            return f"text goes in single quotes: '{word.text.strip(chr(34))}'"
    if key in _HINTS:
        return _HINTS[key]
    if meant := nearest(key, [word for word in expected if word.isalpha()]):
        return f"did you mean {meant}?"
    if key_at(tokens, position - 2) == "HOLDOUT":
        return "give the share as a percentage: HOLDOUT 30%"
    if key.startswith("'") and "<NAME>" in expected:
        return "single quotes make text; a name goes bare or in double quotes"
    if key[:1].isalpha() and "," in expected and before not in _HINTS_AFTER:
        return "put commas between names, and double quotes around a name with spaces"
    return _HINTS_AFTER.get(before)


def unexpected(tokens: Tokens, position: int, expected: set[str]) -> Error:
    """The error for the token at `position`, or for the text's ending there."""
    if position < len(tokens):
        span = tokens[position].span
        found = f'found "{span.text[:40]}"'
    else:
        last = tokens[-1].span
        span, found = Span(last.script, last.end, last.end), "the text ends here"
    hint = _hint(tokens, position, expected)
    if expected == {"<STRING>"} and hint and "single quotes:" in hint:
        return Error("expected a value, but found a name", tokens[position - 1].span, hint)
    if "<$END>" in expected and hint:  # The hint says more than a list of every clause would.
        return Error(f'did not expect "{span.text[:40]}" here', span, hint)
    return Error(f"expected {_describe(expected)}, but {found}", span, hint)
