"""The base of every method. A method is a frozen dataclass whose fields are its options."""

from __future__ import annotations

import dataclasses
from abc import ABC, abstractmethod
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from typing import ClassVar

from sdql.errors import Error
from sdql.goals.multiplicity import SearchSpace
from sdql.index import binning
from sdql.index.attribute import MOST_BINS, Attribute
from sdql.methods.options import UNLIMITED, Option, Setting, written
from sdql.methods.search import Finding, Search

DEFAULT_BINS = 5


def affordable_bins(n_rows: int, n_columns: int, *, n_cells: int, n_bits: int) -> int:
    """The bins a column may have if the whole index is to keep within these cells and bits."""
    return min(max(min(n_cells, n_bits // n_rows) // n_columns, DEFAULT_BINS), MOST_BINS)


@dataclass(frozen=True)
class Method(ABC):
    """The first line of a method's docstring is its help in `sdql_methods()`."""

    name: ClassVar[str]
    goals: ClassVar[tuple[str, ...]]
    baselines: ClassVar[tuple[str, ...]] = ("complement", "population")
    # The clauses that the method cannot honour, by their first word.
    refuses: ClassVar[tuple[str, ...]] = ()
    default_limit: ClassVar[int | None] = None
    several_means: ClassVar[bool] = False  # Whether it takes MEAN a, b.
    kind_of_space: ClassVar[type[SearchSpace]] = SearchSpace
    extra_columns: ClassVar[Mapping[str, type]] = {}

    @abstractmethod
    def run(self, search: Search) -> Sequence[Finding]:
        """The subgroups, in the method's own order."""

    def cut_rule(self) -> binning.CutRule:
        return binning.common_values_apart

    def bins_for(self, n_rows: int, n_columns: int) -> int:
        return DEFAULT_BINS

    def n_conditions(self, attribute: Attribute) -> float:
        """How many different conditions the method could put on a column, for `p_adjusted`."""
        return len(attribute.cells)

    def max_length(self) -> int:
        return int(getattr(self, "depth", UNLIMITED))

    def most_p_adjusted(self) -> float:
        """What the method promises of every row, however `p_adjusted` is worked out."""
        return 1.0

    def check(self, setting: Setting) -> None:
        """Refuse options that cannot go together."""
        if self.max_length() < (n_fixed := setting.n_fixed):
            raise Error(
                f"depth = {self.max_length()} leaves no room for {n_fixed} FIX columns",
                hint=f"depth counts them too: use depth = {n_fixed} or more",
            )

    def remarks(self) -> Sequence[tuple[str, str]]:
        """Further lines for EXPLAIN."""
        return ()

    @classmethod
    def options(cls) -> dict[str, Option]:
        return {field.name: field.metadata["option"] for field in dataclasses.fields(cls)}

    def text(self) -> str:
        """The method with every option, as SDQL."""
        values = {name: getattr(self, name) for name in self.options()}
        given = [
            f"{name} = {written(value)}" for name, value in values.items() if value is not None
        ]
        return f"{self.name}({', '.join(given)})"
