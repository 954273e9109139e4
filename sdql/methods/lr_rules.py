"""LR-Rules, of Wróbel, Gudyś and Sikora, "Learning rule sets from survival data".

Sequential covering: grow a rule as far as it will go, prune it, and mark its rows as covered.
Rules are always scored on the whole table, by the log-rank test against their complement.
"""

from __future__ import annotations

from collections import Counter
from dataclasses import dataclass
from functools import cache
from typing import NamedTuple

import numpy as np

from sdql.arrays import Flags, Floats
from sdql.errors import counted, listing
from sdql.goals.goal import settled, z_scores
from sdql.goals.survival import Survival
from sdql.index.attribute import Attribute
from sdql.index.index import EVERY_ROW, Subgroup, Subgroups
from sdql.methods.lr_candidates import Candidates, cuttable
from sdql.methods.method import Method, affordable_bins
from sdql.methods.options import depth_option, option, whole
from sdql.methods.search import Finding, Search

_PAPERS_MIN_NEW = 5
# The default `min_new` grows with the table, so that there are about this many rules at most.
_MOST_RULES = 250
# Every step of growth looks at every cell, so a long or wide table gets coarser thresholds.
_MOST_CELLS_IN_ALL = 25_000
_MOST_INDEX_BITS = 1 << 29
_BARRED = -1.0


