"""Goals, descriptions and figures in plain words."""

from __future__ import annotations

import math

from sdql.analysis.rules import Rule
from sdql.description import Condition, Description, Interval, Typed, Value, literal
from sdql.display.cells import rounded
from sdql.display.safety import printable
from sdql.errors import listing
from sdql.goals.effect import HazardRatio
from sdql.goals.goal import Goal
from sdql.planning.goals.effect import EffectPlan

# The result column that each goal's forest shows.
EFFECTS = {"SURVIVAL": "hazard_ratio", "TARGET": "confidence", "MEAN": "mean", "EFFECT": "effect"}
UNKNOWN = "–"

_MEASURES = {"SURVIVAL": "Hazard ratio", "TARGET": "Share", "MEAN": "Mean", "EFFECT": "Difference"}


def measure_name(goal: Goal) -> str:
    return _MEASURES["SURVIVAL" if isinstance(goal, HazardRatio) else goal.kind.name]


def baseline_name(goal: Goal) -> str:
    return "other rows" if goal.baseline == "complement" else "all rows"


def subject(rule: Rule) -> str:
    """What the rule's goal is about, to stand after "the"."""
    plan, outcome, prefix = rule.study.goal, rule.outcome, ""
    if isinstance(plan, EffectPlan):
        prefix = f"effect of {plan.treatment.sql()} on "
        outcome = outcome.removeprefix(f"EFFECT OF {plan.treatment.sql()} ON ")
        plan = plan.on
    rest = outcome.removeprefix(plan.kind.name).strip()
    words = {"SURVIVAL": "survival ", "TARGET": "share of rows with ", "MEAN": "mean of "}
    prefix += "the " if prefix and plan.kind.name != "SURVIVAL" else ""
    return printable(prefix + words[plan.kind.name] + rest)


def title(rule: Rule) -> str:
    words = subject(rule)
    return words[0].upper() + words[1:]


def figure(scale: str, number: float, spread: float = 0.0) -> str:
    """With enough digits to tell apart two numbers that lie `spread` apart.

    >>> figure("share", 0.4567), figure("ratio", 0.523), figure("plain", 1000.26, 0.5)
    ('45.7%', '0.52', '1000.26')
    """
    if not math.isfinite(number):
        return UNKNOWN if math.isnan(number) else "-∞" if number < 0 else "∞"
    if scale == "share":
        return (
            f"{max(number, 0):.1%}" if not 1e-9 < number < 0.01 else f"{rounded(100 * number, 2)}%"
        )
    if scale == "ratio" and 0.1 <= number < 10:
        return f"{number:.2f}"
    if scale == "plain" and 1e-6 < spread < 1e12 and abs(number) < 1e12:
        return f"{number:.{max(0, 1 - math.floor(math.log10(spread)))}f}"
    return rounded(number, 3)


def in_words(description: Description) -> str:
    """
    >>> age = Condition("age", intervals=(Interval(40, 60),), missing=True)
    >>> in_words((age, Condition("stage", all_but=("I", "II"))))
    'age is at least 40 and under 60, or missing; and stage is known and not “I” or “II”'
    """
    clauses = [f"{condition.column} is {_allowed(condition)}" for condition in description]
    has_joints = any(" and " in clause or " or " in clause for clause in clauses)
    *others, last = clauses
    return printable(
        "; ".join([*others, f"and {last}"]) if others and has_joints else " and ".join(clauses)
    )


def _allowed(condition: Condition) -> str:
    def any_of(values: tuple[Value, ...]) -> str:
        return listing(map(_value, values), "or", most=len(values))

    parts = [*map(_range, condition.intervals)]
    parts += [any_of(condition.values)] if condition.values else []
    parts += [f"known and not {any_of(condition.all_but)}"] if condition.all_but else []
    return ", or ".join(parts + ["missing"] * condition.missing)


def _range(interval: Interval) -> str:
    bounds = (
        (interval.low, interval.includes_low, ("over", "at least"), ("after", "on or after")),
        (interval.high, interval.includes_high, ("under", "at most"), ("before", "on or before")),
    )
    words = [
        f"{(for_times if _is_time(edge) else for_numbers)[is_included]} {_value(edge)}"
        for edge, is_included, for_numbers, for_times in bounds
        if edge is not None
    ]
    return " and ".join(words) or "known"


def _is_time(value: Value) -> bool:
    return isinstance(value, Typed) and value.type.startswith(("DATE", "TIME"))


def _value(value: Value) -> str:
    if isinstance(value, str):
        return f"“{value}”"
    return value.text if isinstance(value, Typed) else literal(value).removesuffix("e0")
