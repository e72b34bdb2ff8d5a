"""The files besides journals that are copied into a fork of the user's own session."""

import os
import re
from collections.abc import Iterator, Mapping

from transcript.forking.cut import last_plan_revision
from transcript.history.nodes import calls_of
from transcript.values import dump_json
from vis.session.scene import Scene, SessionFacts

_LEFT_OUT = re.compile(
    r"""
    state\.json | session-meta | manifest\.json | upcoming-goals\.json | logs | presence | notify
    | agents/[^/]+/wire\.jsonl (\..*)?
    # These hold only their final state, in which jobs and tasks would run again.
    | (agents/[^/]+/)? (cron | tasks/[^/]+\.json | file-history)
    | .*\.tmp\.[^/]*
    """,
    re.VERBOSE | re.DOTALL,
)
_PLAN = re.compile(r"agents/(?P<agent>[^/]+)/(?P<name>plans/(?P<id>[^/]+)\.md)")


def side_files(session: SessionFacts, kept: Mapping[str, Scene]) -> dict[str, str]:
    """Map each file of the fork to the source file to copy. `kept` has the scene of each copied agent."""
    copies: dict[str, str] = {}
    for path in _walk(session.files.directory, kept):
        plan = _PLAN.fullmatch(path)
        if not plan or not _is_written_later(session, kept, plan["name"]):
            copies[path] = path
        elif key := last_plan_revision(kept[plan["agent"]].view, kept[plan["agent"]].bodies, plan["id"]):
            copies[path] = f"agents/{plan['agent']}/{key}"
    return copies


def _walk(root: str, kept: Mapping[str, Scene]) -> Iterator[str]:
    """Yield the files to copy. Links are left out, because they may lead anywhere."""
    folders = [""]
    while folders:
        folder = folders.pop()
        try:
            with os.scandir(os.path.join(root, folder)) as listing:
                entries = list(listing)
        except FileNotFoundError:
            continue  # the source may be running
        for entry in entries:
            path = folder + entry.name
            if _LEFT_OUT.fullmatch(path) or (folder == "agents/" and entry.name not in kept):
                continue
            if entry.is_dir(follow_symlinks=False):
                folders.append(f"{path}/")
            elif entry.is_file(follow_symlinks=False):
                yield path


def _is_written_later(session: SessionFacts, kept: Mapping[str, Scene], name: str) -> bool:
    """Whether a call after the fork point touched a plan's working copy, which is edited in place."""
    for agent in session.agents.values():
        now, last = agent.scene, kept[agent.id].view.at if agent.id in kept else 0
        for call in calls_of(now.tree.turns.until(now.view.at)) if now else ():
            if now and call.name in ("Write", "Edit", "Bash") and not 0 < call.result_line <= last:
                arguments = dump_json(now.bodies.request(call, now.view.at).arguments)
                if name.encode() in arguments.replace(b"\\\\", b"/"):
                    return True
    return False
