"""A result as a table for people: in a terminal, and in a notebook."""

from __future__ import annotations

import html
import shutil
import sys
from collections.abc import Sequence

import pyarrow as pa

from sdql.display.layout import lay_out
from sdql.display.safety import printable, printable_lines
from sdql.display.styles import BOLD, DIM, styled
from sdql.display.view import Column, View, view_of
from sdql.display.wrapping import wrapped
from sdql.errors import counted, listing

MOST_ROWS = 40

_MOST_HTML_COLUMNS = 50
_MOST_HTML_CHARACTERS = 500
_SDQL_PLAN = pa.schema([("part", pa.string()), ("detail", pa.string())])
_DUCKDB_PLAN = ["explain_key", "explain_value"]


def as_text(table: pa.Table | None, notes: Sequence[str] = ()) -> str:
    """The table at the terminal's width, with its notes beneath."""
    width = shutil.get_terminal_size().columns
    lines = table_lines(table, width) if table is not None and table.num_columns else []
    for note in notes:
        lines += wrapped(f"note: {printable(note)}", width, indent="  ")
    return "\n".join(lines)


def table_lines(
    table: pa.Table, width: int, *, colour: bool = False, in_full: bool = False
) -> list[str]:
    """`in_full` is for a file or a pipe: every row, and every column of a plain table."""
    if table.column_names == _DUCKDB_PLAN:
        return _duckdb_plan(table).split("\n")
    is_plan = table.schema.equals(_SDQL_PLAN)
    view = _plan_view(table) if is_plan else view_of(table, None if in_full else MOST_ROWS)
    room = sys.maxsize if in_full and not (view.is_subgroups or is_plan) else width
    layout = lay_out(view, room, may_cut=not (in_full or is_plan))
    rule = styled("─" * min(layout.width, room), DIM, colour)
    lines = [*(styled(line, BOLD, colour) for line in layout.header), rule, *layout.body]
    if is_plan:
        return lines
    footer = _footer(*view.summary(layout.shown), most_names=4 if view.is_subgroups else 12)
    return lines + [styled(line, DIM, colour) for line in wrapped(footer, width)]


def _plan_view(table: pa.Table) -> View:
    """A row for each line of EXPLAIN MINE's text."""
    rows = [
        {"part": "" if number else row["part"], "detail": line.strip()}
        for row in table.to_pylist()
        for number, line in enumerate(str(row["detail"]).split("\n"))
    ]
    return view_of(pa.Table.from_pylist(rows, table.schema), None)


def _duckdb_plan(table: pa.Table) -> str:
    """DuckDB has drawn it already."""
    return printable_lines("\n".join(map(str, table.column(1).to_pylist())).rstrip())


def _footer(rows: str, hidden: Sequence[str], most_names: int) -> str:
    if not hidden:
        return rows
    names = ", ".join(hidden[: most_names - 1]) + ", …" if hidden[most_names:] else listing(hidden)
    return f"{rows}; {counted(len(hidden), 'more column')} to SELECT: {names}"


def as_html(table: pa.Table | None, notes: Sequence[str] = ()) -> str:
    """A fragment that takes its look from the notebook around it."""
    parts = [_html_table(table)] if table is not None and table.num_columns else []
    parts += [_small_print(f"note: {printable(note)}") for note in notes]
    # These classes keep Jupyter from reading text between dollar signs as mathematics.
    return f'<div class="sdql tex2jax_ignore mathjax_ignore">{"".join(parts)}</div>'


def _html_table(table: pa.Table) -> str:
    if table.column_names == _DUCKDB_PLAN:
        return f"<pre>{html.escape(_duckdb_plan(table))}</pre>"
    is_plan = table.schema.equals(_SDQL_PLAN)
    view = _plan_view(table) if is_plan else view_of(table, MOST_ROWS)
    left_out = set(view.expendable[: max(0, len(view.columns) - _MOST_HTML_COLUMNS)])
    columns = [column for column in view.columns if column not in left_out]

    def row(tag: str, texts: Sequence[str]) -> str:
        cells = (
            _html_cell(tag, column, text, may_cut=not is_plan)
            for column, text in zip(columns, texts, strict=True)
        )
        return f"<tr>{''.join(cells)}</tr>"

    header = row("th", [column.name for column in columns])
    rows = zip(*(column.cells for column in columns), strict=True)
    body = "\n".join(row("td", texts) for texts in rows)
    footer = _small_print(_footer(*view.summary(columns), most_names=30))
    return f"<table><thead>{header}</thead><tbody>\n{body}\n</tbody></table>{footer}"


def _html_cell(tag: str, column: Column, text: str, *, may_cut: bool) -> str:
    if may_cut and not column.is_predicate and len(text) > _MOST_HTML_CHARACTERS:
        text = text[:_MOST_HTML_CHARACTERS] + "…"
    style = "text-align: right; white-space: nowrap" if column.is_number else "text-align: left"
    return f'<{tag} style="{style}">{html.escape(text)}</{tag}>'


def _small_print(text: str) -> str:
    return f'<div style="font-size: smaller; opacity: 0.75">{html.escape(text)}</div>'
