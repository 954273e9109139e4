"""The numbers that a picture shows. They are few, however many rows lie behind them."""

from __future__ import annotations

import math
from collections.abc import Sequence
from dataclasses import dataclass
from typing import Literal, NamedTuple

import numpy as np

from sdql.arrays import Floats, Ints
from sdql.display.wrapping import wrapped_between_conditions

MOST_LABEL_LINES = 8


@dataclass(frozen=True)
class Axis:
    scale: Literal["plain", "share", "ratio"]
    low: float
    high: float

    @classmethod
    def around(cls, scale: Literal["plain", "share", "ratio"], values: Sequence[float]) -> Axis:
        """With a margin. An interval that runs far out is cut, so that the others stay legible."""
        known = [v for v in values if math.isfinite(v) and (scale != "ratio" or v > 0)] or [0.0]
        low, high = min(known), max(known)
        if scale == "ratio":
            return cls(scale, max(low / 1.2, 1e-3), min(high * 1.2, 1e3))
        margin = (high - low) / 20 or abs(high) / 20 or 1.0
        if scale == "share":
            return cls(scale, 0.0, min(1.0, high + margin))
        return cls(scale, low - margin, high + margin)

    def place(self, value: float) -> float:
        """From 0 at the low end to 1 at the high end, where anything beyond stays."""
        ends = [self.low, self.high, min(max(value, self.low), self.high)]
        low, high, at = map(math.log, ends) if self.scale == "ratio" else ends
        return (at - low) / (high - low)

    def ticks(self, most: int = 6) -> dict[float, str]:
        """Round values, with their labels. Long labels make for fewer.

        >>> list(Axis("plain", 0, 2659).ticks().values())
        ['0', '500', '1000', '1500', '2000', '2500']
        >>> list(Axis("ratio", 0.3, 4).ticks().values())
        ['0.5', '1', '2']
        """
        values = self._ratios(most) if self.scale == "ratio" else self._multiples(most)
        labels = [f"{100 * v:.6g}%" if self.scale == "share" else f"{v:.12g}" for v in values]
        if most > 3 and max(map(len, labels), default=0) > 5:
            return self.ticks(3)
        return dict(zip(values, labels, strict=True))

    def _multiples(self, most: int) -> list[float]:
        least = (self.high - self.low) / most
        unit = 10.0 ** math.floor(math.log10(least))
        step = next(unit * times for times in (1, 2, 5, 10) if unit * times > least)
        return [
            n * step
            for n in range(math.ceil(self.low / step), int(self.high // step + 2))
            if n * step <= self.high + step * 1e-9
        ]

    def _ratios(self, most: int) -> list[float]:
        for firsts in ((1, 1.2, 1.5, 2, 3, 5, 8), (1, 2, 5), (1, 3), (1,)):
            values = [first * 10.0**power for power in range(-3, 4) for first in firsts]
            values = [value for value in values if self.low <= value <= self.high]
            if len(values) <= most:
                break
        return values


@dataclass(frozen=True)
class Estimate:
    """One subgroup's figure, with its 95% interval. NaN where there is none."""

    id: int
    predicate: str
    size: int
    value: float
    low: float
    high: float
    baseline: float
    text: str  # The value and the interval.

    def label(self, width: int, margin: int = 0) -> list[str]:
        """The id, in a margin at least this wide, and the predicate in lines."""
        number = f"{self.id:>{margin}}  "
        room = max(width - len(number), 8)
        lines = wrapped_between_conditions(self.predicate[: room * MOST_LABEL_LINES * 2], room)
        if lines[MOST_LABEL_LINES:]:
            lines[MOST_LABEL_LINES - 1 :] = ["…"]
        return [number + lines[0], *(" " * len(number) + line for line in lines[1:])]


@dataclass(frozen=True)
class Forest:
    """The subgroups of one goal."""

    title: str
    measure: str
    baseline: str  # What the subgroups are compared with, in words.
    axis: Axis
    spread: float  # The narrowest interval's, which decides how many digits are shown.
    reference: float
    reference_name: str
    estimates: Sequence[Estimate]

    @property
    def id_width(self) -> int:
        return max(len(str(estimate.id)) for estimate in self.estimates)

    @property
    def has_baselines(self) -> bool:
        return any(math.isfinite(estimate.baseline) for estimate in self.estimates)


class Curve(NamedTuple):
    """Each value holds from its time until the next."""

    times: Floats
    survival: Floats
    low: Floats
    high: Floats
    at_risk: Ints  # At each tick of the time axis.
    censored: Floats  # The times at which rows were, unless there are too many to mark.

    def at(self, times: Floats) -> Floats:
        return self.survival[np.searchsorted(self.times, times, "right") - 1]


@dataclass(frozen=True)
class Curves:
    forest: Forest
    time_name: str
    time: Axis
    ticks: dict[float, str]
    pairs: Sequence[tuple[Curve | None, Curve | None]]  # A subgroup's and its baseline's.


@dataclass(frozen=True)
class Histograms:
    forest: Forest
    edges: Floats
    pairs: Sequence[tuple[Floats, Floats]]  # Shares of a subgroup's rows, and of its baseline's.

    @property
    def axis(self) -> Axis:
        return Axis("plain", float(self.edges[0]), float(self.edges[-1]))


Chart = Forest | Curves | Histograms
