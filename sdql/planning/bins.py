"""The BIN clause: how each column of numbers or dates is to be cut."""

from __future__ import annotations

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field
from decimal import Decimal
from itertools import pairwise
from typing import Any

import numpy as np

from sdql.description import Typed, Value, identifier, literals
from sdql.errors import Error
from sdql.index.attribute import MOST_CELLS
from sdql.index.binning import CutRule
from sdql.language import syntax
from sdql.planning.table import Table

# Two cells stay free, for NULL and for NaN.
MOST_BINS = MOST_CELLS - 2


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


def _position(edge: syntax.Literal, of_numbers: bool) -> Any:
    """Something by which to check the edges' order."""
    value = edge.value
    if of_numbers:
        if isinstance(value, Typed) and value.type in ("FLOAT", "DOUBLE"):
            value = value.text
        elif isinstance(value, bool) or not isinstance(value, int | Decimal | float):
            raise Error("an edge of this column must be a number", edge.span)
    try:
        text = value.text if isinstance(value, Typed) else str(value)
        if of_numbers:
            return Decimal(text).fma(1, Decimal(text) * 0)  # Refuses what is not finite.
        if isinstance(value, str | Typed):
            return np.datetime64(text.removesuffix("+00"), "us")
    except (ValueError, ArithmeticError):
        pass
    example = "12.5" if of_numbers else "DATE '2020-01-31'"
    raise Error("this is no edge for that column", edge.span, f"write it as {example}")


def _edges(clause: syntax.BinAt, of_numbers: bool) -> At:
    if len(clause.edges) >= MOST_BINS:
        raise Error(f"a column may have at most {MOST_BINS} bins", clause.span)
    for lower, upper in pairwise([clause.edges[0], *clause.edges]):
        low, high = _position(lower, of_numbers), _position(upper, of_numbers)
        if lower is not upper and not low < high:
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
                "cast it in FROM (SELECT …)",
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
