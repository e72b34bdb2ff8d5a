"""The dark and light themes, and what the named colours of rows and code are in each."""

from rich.color_triplet import ColorTriplet
from rich.terminal_theme import TerminalTheme
from textual.theme import Theme

_DARK = "14171c d7dce4 14171c f47c85 8fcf8a e8c16d 7fb2f5 cf9cf2 6fcfd6 d7dce4 8b94a3"
_LIGHT = "fcfcfa 24292f 24292f c02634 1a7334 8a5d00 1558c0 7d3ac1 0a6f7a 57606a 646d78"


def _terminal_theme(colours: str) -> TerminalTheme:
    """A theme from background, foreground, eight plain colours, and the grey that is `bright_black`."""
    background, foreground, *plain, grey = (ColorTriplet(*bytes.fromhex(each)) for each in colours.split())
    return TerminalTheme(background, foreground, [*plain], [grey, *plain[1:]])


ANSI_DARK, ANSI_LIGHT = _terminal_theme(_DARK), _terminal_theme(_LIGHT)


def _theme(name: str, ansi: TerminalTheme, *, dark: bool) -> Theme:
    _, red, green, yellow, blue, magenta = (ColorTriplet(*ansi.ansi_colors[index]).hex for index in range(6))
    return Theme(
        name,
        primary=blue,
        accent=magenta,
        error=red,
        success=green,
        warning=yellow,
        foreground=ansi.foreground_color.hex,
        background=ansi.background_color.hex,
        surface=ansi.background_color.hex,
        dark=dark,
    )


DARK = _theme("kimi-vis-dark", ANSI_DARK, dark=True)
LIGHT = _theme("kimi-vis-light", ANSI_LIGHT, dark=False)
