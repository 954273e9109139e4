"""`%%sdql` and `%sdql`, for notebooks."""

from __future__ import annotations

import re
import sys
from functools import partial
from typing import TYPE_CHECKING, Any

import duckdb
from IPython.core.error import UsageError
from IPython.core.magic import no_var_expand
from IPython.core.magic_arguments import MagicArgumentParser
from IPython.display import display

import sdql
from sdql.display.safety import printable_lines
from sdql.result import FollowUp
from sdql.shell.session import LAST_RESULT, Session

if TYPE_CHECKING:
    from IPython.core.interactiveshell import InteractiveShell

_FRAME_TYPES = {"pandas": "DataFrame", "polars": "DataFrame", "pyarrow": "Table"}
_ABOUT_RULES = re.compile(r"\b(EVALUATE|ASSESS|COMPARE|CURVES|PLOT|REPORT)\b", re.IGNORECASE)

_OPTIONS = MagicArgumentParser(prog="%%sdql")  # type: ignore[no-untyped-call]
_OPTIONS.add_argument("-c", "--connection")
_OPTIONS.add_argument("-o", "--output")


def _is_frame(value: object) -> bool:
    """A library that is not loaded has made no frame."""
    return any(
        library in sys.modules and isinstance(value, getattr(sys.modules[library], name))
        for library, name in _FRAME_TYPES.items()
    )


class _Magic:
    def __init__(self, variables: dict[str, Any]) -> None:
        self._variables = variables
        self._session = Session(sdql.connect())
        self._lent: set[str] = set()

    @no_var_expand  # IPython would paste each $name into the text, where it has to stay a value.
    def run(self, line: str, cell: str | None = None) -> sdql.Result | None:
        """Run SDQL: `%sdql STATEMENT`, or a cell that starts with `%%sdql`.

        A data frame is a table under its variable's name, and $name is a variable's value.

        %%sdql -o NAME    also keep the last result in this variable
        %%sdql -c NAME    from now on, use the SDQL or DuckDB connection in this variable
        """
        options = _OPTIONS.parse_args([] if cell is None else line.split())
        try:
            if options.connection:
                self._connect(options.connection)
            last = self._run(line if cell is None else cell)
        except sdql.Error as error:
            text = "\n".join([str(error), *(f"note: {note}" for note in error.notes)])
            # IPython shows this one without a traceback, and it still stops "Run All".
            raise UsageError(printable_lines(text)) from None
        if options.output:
            self._variables[options.output] = last
        if last is not None and last.has_table:
            return last
        _show(last)
        return None

    def _connect(self, name: str) -> None:
        given = self._variables.get(name)
        current = self._session.connection
        if given is current or given is current.duckdb:
            return
        if not isinstance(given, sdql.Connection | duckdb.DuckDBPyConnection):
            hint = f"make one first: {name} = sdql.connect('warehouse.duckdb')"
            raise sdql.Error(f"no variable {name} holds a connection", hint=hint)
        self._session = Session(
            given if isinstance(given, sdql.Connection) else sdql.connect(given)
        )

    def _run(self, script: str) -> sdql.Result | None:
        """Shows each result but the last."""
        variables = self._variables
        params = {
            name: variables[name] for name in re.findall(r"\$(\w+)", script) if name in variables
        }
        last, frames = None, self._frames_in(script)
        self._lent |= frames.keys()
        with self._session.lending(frames):
            try:
                for result in self._session.results(script, params):
                    _show(last)
                    last = result
            except sdql.Error:
                _show(last)
                raise
        if last is not None and last.follow_up:
            last.follow_up = partial(self._follow_up, last.follow_up, self._session, frames)
        return last

    @staticmethod
    def _follow_up(
        follow_up: FollowUp, session: Session, frames: dict[str, object], *arguments: Any
    ) -> sdql.Result:
        """`plot` and `report` read the cell's frames again."""
        with session.lending(frames):
            return follow_up(*arguments)

    def _frames_in(self, script: str) -> dict[str, object]:
        """The frames that a script names. A table of the same name comes first."""
        words = set(re.findall(r"\w+", script)) - {LAST_RESULT}
        if _ABOUT_RULES.search(script) and "MINE" not in map(str.upper, words):
            words |= self._lent  # FROM defaults to the frame that an earlier cell mined.
        named = [word for word in words if _is_frame(self._variables.get(word))]
        taken = set(map(str.lower, self._session.tables())) if named else set()
        return {name: self._variables[name] for name in named if name.lower() not in taken}


def _show(result: sdql.Result | None) -> None:
    if result is None:
        return
    if picture := result.picture:
        forms = {"image/png": picture._repr_png_(), "text/plain": picture.text(80, False)}
        display(forms, raw=True)  # type: ignore[no-untyped-call]
    elif result.has_table:
        display(result)  # type: ignore[no-untyped-call]
        return
    for note in result.notes:
        print(printable_lines(f"note: {note}"), file=sys.stderr)


def load(ipython: InteractiveShell) -> None:
    ipython.register_magic_function(_Magic(ipython.user_ns).run, "line_cell", "sdql")
