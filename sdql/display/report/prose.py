"""The report's sentences: what each subgroup shows, and how it was found."""

from __future__ import annotations

import math
import re
from collections.abc import Sequence

from sdql.addresses import without_secrets
from sdql.analysis.rules import Rule, RuleSet
from sdql.display.pictures.charts import Estimate, Forest
from sdql.display.pictures.words import figure, subject, title
from sdql.display.safety import printable
from sdql.errors import counted, listing
from sdql.goals import kinds
from sdql.goals.effect import HazardRatio
from sdql.methods.registry import METHODS

_METHOD = re.compile(r" USING (\w+)\(")
_CLAUSE = re.compile(r"""'[^']*'|"[^"]*"| (?=(?:FROM|BASELINE|USING) )""")

_STATISTICS = {
    "SURVIVAL": "Curves are Kaplan-Meier estimates, with Greenwood's bands on the log-log scale. "
    "Hazard ratios are Cox's, always against the other rows, and p_value is the log-rank test's.",
    "TARGET": "Shares have Wilson's intervals, and p_value is a chi-squared test's.",
    "MEAN": "Means have Student's intervals, and p_value is a t test's, with no pooled variance.",
    "EFFECT": "Each effect compares the treated with the controls inside a subgroup, and has a "
    "Wald interval. p_value tests whether it differs from the effect in the other rows. An effect "
    "is causal only if the treatment was assigned at random.",
}


def heading(rules: Sequence[Rule]) -> str:
    if len({rule.outcome for rule in rules}) == 1:
        return title(rules[0])
    columns = listing(dict.fromkeys(name for rule in rules for name in rule.study.goal.columns))
    return printable(
        f"{'Classes of' if rules[0].goal.kind is kinds.TARGET else 'Outcomes in'} {columns}"
    )


def finding(rule: Rule, forest: Forest, estimate: Estimate) -> str:
    if not estimate.size:
        return "No row matches."
    share = figure("share", estimate.size / rule.goal.index.n_rows)
    rows = f"{counted(estimate.size, 'row')} ({share})."
    if math.isnan(estimate.value):
        return f"{rows} The {forest.measure.lower()} cannot be estimated."
    if rule.goal.kind is kinds.SURVIVAL:
        return f"{rows} Their hazard is {estimate.text} times that of the other rows."
    own = estimate.text
    if rule.goal.kind is kinds.EFFECT:
        own = f"a {'hazard ratio' if isinstance(rule.goal, HazardRatio) else 'difference'} of {own}"
    other = estimate.baseline if rule.goal.baseline == "complement" else forest.reference
    shown = figure(forest.axis.scale, other, forest.spread)
    against = "" if math.isnan(other) else f", against {shown} in {forest.baseline}"
    return f"{rows} The {subject(rule)} is {own}{against}."


def method(rule_set: RuleSet) -> str:
    rules = rule_set.rules
    names = dict.fromkeys(
        name for origin in _origins(rules) for name in _METHOD.findall(origin) if name in METHODS
    )
    sentences = [
        f"SDQL found these subgroups with the method {name}: {_summary(name)}" for name in names
    ] or ["These subgroups were given, with no record of a search."]
    baselines = {"complement": "the rows outside it", "population": "all rows, its own included"}
    compared = listing(dict.fromkeys(baselines[rule.goal.baseline] for rule in rules), "or")
    strata = dict.fromkeys(each.name for rule in rules for each in rule.study.strata)
    within = f", within strata of {listing(strata)}" if strata else ""
    sentences += [f"Each subgroup is compared with {compared}{within}."]
    sentences += [_STATISTICS[rule_set.kind.name]]
    if names:
        sentences.append(
            "On the rows that a search saw, effects are overstated, intervals too narrow and "
            "p_value too small. p_adjusted accounts for the search: with no signal in the data, "
            "the chance that any subgroup reaches 0.05 is at most 5%."
        )
    return " ".join(sentences)


def _summary(name: str) -> str:
    line = str(METHODS[name].__doc__).partition("\n")[0]
    return line[0].lower() + line[1:]


def minings(rules: Sequence[Rule]) -> list[str]:
    """The statements on record, each with the fingerprint of its rows."""
    parts = (origin.rpartition(" -- ") for origin in _origins(rules))
    return [f"{_in_lines(query)};\n-- {rest}" if query else rest for query, _, rest in parts]


def evaluation(rules: Sequence[Rule]) -> str:
    """The statement that gives the figures of rules that share a goal."""
    predicates = ",\n".join(f"  {rule.predicate}" for rule in rules)
    source = without_secrets(rules[0].study.table.text)
    return f"EVALUATE RULES (\n{predicates})\nFOR {rules[0].goal.text}\n{source};"


def _origins(rules: Sequence[Rule]) -> list[str]:
    origins = dict.fromkeys(rule.stored.get("origin") for rule in rules)
    return [without_secrets(origin) for origin in origins if origin]


def _in_lines(query: str) -> str:
    return _CLAUSE.sub(lambda found: "\n" if found[0] == " " else found[0], query)
