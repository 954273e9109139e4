"""CSV and its kin. Python's parser studies the first lines, and Arrow's streams the rest."""

from __future__ import annotations

import csv
import gzip
import io
import re
from codecs import BOM_UTF16_BE, BOM_UTF16_LE
from collections import Counter
from collections.abc import Iterable, Iterator, Sequence
from contextlib import suppress
from dataclasses import dataclass
from itertools import islice
from pathlib import Path
from typing import IO, TYPE_CHECKING, cast

import pyarrow as pa
import pyarrow.csv

from sdql.description import literal
from sdql.errors import Error, counted
from sdql.sources.grids import ROWS_SAMPLED, Grid, Kind, Row, filled, header_index
from sdql.sources.reading import Reading, shown

if TYPE_CHECKING:
    from _csv import Reader

_DELIMITERS = "\t;|,"  # On a tie the first wins, as a comma is the likeliest to be in a value.
_DECLARED_DELIMITER = re.compile(r'"?sep=([\t -~])"?\s*\Z')
_BLOCK_BYTES = 1 << 20
_BLOCK_BYTES_PER_COLUMN = 1 << 13
_LARGEST_BLOCK_BYTES = 1 << 26

csv.field_size_limit(max(csv.field_size_limit(), _LARGEST_BLOCK_BYTES))


def read_delimited(file: Path, reading: Reading) -> Grid:
    text = _Text(file, reading.options.encoding or _encoding_of(file, reading), reading)
    skipped = reading.options.skip or 0
    lines = list(islice(text.lines(), skipped, skipped + ROWS_SAMPLED))
    if lines and "\0" in lines[0]:
        raise _not_text(file, reading)
    declared = _DECLARED_DELIMITER.match(lines[0]) if lines else None
    if declared:
        lines[0] = "\n"
    delimiter = reading.options.delimiter or (declared[1] if declared else _delimiter_of(lines))

    parser = _parser(lines, delimiter)
    numbered = [(row, parser.line_num) for row in parser]
    rows = [row for row, _ in numbered]
    index = header_index(rows, file, reading)
    header, header_end = numbered[index]
    names = _names_for_all_fields(header, rows[index + 1 :], "".join(lines[header_end:][:1]))
    body = _Body(text, delimiter, skipped + header_end, len(names))
    return Grid(file, names, body.batches, Kind.TEXT, delimiter)


def _parser(lines: Iterable[str], delimiter: str, strict: bool = False) -> Reader:
    return csv.reader(lines, delimiter=delimiter, skipinitialspace=delimiter != " ", strict=strict)


def _is_gzipped(file: Path) -> bool:
    return file.suffix.lower() == ".gz"


def _open(file: Path) -> IO[bytes]:
    return cast("IO[bytes]", gzip.open(file)) if _is_gzipped(file) else file.open("rb")


def _encoding_of(file: Path, reading: Reading) -> str:
    """Judged by the first block that is not plain ASCII."""
    with _open(file) as stream:
        blocks = iter(lambda: stream.read(_BLOCK_BYTES), b"")
        sample = next((block for block in blocks if not block.isascii() or b"\0" in block), None)
        if sample is None:
            return "utf-8"
        # UTF-16 pads each Latin letter with a zero.
        is_wide = sample.startswith((BOM_UTF16_LE, BOM_UTF16_BE)) or sample.count(0) * 4 > len(
            sample
        )
        if not is_wide:
            sample += stream.readline(_BLOCK_BYTES)  # so as not to end within a character

    from charset_normalizer import from_bytes

    # Among all encodings the guess is often wrong. The threshold lets odd but valid text pass.
    likely = ["utf_16", "utf_16_le"] if is_wide else ["utf_8", "cp1252"]
    matches = from_bytes(sample, cp_isolation=likely, threshold=10, preemptive_behaviour=False)
    possible = {name for match in matches for name in match.could_be_from_charset}
    encoding = next((name for name in likely if name in possible), None)
    if encoding is None:
        raise _not_text(file, reading)
    if encoding == "cp1252":
        reading.note(
            "read the text as Windows-1252; if letters look wrong, name the encoding, as in "
            + reading.way_out(encoding="cp1250")
        )
    return encoding


def _not_text(file: Path, reading: Reading) -> Error:
    return Error(
        f"{literal(str(file))} is not text in {reading.options.encoding or 'a usual encoding'}",
        hint="give it the extension of its format, or name its encoding, as in "
        + reading.way_out(encoding="cp1250"),
    )


def _delimiter_of(lines: Sequence[str]) -> str:
    """The mark that splits the most lines into the same number of fields."""

    def lines_agreeing(delimiter: str) -> int:
        widths = Counter(map(len, _parser(lines, delimiter)))
        return max((count for width, count in widths.items() if width > 1), default=0)

    best = max(_DELIMITERS, key=lines_agreeing)
    n_lines = sum(1 for line in lines if line.strip())
    # R's write.table: spaces between the fields, and every name in quotes.
    if (
        lines
        and '" "' in lines[0]
        and lines_agreeing(" ") >= max(lines_agreeing(best), n_lines - 1)
    ):
        return " "
    return best if lines_agreeing(best) else ","


