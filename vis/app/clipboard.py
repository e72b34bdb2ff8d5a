"""Copies text to the system's clipboard and to tmux's buffer, and says where it arrived."""

import os
import subprocess
import sys

MAX_OSC_52_BYTES = 74_994
"""The most that fits an OSC 52 sequence of 100,000 bytes. Terminals silently drop longer ones."""
CLIPBOARD, TMUX_BUFFER = "the clipboard", "tmux's buffer"
_TIMEOUT_SECONDS = 3
# pyperclip ignores a failure of xclip and its like, so the text is read back. It gets a process of its own,
# because those programs can hang, and write their errors onto the screen.
_COPY_AND_CHECK = """
import sys, time, pyperclip
text = sys.stdin.buffer.read().decode()
pyperclip.copy(text)
for wait in (0, 0.1):
    time.sleep(wait)
    if pyperclip.paste().split() == text.split():
        sys.exit(0)
sys.exit(1)
"""


def copy_text(text: str) -> list[str]:
    """Return the places that are known to have the text. Over SSH the clipboard is not the user's."""
    places = []
    if "SSH_CONNECTION" not in os.environ and _run(text, sys.executable, "-P", "-c", _COPY_AND_CHECK):
        places.append(CLIPBOARD)
    # With -w, from 3.2, tmux also offers the text to the terminal around it.
    if os.environ.get("TMUX") and (
        _run(text, "tmux", "load-buffer", "-w", "-") or _run(text, "tmux", "load-buffer", "-")
    ):
        places.append(TMUX_BUFFER)
    return places


def _run(text: str, *command: str) -> bool:
    try:
        subprocess.run(
            command,
            input=text.encode(),
            stdout=subprocess.DEVNULL,
            stderr=subprocess.DEVNULL,
            timeout=_TIMEOUT_SECONDS,
            check=True,
            start_new_session=True,  # xclip holds the text, and must outlive the terminal
        )
    except (OSError, subprocess.SubprocessError):
        return False
    return True
