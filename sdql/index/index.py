"""What methods and goals ask of the data: statistics of many subgroups at once."""

from __future__ import annotations

from collections.abc import Callable, Iterable, Iterator, Sequence
from contextlib import contextmanager
from functools import cached_property, partial
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from sdql.arrays import Ints
from sdql.description import Description
from sdql.index.attribute import Attribute
from sdql.index.outcomes import Outcomes, Ranking, Tally
from sdql.index.shard import Rows

# A selector is a numbered set of rows: every row (0), one cell of an attribute, or one derived
# from those. A subgroup is the rows in all of its selectors.
Subgroup = tuple[int, ...]
Subgroups = Sequence[Subgroup] | Ints

EVERY_ROW = 0

# What the bitmaps of unions may take at one time.
_UNION_BITS = 1 << 31


class Cells(NamedTuple):
    """What a selector stands for: some cells of one attribute."""

    attribute: int
    codes: frozenset[int]


def selector_offsets(attributes: Sequence[Attribute]) -> Ints:
    """The selector of each attribute's first cell, then the first one that is no cell."""
    return np.cumsum([1, *(attribute.n_codes for attribute in attributes)])


def as_matrix(subgroups: Subgroups) -> Ints:
    """A row for each subgroup, padded with the selector of every row."""
    if isinstance(subgroups, np.ndarray):
        return np.ascontiguousarray(subgroups)
    width = max(map(len, subgroups), default=0) or 1
    rows = [subgroup + (EVERY_ROW,) * (width - len(subgroup)) for subgroup in subgroups]
    return np.array(rows, np.int64).reshape(len(rows), width)


