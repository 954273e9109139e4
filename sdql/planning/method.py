"""USING: the method, with a value for every one of its options."""

from __future__ import annotations

from collections.abc import Mapping
from dataclasses import replace
from typing import Any

from sdql.errors import Error, Span, listing, pointing_at, suggestion
from sdql.goals.kinds import Kind
from sdql.goals.library import Library
from sdql.language import syntax
from sdql.methods.method import Method
from sdql.methods.options import MEASURE, Depends, Option, Setting
from sdql.methods.registry import DEFAULT_METHOD, METHODS
from sdql.planning.study import DEFAULT_BASELINE, kind_of

Given = dict[str, syntax.Option]


def expand(call: syntax.MethodCall, library: Library) -> tuple[type[Method], Given]:
    """The built-in method behind a name, and the options given on the way to it."""
    name = call.name.text.lower()
    inherited: Given = {}
    if name in METHODS:
        method = METHODS[name]
    elif name in library.methods:
        method, inherited = expand(library.methods[name].method, library)
    else:
        hint = suggestion(name, [*METHODS, *library.methods])
        raise Error(f'there is no method "{call.name.text}"', call.name.span, hint)
    for option in call.options:
        if (key := option.name.text.lower()) not in method.options():
            hint = suggestion(key, method.options())
            raise Error(f'{method.name} has no option "{option.name.text}"', option.name.span, hint)
    return method, inherited | {option.name.text.lower(): option for option in call.options}


def configure(method: type[Method], given: Given, setting: Setting) -> Method:
    values: dict[str, Any] = {}
    setting = replace(setting, options=values)
    for name, option in method.options().items():
        if name in given:
            values[name] = _value(name, option, given[name], setting)
            continue
        default = option.default
        default = default.choose(setting) if isinstance(default, Depends) else default
        values[name] = None if default is None else option.accepts.convert(default, setting)
    return method(**values)


def _value(name: str, option: Option, given: syntax.Option, setting: Setting) -> object:
    value = option.accepts.convert(given.value, setting)
    if value is None:
        words = list(setting.measures if option.accepts is MEASURE else option.accepts.words)
        hint = (
            suggestion(given.value, words) if words[1:] and isinstance(given.value, str) else None
        )
        raise Error(f"{name} takes {option.accepts.text}", given.span, hint)
    return value


def plan_method(mine: syntax.Mine, library: Library) -> Method:
    call = mine.method or syntax.MethodCall(mine.span, syntax.Name(mine.span, DEFAULT_METHOD))
    method, given = expand(call, library)
    kind, baseline = kind_of(mine.goal), mine.baseline or DEFAULT_BASELINE
    _check_clauses(method, kind, baseline, call.name.span, mine.clauses)
    if isinstance(mine.goal, syntax.Mean) and mine.goal.columns[1:] and not method.several_means:
        able = listing((name for name, other in METHODS.items() if other.several_means), "or")
        hint = f"mine each column on its own, or use {able}"
        raise Error(f"{method.name} takes the mean of one column", mine.goal.span, hint)
    setting = Setting(
        kind, baseline, bool(mine.adjust), len(mine.fix), library.measures[kind.name], {}
    )
    configured = configure(method, given, setting)
    with pointing_at(call.span):
        configured.check(setting)
    return configured


def _check_clauses(
    method: type[Method], kind: Kind, baseline: str, name: Span, clauses: Mapping[str, Span]
) -> None:
    able = [other for other in METHODS.values() if kind.name in other.goals]
    if method not in able:
        hint = f"for {kind.name}, use {listing((other.name for other in able), 'or')}"
        raise Error(f"{method.name} mines {listing(method.goals)}, not {kind.name}", name, hint)
    for clause in clauses.keys() & method.refuses:
        others = listing((other.name for other in able if clause not in other.refuses), "or")
        hint = f"take the clause out, or use {others}" if others else "take the clause out"
        raise Error(f"{method.name} cannot honour {clause}", clauses[clause], hint)
    if baseline not in method.baselines:
        message = f"{method.name} always compares a subgroup with the {method.baselines[0]}"
        raise Error(message, clauses.get("BASELINE", name), f"write BASELINE {method.baselines[0]}")
