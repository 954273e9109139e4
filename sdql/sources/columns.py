"""What each column holds, judged by all of its distinct values and never by a sample."""

from __future__ import annotations

from collections.abc import Sequence
from contextlib import suppress
from dataclasses import dataclass, replace

import pyarrow as pa
import pyarrow.compute as pc

from sdql.description import quote
from sdql.errors import Error
from sdql.sources import spellings
from sdql.sources.dates import dates
from sdql.sources.grids import Grid, Kind
from sdql.sources.numerals import COMMA, POINT, Notation, all_match, matching, notations
from sdql.sources.reading import Reading, shown
from sdql.sources.shelf import Shelf

_MOST_WORDS_NAMED = 5
_FEWEST_NUMBERS_IN_A_MEASURE = 5
_NUMERAL = r"[-+−]?[\d.,' ]*\d[\d.,]*"
# One array holds at most 2 GB of text, so a long column comes in pieces.
_ROWS_IN_A_PIECE = 1 << 20
_UNITS = ("%", "$", "€", "£")


@dataclass(frozen=True)
class _Column:
    """Text as its distinct values. Each row has the index of its value, or null if missing."""

    name: str
    values: pa.StringArray
    indices: pa.Int32Array
    markers: tuple[str, ...] = ()

    def without(self, is_marker: pa.BooleanArray) -> _Column:
        if not is_marker.true_count:
            return self
        values = self.values.filter(pc.invert(is_marker))
        indices = pc.index_in(self.values, values).take(self.indices)
        markers = filter(None, self.values.filter(is_marker).to_pylist())
        return _Column(self.name, values, indices, (*self.markers, *markers))

    def rows(self, meanings: pa.Array, reading: Reading) -> pa.Array:
        """The finished column, given what each value means."""
        if self.markers:
            reading.found(self.name, _READ_AS_MISSING, self.markers)
        starts = range(0, len(self.indices), _ROWS_IN_A_PIECE)
        pieces = [meanings.take(self.indices.slice(start, _ROWS_IN_A_PIECE)) for start in starts]
        return pa.chunked_array(pieces) if pieces[1:] else pieces[0]


_READ_AS_MISSING = "read {values} as missing in {columns}"


@dataclass(frozen=True)
class _Numerals:
    """A column of numbers, and what they are in each notation that fits them all."""

    column: _Column
    meanings: dict[Notation, pa.Array]


def _kept(typed: pa.Array | _Numerals, shelf: Shelf) -> pa.Array | _Numerals:
    if not isinstance(typed, _Numerals):
        return shelf.keep(typed)
    values, indices = map(shelf.keep, (typed.column.values, typed.column.indices))
    meanings = {notation: shelf.keep(numbers) for notation, numbers in typed.meanings.items()}
    return _Numerals(replace(typed.column, values=values, indices=indices), meanings)


def typed_columns(
    names: Sequence[str],
    columns: Sequence[pa.ChunkedArray],
    grid: Grid,
    reading: Reading,
    shelf: Shelf,
) -> list[pa.Array]:
    """Type the columns that are still text, and finish those that are numbers already."""
    missing = pa.array(sorted(spellings.missing_texts(reading.options)))
    typed = [
        _kept(_typed(_distinct(name, cells, missing), reading), shelf)
        if cells.type == pa.string()
        else cells
        for name, cells in zip(names, columns, strict=True)
    ]
    # Columns that only one notation fits show how the file writes the others.
    habits = {POINT for cells in columns if cells.type == pa.float64()}
    numerals = {index: each for index, each in enumerate(typed) if isinstance(each, _Numerals)}
    habits.update(*(each.meanings for each in numerals.values() if len(each.meanings) == 1))
    for index, each in numerals.items():
        notation = _notation(each, habits, grid, reading)
        typed[index] = shelf.keep(each.column.rows(each.meanings[notation], reading))
    for index, (name, cells) in enumerate(zip(names, typed, strict=True)):
        finished = _whole_if_possible(_less_missing_codes(name, cells, reading))
        typed[index] = cells if finished is cells else shelf.keep(finished)
    return typed


def _distinct(name: str, cells: pa.ChunkedArray, missing: pa.StringArray) -> _Column:
    encoded = cells.dictionary_encode().combine_chunks()
    values, indices = spellings.all_tidy(encoded.dictionary), encoded.indices
    if values is not encoded.dictionary:
        merged = values.dictionary_encode()
        values, indices = merged.dictionary, merged.indices.take(indices)
    return _Column(name, values, indices).without(pc.is_in(values, missing))


def _typed(column: _Column, reading: Reading) -> pa.Array | _Numerals:
    if pc.match_substring_regex(column.values, "[0-9]").true_count:
        measured = column
        if spellings.guesses_missing(reading.options):
            measured = column.without(matching(column.values, spellings.MISSING_AMONG_NUMBERS))
        if (moments := dates(column.name, measured.values, reading)) is not None:
            return measured.rows(moments, reading)
        if numerals := _numerals(measured, reading):
            return numerals
        _note_spoilt_numbers(measured, reading)
    elif len(column.values) <= 6:
        words = [value.lower() for value in column.values.to_pylist()]
        if words and set(words) <= {"true", "false"}:
            return column.rows(pa.array([word == "true" for word in words]), reading)
    _note_doubtful_words(column, reading)
    return column.rows(column.values, reading)


