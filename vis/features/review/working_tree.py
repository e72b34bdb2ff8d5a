"""Whether the working tree still has a file as the agent left it."""

import os
from hashlib import file_digest, sha256
from pathlib import Path
from typing import Literal

from transcript.files.changes import FileChange
from transcript.files.names import is_outside
from vis.session.scene import SessionFacts

TreeState = Literal["as left", "changed since", "gone", "unknown"]


def tree_root(session: SessionFacts, home: Path | None) -> str | None:
    """The project's folder, if the session is the user's own."""
    cwd = session.state.cwd
    return (
        os.path.realpath(cwd) if home and session.source.is_in(home) and cwd and os.path.isdir(cwd) else None
    )


def tree_state(root: str | None, change: FileChange) -> TreeState:
    if root is None or is_outside(change.path) or not (left := change.after).exact:
        return "unknown"
    try:
        path = os.path.realpath(os.path.join(root, change.path))
        if os.path.commonpath([root, path]) != root:
            return "unknown"
        if not os.path.exists(path):
            return "gone" if left.exists else "as left"
        if not left.exists or not os.path.isfile(path):
            return "changed since"
        with open(path, "rb") as file:
            digest = file_digest(file, "sha256").hexdigest()
    except (OSError, ValueError):
        return "unknown"
    return "as left" if digest == (left.digest or sha256(left.data or b"").hexdigest()) else "changed since"
