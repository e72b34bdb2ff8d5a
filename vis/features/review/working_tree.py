"""Whether the working tree still has a file as the agent left it."""

import os
from hashlib import file_digest, sha256
from typing import Literal

from transcript.files.changes import FileChange
from transcript.files.names import is_outside
from vis.disk.home import find_home, home_of
from vis.session.scene import SessionFacts

TreeState = Literal["as left", "changed since", "gone", "unknown"]


def tree_root(session: SessionFacts) -> str | None:
    """The project's folder, if the session is the user's own. Another's must not choose what is read."""
    source, cwd = session.source, session.state.cwd
    home = None if source.archived or source.loose else home_of(os.path.realpath(session.files.directory))
    is_own = home is not None and home == os.path.realpath(find_home(None))
    return os.path.realpath(cwd) if is_own and cwd and os.path.isdir(cwd) else None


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
