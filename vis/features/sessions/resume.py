"""Resuming a closed session in Kimi Code, and finding the terminal of an open one."""

import os
import re
import shutil
import subprocess
from contextlib import suppress
from pathlib import Path
from typing import NamedTuple

import psutil

from vis.disk.errors import DirectoryNeeded, SessionError
from vis.disk.home import find_home
from vis.disk.liveness import Presence, State, open_processes, read_presence
from vis.disk.locate import session_at
from vis.features.fork.destination import choose_destination
from vis.features.sessions.cards import Card
from vis.session.session import Session

_PLAIN_ID = re.compile(r"\w[\w.-]*", re.ASCII)


class Launch(NamedTuple):
    command: list[str]
    cwd: str
    environment: dict[str, str]


def resume_launch(card: Card) -> Launch:
    """Return how to run Kimi Code on a closed session of this user. Raises SessionError for any other."""
    source = session_at(card.entry.path)
    presence = read_presence(source)
    if presence is Presence.RUNNING:
        raise SessionError("it is open in " + " and ".join(map(_place_of, open_processes(source))))
    if presence is Presence.UNCHECKABLE or card.is_running or card.state in (None, State.UNKNOWN):
        raise SessionError("it may still be open, and its process cannot be checked")
    # Another home has its own hooks and servers, which Kimi Code would run.
    session, home = Session(source), find_home(None)
    if not session.source.is_in(home) or not _is_mine(Path(card.entry.path)):
        raise SessionError(f"it is not one of your own sessions in {home}")
    name = os.path.basename(card.entry.path)
    if not _PLAIN_ID.fullmatch(name):
        raise SessionError("its folder's name is not a session id")
    try:
        cwd = choose_destination(session, home, None).cwd
    except DirectoryNeeded as error:
        raise SessionError(error.reason) from None
    if not (program := shutil.which("kimi")) or not os.path.isabs(program):
        raise SessionError("kimi is not on the PATH")
    environment = os.environ | {"KIMI_CODE_HOME": str(home), "PWD": cwd}
    return Launch([program, "--session", name], cwd, environment)


def _is_mine(directory: Path) -> bool:
    return not hasattr(os, "getuid") or directory.stat().st_uid == os.getuid()


def _place_of(pid: int) -> str:
    """Describe where a process runs, as exactly as the system tells."""
    with suppress(psutil.Error, OSError):
        process = psutil.Process(pid)
        if not hasattr(process, "terminal"):  # Windows
            return f"process {pid}"
        if not (terminal := process.terminal()):
            return f"process {pid}, which has no terminal"
        if pane := _tmux_panes().get(terminal):
            return f"tmux pane {pane} ({terminal}, process {pid})"
        owner = next((each.name() for each in process.parents() if each.terminal() != terminal), "")
        return f"{terminal} ({f'{owner}, ' if owner else ''}process {pid})"
    return f"process {pid}"


def _tmux_panes() -> dict[str, str]:
    """Return the panes of the tmux that the app runs in, by their terminal."""
    if "TMUX" in os.environ:
        with suppress(OSError, subprocess.TimeoutExpired):
            command = ["tmux", "list-panes", "-a", "-F", "#{pane_tty} #S:#I.#P"]
            listed = subprocess.run(command, capture_output=True, timeout=2, check=False).stdout
            rows = (line.partition(" ") for line in listed.decode(errors="replace").splitlines())
            return {terminal: pane for terminal, _, pane in rows}
    return {}
