"""The way in: a script to its statements, and SQL with SDQL inside it to a `Sql` node."""

from __future__ import annotations

from collections.abc import Iterator, Sequence

from sdql.dialect import syntax_error
from sdql.errors import Error, nearest
from sdql.language import syntax
from sdql.language.embedding import STATEMENT_WORDS, Embedded, Role, find_embedded, is_sdql
from sdql.language.tokens import Kind, Tokens, key_at, span_of, split, tokenize
from sdql.language.values import Parameters, value_of

MOST_NESTED_STATEMENTS = 20

_GOALS = ("SURVIVAL", "TARGET", "MEAN", "EFFECT")


def parse_script(script: str, parameters: Parameters) -> Iterator[syntax.Statement | syntax.Sql]:
    """Parse each statement when its turn comes, so that a script runs up to its first error."""
    for tokens in split(tokenize(script.removeprefix("\ufeff"))):
        if is_sdql(tokens):
            yield _parse_sdql(Role.STATEMENT, tokens, parameters, depth=0)
            continue
        embedded = list(find_embedded(tokens, with_files=False))
        _check_first_word(tokens)
        _check_bare_mine(tokens)
        _check_functions(tokens, embedded)
        yield sql_node(tokens, without_lookalikes(tokens, embedded, "{}"), parameters, depth=0)


def _check_first_word(tokens: Tokens) -> None:
    """DuckDB would call `MNIE …` a syntax error, and could not say what was meant."""
    meant = tokens[0].kind is Kind.WORD and nearest(tokens[0].key, STATEMENT_WORDS)
    if meant and syntax_error(span_of(tokens).text):
        first = tokens[0].span
        if syntax_error(f"SELECT 1 AS x WHERE {first.text}") is None:
            raise Error(f'no statement starts with "{first.text}"', first, f"did you mean {meant}?")


def _check_bare_mine(tokens: Tokens) -> None:
    """`FROM MINE TARGET y` would get DuckDB's bare syntax error, some words further on."""
    for before, word, goal in zip(tokens, tokens[1:], tokens[2:], strict=False):
        is_bare = word.key == "MINE" and before.key in ("FROM", "JOIN") and goal.key in _GOALS
        if is_bare and syntax_error(span_of(tokens).text):
            raise Error("MINE needs brackets inside SQL", word.span, "write FROM (MINE …)")
        if is_bare:
            return


def _check_functions(tokens: Tokens, embedded: Sequence[Embedded]) -> None:
    for role, start, end in embedded:
        if role is Role.FUNCTION and key_at(tokens, start - 1) in ("", "SELECT", "CALL"):
            call = span_of(tokens[start:end])
            raise Error(f"{tokens[start].span.text} is a table", call, f"write FROM {call.text}")


def without_lookalikes(tokens: Tokens, embedded: list[Embedded], frame: str) -> list[Embedded]:
    """What DuckDB accepts as it stands holds no SDQL statement: `FROM (report r JOIN …)`."""
    others = [piece for piece in embedded if piece.role is not Role.STATEMENT]
    if len(others) < len(embedded) and not syntax_error(frame.format(outline(tokens, others))):
        return others
    return embedded


def _cut(tokens: Tokens, ranges: Sequence[tuple[int, int]]) -> list[str]:
    """The text around the given ranges of tokens: one piece more than there are ranges."""
    whole = span_of(tokens)
    starts = [whole.start, *(tokens[end - 1].span.end for _, end in ranges)]
    ends = [*(tokens[start].span.start for start, _ in ranges), whole.end]
    return [whole.script[start:end] for start, end in zip(starts, ends, strict=True)]


def outline(tokens: Tokens, embedded: Sequence[Embedded]) -> str:
    """The SQL with a stand-in for each piece of SDQL, for DuckDB to judge its syntax."""
    texts = _cut(tokens, [(piece.start, piece.end) for piece in embedded])
    stand_ins = ["FROM t" if piece.role is Role.STATEMENT else "t" for piece in embedded]
    return "".join(text + stand_in for text, stand_in in zip(texts, [*stand_ins, ""], strict=True))


def sql_node(
    tokens: Tokens, embedded: Sequence[Embedded], parameters: Parameters, depth: int
) -> syntax.Sql:
    nodes: dict[tuple[int, int], syntax.Parameter | syntax.TableFunction | syntax.Statement] = {}
    inside = set[int]()
    for role, start, end in embedded:
        inner = tokens[start:end]
        inside.update(range(start, end))
        nodes[start, end] = (
            _table_function(inner, parameters)
            if role is Role.FUNCTION
            else _parse_sdql(role, inner, parameters, depth + 1)
        )
    for position, token in enumerate(tokens):
        if token.kind is Kind.PARAMETER and token.key[1:] in parameters and position not in inside:
            nodes[position, position + 1] = syntax.Parameter(token.span, token.key[1:])

    ranges = sorted(nodes)
    roles = {(start, end): role for role, start, end in embedded}
    *texts, last_text = _cut(tokens, ranges)
    parts: list[str | syntax.Parameter | syntax.TableFunction | syntax.Statement] = []
    for text, where in zip(texts, ranges, strict=True):
        # A statement stands where a query does, and what takes its place is a table.
        parts += [text + "FROM " if roles.get(where) is Role.STATEMENT else text, nodes[where]]
    return syntax.Sql(span_of(tokens), tuple(part for part in [*parts, last_text] if part != ""))


def _table_function(tokens: Tokens, parameters: Parameters) -> syntax.TableFunction:
    arguments = [token for token in tokens[2:-1] if token.key != ","]
    for token in arguments:
        if token.kind not in (Kind.STRING, Kind.NUMBER, Kind.PARAMETER):
            raise Error(
                f"{tokens[0].span.text} takes only literals",
                token.span,
                "put text in single quotes",
            )
    values = tuple(value_of(token, parameters) for token in arguments)
    return syntax.TableFunction(span_of(tokens), tokens[0].key.lower(), values)


def _parse_sdql(role: Role, tokens: Tokens, parameters: Parameters, depth: int) -> syntax.Statement:
    from sdql.language.parser import parse  # Plain SQL never pays for loading Lark.

    if depth > MOST_NESTED_STATEMENTS:
        raise Error(
            f"SDQL statements nest more than {MOST_NESTED_STATEMENTS} deep",
            tokens[0].span,
            "store the inner ones with CREATE TABLE … AS",
        )
    statement: syntax.Statement = parse(
        "file" if role is Role.FILE else "statement", tokens, parameters, depth
    )
    return statement
