"""Paths as a session recorded them, by the rules of the machine that it ran on."""

import re

from vis.disk.locate import MAIN

_ON_WINDOWS = re.compile(r"[A-Za-z]:[\\/]|\\\\")


def shortened_path(path: str, cwd: str | None, session_id: str) -> str:
    """A path relative to the working directory or the session, where it lies in one of them."""
    if _ON_WINDOWS.match(path):
        slashed, inside = path.replace("\\", "/"), (cwd or "").replace("\\", "/").rstrip("/") + "/"
        is_inside = slashed[: len(inside)].lower() == inside.lower()
    else:
        slashed, inside = path, (cwd or "").rstrip("/") + "/"
        is_inside = path.startswith(inside)
    if cwd and is_inside:
        return path[len(inside) :]
    _, found, rest = slashed.partition(f"/{session_id}/")
    is_absolute = path.startswith("/") or _ON_WINDOWS.match(path)
    return path[len(path) - len(rest) :] if found and is_absolute else path


def last_part(path: str | None) -> str:
    """The name of a file or folder, whichever kind of slash its path has."""
    return (path or "").replace("\\", "/").rstrip("/").rpartition("/")[2]


def task_folders(agent_id: str) -> list[str]:
    """The folders of an agent's tasks. Very old sessions keep the main agent's tasks at the top."""
    return [f"agents/{agent_id}/tasks", *(["tasks"] if agent_id == MAIN else [])]
