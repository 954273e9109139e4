"""The BIN clause: how each column of numbers or dates is to be cut."""

from __future__ import annotations

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field
from itertools import pairwise

from sdql.description import Typed, Value, identifier, literal, literals
from sdql.dialect import holds
from sdql.errors import Error
from sdql.index.attribute import MOST_BINS
from sdql.index.binning import CutRule
from sdql.language import syntax
from sdql.language.values import NUMBER_TYPES
from sdql.planning.table import Table
from sdql.planning.types import Family
from sdql.planning.words import conversion


@dataclass(frozen=True)
class Into:
    count: int


@dataclass(frozen=True)
class At:
    edges: tuple[Value, ...]


@dataclass(frozen=True)
class AsCategories: ...


Cutting = Into | At | AsCategories


@dataclass(frozen=True)
class Bins:
    rule: CutRule
    default: Cutting
    by_column: Mapping[str, Cutting] = field(default_factory=dict)

    def of(self, column: str) -> Cutting:
        return self.by_column.get(column, self.default)


def bin_text(column: str, cutting: Cutting) -> str:
    if isinstance(cutting, At):
        return f"{identifier(column)} AT ({literals(cutting.edges)})"
    how = f"INTO {cutting.count}" if isinstance(cutting, Into) else "AS CATEGORIES"
    return f"{identifier(column)} {how}"


def whole_number(given: syntax.Literal, what: str, least: int, most: int) -> int:
    if type(given.value) is not int or not least <= given.value <= most:
        raise Error(f"{what} takes a whole number from {least:,} to {most:,}", given.span)
    return given.value


def _edge_sql(edge: syntax.Literal, of_numbers: bool) -> str:
    value = edge.value
    is_number = not isinstance(value, bool | str | Typed) or (
        isinstance(value, Typed) and value.type in NUMBER_TYPES
    )
    sql = literal(value) if of_numbers else f"{literal(value)}::TIMESTAMP"
    if is_number == of_numbers and holds(f"NOT isnan({sql})" if of_numbers else f"{sql} = {sql}"):
        return sql
    kind, example = ("number", "12.5") if of_numbers else ("date", "DATE '2020-01-31'")
    raise Error(f"an edge of this column must be a {kind}", edge.span, f"write it as {example}")


def _edges(clause: syntax.BinAt, of_numbers: bool) -> At:
    if len(clause.edges) >= MOST_BINS:
        raise Error(f"a column may have at most {MOST_BINS} bins", clause.span, "give fewer edges")
    written = [_edge_sql(edge, of_numbers) for edge in clause.edges]
    for (low, high), upper in zip(pairwise(written), clause.edges[1:], strict=True):
        if not holds(f"{low} < {high}"):
            raise Error("edges must rise from left to right", upper.span, "sort them")
    return At(tuple(edge.value for edge in clause.edges))


def plan_bins(clauses: Sequence[syntax.Bin], table: Table, rule: CutRule, count: int) -> Bins:
    cuttings: dict[str | None, Cutting] = {}
    for clause in clauses:
        column = table.column(clause.column) if isinstance(clause.column, syntax.Name) else None
        if column in cuttings:
            raise Error("this column is binned twice", clause.span, "keep one of the two")
        if isinstance(clause, syntax.BinAsCategories):
            cuttings[column] = AsCategories()
        elif column is not None and not table.family(column).is_ordered:
            raise Error(
                f'"{column}" is {table.types[column]}, and only numbers and dates can be binned',
                clause.column.span,
                conversion(column) if table.family(column) is Family.TEXT else "take it out of BIN",
            )
        elif isinstance(clause, syntax.BinInto):
            cuttings[column] = Into(whole_number(clause.count, "INTO", 2, MOST_BINS))
        else:
            cuttings[column] = _edges(clause, column is None or table.family(column).is_number)

    default = cuttings.pop(None, Into(count))
    by_column = {column: cutting for column, cutting in cuttings.items() if column is not None}
    if isinstance(default, At):  # Edges for every column are numbers, which do not suit a date.
        dates = (name for name in table.types if not table.family(name).is_number)
        by_column = dict.fromkeys(dates, Into(count)) | by_column
    return Bins(rule, default, by_column)
