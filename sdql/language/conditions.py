"""Joins the tests of a typed predicate into conditions, one for each column."""

from __future__ import annotations

from collections.abc import Iterable, Sequence
from dataclasses import replace

from sdql.description import Condition, Description, Interval, Value, folded
from sdql.errors import Error, Span


def compared(column: str, comparator: str, value: Value) -> Condition:
    if comparator == "=":
        return Condition(column, values=(value,))
    if comparator in ("<>", "!="):
        return Condition(column, all_but=(value,))
    included = comparator.endswith("=")
    if comparator.startswith("<"):
        return Condition(column, intervals=(Interval(high=value, includes_high=included),))
    return Condition(column, intervals=(Interval(low=value, includes_low=included),))


def _lone_interval(condition: Condition) -> Interval | None:
    is_lone = condition == Condition(condition.column, intervals=condition.intervals[:1])
    return condition.intervals[0] if is_lone else None


def _range(first: Condition, second: Condition, span: Span) -> Condition:
    one, other = _lone_interval(first), _lone_interval(second)
    if one and other:
        for lower, upper in ((one, other), (other, one)):
            if lower.high is None and upper.low is None:
                both = replace(lower, high=upper.high, includes_high=upper.includes_high)
                return Condition(first.column, intervals=(both,))
    raise Error(
        f'a description may constrain "{first.column}" only once',
        span,
        "give one lower and one upper bound, or list the values with IN (…) or NOT IN (…)",
    )


def conjunction(parts: Iterable[Description], span: Span) -> Description:
    by_column: dict[str, Condition] = {}
    for condition in (condition for part in parts for condition in part):
        column = folded(condition.column)
        earlier = by_column.get(column)
        by_column[column] = _range(earlier, condition, span) if earlier else condition
    return tuple(by_column.values())


def disjunction(parts: Sequence[Description], span: Span) -> Description:
    if len(parts) == 1:
        return parts[0]
    conditions = [condition for part in parts for condition in part]
    if len({folded(condition.column) for condition in conditions}) > 1:
        raise Error("OR may join tests of one column only", span, "write one rule for each side")
    exclusions = [condition.all_but for condition in conditions if condition.all_but]
    if len(exclusions) > 1:
        raise Error("OR may join only one <> or NOT IN", span, "list the values in one NOT IN (…)")
    joined = Condition(
        conditions[0].column,
        values=tuple(value for condition in conditions for value in condition.values),
        intervals=tuple(interval for condition in conditions for interval in condition.intervals),
        all_but=exclusions[0] if exclusions else (),
        missing=any(condition.missing for condition in conditions),
    )
    return (joined,)
