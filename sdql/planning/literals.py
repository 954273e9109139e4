"""Literals for a column's values and bin edges: as short as they can be, and exact in DuckDB."""

from __future__ import annotations

from decimal import ROUND_FLOOR, Context, Decimal
from typing import Any

import numpy as np

from sdql.description import Typed, Value
from sdql.planning.types import Family, family_of

# DuckDB casts a plain decimal to the column's type by dividing its digits by a power of ten.
# That is exact while both of them are.
_EXACT_DIGITS = {"FLOAT": 7, "DOUBLE": 15}
_WIDE = Context(prec=700)  # Spans every DOUBLE.

# Stands for the date 'infinity' among dates counted in microseconds.
ENDLESS = 2**63 - 1


def _number(digits: Decimal, type_name: str) -> Value:
    if not digits.is_finite():
        # One DOUBLE in a list would make DuckDB compare all the list's FLOATs as DOUBLEs.
        return Typed("FLOAT" if type_name == "FLOAT" else "DOUBLE", str(float(digits)))
    if type_name == "UHUGEINT" and digits >= 2**63:  # A bare number would compare as a DOUBLE.
        return Typed(type_name, f"{digits:f}")
    if type_name == "DECIMAL(38,38)":  # The leading 0 is a 39th digit, which makes a DOUBLE.
        return f"{digits:f}"
    if type_name in _EXACT_DIGITS:
        plain = f"{abs(digits.normalize(_WIDE)):f}".removeprefix("0.").replace(".", "")
        if len(plain) > _EXACT_DIGITS[type_name]:
            return Typed("FLOAT", f"{digits:g}") if type_name == "FLOAT" else float(digits)
    return int(digits) if digits == digits.to_integral_value() else digits.normalize(_WIDE)


def _digits(value: Any) -> Decimal:
    """NumPy prints the shortest digits that give the value back, also for a float32."""
    return Decimal(str(value))


def _moment(microseconds: int, type_name: str, unit: Any = "us") -> Typed:
    moment = np.datetime64(microseconds, "us")
    if type_name == "DATE":
        return Typed("DATE", str(np.datetime_as_string(moment, "D")))
    text = str(np.datetime_as_string(moment, unit)).replace("T", " ")
    if "ZONE" in type_name or "TZ" in type_name:
        return Typed("TIMESTAMPTZ", text + (" 00:00:00+00" if unit == "D" else "+00"))
    return Typed("TIMESTAMP", text)


def value_literal(value: Any, type_name: str) -> Value:
    """The literal of an integer or a float from NumPy."""
    return _number(_digits(value), type_name)


def parsed_literal(text: str, type_name: str) -> Value:
    """The literal of a value that DuckDB has cast to text."""
    family = family_of(type_name)
    if family.is_number:
        return _number(Decimal(text), type_name)
    if family is Family.BOOLEAN:
        return text == "true"
    # DuckDB reads a bare string as the type of the column beside it.
    return Typed("DATE", text) if family is Family.DATE else text


def edge_literal(below: Any, above: Any, type_name: str) -> Value:
    """The shortest literal x with below < x ≤ above. Dates come as microseconds.

    >>> edge_literal(17, 23, "INTEGER"), edge_literal(0.2345, 0.2871, "DOUBLE")
    (20, Decimal('0.28'))
    """
    if not family_of(type_name).is_number:
        if above == ENDLESS:
            return Typed("DATE", "infinity")
        for unit, step in (("D", 86_400_000_000), ("s", 1_000_000)):
            if (moment := int(above) // step * step) > below:
                return _moment(moment, type_name, unit)
        return _moment(int(above), type_name)
    low, high = _digits(below), _digits(above)
    if low < 0 <= high:
        return 0
    if not high.is_finite():
        return _number(high, type_name)
    # The gap holds a multiple of any step that is smaller than itself, so few steps need trying.
    exponent = (high - low).adjusted() + 1 if low.is_finite() else high.adjusted()
    edge = _floored(high, exponent)
    while edge <= low or type(below)(edge) <= below:
        exponent -= 1
        edge = _floored(high, exponent)
    return _number(edge, type_name)


def _floored(number: Decimal, exponent: int) -> Decimal:
    return number.quantize(Decimal(1).scaleb(exponent), ROUND_FLOOR, _WIDE)
