"""FROM and WHERE: the table that a statement studies, and the names of its columns."""

from __future__ import annotations

import os
import re
from collections.abc import Callable, Iterable, Iterator, Mapping
from contextlib import contextmanager
from dataclasses import dataclass, replace
from functools import cached_property
from typing import TYPE_CHECKING, Any

from sdql.description import identifier, literal
from sdql.errors import Error, Span, listing, nearest, pointing_at, shortened, suggestion
from sdql.goals.kinds import SHARED_COLUMNS
from sdql.index.memory import Footprint, check_memory
from sdql.language import syntax
from sdql.language.tokens import Kind, Tokens, outside_brackets, tokenize
from sdql.planning.context import Context
from sdql.planning.types import Family, family_of
from sdql.sources.files import is_data_file
from sdql.workspace import SCRATCH_PREFIX, Workspace

if TYPE_CHECKING:
    from sdql.cluster.shares import Shares

MOST_COLUMNS = 50_000

_CHANGEABLE = frozenset(
    {"RANDOM", "UUID", "UUIDV4", "UUIDV7", "GEN_RANDOM_UUID", "NEXTVAL", "SAMPLE", "TABLESAMPLE"}
    | {"NOW", "CURRENT_TIMESTAMP", "LIMIT"}
)
_UNKNOWN_COLUMN = re.compile(r'Referenced column "(.*)" (was )?not found')
# Asking for those that are NOT internal would first make DuckDB load those that are.
_VIEWS = "SELECT upper(view_name), sql FROM duckdb_views() WHERE database_name <> 'system'"
_TABLE_NAMES = """
    SELECT name FROM (
        SELECT table_name AS name, database_name, schema_name FROM duckdb_tables()
        UNION ALL
        SELECT view_name, database_name, schema_name FROM duckdb_views() WHERE NOT internal
    )
    WHERE database_name = 'temp'
       OR (database_name = current_database() AND schema_name = current_schema())"""


@dataclass(frozen=True)
class Table:
    sql: str  # Stands after FROM, and is cheap to scan again.
    types: Mapping[str, str]
    text: str  # The FROM and WHERE clauses that give these rows.
    spread: Shares | None = None

    @property
    def shares(self) -> Shares | None:
        """The cluster's hold on these rows. A stored copy of them is here, and has none."""
        return self.spread if self.spread and self.spread.scan in self.sql else None

    @cached_property
    def _by_folded_name(self) -> dict[str, str]:
        return {name.lower(): name for name in self.types}

    def column(self, name: syntax.Name) -> str:
        """The column's own spelling. As in DuckDB, letter case does not count."""
        found = (
            name.text if name.text in self.types else self._by_folded_name.get(name.text.lower())
        )
        if found is None:
            hint = suggestion(name.text, self.types)
            raise Error(f'the table has no column "{name.text}"', name.span, hint)
        return found

    def columns(self, names: Iterable[syntax.Name]) -> dict[str, syntax.Name]:
        """Each column that a clause names, with the place where it does."""
        named: dict[str, syntax.Name] = {}
        for name in names:
            if named.setdefault(self.column(name), name) is not name:
                raise Error(f'"{name.text}" is named twice', name.span, "name it once")
        return named

    def family(self, column: str) -> Family:
        return family_of(self.types[column])

    def filtered(self, condition: str) -> Table:
        return replace(self, sql=f"(FROM {self.sql} WHERE {condition})")

    # A query on the table runs on each of a cluster's shares, or once if there is no cluster.

    def gathered(self, workspace: Workspace, query: str) -> str:
        """A query for the rows that this one gives on every share."""
        return f"FROM {workspace.register(self.shares.gather(query))}" if self.shares else query

    def combined(
        self, workspace: Workspace, query: str, combination: str, grouping: str = ""
    ) -> list[tuple[Any, ...]]:
        """The combination is a SELECT list that makes one answer from those of the shares."""
        if self.shares:
            query = f"SELECT {combination} FROM ({self.gathered(workspace, query)}) {grouping}"
        return workspace.rows(query)

    def totals(self, workspace: Workspace, aggregates: Iterable[str]) -> tuple[Any, ...]:
        """Each aggregate is one call of count, count_if, sum, min or max."""
        calls = list(aggregates)
        combination = ", ".join(
            f"{call[:3]}(#{n})" if call.startswith(("min(", "max(")) else f"sum(#{n})::HUGEINT"
            for n, call in enumerate(calls, 1)
        )
        named = ", ".join(f"{call} AS {SCRATCH_PREFIX}{n}" for n, call in enumerate(calls))
        return self.combined(workspace, f"SELECT {named} FROM {self.sql}", combination)[0]

    def check_memory(self, workspace: Workspace, footprint: Footprint) -> None:
        if self.shares:
            self.shares.check_memory(footprint)
        else:
            check_memory(workspace, footprint)


