"""Moves thresholds to their best cuts: among the bin edges, and at last between any two values."""

from __future__ import annotations

import math
from collections import defaultdict
from collections.abc import Iterable, Mapping, Sequence

import numpy as np

from sdql.arrays import Ints
from sdql.goals.goal import Goal, settled
from sdql.index.index import Index, Subgroup
from sdql.methods.diverse.judge import Judge
from sdql.methods.diverse.prices import PricedSpace
from sdql.methods.search import Finding, Search

# Each pass cuts the two bins beside a threshold into this many, as far as a column has room.
_PIECES = 64
_CUTS_IN_A_COLUMN = 240
_MOST_PASSES = 2


def sharpen(judge: Judge, found: Sequence[Finding]) -> dict[int, Finding]:
    """By position. A finding keeps its bin edges if it fails at the price of trying every cut.

    One that only made up for an earlier one's coarse cut has nothing left to say, and goes.
    """
    best = dict(enumerate(found))
    subgroups = {at: finding.subgroup for at, finding in best.items()}  # In the judge's index.
    goal_numbers = [judge.search.goals.index(finding.goal) for finding in found]
    for _ in range(_MOST_PASSES):
        coarse = judge.search.index
        wanted, is_finest = _cuts_to_try(coarse, subgroups.values())
        if not (finer := _recut(judge.search, subgroups.values(), wanted)):
            break
        judge, before, subgroups = judge.on(finer), subgroups, {}
        for at, subgroup in before.items():
            goal, start = finer.goals[goal_numbers[at]], _translated(subgroup, coarse, finer.index)
            with judge.given(list(subgroups.values())):
                moved = with_best_cuts(judge, goal, start)
                if moved != start and (winner := judge.first_to_pass(judge.ranked(goal, [moved]))):
                    best[at], subgroups[at] = winner, moved
                elif judge.is_new(goal, start, priced_as=best[at]):
                    subgroups[at] = start
        if is_finest:
            break
    return {at: best[at] for at in subgroups}


def _recut(
    search: Search, subgroups: Iterable[Subgroup], wanted: Mapping[int, Ints]
) -> Search | None:
    """A search on the subgroups' own columns, with the cuts that are wanted and allowed."""
    allowed = {column: cuts for column, cuts in wanted.items() if column in search.recuttable}
    if not allowed or not search.recut or search.out_of_time():
        return None
    used = {search.index.cells(selector).attribute for each in subgroups for selector in each}
    finer, n_values = search.recut(sorted(used), allowed)
    assert isinstance(finer.space, PricedSpace)
    finer.space.possible_cuts[finer.index] = {name: count - 1 for name, count in n_values.items()}
    return finer


def _with_best_run(judge: Judge, goal: Goal, subgroup: Subgroup, position: int) -> Subgroup:
    """The subgroup with each bound of one threshold or range moved to its best cut."""
    index = judge.search.index
    number, codes = index.cells(subgroup[position])
    line = index.attributes[number].ordered
    if min(codes) not in line:
        return subgroup
    others = subgroup[:position] + subgroup[position + 1 :]
    cells = judge.parts.cell_sums(goal, [others])[0, slice(*index.offsets[number : number + 2])]
    before = np.cumsum(cells, axis=0) - cells  # The sums of the cells before each code.
    run = [min(codes), max(codes) + 1]
    sign = np.sign(judge.z_scores(goal, before[run[1]] - before[run[0]]))
    for end in (0, 1):
        cuts = np.arange(*((line.start + 1, run[1]), (run[0] + 1, line.stop))[end])
        if run[end] not in cuts:  # An open end stays open.
            continue
        sums = before[run[1]] - before[cuts] if end == 0 else before[cuts] - before[run[0]]
        sizes = sums[..., 0].sum((-2, -1))
        fit = (sizes >= judge.min_size) & (sizes <= judge.search.bounds.max_size)
        scores = np.where(fit, settled(sign * judge.z_scores(goal, sums)), -math.inf)
        if scores.max() > scores[run[end] - cuts[0]]:
            run[end] = int(cuts[scores.argmax()])
    return (*others[:position], index.selector(number, range(*run)), *others[position:])


def with_best_cuts(judge: Judge, goal: Goal, subgroup: Subgroup) -> Subgroup:
    """Twice round, since where one cut is best depends on the others."""
    for _ in range(min(2, len(subgroup))):
        for position in range(len(subgroup)):
            subgroup = _with_best_run(judge, goal, subgroup, position)
    return subgroup


def _ranks(index: Index, attribute: int) -> Ints:
    """For each ordered cell, and for the end, the number of rows with a lower value."""
    line, offset = index.attributes[attribute].ordered, int(index.offsets[attribute])
    return np.append(0, np.cumsum(index.sizes([(offset + code,) for code in line])))


def _cuts_to_try(index: Index, subgroups: Iterable[Subgroup]) -> tuple[Mapping[int, Ints], bool]:
    """For each binned column, ranks near its thresholds; and whether they leave none out."""
    edges: dict[int, set[int]] = defaultdict(set)
    for attribute, codes in (index.cells(selector) for each in subgroups for selector in each):
        line = index.attributes[attribute].ordered
        if index.attributes[attribute].is_binned and min(codes) in line:
            ends = min(codes), max(codes) + 1
            edges[attribute] |= {end - line.start for end in ends if end in line[1:]}
    wanted, is_finest = {}, True
    for attribute, own in edges.items():
        ranks = _ranks(index, attribute)
        n_pieces = max(1, (min(_PIECES, _CUTS_IN_A_COLUMN // len(own)) - 1) // 2)
        bins = [ranks[at : at + 2] for edge in own for at in (edge - 1, edge)]
        is_finest &= all(stop - start <= n_pieces for start, stop in bins)
        pieces = [np.linspace(start, stop, n_pieces + 1).round() for start, stop in bins]
        wanted[attribute] = np.unique(pieces).astype(np.int64)
    return wanted, is_finest


def _translated(subgroup: Subgroup, old: Index, new: Index) -> Subgroup:
    """The same rows, in an index that has fewer columns and other cuts."""
    numbers = {attribute.name: number for number, attribute in enumerate(new.attributes)}
    selectors = []
    for attribute, codes in map(old.cells, subgroup):
        before = old.attributes[attribute]
        after = new.attributes[number := numbers[before.name]]
        if after is before:
            selectors.append(new.selector(number, codes))
        elif min(codes) not in before.ordered:
            selectors.append(new.selector(number, [after.cells.index(before.cells[min(codes)])]))
        else:
            ends = _ranks(old, attribute)[
                np.array([min(codes), max(codes) + 1]) - before.ordered.start
            ]
            nearest = np.abs(_ranks(new, number) - ends[:, np.newaxis]).argmin(axis=1)
            start, stop = (nearest + after.ordered.start).tolist()
            selectors.append(new.selector(number, range(min(start, stop - 1), stop)))
    return tuple(selectors)
