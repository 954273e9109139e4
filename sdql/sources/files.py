"""From a file's name to SQL that reads it: which files are meant, and in what format."""

from __future__ import annotations

import glob
from collections.abc import Iterator, Mapping
from contextlib import contextmanager
from dataclasses import dataclass
from importlib import import_module
from pathlib import Path

from sdql.addresses import without_secrets
from sdql.description import literal, literals
from sdql.errors import Error, listing, nearest
from sdql.sources.reading import Reading, Setting, options_from
from sdql.workspace import Workspace, duckdb_errors


@dataclass(frozen=True)
class _Format:
    name: str
    extensions: tuple[str, ...]
    options: tuple[str, ...] = ()
    # "module.function", imported when needed because the libraries behind them are slow to load.
    reader: str = ""


_CELL_OPTIONS = ("decimal", "thousands", "dateformat", "missing")
_PARQUET = _Format("Parquet", (".parquet", ".pq"))
_CSV = _Format(
    "CSV",
    (".csv", ".tsv", ".tab", ".txt", ".csv.gz", ".tsv.gz", ".tab.gz", ".txt.gz"),
    ("encoding", "skip", "delimiter", *_CELL_OPTIONS),
    "delimited.read_delimited",
)
_FORMATS = (
    _CSV,
    _PARQUET,
    _Format(
        "Excel",
        (".xlsx", ".xlsm", ".xlsb", ".xls", ".ods"),
        ("sheet", "skip", *_CELL_OPTIONS),
        "workbooks.read_workbook",
    ),
    _Format(
        "JSON",
        (".json", ".jsonl", ".ndjson", ".json.gz", ".jsonl.gz", ".ndjson.gz"),
        _CELL_OPTIONS,
        "records.read_json",
    ),
    _Format(
        "SPSS, Stata or SAS",
        (".sav", ".zsav", ".por", ".dta", ".sas7bdat", ".xpt"),
        ("encoding", *_CELL_OPTIONS),
        "records.read_statistical",
    ),
)


def is_data_file(path: str) -> bool:
    """Whether the extension is that of a format which `read_file` knows."""
    return _format_of(path) is not None


def is_parquet(path: str) -> bool:
    return _format_of(path) is _PARQUET


def read_file(workspace: Workspace, path: str, options: Mapping[str, Setting]) -> str:
    """SQL to stand after FROM, cheap to scan again, for a file or all that match a pattern."""
    reading = Reading(path, options_from(options), workspace.report)
    file_format = _format_of(path) or _CSV
    if unfit := [name for name in options if name not in file_format.options]:
        raise Error(
            f"{listing(unfit)} cannot be set for {file_format.name} files",
            hint=f"their options are: {listing(file_format.options) or 'none'}",
        )
    with _faults_of(path):
        if file_format is _PARQUET:
            return _parquet_scan(workspace, path)

        from sdql.sources.tables import table_of

        module, function = file_format.reader.split(".")
        read = getattr(import_module(f"sdql.sources.{module}"), function)
        files = _files_at(path)
        _check_access(workspace, files)
        table = table_of([read(file, reading) for file in files], reading)
    for note in reading.notes():
        workspace.note(note)
    return workspace.register(table)


def _format_of(path: str) -> _Format | None:
    name = (path.partition("?")[0] if "://" in path else path).lower()
    return next((known for known in _FORMATS if name.endswith(known.extensions)), None)


@contextmanager
def _faults_of(path: str) -> Iterator[None]:
    """Name the file in the errors of the system and of decompression."""
    import zlib

    try:
        yield
    except (OSError, EOFError, zlib.error) as error:
        reason = getattr(error, "strerror", None) or error
        raise Error(f"cannot read {literal(path)}: {reason}") from None
    except MemoryError:
        raise Error(
            f"{literal(path)} does not fit in memory",
            hint="convert it to Parquet, which is read in place",
        ) from None


def _files_at(path: str) -> list[Path]:
    if "://" in path:
        address = literal(without_secrets(path))
        raise Error(
            f"{address} is not on this computer, and only Parquet is read from afar",
            hint=f"download it, or use DuckDB's own reader: FROM (FROM {address})",
        )
    place = Path(path)
    if path.startswith("~/"):
        place = place.expanduser()
    if place.is_file():
        return [place]
    if place.is_dir():
        example = literal(str(Path(path, "*.csv")))
        raise Error(f"{literal(path)} is a folder", hint=f"name its files: FROM {example}")
    matches = map(Path, sorted(glob.glob(str(place), recursive=True)))  # noqa: PTH207
    if files := [match for match in matches if match.is_file()]:
        return files
    neighbours = [file.name for file in place.parent.iterdir()] if place.parent.is_dir() else []
    meant = nearest(place.name, filter(is_data_file, neighbours))
    raise Error(
        f"there is no file {literal(path)}",
        hint=f"did you mean {literal(str(Path(path).with_name(meant)))}?"
        if meant
        else f"a relative path starts from {literal(str(Path.cwd()))}",
    )


def _exact_paths(files: list[Path]) -> str:
    """A list in SQL, escaped because DuckDB takes every path for a pattern."""
    return f"[{literals(glob.escape(str(file)) for file in files)}]"


def _probe(workspace: Workspace, path: str, query: str) -> None:
    """Try a query on a cursor, where a failure cannot abort the user's transaction."""
    try:
        with duckdb_errors(), workspace.connection.cursor() as cursor:
            cursor.sql(query).fetchall()
    except Error as error:
        raise Error(without_secrets(f"cannot read {literal(path)}: {error.message}")) from None


def _check_access(workspace: Workspace, files: list[Path]) -> None:
    """A connection that bars DuckDB from a file bars SDQL too."""
    _probe(workspace, str(files[0]), f"SELECT size FROM read_blob({_exact_paths(files)})")


def _parquet_scan(workspace: Workspace, path: str) -> str:
    paths = literal(path) if "://" in path else _exact_paths(_files_at(path))
    scan = f"read_parquet({paths}, union_by_name = true)"
    _probe(workspace, path, f"FROM {scan} LIMIT 0")
    workspace.parquet_scans[scan] = paths
    return scan