def _numerals(column: _Column, reading: Reading) -> _Numerals | None:
    values = column.values
    unit = next((unit for unit in _UNITS if unit in values[0].as_py()), None)
    if unit:
        values = pc.replace_substring_regex(values, f"^(-?)[{unit}] ?| ?[{unit}]$", r"\1")
        if pc.equal(values, column.values).true_count:
            return None  # 0.5 beside 50% could be a half, or half a per cent.
    fitting = [each for each in notations(reading.options) if all_match(values, each.pattern)]
    if not fitting:
        return None
    if unit:
        reading.found(column.name, "read the numbers without {values} in {columns}", [unit])
    return _Numerals(
        replace(column, values=values), {each: each.numbers(values) for each in fitting}
    )


def _notation(numerals: _Numerals, habits: set[Notation], grid: Grid, reading: Reading) -> Notation:
    """Choose among the notations that fit, and say so unless the choice is the plain one."""
    name, values = numerals.column.name, numerals.column.values
    has_point, has_comma = (pc.match_substring(values, mark) for mark in ".,")
    if len(notations(reading.options)) == 1 or not (has_point.true_count or has_comma.true_count):
        return next(iter(numerals.meanings))

    if len(numerals.meanings) == 1:
        [notation] = numerals.meanings
    elif not has_comma.true_count and grid.delimiter in (",", None):
        notation = POINT
    elif len(habits) == 1:
        [notation] = habits
    elif not has_comma.true_count and grid.delimiter != ";":
        notation = POINT
    else:
        value = values.filter(pc.or_(has_point, has_comma))[0].as_py()
        mark = "," if "," in value else "."
        raise Error(
            f"{shown(value)} in column {quote(name)} could be {value.replace(',', '.')} "
            f"or {value.replace(mark, '')}",
            hint=f"write {reading.way_out(decimal=mark)} or {reading.way_out(thousands=mark)}",
        )

    may_group = has_point.false_count > 0 or COMMA in habits
    if notation is COMMA:
        marks = "decimal commas" if has_comma.true_count else "points as thousands marks"
        reading.found(name, f"read {marks} in {{columns}}")
    elif has_comma.true_count:
        reading.found(name, "read commas as thousands marks in {columns}")
    elif len(numerals.meanings) > 1 and may_group and grid.kind is not Kind.RECORDS:
        reading.found(
            name,
            "read the point in {columns} as a decimal point, though three digits always follow it",
            advice=f"if it marks thousands, write {reading.way_out(thousands='.')}",
        )
    return notation


def _note_spoilt_numbers(column: _Column, reading: Reading) -> None:
    """Note the few values that keep a column from being numbers. 1, 2, 3, more is just text."""
    is_numeral = matching(column.values, _NUMERAL)
    share = is_numeral.take(column.indices).true_count / (
        len(column.indices) - column.indices.null_count
    )
    is_measure = is_numeral.true_count >= _FEWEST_NUMBERS_IN_A_MEASURE
    if share < (0.5 if is_measure else 0.8):
        return
    words = column.values.filter(pc.invert(is_numeral))[:_MOST_WORDS_NAMED].to_pylist()
    if words:
        reading.found(
            column.name,
            "kept {columns} as text because of {values} among the numbers",
            words,
            f"to read that as missing, write {reading.also_missing(words)}",
        )
    elif not all_match(column.values, r"\d+") and any(
        matching(column.values, each.pattern).true_count for each in (POINT, COMMA)
    ):
        usual = max(
            (matching(column.values, each.pattern) for each in notations(reading.options)),
            key=lambda fits: fits.true_count,
        )
        odd = column.values.filter(pc.invert(usual))[:1].to_pylist()
        reading.found(
            column.name, "kept {columns} as text because of numbers such as {values}", odd
        )


def _note_doubtful_words(column: _Column, reading: Reading) -> None:
    if alike := spellings.alike_but_for_case(column.values):
        reading.found(
            column.name,
            "kept apart values that differ only in case in {columns}, such as {values}",
            alike,
            "to join them, READ the file into a table and apply lower()",
        )
    is_bracketed = pc.starts_with(column.values, "[")
    if is_bracketed.true_count and spellings.guesses_missing(reading.options):
        bracketed = column.values.filter(is_bracketed)
        if words := bracketed.filter(
            matching(bracketed, spellings.MISSING_AMONG_NUMBERS)
        ).to_pylist():
            reading.found(
                column.name,
                "kept {values} as values in {columns}",
                words,
                "to read them as missing, list them in the option missing = ('…', '…')",
            )


def _whole_if_possible(cells: pa.Array) -> pa.Array:
    """pandas writes 1.0 and 0.0 for whole numbers as soon as one of them is missing."""
    if cells.type == pa.float64() and (cells[0].as_py() or 0.0).is_integer():
        with suppress(pa.ArrowInvalid):
            return cells.cast(pa.int64())
    return cells


def _less_missing_codes(name: str, cells: pa.Array, reading: Reading) -> pa.Array:
    """Blank out the numbers that the user named as missing, such as -99."""
    if cells.type in (pa.int64(), pa.float64()):
        for code in spellings.missing_numbers(reading.options):
            is_code = pc.equal(cells.cast(pa.float64(), safe=False), code)
            if pc.any(is_code).as_py():
                reading.found(name, _READ_AS_MISSING, [f"{code:.15g}"])
                cells = pc.if_else(is_code, pa.scalar(None, cells.type), cells)
    return cells
