"""Gathers what the report shows, and writes it."""

from __future__ import annotations

import base64
import hashlib
from collections.abc import Sequence
from dataclasses import replace
from importlib.metadata import version
from typing import Any

import jinja2

from sdql.addresses import without_secrets
from sdql.analysis.evaluate import evaluate
from sdql.analysis.rules import RuleSet
from sdql.display.pictures.charts import Chart
from sdql.display.pictures.measuring import by_goal, chart_of, forest_of
from sdql.display.pictures.picture import (
    MOST_LINES,
    MOST_PANELS,
    Picture,
    pools_holdout,
    remarks_on,
)
from sdql.display.pictures.words import in_words
from sdql.display.report import prose, tables
from sdql.display.safety import printable_lines
from sdql.errors import Error
from sdql.sources.output import writing
from sdql.workspace import Workspace

MOST_REPORTED = 2_000

_LEFT_OUT = "left out "  # How planning's notes on rows begin.


def report(workspace: Workspace, rule_set: RuleSet, path: str) -> None:
    if len(rule_set.rules) > MOST_REPORTED:
        raise Error(
            f"there are {len(rule_set.rules):,} rules, and a report takes {MOST_REPORTED:,}",
            hint="choose some with (FROM … WHERE …)",
        )
    with writing(path) as draft:
        contents = _contents(workspace, rule_set) if rule_set.rules else {}
        draft.write_text(_page(contents, workspace.notes), encoding="utf-8", errors="replace")


def _page(contents: dict[str, Any], notes: Sequence[str]) -> str:
    loader = jinja2.PackageLoader(__package__, ".")
    templates = jinja2.Environment(
        loader=loader,
        autoescape=True,
        undefined=jinja2.StrictUndefined,
        trim_blocks=True,
        lstrip_blocks=True,
    )
    templates.filters["printable"] = printable_lines
    script = loader.get_source(templates, "sorting.js")[0]
    notes = list(map(without_secrets, notes))
    return templates.get_template("report.html").render(
        contents,
        is_empty=not contents,
        left_out=[note.removeprefix(_LEFT_OUT) for note in notes if note.startswith(_LEFT_OUT)],
        notes=[note for note in notes if not note.startswith(_LEFT_OUT)],
        script=script,
        script_hash=_base64(hashlib.sha256(script.encode()).digest()),
        version=version("sdql"),
    )


def _contents(workspace: Workspace, rule_set: RuleSet) -> dict[str, Any]:
    rules, kind = rule_set.rules, rule_set.kind
    drawn = rules[:MOST_LINES]
    for remark in remarks_on(drawn, rule_set):
        workspace.note(remark)
    if len(rules) > MOST_PANELS:
        workspace.note(
            f"the table has all {len(rules):,} subgroups, the forest plot up to {MOST_LINES}, "
            f"and the other pictures the first {MOST_PANELS}"
        )
    # The mined p_adjusted stands in the table of validation, beside the figures that it is about.
    is_pooled = pools_holdout(drawn)
    evaluated = evaluate(replace(workspace, notes=[]) if is_pooled else workspace, rule_set)
    figures = tables.figures_table(evaluated, kind)

    groups = by_goal(drawn)
    forests = list(map(forest_of, groups))
    details, findings = [], {}
    for some, forest in zip(groups, forests, strict=True):
        for rule, estimate in zip(some, forest.estimates, strict=True):
            findings[rule] = prose.finding(rule, forest, estimate)
        if first := [rule for rule in some if rule in rules[:MOST_PANELS]]:
            fewer = replace(forest, estimates=forest.estimates[: len(first)])
            if (chart := chart_of(workspace, first, fewer)) is not fewer:
                details.append(chart)

    try:
        heat_maps, why_no_maps = tables.heat_maps(workspace, rule_set, MOST_PANELS), ""
    except Error as error:  # As when the goals study different rows. The rest is still of use.
        heat_maps, why_no_maps = [], error.message
    sizes = {rule.study.goal.text: rule.study.goal.n_rows for rule in rules}
    is_as_mined = rule_set.is_from_mined_rows and not is_pooled
    return {
        "title": prose.heading(rules),
        "n_rules": len(rules),
        "n_panels": min(len(rules), MOST_PANELS),
        "source": without_secrets(rules[0].study.table.text),
        "studies": sizes if len(set(sizes.values())) > 1 else {"": rules[0].study.goal.n_rows},
        "findings": [(rule.id, in_words(rule.description), findings[rule]) for rule in drawn],
        "figures": [each for each in figures if not (is_pooled and each.name == "p_adjusted")],
        "validation": tables.validation_table(rules, kind),
        "forests": list(map(_image, forests)),
        "details": list(map(_image, details)),
        "kind": kind.name,
        "heat_maps": heat_maps,
        "why_no_maps": why_no_maps,
        "method": prose.method(rule_set),
        "minings": prose.minings(rules),
        "evaluations": [] if is_as_mined else list(map(prose.evaluation, by_goal(rules))),
    }


def _image(chart: Chart) -> str:
    """In an img, an SVG can run nothing and its ids clash with no other's."""
    return "data:image/svg+xml;base64," + _base64(Picture([chart], "").image("svg"))


def _base64(data: bytes) -> str:
    return base64.b64encode(data).decode()
