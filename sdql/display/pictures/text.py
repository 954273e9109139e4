"""Charts as lines of text, for a terminal. Shapes tell the groups apart, and colour only helps."""

from __future__ import annotations

import math
import re
from collections.abc import Iterable, Iterator, Sequence
from itertools import zip_longest

import numpy as np

from sdql.display.pictures.charts import Axis, Chart, Curve, Curves, Estimate, Forest, Histograms
from sdql.display.styles import BOLD, DIM, styled
from sdql.display.wrapping import cells_wide, wrapped

_BLUE = "1;34"
_NARROWEST, _WIDEST = 36, 120
_CURVE_ROWS = 9
_BARS = " ▁▂▃▄▅▆▇█"
_OWN_MARKS = re.compile("[━┃┏┓┗┛┣┫●◀▶]+")
_STYLE_CODE = re.compile("\x1b\\[[\\d;]*m")


def as_text(charts: Sequence[Chart], caption: str, width: int, colour: bool) -> str:
    width = min(max(width, _NARROWEST), _WIDEST)
    lines: list[str] = []
    for chart in charts:
        forest = chart if isinstance(chart, Forest) else chart.forest
        lines += [styled(line, BOLD, True) for line in wrapped(forest.title, width)]
        lines += _curves(chart, width) if isinstance(chart, Curves) else _rows(chart, forest, width)
        lines.append("")
    lines += [styled(line, DIM, True) for line in wrapped(caption, width)]
    return "\n".join((line if colour else _plain(line)).rstrip() for line in lines)


def _plain(line: str) -> str:
    return _STYLE_CODE.sub("", line)


def _tinted(marks: Iterable[str]) -> str:
    return _OWN_MARKS.sub(lambda found: styled(found[0], _BLUE, True), "".join(marks))


def _column(axis: Axis, value: float, width: int) -> int:
    return round(axis.place(value) * (width - 1))


