"""APPLY: SQL that tags each row with the rules it matches, for DuckDB to stream."""

from __future__ import annotations

from sdql.analysis.fitting import fit_descriptions, holds
from sdql.analysis.stored import read_rules
from sdql.errors import Error, pointing_at
from sdql.language import syntax
from sdql.planning.context import Context
from sdql.planning.table import Table


def apply(context: Context, statement: syntax.Apply) -> str:
    workspace, source = context.workspace, statement.source
    rules, _ = read_rules(context, statement.rules)
    with pointing_at(source.span):
        sql = f"(FROM {context.resolve(source)})"
        table = Table(sql, workspace.schema(sql), f"FROM {source.span.text}")
    if "subgroups" in map(str.lower, table.types):
        raise Error(
            "the table already has a column named subgroups",
            source.span,
            "rename or drop it: TO (SELECT * EXCLUDE (subgroups) FROM …)",
        )
    given = [rule.description for rule in rules]
    descriptions = fit_descriptions(workspace, table, given, statement.rules.span)
    matches = ", ".join(
        f"CASE WHEN {' AND '.join(map(holds, description))} THEN {rule.id} END"
        for rule, description in zip(rules, descriptions, strict=True)
    )
    ids = f"list_filter([{matches}]::BIGINT[], lambda id: id IS NOT NULL)"
    return f"(SELECT *, {ids} AS subgroups FROM {sql})"
