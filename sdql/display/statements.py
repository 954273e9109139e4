"""PLOT and REPORT."""

from __future__ import annotations

from collections.abc import Callable

from sdql.analysis.rules import RuleSet
from sdql.description import literal
from sdql.display.pictures.picture import FORMATS, Picture, format_of, plot
from sdql.errors import Error, pointing_at
from sdql.language import syntax
from sdql.workspace import Workspace


def show(
    workspace: Workspace, statement: syntax.Plot | syntax.Report, resolve: Callable[[], RuleSet]
) -> Picture | None:
    """The file's name is checked first, since the rules may yet have to be mined."""
    is_report, to = isinstance(statement, syntax.Report), statement.path
    if to is None:
        if is_report:
            raise Error("REPORT needs a file to write", statement.span, "add TO 'report.html'")
        return plot(workspace, resolve())
    image_format = format_of(to.value, ("html", "htm") if is_report else FORMATS, to.span)
    if workspace.rows("SELECT current_setting('enable_external_access')") == [(False,)]:
        message = "this connection may not write files: enable_external_access is off"
        raise Error(message, to.span)

    path, rules = str(to.value), resolve()
    with pointing_at(to.span):
        if is_report:
            from sdql.display.report.page import report

            report(workspace, rules, path)
        else:
            picture = plot(workspace, rules)
            picture.save(path)
            if image_format != "svg" and picture.lacks_letters():
                workspace.note("the font lacks some of these letters, which an .svg file keeps")
    workspace.note(f"wrote {literal(path)}")
    return None
