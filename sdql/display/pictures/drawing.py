"""Charts as Matplotlib figures, as wide as a journal's page."""

from __future__ import annotations

import math
from collections.abc import Sequence
from itertools import pairwise
from typing import Any

import numpy as np
from matplotlib.artist import Artist
from matplotlib.axes import Axes
from matplotlib.figure import Figure
from matplotlib.lines import Line2D
from matplotlib.patches import Patch, Rectangle

from sdql.display.pictures.charts import Axis, Chart, Curve, Curves, Estimate, Forest, Histograms
from sdql.display.pictures.sheet import BLUE, GREY, INK, LETTER, LINE, PALE, Sheet, styled
from sdql.display.wrapping import cells_wide, wrapped

_WIDTH, _MARGIN = 7.2, 0.12
_NARROWEST_AXES = 2.2
_LONGEST_LABEL = 44
_LONGEST_TITLE = 300

_OWN: dict[str, Any] = {"color": BLUE, "linewidth": 1.4}
_OTHER: dict[str, Any] = {"color": GREY, "linewidth": 1.0, "linestyle": (0, (3, 1.5))}
_REFERENCE: dict[str, Any] = {"color": INK, "linewidth": 0.7, "linestyle": ":"}
_DOT: dict[str, Any] = {"marker": "o", "markersize": 4.5, "color": BLUE, "linestyle": ""}
_DIAMOND: dict[str, Any] = _DOT | {"marker": "D", "markersize": 4, "color": GREY, "mfc": "white"}


def draw(charts: Sequence[Chart], caption: str) -> Figure:
    with styled():
        sheet = Sheet(_WIDTH)
        for chart in charts:
            match chart:
                case Curves():
                    _draw_curves(sheet, chart)
                case Histograms():
                    _draw_histograms(sheet, chart)
                case Forest():
                    _draw_forest(sheet, chart)
        lines = wrapped(caption, 125) if caption else []
        sheet.write(_MARGIN, sheet.y, lines, color=GREY, size=6.5)
        sheet.y += LINE * len(lines)
        return sheet.finished()


def _heading(sheet: Sheet, title: str, keys: dict[str, Artist]) -> None:
    for line in wrapped(title[:_LONGEST_TITLE], 80):
        sheet.write(_MARGIN, sheet.y, [line], size=9.5, weight="bold")
        sheet.y += 0.18
    sheet.figure.legend(
        keys.values(),
        keys,
        loc="upper left",
        bbox_to_anchor=(_MARGIN, sheet.y + 0.02),
        bbox_transform=sheet.inches,
        ncols=len(keys),
        borderpad=0,
        borderaxespad=0,
    )
    sheet.y += 0.28


def _key(**style: Any) -> Line2D:
    return Line2D([], [], **style)


def _set_axis(axes: Axes, axis: Axis, ticks: dict[float, str], name: str) -> None:
    if axis.scale == "ratio":
        axes.set_xscale("log")
        axes.minorticks_off()
    axes.set_xticks(list(ticks), ticks.values())
    axes.set_xlim(axis.low, axis.high)
    axes.set_xlabel(name if len(name) <= 32 else name[:31] + "…", labelpad=2)


def _draw_curves(sheet: Sheet, chart: Curves) -> None:
    forest = chart.forest
    keys: dict[str, Artist] = {"subgroup": _key(**_OWN), forest.baseline: _key(**_OTHER)}
    keys["95% band"] = Patch(color=BLUE, alpha=0.2, linewidth=0)
    if any(own and len(own.censored) for own, _ in chart.pairs):
        keys["censored"] = _key(**_DOT | {"marker": "|"})
    _heading(sheet, forest.title, keys)

    n_across = {1: 1, 2: 2, 4: 2}.get(len(chart.pairs), 3)
    width, height = (_WIDTH - 2 * _MARGIN) / n_across, {1: 2.8, 2: 1.8, 3: 1.25}[n_across]
    for first in range(0, len(chart.pairs), n_across):
        estimates = forest.estimates[first : first + n_across]
        labels = [estimate.label(int((width - 0.1) / LETTER)) for estimate in estimates]
        y = sheet.y + LINE * max(map(len, labels))
        for column, (estimate, label) in enumerate(zip(estimates, labels, strict=True)):
            x = _MARGIN + column * width
            sheet.write(x, y - LINE * len(label), label, family="monospace", weight="bold")
            sheet.write(x, y, [f"{forest.measure} {estimate.text}"], size=7)
            axes = sheet.axes(x + 0.5, y + 0.24, width - 0.72, height)
            _draw_panel(axes, chart, chart.pairs[first + column])
            axes.set_ylabel("" if column else "Survival", labelpad=2)
            _write_at_risk(sheet, axes, chart, first + column, x, y + height + 0.56)
        sheet.y = y + height + 1.02


