"""How a method declares its options: what each accepts, its default, and a line of help."""

from __future__ import annotations

import dataclasses
import sys
from collections.abc import Callable, Mapping
from dataclasses import dataclass
from decimal import Decimal
from typing import Any

from sdql.description import identifier, literal
from sdql.errors import listing
from sdql.goals.kinds import Kind
from sdql.goals.measure import Measure

UNLIMITED = sys.maxsize


@dataclass(frozen=True)
class Setting:
    """What a default may depend on."""

    kind: Kind
    baseline: str
    is_stratified: bool
    n_fixed: int
    measures: Mapping[str, Measure]
    options: Mapping[str, Any]  # Those declared before this one, resolved.


@dataclass(frozen=True)
class Depends:
    """A default that depends on the query. `text` says how, for `sdql_methods()`."""

    text: str
    choose: Callable[[Setting], object]


@dataclass(frozen=True)
class Accepts:
    """`convert` turns what the user typed into the option's value, or into None to refuse it."""

    text: str
    convert: Callable[[object, Setting], object]
    words: tuple[str, ...] = ()


@dataclass(frozen=True)
class Option:
    accepts: Accepts
    default: object  # As the user would give it. None leaves the choice to the method.
    help: str


def option(accepts: Accepts, default: object, help: str) -> Any:
    """Declare a field of a method's dataclass as an option."""
    return dataclasses.field(metadata={"option": Option(accepts, default, help)})


def written(value: object) -> str:
    """An option's value, as the user would type it."""
    match value:
        case Measure():
            return identifier(value.name)
        case str():
            return value
        case float():
            return repr(value)
        case int():
            return "all" if value == UNLIMITED else literal(value)
    return "automatic"


def one_of(*words: str) -> Accepts:
    def convert(given: object, _: Setting) -> object:
        return given.lower() if isinstance(given, str) and given.lower() in words else None

    return Accepts(listing(words, "or"), convert, words)


def whole(least: int, most: int, *, or_all: bool = False) -> Accepts:
    def convert(given: object, _: Setting) -> object:
        if or_all and isinstance(given, str) and given.lower() == "all":
            return UNLIMITED
        return given if type(given) is int and least <= given <= most else None

    text = f"a whole number from {least:,} to {most:,}"
    return Accepts(f"{text}, or all", convert, ("all",)) if or_all else Accepts(text, convert)


def number(low: float, high: float, *, above_low: bool = False) -> Accepts:
    def convert(given: object, _: Setting) -> object:
        if isinstance(given, bool) or not isinstance(given, int | float | Decimal):
            return None
        value = float(given)
        return value if low <= value <= high and not (above_low and value == low) else None

    limits = f"above {low:g} and at most {high:g}" if above_low else f"from {low:g} to {high:g}"
    return Accepts(f"a number {limits}", convert)


BOOLEAN = Accepts(
    "true or false", lambda given, _: given if isinstance(given, bool) else None, ("true", "false")
)
MEASURE = Accepts(
    "a measure of this goal", lambda given, setting: setting.measures.get(str(given).lower())
)
LEVEL = number(0, 1, above_low=True)
SHARE = number(0, 1)
DEPTH = whole(1, 100, or_all=True)


# One option has one name and one meaning in every method.


def depth_option(default: object) -> Any:
    return option(DEPTH, default, "the most columns that a description may constrain")


def beyond_fixed(depth: int) -> Depends:
    return Depends(f"{depth} + the FIX columns", lambda setting: depth + setting.n_fixed)


def alpha_option() -> Any:
    return option(LEVEL, 0.05, "the significance level")


def min_coverage_option(default: object) -> Any:
    return option(SHARE, default, "the least share of the rows that a subgroup must hold")
