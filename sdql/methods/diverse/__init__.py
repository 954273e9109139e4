"""The default method: a short list in which every row is significant and adds to those above it.

Each round looks for the description with the most merit: the evidence that it differs from rows
that earlier subgroups treat alike, less the price of having searched for it. So a condition is
added only if it pays its way, and a copy or a mirror image of an earlier row has no evidence at
all. The round's best description that passes the exact test joins the list, unless it is only a
variation on an earlier row. At the end, thresholds move from the bin edges to the best cuts.
"""

from __future__ import annotations

from collections.abc import Sequence
from dataclasses import dataclass
from typing import NamedTuple

from sdql.description import predicate
from sdql.errors import counted
from sdql.goals.goal import Goal
from sdql.index.attribute import Attribute
from sdql.methods.diverse.climb import Climb
from sdql.methods.diverse.judge import Judge
from sdql.methods.diverse.prices import PricedSpace, n_conditions
from sdql.methods.diverse.selection import choose, is_variation, merged, with_falling_quality
from sdql.methods.diverse.sharpen import sharpen
from sdql.methods.general import GeneralMethod, direction_option
from sdql.methods.method import affordable_bins
from sdql.methods.options import BOOLEAN, Depends, alpha_option, option, whole
from sdql.methods.search import Finding, Search

_MOST_BINS = 32
# Finer bins cost DuckDB time for each one, and the index a bit for each bin and row.
_BINS_IN_ALL = 2_000
_BITS_IN_ALL = 1 << 31


class _List(NamedTuple):
    found: list[Finding]
    listed: list[Finding]  # The others are variations, which later rows must not repeat.
    refused: list[Finding]  # The candidates of the round that found nothing.


@dataclass(frozen=True)
class Diverse(GeneralMethod):
    """A short list of distinct subgroups, each significant after allowing for the search."""

    name = "diverse"
    kind_of_space = PricedSpace

    alpha: float = alpha_option()
    direction: str = direction_option(
        Depends("both (TARGET: high)", lambda s: "high" if s.kind.name == "TARGET" else "both")
    )
    effort: int = option(whole(1, 10_000), 1, "multiplies the work allowed on a large table")
    variations: bool = option(BOOLEAN, False, "also list wider or narrower forms of earlier rows")

    def bins_for(self, n_rows: int, n_columns: int) -> int:
        affordable = affordable_bins(n_rows, n_columns, n_cells=_BINS_IN_ALL, n_bits=_BITS_IN_ALL)
        return min(_MOST_BINS, affordable)

    def n_conditions(self, attribute: Attribute) -> float:
        return n_conditions(attribute)

    def most_p_adjusted(self) -> float:
        return self.alpha

    def run(self, search: Search) -> list[Finding]:
        assert search.limit is not None
        judge = Judge(search, self.alpha, self.direction, self.min_size(search))
        climb = Climb(judge, min(self.depth, search.bounds.max_length), self.effort)
        # Two classes are one question, asked from both sides. More classes have a list each.
        questions = [[goal] for goal in search.goals] if search.goals[2:] else [search.goals]
        lists = [self._rounds(judge, climb, goals) for goals in questions]
        if climb.was_narrowed:
            search.note("diverse combined only the most promising conditions; effort widens that")
        if not any(each.found for each in lists):
            search.why_empty = self._why_empty(judge, [c for each in lists for c in each.refused])

        rows = merged([each.listed for each in lists], search.limit)
        findings, variations = list[Finding](), list[Finding]()
        for each in lists:
            if any(finding in rows for finding in each.listed):
                sharp = {each.found[at].subgroup: f for at, f in sharpen(judge, each.found).items()}
                own = [sharp.pop(f.subgroup, None) for f in each.listed]
                kept = [
                    new for old, new in zip(each.listed, own, strict=True) if new and old in rows
                ]
                findings += with_falling_quality(kept)
                variations += sharp.values()
        if variations:
            search.note(
                f"left out {counted(len(variations), 'variation')} on these rows, such as "
                f"{_text(variations[0])}; diverse(variations = true) lists them"
            )
        return sorted(findings, key=lambda finding: -finding.quality)

    def _rounds(self, judge: Judge, climb: Climb, goals: Sequence[Goal]) -> _List:
        search, found, listed = judge.search, list[Finding](), list[Finding]()
        assert search.limit is not None
        while max(len(listed), len(found) - len(listed)) < search.limit and not search.timed_out:
            with judge.given([finding.subgroup for finding in found]):
                candidates = climb.candidates(goals)
                if not (winner := choose(judge, candidates)):
                    return _List(found, listed, candidates)
            if self.variations or not any(
                is_variation(winner, row, search.space) for row in listed
            ):
                listed.append(winner)
            found.append(winner)
        return _List(found, listed, [])

    def _why_empty(self, judge: Judge, candidates: Sequence[Finding]) -> str:
        if not (strongest := judge.strongest(sorted(candidates, key=lambda each: -each.quality))):
            if judge.search.having:
                return "no promising candidate was"
            return f"none with at least {judge.min_size:,} rows could be tested"
        finding, p_adjusted = strongest
        return (
            f"nothing stands out beyond chance at alpha = {self.alpha:g}; the strongest candidate "
            f"was {_text(finding)}, with p_adjusted = {p_adjusted:.2g}"
        )


def _text(finding: Finding) -> str:
    return predicate(finding.goal.index.describe(finding.subgroup))
