"""The syntax tree. It says what the user typed, and where; it knows of no table."""

from __future__ import annotations

from collections.abc import Mapping
from dataclasses import dataclass, field

from sdql.description import Condition, Description, Value
from sdql.errors import Span


@dataclass(frozen=True)
class Node:
    span: Span = field(compare=False, repr=False)


@dataclass(frozen=True)
class Name(Node):
    text: str


@dataclass(frozen=True)
class Every(Node):
    """`*`, where a column could stand."""


@dataclass(frozen=True)
class Literal(Node):
    value: Value


@dataclass(frozen=True)
class Option(Node):
    """`name = value`. A bare word is a string: `mode = maximum` is `mode = 'maximum'`."""

    name: Name
    value: Value | tuple[Value, ...]


@dataclass(frozen=True)
class File(Node):
    """A file for SDQL's own reader, which is also the statement READ."""

    path: str
    options: tuple[Option, ...] = ()


@dataclass(frozen=True)
class TableFunction(Node):
    """A call such as `sdql_example('gbsg2')`, which SDQL answers and DuckDB does not know."""

    name: str
    arguments: tuple[Value, ...]


@dataclass(frozen=True)
class Parameter(Node):
    name: str


@dataclass(frozen=True)
class Sql(Node):
    """DuckDB's own syntax, in which each node but a parameter stands for a table."""

    parts: tuple[str | Parameter | TableFunction | Statement, ...]


# Goals


@dataclass(frozen=True)
class Choice(Node):
    """A column, and the values of it that count if the user named any."""

    column: Name
    condition: Condition | None = None


@dataclass(frozen=True)
class Survival(Node):
    time: Name | None
    event: Choice | None


@dataclass(frozen=True)
class Target(Node):
    classes: tuple[Choice, ...]


@dataclass(frozen=True)
class Mean(Node):
    columns: tuple[Name, ...]


@dataclass(frozen=True)
class Effect(Node):
    arm: Choice
    outcome: Survival | Target | Mean


Goal = Survival | Target | Mean | Effect


# Clauses


@dataclass(frozen=True)
class BinInto(Node):
    column: Name | Every
    count: Literal


@dataclass(frozen=True)
class BinAt(Node):
    column: Name | Every
    edges: tuple[Literal, ...]


@dataclass(frozen=True)
class BinAsCategories(Node):
    column: Name | Every


Bin = BinInto | BinAt | BinAsCategories


@dataclass(frozen=True)
class MethodCall(Node):
    name: Name
    options: tuple[Option, ...] = ()


@dataclass(frozen=True)
class Holdout(Node):
    percent: Literal


@dataclass(frozen=True)
class Permutations(Node):
    count: Literal


@dataclass(frozen=True)
class ValidateOn(Node):
    source: Sql


@dataclass(frozen=True)
class TypedRules(Node):
    descriptions: tuple[Description, ...]


Rules = Sql | TypedRules


# Statements


@dataclass(frozen=True, kw_only=True)
class Question(Node):
    """The clauses that say which rows and which outcome a statement studies."""

    goal: Goal | None = None
    source: Sql | None = None
    where: Sql | None = None
    baseline: str | None = None
    adjust: tuple[Name, ...] = ()
    bins: tuple[Bin, ...] = ()
    # Where each clause stands, by its first word in upper case.
    clauses: Mapping[str, Span] = field(default_factory=dict, compare=False, repr=False)


@dataclass(frozen=True, kw_only=True)
class Mine(Question):
    goal: Goal
    by: tuple[Name, ...] | Every | None = None
    exclude: tuple[Name, ...] = ()
    fix: tuple[Name, ...] = ()
    method: MethodCall | None = None
    having: Sql | None = None
    validation: Holdout | Permutations | ValidateOn | None = None
    limit: Literal | None = None
    seed: Literal | None = None
    timeout: Literal | None = None


@dataclass(frozen=True)
class Explain(Node):
    mine: Mine


@dataclass(frozen=True, kw_only=True)
class AboutRules(Question):
    rules: Rules


class Evaluate(AboutRules): ...


class Assess(AboutRules): ...


class Curves(AboutRules): ...


@dataclass(frozen=True, kw_only=True)
class Compare(AboutRules):
    other_rules: Rules | None = None


@dataclass(frozen=True, kw_only=True)
class Plot(AboutRules):
    path: Literal | None = None


@dataclass(frozen=True, kw_only=True)
class Report(AboutRules):
    path: Literal | None = None


@dataclass(frozen=True)
class Apply(Node):
    rules: Rules
    source: Sql


@dataclass(frozen=True)
class Call(Node):
    """A function or an operator, applied in a measure's formula."""

    function: Name
    arguments: tuple[Formula, ...]


Formula = Call | Name | float


@dataclass(frozen=True)
class CreateMeasure(Node):
    replace: bool
    name: Name
    goal: Name
    formula: Formula
    bound: Formula | None
    comment: str | None


@dataclass(frozen=True)
class CreateMethod(Node):
    replace: bool
    name: Name
    method: MethodCall
    comment: str | None


Statement = Mine | Explain | File | AboutRules | Apply | CreateMeasure | CreateMethod
