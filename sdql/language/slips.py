"""Words a syntax error, and recognises the slips that people make most."""

from __future__ import annotations

import re

from sdql.errors import Error, Span, listing, nearest, shortened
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
_CURLY_QUOTES = "‘’“”"
_DERIVED = "work out anything else in FROM (SELECT *, … AS name FROM …)"

# How each goal and clause is written: the hint for a slip in it that is none of the known ones.
FORMS = {
    "MINE": "name a goal, as in MINE SURVIVAL(time, event), MINE TARGET y or MINE MEAN y",
    "SURVIVAL": "write SURVIVAL(time, event), SURVIVAL(time, status = 2) or "
    f"SURVIVAL(time, status IN (1, 2)); {_DERIVED}",
    "TARGET": "write TARGET y, TARGET y = 'yes' or TARGET a, b; BY names the columns to search",
    "MEAN": f"write MEAN y; {_DERIVED}",
    "EFFECT": "write EFFECT OF arm = 'drug' ON SURVIVAL(time, event), ON TARGET y or ON MEAN y",
    "FROM": "write FROM trial, FROM 'trial.csv' or FROM (SELECT …)",
    "BY": "write BY age, stage or BY *",
    "EXCLUDE": "write EXCLUDE id, site",
    "FIX": "FIX takes columns, as in FIX stage, arm; WHERE chooses rows",
    "BIN": "write BIN age INTO 4, BIN age AT (40, 65) or BIN grade AS CATEGORIES",
    "BASELINE": "complement compares a subgroup with the other rows, population with all rows",
    "ADJUST": "write ADJUST FOR site, sex",
    "USING": "write USING igsd or USING igsd(depth = 2, alpha = 0.01); "
    "FROM sdql_methods() lists the methods",
    "VALIDATE": "write VALIDATE HOLDOUT 30%, VALIDATE PERMUTATIONS 200 or VALIDATE ON other_table",
    "LIMIT": "write LIMIT 10",
    "SEED": "write SEED 1",
    "TIMEOUT": "give the seconds alone, as in TIMEOUT 60",
    "MEASURE": "write CREATE MEASURE name FOR TARGET AS formula, with + - * / ^ and functions",
    "METHOD": "write CREATE METHOD name AS igsd(depth = 2)",
    "APPLY": "write APPLY rules TO table",
    "RULES": "write RULES (age >= 70, stage IN ('III', 'IV') AND sex = 'F')",
}
_TAKE_NUMBERS = ("LIMIT", "SEED", "TIMEOUT", "VALIDATE")
_TAKE_NAMES = ("BY", "EXCLUDE", "FIX", "ADJUST", "TARGET", "MEAN")

# By the token that was not expected.
_HINTS = {
    "ORDER": "sort in SQL: SELECT * FROM (MINE …) ORDER BY …",
    "OFFSET": "skip rows in SQL: SELECT * FROM (MINE …) OFFSET …",
    "GROUP": "BY names the columns that descriptions may use; ADJUST FOR compares within strata",
    "SELECT": "put a query in brackets, or end the statement before it with ;",
    "MINE": "end the statement before it with ;",
    "==": "write = for equality",
    "OR": "put OR in brackets, on one column: (age < 40 OR age >= 70)",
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


def _bare_value(word: Span, clause: str) -> Error:
    """The parser took the word for a type, as in DATE '…', and found no text after it."""
    if clause in _TAKE_NUMBERS:
        return Error(f'expected a number, but found "{shortened(word.text)}"', word, FORMS[clause])
    if word.text.upper() == "NULL":
        return Error("NULL equals nothing", word, "IS NULL matches a missing value")
    text = shortened(word.text.strip('"' + _CURLY_QUOTES))
    hint = f"text goes in plain single quotes: '{text}'"
    return Error("expected a value, but found a name", word, hint)


def _name_hint(tokens: Tokens, position: int, expected: set[str], clause: str) -> str | None:
    """For the slips that people make in naming columns."""
    key, before = key_at(tokens, position), tokens[position - 1]
    if key.startswith("'") and "<NAME>" in expected:
        return "single quotes make text; a name goes bare or in double quotes"
    if before.kind not in (Kind.WORD, Kind.QUOTED_NAME) or before.key == clause:
        return None
    if odd_name := _ODD_NAME.match(before.span.script, before.span.start):
        return f'if that is a column\'s name, put it in double quotes: "{odd_name[0]}"; {_DERIVED}'
    if clause in _TAKE_NAMES and key[:1].isalpha() and "," in expected:
        if before.key in FORMS and key_at(tokens, position - 2) == ",":
            return f"take out the comma before {before.key}"
        return "put commas between names, and double quotes around a name with spaces"
    return None


def _hint(tokens: Tokens, position: int, expected: set[str], clause: str) -> str | None:
    key = key_at(tokens, position)
    if key in _HINTS:
        return _HINTS[key]
    if key == "AND" and clause == "TARGET":
        return "put a range in brackets, (y >= 1 AND y < 5), and commas between columns"
    if key == ")" and "<$END>" in expected:
        return "this bracket closes nothing"
    # `time` after SURVIVAL is no slip for TIMEOUT, nor is the last word of INTO 3 BINS for BIN.
    meant = nearest(key, [word for word in expected if word.isalpha()])
    if meant and key not in ("TIME", "BINS"):
        return f"did you mean {meant}?"
    name_hint = _name_hint(tokens, position, expected, clause) if position else None
    return name_hint or FORMS.get(clause)


def unexpected(tokens: Tokens, position: int, expected: set[str], clause: str) -> Error:
    """The error for the token at `position`, or for the text's ending there."""
    if expected == {"<STRING>"} and key_at(tokens, position - 1) != "COMMENT":
        return _bare_value(tokens[position - 1].span, clause)
    hint = _hint(tokens, position, expected, clause)
    if position == len(tokens):
        last = tokens[-1].span
        end = Span(last.script, last.end, last.end)
        return Error(f"expected {_describe(expected)}, but the text ends here", end, hint)
    span = tokens[position].span
    found = shortened(span.text)
    found = found if found[0] in "'\"" else f'"{found}"'
    if hint and len(expected) > 8 and "<NUMBER>" not in expected:  # The hint says more than a list.
        return Error(f"did not expect {found} here", span, hint)
    return Error(f"expected {_describe(expected)}, but found {found}", span, hint)
