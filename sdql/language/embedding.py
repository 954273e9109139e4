"""Finds the SDQL inside SQL: statements, SDQL's table functions, and files for its reader."""

from __future__ import annotations

from collections.abc import Iterator
from enum import Enum, auto
from typing import NamedTuple

from sdql.dialect import reserved_words
from sdql.language.tokens import Kind, Tokens, closing_bracket, key_at, outside_brackets
from sdql.sources.files import is_data_file

# Plain SQL is recognised without loading the grammar. A test keeps this list in step with it.
STATEMENT_WORDS = frozenset(
    {"MINE", "READ", "EVALUATE", "APPLY", "ASSESS", "COMPARE", "CURVES", "PLOT", "REPORT"}
)
TABLE_FUNCTIONS = frozenset({"SDQL_EXAMPLE", "SDQL_METHODS", "SDQL_MEASURES"})

_BEFORE_A_TABLE = STATEMENT_WORDS | {
    *("", ",", "(", "FROM", "JOIN", "LATERAL", "AS", "MATERIALIZED", "COPY", "USING", "EXISTS"),
    *("UNION", "ALL", "NAME", "EXCEPT", "INTERSECT", "DESCRIBE", "SUMMARIZE", "PIVOT", "UNPIVOT"),
}
_BEFORE_A_QUERY = STATEMENT_WORDS | {"SELECT", "FROM", "WITH", "VALUES", "("}
_UNRESERVED_OPERATORS = frozenset({"BETWEEN", "VALUES"})


class Role(Enum):
    STATEMENT = auto()
    FUNCTION = auto()
    FILE = auto()


class Embedded(NamedTuple):
    """`tokens[start:end]` is SDQL, and stands where SQL takes a table or a query."""

    role: Role
    start: int
    end: int


def is_sdql(tokens: Tokens) -> bool:
    """Whether a whole statement is SDQL's. No statement of DuckDB's starts with these words."""
    words = [token.key for token in tokens[:4]]
    if words[0] == "CREATE":
        kind = 3 if words[1:3] == ["OR", "REPLACE"] else 1
        return key_at(tokens, kind) in ("MEASURE", "METHOD")
    return words[0] in STATEMENT_WORDS or (words[0] == "EXPLAIN" and _starts_statement(tokens, 1))


def _starts_statement(tokens: Tokens, position: int) -> bool:
    """Tell `mine survival` from a column, as in `mine IS NULL`, by the token that follows."""
    if key_at(tokens, position) == "EXPLAIN" and key_at(tokens, position + 1) == "MINE":
        position += 1
    if key_at(tokens, position) not in STATEMENT_WORDS or position + 1 == len(tokens):
        return False
    following = tokens[position + 1]
    if following.key == "(":
        return key_at(tokens, position + 2) in _BEFORE_A_QUERY
    if following.kind is Kind.WORD:
        return not (
            following.key in _UNRESERVED_OPERATORS or following.key.lower() in reserved_words()
        )
    return following.kind in (Kind.STRING, Kind.QUOTED_NAME, Kind.PARAMETER)


def _query_position(tokens: Tokens) -> int | None:
    """Where the query starts in `CREATE TABLE|VIEW … AS query` or `INSERT INTO … query`."""
    head = [token.key for token in tokens[:5]]
    if head[0] == "CREATE" and ("TABLE" in head or "VIEW" in head):
        return next((at + 1 for at in outside_brackets(tokens) if tokens[at].key == "AS"), None)
    if head[0] != "INSERT" or "INTO" not in head:
        return None
    position = head.index("INTO") + 2
    while key_at(tokens, position) in (".", "AS", "BY"):
        position += 2
    if key_at(tokens, position) == "(" and not _starts_statement(tokens, position + 1):
        position = closing_bracket(tokens, position) + 1
    return position


def _is_file(tokens: Tokens, position: int) -> bool:
    return (
        tokens[position].kind is Kind.STRING
        and key_at(tokens, position - 1) in ("", "FROM", "JOIN")
        and key_at(tokens, position - 2) != "DISTINCT"
        and is_data_file(tokens[position].key.strip("'"))
    )


def find_embedded(tokens: Tokens, *, with_files: bool) -> Iterator[Embedded]:
    """The outermost pieces of SDQL in a run of SQL, in order."""
    query = _query_position(tokens)
    position = 0
    while position < len(tokens):
        key, before, after = (key_at(tokens, position + step) for step in (0, -1, 1))
        in_table_brackets = before == "(" and (
            key_at(tokens, position - 2) in _BEFORE_A_TABLE or position - 1 == query
        )
        found = None
        if in_table_brackets and _starts_statement(tokens, position):
            found = Embedded(Role.STATEMENT, position, closing_bracket(tokens, position - 1))
        elif position == query and (key in STATEMENT_WORDS or (key, after) == ("EXPLAIN", "MINE")):
            found = Embedded(Role.STATEMENT, position, len(tokens))
        elif key in TABLE_FUNCTIONS and after == "(" and before != ".":
            found = Embedded(Role.FUNCTION, position, closing_bracket(tokens, position + 1) + 1)
        elif with_files and _is_file(tokens, position):
            last = closing_bracket(tokens, position + 1) if after == "(" else position
            found = Embedded(Role.FILE, position, last + 1)
        if found:
            yield found
        position = found.end if found else position + 1
