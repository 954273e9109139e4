"""What a person is shown of a table: which rows, which columns, and how many digits."""

from __future__ import annotations

import re
from collections.abc import Collection
from dataclasses import dataclass, replace

import pyarrow as pa

from sdql.display.cells import is_number, rounded, shortened, text_rows
from sdql.display.safety import printable
from sdql.goals.kinds import KINDS, SHARED_COLUMNS, Kind

NULL = "NULL"
SKIPPED = "⋮"

# The figures that matter for each goal. The first is its effect; the last gives way first.
_FIGURES = {
    "SURVIVAL": ("hazard_ratio", "events", "median"),
    "TARGET": ("confidence", "lift"),
    "MEAN": ("mean", "baseline_mean", "std"),
    "EFFECT": ("effect", "baseline_effect"),
}
_RATIOS = ("hazard_ratio", "odds_ratio", "lift")
_NEVER_HIDDEN = ("p_adjusted", "confirmed", "subgroups")
_OF_A_RESULT = {*SHARED_COLUMNS, *(name for kind in KINDS.values() for name in kind.columns)}
_FIGURE_NAME = re.compile(
    rf"(\w+_)?({'|'.join(_OF_A_RESULT)}|similarity|jaccard|survival)(_low|_high)?"
)


@dataclass(eq=False)
class Column:
    name: str
    cells: list[str]
    is_number: bool
    covers: tuple[str, ...]  # The table's columns that this one shows.
    may_wrap: bool = True

    @property
    def is_predicate(self) -> bool:
        return "predicate" in self.name.lower() and not self.is_number


@dataclass(frozen=True)
class View:
    columns: list[Column]
    expendable: list[Column]  # Those that may be left out for lack of room, the first one first.
    names: list[str]  # Of all the table's columns.
    n_rows: int
    n_skipped: int
    is_subgroups: bool

    def summary(self, shown: Collection[Column]) -> tuple[str, list[str]]:
        """The count of rows in words, and the names of the columns that are not shown."""
        hidden = list(self.names)
        for column in shown:
            for name in column.covers:
                hidden.remove(name)
        noun = ("subgroup" if self.is_subgroups else "row") + "s" * (self.n_rows != 1)
        part = f" ({self.n_rows - self.n_skipped} shown)" if self.n_skipped else ""
        return f"{self.n_rows:,} {noun}{part}", hidden


def view_of(table: pa.Table, most_rows: int | None) -> View:
    """Of a longer table, the first and the last rows."""
    n_rows, names = table.num_rows, [printable(name) for name in table.column_names]
    if most_rows and n_rows > most_rows:
        half = most_rows // 2
        table = pa.concat_tables([table.slice(0, half), table.slice(n_rows - half)])
    columns = _columns(table, names)
    kind = _kind_of(names)
    if kind:
        columns, expendable = _chosen(kind, {column.name: column for column in columns})
    else:
        expendable = [
            column
            for column in reversed(columns[1:])
            if not column.is_predicate and column.name not in _NEVER_HIDDEN
        ]
    if n_skipped := n_rows - table.num_rows:
        for column in columns:
            column.cells.insert(table.num_rows // 2, SKIPPED)
    return View(columns, expendable, names, n_rows, n_skipped, is_subgroups=kind is not None)


def _columns(table: pa.Table, names: list[str]) -> list[Column]:
    rows = [row for batch in text_rows(table) for row in batch]
    columns = []
    for position, (name, kind) in enumerate(zip(names, table.schema.types, strict=True)):
        texts = [row[position] for row in rows]
        if not pa.types.is_floating(kind):
            cells = [NULL if text is None else printable(text) for text in texts]
        elif "predicate" in names and _FIGURE_NAME.fullmatch(name):
            cells = [NULL if text is None else _figure(name, float(text)) for text in texts]
        else:
            cells = [NULL if text is None else shortened(text) for text in texts]
        columns.append(Column(name, cells, is_number(kind), (name,), not is_number(kind)))
    return columns


def _figure(name: str, number: float) -> str:
    if name.removeprefix("test_").startswith(_RATIOS) and 0.1 <= number < 1:
        return f"{number:.2f}"  # To line up with the ratios above 1.
    # These are in the data's own units, where the third digit may be the first that differs.
    return rounded(number, 4 if name.endswith(("mean", "median")) else 3)


def _kind_of(names: list[str]) -> Kind | None:
    """The goal of a whole result of MINE. Columns that the user picked are all wanted."""
    present = set(names)
    if len(present) < len(names) or not present >= SHARED_COLUMNS.keys() - {"goal", "origin"}:
        return None
    return next((kind for kind in KINDS.values() if present >= kind.columns.keys()), None)


def _chosen(kind: Kind, by_name: dict[str, Column]) -> tuple[list[Column], list[Column]]:
    effect, *further = _FIGURES[kind.name]
    usual = {*SHARED_COLUMNS, *kind.columns, "confirmed"}
    added = [name for name in by_name if name.removeprefix("test_") not in usual]
    tested = ["test_size", f"test_{effect}"]
    order = ["id", "predicate", "target", "size", effect, *further, "p_adjusted"]
    columns = {
        name: _with_interval(by_name[name], by_name)
        for name in dict.fromkeys([*order, *tested, "confirmed", *added])
        if name in by_name
    }
    expendable = [*reversed(further), *reversed(added), *tested]
    return list(columns.values()), [columns[name] for name in expendable if name in columns]


def _with_interval(column: Column, by_name: dict[str, Column]) -> Column:
    low, high = by_name.get(f"{column.name}_low"), by_name.get(f"{column.name}_high")
    if not (low and high):
        return column
    intervals = [
        "" if start == end == NULL else f" [{start}, {end}]"
        for start, end in zip(low.cells, high.cells, strict=True)
    ]
    width = max(map(len, intervals), default=0)
    cells = [value + ends.ljust(width) for value, ends in zip(column.cells, intervals, strict=True)]
    return replace(column, cells=cells, covers=(column.name, low.name, high.name))
