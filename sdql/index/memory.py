"""How much memory a search will take, worked out before it takes any."""

from __future__ import annotations

from dataclasses import dataclass

from sdql.errors import Error, counted
from sdql.workspace import Workspace

MOST_ROWS = 2**31 - 64  # On one machine: the kernels number rows in 32 bits.
# Below this, a search is not worth a query for the limit.
SMALL_BYTES = 1 << 26

# A row's key, the bitmaps of a search, a column being sorted, and the finer indexes of diverse.
_BYTES_BESIDE_CODES = 30
# The weights, scores and life tables of a goal.
_BYTES_OF_AN_OUTCOME = 450
_BYTES_OF_A_STORED_VALUE = 16  # DuckDB keeps a sample as a table.
_BYTES_OF_A_ROW_NUMBER = 8
_CELLS_WORTH_BITMAPS = 16  # In a column. With more, counting by its codes is about as fast.
_BITS_TO_SPARE = 1 << 32

_ROOM = """
    SELECT parse_formatted_bytes(current_setting('memory_limit')), sum(memory_usage_bytes)
    FROM duckdb_memory() WHERE tag = 'IN_MEMORY_TABLE'"""


@dataclass(frozen=True)
class Footprint:
    """Of the rows on one machine."""

    n_rows: int
    n_columns: int
    n_cells: int = 0  # Where these two are not known yet, the estimate is the least it can be.
    n_outcomes: int = 0
    is_brief: bool = False  # Whether the index will answer only a few questions.
    n_shuffles: int = 0  # How many shuffled copies of the index are held beside it.

    @property
    def is_lean(self) -> bool:
        """Whether to do without a bitmap for each cell."""
        n_bits = self.n_cells * self.n_rows if self.n_columns else 0
        if self.is_brief:
            return n_bits > _BITS_TO_SPARE // 8
        return n_bits > _BITS_TO_SPARE and self.n_cells > _CELLS_WORTH_BITMAPS * self.n_columns

    @property
    def n_bytes(self) -> int:
        """
        >>> size_text(Footprint(100_000_000, 20, n_cells=136).n_bytes)
        '6.7 GB'
        """
        bitmaps = 0 if self.is_lean else self.n_cells * self.n_rows // 8
        rows = self.n_rows * (self.n_columns + _BYTES_BESIDE_CODES)
        shuffle = self.n_rows * (self.n_columns + _BYTES_OF_A_ROW_NUMBER) + bitmaps
        return rows + bitmaps + self.n_shuffles * shuffle + self.n_outcomes * _BYTES_OF_AN_OUTCOME

    def check(self, room: int, whose: str, more_room: str) -> None:
        if self.n_rows > MOST_ROWS:
            message = f"one machine takes at most {MOST_ROWS:,} rows, and this is {self.n_rows:,}"
            raise Error(message, hint=f"take a sample, or {more_room}")
        if self.n_bytes <= room:
            return
        stored = self.n_rows * self.n_columns * _BYTES_OF_A_STORED_VALUE
        percent = max(0.01, 70 * room / (self.n_bytes + stored))
        ways = [
            "name fewer columns with BY",
            f"take a sample with FROM (FROM … USING SAMPLE {percent:.2g}% (bernoulli, 1))",
        ]
        if 3 * self.n_outcomes * _BYTES_OF_AN_OUTCOME > self.n_bytes:
            ways.insert(0, f"round the outcome, which has about {self.n_outcomes:,} values")
        if self.n_shuffles:
            ways.insert(0, "use VALIDATE HOLDOUT, which makes no copies")
        raise Error(
            f"{counted(self.n_rows, 'row')} of {counted(self.n_columns, 'column')} need "
            f"{'about' if self.n_cells else 'at least'} {size_text(self.n_bytes)} of memory, "
            f"and {whose} {size_text(room)}",
            hint="; ".join([*ways, f"or {more_room}"]),
        )


def room_of(workspace: Workspace) -> int:
    """DuckDB's `memory_limit`, which knows the machine and its container, less DuckDB's tables."""
    [(limit, taken)] = workspace.rows(_ROOM)
    return max(0, int(limit - taken))


def check_memory(workspace: Workspace, footprint: Footprint) -> None:
    if footprint.n_bytes > SMALL_BYTES:
        more_room = "use a cluster; if the machine has more, SET memory_limit"
        footprint.check(room_of(workspace), "memory_limit leaves", more_room)


def size_text(n_bytes: int) -> str:
    return f"{n_bytes / 1e9:,.1f} GB" if n_bytes >= 1e9 else f"{n_bytes / 1e6:.3g} MB"
