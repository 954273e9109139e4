"""What PLOT gives: charts that can be shown as text, as an image, or in a file."""

from __future__ import annotations

import io
import os
import shutil
from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import TYPE_CHECKING

from sdql.analysis.rules import Rule, RuleSet
from sdql.display.pictures.charts import Chart, Forest
from sdql.display.pictures.measuring import by_goal, chart_of, forest_of
from sdql.display.pictures.text import as_text
from sdql.display.safety import printable
from sdql.errors import Error, Span, counted, listing, shortened
from sdql.goals import kinds
from sdql.sources.output import writing
from sdql.workspace import Workspace

if TYPE_CHECKING:
    from matplotlib.figure import Figure

FORMATS = ("png", "svg", "pdf")
MOST_PANELS = 12
MOST_LINES = 30

_SCREEN_DPI, _PRINT_DPI = 120, 300


@dataclass(frozen=True, repr=False)
class Picture:
    charts: Sequence[Chart]
    caption: str

    def text(self, width: int, colour: bool) -> str:
        return as_text(self.charts, self.caption, width, colour)

    def figure(self) -> Figure:
        """A new Matplotlib figure, to change at will."""
        from sdql.display.pictures.drawing import draw

        return draw(self.charts, self.caption)

    def image(self, image_format: str, dpi: int = _PRINT_DPI) -> bytes:
        from sdql.display.pictures.sheet import render

        image = io.BytesIO()
        render(self.figure(), image, image_format, dpi)
        return image.getvalue()

    def save(self, path: str | os.PathLike[str], dpi: int = _PRINT_DPI) -> None:
        image_format = format_of(os.fspath(path), FORMATS)
        with writing(Path(path)) as draft:
            draft.write_bytes(self.image(image_format, dpi))

    def lacks_letters(self) -> bool:
        """Whether an image would show a box for some of the text, as it does for Chinese."""
        from sdql.display.pictures.sheet import can_draw

        forests = [chart if isinstance(chart, Forest) else chart.forest for chart in self.charts]
        predicates = (each.predicate for forest in forests for each in forest.estimates)
        return not can_draw("".join([self.caption, *predicates, *(f.title for f in forests)]))

    def _repr_png_(self) -> bytes:
        return self.image("png", _SCREEN_DPI)

    def __repr__(self) -> str:
        return self.text(shutil.get_terminal_size().columns, colour=False)


def format_of(path: object, formats: Sequence[str], span: Span | None = None) -> str:
    """The format that a file's name asks for."""
    suffix = Path(path).suffix.lower()[1:] if isinstance(path, str) and "\0" not in path else ""
    if suffix not in formats:
        endings = listing((f".{each}" for each in formats), "or")
        raise Error(f"the file's name has to end in {endings}", span, f"TO 'risk.{formats[0]}'")
    return suffix


def plot(workspace: Workspace, rule_set: RuleSet) -> Picture:
    has_panels = rule_set.kind in (kinds.SURVIVAL, kinds.MEAN)
    rules = rule_set.rules[: MOST_PANELS if has_panels else MOST_LINES]
    if not rules:
        return Picture([], "There are no subgroups to draw.")
    charts = [chart_of(workspace, some, forest_of(some)) for some in by_goal(rules)]
    remarks = remarks_on(rules, rule_set)
    if len(rules) < len(rule_set.rules):
        remarks.append(
            f"only the first {len(rules)} of {len(rule_set.rules):,} subgroups are drawn; "
            "choose others with (FROM … WHERE …)"
        )
    for remark in remarks:
        workspace.note(remark)
    source = printable(shortened(rules[0].study.table.text, 160))
    sentences = [
        f"{counted(rules[0].study.goal.n_rows, 'row')} {source}",
        "95% intervals, not adjusted for any search",
        *(remark.partition(";")[0] for remark in remarks),
    ]
    return Picture(charts, " ".join(f"{text[0].upper()}{text[1:]}." for text in sentences))


def remarks_on(drawn: Sequence[Rule], rule_set: RuleSet) -> list[str]:
    """What a reader has to know of a picture. Advice for the user follows a semicolon."""
    remarks = []
    if rule_set.kind is not kinds.EFFECT and any(rule.goal.is_stratified for rule in drawn):
        what = {"SURVIVAL": "curves", "TARGET": "shares", "MEAN": "means"}[rule_set.kind.name]
        remarks.append(f"the {what} pool the strata: they are not adjusted")
    if pools_holdout(drawn):
        remarks.append("the figures pool the rows searched and the rows held out")
    elif rule_set.is_from_mined_rows and any(_other_size(rule) for rule in drawn):
        remarks.append("the figures differ from those that the rules hold; name the rows with FROM")
    return remarks


def pools_holdout(rules: Sequence[Rule]) -> bool:
    """Whether the rules were mined with HOLDOUT, and now stand on both parts of those rows."""
    tested = [rule for rule in rules if rule.stored.get("test_size")]
    return bool(tested) and all(_other_size(rule) == rule.stored["test_size"] for rule in tested)


def _other_size(rule: Rule) -> float:
    """How many more rows the rule matches than its table says."""
    size = int(rule.goal.index.sizes([rule.subgroup])[0])
    return size - (rule.stored.get("size") or size)
