"""What the checks share: their set-up, running on every core, and printing."""

from __future__ import annotations

import multiprocessing
from collections.abc import Callable, Iterable
from dataclasses import dataclass
from functools import cache
from pathlib import Path
from typing import Any

import duckdb
import pandas as pd
import pyarrow as pa

import sdql

Verdicts = dict[str, bool]
Record = dict[str, Any]


@dataclass(frozen=True)
class Setup:
    folder: Path | None
    is_quick: bool
    seed: int

    def seeds(self, count: int) -> range:
        first = 1000 * self.seed
        return range(first, first + (max(1, count // 5) if self.is_quick else count))

    def survival_files(self) -> list[Path]:
        return sorted(self.folder.glob("data/survival/discretised/*.csv")) if self.folder else []


@cache
def connection() -> sdql.Connection:
    return sdql.connect(duckdb.connect(config={"threads": 1}))


def load(frame: pd.DataFrame, name: str = "data") -> None:
    connection().register(name, pa.Table.from_pandas(frame, preserve_index=False))


def rows(statement: str) -> list[Record]:
    return connection().sql(statement).arrow().to_pylist()


def on_every_core(job: Callable[..., list[Record]], tasks: Iterable[tuple]) -> pd.DataFrame:
    with multiprocessing.get_context("spawn").Pool() as pool:
        batches = pool.starmap(job, tasks, chunksize=1)
    return pd.DataFrame([record for batch in batches for record in batch])


def show(frame: pd.DataFrame) -> None:
    """As a Markdown table, with the index as its first columns."""

    def text(value: object) -> str:
        return "" if pd.isna(value) else f"{value:.3g}" if isinstance(value, float) else str(value)

    flat = frame.reset_index()
    for line in (flat.columns, ["---"] * flat.shape[1], *flat.itertuples(index=False)):
        print(f"| {' | '.join(map(text, line))} |")
    print()