def table_names(workspace: Workspace) -> list[str]:
    names = {name for (name,) in workspace.rows(_TABLE_NAMES)}
    return sorted(name for name in names if not name.startswith(SCRATCH_PREFIX))


def _only_table(workspace: Workspace, statement: Span) -> str:
    names = table_names(workspace)
    candidates = names if len(names) == 1 else [name for name in names if name.lower() == "data"]
    if candidates:
        return identifier(candidates[0])
    if not names:
        raise Error("there is no table to study", statement, "name one: FROM 'file.csv'")
    hint = f"add FROM and one of {listing(map(identifier, names), 'or')}"
    raise Error("there are several tables, and no FROM to say which", statement, hint)


def _is_name(tokens: Tokens) -> bool:
    return all(token.kind is not Kind.SYMBOL or token.key == "." for token in tokens)


def _is_cheap_to_scan(source: syntax.Sql) -> bool:
    """A table's name, Parquet, or a table that SDQL made. Anything else is run once and stored."""
    if len(source.parts) == 1 and not isinstance(source.parts[0], str):
        return True
    tokens = tokenize(source.span.text)
    outer = [tokens[position] for position in outside_brackets(tokens)]
    if tokens[0].key == "READ_PARQUET":
        del outer[1:2]
    return _is_name(outer) and all(token.key != "JOIN" for token in outer)


def _may_change(workspace: Workspace, sql: str) -> bool:
    """Whether a second scan could give other rows, by the words in the SQL and in its views."""
    views = workspace.rows(_VIEWS)
    words, texts = set[str](), [sql]
    while texts:
        new = {token.key.strip('"').upper() for text in texts for token in tokenize(text)} - words
        words |= new
        texts = [text for name, text in views if name in new and text]
    return not words.isdisjoint(_CHANGEABLE)


def _check_file_is_quoted(source: syntax.Sql) -> None:
    """DuckDB would take `FROM trial.csv` for a file, and read it without SDQL's care."""
    path = source.span.text.strip('"')
    if is_data_file(path) and os.path.isfile(path):  # noqa: PTH113 (Path's raises on a long name.)
        raise Error("a file's name goes in single quotes", source.span, f"FROM {literal(path)}")


@contextmanager
def explaining_columns(explain: Callable[[str], tuple[str, str]]) -> Iterator[None]:
    """Give DuckDB's error for an unknown column the message and hint that suit its name."""
    try:
        yield
    except Error as error:
        if unknown := _UNKNOWN_COLUMN.match(error.message):
            error.message, error.hint = explain(shortened(unknown[1], 100))
        raise


def _unknown(name: str, columns: Iterable[str]) -> tuple[str, str]:
    if meant := nearest(name, columns):
        hint = f'did you mean "{meant}"?'
    else:
        hint = f"text goes in plain single quotes: {literal(name.strip('‘’“”'))}"
    if name.lower() in SHARED_COLUMNS:
        hint = f"WHERE chooses rows; to choose subgroups, write HAVING {name} …"
    return f'the table has no column "{name}"', hint


def plan_table(
    context: Context, source: syntax.Sql | None, where: syntax.Sql | None, statement: Span
) -> Table:
    workspace = context.workspace
    if source is None:
        sql = text = _only_table(workspace, statement)
    else:
        _check_file_is_quoted(source)
        sql, text = context.resolve(source), context.as_typed(source.span)
    with pointing_at(source.span if source else statement):
        types = workspace.schema(sql)
    if len(types) > MOST_COLUMNS:
        raise Error(
            f"the table has {len(types):,} columns, and SDQL takes at most {MOST_COLUMNS:,}",
            source.span if source else statement,
            "choose some with FROM (SELECT … FROM …)",
        )
    if where:
        sql += f" WHERE ({context.resolve(where)})"
        text += f" WHERE {context.as_typed(where.span)}"
        with pointing_at(where.span), explaining_columns(lambda name: _unknown(name, types)):
            workspace.schema(sql)
    may_change = _may_change(workspace, sql)
    if workspace.cluster:
        from sdql.planning.spreading import spread

        with pointing_at(source.span if source else statement):
            if found := spread(workspace, f"(FROM {sql})", may_change):
                return Table(found[0], workspace.schema(found[0]), f"FROM {text}", found[1])
    if may_change or (source and not _is_cheap_to_scan(source)):
        with pointing_at(statement):
            sql = workspace.store(f"FROM {sql}")
        types = workspace.schema(sql)  # A join's repeated names are now distinct.
    elif where:
        sql = f"(FROM {sql})"
    return Table(sql, types, f"FROM {text}")
