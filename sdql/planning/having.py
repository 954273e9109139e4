"""HAVING: SQL on the result columns, and the bounds in it that can steer a search."""

from __future__ import annotations

import math
from collections.abc import Iterator, Mapping
from dataclasses import dataclass
from typing import Any

from sdql.description import quote
from sdql.dialect import expression_tree
from sdql.errors import Error, listing, nearest, pointing_at
from sdql.language import syntax
from sdql.language.values import as_value
from sdql.methods.options import UNLIMITED
from sdql.methods.search import Bounds
from sdql.planning.context import Context
from sdql.planning.table import explaining_columns

SQL_TYPES: Mapping[type, str] = {int: "BIGINT", float: "DOUBLE", str: "VARCHAR", bool: "BOOLEAN"}

# These are given to a row only once the result is final.
_NOT_FOR_HAVING = ("id", "origin")
_SIGNS = {
    "COMPARE_GREATERTHANOREQUALTO": ">=",
    "COMPARE_GREATERTHAN": ">",
    "COMPARE_LESSTHANOREQUALTO": "<=",
    "COMPARE_LESSTHAN": "<",
    "COMPARE_EQUAL": "=",
}
_MIRRORED = {">=": "<=", ">": "<", "<=": ">=", "<": ">", "=": "="}

_Tree = Mapping[str, Any]


@dataclass(frozen=True)
class Having:
    sql: str
    # Each is a column, a sign and a number, and all of them must hold.
    comparisons: tuple[tuple[str, str, float], ...]
    is_only_bounds: bool

    def bounds(self, n_rows: int) -> Bounds:
        ranges = {"size": [1, UNLIMITED], "length": [1, UNLIMITED]}
        for column, sign, number in self.comparisons:
            limits = ranges["length" if column == "length" else "size"]
            unit = n_rows if column == "coverage" else 1
            # Try the whole numbers nearby with the very division that makes the result column.
            middle = math.floor(min(max(number * unit, -2), 2**52))
            nearby = range(middle - 1, middle + 3)
            if sign != "<" and sign != "<=":
                passing = (
                    n for n in nearby if n / unit > number or (n / unit == number and sign != ">")
                )
                limits[0] = max(limits[0], min(passing, default=nearby[-1]))
            if sign != ">" and sign != ">=":
                passing = (
                    n for n in nearby if n / unit < number or (n / unit == number and sign != "<")
                )
                limits[1] = min(limits[1], max(passing, default=0))
        return Bounds(*ranges["size"], *ranges["length"])


def plan_having(context: Context, having: syntax.Sql, columns: Mapping[str, type]) -> Having:
    sql = context.resolve(having)
    usable = {name: kind for name, kind in columns.items() if name not in _NOT_FOR_HAVING}
    empty = ", ".join(f"NULL::{SQL_TYPES[kind]} AS {quote(name)}" for name, kind in usable.items())
    with (
        pointing_at(having.span),
        explaining_columns(lambda name: (f'HAVING has no column "{name}"', _hint(name, usable))),
    ):
        try:
            context.workspace.relation(f"FROM (SELECT {empty}) WHERE ({sql})")
        except Error as error:
            if error.message.startswith("WHERE clause cannot"):
                error.message = "HAVING looks at one subgroup at a time"
                error.hint = "a subgroup's number of rows is its size: HAVING size >= 30"
            raise
    parts = [_comparisons(tree, context) for tree in _conjuncts(expression_tree(sql))]
    return Having(sql, tuple(each for part in parts for each in part), all(parts))


def _hint(name: str, usable: Mapping[str, type]) -> str:
    if name.lower().startswith("test_") or name.lower() in ("confirmed", *_NOT_FOR_HAVING):
        return f"filter on it afterwards: FROM (MINE …) WHERE {name} …"
    if meant := nearest(name, usable):
        return f'did you mean "{meant}"?'
    return f"WHERE chooses rows; HAVING sees {listing(usable, most=30)}"


def _conjuncts(tree: _Tree) -> Iterator[_Tree]:
    if tree.get("type") == "CONJUNCTION_AND":
        for child in tree["children"]:
            yield from _conjuncts(child)
    else:
        yield tree


def _comparisons(tree: _Tree, context: Context) -> list[tuple[str, str, float]]:
    """What a conjunct says of size, coverage or length, or nothing if it is not that simple."""
    if sign := _SIGNS.get(tree.get("type", "")):
        column, sides = tree["left"], [(sign, tree["right"])]
        if column["class"] != "COLUMN_REF":
            column, sides = tree["right"], [(_MIRRORED[sign], tree["left"])]
    elif tree.get("type") == "COMPARE_BETWEEN":
        column, sides = tree["input"], [(">=", tree["lower"]), ("<=", tree["upper"])]
    else:
        return []
    name = ".".join(column.get("column_names", [])).lower()
    numbers = [(sign, _number(side, context)) for sign, side in sides]
    if name not in ("size", "coverage", "length") or any(math.isnan(n) for _, n in numbers):
        return []
    return [(name, sign, number) for sign, number in numbers]


def _number(tree: _Tree, context: Context) -> float:
    given = tree.get("literal", {}).get("text")
    if tree["class"] == "PARAMETER":
        given = as_value(context.workspace.parameters.get(tree["identifier"]))
    try:
        return float(str(given))
    except ValueError:
        return math.nan
