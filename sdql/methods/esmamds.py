"""EsmamDS, of Mattos et al., "EsmamDS: A more diverse exceptional survival model mining approach".

Round after round, a colony proposes a description, and a list takes it in, refuses it, or
generalises it. The heuristic steers each colony away from what the list already has.
"""

from __future__ import annotations

from collections.abc import Iterator
from dataclasses import dataclass

import numpy as np

from sdql.arrays import Floats
from sdql.goals.survival import Survival
from sdql.goals.tails import chi_squared_p
from sdql.index.attribute import Attribute
from sdql.index.index import Subgroup
from sdql.methods.colony import AntMethod, Colony, by_baseline, time_purity
from sdql.methods.options import LEVEL, number, option
from sdql.methods.search import Finding, Search

# The cells that a description allows, for each attribute that it constrains.
ValueSets = dict[int, frozenset[int]]


@dataclass(frozen=True)
class EsmamDS(AntMethod):
    """Ant colonies that build a diverse set of subgroups with unusual survival."""

    name = "esmamds"

    cover_weight: float = option(LEVEL, 0.9, "a row's weight, once for each subgroup that holds it")
    attenuation: float = option(
        number(0, 1000),
        by_baseline(population=5, complement=10),
        "a value's appeal halves once it has been in this many winners",
    )

    def n_conditions(self, attribute: Attribute) -> float:
        """Merging can reach any set of values."""
        return float(2 ** len(attribute.cells) - 2 + attribute.has_rest)

    def run(self, search: Search) -> list[Finding]:
        [goal] = search.goals
        assert isinstance(goal, Survival)
        colony = Colony(self, search, goal)
        found = SubgroupList(search, goal, self.alpha, colony.min_size)
        wins = np.zeros(search.index.n_cells)
        n_uncovered, appeal = self.appeal(goal, [], colony.min_size)
        idle_rounds = 0
        while n_uncovered and idle_rounds <= self.stagnation and not search.timed_out:
            heuristic = appeal / (1 + np.exp(np.minimum(wins - self.attenuation, 700)))
            if not heuristic.any():
                break
            winner, before = colony.run(heuristic), list(found.members)
            found.offer_winner(winner)
            wins[list(winner)] += 1
            idle_rounds += 1
            if found.members != before:
                now_uncovered, appeal = self.appeal(goal, found.members, colony.min_size)
                if now_uncovered != n_uncovered:
                    n_uncovered, idle_rounds = now_uncovered, 0
        search.why_empty = colony.why_empty
        return [Finding(goal, member, found.figures(member)[1]) for member in found.members]

    def appeal(self, goal: Survival, members: list[Subgroup], min_size: int) -> tuple[int, Floats]:
        """The number of uncovered rows, and ηH · ηW for each cell."""
        with goal.index.layers(members, len(members) + 1) as layers:
            sizes = goal.index.cell_sizes([(layer,) for layer in layers])
            n_uncovered = int(sizes[0, 0])
            if not n_uncovered:
                return 0, np.zeros(goal.index.n_cells)
            purity = time_purity(goal, layers[0], min_size)
        weights = self.cover_weight ** np.arange(len(layers))[:, np.newaxis]
        return n_uncovered, purity * (weights * sizes).sum(0) / np.maximum(sizes.sum(0), 1)


class SubgroupList:
    """Every member is exceptional and large enough, and none lies inside a similar member."""

    def __init__(self, search: Search, goal: Survival, alpha: float, min_size: int) -> None:
        self.members: list[Subgroup] = []
        self._search = search
        self._goal = goal
        self._alpha = alpha
        self._min_size = min_size
        self._offered: set[Subgroup] = set()
        self._figures: dict[Subgroup, tuple[int, float]] = {}
        self._similar: dict[tuple[Subgroup, Subgroup], bool] = {}
        self._known_sets: dict[Subgroup, ValueSets] = {}

    def offer_winner(self, winner: Subgroup) -> None:
        self._offered.clear()
        self._offer(winner)

    def figures(self, subgroup: Subgroup) -> tuple[int, float]:
        """Its size and its χ²."""
        if subgroup not in self._figures:
            [size], [score] = self._goal.index.sizes([subgroup]), self._goal.chi_squared([subgroup])
            self._figures[subgroup] = int(size), float(score)
        return self._figures[subgroup]

    def _offer(self, new: Subgroup) -> bool:
        if not new or new in self._offered:
            return False
        self._offered.add(new)
        if not self._qualifies(new) or self._is_in_a_rival(new):
            return False
        for rival in self._rivals(new):
            if rival in self.members and not self._is_in(rival, new):
                accepted = [wider for wider in self._widenings(new, rival) if self._offer(wider)]
                if any(self._are_similar(wider, new) for wider in accepted):
                    return False
        if self._is_in_a_rival(new):
            return False
        inside = [rival for rival in self._rivals(new) if self._is_in(rival, new)]
        self.members = [*(member for member in self.members if member not in inside), new]
        return True

    def _qualifies(self, subgroup: Subgroup) -> bool:
        size, score = self.figures(subgroup)
        return (
            size >= self._min_size
            and chi_squared_p(score) < self._alpha
            and self._search.bounds.allow(size, len(subgroup))
            and self._search.fixed <= self._value_sets(subgroup).keys()
        )

    def _value_sets(self, subgroup: Subgroup) -> ValueSets:
        if subgroup not in self._known_sets:
            self._known_sets[subgroup] = dict(map(self._goal.index.cells, subgroup))
        return self._known_sets[subgroup]

    def _is_in(self, inner: Subgroup, outer: Subgroup) -> bool:
        narrow, wide = self._value_sets(inner), self._value_sets(outer)
        return all(column in narrow and narrow[column] <= wide[column] for column in wide)

    def _are_similar(self, first: Subgroup, second: Subgroup) -> bool:
        pair = min(first, second), max(first, second)
        if pair not in self._similar:
            [score] = self._goal.chi_squared_between(pair[0], [pair[1]])
            self._similar[pair] = chi_squared_p(score) >= self._alpha
        return self._similar[pair]

    def _rivals(self, subgroup: Subgroup) -> list[Subgroup]:
        columns = self._value_sets(subgroup).keys()
        return [
            member
            for member in self.members
            if columns & self._value_sets(member).keys() and self._are_similar(subgroup, member)
        ]

    def _is_in_a_rival(self, subgroup: Subgroup) -> bool:
        return any(self._is_in(subgroup, rival) for rival in self._rivals(subgroup))

    def _widenings(self, first: Subgroup, second: Subgroup) -> Iterator[Subgroup]:
        """The root, which keeps what the two share, and then the merge, which joins them."""
        one, other = self._value_sets(first), self._value_sets(second)
        yield self._subgroup({column: one[column] & other[column] for column in one.keys() & other})
        if one.keys() == other.keys():
            yield self._subgroup({column: one[column] | other[column] for column in one})

    def _subgroup(self, value_sets: ValueSets) -> Subgroup:
        """A condition with no value, or with every value, is no condition."""
        index = self._goal.index
        selectors = [index.selector(*pair) for pair in sorted(value_sets.items()) if pair[1]]
        sizes = index.sizes([(selector,) for selector in selectors])
        return tuple(s for s, size in zip(selectors, sizes, strict=True) if size < index.n_rows)