def _draw_panel(axes: Axes, chart: Curves, pair: tuple[Curve | None, Curve | None]) -> None:
    own, other = pair
    for curve, style in ((other, _OTHER), (own, _OWN)):
        if curve:
            band = {"color": style["color"], "alpha": 0.2, "linewidth": 0}
            axes.fill_between(curve.times, curve.low, curve.high, step="post", **band)
            # Events at time 0 are a step down from 1.
            axes.step([0, *curve.times], [1, *curve.survival], where="post", **style)
    if own:
        axes.plot(own.censored, own.at(own.censored), "|", color=BLUE, markersize=3.5, mew=0.5)
    _set_axis(axes, chart.time, chart.ticks, chart.time_name)
    axes.set_yticks([0, 0.25, 0.5, 0.75, 1], ["0", "", "0.5", "", "1"])
    axes.set_ylim(0, 1.02)
    axes.grid(axis="y", color=PALE)
    axes.set_axisbelow(True)


def _write_at_risk(sheet: Sheet, axes: Axes, chart: Curves, at: int, x: float, y: float) -> None:
    sheet.write(x, y - LINE, ["At risk"], size=6.5, color=GREY)
    for row, (curve, style) in enumerate(zip(chart.pairs[at], (_OWN, _OTHER), strict=True)):
        middle = y + LINE * (row + 0.5)
        key = Line2D([x, x + 0.2], [middle, middle], transform=sheet.inches, **style)
        sheet.figure.add_artist(key)
        for number, tick in enumerate(chart.ticks):
            axes.annotate(
                f"{curve.at_risk[number] if curve else 0:,}",
                (tick, 0),
                (0, -72 * (0.32 + LINE * (row + 0.75))),
                textcoords="offset points",
                ha="center",
                size=6.5,
                color=style["color"],
            )


def _draw_rows(sheet: Sheet, forest: Forest, least_height: float) -> tuple[Axes, list[float]]:
    """Labels on the left and figures on the right of axes whose y is the sheet's own.

    Also gives the y at which each row starts, and at which the last ends.
    """
    heading = f"{forest.measure} [95% CI]"
    end = _WIDTH - _MARGIN - 0.04
    sizes_end = end - LETTER * max(len(heading), *(len(each.text) for each in forest.estimates))
    sizes_end -= 0.15
    right = sizes_end - LETTER * max(4, *(len(f"{each.size:,}") for each in forest.estimates)) - 0.2
    longest = min(_LONGEST_LABEL, int((right - _NARROWEST_AXES) / LETTER) - 5)
    labels = [estimate.label(longest, forest.id_width) for estimate in forest.estimates]
    left = _MARGIN + 0.2 + LETTER * max(16, *(cells_wide(x) for lines in labels for x in lines))

    sheet.write(_MARGIN + 0.04, sheet.y, ["Subgroup"], weight="bold")
    sheet.write(sizes_end, sheet.y, ["Rows"], weight="bold", ha="right")
    sheet.write(end, sheet.y, [heading], weight="bold", ha="right")
    tops = [sheet.y + LINE + 0.05]
    for number, (estimate, label) in enumerate(zip(forest.estimates, labels, strict=True)):
        top, height = tops[-1], max(least_height, LINE * len(label) + 0.1)
        if number % 2 == 0:
            stripe = Rectangle((_MARGIN, top), _WIDTH - 2 * _MARGIN, height, color=PALE, lw=0)
            sheet.figure.add_artist(stripe).set(transform=sheet.inches, zorder=-1)
        middle = top + height / 2
        sheet.write(_MARGIN + 0.04, middle - LINE * len(label) / 2, label, family="monospace")
        sheet.write(sizes_end, middle - LINE / 2, [f"{estimate.size:,}"], ha="right")
        sheet.write(end, middle - LINE / 2, [estimate.text], ha="right")
        tops.append(top + height)

    axes = sheet.axes(left, tops[0], right - left, tops[-1] - tops[0])
    axes.set(ylim=(tops[-1], tops[0]), yticks=[])
    axes.spines["left"].set_visible(False)
    axes.axvline(forest.reference, **_REFERENCE)
    sheet.y = tops[-1] + 0.48
    return axes, tops