@dataclass(frozen=True)
class LrRules(Method):
    """Rules with unusual survival, grown and pruned one by one until they cover the table."""

    name = "lr_rules"
    goals = ("SURVIVAL",)
    baselines = ("complement",)

    min_new: int | None = option(
        whole(1, 10**12),
        None,
        f"the fewest uncovered rows in a rule: {_PAPERS_MIN_NEW}, "
        f"or one row in {_MOST_RULES} if that is more",
    )
    depth: int = depth_option(100)

    def bins_for(self, n_rows: int, n_columns: int) -> int:
        """A cell for each distinct value, as far as that goes."""
        return affordable_bins(
            n_rows, n_columns, n_cells=_MOST_CELLS_IN_ALL, n_bits=_MOST_INDEX_BITS
        )

    def n_conditions(self, attribute: Attribute) -> float:
        """Two thresholds make any run of cells but the whole."""
        n_cuttable = len(cuttable(attribute))
        n_runs = max(n_cuttable * (n_cuttable + 1) // 2 - 1, 0)
        return n_runs + len(attribute.cells) - n_cuttable

    def run(self, search: Search) -> list[Finding]:
        [goal] = search.goals
        assert isinstance(goal, Survival)
        index = search.index
        min_new = self.min_new or max(_PAPERS_MIN_NEW, index.n_rows // _MOST_RULES)
        if not self.min_new and min_new > _PAPERS_MIN_NEW:
            search.note(f"each rule covers at least {min_new:,} new rows; min_new changes that")
        if binned := [attribute for attribute in index.attributes if attribute.is_binned]:
            names = listing([attribute.name for attribute in binned], most=6)
            n_edges = max(len(attribute.ordered) for attribute in binned) - 1
            search.note(f"tried at most {counted(n_edges, 'threshold')} on {names}, not every one")
        search.why_empty = f"no rule holds {counted(min_new, 'row')}"

        learner = _Learner(search, goal, min_new, min(self.depth, search.bounds.max_length))
        rules: list[Subgroup] = []
        findings: list[Finding] = []
        while len(findings) != search.limit or search.having:
            with index.layers(rules, 2) as (uncovered, _):
                rule = learner.prune(learner.grow(uncovered))
            if not rule or search.timed_out:
                break
            rules.append(subgroup := learner.subgroup(rule))
            if search.bounds.allow(index.sizes([subgroup])[0], len(subgroup)):
                findings.append(Finding(goal, subgroup, float(goal.chi_squared([subgroup])[0])))
        return findings


class _Condition(NamedTuple):
    step: int  # When it was added.
    selector: int


# A rule's conditions, by their attribute and the cell at which they start. So the thresholds on
# one side of a column share a list, in which each is tighter than the one before.
Rule = dict[tuple[int, int], list[_Condition]]


class _Learner:
    def __init__(self, search: Search, goal: Survival, min_new: int, max_length: int) -> None:
        self._search = search
        self._goal = goal
        self._index = search.index
        self._max_length = max_length
        self._candidates = Candidates(goal, search.bounds.min_size, min_new)
        self._selector = cache(self._new_selector)

    def grow(self, uncovered: int) -> Rule:
        """Add the best condition for as long as there is one, even where the score falls."""
        rule: Rule = {}
        n_steps, is_open = 0, self._open_attributes(rule)
        while not self._search.out_of_time():
            tightest = _tightest(rule)
            contenders = self._candidates.contenders(tightest or (EVERY_ROW,), uncovered, is_open)
            if not contenders:
                break
            best = 0
            if len(contenders) > 1:
                narrowed = [(*tightest, self._selector(*each)) for each in contenders]
                best = int(self._scores(narrowed).argmax())
            attribute, start, reach = contenders[best]
            conditions = rule.setdefault((attribute, start), [])
            conditions.append(_Condition(n_steps, self._selector(attribute, start, reach)))
            n_steps += 1
            if len(conditions) == 1:
                is_open = self._open_attributes(rule)
        return rule if self._search.fixed <= {attribute for attribute, _ in rule} else {}

    def _open_attributes(self, rule: Rule) -> Flags:
        """The attributes on which the next condition may be."""
        index = self._index
        used = {attribute for attribute, _ in rule}
        is_open = np.zeros(len(index.attributes), bool)
        if unused_fixed := self._search.fixed - used:
            is_open[list(unused_fixed)] = True
            return is_open
        is_open[:] = len(used) < self._max_length
        for attribute, start in rule:
            code = start - int(index.offsets[attribute])
            is_open[attribute] = code in cuttable(index.attributes[attribute])
        return is_open

    def prune(self, rule: Rule) -> Rule:
        """Drop the condition whose loss scores best, for as long as that costs nothing."""
        scores: list[float] = []
        while rule and not self._search.out_of_time():
            scores = scores or self._scores_of_losses(rule)
            score, *without = scores
            # Each loss is its score, its step (ties go to the earliest), and where it is.
            losses = []
            for (side, conditions), loosened in zip(rule.items(), without, strict=True):
                losses.append((loosened, -conditions[-1].step, side, -1))
                if len(conditions) > 1:  # Behind a tighter threshold, it changes no row.
                    losses.append((score, -conditions[0].step, side, 0))
            best, _, side, at = max(losses)
            if best < score or best == _BARRED:
                break
            del rule[side][at]
            if at == -1 or len(rule[side]) == 1:
                scores = []
            if not rule[side]:
                del rule[side]
        return rule

    def _scores_of_losses(self, rule: Rule) -> list[float]:
        """The rule's score, and then its score without each of its tightest conditions."""
        variants = np.array([_tightest(rule)] * (len(rule) + 1))
        looser = [each[-2].selector if len(each) > 1 else EVERY_ROW for each in rule.values()]
        np.fill_diagonal(variants[1:], looser)
        scores: list[float] = self._scores(variants, self._search.bounds.max_size).tolist()

        n_sides = Counter(attribute for attribute, _ in rule)
        is_shortest = len(n_sides) <= self._search.bounds.min_length
        for at, (attribute, _) in enumerate(rule):
            frees_column = looser[at] == EVERY_ROW and n_sides[attribute] == 1
            if frees_column and (is_shortest or attribute in self._search.fixed):
                scores[at + 1] = _BARRED
        return scores

    def _scores(self, subgroups: Subgroups, max_size: float = np.inf) -> Floats:
        statistics = self._goal.statistics_of(self._index.tally(self._goal.tally, subgroups))
        return np.where(statistics["size"] > max_size, _BARRED, settled(z_scores(statistics) ** 2))

    def _new_selector(self, attribute: int, start: int, reach: int) -> int:
        first, last = sorted(cell - int(self._index.offsets[attribute]) for cell in (start, reach))
        return self._index.selector(attribute, range(first, last + 1))

    def subgroup(self, rule: Rule) -> Subgroup:
        """One selector for each column, with its two thresholds joined into a range."""
        cells: dict[int, frozenset[int]] = {}
        for attribute, codes in map(self._index.cells, _tightest(rule)):
            cells[attribute] = cells.get(attribute, codes) & codes
        return tuple(self._index.selector(*pair) for pair in sorted(cells.items()))


def _tightest(rule: Rule) -> Subgroup:
    return tuple(conditions[-1].selector for conditions in rule.values())
