"""Indexes the rows that given descriptions cover. DuckDB evaluates each distinct condition.

Many conditions on one column are met in only a few combinations. Each combination that occurs
becomes a cell, so a row costs a byte for each group of conditions, not for each rule.
"""

from __future__ import annotations

from collections.abc import Iterator, Sequence
from dataclasses import dataclass

from sdql.analysis.fitting import by_column, holds
from sdql.description import Condition, Description, literals
from sdql.index.attribute import MOST_CELLS, Attribute
from sdql.index.build import build_index
from sdql.index.index import Index, Subgroup
from sdql.planning.study import Study
from sdql.workspace import Workspace

_GROUP_SIZE = 62  # The bits of a signature.
_GROUPS_AT_ONCE = 16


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
        position = f"list_position({listed}, {signature_sql(self.group)})"
        return f"coalesce({position} - 1, {len(self.signatures)})::UTINYINT"

    def codes_of(self, bit: int) -> list[int]:
        """The last code, which no row has, stands for a condition that no row meets."""
        codes = [code for code, signature in enumerate(self.signatures) if signature >> bit & 1]
        return codes or [len(self.signatures)]


def _attributes(
    workspace: Workspace, table: str, groups: Sequence[Sequence[Condition]]
) -> Iterator[_Combinations]:
    for start in range(0, len(groups), _GROUPS_AT_ONCE):
        workspace.report("testing the rules", start / len(groups))
        some = groups[start : start + _GROUPS_AT_ONCE]
        lists = (f"list(DISTINCT {signature_sql(group)}) AS s{n}" for n, group in enumerate(some))
        [found] = workspace.rows(f"SELECT {', '.join(lists)} FROM {table}")
        for group, signatures in zip(some, found, strict=True):
            if len(signatures) > MOST_CELLS:
                yield from _attributes(workspace, table, in_groups(group, (len(group) + 1) // 2))
            else:
                yield _Combinations(
                    group[0].column, (), group=tuple(group), signatures=tuple(sorted(signatures))
                )


def index_descriptions(
    workspace: Workspace, study: Study, descriptions: Sequence[Description]
) -> tuple[Index, list[Subgroup]]:
    """An index of the study's rows, and the subgroup in it of each fitted description."""
    groups = [group for each in by_column(descriptions).values() for group in in_groups(each)]
    attributes = list(_attributes(workspace, study.table.sql, groups))
    index = build_index(workspace, study.encoding(attributes))
    selectors = {
        condition.sql(): index.selector(position, attribute.codes_of(bit))
        for position, attribute in enumerate(attributes)
        for bit, condition in enumerate(attribute.group)
    }
    return index, [tuple(selectors[each.sql()] for each in rule) for rule in descriptions]
