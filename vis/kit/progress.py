"""Shows a command's progress through a home, and its warnings, on standard error."""

import sys
import time
from typing import Self

import click

from vis.disk.survey.run import Observer
from vis.kit.output import warn

QUIET_SECONDS = 0.4
_REDRAW_SECONDS = 0.1


class ProgressLine:
    """A line that shows on a terminal while nothing else is printed. Call `clear` before printing."""

    def __init__(self) -> None:
        self.observer = Observer(self._warn, self._show)
        self._due = time.monotonic() + QUIET_SECONDS
        self._width = 0
        self._is_wanted = bool(sys.stderr and sys.stderr.isatty())

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
        self.clear()

    def clear(self) -> None:
        self._due = time.monotonic() + QUIET_SECONDS
        if self._width:
            click.echo(f"{'':{self._width}}\r", nl=False, err=True)
            self._width = 0

    def _warn(self, trouble: str) -> None:
        self.clear()
        warn(trouble)

    def _show(self, done: int, total: int) -> None:
        if self._is_wanted and time.monotonic() >= self._due:
            text = f"reading sessions: {done:,} of {total:,}".ljust(self._width)
            click.echo(f"{text}\r", nl=False, err=True)
            self._due, self._width = time.monotonic() + _REDRAW_SECONDS, len(text)
