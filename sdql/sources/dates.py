"""Dates and times, read only when their spelling allows one meaning."""

from __future__ import annotations

from contextlib import suppress
from itertools import product

import duckdb
import pyarrow as pa
import pyarrow.compute as pc

from sdql.description import literal
from sdql.errors import Error
from sdql.sources.numerals import all_match, matching
from sdql.sources.reading import Reading
from sdql.workspace import duckdb_errors

_TIME = (
    r"(?:[ T]\d\d?:\d\d(?::\d\d(?:\.\d+)?)?(?: ?[AaPp][Mm])?(?: ?(?:Z|UTC|[-+]\d\d(?::?\d\d)?))?)?"
)
_MONTH = r"(?i:jan|feb|mar|apr|may|jun|jul|aug|sep|oct|nov|dec)[a-zA-Z]*"
_YEAR = r"[1-9]\d{3}"  # 0000 and 0001 are what databases write for no date.
_ISO = rf"{_YEAR}-\d\d-\d\d"
_YEAR_FIRST = rf"{_YEAR}[-/.]\d\d?[-/.]\d\d?"
_YEAR_LAST = rf"\d\d?[-/.]\d\d?[-/.]{_YEAR}"
_NAMED_MONTH = rf"(?:\d\d?[-/. ]*{_MONTH}|{_MONTH} \d\d?,?)[-/. ]*{_YEAR}"
_SHORT_YEAR = rf"\d\d?(?:/\d\d?/|-\d\d?-|\.\d\d\.|[- ]?{_MONTH}[- ]?)\d\d"
_DATE = f"(?:{_YEAR_FIRST}|{_YEAR_LAST}|{_NAMED_MONTH}){_TIME}"

_CLOCKS = ("", " %H:%M", " %H:%M:%S", " %H:%M:%S.%f", " %I:%M %p", " %I:%M:%S %p")
_YEAR_FIRST_DAYS = [f"%Y{mark}%m{mark}%d" for mark in "-/."]
_NAMED_DAYS = [
    day.replace("%b", month)
    for day in ("%d %b %Y", "%d-%b-%Y", "%d/%b/%Y", "%d%b%Y", "%d. %b %Y", "%b %d, %Y", "%b %d %Y")
    for month in ("%b", "%B")
]
_DAY_FIRST = [f"%d{mark}%m{mark}%Y" for mark in "/-."]
_MONTH_FIRST = [f"%m{mark}%d{mark}%Y" for mark in "/-."]


def dates(name: str, values: pa.StringArray, reading: Reading) -> pa.Array | None:
    """The values as dates or timestamps, or None if they are to stay as they are."""
    if pattern := reading.options.dateformat:
        parsed = _parsed(values, _in_spelling([pattern]))
        if not parsed.null_count and _is_written_in_full(values, parsed, pattern):
            reading.found(name, "read dates in {columns}")
            return parsed
    if all_match(values, _ISO):
        with suppress(pa.ArrowInvalid):
            return values.cast(pa.date32())
    is_date = matching(values, _DATE)
    if is_date.true_count * 2 > len(values):
        return _spelled_dates(name, values, is_date, reading)
    if all_match(values, f"(?:{_SHORT_YEAR}){_TIME}"):
        reading.found(
            name,
            "kept {columns} as text: the dates have years of two digits",
            advice=f"give their spelling, as in {reading.way_out(dateformat='%d/%m/%y')}",
        )
    return None


def _is_written_in_full(values: pa.StringArray, parsed: pa.Array, pattern: str) -> bool:
    """DuckDB takes the 20 of 1/2/20 for the year 20, and 123411 for a date in '%Y%m%d'."""
    if all_match(values, r"\d+"):
        return bool(pc.strftime(parsed, pattern).equals(values))
    return bool(pc.min(pc.year(parsed)).as_py() >= 1000)


def _spelled_dates(
    name: str, values: pa.StringArray, is_date: pa.BooleanArray, reading: Reading
) -> pa.Array | None:
    if all_match(values, _ISO + r"(?:[ T]\d\d:\d\d[-+:.\dZ]*)?"):
        iso = "timezone('UTC', try_cast(text AS TIMESTAMPTZ))"
        day_first = month_first = _parsed(values, iso)
        if matching(values, r".*:\d\d(?:\.\d+)?[-+][\d:]+").true_count:
            reading.found(name, "converted the times in {columns} to UTC")
    else:
        day_first, month_first = (
            _parsed(values.filter(is_date), _in_spelling([*days, *_YEAR_FIRST_DAYS, *_NAMED_DAYS]))
            for days in (_DAY_FIRST, _MONTH_FIRST)
        )
    best = min(day_first, month_first, key=lambda parsed: parsed.null_count)
    if best.null_count or is_date.false_count:
        odd = [
            *values.filter(pc.invert(is_date))[:3],
            *values.filter(is_date).filter(best.is_null())[:3],
        ]
        words = [value.as_py() for value in odd]
        reading.found(
            name,
            "kept {columns} as text: among the dates stands {values}",
            words[:1],
            f"if that means no date, write {reading.also_missing(words)}",
        )
        return None
    example = values[0].as_py()
    if day_first.null_count == month_first.null_count and not day_first.equals(month_first):
        mark = next((mark for mark in "/.-" if mark in example), "/")
        reading.found(
            name,
            "kept {columns} as text: either the day or the month could come first",
            advice=f"write {reading.way_out(dateformat=mark.join(['%d', '%m', '%Y']))}, "
            f"or {literal(mark.join(['%m', '%d', '%Y']))}",
        )
        return None
    return best


def _in_spelling(days: list[str]) -> str:
    """SQL that parses `text` as one of these days, with or without a time."""
    patterns = ", ".join(literal(day + clock) for clock, day in product(_CLOCKS, days))
    return f"try_strptime(text, [{patterns}])"


def _parsed(values: pa.StringArray, expression: str) -> pa.Array:
    """DuckDB parses, since Arrow takes 30 February for a day in March."""
    try:
        with duckdb_errors(), duckdb.connect() as private:
            private.execute("SET TimeZone = 'UTC'")
            texts = private.from_arrow(pa.table({"text": values}))
            moments = (
                texts.select(f"({expression})::TIMESTAMP").to_arrow_table()[0].combine_chunks()
            )
    except Error as error:
        raise Error(f"dateformat is not valid: {error.message}", hint="try '%d/%m/%Y'") from None
    days = moments.cast(pa.date32())
    return days if days.cast(moments.type).equals(moments) else moments
