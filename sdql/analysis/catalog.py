"""CREATE METHOD, and the tables that list what a connection's library holds."""

from __future__ import annotations

from collections.abc import Sequence
from dataclasses import replace

import pyarrow as pa

from sdql.analysis.results import text_table
from sdql.errors import Error
from sdql.goals.kinds import KINDS
from sdql.goals.library import Library
from sdql.goals.measure import Formula
from sdql.language import syntax
from sdql.methods.method import Method
from sdql.methods.options import Depends, Setting, written
from sdql.methods.registry import METHODS
from sdql.planning.method import Given, configure, expand


def create_method(library: Library, statement: syntax.CreateMethod) -> None:
    name = statement.name.text.lower()
    if name in METHODS:
        raise Error(f"{name} is built in", statement.name.span, "choose another name")
    if name in library.methods and not statement.replace:
        hint = "choose another name, or write CREATE OR REPLACE METHOD"
        raise Error(f'there is already a method "{name}"', statement.name.span, hint)
    method, given = expand(statement.method, library)
    measures = {
        key: value for goal in method.goals for key, value in library.measures[goal].items()
    }
    configure(
        method, given, Setting(KINDS[method.goals[0]], method.baselines[0], False, 0, measures, {})
    )
    # Stored in terms of the built-in method, so that no later replacement can make a circle.
    call = replace(statement.method, name=replace(statement.method.name, text=method.name))
    library.methods[name] = replace(statement, method=replace(call, options=tuple(given.values())))


def _options_text(method: type[Method], given: Given) -> str:
    def text(name: str, default: object) -> str:
        if name in given:
            return given[name].span.text
        return f"{name} = {default.text if isinstance(default, Depends) else written(default)}"

    return ", ".join(text(name, option.default) for name, option in method.options().items())


def methods_table(library: Library) -> pa.Table:
    def row(name: str, method: type[Method], given: Given, help: str | None) -> Sequence[object]:
        return name, method.name, ", ".join(method.goals), _options_text(method, given), help

    rows = [
        *(row(name, m, {}, str(m.__doc__).partition("\n")[0]) for name, m in METHODS.items()),
        *(row(name, *expand(m.method, library), m.comment) for name, m in library.methods.items()),
    ]
    return text_table(["name", "method", "goals", "options", "help"], rows)


def measures_table(library: Library) -> pa.Table:
    def one_line(formula: Formula | None) -> str | None:
        return " ".join(formula.text.split()) if formula else None

    rows = [
        (each.name, each.goal, one_line(each.formula), one_line(each.bound), each.comment)
        for by_name in library.measures.values()
        for each in by_name.values()
    ]
    return text_table(["name", "goal", "formula", "bound", "help"], rows)