def _names_for_all_fields(header: Row, rows: Sequence[Row], first_line: str) -> list[str]:
    """The header, with an empty name for each field that the rows have and it rightly lacks."""
    rows = [row for row in rows if filled(row)]
    if not rows:
        return list(header)
    [(width, _)] = Counter(map(len, rows)).most_common(1)
    rows = [row for row in rows if len(row) == width]
    if not filled(header[width:]) and not any(filled(row[len(header) :]) for row in rows):
        return [*header, *[""] * width][:width]  # Only the delimiters at the line ends differ.
    labels = [row[0] for row in rows]
    is_counted = labels == [str(number + 1) for number in range(len(rows))]
    is_labelled = first_line.startswith('"') and len(set(labels)) == len(labels)
    has_row_names = width == len(header) + 1 and (is_counted or is_labelled)
    return ["", *header] if has_row_names else list(header)


@dataclass(frozen=True)
class _Text:
    file: Path
    encoding: str
    reading: Reading

    def lines(self) -> Iterator[str]:
        try:
            with io.TextIOWrapper(_open(self.file), self.encoding, newline="") as stream:
                yield stream.readline().removeprefix("\ufeff")
                yield from stream
        except UnicodeError:
            raise _not_text(self.file, self.reading) from None


@dataclass(frozen=True)
class _Body:
    """The lines below the header."""

    text: _Text
    delimiter: str
    lines_above: int
    width: int

    def batches(self) -> Iterator[Sequence[pa.StringArray]]:
        """Arrow reads for as long as the lines are regular, and Python goes on from there."""
        rows_done = 0
        with suppress(pa.ArrowInvalid, UnicodeError):
            for batch in self._batches_by_arrow():
                if any(map(_may_be_misquoted, batch.columns)):
                    break
                yield batch.columns
                rows_done += batch.num_rows
            else:
                return
        yield from self._batches_by_python(rows_done)

    def _batches_by_arrow(self) -> Iterator[pa.RecordBatch]:
        names = [str(index) for index in range(self.width)]
        block_bytes = max(_BLOCK_BYTES, self.width * _BLOCK_BYTES_PER_COLUMN)
        compression = "gzip" if _is_gzipped(self.text.file) else None
        yield from pyarrow.csv.open_csv(
            pa.input_stream(self.text.file, compression),
            pyarrow.csv.ReadOptions(
                column_names=names,
                skip_rows=self.lines_above,
                block_size=min(block_bytes, _LARGEST_BLOCK_BYTES),
                encoding=self.text.encoding,
            ),
            pyarrow.csv.ParseOptions(
                delimiter=self.delimiter, newlines_in_values=True, ignore_empty_lines=self.width > 1
            ),
            pyarrow.csv.ConvertOptions(column_types=dict.fromkeys(names, pa.string())),
        )

    def _batches_by_python(self, rows_done: int) -> Iterator[Sequence[pa.StringArray]]:
        """Slower than Arrow, but it knows the line of each row and is strict about quotes."""
        rows = islice(self._rows(), rows_done, None)
        while batch := list(islice(rows, max(1, _BLOCK_BYTES // self.width))):
            yield [pa.array(cells, pa.string()) for cells in zip(*batch, strict=True)]

    def _rows(self) -> Iterator[Row]:
        lines = islice(self.text.lines(), self.lines_above, None)
        parser = _parser(lines, self.delimiter, strict=True)
        line = self.lines_above + 1
        try:
            for row in parser:
                if row or self.width == 1:
                    yield self._fitted(row, line)
                line = self.lines_above + parser.line_num + 1
        except csv.Error:
            raise Error(
                f"line {line} of {literal(str(self.text.file))} has a quote that is not closed "
                "at the end of its value",
                hint='close it, and write a quote inside a value twice: "5"" nail"',
            ) from None

    def _fitted(self, row: Row, line: int) -> Row:
        if len(row) >= self.width and not filled(row[self.width :]):
            return row[: self.width]
        if not filled(row):
            return [""] * self.width
        file = literal(str(self.text.file))
        advice = (
            f"put quotes around a value that holds {literal(self.delimiter)}"
            if len(row) > self.width
            else "complete or remove the line"
        )
        raise Error(
            f"line {line} of {file} has {counted(len(row), 'field')}, and the header has "
            f"{self.width}: {shown(self.delimiter.join(row))}",
            hint=f"{advice}; if the header or the delimiter is mistaken, set skip or delimiter, "
            f"as in {self.text.reading.way_out(delimiter=';' if self.delimiter == ',' else ',')}",
        )


def _may_be_misquoted(cells: pa.StringArray) -> bool:
    """Arrow lets an unclosed quote swallow the lines below, and overlooks one after a space."""
    characters = cells.buffers()[2].to_pybytes()
    return any(sign in characters for sign in (b"\n", b"\r", b' "'))
