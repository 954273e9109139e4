"""Whether a cluster can share out a source: Parquet files, taken one row at a time."""

from __future__ import annotations

from collections.abc import Iterator, Mapping
from itertools import pairwise
from typing import Any

from sdql.cluster.shares import Shares
from sdql.dialect import expression_tree
from sdql.language.tokens import tokenize
from sdql.sources.files import is_parquet, read_file
from sdql.workspace import Workspace

_Tree = Mapping[str, Any]

_ACROSS_ROWS = ("modifiers", "group_expressions", "group_sets", "having", "sample", "qualify")
# What a worker's own DuckDB computes just as this one does. Most macros are not known to.
_PORTABLE = """
    SELECT lower(function_name) AS name FROM duckdb_functions() GROUP BY 1
    HAVING bool_and(internal AND (function_type = 'scalar' AND stability <> 'VOLATILE'
                                  OR function_name IN ('if', 'nullif', 'split_part', 'date_add')))
       AND NOT regexp_matches(name, 'getvariable|current|today|transaction')"""


def spread(workspace: Workspace, table: str, may_change: bool) -> tuple[str, Shares] | None:
    """SQL for the same rows, and their shares. Otherwise a note says why there are none."""
    table = _with_own_reader(workspace, table)
    scans = [scan for scan in workspace.parquet_scans if scan in table]
    if not scans:
        reason = "the cluster reads only Parquet files, named as in FROM 'folder/*.parquet'"
    elif may_change or not _is_row_by_row(workspace, table):
        reason = (
            "the cluster cannot share out a join, group, window, subquery, sample, limit, "
            "collation, macro or variable; COPY the rows to Parquet first"
        )
    else:
        return table, Shares(workspace, scans[0])
    workspace.note(f"ran on this machine alone: {reason}")
    return None


def _with_own_reader(workspace: Workspace, table: str) -> str:
    """Inside a subquery, a file's name is DuckDB's to read. Its rows may as well come from us."""
    for before, token in pairwise(tokenize(table)):
        text = token.span.text
        if before.key == "FROM" and text.startswith("'") and is_parquet(text[1:-1]):
            scan = read_file(workspace, text[1:-1].replace("''", "'"), {})
            if workspace.schema(scan) == workspace.schema(text):
                return table[: token.span.start] + scan + table[token.span.end :]
    return table


def _is_row_by_row(workspace: Workspace, table: str) -> bool:
    tree = expression_tree(f"FROM {table}")
    if not tree or workspace.rows("SELECT current_setting('default_collation')") != [("",)]:
        return False
    functions = set()
    while "subquery" in tree:
        query = tree["subquery"]["node"]
        if query["type"] != "SELECT_NODE" or any(map(query.get, _ACROSS_ROWS)):
            return False
        if query["aggregate_handling"] != "STANDARD_HANDLING" or query["cte_map"]["map"]:
            return False
        for node in _nodes([query["select_list"], query.get("where_clause")]):
            if node.get("class") in ("SUBQUERY", "WINDOW", "COLLATE"):
                return False
            if "function_name" in node:
                functions.add(node["function_name"].lower())
        tree = query["from_table"]
        if tree.get("sample") or tree.get("with_ordinality") == "WITH_ORDINALITY":
            return False
    if tree["type"] != "TABLE_FUNCTION" or tree["function"]["function_name"] != "read_parquet":
        return False
    return not functions or functions <= {name for (name,) in workspace.rows(_PORTABLE)}


def _nodes(tree: object) -> Iterator[_Tree]:
    if isinstance(tree, dict):
        yield tree
        tree = list(tree.values())
    if isinstance(tree, list):
        for child in tree:
            yield from _nodes(child)
