"""Builds the syntax tree from Lark's parse tree: one method for each rule of the grammar."""

from __future__ import annotations

from collections.abc import Callable, Sequence
from typing import Any

import lark

from sdql.description import Condition, Description, Interval
from sdql.errors import Error, Span
from sdql.language import conditions, syntax, values
from sdql.language.syntax import Literal, Name
from sdql.language.tokens import Token

# The field of a statement that each clause fills, where that is not the clause's own name.
_FIELDS = {
    "from": "source",
    "for": "goal",
    "with": "other_rules",
    "to": "path",
    "bin": "bins",
    "using": "method",
    "validate": "validation",
}
_QUESTIONS: dict[str, type[syntax.Question]] = {
    "mine": syntax.Mine,
    "stored_goal": syntax.Question,
    "evaluate": syntax.Evaluate,
    "assess": syntax.Assess,
    "compare": syntax.Compare,
    "curves": syntax.Curves,
    "plot": syntax.Plot,
    "report": syntax.Report,
}
# The rules whose children are, in order, the fields of a node.
_NODES: dict[str, Callable[..., syntax.Node]] = {
    "apply": syntax.Apply,
    "bin_as_categories": syntax.BinAsCategories,
    "bin_at": syntax.BinAt,
    "bin_into": syntax.BinInto,
    "effect": syntax.Effect,
    "every": syntax.Every,
    "explain": syntax.Explain,
    "holdout": syntax.Holdout,
    "mean": syntax.Mean,
    "permutations": syntax.Permutations,
    "survival": syntax.Survival,
    "validate_on": syntax.ValidateOn,
}
_LISTS = frozenset({"columns", "literals", "options"})

_Clause = tuple[str, Span, Sequence[Any]]


