"""What it costs to have searched for a description: the log of its Bonferroni factor.

The error rate is shared out unevenly. A threshold gets more of it than a range, and one value more
than a set of five, since simple conditions are both fewer and likelier. The shares depend on the
columns alone and add up to at most 1, which is all that the guarantee needs.
"""

from __future__ import annotations

import math
from collections.abc import Collection, Mapping, Sequence
from dataclasses import dataclass, field
from functools import cache

import numpy as np

from sdql.arrays import Floats
from sdql.goals.multiplicity import SearchSpace
from sdql.index.attribute import Attribute
from sdql.index.index import Index, Subgroup

MOST_VALUES_IN_A_SET = 12

# Of the error rate: for descriptions that cut only at bin edges, and for those that cut anywhere.
_SHARE_AT_EDGES, _SHARE_ANYWHERE = 0.8, 0.2
_FORM_WEIGHTS = {"threshold": 15, "range": 4, "apart": 1}


def is_a_line(attribute: Attribute) -> bool:
    return len(attribute.ordered) > 1


def set_sizes(n_values: int, has_rest: bool) -> list[int]:
    """The sizes of the value sets to try: the small ones, and all values but one."""
    small = range(1, min(n_values - 1 + has_rest, MOST_VALUES_IN_A_SET) + 1)
    return sorted({*small, *([] if has_rest else [n_values - 1])} - {0})


def _forms(n_cuts: int, n_apart: int) -> dict[str, int]:
    counts = {"threshold": 2 * n_cuts, "range": math.comb(n_cuts, 2), "apart": n_apart}
    return {form: count for form, count in counts.items() if count}


@cache
def _line_price(form: str, n_cuts: int, n_apart: int) -> float:
    forms = _forms(n_cuts, n_apart)
    return math.log(forms[form] * sum(map(_FORM_WEIGHTS.__getitem__, forms)) / _FORM_WEIGHTS[form])


@cache
def _set_price(size: int, n_values: int, has_rest: bool) -> float:
    def weight(size: int) -> float:
        listed = size if has_rest else min(size, n_values - size)
        return 1 / (listed * (listed + 1))

    total = sum(map(weight, set_sizes(n_values, has_rest)))
    return math.log(math.comb(n_values, size) * total / weight(size))


def price(attribute: Attribute, codes: Collection[int], n_cuts: int | None = None) -> float:
    """The price of one condition, among those on its column."""
    line = attribute.ordered
    if not is_a_line(attribute):
        return _set_price(len(codes), len(attribute.cells), attribute.has_rest)
    form = "threshold" if line[0] in codes or line[-1] in codes else "range"
    form = form if min(codes) in line else "apart"
    return _line_price(form, n_cuts or len(line) - 1, len(attribute.cells) - len(line))


def n_conditions(attribute: Attribute) -> float:
    n_cells, n_ordered = len(attribute.cells), len(attribute.ordered)
    if is_a_line(attribute):
        return sum(_forms(n_ordered - 1, n_cells - n_ordered).values())
    return sum(math.comb(n_cells, size) for size in set_sizes(n_cells, attribute.has_rest))


@dataclass(frozen=True)
class PricedSpace(SearchSpace):
    # For each index with finer cuts than the first: every cut that its columns could have had.
    possible_cuts: dict[Index, Mapping[str, int]] = field(default_factory=dict)

    def length_price(self, length: int) -> float:
        return super().length_price(length) - math.log(_SHARE_AT_EDGES)

    def log_factors(self, index: Index, subgroups: Sequence[Subgroup]) -> Floats:
        cuts = self.possible_cuts.get(index, {})
        surcharge = math.log(_SHARE_AT_EDGES / _SHARE_ANYWHERE) if cuts else 0.0

        length_price = cache(self.length_price)

        @cache
        def condition_price(selector: int) -> float:
            number, codes = index.cells(selector)
            return price(index.attributes[number], codes, cuts.get(index.attributes[number].name))

        prices = [
            length_price(len(each)) + sum(map(condition_price, each)) + surcharge
            for each in subgroups
        ]
        return np.array(prices)
