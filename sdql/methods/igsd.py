"""IGSD: sets of subgroups by information gain.

From Gómez-Bravo et al., "A new algorithm for Subgroup Set Discovery based on Information Gain".
For each class: grow chains of conditions by information gain, cut each chain back to its best
prefix, merge the prefixes that hold the same rows, and keep the narrowest.

Ties can make 10¹¹ chains, so they are never listed. Chains that reach the same rows share a node,
and a cut needs only the counts along a chain, of which there are few distinct runs.
"""

from __future__ import annotations

from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass, field
from typing import NamedTuple

import numpy as np

from sdql.arrays import Ints
from sdql.errors import Error
from sdql.goals.library import standard_library
from sdql.goals.tails import chi_squared_p
from sdql.goals.target import Target, odds_ratio_range
from sdql.index import binning
from sdql.index.index import Subgroup
from sdql.methods.igsd_rules import BATCH_CANDIDATES, Figures, choose_prefix, thin, worth_following
from sdql.methods.method import Method
from sdql.methods.options import (
    BOOLEAN,
    UNLIMITED,
    Depends,
    Setting,
    alpha_option,
    depth_option,
    one_of,
    option,
    whole,
)
from sdql.methods.search import Finding, Search

_N_SCOUTS = 20
_LONGEST_CHAIN = 250  # Chains are followed by recursion.

Counts = tuple[int, int]  # A cover's size and its positives.
Trail = tuple[Counts, ...]  # The counts after each step of a chain.


@dataclass(frozen=True)
class Igsd(Method):
    """Sets of subgroups for each class, by information gain and odds ratio."""

    name = "igsd"
    goals = ("TARGET",)
    baselines = ("complement",)
    refuses = ("ADJUST",)

    mode: str = option(
        one_of("dynamic", "maximum"), "dynamic", "follow every step near the best, or only the best"
    )
    depth: int = depth_option(
        Depends(
            "3 + the FIX columns (maximum mode: all)",
            lambda setting: "all" if setting.options["mode"] == "maximum" else 3 + setting.n_fixed,
        )
    )
    cut: str = option(one_of("first", "last"), "first", "which of equally good prefixes to report")
    min_length: int = option(whole(1, 100), 1, "the shortest prefix that may be reported")
    prune: bool = option(BOOLEAN, True, "drop a pattern if another lies strictly inside it")
    alpha: float = alpha_option()
    budget: int = option(
        whole(1, 10**15, or_all=True), 200_000_000, "stop after this many candidates for one class"
    )

    def cut_rule(self) -> binning.CutRule:
        return binning.equal_frequency

    def check(self, setting: Setting) -> None:
        super().check(setting)
        if self.depth < self.min_length:
            raise Error(
                f"depth = {self.depth} is below min_length = {self.min_length}",
                hint="raise depth, or lower min_length",
            )

    def run(self, search: Search) -> list[Finding]:
        search.why_empty = (
            f"no chain of conditions gave a class a higher share at p ≤ {self.alpha:g}"
        )
        findings: list[Finding] = []
        for number, goal in enumerate(search.goals):
            assert isinstance(goal, Target)
            findings += _ClassSearch(self, search, goal, number / len(search.goals)).patterns()
        return findings


class _Step(NamedTuple):
    item: int
    counts: Counts


@dataclass(eq=False)
class _Node:
    """A cover, with the FIX columns still unused: all that decides how a chain may go on."""

    chain: Subgroup  # Any one chain that leads here.
    steps: list[_Step]  # In the order in which selectors print.
    children: list[tuple[_Step, _Node]] | None = None
    futures: dict[int, set[Trail]] = field(default_factory=dict)


class _CutShortError(Exception):
    """Time ran out, or the search met a limit that the message names."""


