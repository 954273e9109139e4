"""A column as the search sees it: disjoint cells, each one a condition that DuckDB evaluates."""

from __future__ import annotations

import itertools
from collections.abc import Iterable
from dataclasses import dataclass, replace

from sdql.description import Condition, Interval, Typed, literal, quote

# A row's code is one byte, and one code is kept for the rows that fall in no cell.
MOST_CELLS = 255
# Two cells stay free, for NULL and for NaN.
MOST_BINS = MOST_CELLS - 2
# Beyond these, a lookup in a list is faster than a CASE.
_MOST_BRANCHES = 8
_MOST_BISECTED = 96


@dataclass(frozen=True)
class Attribute:
    """A row's code is the number of its cell, or `len(cells)` if it is in none: the rest.

    The cell for missing values, if there is one, comes first. The cells in `ordered` are the
    bins or values of a number or date, ascending; neighbours among them join into a range.
    """

    name: str
    cells: tuple[Condition, ...]
    ordered: range = range(0)
    has_rest: bool = False
    # The type in which a lookup finds the cell: VARCHAR for text with no collation, or the type of
    # a number if it holds every edge exactly.
    plain_type: str | None = None

    @property
    def is_text(self) -> bool:
        return self.plain_type == "VARCHAR"

    @property
    def is_finely_cut(self) -> bool:
        return len(self.ordered) > _MOST_BISECTED

    @property
    def n_codes(self) -> int:
        return len(self.cells) + 1

    @property
    def is_binned(self) -> bool:
        return any(cell.intervals for cell in self.cells)

    def code_sql(self) -> str:
        rest = str(len(self.cells))
        if self.is_text and len(self.cells) > _MOST_BRANCHES:
            return position_sql(self.texts_sql(), f"{quote(self.name)}::VARCHAR", rest)
        branches = [
            f"WHEN {cell.sql()} THEN {code}"
            for code, cell in enumerate(self.cells)
            if code not in self.ordered
        ]
        if self.is_finely_cut and self.plain_type:
            otherwise = self._search_of_edges()
        else:
            otherwise = self._bisection(self.ordered) if self.ordered else rest
        if not branches:
            return f"({otherwise})::UTINYINT"
        return f"(CASE {' '.join(branches)} ELSE {otherwise} END)::UTINYINT"

    def texts_sql(self) -> str:
        texts = (literal(cell.values[0]) if cell.values else "NULL" for cell in self.cells)
        return f"[{', '.join(texts)}]::VARCHAR[]"

    def edges_text(self) -> str:
        """A list of where each cell but the first starts. NULL stands for below any number."""
        lows = (self._extent(code).low for code in range(1, len(self.cells)))
        texts = (low.text if isinstance(low, Typed) else low for low in lows)
        return f"[{', '.join('NULL' if text is None else str(text) for text in texts)}]"

    def _search_of_edges(self) -> str:
        """A binary search for the last edge that the value reaches."""
        code, step = "__sdql_code", "__sdql_step"
        edge = f"({literal(self.edges_text())}::{self.plain_type}[])[{code} + {step}]"
        further = f"{code} + {step} * coalesce({quote(self.name)} >= {edge}, false)::INTEGER"
        steps = [1 << power for power in reversed(range((len(self.ordered) - 1).bit_length()))]
        return f"list_reduce({steps}, lambda {code}, {step}: {further}, {self.ordered.start})"

    def _bisection(self, codes: range) -> str:
        """Find an ordered cell by the same comparisons that its condition prints."""
        if len(codes) == 1:
            return str(codes[0])
        half = len(codes) // 2
        [below] = replace(self._extent(codes[half - 1]), low=None).comparisons(quote(self.name))
        lower, upper = self._bisection(codes[:half]), self._bisection(codes[half:])
        return f"CASE WHEN {below} THEN {lower} ELSE {upper} END"

    def _extent(self, code: int) -> Interval:
        cell = self.cells[code]
        if cell.intervals:
            return cell.intervals[0]
        return Interval(cell.values[0], cell.values[0], includes_high=True)

    def _range(self, first: int, last: int) -> Interval:
        low = None if first == self.ordered[0] else self._extent(first).low
        # NaN is the only cell after the ordered ones. It passes every lower bound in DuckDB, so
        # where it occurs the last range needs an upper bound.
        if last == len(self.cells) - 1:
            return Interval(low)
        return replace(self._extent(last), low=low)

    def condition(self, codes: Iterable[int]) -> Condition:
        """The plainest condition that holds in exactly these cells."""
        chosen = sorted(codes)
        cells = [self.cells[code] for code in chosen if code < len(self.cells)]
        with_rest = len(cells) < len(chosen)
        if len(cells) == 1 and not with_rest:
            return cells[0]
        missing = any(cell.missing for cell in cells)
        runs = _runs([code for code in chosen if code in self.ordered])
        if runs and (self.is_binned or (len(runs) == 1 and len(runs[0]) > 1)):
            intervals = tuple(self._range(run[0], run[-1]) for run in runs)
            unordered = (self.cells[code] for code in chosen if code not in self.ordered)
            values = tuple(value for cell in unordered for value in cell.values)
            return Condition(self.name, values, intervals, missing=missing)

        others = (cell for code, cell in enumerate(self.cells) if code not in chosen)
        all_but = tuple(value for cell in others for value in cell.values)
        values = tuple(value for cell in cells for value in cell.values)
        reads_better_negated = not self.has_rest and len(values) > 2 and len(all_but) <= 1
        if with_rest or reads_better_negated:
            intervals = () if all_but else (Interval(),)
            return Condition(self.name, intervals=intervals, all_but=all_but, missing=missing)
        return Condition(self.name, values, missing=missing)


def position_sql(listed: str, value: str, otherwise: str) -> str:
    return f"coalesce(list_position({listed}, {value}) - 1, {otherwise})::UTINYINT"


def _runs(codes: list[int]) -> list[list[int]]:
    """
    >>> _runs([1, 2, 4])
    [[1, 2], [4]]
    """
    groups = itertools.groupby(enumerate(codes), lambda pair: pair[1] - pair[0])
    return [[code for _, code in group] for _, group in groups]
