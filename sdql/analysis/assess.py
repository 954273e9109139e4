"""ASSESS: one row on a whole set of rules, by the measures of the EsmamDS and IGSD papers."""

from __future__ import annotations

import math

import numpy as np
import pyarrow as pa
from numpy.typing import ArrayLike

from sdql.analysis.evaluate import rule_figures
from sdql.analysis.pairs import ALPHA, Pairs, overlaps
from sdql.analysis.results import arrow_table
from sdql.analysis.rules import RuleSet
from sdql.goals import kinds
from sdql.workspace import Workspace

_MEASURES = (
    *("length", "coverage", "set_coverage", "exceptionality"),
    *("description_redundancy", "coverage_redundancy", "cover_imbalance"),
)
_TARGET_MEANS = (*(name for name in kinds.TARGET.columns if name != "target"), "p_value")
_MEASURES_BY_GOAL = {"SURVIVAL": ("model_redundancy",), "TARGET": _TARGET_MEANS}


def assess(workspace: Workspace, rule_set: RuleSet) -> pa.Table:
    names = (*_MEASURES, *_MEASURES_BY_GOAL.get(rule_set.kind.name, ()))
    measures = _measures(workspace, rule_set) if rule_set.rules else {"set_coverage": 0.0}
    row = {"subgroups": [len(rule_set.rules)]} | {name: [measures.get(name)] for name in names}
    return arrow_table(row, {"subgroups": int} | dict.fromkeys(names, float))


def _measures(workspace: Workspace, rule_set: RuleSet) -> dict[str, float]:
    pairs, rows = Pairs.of(workspace, rule_set), rule_figures(rule_set.rules)
    each_pair = np.triu_indices(len(rule_set.rules), 1)
    measures = {
        "length": _mean(rows["length"]),
        "coverage": _mean(rows["coverage"]),
        "exceptionality": _mean(np.less(rows["p_value"], ALPHA)),
        "description_redundancy": _mean(overlaps(pairs.shared_items())[each_pair]),
        "coverage_redundancy": _mean(overlaps(pairs.shared_rows())[each_pair]),
        **_cover_measures(pairs, sum(rows["size"]) / pairs.index.n_rows),
    }
    if rule_set.kind is kinds.SURVIVAL:
        p_values = pairs.model_p_values()[each_pair]
        measures["model_redundancy"] = _mean(p_values[~np.isnan(p_values)] >= ALPHA)
    if rule_set.kind is kinds.TARGET:
        measures |= {name: _mean(rows[name]) for name in _TARGET_MEANS}
    return measures


def _cover_measures(pairs: Pairs, mean_cover: float) -> dict[str, float]:
    """Rows lie as far below the mean number of covers as above it, so only those are counted."""
    if not mean_cover:
        return {"set_coverage": 0.0}
    index, n_below = pairs.index, math.ceil(mean_cover)
    with index.layers(pairs.subgroups, n_below + 1) as layers:
        shares = index.sizes([(layer,) for layer in layers[:n_below]]) / index.n_rows
    shortfall = shares @ (mean_cover - np.arange(n_below))
    return {"set_coverage": 1 - shares[0], "cover_imbalance": 2 * shortfall / mean_cover}


def _mean(values: ArrayLike) -> float:
    """Of the values that are defined."""
    numbers = np.asarray(values, float)
    defined = numbers[~np.isnan(numbers)]
    return float(defined.mean()) if len(defined) else math.nan
