"""Excel and OpenDocument sheets."""

from __future__ import annotations

from datetime import datetime, time
from pathlib import Path
from typing import Any

import pyarrow as pa
from python_calamine import CalamineError, CalamineWorkbook, SheetTypeEnum, SheetVisibleEnum

from sdql.description import literal
from sdql.errors import Error, counted, listing
from sdql.sources.grids import ROWS_SAMPLED, Grid, Kind, header_index
from sdql.sources.reading import Reading


def read_workbook(file: Path, reading: Reading) -> Grid:
    try:
        with CalamineWorkbook.from_path(file) as workbook:
            sheet = workbook.get_sheet_by_name(
                _sheet_name(workbook, file, reading),
                load_merged_cells=file.suffix.lower() != ".ods",  # calamine cannot, for that format
            )
            cells = sheet.to_python(skip_empty_area=False) if sheet.height else []
    except CalamineError as error:
        raise Error(
            f"cannot read {literal(str(file))} as a workbook: {error}",
            hint="save it again without a password; if it is text, give it the extension .csv",
        ) from None
    _fill_merged_rows(cells, sheet.merged_cell_ranges or [], reading)
    mark = reading.options.decimal_mark
    margin = sheet.start[1] if sheet.start else 0
    rows = [
        [_text(cell, mark) for cell in row[margin:]] for row in cells[reading.options.skip or 0 :]
    ]
    index = header_index(rows[:ROWS_SAMPLED], file, reading)
    columns = [pa.array(cells, pa.string()) for cells in zip(*rows[index + 1 :], strict=True)]
    return Grid(file, rows[index], lambda: [columns] if columns else [], Kind.SHEET)


def _sheet_name(workbook: CalamineWorkbook, file: Path, reading: Reading) -> str:
    names, wanted = workbook.sheet_names, reading.options.sheet
    if not names:
        raise Error(f"{literal(str(file))} has no sheets")
    if wanted is None:
        return _first_with_table(workbook, reading)
    for name in names:
        if name.strip().casefold() == str(wanted).strip().casefold():
            return name
    if isinstance(wanted, int) and 1 <= wanted <= len(names):
        return names[wanted - 1]
    raise Error(
        f"{literal(str(file))} has no sheet {literal(wanted)}",
        hint=f"choose from {listing(map(literal, names), 'or')}",
    )


def _first_with_table(workbook: CalamineWorkbook, reading: Reading) -> str:
    """Pass over hidden sheets, and covers that hold a single row or column."""
    visible = [
        sheet.name
        for sheet in workbook.sheets_metadata
        if sheet.visible == SheetVisibleEnum.Visible and sheet.typ == SheetTypeEnum.WorkSheet
    ] or workbook.sheet_names
    if len(visible) == 1:
        return visible[0]
    sheets = (workbook.get_sheet_by_name(name, load_merged_cells=False) for name in visible)
    shorter_sides = {sheet.name: min(sheet.height, sheet.width) for sheet in sheets}
    chosen = max(visible, key=lambda name: min(shorter_sides[name], 2))
    if others := [name for name in visible if name != chosen and shorter_sides[name]]:
        reading.note(
            f"read the sheet {literal(chosen)}, not {listing(map(literal, others), 'or')}; "
            f"for another, write {reading.way_out(sheet=others[0])}"
        )
    return chosen


def _fill_merged_rows(
    cells: list[list[Any]], merged: list[tuple[tuple[int, int], tuple[int, int]]], reading: Reading
) -> None:
    """A value merged down over rows of data belongs to each of them, but is stored only once."""
    n_filled = 0
    for (top, left), (bottom, _) in merged:
        for row in cells[top + 1 : bottom + 1]:
            # Only a row with a number is surely data, and not the second line of a header.
            if left < len(row) and any(isinstance(cell, float | int) for cell in row):
                row[left] = cells[top][left]
                n_filled += 1
    if n_filled:
        reading.note(f"filled {counted(n_filled, 'merged cell')} with the value above")


def _text(cell: object, decimal_mark: str) -> str:
    match cell:
        case float() if cell.is_integer() and abs(cell) < 1e18:
            return str(int(cell))
        case float():
            # Excel shows 15 digits, and what lies beyond them is the noise of its formulas.
            return f"{cell:.15g}".replace(".", decimal_mark)
        case datetime() if cell.time() == time():
            return str(cell.date())
        case _:
            return str(cell)
