"""Paths as a session recorded them, by the rules of the machine that it ran on."""

from transcript.paths import is_absolute, system_of
from vis.disk.locate import MAIN


def shortened_path(path: str, cwd: str | None, session_id: str) -> str:
    """A path relative to the working directory or the session, where it lies in one of them."""
    system = system_of(cwd or "", path)
    if inside := system.relative(path, cwd or ""):
        return inside
    normalised = system.normalised(path)
    _, found, rest = normalised.partition(f"/{session_id}/")
    return rest if found and is_absolute(normalised) else path


def last_part(path: str | None) -> str:
    """The name of a file or folder, whichever kind of slash its path has."""
    path = path or ""
    slashed = path if path.startswith("/") and not path.startswith("//") else path.replace("\\", "/")
    return slashed.rstrip("/").rpartition("/")[2]


def task_folders(agent_id: str) -> list[str]:
    """The folders of an agent's tasks. Very old sessions keep the main agent's tasks at the top."""
    return [f"agents/{agent_id}/tasks", *(["tasks"] if agent_id == MAIN else [])]
