"""The values of literals and parameters."""

from __future__ import annotations

import datetime
import numbers
import re
from collections.abc import Mapping
from decimal import Decimal

from sdql.description import Typed, Value
from sdql.dialect import private_connection
from sdql.errors import Error, listing, pointing_at
from sdql.language.tokens import Kind, Token
from sdql.workspace import duckdb_errors

Parameters = Mapping[str, object]

NUMBER_TYPES = ("FLOAT", "DOUBLE", "UHUGEINT")
LITERAL_TYPES = ("DATE", "TIMESTAMP", "TIMESTAMPTZ", "TIME", "INTERVAL", *NUMBER_TYPES)

_PLAIN_STRING = re.compile(r"'((?:[^']|'')*+)'")
_QUOTED_NAME = re.compile(r'"((?:[^"]|"")++)"')
_NUMBER = re.compile(r"(\d{1,40}|(?=\.\d))(\.\d{0,40})?(e[+-]?\d{1,3})?", re.IGNORECASE | re.ASCII)


def name_of(token: Token) -> str:
    if token.kind is Kind.WORD:
        return token.span.text
    if quoted := _QUOTED_NAME.fullmatch(token.key):
        return quoted[1].replace('""', '"')
    raise Error("this name is empty or never closed", token.span, 'write it as "name"')


def string_of(token: Token) -> str:
    if plain := _PLAIN_STRING.fullmatch(token.key):
        return plain[1].replace("''", "'")
    if token.key.startswith("'"):
        raise Error("this string is never closed", token.span, "a quote inside a string is ''")
    # One string token, with escapes or dollar quotes, which DuckDB knows how to read.
    with pointing_at(token.span), duckdb_errors():
        return str(private_connection().sql(f"SELECT {token.key}").fetchall()[0][0])


def number_of(token: Token, sign: str = "") -> int | Decimal | float:
    """A number with the type that SQL gives it."""
    digits = _NUMBER.fullmatch(token.key.replace("_", ""))
    if not digits:
        raise Error(
            "this is not a number that SDQL can read", token.span, "write it as 12.5 or 1e6"
        )
    _, fraction, exponent = digits.groups()
    text = sign + digits[0]
    return float(text) if exponent else Decimal(text) if fraction else int(text)


def typed(type_name: Token, text: str) -> Typed:
    if type_name.key not in LITERAL_TYPES:
        raise Error(
            f"{type_name.span.text} is not a type of literal",
            type_name.span,
            f"the types are {listing(LITERAL_TYPES)}",
        )
    return Typed(type_name.key, text)


def as_value(given: object) -> Value | None:
    """A Python object as a literal, or None if SDQL has no literal for it."""
    match given:
        case str():
            return str(given)
        case bool():
            return given
        case Decimal():
            return given if given.is_finite() else float(given)
        case numbers.Integral():
            return int(given)
        case numbers.Real():
            # 0.1 should mean what it means when typed, also beside a FLOAT or a DECIMAL.
            digits = repr(float(given))
            return Decimal(digits) if re.fullmatch(r"[-.\d]{1,16}", digits) else float(given)
        case datetime.datetime():
            return Typed("TIMESTAMPTZ" if given.tzinfo else "TIMESTAMP", given.isoformat(" "))
        case datetime.date():
            return Typed("DATE", given.isoformat())
        case _ if hasattr(given, "__fspath__"):
            return str(given)
        case _ if getattr(given, "shape", None) == ():  # A NumPy scalar.
            return as_value(given.item())  # type: ignore[attr-defined]
    return None


def parameter_of(token: Token, parameters: Parameters) -> Value:
    name = token.key.removeprefix("$")
    if name not in parameters:
        example = "[…]" if name.isdigit() else f'{{"{name}": …}}'
        raise Error(f"no value was given for {token.key}", token.span, f"pass params={example}")
    value = as_value(parameters[name])
    if value is None:
        raise Error(
            f"{token.key} is a {type(parameters[name]).__name__}, which cannot stand here",
            token.span,
            "pass a string, a number, a boolean or a date",
        )
    return value


def value_of(token: Token, parameters: Parameters) -> Value:
    """The value of a literal that is one token long."""
    if token.kind is Kind.PARAMETER:
        return parameter_of(token, parameters)
    return string_of(token) if token.kind is Kind.STRING else number_of(token)
