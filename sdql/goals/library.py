"""The measures and named methods that a connection knows: stdlib/, and what its user creates."""

from __future__ import annotations

from dataclasses import dataclass, field
from functools import cache

from sdql.errors import Error, suggestion
from sdql.goals.kinds import KINDS
from sdql.goals.measure import Measure, compile_formula, statistic
from sdql.language import syntax
from sdql.language.script import parse_script
from sdql.resources import STDLIB

# A measure FOR ANY goal uses only the statistics that all goals share.
_ANY = "ANY"


@dataclass
class Library:
    measures: dict[str, dict[str, Measure]] = field(
        default_factory=lambda: {goal: {} for goal in KINDS}
    )
    methods: dict[str, syntax.CreateMethod] = field(default_factory=dict)

    def copy(self) -> Library:
        measures = {goal: dict(by_name) for goal, by_name in self.measures.items()}
        return Library(measures, dict(self.methods))

    def create_measure(self, statement: syntax.CreateMeasure) -> None:
        goal = statement.goal.text.upper()
        if goal != _ANY and goal not in KINDS:
            hint = suggestion(goal, [*KINDS, _ANY])
            raise Error(f"there is no goal {goal}", statement.goal.span, hint)
        created = [self._measure(statement, name) for name in (KINDS if goal == _ANY else [goal])]
        for measure in created:
            self.measures[measure.goal][measure.name] = measure

    def _measure(self, statement: syntax.CreateMeasure, goal: str) -> Measure:
        name, existing = statement.name.text.lower(), self.measures[goal]
        if name in existing and not statement.replace:
            raise Error(
                f'{goal} already has a measure "{name}"',
                statement.name.span,
                "choose another name, or write CREATE OR REPLACE MEASURE",
            )
        known = {name: measure.formula for name, measure in existing.items()}
        known |= {name: statistic(name) for name in KINDS[goal].statistics}
        formula = compile_formula(statement.formula, known)
        bound = None if statement.bound is None else compile_formula(statement.bound, known)
        return Measure(name, goal, formula, bound, statement.comment)


@cache
def standard_library() -> Library:
    """Shared by all connections. Each takes a copy before it creates anything."""
    library = Library()
    for file in ("measures.sdql", "methods.sdql"):
        for statement in parse_script((STDLIB / file).read_text(encoding="utf-8"), {}):
            if isinstance(statement, syntax.CreateMeasure):
                library.create_measure(statement)
            elif isinstance(statement, syntax.CreateMethod):
                library.methods[statement.name.text.lower()] = statement
    return library
