"""Numbers in the ways that people write them: 1818.5, 1,818.5, 1.818,5 and 1 818,5."""

from __future__ import annotations

from dataclasses import dataclass

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from sdql.sources.reading import Options
from sdql.sources.rows import Block

# A leading zero, or more digits than a BIGINT holds, marks a code and not a quantity.
_WHOLE = r"(?:0|[1-9]\d{0,17})"
_PLAIN = rf"^(?:-?{_WHOLE}(?:\.\d+(?:[eE][-+]\d\d?)?)?)?$"
_MAYBE_GROUPED = r"^(?:-?(?:\d{1,3}|[1-9]\d{0,2}\.\d{3}))?$"
_ROWS_TO_RULE_OUT_GROUPS = 100


def matching(values: pa.StringArray, pattern: str) -> pa.BooleanArray:
    return pc.match_substring_regex(values, f"^(?:{pattern})$")


def all_match(values: pa.StringArray, pattern: str) -> bool:
    return bool(matching(values, pattern).false_count == 0)


def plain_numbers(block: Block, options: Options) -> list[pa.Array | None]:
    """Each column as numbers, or None where it takes more thought than a cast."""
    if options.dateformat and options.dateformat.replace("%", "").isalpha():
        return [None] * block.n_columns  # With '%Y%m%d', digits alone may be a date.
    is_plain = block.in_all_rows(pc.match_substring_regex(block.cells, _PLAIN))
    has_point = ~block.in_all_rows(pc.invert(pc.match_substring(block.cells, ".")))
    has_gaps = ~block.in_all_rows(pc.binary_length(block.cells))
    top = block.only(np.arange(block.n_rows) < _ROWS_TO_RULE_OUT_GROUPS)
    may_be_grouped = top.in_all_rows(pc.match_substring_regex(top.cells, _MAYBE_GROUPED))
    is_plain &= ~(has_point & (may_be_grouped | (options.decimal_mark != ".")))

    def converted(index: int) -> pa.Array:
        cells = block.column(index)
        if has_gaps[index]:
            cells = pc.if_else(
                pc.binary_length(cells).cast(pa.bool_()), cells, pa.nulls(len(cells), pa.string())
            )
        return cells.cast(pa.float64() if has_point[index] else pa.int64())

    return [converted(index) if plain else None for index, plain in enumerate(is_plain)]


@dataclass(frozen=True)
class Notation:
    decimal: str
    group_marks: str

    @property
    def pattern(self) -> str:
        # Groups of two are the Indian way: 12,34,567.
        mark = f"[{self.group_marks}]"
        grouped = (
            rf"[1-9]\d{{0,2}}(?:{mark}\d{{3}}){{1,5}}|[1-9]\d?(?:{mark}\d\d){{1,5}}{mark}\d{{3}}"
        )
        point = f"[{self.decimal}]"
        digits = rf"(?:{_WHOLE}|{grouped})(?:{point}\d*)?|{point}\d+"
        return rf"[-+−]?(?:(?:{digits})(?:[eE][-+]?\d{{1,3}})?|(?i:inf|infinity))"

    def numbers(self, values: pa.StringArray) -> pa.Array:
        values = pc.replace_substring_regex(values, rf"^\+|[{self.group_marks}]", "")
        values = pc.replace_substring(pc.replace_substring(values, "−", "-"), self.decimal, ".")
        return values.cast(pa.int64() if all_match(values, r"-?\d+") else pa.float64())


POINT = Notation(".", ", '’")
COMMA = Notation(",", ". '’")


def notations(options: Options) -> list[Notation]:
    """Those that the options allow."""
    return [
        notation
        for notation in (POINT, COMMA)
        if options.decimal in (None, notation.decimal) and options.thousands != notation.decimal
    ]
