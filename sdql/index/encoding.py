"""The query in which DuckDB turns each row into its outcome and its codes."""

from __future__ import annotations

from collections import defaultdict
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, field
from functools import cached_property
from typing import NamedTuple, Protocol

from sdql.description import literal, quote
from sdql.index.attribute import Attribute, position_sql
from sdql.index.distinct import Distinct, Sorter
from sdql.index.index import selector_offsets
from sdql.index.memory import Footprint
from sdql.index.shard import Rows

# DuckDB runs an expression for each column faster than one on a list of columns, but takes far
# longer to plan them. Below this many rows, planning costs more.
LONG_FROM_ROWS = 10_000
_MOST_IN_A_LIST = 256


class Elsewhere(Protocol):
    """Other machines that hold the rows."""

    def build(self, encoding: Encoding, is_brief: bool) -> tuple[Distinct, Rows]: ...


class Coded(NamedTuple):
    """SQL for the code of one attribute, or for a list with the codes of several."""

    positions: list[int]
    sql: str


@dataclass(frozen=True)
class Encoding:
    table: str
    n_rows: int
    outcome: tuple[str, ...]  # Each a UTINYINT or a DOUBLE, never NULL.
    strata: tuple[Attribute, ...]
    attributes: tuple[Attribute, ...]
    n_outcomes: int = 0  # Roughly how many are distinct, where that could matter to memory.
    elsewhere: Elsewhere | None = None
    sorter: Sorter = field(default_factory=Sorter)

    def footprint(self, is_brief: bool = False) -> Footprint:
        n_cells = int(selector_offsets(self.attributes)[-1])
        return Footprint(self.n_rows, len(self.attributes), n_cells, self.n_outcomes, is_brief)

    @cached_property
    def codes(self) -> list[Coded]:
        return list(self._codes())

    def _codes(self) -> Iterator[Coded]:
        by_type: dict[str, list[int]] = defaultdict(list)
        for position, attribute in enumerate(self.attributes):
            if (
                attribute.plain_type
                and not attribute.is_finely_cut
                and self.n_rows < LONG_FROM_ROWS
            ):
                by_type[attribute.plain_type].append(position)
            else:
                yield Coded([position], attribute.code_sql())
        for positions in by_type.values():
            for start in range(0, len(positions), _MOST_IN_A_LIST):
                some = positions[start : start + _MOST_IN_A_LIST]
                yield Coded(some, listed_codes_sql([self.attributes[at] for at in some]))

    def sql(self) -> str:
        strata = (attribute.code_sql() for attribute in self.strata)
        expressions = [*strata, *self.outcome, *(each.sql for each in self.codes)]
        # Without names of their own, DuckDB would print each expression to name its column.
        named = (f"{sql} AS __sdql_{number}" for number, sql in enumerate(expressions))
        return "SELECT " + ",\n       ".join(named) + f"\nFROM {self.table}"


def listed_codes_sql(attributes: Sequence[Attribute]) -> str:
    """For attributes of one plain type."""
    value, at, edge = "__sdql_value", "__sdql_at", "__sdql_edge"
    columns = ", ".join(f"{quote(each.name)}::{each.plain_type}" for each in attributes)
    if attributes[0].is_text:
        texts = ", ".join(each.texts_sql() for each in attributes)
        rests = ", ".join(str(len(each.cells)) for each in attributes)
        code = position_sql(f"[{texts}][{at}]", value, f"[{rests}][{at}]")
    else:
        edges = literal(f"[{', '.join(each.edges_text() for each in attributes)}]")
        own = f"({edges}::{attributes[0].plain_type}[][])[{at}]"
        passed = f"list_filter({own}, lambda {edge}: {value} >= coalesce({edge}, {value}))"
        code = f"len({passed})::UTINYINT"
    return f"list_transform([{columns}], lambda {value}, {at}: {code})"