def _draw_estimate(axes: Axes, axis: Axis, estimate: Estimate, y: float) -> None:
    """An arrowhead stands for whatever lies beyond the axis."""
    ends = np.clip([estimate.low, estimate.high], axis.low, axis.high)
    axes.plot(ends, [y, y], solid_capstyle="butt", **_OWN)
    for value, style in ((estimate.baseline, _DIAMOND), (estimate.value, _DOT)):
        if axis.low <= value <= axis.high:
            axes.plot(value, y, clip_on=False, **style)
    for value in (estimate.low, estimate.value, estimate.high):
        if not math.isnan(value) and not -1e-9 <= value - axis.low <= axis.high - axis.low + 1e-9:
            edge, marker = (axis.low, "<") if value < axis.low else (axis.high, ">")
            axes.plot(edge, y, marker, clip_on=False, color=BLUE, markersize=4)


def _draw_forest(sheet: Sheet, forest: Forest) -> None:
    keys: dict[str, Artist] = {"subgroup, with 95% interval": _key(**_DOT | {"linestyle": "-"})}
    if forest.has_baselines:
        keys[forest.baseline] = _key(**_DIAMOND)
    _heading(sheet, forest.title, keys | {forest.reference_name: _key(**_REFERENCE)})
    axes, tops = _draw_rows(sheet, forest, 0.24)
    for estimate, (top, bottom) in zip(forest.estimates, pairwise(tops), strict=True):
        _draw_estimate(axes, forest.axis, estimate, (top + bottom) / 2)
    _set_axis(axes, forest.axis, forest.axis.ticks(), forest.measure)


def _draw_histograms(sheet: Sheet, chart: Histograms) -> None:
    forest = chart.forest
    filled: dict[str, Any] = {"color": BLUE, "alpha": 0.35, "linewidth": 0}
    outline: dict[str, Any] = {"color": GREY, "linewidth": 0.8}
    keys: dict[str, Artist] = {
        "subgroup": Patch(**filled),
        forest.baseline: Patch(fill=False, **outline),
        "mean, with 95% interval": _key(**_DOT | {"linestyle": "-"}),
    }
    if forest.has_baselines:
        keys[f"mean of {forest.baseline}"] = _key(**_DIAMOND)
    _heading(sheet, forest.title, keys | {"mean of all rows": _key(**_REFERENCE)})
    axes, tops = _draw_rows(sheet, forest, 0.62)
    for estimate, (own, other), bottom in zip(forest.estimates, chart.pairs, tops[1:], strict=True):
        floor, scale = bottom - 0.14, 0.42 / (max(own.max(), other.max()) or 1)
        axes.stairs(floor - own * scale, chart.edges, baseline=floor, fill=True, **filled)
        axes.stairs(floor - other * scale, chart.edges, baseline=floor, **outline)
        _draw_estimate(axes, chart.axis, estimate, floor + 0.07)
    _set_axis(axes, chart.axis, chart.axis.ticks(), forest.title.removeprefix("Mean of "))
