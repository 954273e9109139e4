"""COMPARE: a row for each pair of rules."""

from __future__ import annotations

from typing import Any

import numpy as np
import pyarrow as pa

from sdql.analysis.pairs import ALPHA, Pairs, overlaps
from sdql.analysis.results import arrow_table
from sdql.analysis.rules import RuleSet
from sdql.workspace import Workspace

_COLUMNS = {
    "id": int,
    "other_id": int,
    "predicate": str,
    "other_predicate": str,
    "shared_rows": int,
    "description_similarity": float,
    "coverage_similarity": float,
    "jaccard": float,
    "model_p_value": float,
    "similar_model": bool,
}


def compare(workspace: Workspace, rule_set: RuleSet, *, has_two_sets: bool) -> pa.Table:
    """Each rule with each later one, or each of the first set with each of the second."""
    rules = rule_set.rules
    if not rules:
        return arrow_table({}, _COLUMNS)
    pairs = Pairs.of(workspace, rule_set)
    first, second = np.triu_indices(len(rules), 1)
    if has_two_sets:
        is_across = (first < rule_set.n_first) & (second >= rule_set.n_first)
        first, second = first[is_across], second[is_across]
    if not len(first):
        workspace.note("there is no pair of rules to compare")

    ids = np.array([rule.id for rule in rules])
    predicates = np.array([rule.predicate for rule in rules], object)
    shared, p_values = pairs.shared_rows(), pairs.model_p_values()[first, second]
    in_both = shared[first, second]
    with np.errstate(invalid="ignore"):
        jaccard = in_both / (shared[first, first] + shared[second, second] - in_both)
    columns: list[Any] = [
        *(ids[first], ids[second], predicates[first], predicates[second], in_both),
        overlaps(pairs.shared_items())[first, second],
        overlaps(shared)[first, second],
        jaccard,
        p_values,
        np.ma.masked_array(p_values >= ALPHA, np.isnan(p_values)),
    ]
    return arrow_table(dict(zip(_COLUMNS, columns, strict=True)), _COLUMNS)
