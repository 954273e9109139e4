"""Runs scripts and prints what comes of them: results to standard output, the rest to error."""

from __future__ import annotations

import codecs
import io
import os
import shutil
import sys
import time
from collections.abc import Iterable, Iterator
from contextlib import contextmanager
from dataclasses import dataclass, field
from pathlib import Path
from typing import TYPE_CHECKING

import sdql
from sdql import Error, Result
from sdql.display.safety import printable, printable_lines
from sdql.display.styles import DIM, RED, styled
from sdql.shell.progress import ProgressBar
from sdql.shell.session import Session

if TYPE_CHECKING:
    import pyarrow as pa

FORMATS = ("table", "csv", "json", "markdown")
STDIN, STDOUT, STDERR = 0, 1, 2


def is_database(path: str) -> bool:
    return path == ":memory:" or path.lower().endswith((".duckdb", ".ddb", ".db"))


def has_colour(stream: int) -> bool:
    return os.isatty(stream) and not os.getenv("NO_COLOR") and os.getenv("TERM") != "dumb"


def terminal_width() -> int:
    return shutil.get_terminal_size().columns


def say(text: str) -> None:
    """A remark of the shell's own, on standard error."""
    lines = [printable(text)]
    if os.isatty(STDERR):
        from sdql.display.wrapping import wrapped

        lines = wrapped(lines[0], terminal_width(), indent="  ")
    print(styled("\n".join(lines), DIM, has_colour(STDERR)), file=sys.stderr)


def show_notes(notes: Iterable[str]) -> None:
    for note in notes:
        say(f"note: {note}")


def show_error(error: Error) -> None:
    show_notes(error.notes)
    label = styled("error:", RED, has_colour(STDERR))
    print(label, printable_lines(str(error)), file=sys.stderr)


def read_script(path: str) -> str:
    """The text of a script, or of standard input for `-`."""
    try:
        with io.FileIO(
            STDIN if path == "-" else Path(path).expanduser(), closefd=path != "-"
        ) as file:
            content = file.readall()
        is_wide = content.startswith((codecs.BOM_UTF16_LE, codecs.BOM_UTF16_BE))
        return content.decode("utf-16" if is_wide else "utf-8-sig")
    except OSError as error:
        raise Error(f"cannot read {_script_name(path)}: {error.strerror}") from None
    except UnicodeDecodeError as error:
        line = error.object.count(b"\n", 0, error.start) + 1
        message = f"{_script_name(path)}:{line}: this is not UTF-8 text"
        raise Error(message, hint="save the script as UTF-8") from None


def _script_name(path: str) -> str:
    return "<stdin>" if path == "-" else path


@dataclass
class Terminal:
    format: str = "table"
    has_timer: bool = False
    cluster: str | None = field(default=None, kw_only=True)
    session: Session = field(init=False)
    _has_printed: bool = False

    def __post_init__(self) -> None:
        self.session = Session(sdql.connect(cluster=self.cluster))

    def open(self, path: str, *, read_only: bool = False) -> None:
        """Move to a database, or add a data file as a table."""
        if not is_database(path):
            with _progress_bar() as bar:
                notes = self.session.load(path, bar)
            show_notes(notes)
            return
        is_new = path != ":memory:" and not Path(path).expanduser().exists()
        connection = sdql.connect(path, read_only=read_only, cluster=self.cluster)
        self.session.connection.close()
        self.session = Session(connection)
        show_notes([f"{path} is a new, empty database"] * is_new)

    def run_file(self, path: str) -> None:
        script = read_script(path)
        try:
            self.run(script)
        except Error as error:
            # A span may also lie in text from a table, such as a stored predicate.
            line = f":{error.span.line}" if error.span and error.span.script == script else ""
            error.message = f"{_script_name(path)}{line}: {error.message}"
            raise

    def run(self, script: str) -> None:
        started = time.perf_counter()
        with _progress_bar() as bar:
            for result in self.session.results(script, None, bar):
                seconds = time.perf_counter() - started
                if bar:
                    bar.clear()
                self.show(result)
                if self.has_timer:
                    say(f"time: {seconds:.3f} s")
                started = time.perf_counter()

    def show(self, result: Result) -> None:
        if picture := result.picture:
            if self.format == "table":
                self._print([picture.text(terminal_width(), has_colour(STDOUT))])
            else:  # It would spoil what another program is reading.
                print(picture.text(terminal_width(), has_colour(STDERR)), file=sys.stderr)
        elif result.has_table:
            self._print(self._blocks(result.arrow()))
        show_notes(result.notes)

    def start_afresh(self) -> None:
        """The next result needs no blank line to part it from the last."""
        self._has_printed = False

    def _print(self, blocks: Iterable[str]) -> None:
        if self._has_printed and self.format != "json":
            print()
        self._has_printed = True
        for block in blocks:
            print(block)
        print(end="", flush=True)

    def _blocks(self, table: pa.Table) -> Iterable[str]:
        if self.format == "table":
            from sdql.display.tables import table_lines

            colour, in_full = has_colour(STDOUT), not os.isatty(STDOUT)
            return ["\n".join(table_lines(table, terminal_width(), colour=colour, in_full=in_full))]

        from sdql.display.formats import as_csv, as_json, as_markdown

        blocks = {"csv": as_csv, "json": as_json, "markdown": as_markdown}[self.format](table)
        # CSV has no escapes, so a file or a pipe must get control codes as they are.
        return map(printable_lines, blocks) if os.isatty(STDOUT) else blocks


@contextmanager
def _progress_bar() -> Iterator[ProgressBar | None]:
    bar = ProgressBar()
    try:
        yield bar if os.isatty(STDERR) else None
    finally:
        bar.clear()
