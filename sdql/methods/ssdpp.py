"""SSD++: an ordered list of subgroups that compresses the outcome.

From Proença, Grünwald, Bäck and van Leeuwen, "Robust subgroup discovery". A row belongs to the
first subgroup that matches it. A beam search finds the pattern that saves the most bits on the
rows still uncovered, and the list grows until no pattern pays for its own description.
"""

from __future__ import annotations

import math
from dataclasses import dataclass
from typing import Any, ClassVar, NamedTuple

import numpy as np
from numpy.typing import NDArray

from sdql.arrays import Flags, Floats, Ints
from sdql.goals.target import Target
from sdql.index import binning
from sdql.index.attribute import Attribute
from sdql.index.index import EVERY_ROW, Index
from sdql.methods import ssdpp_codes as codes
from sdql.methods.method import Method
from sdql.methods.options import SHARE, UNLIMITED, depth_option, option, whole
from sdql.methods.runs import run_sums
from sdql.methods.search import Finding, Search

_ROWS_PER_CANDIDATE = 250_000  # In longer tables, a candidate counts more than once.
_DECIMALS = 10  # Scores that agree this far are tied.


@dataclass(frozen=True)
class Ssdpp(Method):
    """An ordered list of subgroups, by minimum description length."""

    name = "ssdpp"
    goals = ("TARGET", "MEAN")
    refuses = ("FIX", "ADJUST")
    several_means = True
    extra_columns: ClassVar = {"usage": int} | dict.fromkeys(
        ("usage_mean", "usage_std", "data_bits", "model_bits"), float
    )

    depth: int = depth_option(5)
    width: int = option(whole(1, 1000), 100, "how many descriptions of each length are kept")
    beta: float = option(SHARE, 1, "1 ranks by bits saved for each row, 0 by bits saved in all")
    min_usage: int = option(whole(2, 10**12), 4, "the fewest rows that a subgroup must add")
    budget: int = option(
        whole(1, 10**15, or_all=True), 200_000_000, "end the list after this many candidates"
    )

    def cut_rule(self) -> binning.CutRule:
        return codes.midpoint_quantiles

    def bins_for(self, n_rows: int, n_columns: int) -> int:
        return codes.N_BINS

    def n_conditions(self, attribute: Attribute) -> float:
        n_ordered = len(attribute.ordered)
        return n_ordered * (n_ordered + 1) // 2 if n_ordered > 1 else len(attribute.cells)

    def run(self, search: Search) -> list[Finding]:
        search.why_empty = "no pattern saves more bits than it takes to describe"
        lister = _Lister(self, search)
        findings: list[Finding] = []
        limit = search.limit if search.limit and not search.having else UNLIMITED
        while len(findings) < limit and not search.timed_out:
            if lister.n_candidates > self.budget:
                search.note(
                    f"ssdpp used up its budget of {self.budget:,} candidates, so the list is "
                    "incomplete; try fewer columns, beta = 0, or budget = all"
                )
                break
            with search.index.layers([each.subgroup for each in findings], 2) as (uncovered, _):
                if not (finding := lister.next_subgroup(uncovered, len(findings))):
                    break
            findings.append(finding)
        return findings


class _Conditions:
    """Every condition, numbered by column name and then by value. Each is a run of cells."""

    def __init__(self, index: Index) -> None:
        self._index = index
        [sizes] = index.cell_sizes([()])
        by_name = sorted(enumerate(index.attributes), key=lambda pair: pair[1].name)
        listed = [
            (at, *condition)
            for at, attribute in by_name
            for condition in sorted(codes.conditions_on(attribute, sizes[index.offsets[at] :]))
            if condition[0] < condition[1]
        ]
        self.attribute, self._first, self._end, self.bits = map(np.array, zip(*listed, strict=True))
        self._runs = index.offsets[self.attribute] + [self._first, self._end]
        self._selectors = np.full(len(listed), -1)

    def selectors(self, patterns: Ints) -> Ints:
        for new in set(patterns[self._selectors[patterns] < 0].tolist()):
            cells = range(self._first[new], self._end[new])
            self._selectors[new] = self._index.selector(int(self.attribute[new]), cells)
        return self._selectors[patterns]

    def sums(self, by_cell: NDArray[Any]) -> NDArray[Any]:
        """From parent × cell × anything to that thing × parent × condition."""
        return run_sums(by_cell.reshape(*by_cell.shape[:2], -1), *self._runs)


