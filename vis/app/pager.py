"""Handing text to the user's pager."""

import os
import shlex
import shutil
from pathlib import PureWindowsPath

from vis.app.terminal import run_in_foreground
from vis.kit.services import Services


def pager_command(setting: str, *, on_windows: bool) -> list[str]:
    """Split `$PAGER` into a command line. No shell is involved."""
    if not on_windows:
        return shlex.split(setting) or ["less"]
    # A backslash is part of a path there, and a program is found by itself only if it ends in `.exe`.
    if whole := shutil.which(setting.strip() or "more.com"):
        return [whole]
    program, *options = [word.strip('"') for word in shlex.split(setting, posix=False)] or ["more.com"]
    return [shutil.which(program) or program, *options]


def pager_input(text: str, program: str, console_encoding: str | None) -> bytes:
    """Encode the text. The `more` of Windows reads the console's code page; other pagers read UTF-8."""
    is_more = PureWindowsPath(program).name.lower() == "more.com"
    return f"{text}\n".encode((is_more and console_encoding) or "utf-8", "replace")


def page(app: Services, text: str) -> None:
    """Run the pager with the text on its standard input."""

    def run() -> None:
        command = pager_command(os.environ.get("PAGER", ""), on_windows=os.name == "nt")
        run_in_foreground(command, pager_input(text, command[0], os.device_encoding(1)))

    if failure := app.lend_terminal(run):
        app.tell(f"Cannot run the pager {os.environ.get('PAGER', '')}".rstrip() + f": {failure}", "error")