class Builder:
    def __init__(
        self, script: str, payloads: Sequence[Token | syntax.Sql], parameters: values.Parameters
    ) -> None:
        self._script = script
        self._payloads = payloads
        self._parameters = parameters

    def build(self, root: lark.Tree[lark.Token]) -> Any:
        built: dict[int, Any] = {id(None): None}
        for tree in root.iter_subtrees():  # From the leaves up.
            children = [
                self._payloads[child.value] if isinstance(child, lark.Token) else built[id(child)]
                for child in tree.children
            ]
            span = Span(self._script, tree.meta.start_pos, tree.meta.end_pos)
            built[id(tree)] = self._node(str(tree.data), span, children)
        return built[id(root)]

    def _node(self, rule: str, span: Span, children: list[Any]) -> Any:
        if rule in _NODES:
            return _NODES[rule](span, *children)
        if rule in _QUESTIONS:
            return _question(_QUESTIONS[rule], span, *children)
        if rule in _LISTS:
            return tuple(child for child in children if child is not None)
        if build := getattr(self, f"_{rule}", None):
            return build(span, *children)
        return rule, span, children  # A clause, for its statement to take in.

    # Names and values

    def _name(self, span: Span, token: Token) -> Name:
        return Name(span, values.name_of(token))

    def _string(self, span: Span, token: Token) -> Literal:
        return Literal(span, values.value_of(token, self._parameters))

    _parameter = _string

    def _number(self, span: Span, sign: Name | None, token: Token) -> Literal:
        return Literal(span, values.number_of(token, sign.text if sign else ""))

    def _boolean(self, span: Span, token: Token) -> Literal:
        return Literal(span, token.key == "TRUE")

    def _typed(self, span: Span, type_name: Token, text: Token) -> Literal:
        return Literal(span, values.typed(type_name, values.string_of(text)))

    def _option(self, span: Span, name: Name, given: Name | Literal | tuple[Literal, ...]) -> Any:
        if isinstance(given, tuple):
            return syntax.Option(span, name, tuple(item.value for item in given))
        return syntax.Option(span, name, given.text if isinstance(given, Name) else given.value)

    def _sign(self, span: Span, token: Token) -> Name:
        return Name(span, token.key)

    _times = _caret = _comparator = _sign

    # Descriptions

    def _comparison(self, span: Span, name: Name, sign: Name, given: Literal) -> Description:
        return (conditions.compared(name.text, sign.text, given.value),)

    def _membership(
        self, span: Span, name: Name, negation: Token | None, listed: tuple[Literal, ...]
    ) -> Description:
        given = tuple(item.value for item in listed)
        return (Condition(name.text, all_but=given) if negation else Condition(name.text, given),)

    def _between(self, span: Span, name: Name, low: Literal, high: Literal) -> Description:
        interval = Interval(low.value, high.value, includes_high=True)
        return (Condition(name.text, intervals=(interval,)),)

    def _null_test(self, span: Span, name: Name, negation: Token | None) -> Description:
        if negation:
            return (Condition(name.text, intervals=(Interval(),)),)
        return (Condition(name.text, missing=True),)

    def _alternatives(self, span: Span, *parts: Description) -> Description:
        return conditions.disjunction(parts, span)

    def _description(self, span: Span, *parts: Description) -> Description:
        return conditions.conjunction(parts, span)

    def _typed_rules(self, span: Span, *descriptions: Description) -> syntax.TypedRules:
        return syntax.TypedRules(span, descriptions)

    # Goals

    def _choice(
        self, span: Span, name: Name, named: Literal | tuple[Literal, ...] | None
    ) -> syntax.Choice:
        if named is None:
            return syntax.Choice(span, name)
        listed = named if isinstance(named, tuple) else (named,)
        return syntax.Choice(span, name, *self._membership(span, name, None, listed))

    def _class(self, span: Span, given: Name | Description) -> syntax.Choice:
        if isinstance(given, Name):
            return syntax.Choice(span, given)
        if len(given) > 1:
            raise Error("each part of a target is one column", span, "put commas between them")
        return syntax.Choice(span, Name(span, given[0].column), given[0])

    def _target(self, span: Span, *classes: syntax.Choice) -> syntax.Target:
        return syntax.Target(span, classes)

    # Sources and methods

    def _file(self, span: Span, token: Token, options: Any) -> syntax.File:
        path = values.value_of(token, self._parameters)
        if not isinstance(path, str):
            raise Error("a file's name must be text", token.span)
        return syntax.File(span, path, _each_once(options or ()))

    def _read(self, span: Span, file: syntax.File) -> syntax.File:
        return syntax.File(span, file.path, file.options)

    def _source(self, span: Span, given: syntax.File | syntax.Sql) -> syntax.Sql:
        return given if isinstance(given, syntax.Sql) else syntax.Sql(span, (given,))

    def _method(self, span: Span, name: Name, options: Any) -> syntax.MethodCall:
        return syntax.MethodCall(span, name, _each_once(options or ()))

    # The library

    def _create_method(self, span: Span, replace: object, *fields: Any) -> syntax.CreateMethod:
        return syntax.CreateMethod(span, replace is not None, *fields)

    def _create_measure(self, span: Span, replace: object, *fields: Any) -> syntax.CreateMeasure:
        return syntax.CreateMeasure(span, replace is not None, *fields)

    def _comment(self, span: Span, token: Token) -> str:
        return values.string_of(token)

    def _constant(self, span: Span, token: Token) -> float:
        return float(values.number_of(token))

    def _operation(
        self, span: Span, left: syntax.Formula, sign: Name, right: syntax.Formula
    ) -> Any:
        return syntax.Call(span, sign, (left, right))

    def _signed(self, span: Span, sign: Name, operand: syntax.Formula) -> syntax.Call:
        return syntax.Call(span, sign, (0.0, operand))

    def _call(self, span: Span, function: Name, *arguments: syntax.Formula) -> syntax.Call:
        return syntax.Call(span, function, arguments)


def _each_once(options: tuple[syntax.Option, ...]) -> tuple[syntax.Option, ...]:
    seen = set()
    for option in options:
        if (name := option.name.text.lower()) in seen:
            raise Error(f"the option {name} is given twice", option.span, "keep one of them")
        seen.add(name)
    return options


def _question(
    node: type[syntax.Question], span: Span, subject: syntax.Node, *clauses: _Clause
) -> syntax.Question:
    fields: dict[str, Any] = {"rules" if issubclass(node, syntax.AboutRules) else "goal": subject}
    spans: dict[str, Span] = {}
    for rule, clause_span, children in clauses:
        if rule.upper() in spans:
            raise Error(f"{rule.upper()} is given twice", clause_span, "keep one, or join the two")
        spans[rule.upper()] = clause_span
        given = children[0].key.lower() if rule == "baseline" else children[0]
        fields[_FIELDS.get(rule, rule)] = tuple(children) if rule == "bin" else given
    return node(span, clauses=spans, **fields)
