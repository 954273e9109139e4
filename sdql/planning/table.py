"""FROM and WHERE: the table that a statement studies, and the names of its columns."""

from __future__ import annotations

from collections.abc import Iterable, Mapping
from dataclasses import dataclass, replace
from functools import cached_property

from sdql.description import identifier
from sdql.errors import Error, Span, listing, pointing_at, suggestion
from sdql.language import syntax
from sdql.language.tokens import Kind, tokenize
from sdql.planning.context import Context
from sdql.planning.types import Family, family_of
from sdql.workspace import SCRATCH_PREFIX, Workspace

MOST_COLUMNS = 50_000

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


def _is_cheap_to_scan(source: syntax.Sql) -> bool:
    """A table's name, Parquet, or a table that SDQL made. Anything else is run once and stored."""
    if len(source.parts) == 1 and not isinstance(source.parts[0], str):
        return True
    tokens = tokenize(source.span.text)
    is_name = all(token.kind is not Kind.SYMBOL or token.key == "." for token in tokens)
    words = {token.key for token in tokens}
    return tokens[0].key == "READ_PARQUET" or (is_name and not words & {"JOIN", "TABLESAMPLE"})


def plan_table(
    context: Context, source: syntax.Sql | None, where: syntax.Sql | None, statement: Span
) -> Table:
    workspace = context.workspace
    if source is None:
        sql = text = _only_table(workspace, statement)
    else:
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
        with pointing_at(where.span):
            workspace.schema(sql)
    if source and not _is_cheap_to_scan(source):
        with pointing_at(statement):
            sql = workspace.store(f"FROM {sql}")
        types = workspace.schema(sql)  # A join's repeated names are now distinct.
    elif where:
        sql = f"(FROM {sql})"
    return Table(sql, types, f"FROM {text}")
