"""A Matplotlib figure that is filled from the top down, in inches, and its style."""

from __future__ import annotations

import threading
import warnings
from collections.abc import Iterator
from contextlib import contextmanager
from typing import IO, Any

import matplotlib.style
from matplotlib.axes import Axes
from matplotlib.figure import Figure
from matplotlib.font_manager import findfont, get_font
from matplotlib.transforms import Affine2D, Bbox, BboxTransformTo, ScaledTranslation

# Okabe and Ito's blue, against a grey that is also dashed, hollow or unfilled.
BLUE, GREY, INK, PALE = "#0072b2", "#666666", "#1a1a1a", "#f2f4f6"

POINTS = 7.5
LINE = 0.135  # Inches from one line of text to the next.
LETTER = POINTS * 0.603 / 72  # Inches across a letter of the fixed-width font.

_STYLE = {
    "text.parse_math": False,  # Or a $ in the data would start a formula.
    "font.size": POINTS,
    "text.color": INK,
    "axes.edgecolor": GREY,
    "axes.linewidth": 0.6,
    "axes.spines.top": False,
    "axes.spines.right": False,
    "axes.facecolor": "none",
    **{f"{axis}tick.major.{key}": v for axis in "xy" for key, v in (("size", 2.5), ("width", 0.6))},
    **{f"{axis}tick.labelsize": 7 for axis in "xy"},
    "legend.frameon": False,
    "pdf.fonttype": 42,  # Journals refuse Type 3 fonts.
    "svg.fonttype": "none",
    "svg.hashsalt": "sdql",
}
# Without a date, the same picture is the same bytes.
_METADATA: dict[str, dict[str, Any]] = {"svg": {"Date": None}, "pdf": {"CreationDate": None}}
_styling = threading.RLock()  # Matplotlib's settings belong to the whole process.


@contextmanager
def styled() -> Iterator[None]:
    with _styling, matplotlib.style.context(["default", _STYLE]):
        yield


def render(figure: Figure, file: IO[bytes], image_format: str, dpi: int) -> None:
    with styled(), warnings.catch_warnings():
        warnings.filterwarnings("ignore", "Glyph .* missing|Matplotlib currently does not support")
        figure.savefig(file, format=image_format, dpi=dpi, metadata=_METADATA.get(image_format))


def can_draw(text: str) -> bool:
    letters = get_font(findfont("DejaVu Sans Mono")).get_charmap()
    return all(ord(letter) in letters for letter in set(text))


class Sheet:
    """x runs from the left edge and y from the top. `y` is where the next thing goes."""

    def __init__(self, width: float) -> None:
        self.figure = Figure((width, 1))
        self.width, self.y = width, 0.1
        top_left = ScaledTranslation(0, 1, BboxTransformTo(self.figure.bbox))
        self.inches = Affine2D().scale(1, -1) + self.figure.dpi_scale_trans + top_left
        self._boxes: dict[Axes, Bbox] = {}

    def write(self, x: float, y: float, lines: list[str], **style: Any) -> None:
        for number, line in enumerate(lines):
            text = line.lstrip().replace("  ", "\xa0 ")  # SVG would drop or merge these spaces.
            place = x + LETTER * (len(line) - len(text)), y + LINE * (number + 0.75)
            self.figure.text(*place, text, transform=self.inches, **style)

    def axes(self, x: float, y: float, width: float, height: float) -> Axes:
        axes = self.figure.add_axes((0, 0, 1, 1))
        self._boxes[axes] = Bbox.from_bounds(x, y, width, height)
        return axes

    def finished(self) -> Figure:
        self.figure.set_figheight(self.y + 0.1)
        to_fractions = self.inches + self.figure.transFigure.inverted()
        for axes, box in self._boxes.items():
            axes.set_position(Bbox(to_fractions.transform([(box.x0, box.y1), (box.x1, box.y0)])))
        return self.figure
