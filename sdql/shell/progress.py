"""A progress bar on standard error, for work that lasts."""

from __future__ import annotations

import time
from typing import TYPE_CHECKING

from sdql.display.safety import printable

if TYPE_CHECKING:
    from rich.live import Live

    from sdql.workspace import Progress

_QUIET_SECONDS = 0.5


class ProgressBar:
    """Call it with each report of progress, and `clear` it before anything else is printed."""

    def __init__(self) -> None:
        self._started: float | None = None
        self._live: Live | None = None

    def __call__(self, progress: Progress | None) -> None:
        self._started = self._started or time.monotonic()
        seconds = time.monotonic() - self._started
        if seconds < _QUIET_SECONDS:
            return

        from rich.console import Console
        from rich.live import Live
        from rich.progress_bar import ProgressBar as Bar
        from rich.table import Table
        from rich.text import Text

        if self._live is None:
            self._live = Live(
                console=Console(stderr=True),
                auto_refresh=False,
                transient=True,
                redirect_stdout=False,
            )
            self._live.start()
        stage, fraction = (progress.stage, progress.fraction) if progress else ("running", None)
        share = "" if fraction is None else f"{fraction:.0%}  "
        line = Table.grid(padding=(0, 2))
        line.add_row(
            Text(printable(stage)),
            Bar(total=1, completed=fraction or 0, width=24, pulse=fraction is None),
            Text(f"{share}{seconds:.0f} s  Ctrl-C stops", style="dim"),
        )
        self._live.update(line, refresh=True)

    def clear(self) -> None:
        if self._live:
            self._live.stop()
        self._started = self._live = None
