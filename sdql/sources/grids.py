"""Cells as text, which every format is brought to, and where the header lies among them."""

from __future__ import annotations

import re
from collections.abc import Callable, Iterable, Sequence
from dataclasses import dataclass
from enum import Enum, auto
from itertools import pairwise
from pathlib import Path

import pyarrow as pa

from sdql.description import literal
from sdql.errors import Error, counted
from sdql.sources.reading import Reading, shown

ROWS_SAMPLED = 200

Row = Sequence[str]

_NUMBER = re.compile(r"[-+]?\d+([.,]\d+)?")


class Kind(Enum):
    """How far a format vouches for its cells."""

    TEXT = auto()  # not at all
    SHEET = auto()  # 1.818 is a fraction, but a title or totals may surround the table
    RECORDS = auto()  # 1.818 is a fraction, and every row is data


@dataclass(frozen=True)
class Grid:
    """A header and the rows below it. `batches` starts from the top at each call."""

    file: Path
    names: Sequence[str]
    batches: Callable[[], Iterable[Sequence[pa.StringArray]]]
    kind: Kind
    delimiter: str | None = None


def filled(row: Row) -> list[int]:
    return [index for index, cell in enumerate(row) if cell.strip()]


def header_index(rows: Sequence[Row], file: Path, reading: Reading) -> int:
    """Which of a file's first rows holds the names of the columns."""
    candidates = [index for index, row in enumerate(rows) if filled(row)]
    if not candidates:
        skip = reading.options.skip
        below = f" below line {skip}" if skip else ""
        raise Error(f"{literal(str(file))} is empty{below}")
    if reading.options.skip is not None:
        return candidates[0]

    counts = sorted(len(filled(rows[index])) for index in candidates)
    usual_count = counts[len(counts) * 3 // 4]
    wide = [i for i in candidates if _is_wide(rows[i], usual_count)]
    wide = [i for i in wide if not _is_comment(rows[i], rows[wide[-1]])] or wide
    while len(wide) > 2 and _is_above_header(*(rows[index] for index in wide[:3])):
        del wide[0]
    header = rows[wide[0]]
    if len(wide) > 1 and _is_data(header, rows[wide[1]]):
        raise Error(
            f"{literal(str(file))} seems to have no header: line {wide[0] + 1} starts "
            f"{shown(', '.join(header))}",
            hint="add a line of column names, or take that line for them: "
            + reading.way_out(skip=wide[0]),
        )
    if above := [rows[index] for index in candidates if index < wide[0]]:
        reading.note(
            f"skipped {counted(len(above), 'line')} above the header, "
            f"from {shown(' '.join(above[0]))}"
        )
    return wide[0]


def number_places(row: Row) -> set[int]:
    return {index for index, cell in enumerate(row) if _NUMBER.fullmatch(cell.strip())}


def _is_wide(row: Row, usual_count: int) -> bool:
    """Whether it fills most of the table's width. A column of row names has no name itself."""
    places = filled(row)
    return len(places) * 2 > usual_count or places == list(range(1, usual_count))


def _is_comment(row: Row, data: Row) -> bool:
    """A header too may start with #, but then it is as wide as the data."""
    return row[0].startswith("#") and len(row) != len(data)


def _is_above_header(row: Row, below: Row, data: Row) -> bool:
    """Whether this is a wide title or a row of group labels, with fuller names below it."""
    has_gaps = bool(set(filled(below)[1:]) - set(filled(row))) and len(below) <= len(data)
    has_names_below = not number_places(below) and set(filled(below)) >= set(filled(data)[1:])
    return has_gaps and has_names_below and bool(number_places(data))


def _is_data(row: Row, below: Row) -> bool:
    """Whether it has numbers wherever the next row has, other than a run such as 2019, 2020."""
    numbers = [row[index].strip() for index in sorted(number_places(row))]
    is_run = len(numbers) > 1 and all(
        left.isdigit() and right.isdigit() and int(right) == int(left) + 1
        for left, right in pairwise(numbers)
    )
    return bool(number_places(below)) and number_places(row) >= number_places(below) and not is_run