class _Beam(NamedTuple):
    patterns: Ints  # Each a sorted row of condition numbers.
    scores: Floats
    usages: Ints

    def take(self, which: Ints | Flags) -> _Beam:
        return _Beam._make(field[which] for field in self)

    def distinct(self) -> _Beam:
        """Each pattern once, in the order that breaks ties."""
        ordered = self.take(np.lexsort(self.patterns.T[::-1]))
        return ordered.take(np.flatnonzero(np.diff(ordered.patterns, axis=0, prepend=-1).any(1)))


class _Lister:
    def __init__(self, method: Ssdpp, search: Search) -> None:
        self._method, self._search, self._index = method, search, search.index
        self._conditions = _Conditions(search.index)
        classes = [goal for goal in search.goals if isinstance(goal, Target)]
        self._code: codes.Code = (
            codes.Classes(search.index, classes)
            if classes
            else codes.Normals(search.index, search.goals)
        )
        self._weights = np.maximum(np.arange(search.index.n_rows + 1.0), 1) ** -method.beta
        # By pattern and usage: rows only ever leave, so the same usage means the same rows.
        self._savings: dict[tuple[int, ...], float] = {}
        self._uncovered = self._n_listed = self.n_candidates = 0

    def next_subgroup(self, uncovered: int, n_listed: int) -> Finding | None:
        self._uncovered, self._n_listed = uncovered, n_listed
        method, bounds = self._method, self._search.bounds
        depth = min(method.depth, bounds.max_length, len(self._index.attributes))
        parents, best, to_beat = np.empty((1, 0), np.int64), None, 0.0
        for length in range(1, depth + 1):
            if not len(parents) or self._search.out_of_time():
                break
            ceilings, usages, fits = self._extend(parents)
            if length >= bounds.min_length:
                top = self._top(parents, np.where(fits, ceilings, -np.inf), usages, 1, to_beat)
                if len(top.scores) and top.scores[0] > to_beat:
                    best, to_beat = top, top.scores[0]
            if length < depth:
                beam = self._top(parents, ceilings, usages, method.width, -np.finfo(float).max)
                parents = beam.patterns[beam.usages > method.min_usage]
        return None if best is None else self._finding(best)

    def _on_uncovered(self, patterns: Ints) -> Ints:
        selectors = self._conditions.selectors(patterns)
        return np.column_stack([np.full(len(patterns), self._uncovered), selectors])

    def _model_bits(self, patterns: Ints, length: int) -> Floats:
        """The cost of these conditions, and of one more subgroup of this length."""
        n_listed, n_columns = self._n_listed, len(self._index.attributes)
        bits = codes.integer_bits(n_listed + 1) - codes.integer_bits(n_listed)
        bits += codes.integer_bits(length) + math.log2(math.comb(n_columns, length))
        total: Floats = bits + self._conditions.bits[patterns].sum(1)
        return total

    def _extend(self, parents: Ints) -> tuple[Floats, Ints, Flags]:
        """Parent × condition: a ceiling on the score, the usage, and whether HAVING's size fits."""
        index, conditions, bounds = self._index, self._conditions, self._search.bounds
        shape = len(parents), len(conditions.bits)
        ceilings, usages = np.full(shape, -np.inf), np.zeros(shape, np.int64)
        fits = np.ones(shape, bool)
        n_sums = sum(len(tally.breaks) for tally in self._code.tallies)
        step = max(1, codes.BATCH_VALUES // (shape[1] * n_sums))
        for start in range(0, len(parents), step):
            if start and self._search.out_of_time():
                break
            at = slice(start, start + step)
            subgroups = self._on_uncovered(parents[at])
            usages[at], savings = self._code.ceilings(
                [conditions.sums(index.tally_cells(each, subgroups)) for each in self._code.tallies]
            )
            savings -= (
                self._model_bits(parents[at], parents.shape[1] + 1)[:, None] + conditions.bits
            )
            is_used = np.zeros((len(subgroups), len(index.attributes)), bool)
            np.put_along_axis(is_used, conditions.attribute[parents[at]], True, axis=1)
            barred = is_used[:, conditions.attribute] | (usages[at] < self._method.min_usage)
            if bounds.min_size > self._method.min_usage or bounds.max_size < index.n_rows:
                subgroups[:, 0] = EVERY_ROW  # HAVING is about the whole cover.
                [sizes] = conditions.sums(index.cell_sizes(subgroups))
                barred |= sizes < bounds.min_size
                fits[at] = sizes <= bounds.max_size
            ceilings[at] = np.where(barred, -np.inf, savings * self._weights.take(usages[at]))
        self.n_candidates += ceilings.size * math.ceil(index.n_rows / _ROWS_PER_CANDIDATE)
        return ceilings.round(_DECIMALS), usages, fits

    def _top(
        self, parents: Ints, ceilings: Floats, usages: Ints, width: int, floor: float
    ) -> _Beam:
        """The best that reach a floor. Scores are worked out only while a ceiling leaves hope."""
        pending = np.flatnonzero(ceilings >= floor)
        no_patterns = np.empty((0, parents.shape[1] + 1), np.int64)
        beam, n_taken = _Beam(no_patterns, np.empty(0), np.empty(0, np.int64)), 2 * width
        while len(pending):
            if len(pending) > n_taken:
                pending = pending[np.argpartition(-ceilings.take(pending), n_taken)]
            taken, pending = pending[:n_taken], pending[n_taken:]
            rows, added = np.divmod(taken, ceilings.shape[1])
            patterns = np.sort(np.column_stack([parents[rows], added]))
            new = self._scored(_Beam(patterns, ceilings.take(taken), usages.take(taken)), floor)
            beam = _Beam._make(map(np.concatenate, zip(beam, new, strict=True)))
            beam = beam.take(beam.scores >= floor).distinct()
            beam = beam.take(np.argsort(-beam.scores, kind="stable")[:width])
            floor = beam.scores[-1] if len(beam.scores) == width else floor
            pending, n_taken = pending[ceilings.take(pending) >= floor], 2 * n_taken
            if len(pending) and self._search.out_of_time():
                break
        return beam

    def _scored(self, beam: _Beam, floor: float) -> _Beam:
        """With true scores in place of the ceilings, for those that may still reach the floor."""
        if not isinstance(self._code, codes.Normals):
            return beam
        shortfalls = self._code.shortfalls(self._on_uncovered(beam.patterns))
        lowered = beam.scores - shortfalls * self._weights[beam.usages]
        beam = beam.take(lowered + 10.0 ** (1 - _DECIMALS) >= floor)
        keys = list(map(tuple, np.column_stack([beam.usages, beam.patterns]).tolist()))
        if new := list({*keys}.difference(self._savings)):
            found = self._code.savings(self._on_uncovered(np.array(new)[:, 1:]))
            self._savings.update(zip(new, found.tolist(), strict=True))
        model_bits = self._model_bits(beam.patterns, beam.patterns.shape[1])
        net = np.array([self._savings[key] for key in keys]) - model_bits
        return beam._replace(scores=(net * self._weights[beam.usages]).round(_DECIMALS))

    def _finding(self, best: _Beam) -> Finding:
        [score], [usage] = best.scores.tolist(), best.usages.tolist()
        [model_bits] = self._model_bits(best.patterns, best.patterns.shape[1]).tolist()
        [subgroup] = selectors = self._on_uncovered(best.patterns)
        summary = self._code.summary(selectors)
        extras = {
            "usage": usage,
            "usage_mean": summary.mean,
            "usage_std": summary.std,
            "data_bits": score / self._weights[usage] + model_bits,
            "model_bits": model_bits,
        }
        return Finding(summary.goal, tuple(subgroup[1:].tolist()), score, extras)
