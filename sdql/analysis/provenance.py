"""Remembers which rows a connection mined its rules from, so that FROM can default to them.

What is kept is the user's own parsed statement. The text of `origin` is only the key to it.
"""

from __future__ import annotations

from collections.abc import Collection, Mapping
from dataclasses import dataclass, field, replace

from sdql.analysis.stored import in_other_text
from sdql.errors import Error, Span
from sdql.index.binning import common_values_apart
from sdql.language import syntax
from sdql.methods.method import DEFAULT_BINS
from sdql.planning.bins import Bins, plan_bins
from sdql.planning.context import Context
from sdql.planning.study import plan_study
from sdql.planning.table import Table, plan_table

_NAME_THE_ROWS = "name the rows with FROM"


def default_bins(question: syntax.Question, table: Table) -> Bins:
    return plan_bins(question.bins, table, common_values_apart, DEFAULT_BINS)


def has_fingerprint(origin: str | None, fingerprint: str) -> bool:
    return origin is not None and origin.endswith(f" {fingerprint}")


@dataclass(frozen=True)
class _Mining:
    statement: syntax.Mine
    parameters: Mapping[str, object]
    rows: tuple[str, ...]  # Its FROM and WHERE as text, by which to tell two minings' rows apart.


@dataclass
class Provenance:
    _by_origin: dict[str, _Mining] = field(default_factory=dict)

    def remember(self, context: Context, statement: syntax.Mine, origin: str) -> None:
        if statement.source is None:  # The only table now may be one of several by then.
            name = plan_table(context, None, None, statement.span).sql
            statement = replace(statement, source=syntax.Sql(Span(name, 0, len(name)), (name,)))
        clauses = (clause for clause in (statement.source, statement.where) if clause)
        rows = tuple(context.as_typed(clause.span) for clause in clauses)
        self._by_origin[origin] = _Mining(statement, context.workspace.parameters, rows)

    def mined_rows(self, context: Context, origins: Collection[str], here: Span) -> Table:
        """Read the rows again, and refuse them if their outcomes are no longer the same."""
        if not origins or any(origin not in self._by_origin for origin in origins):
            message = "these rules were not mined on this connection, so their rows are not known"
            raise Error(message, here, _NAME_THE_ROWS)
        minings = {origin: self._by_origin[origin] for origin in origins}
        first, *others = minings.values()
        if any(other.rows != first.rows for other in others):
            raise Error("these rules were mined from different rows", here, _NAME_THE_ROWS)

        workspace, mine = context.workspace, first.statement
        with in_other_text("the source that these rules were mined from", here):
            with workspace.with_parameters(first.parameters):
                table = plan_table(context, mine.source, mine.where, mine.span)
                if first.parameters:  # This statement's own may have the same names.
                    table = replace(table, sql=workspace.store(f"FROM {table.sql}"))
            if not all(_is_unchanged(context, table, *pair) for pair in minings.items()):
                message = "the rows of the source have changed since these rules were mined"
                raise Error(message, here, _NAME_THE_ROWS)
        return table


def _is_unchanged(context: Context, table: Table, origin: str, mining: _Mining) -> bool:
    quiet = replace(context.workspace, notes=[])
    study = plan_study(quiet, table, mining.statement, default_bins(mining.statement, table))
    return has_fingerprint(origin, study.fingerprint(quiet))
