"""Every use of Textual's private parts. Check this module when Textual's version changes."""

import re
from collections.abc import Iterable
from typing import Any

from rich.console import RenderableType
from textual._xterm_parser import XTermParser
from textual.app import App
from textual.message import Message
from textual.screen import Screen

_AFTER_ESC_KEY = re.compile(r"(?<=\x1b)(?=[^\[O])")
_WORD_KEYS = ("\x1bb", "\x1bf", "\x1b\x7f")
_HAS_FOCUS = "\x1b[I"


class BaseApp(App[None]):
    """An app that can write to its terminal, and that ends without Textual's crash report."""

    errors: list[Exception]
    """The first error of each kind, whether a panel raised it or it ended the app."""

    def write_codes(self, codes: str) -> None:
        if self._driver:
            self._driver.write(codes)

    def panic(self, *renderables: RenderableType) -> None:
        """End the app and add the cause to `errors`. Textual's report may quote the session."""
        error = self._exception or RuntimeError("Textual gave up")
        if error not in self.errors:
            self.errors.append(error)
        super().panic()

    def _fatal_error(self) -> None:
        """Textual's only report that does not go through `panic`. It would print local variables."""
        self.panic()


def needs_layout(screen: Screen[Any]) -> bool:
    """Whether sizes are out of date. Waiting with `call_after_refresh` would cost every key a frame."""
    return screen._layout_required


class _KeyParser(XTermParser):
    """Keeps Esc and the key right after it apart, by putting a harmless focus report between them.

    Textual reads the two as one key with Alt, or loses the Esc.
    """

    _last = ""

    def feed(self, data: str) -> Iterable[Message]:
        last, self._last = self._last, data[-1:]
        if data not in _WORD_KEYS:
            data = _AFTER_ESC_KEY.sub(_HAS_FOCUS, last + data)[len(last) :]
        # The terminal turns an Enter that is typed while the app starts into a line feed.
        return super().feed(data.replace("\n", "\r"))


def install_key_parser() -> None:
    """Replace Textual's key parser. Not for Windows."""
    from textual.drivers import linux_driver

    linux_driver.XTermParser = _KeyParser  # type: ignore[attr-defined]
