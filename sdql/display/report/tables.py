"""The report's tables and heat maps, as cells for the template."""

from __future__ import annotations

import math
from collections.abc import Sequence
from dataclasses import dataclass, replace

import pyarrow as pa

from sdql.analysis.compare import compare
from sdql.analysis.pairs import ALPHA
from sdql.analysis.rules import Rule, RuleSet
from sdql.display.pictures.words import EFFECTS, UNKNOWN
from sdql.display.view import NULL, view_of
from sdql.goals.kinds import Kind
from sdql.workspace import Workspace

_FIGURES = {
    "SURVIVAL": ("events", "hazard_ratio", "median", "baseline_median"),
    "TARGET": ("target", "positives", "confidence", "lift", "odds_ratio"),
    "MEAN": ("mean", "std", "baseline_mean"),
    "EFFECT": ("treated", "controls", "effect", "baseline_effect"),
}


@dataclass(frozen=True)
class Cell:
    text: str
    key: float | None  # What a number sorts by.
    interval: str = ""


@dataclass(frozen=True)
class Column:
    name: str
    is_number: bool
    cells: Sequence[Cell]


@dataclass(frozen=True)
class HeatMap:
    title: str
    meaning: str
    ids: Sequence[int]
    # Each cell's text, and its shade from 0 to 1. A row holds the pairs with the earlier ids.
    rows: Sequence[Sequence[tuple[str, float]]]


def figures_table(evaluated: pa.Table, kind: Kind) -> list[Column]:
    has_classes = len(set(evaluated["goal"].to_pylist())) > 1
    goal = ["goal"] * (has_classes and "target" not in kind.columns)
    names = ["id", "predicate", *goal, "size", *_FIGURES[kind.name], "p_value", "p_adjusted"]
    return _columns(evaluated, names)


def validation_table(rules: Sequence[Rule], kind: Kind) -> list[Column]:
    """The figures that the rules came with, if VALIDATE made any."""
    if "confirmed" not in rules[0].stored:
        return []
    effect = EFFECTS[kind.name]
    names = ["id", "predicate", "size", effect, "p_adjusted"]
    names += ["test_size", f"test_{effect}", "test_p_value", "confirmed"]
    rows = [{**rule.stored, "id": rule.id, "predicate": rule.predicate} for rule in rules]
    for row in rows:
        if isinstance(size := row.get("size"), float) and size.is_integer():
            row["size"] = int(size)  # Rules are read with a size of any type of number.
    return _columns(pa.Table.from_pylist(rows), names)


def _columns(table: pa.Table, names: Sequence[str]) -> list[Column]:
    """Those that hold anything, each with its interval."""
    wanted = [name + end for name in names for end in ("", "_low", "_high")]
    table = table.select([name for name in wanted if name in table.column_names])
    shown = {column.name: column for column in view_of(table, None).columns}

    def cell(name: str, row: int, value: object) -> Cell:
        if value is None:
            return Cell(UNKNOWN, None)
        ends = [shown[end].cells[row] for end in (f"{name}_low", f"{name}_high") if end in shown]
        interval = f"[{', '.join(ends)}]" if ends and NULL not in ends else ""
        key = float(value) if isinstance(value, int | float) and not math.isnan(value) else None
        is_underflow = value == 0 and name.endswith(("p_value", "p_adjusted"))
        return Cell("<1e-300" if is_underflow else shown[name].cells[row], key, interval)

    return [
        Column(
            name,
            shown[name].is_number,
            [cell(name, row, value) for row, value in enumerate(table[name].to_pylist())],
        )
        for name in names
        if name in shown and table[name].null_count < len(table)
    ]


def heat_maps(workspace: Workspace, rule_set: RuleSet, most: int) -> list[HeatMap]:
    rules = list({rule.position: rule for rule in rule_set.rules}.values())[:most]
    if len(rules) < 2:
        return []
    pairs = compare(workspace, replace(rule_set, rules=rules), has_two_sets=False).to_pylist()
    by_ids = {(pair["other_id"], pair["id"]): pair for pair in pairs}
    ids = [rule.id for rule in rules]

    def cell(column: str, value: float | None) -> tuple[str, float]:
        if value is None:
            return UNKNOWN, 0.0
        if column == "model_p_value":
            return "<.01" if value < 0.01 else f"{value:.2f}".lstrip("0"), 0.8 * (value >= ALPHA)
        return f"{100 * value:.0f}", value

    maps = {
        "coverage_similarity": ("Rows", "Percentage of the smaller one's rows that both hold."),
        "description_similarity": (
            "Descriptions",
            "Percentage of the shorter one's values and bins that both allow.",
        ),
    }
    has_one_goal_each = len({rule.position for rule in rule_set.rules}) == len(rule_set.rules)
    if has_one_goal_each and any(pair["model_p_value"] is not None for pair in pairs):
        meaning = f"p-value of a difference. Shaded pairs cannot be told apart at {ALPHA}."
        maps["model_p_value"] = ("Outcomes", meaning)
    return [
        HeatMap(
            *words,
            ids,
            [[cell(name, by_ids[a, b][name]) for b in ids[:at]] for at, a in enumerate(ids)][1:],
        )
        for name, words in maps.items()
    ]
