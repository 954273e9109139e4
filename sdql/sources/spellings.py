"""The ways that people write one thing: a missing value, or the same word twice."""

from __future__ import annotations

import re
import unicodedata
from contextlib import suppress

import pyarrow as pa
import pyarrow.compute as pc

from sdql.sources.reading import Options

# What programs write for a missing value. Case counts: Na is sodium and Nan a name.
_MISSING_ANYWHERE = (
    *("NA", "N/A", "n/a", "<NA>", "NaN", "nan", "NaT", "NULL", "null", "\\N", ".", "?"),
    *("#N/A", "#NULL!", "#DIV/0!", "#VALUE!", "#REF!", "#NUM!", "#NAME?"),
)
# Missing among numbers or dates, but among words each could be a category.
MISSING_AMONG_NUMBERS = (
    r"(?i:[-–—.?*]+|n[./]?[ad]\.?|nan|null|missing|"
    r"\[?unknown\]?|\[?not (?:available|applicable)\]?)"
)

_INVISIBLE = re.compile("[\0\u00ad\u200b\u2060\ufeff]")
_FIXED_SPACE = re.compile("[\u00a0\u2009\u202f]")


def guesses_missing(options: Options) -> bool:
    """A list of markers that includes the empty cell is taken to be the whole list."""
    return "" not in options.missing


def missing_texts(options: Options) -> set[str]:
    return {"", *options.missing, *(_MISSING_ANYWHERE if guesses_missing(options) else ())}


def missing_numbers(options: Options) -> list[float]:
    """So that `missing = 9` also finds 9.0."""
    numbers = []
    for marker in options.missing:
        with suppress(ValueError):
            numbers.append(float(marker))
    return numbers


def tidy(text: str) -> str:
    """Text that looks the same made the same."""
    return _FIXED_SPACE.sub(" ", _INVISIBLE.sub("", unicodedata.normalize("NFC", text))).strip()


def all_tidy(values: pa.StringArray) -> pa.StringArray:
    is_plain = pc.ascii_is_printable(values)
    if not is_plain.false_count:
        return values
    is_other = pc.invert(is_plain)
    tidied = [tidy(value) for value in values.filter(is_other).to_pylist()]
    return pc.replace_with_mask(values, is_other, pa.array(tidied, pa.string()))


def alike_but_for_case(values: pa.StringArray) -> list[str]:
    """The first few of some distinct values that are one word in different case, if any."""
    folded = pc.utf8_lower(values)
    if len(pc.unique(folded)) == len(values):
        return []
    counts = pc.value_counts(folded)
    word = counts.field("values").filter(pc.greater(counts.field("counts"), 1))[0]
    return list(values.filter(pc.equal(folded, word))[:3].to_pylist())
