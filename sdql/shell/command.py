"""The `sdql` command: its arguments and its exit status."""

from __future__ import annotations

import argparse
import io
import os
import sys
from collections.abc import Sequence
from contextlib import suppress
from typing import NoReturn

from sdql import Error
from sdql.display.safety import printable
from sdql.shell.session import table_name
from sdql.shell.terminal import FORMATS, STDERR, STDIN, STDOUT, Terminal, is_database, show_error

# The last two are what a shell reports for a program that SIGINT or SIGPIPE has ended.
_FAILED, _INTERRUPTED, _PIPE_CLOSED = 1, 130, 141

_EXAMPLES = """\
examples:
  sdql                            the REPL
  sdql trial.csv sites.parquet    the REPL, each file a table named after it
  sdql warehouse.duckdb           on a DuckDB database
  sdql analysis.sdql              runs a script; so does standard input
  sdql trial.csv -c "MINE SURVIVAL(time, event)" --format csv

Results go to standard output, notes and progress to standard error.
The exit status is 0, 1 for an error in a query or its data, 2 for a wrong call."""


class _Parser(argparse.ArgumentParser):
    def error(self, message: str) -> NoReturn:
        super().error(printable(message))


def _parser() -> argparse.ArgumentParser:
    parser = _Parser(
        prog="sdql",
        usage="sdql [FILE ...] [-c QUERY] [--format FORMAT] [--read-only] [--cluster ADDRESS]",
        description="Find subgroups with SDQL: DuckDB's SQL, plus MINE and a few more statements.",
        epilog=_EXAMPLES,
        formatter_class=argparse.RawDescriptionHelpFormatter,
    )
    parser.add_argument(
        "files",
        nargs="*",
        metavar="FILE",
        help="data, a database (.duckdb), or a script (.sdql, .sql, or - for standard input)",
    )
    parser.add_argument(
        "-c",
        "--command",
        action="append",
        default=[],
        type=_as_utf8,
        metavar="QUERY",
        help="run this, after any scripts, and exit",
    )
    parser.add_argument(
        "-f",
        "--format",
        choices=FORMATS,
        default="table",
        type=str.lower,
        metavar="FORMAT",
        help="table (the default), csv, json or markdown",
    )
    parser.add_argument("--read-only", action="store_true", help="never change the database")
    parser.add_argument(
        "--cluster", metavar="ADDRESS", help="mine Parquet files on this Dask scheduler's workers"
    )
    parser.add_argument("--version", action="store_true", help="show the version and exit")
    return parser


def _as_utf8(argument: str) -> str:
    """Under an ASCII locale, Python leaves the bytes of an accented letter undecoded."""
    return argument.encode(errors="surrogateescape").decode(errors="surrogateescape")


def _is_script(path: str) -> bool:
    return path == "-" or path.lower().endswith((".sdql", ".sql"))


def _parse(arguments: Sequence[str] | None) -> argparse.Namespace:
    parser = _parser()
    call = parser.parse_intermixed_args(arguments)
    call.scripts = list(filter(_is_script, call.files))
    call.databases = list(filter(is_database, call.files))
    call.data = [path for path in call.files if not (_is_script(path) or is_database(path))]
    if len(call.databases) > 1:
        parser.error("give one database, and ATTACH the others")
    if call.read_only and not call.databases:
        parser.error("--read-only needs a database")
    paths: dict[str, str] = {}
    for path in call.data:
        name = table_name(path).lower()
        if paths.setdefault(name, path) != path:
            parser.error(f"{paths[name]} and {path} would both be the table {name}: rename one")
    return call


def _run(call: argparse.Namespace) -> None:
    if call.version:
        from importlib.metadata import version

        print(f"sdql {version('sdql')} on DuckDB {version('duckdb')}", flush=True)
        return
    terminal = Terminal(call.format, cluster=call.cluster)
    try:
        for path in dict.fromkeys(call.databases + call.data):
            terminal.open(path, read_only=call.read_only)
        if call.scripts or call.command:
            for path in call.scripts:
                terminal.run_file(path)
            for query in call.command:
                terminal.run(query)
        elif os.isatty(STDIN):
            from sdql.shell.repl import converse

            converse(terminal)
        else:
            terminal.run_file("-")
    finally:
        terminal.session.connection.close()


def main(arguments: Sequence[str] | None = None) -> int:
    for stream in (sys.stdout, sys.stderr):
        if isinstance(stream, io.TextIOWrapper):
            stream.reconfigure(encoding="utf-8", errors="backslashreplace")
    try:
        try:
            _run(_parse(arguments))
        except Error as error:
            show_error(error)
            return _FAILED
    except KeyboardInterrupt:
        return _INTERRUPTED
    except OSError as error:
        is_closed = isinstance(error, BrokenPipeError)
        if not is_closed:
            with suppress(OSError):
                show_error(Error(f"cannot write the output: {error.strerror}"))
        # Python flushes both streams as it exits, and would fail again.
        for descriptor in (STDOUT, STDERR):
            os.dup2(os.open(os.devnull, os.O_WRONLY), descriptor)
        return _PIPE_CLOSED if is_closed else _FAILED
    return 0
