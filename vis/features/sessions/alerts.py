"""The escape codes that call the user back to a terminal: the bell, a desktop notification and the title."""

from collections.abc import Mapping

from vis.render.sanitise import one_line

BELL = "\a"
SAVE_TITLE = "\x1b[22;2t"
RESTORE_TITLE = "\x1b]2;\x1b\\\x1b[23;2t"
"""A terminal that keeps no stack of titles is left with its default."""

_NAME = "kimi-vis"
_MAX_TEXT = 160


def title_code(text: str) -> str:
    return _command(f"2;{_safe(text)} · {_NAME}")


def notification_code(text: str, environment: Mapping[str, str]) -> str:
    """The code of this kind of terminal. `TERM` survives SSH; where nothing tells, OSC 9 is likeliest."""
    term, text = environment.get("TERM", ""), _safe(text)
    if term in ("linux", "dumb") or "STY" in environment:
        return ""
    if "kitty" in term or "KITTY_WINDOW_ID" in environment or environment.get("TERM_PROGRAM") == "vscode":
        code = _command(f"99;;{_NAME}: {text}")
    elif term.startswith(("foot", "rxvt")) or {"VTE_VERSION", "KONSOLE_VERSION"} & environment.keys():
        code = _command(f"777;notify;{_NAME};{text.replace(';', ',')}")
    else:
        code = _command(f"9;{_NAME}: {text}")  # after a leading number, some would take the rest as an order
    if "TMUX" in environment or term.startswith("tmux"):
        return "\x1bPtmux;" + code.replace("\x1b", "\x1b\x1b") + "\x1b\\"
    return code


def _command(body: str) -> str:
    return f"\x1b]{body}\x1b\\"


def _safe(text: str) -> str:
    return one_line(text[:_MAX_TEXT]) + "…" * (len(text) > _MAX_TEXT)
