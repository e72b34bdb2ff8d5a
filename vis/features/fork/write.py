"""Writes a fork into the home atomically."""

import os
from collections.abc import Iterable
from functools import partial
from pathlib import Path

from transcript.values import dump_json
from vis.disk.errors import SessionError
from vis.disk.home import INDEX
from vis.disk.locate import JOURNAL
from vis.disk.new_folder import NewFolder, private_opener
from vis.features.fork.plan import ForkPlan

_CHUNK = 1 << 20


def write_fork(plan: ForkPlan) -> str:
    """Write the fork, and return a warning if any. After a SessionError there is no new session."""
    destination, now = plan.destination, plan.session.clock()
    try:
        # The draft is on the same file system, but outside `sessions/`, so that no listing sees it.
        with NewFolder(destination.path, (destination.home / "sessions").resolve().parent) as folder:
            for agent_id, content in plan.contents(now).items():
                folder.write(f"agents/{agent_id}/{JOURNAL}", content)
            for relative, source in plan.files.items():
                if isinstance(source, bytes):
                    folder.write(relative, [source])
                else:
                    _copy(plan, source, folder, relative)
            folder.write("state.json", [dump_json(plan.state(now))])
    except OSError as error:
        raise SessionError(
            f"cannot write the fork into {destination.home}: {error.strerror or error}; "
            "make room there or allow writing, or name another home with --home"
        ) from error
    entry = {
        "sessionId": destination.session_id,
        "sessionDir": str(destination.path),
        "workDir": destination.cwd,
    }
    try:
        _append_line(destination.home / INDEX, dump_json(entry))
    except OSError as error:
        return f"cannot add the fork to {INDEX} ({error.strerror}), so older releases may not find it"
    return ""


def _copy(plan: ForkPlan, source: str, folder: NewFolder, relative: str) -> None:
    try:
        file = plan.session.files.open(source)
    except FileNotFoundError:
        return  # the source may be running
    except OSError as error:
        raise SessionError(
            f"cannot read {source}: {error.strerror}; make it readable, then fork again"
        ) from error
    with file:
        pieces: Iterable[bytes] = iter(partial(file.read, _CHUNK), b"")
        folder.write(relative, pieces)


def _append_line(path: Path, line: bytes) -> None:
    """Append a line in a single write, since Kimi Code may be appending too."""
    with open(path, "a+b", buffering=0, opener=private_opener) as file:
        file.seek(max(file.seek(0, os.SEEK_END) - 1, 0))
        file.write((b"" if file.read(1) in b"\n" else b"\n") + line + b"\n")
