"""Sets of rows that earlier subgroups do not tell apart, and a contrast's sums within them."""

from __future__ import annotations

from collections.abc import Callable, Iterator, Sequence
from contextlib import ExitStack, contextmanager
from itertools import product

import numpy as np

from sdql.arrays import Floats, Ints
from sdql.goals.goal import Goal
from sdql.index.index import EVERY_ROW, Index, Subgroup, as_matrix
from sdql.index.intrinsics import LANES
from sdql.index.outcomes import Tally

# The smallest parts beyond these hold too few rows to tell much, and are left out of the contrast.
_MOST_PARTS = 16

_Known = dict[tuple[Goal, Subgroup], Floats]
_Adder = Callable[[Tally, Ints], Floats]


class Parts:
    """Remembers its sums, since a pass over a long table costs far more than keeping them."""

    def __init__(self, index: Index, subgroups: Sequence[Subgroup] = ((),)) -> None:
        self.subgroups = subgroups
        self._index = index
        self._sums: _Known = {}
        self._cell_sums: _Known = {}

    def __len__(self) -> int:
        return len(self.subgroups)

    def sums(self, goal: Goal, subgroups: Sequence[Subgroup]) -> Floats:
        """Subgroup × part × segment × lane."""
        return self._recalled(self._sums, self._index.tally, goal, subgroups)

    def whole(self, goal: Goal) -> Floats:
        whole: Floats = self.sums(goal, [()])[0]
        return whole

    def learn(self, goal: Goal, subgroup: Subgroup, sums: Floats) -> None:
        self._sums.setdefault((goal, subgroup), sums)

    def cell_sums(self, goal: Goal, subgroups: Sequence[Subgroup]) -> Floats:
        """Subgroup × cell × part × segment × lane."""
        index = self._index
        n_sums = len(self) * len(goal.contrast.tally.breaks) * LANES
        if len(self._cell_sums) * index.n_cells * n_sums > index.n_rows:
            sums = self._added(index.tally_cells, goal, subgroups)
        else:
            sums = self._recalled(self._cell_sums, index.tally_cells, goal, subgroups)
        if () in subgroups:
            self.learn(goal, (), sums[subgroups.index(()), :, EVERY_ROW].copy())
        return sums.swapaxes(1, 2)

    def _added(self, add: _Adder, goal: Goal, subgroups: Sequence[Subgroup]) -> Floats:
        own = as_matrix(subgroups).repeat(len(self), 0)
        parts = np.tile(as_matrix(self.subgroups), (len(subgroups), 1))
        sums = add(goal.contrast.tally, np.column_stack([own, parts]))
        return sums.reshape(len(subgroups), len(self), *sums.shape[1:])

    def _recalled(
        self, known: _Known, add: _Adder, goal: Goal, subgroups: Sequence[Subgroup]
    ) -> Floats:
        if new := [each for each in dict.fromkeys(subgroups) if (goal, each) not in known]:
            known.update(zip(product([goal], new), self._added(add, goal, new), strict=True))
        return np.array([known[goal, each] for each in subgroups])


@contextmanager
def parts_by(index: Index, earlier: Sequence[Subgroup]) -> Iterator[Parts]:
    parts: list[Subgroup] = [()]
    with ExitStack() as stack:
        for subgroup in earlier:
            sides = stack.enter_context(index.layers([subgroup], 2))
            halves = [(*part, side) for part in parts for side in sides]
            sizes = index.sizes(halves)
            largest = np.argsort(-sizes, kind="stable")[:_MOST_PARTS]
            parts = [halves[at] for at in largest if sizes[at] > 0]
        yield Parts(index, parts)
