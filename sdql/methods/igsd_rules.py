"""IGSD's choices: which steps to follow, where to cut a chain, and which patterns to keep."""

from __future__ import annotations

import math
from collections.abc import Sequence
from typing import NamedTuple

import numpy as np

from sdql.arrays import Flags, Floats, Ints
from sdql.index.index import Index, Subgroup

_TOLERANCE = 1e-12
BATCH_CANDIDATES = 1 << 19


class Figures(NamedTuple):
    gain: float
    is_significant: bool
    odds_range: int


def worth_following(gains: Floats, chains: Ints, mode: str, at_root: bool) -> Flags:
    """Whether each gain reaches its own chain's threshold. A chain's gains are adjacent."""
    starts = np.flatnonzero(np.diff(chains, prepend=-1))
    sizes = np.diff(starts, append=len(gains))
    deviations = gains - np.repeat(np.add.reduceat(gains, starts) / sizes, sizes)
    spread = np.sqrt(np.add.reduceat(deviations**2, starts) / np.maximum(sizes - 1, 1))
    best = np.maximum.reduceat(gains, starts)
    threshold = spread if at_root else best if mode == "maximum" else best - spread
    reaches: Flags = gains >= np.repeat(threshold, sizes) - _TOLERANCE
    return reaches


def choose_prefix(prefixes: dict[int, Figures], cut: str) -> int:
    """Take the shortest prefix that is good enough, then go on while the odds ratio rises."""
    gains = [figures.gain for figures in prefixes.values()]
    mean = sum(gains) / len(gains)
    spread = math.sqrt(sum((gain - mean) ** 2 for gain in gains) / max(len(gains) - 1, 1))
    least = max(gains) - spread - _TOLERANCE
    choice = previous = 0
    for length, figures in prefixes.items():
        if not figures.is_significant or figures.gain < least:
            continue
        if not choice or figures.odds_range > prefixes[choice].odds_range:
            choice = length
        elif figures.odds_range == prefixes[choice].odds_range and length == previous + 1:
            choice = length if cut == "last" else choice
        else:
            break
        previous = length
    return choice


def thin(index: Index, prefixes: Sequence[Subgroup], prune: bool) -> list[Subgroup]:
    """The first prefix for each cover; with `prune`, only those with no other cover inside them."""
    items = sorted({item for prefix in prefixes for item in prefix})
    by_closure: dict[bytes, Subgroup] = {}
    step = max(1, BATCH_CANDIDATES // index.n_cells)
    for start in range(0, len(prefixes), step):
        batch = prefixes[start : start + step]
        sizes = index.cell_sizes(batch)
        for prefix, closure in zip(batch, sizes[:, items] == sizes[:, :1], strict=True):
            by_closure.setdefault(closure.tobytes(), prefix)
    patterns = list(by_closure.values())
    if not prune or not patterns:
        return patterns
    inside = np.frombuffer(b"".join(by_closure), bool).reshape(len(patterns), -1)
    patterns_inside = dict(zip(items, np.packbits(inside.T, axis=1), strict=True))

    def n_inside(pattern: Subgroup) -> int:
        within_all = np.bitwise_and.reduce([patterns_inside[item] for item in pattern])
        return int(np.bitwise_count(within_all).sum())

    return [pattern for pattern in patterns if n_inside(pattern) == 1]