class Index:
    def __init__(self, attributes: Sequence[Attribute], outcomes: Outcomes, shard: Rows) -> None:
        self.attributes = tuple(attributes)
        self.outcomes = outcomes
        self.n_rows = int(outcomes.counts.sum())
        self.offsets = selector_offsets(attributes)
        # The selectors below this are the axis of `tally_cells`.
        self.n_cells = int(self.offsets[-1])
        self.attribute_of: Ints = np.repeat(
            np.arange(-1, len(attributes)), np.diff(self.offsets, prepend=0)
        )
        # An item is a cell with a condition of its own: neither every row, nor a column's rest.
        self.is_item = np.ones(self.n_cells, bool)
        self.is_item[self.offsets - 1] = False
        self._shard = shard
        self._unions: dict[Cells, int] = {}
        self._cells: dict[int, Cells] = {}
        # Where the shard holds each selector's bitmap, or -1 for a union that has none just now.
        self._slots = np.arange(2 * self.n_cells)
        self._n_selectors = self._n_slots = self.n_cells
        if shard.is_lean:
            self._slots[1:], self._n_slots = -1, 1
        self._most_unions = _UNION_BITS // shard.n_rows
        self._free_slots: list[int] = []
        self._stored_unions: set[int] = set()
        self._whole = Tally(np.array([0, len(outcomes)]))

    # Statistics

    def tally(self, tally: Tally, subgroups: Subgroups) -> NDArray[Any]:
        """Subgroup × segment, and × lane if the tally has weights."""
        parents = as_matrix(subgroups)
        return self._tally(tally, parents, np.full(len(parents), self.n_cells), 1)[:, 0]

    def tally_cells(
        self, tally: Tally, subgroups: Subgroups, first_attributes: Ints | None = None
    ) -> NDArray[Any]:
        """Subgroup × cell × segment (× lane): `tally` for each subgroup narrowed to each cell.

        Cells of the attributes before a subgroup's first attribute are left at zero.
        """
        parents = as_matrix(subgroups)
        if first_attributes is None:
            first_attributes = np.zeros(len(parents), np.int64)
        return self._tally(tally, parents, self.offsets[first_attributes], self.n_cells)

    def _tally(self, tally: Tally, parents: Ints, firsts: Ints, n_selectors: int) -> NDArray[Any]:
        return self._asked(
            partial(self._shard.tally, tally, n_selectors=n_selectors), parents, firsts
        )

    def lowest_two(self, ranking: Ranking, subgroups: Subgroups) -> Ints:
        """Each subgroup's two lowest distinct ranks. One that it lacks is `NO_RANK`."""
        return self._asked(partial(self._shard.lowest_two, ranking), as_matrix(subgroups))

    def _asked(self, ask: Callable[..., NDArray[Any]], parents: Ints, *more: Ints) -> NDArray[Any]:
        """In halves, if the parents need more bitmaps than there is room for."""
        is_many = len(parents) > 1 and parents.size > self._most_unions
        if is_many and len(self._unions_in(parents)) > self._most_unions:
            halves = zip(*(np.array_split(each, 2) for each in (parents, *more)), strict=True)
            return np.concatenate([self._asked(ask, *half) for half in halves])
        return ask(self._slots_of(parents), *more)

    def sizes(self, subgroups: Subgroups) -> Ints:
        matrix = as_matrix(subgroups)
        if self._shard.is_lean and matrix.shape[1] == 1 and (matrix < self.n_cells).all():
            return self._sizes_of_cells[matrix[:, 0]]
        return self.tally(self._whole, matrix)[:, 0]

    @cached_property
    def _sizes_of_cells(self) -> Ints:
        sizes: Ints = self.cell_sizes([()])[0]
        return sizes

    def cell_sizes(self, subgroups: Subgroups) -> Ints:
        return self.tally_cells(self._whole, subgroups)[:, :, 0]

    def distributions(self, subgroups: Subgroups) -> Ints:
        """Subgroup × outcome: how many of its rows have each of the distinct outcomes."""
        return self.tally(self._by_outcome, subgroups)

    @cached_property
    def _by_outcome(self) -> Tally:
        return Tally(np.arange(len(self.outcomes) + 1))

    # Selectors

    def selector(self, attribute: int, codes: Iterable[int]) -> int:
        """The selector of the rows in any of these cells of one attribute."""
        cells = Cells(attribute, frozenset(codes))
        if len(cells.codes) == 1:
            return int(self.offsets[attribute]) + min(cells.codes)
        if cells not in self._unions:
            union = self._unions[cells] = self._new_selector()
            self._cells[union] = cells
        return self._unions[cells]

    def cells(self, selector: int) -> Cells:
        if selector not in self._cells:
            attribute = int(self.attribute_of[selector])
            code = selector - int(self.offsets[attribute])
            self._cells[selector] = Cells(attribute, frozenset({code}))
        return self._cells[selector]

    @contextmanager
    def layers(self, subgroups: Subgroups, n_layers: int) -> Iterator[list[int]]:
        """Selectors for the rows in none of the subgroups, in exactly one, in exactly two, …

        The last also has the rows in more. They last until the block ends.
        """
        selectors = [self._new_selector() for _ in range(n_layers)]
        self._slots[selectors] = slots = [self._new_slot() for _ in selectors]
        self._shard.define_layers(slots, self._slots_of(subgroups))
        try:
            yield selectors
        finally:
            self._free_slots += slots

    def describe(self, subgroup: Subgroup) -> Description:
        return tuple(
            self.attributes[attribute].condition(codes)
            for attribute, codes in map(self.cells, subgroup)
        )

    def shuffler(self, seed: int) -> Callable[[int], Index]:
        """For each number, the same rows with the outcomes dealt out anew in each stratum."""
        shuffled = self._shard.shuffler(self.outcomes.stratum_breaks, seed)
        return lambda number: Index(self.attributes, self.outcomes, shuffled(number))

    # Storage

    def _new_selector(self) -> int:
        if self._n_selectors == len(self._slots):
            self._slots = np.tile(self._slots, 2)
        self._slots[self._n_selectors] = -1
        self._n_selectors += 1
        return self._n_selectors - 1

    def _new_slot(self) -> int:
        if self._free_slots:
            return self._free_slots.pop()
        self._n_slots += 1
        return self._n_slots - 1

    def _unions_in(self, selectors: Ints) -> list[int]:
        """In a lean shard a cell is stored as a union is."""
        first = 1 if self._shard.is_lean else self.n_cells
        unions: list[int] = np.unique(selectors[selectors >= first]).tolist()
        return [each for each in unions if each < self.n_cells or each in self._cells]

    def _slots_of(self, subgroups: Subgroups) -> Ints:
        """A union gets its bitmap when it is first counted, and loses it if too many have one."""
        selectors = as_matrix(subgroups)
        if self._n_selectors == self.n_cells and not self._shard.is_lean:
            return selectors
        slots = self._slots[selectors]
        if slots.min(initial=0) >= 0:
            return slots
        wanted = set(selectors[slots < 0].tolist())
        if len(self._stored_unions) + len(wanted) > self._most_unions:
            idle = list(self._stored_unions.difference(self._unions_in(selectors)))
            self._free_slots += self._slots[idle].tolist()
            self._slots[idle] = -1
            self._stored_unions.difference_update(idle)
        for union in wanted:
            attribute, codes = self.cells(union)
            self._slots[union] = slot = self._new_slot()
            self._shard.define_union(slot, [int(self.offsets[attribute]) + code for code in codes])
        self._stored_unions |= wanted
        return self._slots[selectors]
