"""What the user asked of the reader, and what the reader has to tell the user."""

from __future__ import annotations

from collections.abc import Callable, Iterable, Mapping
from dataclasses import asdict, dataclass, field, fields
from decimal import Decimal
from typing import Any

from sdql.description import Value, literal, literals, quote
from sdql.errors import Error, listing, suggestion

Setting = Value | tuple[Value, ...]

_LONGEST_SHOWN = 40
_MOST_COLUMNS_NAMED = 6


@dataclass(frozen=True)
class Options:
    """The options after a file's name. What is None is worked out from the file."""

    encoding: str | None = None
    skip: int | None = None
    delimiter: str | None = None
    decimal: str | None = None
    thousands: str | None = None
    dateformat: str | None = None
    missing: tuple[str, ...] = ()
    sheet: str | int | None = None

    @property
    def decimal_mark(self) -> str:
        """The mark that a true number must be given as text, to be read back as itself."""
        return "," if self.decimal == "," or self.thousands == "." else "."


def options_from(settings: Mapping[str, Setting]) -> Options:
    known = [option.name for option in fields(Options)]
    for name in settings:
        if name not in known:
            raise Error(f"a file has no option {quote(name)}", hint=suggestion(name, known))
    options = Options(**{name: _checked(name, value) for name, value in settings.items()})
    if options.decimal and options.decimal == options.thousands:
        raise Error("decimal and thousands must differ", hint="decimal = ',', thousands = '.'")
    return options


def _checked(name: str, value: Setting) -> Any:
    """The value as `Options` holds it."""
    match name, value:
        case "missing", _:
            markers = value if isinstance(value, tuple) else (value,)
            if all(isinstance(marker, str | int | Decimal | float) for marker in markers):
                return tuple(str(marker).strip() for marker in markers)
        case _, bool():
            pass
        case "delimiter", "\\t" | "tab":
            return "\t"
        case "delimiter", str(mark) if len(mark) == 1 and mark.isascii() and mark not in '"\r\n\0':
            return mark
        case "encoding", str(encoding) if _is_encoding(encoding):
            return encoding
        case ("skip", int(number)) | ("sheet", int(number)) if 0 <= number < 2**31:
            return number
        case ("decimal", "." | ",") | ("thousands", "." | "," | " " | "'") | ("sheet", str()):
            return value
        case "dateformat", str(pattern) if "%" in pattern:
            return pattern
    raise Error(f"{name} cannot be {_written(value)}", hint=f"{name} is {_EXPECTED[name]}")


_EXPECTED = {
    "encoding": "the name of an encoding, such as 'utf-8', 'cp1250' or 'shift_jis'",
    "skip": "the number of lines above the header, such as 2",
    "delimiter": "one character, such as ';', or '\\t' for a tab",
    "decimal": "'.' or ','",
    "thousands": "',', '.', ' ' or ''''",
    "dateformat": "a pattern such as '%d/%m/%Y'",
    "missing": "a value or a list of values, such as ('unknown', -99)",
    "sheet": "a sheet's name, or its number counted from 1",
}


def _is_encoding(name: str) -> bool:
    try:
        "a".encode(name)
    except (LookupError, ValueError):
        return False
    return True


def _written(value: Setting) -> str:
    if not isinstance(value, tuple):
        return literal(value).replace("\t", "\\t")
    return literal(value[0]) if len(value) == 1 else f"({literals(value)})"


def shown(text: str) -> str:
    """A cell or a line of the file, short enough for a message."""
    text = " ".join(text.split())
    return literal(text if len(text) <= _LONGEST_SHOWN else text[:_LONGEST_SHOWN] + "…")


@dataclass
class Reading:
    """One file name with its options, while it is being read."""

    path: str
    options: Options
    report: Callable[[str], None]
    _notes: list[str] = field(default_factory=list)
    _findings: dict[tuple[str, str], tuple[list[str], list[str]]] = field(default_factory=dict)

    def way_out(self, **changes: Setting) -> str:
        """The user's FROM clause, with some options changed."""
        settings = asdict(self.options) | changes
        given = [f"{k} = {_written(v)}" for k, v in settings.items() if v not in (None, ())]
        return f"FROM {literal(self.path)} ({', '.join(given)})"

    def also_missing(self, markers: Iterable[str]) -> str:
        return self.way_out(missing=(*self.options.missing, *markers))

    def note(self, text: str) -> None:
        self._notes.append(text)

    def found(
        self, column: str, finding: str, values: Iterable[str] = (), advice: str = ""
    ) -> None:
        """Note something about a column. All columns with the same finding share one note.

        The finding may mention `{columns}` and `{values}`.
        """
        columns, all_values = self._findings.setdefault((finding, advice), ([], []))
        columns.append(quote(column))
        all_values.extend(map(shown, values))

    def notes(self) -> list[str]:
        notes = list(self._notes)
        for (finding, advice), (columns, values) in self._findings.items():
            if len(columns) > _MOST_COLUMNS_NAMED:
                named = _MOST_COLUMNS_NAMED - 1
                columns = [*columns[:named], f"{len(columns) - named:,} more columns"]
            note = finding.format(columns=listing(columns), values=listing(dict.fromkeys(values)))
            notes.append(f"{note}; {advice}" if advice else note)
        return notes
