"""Terminal escape codes that alert the user: the bell, a desktop notification and the window title."""

import shutil
import subprocess
import threading
from collections.abc import Mapping
from contextlib import suppress

from vis.render.sanitise import one_line

BELL = "\a"
SAVE_TITLE = "\x1b[22;2t"
RESTORE_TITLE = "\x1b]2;\x1b\\\x1b[23;2t"
"""It clears the title first, so a terminal that cannot restore titles shows its default one."""

_NAME = "kimi-vis"
_MAX_TEXT = 160
_KNOW_777 = {"WT_SESSION", "KONSOLE_VERSION", "VTE_VERSION"}
"""Only some distributions patch VTE to show it."""


def title_code(text: str) -> str:
    return _command(f"2;{_safe(text)} · {_NAME}")


def notification_code(text: str, environment: Mapping[str, str]) -> str:
    """Return the notification code for this terminal. `TERM` also works over SSH. The default is OSC 9."""
    term, text = environment.get("TERM", ""), _safe(text)
    if term in ("linux", "dumb") or "STY" in environment or _notify_send(environment):
        return ""
    if "kitty" in term or "KITTY_WINDOW_ID" in environment or environment.get("TERM_PROGRAM") == "vscode":
        code = _command(f"99;;{_NAME}: {text}")
    elif term.startswith(("foot", "rxvt")) or _KNOW_777 & environment.keys():
        code = _command(f"777;notify;{_NAME};{text.replace(';', ',')}")
    else:
        code = _command(f"9;{_NAME}: {text}")  # some terminals read a leading number as a command
    if "TMUX" in environment or term.startswith("tmux"):
        return "\x1bPtmux;" + code.replace("\x1b", "\x1b\x1b") + "\x1b\\"
    return code


def notify_desktop(text: str, environment: Mapping[str, str]) -> None:
    """Notify with `notify-send` where no code works. Other users can see its arguments: pass no secrets."""

    def send(program: str) -> None:
        with suppress(OSError, subprocess.TimeoutExpired):
            subprocess.run([program, _NAME, text], input=b"", capture_output=True, timeout=10, check=False)

    if program := _notify_send(environment):
        threading.Thread(target=send, args=(program,), daemon=True).start()


def _notify_send(environment: Mapping[str, str]) -> str | None:
    """Return the program's path in a local VTE terminal, such as GNOME Terminal, which drops all codes."""
    is_local_vte = "VTE_VERSION" in environment and "SSH_CONNECTION" not in environment
    return shutil.which("notify-send", path=environment.get("PATH", "")) if is_local_vte else None


def _command(body: str) -> str:
    return f"\x1b]{body}\x1b\\"


def _safe(text: str) -> str:
    return one_line(text[:_MAX_TEXT]) + ("…" if len(text) > _MAX_TEXT else "")
