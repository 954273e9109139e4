"""Indexes the rows that given descriptions cover. DuckDB evaluates each distinct condition.

Many conditions on one column are met in only a few combinations. Each combination that occurs
becomes a cell, so a row costs a byte for each group of conditions, not for each rule.
"""

from __future__ import annotations

from collections.abc import Iterator, Sequence
from dataclasses import dataclass

from sdql.analysis.fitting import by_column, holds
from sdql.description import Condition, Description, literals, quote
from sdql.index.attribute import MOST_CELLS, Attribute, position_sql
from sdql.index.build import build_index
from sdql.index.index import Index, Subgroup
from sdql.planning.study import Study
from sdql.planning.table import Table
from sdql.workspace import Workspace

_GROUP_SIZE = 62  # The bits of a signature.
_FEW = 4  # With so few conditions, a cell for every combination costs less than a look at the rows.


def in_groups(conditions: Sequence[Condition], size: int = _GROUP_SIZE) -> list[list[Condition]]:
    return [list(conditions[start : start + size]) for start in range(0, len(conditions), size)]


def signature_sql(group: Sequence[Condition]) -> str:
    """A number whose bit k says whether a row meets condition k."""
    bits = (f"(({holds(each)} IS TRUE)::BIGINT * {1 << k})" for k, each in enumerate(group))
    return f"({' | '.join(bits)})"


@dataclass(frozen=True)
class _Combinations(Attribute):
    """Its cells are signatures, which have no description of their own."""

    group: tuple[Condition, ...] = ()
    signatures: tuple[int, ...] = ()

    @property
    def n_codes(self) -> int:
        return len(self.signatures) + 1

    def code_sql(self) -> str:
        listed = f"[{literals(self.signatures)}]::BIGINT[]"
        rest = str(len(self.signatures))
        return position_sql(listed, signature_sql(self.group), rest)

    def codes_of(self, bit: int) -> list[int]:
        """The last code, which no row has, stands for a condition that no row meets."""
        codes = [code for code, signature in enumerate(self.signatures) if signature >> bit & 1]
        return codes or [len(self.signatures)]


def _signatures(
    workspace: Workspace, table: Table, groups: Sequence[Sequence[Condition]]
) -> Sequence[Sequence[int]]:
    """For each group on one column, all that may occur."""
    if all(len(group) <= _FEW for group in groups):
        return [range(1 << len(group)) for group in groups]
    lists = (
        f"list(DISTINCT {signature_sql(group)}) AS __sdql_{n}" for n, group in enumerate(groups)
    )
    values = f"(SELECT DISTINCT {quote(groups[0][0].column)} FROM {table.sql})"
    merged = ", ".join(f"list_distinct(flatten(list(__sdql_{n})))" for n in range(len(groups)))
    return table.combined(workspace, f"SELECT {', '.join(lists)} FROM {values}", merged)[0]


def _attributes(
    workspace: Workspace, table: Table, groups: Sequence[Sequence[Condition]]
) -> Iterator[_Combinations]:
    """For groups on one column."""
    column = groups[0][0].column
    for group, signatures in zip(groups, _signatures(workspace, table, groups), strict=True):
        if len(signatures) > MOST_CELLS:
            yield from _attributes(workspace, table, in_groups(group, (len(group) + 1) // 2))
        else:
            yield _Combinations(
                column, (), group=tuple(group), signatures=tuple(sorted(signatures))
            )


def index_descriptions(
    workspace: Workspace, study: Study, descriptions: Sequence[Description]
) -> tuple[Index, list[Subgroup]]:
    """An index of the study's rows, and the subgroup in it of each fitted description."""
    attributes: list[_Combinations] = []
    for conditions in by_column(descriptions).values():
        workspace.report("testing the rules")
        attributes += _attributes(workspace, study.table, in_groups(conditions))
    index = build_index(workspace, study.encoding(attributes))
    selectors = {
        condition.sql(): index.selector(position, attribute.codes_of(bit))
        for position, attribute in enumerate(attributes)
        for bit, condition in enumerate(attribute.group)
    }
    return index, [tuple(selectors[each.sql()] for each in rule) for rule in descriptions]
