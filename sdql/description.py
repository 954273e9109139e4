"""Conditions and their SQL. This is the only module that quotes names and values."""

from __future__ import annotations

import re
import string
from collections.abc import Iterable
from dataclasses import dataclass
from decimal import Decimal

from sdql.dialect import reserved_words


@dataclass(frozen=True)
class Typed:
    """A literal that SQL spells with its type, such as `DATE '2020-02-29'`."""

    type: str
    text: str


# A Decimal prints as a plain number, which DuckDB casts to the type of the column beside it.
# A float prints with an exponent, which makes it a DOUBLE.
Value = bool | int | Decimal | float | str | Typed

_PLAIN_NAME = re.compile(r"[A-Za-z_][A-Za-z0-9_]*")
_ASCII_LOWER = str.maketrans(string.ascii_uppercase, string.ascii_lowercase)


def folded(name: str) -> str:
    """A name as DuckDB compares it: only the letters of ASCII have no case.

    >>> folded("ÉTAT")
    'État'
    """
    return name.translate(_ASCII_LOWER)


def quote(name: str) -> str:
    """A name in double quotes, for SQL that only DuckDB reads."""
    return '"' + name.replace('"', '""') + '"'


def identifier(name: str) -> str:
    """A name as a person would type it: in quotes only where SQL needs them.

    >>> print(identifier("age"), identifier("ph.ecog"), identifier("order"))
    age "ph.ecog" "order"
    """
    if _PLAIN_NAME.fullmatch(name) and name.lower() not in reserved_words():
        return name
    return quote(name)


def literal(value: Value) -> str:
    """
    >>> print(literal("it's"), literal(True), literal(Decimal("2.5")), literal(2.5))
    'it''s' true 2.5 2.5e0
    """
    match value:
        case bool():
            return "true" if value else "false"
        case int():
            return str(value)
        case Decimal():
            return f"{value:f}"
        case float():
            digits = repr(float(value))
            if digits in ("nan", "inf", "-inf"):
                return literal(Typed("DOUBLE", digits))
            return digits if "e" in digits else f"{digits}e0"
        case str():
            return "'" + value.replace("'", "''") + "'"
        case Typed():
            return f"{value.type} {literal(value.text)}"


def literals(values: Iterable[Value]) -> str:
    return ", ".join(map(literal, values))


@dataclass(frozen=True)
class Interval:
    """The values between two bounds. A bound of None is no bound."""

    low: Value | None = None
    high: Value | None = None
    includes_low: bool = True
    includes_high: bool = False

    def comparisons(self, column: str) -> list[str]:
        bounds = [
            (">=" if self.includes_low else ">", self.low),
            ("<=" if self.includes_high else "<", self.high),
        ]
        written = [f"{column} {sign} {literal(edge)}" for sign, edge in bounds if edge is not None]
        return written or [f"{column} IS NOT NULL"]


@dataclass(frozen=True)
class Condition:
    """A constraint on one column. A row meets it by matching any one of the parts."""

    column: str
    values: tuple[Value, ...] = ()
    intervals: tuple[Interval, ...] = ()
    all_but: tuple[Value, ...] = ()
    missing: bool = False

    def sql(self) -> str:
        """
        >>> Condition("age", intervals=(Interval(40, 60),), missing=True).sql()
        '((age >= 40 AND age < 60) OR age IS NULL)'
        """
        column = identifier(self.column)
        parts = [interval.comparisons(column) for interval in self.intervals]
        for values, one, many in ((self.values, "=", "IN"), (self.all_but, "<>", "NOT IN")):
            if len(values) == 1:
                parts.append([f"{column} {one} {literals(values)}"])
            elif values:
                parts.append([f"{column} {many} ({literals(values)})"])
        if self.missing:
            parts.append([f"{column} IS NULL"])
        if len(parts) == 1:
            return " AND ".join(parts[0])
        alternatives = (f"({' AND '.join(part)})" if part[1:] else part[0] for part in parts)
        return f"({' OR '.join(alternatives)})"


Description = tuple[Condition, ...]


def predicate(description: Description) -> str:
    """The SQL that is true of exactly the rows that meet every condition."""
    return " AND ".join(condition.sql() for condition in description)
