"""The default method: a short list in which every row is significant and adds to those above it.

Each round looks for the description with the most merit: the evidence that it differs from rows
that earlier subgroups treat alike, less the price of having searched for it. So a condition is
added only if it pays its way, and a copy or a mirror image of an earlier row has no evidence at
all. The round's best description that passes the exact test joins the list. At the end, thresholds
move from the bin edges to the best cuts.
"""

from __future__ import annotations

import math
from collections.abc import Sequence
from dataclasses import dataclass

from sdql.description import predicate
from sdql.index.attribute import Attribute
from sdql.methods.diverse.climb import Climb
from sdql.methods.diverse.judge import Judge
from sdql.methods.diverse.prices import PricedSpace, n_conditions
from sdql.methods.diverse.sharpen import sharpen
from sdql.methods.general import GeneralMethod, direction_option
from sdql.methods.method import DEFAULT_BINS
from sdql.methods.options import Depends, alpha_option, option, whole
from sdql.methods.search import Finding, Search

_MOST_BINS = 32
# Finer bins cost DuckDB time for each one, and the index a bit for each bin and row.
_BINS_IN_ALL = 2_000
_BITS_IN_ALL = 1 << 31


@dataclass(frozen=True)
class Diverse(GeneralMethod):
    """A short list of distinct subgroups, each significant after allowing for the search."""

    name = "diverse"

    alpha: float = alpha_option()
    direction: str = direction_option(
        Depends("both (TARGET: high)", lambda s: "high" if s.kind.name == "TARGET" else "both")
    )
    effort: int = option(whole(1, 10_000), 1, "multiplies the work allowed on a large table")

    def bins_for(self, n_rows: int, n_columns: int) -> int:
        affordable = min(_BINS_IN_ALL, _BITS_IN_ALL // n_rows) // n_columns
        return max(DEFAULT_BINS, min(_MOST_BINS, affordable))

    def n_conditions(self, attribute: Attribute) -> float:
        return n_conditions(attribute)

    def space(
        self, fixed: Sequence[Attribute], free: Sequence[Attribute], n_goals: int
    ) -> PricedSpace:
        counts = ([*map(n_conditions, attributes)] for attributes in (fixed, free))
        return PricedSpace(*counts, n_goals)

    def run(self, search: Search) -> list[Finding]:
        assert search.limit is not None
        judge = Judge(search, self.alpha, self.direction, self.min_size(search))
        climb = Climb(judge, min(self.depth, search.bounds.max_length), self.effort)
        found: list[Finding] = []
        while len(found) < search.limit and not search.timed_out:
            with judge.given([finding.subgroup for finding in found]):
                candidates = climb.candidates()
                if not (winner := judge.first_to_pass(candidates)):
                    if not found:
                        search.why_empty = self._why_empty(judge, candidates)
                    break
            found.append(winner)
        if climb.narrowest < math.inf:
            search.note(
                "too many descriptions to try them all, so diverse extended the most promising "
                f"{climb.narrowest:,} or more at each step; a higher effort widens that"
            )
        return sharpen(judge, found)

    def _why_empty(self, judge: Judge, candidates: Sequence[Finding]) -> str:
        if not (strongest := judge.strongest(candidates)):
            return f"none with at least {judge.min_size:,} rows could be tested"
        finding, p_adjusted = strongest
        text = predicate(judge.search.index.describe(finding.subgroup))
        return (
            f"nothing stands out beyond chance at alpha = {self.alpha:g}; the strongest candidate "
            f"was {text}, with p_adjusted = {p_adjusted:.2g}"
        )