def _along(axis: Axis, labels: dict[float, str], width: int) -> str:
    """Each label under its place, but for one that would touch the one before."""
    line = ""
    for value, label in labels.items():
        start = max(0, min(_column(axis, value, width) - len(label) // 2, width - len(label)))
        if start > len(line) or not line:
            line = line.ljust(start) + label
    return line


def _ruler(axis: Axis, ticks: dict[float, str], width: int) -> list[str]:
    marked = {_column(axis, tick, width) for tick in ticks}
    return ["".join("─┬"[at in marked] for at in range(width)), _along(axis, ticks, width)]


def _curves(chart: Curves, width: int) -> Iterator[str]:
    forest = chart.forest
    key = f"subgroup   ·· {forest.baseline}   at risk beneath, by {chart.time_name}"
    yield from (line.replace("━━", _tinted("━━"), 1) for line in wrapped(f"━━ {key}", width))
    n_across = min(len(chart.pairs), max(1, width // 39))
    room = min(width // n_across, 72)
    panels = [_panel(chart, pair, room - 2) for pair in chart.pairs]
    for first in range(0, len(panels), n_across):
        estimates = forest.estimates[first : first + n_across]
        labels = [[styled(x, BOLD, True) for x in each.label(room - 2)] for each in estimates]
        figures = [wrapped(f"{forest.measure} {each.text}", room - 2) for each in estimates]
        yield ""
        for blocks in (labels, figures, panels[first : first + n_across]):
            for parts in zip_longest(*blocks, fillvalue=""):
                yield "".join(part + " " * (room - cells_wide(_plain(part))) for part in parts)


def _panel(chart: Curves, pair: tuple[Curve | None, Curve | None], room: int) -> list[str]:
    width, (own, other) = room - 5, pair
    grid = [[" "] * width for _ in range(_CURVE_ROWS)]
    for column, row in enumerate(_heights(other, chart.time, width)):
        grid[row][column] = "·"
    before = 0
    for column, row in enumerate(_heights(own, chart.time, width)):
        marks = "━" if row == before else "┓" + "┃" * (row - before - 1) + "┗"
        for at, mark in enumerate(marks, before):
            grid[at][column] = mark
        before = row

    sides = {0: "  1 ┤", _CURVE_ROWS // 2: "0.5 ┤", _CURVE_ROWS - 1: "  0 ┤"}
    lines = [sides.get(row, "    │") + _tinted(marks) for row, marks in enumerate(grid)]
    ruler, labels = _ruler(chart.time, chart.ticks, width)
    lines += [f"    └{ruler}", f"     {labels}"]
    for key, curve in ((_tinted("━━"), own), ("··", other)):
        counts = map(str, curve.at_risk) if curve else ["0"] * len(chart.ticks)
        at_risk = dict(zip(chart.ticks, counts, strict=True))
        lines.append(f" {key}  {_along(chart.time, at_risk, width)}")
    return lines


def _heights(curve: Curve | None, time: Axis, width: int) -> list[int]:
    """The row, from the top, in each column that the curve reaches."""
    if curve is None:
        return []
    times = np.linspace(0, time.high, width)[: math.ceil(time.place(curve.times[-1]) * width) + 1]
    return [round((1 - survival) * (_CURVE_ROWS - 1)) for survival in curve.at(times)]


def _rows(chart: Forest | Histograms, forest: Forest, width: int) -> Iterator[str]:
    """Each predicate across the page, and beneath it the marks and the figures."""
    key = "┣━●━┫ subgroup" + f"   ◇ {forest.baseline}" * forest.has_baselines
    yield from map(_tinted, wrapped(f"{key}   ┊ {forest.reference_name}", width))
    yield ""
    indent = " " * (forest.id_width + 2)
    figures = [f"{each.text}  n={each.size:,}" for each in forest.estimates]
    room = width - len(indent) - max(map(len, figures)) - 2
    is_beside = room >= 20
    room = room if is_beside else width - len(indent) - 12
    for at, estimate in enumerate(forest.estimates):
        yield from estimate.label(width, forest.id_width)
        if isinstance(chart, Histograms):
            own, other = _bars(chart, at, room)
            yield f"{indent}{styled(own, _BLUE, True)}  subgroup"
            yield f"{indent}{styled(other, DIM, True)}  {forest.baseline}"
        marks = indent + _interval(chart.axis, forest.reference, estimate, room)
        if is_beside:
            yield f"{marks}  {figures[at]}"
        else:
            yield from (marks, *wrapped(indent + figures[at], width, indent))
    ruler, labels = _ruler(chart.axis, chart.axis.ticks(), room)
    yield f"{indent}{ruler}" + f"  {forest.measure}" * is_beside
    yield indent + labels


def _interval(axis: Axis, reference: float, estimate: Estimate, width: int) -> str:
    marks = [" "] * width
    marks[_column(axis, reference, width)] = "┊"
    if not math.isnan(estimate.low + estimate.high):
        start, end = (_column(axis, value, width) for value in (estimate.low, estimate.high))
        marks[start : end + 1] = "━" * (end - start + 1)
        marks[start] = "◀" if estimate.low < axis.low - 1e-9 else "┣"
        marks[end] = "▶" if estimate.high > axis.high + 1e-9 else "┫"
    for value, mark in ((estimate.baseline, "◇"), (estimate.value, "●")):
        if axis.low <= value <= axis.high:
            marks[_column(axis, value, width)] = mark
    return _tinted(marks)


def _bars(chart: Histograms, at: int, width: int) -> list[str]:
    """The subgroup's histogram and its baseline's. A bin with any rows shows."""
    pair, n_bins = np.array(chart.pairs[at]), len(chart.edges) - 1
    firsts = np.arange(width) * n_bins // width
    shares = np.maximum.reduceat(pair, firsts, axis=1)
    heights = np.ceil(shares / (shares.max() or 1) * (len(_BARS) - 1)).astype(int)
    return ["".join(_BARS[height] for height in row) for row in heights]
