"""A measure: arithmetic on a goal's statistics, run over whole batches by NumPy."""

from __future__ import annotations

from collections.abc import Callable, Iterator, Mapping
from dataclasses import dataclass
from typing import Any

import numpy as np

from sdql.arrays import Floats
from sdql.errors import Error, counted, suggestion
from sdql.language import syntax

# A statistic's value for each subgroup of a batch, by its name. Totals are plain numbers.
Statistics = Mapping[str, Any]

MOST_TERMS = 500


def entropy(share: Floats) -> Floats:
    """The entropy of a coin, in bits. A side with no rows has a share of 0/0, and none."""
    bits = -share * np.log2(share) - (1 - share) * np.log2(1 - share)
    return np.where((share > 0) & (share < 1), bits, 0.0)


_FUNCTIONS: dict[str, tuple[int, Callable[..., Any]]] = {
    "+": (2, np.add),
    "-": (2, np.subtract),
    "*": (2, np.multiply),
    "/": (2, np.divide),
    "^": (2, np.power),
    "abs": (1, np.abs),
    "entropy": (1, entropy),
    "exp": (1, np.exp),
    "greatest": (2, np.fmax),
    "least": (2, np.fmin),
    "ln": (1, np.log),
    "log2": (1, np.log2),
    "pow": (2, np.power),
    "sign": (1, np.sign),
    "sqrt": (1, np.sqrt),
}


@dataclass(frozen=True)
class Formula:
    text: str
    uses: frozenset[str]
    n_terms: int
    compute: Callable[[Statistics], Any]

    def __call__(self, statistics: Statistics) -> Floats:
        """NaN where the formula is undefined."""
        with np.errstate(all="ignore"):
            values: Floats = self.compute(statistics) + np.zeros_like(statistics["size"], float)
        return values


@dataclass(frozen=True)
class Measure:
    """`bound` is a score that no subset of the subgroup's rows can pass, if one is declared."""

    name: str
    goal: str
    formula: Formula
    bound: Formula | None
    comment: str | None


def statistic(name: str) -> Formula:
    return Formula(name, frozenset({name}), 1, lambda statistics: statistics[name])


def _nodes(root: syntax.Formula) -> Iterator[syntax.Formula]:
    pending = [root]
    while pending:
        yield (node := pending.pop())
        pending += node.arguments if isinstance(node, syntax.Call) else ()


def compile_formula(root: syntax.Formula, known: Mapping[str, Formula]) -> Formula:
    """`known` has the goal's statistics and the measures that are defined so far."""
    n_terms, uses = 0, frozenset[str]()
    for node in _nodes(root):
        n_terms += 1
        if isinstance(node, syntax.Name):
            if (name := node.text.lower()) not in known:
                raise Error(
                    f'there is no statistic "{node.text}"', node.span, suggestion(name, known)
                )
            n_terms, uses = n_terms + known[name].n_terms - 1, uses | known[name].uses
    if isinstance(root, float):
        return Formula(f"{root:g}", uses, n_terms, _compile(root, known))
    if n_terms > MOST_TERMS:
        raise Error(f"a formula may have at most {MOST_TERMS} terms", root.span, "simplify it")
    return Formula(root.span.text, uses, n_terms, _compile(root, known))


def _compile(node: syntax.Formula, known: Mapping[str, Formula]) -> Callable[[Statistics], Any]:
    if isinstance(node, float):
        return lambda _: node
    if isinstance(node, syntax.Name):
        return known[node.text.lower()].compute
    name = node.function.text.lower()
    if name not in _FUNCTIONS:
        named = [function for function in _FUNCTIONS if function.isalnum()]
        raise Error(
            f'a measure has no function "{name}"', node.function.span, suggestion(name, named)
        )
    arity, function = _FUNCTIONS[name]
    if len(node.arguments) != arity:
        raise Error(f"{name} takes {counted(arity, 'argument')}", node.span)
    first, *others = [_compile(argument, known) for argument in node.arguments]
    if not others:
        return lambda statistics: function(first(statistics))
    return lambda statistics: function(first(statistics), others[0](statistics))