class _ClassSearch:
    def __init__(self, method: Igsd, search: Search, goal: Target, progress: float) -> None:
        self._method = method
        self._search = search
        self._goal = goal
        self._progress = progress
        self._depth = min(method.depth, search.bounds.max_length)
        self._min_length = max(method.min_length, search.bounds.min_length, len(search.fixed))
        self._n_candidates = 0
        self._nodes: dict[tuple[bytes, frozenset[int]], _Node] = {}
        self._figures: dict[Counts, Figures] = {}
        self._cuts: dict[Trail, int] = {}
        index = search.index
        by_name = sorted(range(len(index.attributes)), key=lambda at: index.attributes[at].name)
        self._ranks: list[int] = (
            np.append(np.argsort(by_name), -1)[index.attribute_of] * index.n_cells
            + np.arange(index.n_cells)
        ).tolist()

    def patterns(self) -> list[Finding]:
        prefixes: dict[Subgroup, Counts] = {}
        try:
            [root] = self._nodes_of([()])
            # The most promising first, in case the search is cut short.
            firsts = sorted(root.steps, key=self._gain, reverse=True)
            prefixes.update(self._scout(firsts[:_N_SCOUTS]))
            for step in firsts:
                prefixes.update(self._cut_chains(step))
        except _CutShortError as cause:
            if not self._search.timed_out:
                self._search.why_empty = "the search stopped before the first"
                self._search.note(f"igsd is incomplete: {cause}")
        kept = thin(self._search.index, sorted(prefixes, key=self._order), self._method.prune)
        gains = {prefix: self._figures[prefixes[prefix]].gain for prefix in kept}
        order = sorted(gains, key=lambda prefix: (-round(gains[prefix], 12), self._order(prefix)))
        return [Finding(self._goal, prefix, gains[prefix]) for prefix in order]

    def _order(self, chain: Subgroup) -> tuple[int, list[int]]:
        return len(chain), [self._ranks[item] for item in chain]

    def _gain(self, step: _Step) -> float:
        return self._figures[step.counts].gain

    def _printed(self, chain: Iterable[int]) -> Subgroup:
        return tuple(sorted(chain, key=self._ranks.__getitem__))

    # Growing

    def _count(self, chains: Sequence[Subgroup]) -> Iterator[tuple[Sequence[Subgroup], Ints]]:
        step = max(1, BATCH_CANDIDATES // self._search.index.n_cells)
        for start in range(0, len(chains), step):
            batch = chains[start : start + step]
            yield batch, self._search.index.tally_cells(self._goal.tally, batch)

    def _spend(self, n_candidates: int) -> None:
        self._n_candidates += n_candidates
        if self._search.out_of_time(self._progress) or self._n_candidates > self._method.budget:
            raise _CutShortError(
                f"it used up its budget of {self._method.budget:,} candidates; "
                "try fewer columns, a lower depth, or budget = all"
            )

    def _nodes_of(self, chains: Sequence[Subgroup]) -> list[_Node]:
        index, nodes = self._search.index, []
        for batch, counts in self._count(chains):
            self._spend(len(batch) * index.n_cells)
            sizes, positives = (each[..., 0] for each in self._goal.by_stratum(counts))
            # The cells that hold all of a cover's rows identify that cover exactly.
            closures = np.packbits(sizes == sizes[:, :1], axis=1)
            allowed = index.is_item & (sizes >= self._search.bounds.min_size)
            allowed &= positives * index.n_rows > sizes * self._goal.total_positives
            new: dict[int, _Node] = {}
            for row, chain in enumerate(batch):
                unused = self._search.fixed.difference(index.attribute_of[list(chain)].tolist())
                key = closures[row].tobytes(), unused
                if key in self._nodes:
                    allowed[row] = False
                else:
                    new[row] = self._nodes[key] = _Node(chain, [])
                    shrinks = sizes[row] < sizes[row, 0]
                    allowed[row] &= np.isin(index.attribute_of, list(unused)) if unused else shrinks
                nodes.append(self._nodes[key])
            rows, items = np.nonzero(allowed)
            if len(rows):
                for row, step in self._steps(rows, items, counts[rows, items], not batch[0]):
                    new[row].steps.append(step)
            for node in new.values():
                node.steps.sort(key=lambda step: self._ranks[step.item])
        return nodes

    def _steps(
        self, rows: Ints, items: Ints, counts: Ints, at_root: bool
    ) -> Iterator[tuple[int, _Step]]:
        """The candidates whose gain reaches their own chain's threshold."""
        measures = standard_library().measures["TARGET"]
        gains = measures["info_gain"].formula(self._goal.statistics_of(counts))
        kept = worth_following(gains, rows, self._method.mode, at_root)

        statistics = self._goal.statistics_of(counts[kept])
        total, total_positives = self._search.index.n_rows, self._goal.total_positives
        columns = rows[kept], items[kept], counts[kept].sum(1), counts[kept, 1], gains[kept]
        for row, item, size, hits, gain, chi_squared in zip(
            *(column.tolist() for column in columns),
            measures["chi_squared"].formula(statistics).tolist(),
            strict=True,
        ):
            if (size, hits) not in self._figures:
                others = total - total_positives - size + hits
                self._figures[size, hits] = Figures(
                    gain,
                    chi_squared_p(chi_squared) <= self._method.alpha,
                    odds_ratio_range(hits * others, (size - hits) * (total_positives - hits)),
                )
            yield row, _Step(item, (size, hits))

    def _children(self, node: _Node, length: int) -> list[tuple[_Step, _Node]]:
        """Of the steps that lead to one node, only the first can be in a reported pattern."""
        if length + 1 == self._depth:  # No chain goes on from these, so they need no counting.
            return [(step, _Node((*node.chain, step.item), [])) for step in node.steps]
        if node.children is None:
            children = self._nodes_of([(*node.chain, step.item) for step in node.steps])
            firsts = dict(zip(reversed(children), reversed(node.steps), strict=True))
            node.children = [(step, child) for child, step in firsts.items()]
        return node.children

    def _futures(self, node: _Node, length: int) -> set[Trail]:
        """The distinct ways in which a chain of this length can be completed from here."""
        if length == self._depth or not node.steps:
            return {()} if length >= len(self._search.fixed) else set()
        if length > _LONGEST_CHAIN:
            raise _CutShortError(f"a chain passed {_LONGEST_CHAIN} conditions; set a depth")
        room = UNLIMITED if self._depth == UNLIMITED else self._depth - length
        if room not in node.futures:
            node.futures[room] = {
                (step.counts, *future)
                for step, child in self._children(node, length)
                for future in self._futures(child, length + 1)
            }
            self._spend(len(node.futures[room]))
        return node.futures[room]

    # Cutting

    def _scout(self, firsts: Sequence[_Step]) -> Iterator[tuple[Subgroup, Counts]]:
        """Cut one chain from each step, so that a search which drowns in ties still has patterns.

        The full search meets these chains too, so they change no complete result.
        """
        walks = [[step] for step in firsts]
        while current := walks:
            walks = []
            chains = [tuple(step.item for step in walk) for walk in current]
            for walk, chain, node in zip(current, chains, self._nodes_of(chains), strict=True):
                if node.steps and len(walk) < self._depth:
                    walks.append([*walk, max(node.steps, key=self._gain)])
                elif length := self._cut(tuple(step.counts for step in walk)):
                    yield self._printed(chain[:length]), walk[length - 1].counts

    def _cut_chains(self, first: _Step) -> dict[Subgroup, Counts]:
        """The prefixes at which some chain that starts with this step is cut."""
        [node] = self._nodes_of([(first.item,)])
        chosen: dict[Subgroup, Counts] = {}
        frontier: dict[tuple[_Node, Trail], Subgroup] = {(node, (first.counts,)): (first.item,)}
        while frontier:
            current, frontier = frontier, {}
            for (node, trail), prefix in current.items():
                cuts = {self._cut(trail + future) for future in self._futures(node, len(trail))}
                self._spend(len(cuts))
                if len(trail) in cuts:
                    chosen[prefix] = trail[-1]
                if max(cuts, default=0) > len(trail):
                    for step, child in self._children(node, len(trail)):
                        longer = self._printed((*prefix, step.item))
                        key = child, (*trail, step.counts)
                        frontier[key] = min(longer, frontier.get(key, longer), key=self._order)
        return chosen

    def _cut(self, trail: Trail) -> int:
        """The length of the prefix to report from a complete chain, or 0 for none."""
        if trail not in self._cuts:
            prefixes = {
                length: self._figures[counts]
                for length, counts in enumerate(trail, 1)
                if length >= self._min_length and counts[0] <= self._search.bounds.max_size
            }
            self._cuts[trail] = choose_prefix(prefixes, self._method.cut) if prefixes else 0
        return self._cuts[trail]
