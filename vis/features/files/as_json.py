"""The JSON of `kimi-vis files`."""

from transcript.files.changes import Changes, FileChange
from transcript.files.events import ABSENT, AgentJournal, FileCall, Moment
from transcript.files.history import Content
from transcript.files.proof import FileState
from transcript.history.nodes import Call
from transcript.values import Json
from transcript.wire.messages import text_of
from vis.features.files.origins import moment_name, origin_of
from vis.session.file_history import file_history
from vis.session.scene import Scene


def changes_json(scene: Scene, changes: Changes, files: list[FileChange]) -> Json:
    return {
        "root": changes.history.names.root or None,
        "files": (_file_json(scene, each) for each in files),
        "read": [*changes.only_read],
        "shell_calls": changes.shell_calls,
        "missing_agents": changes.missing_agents,
    }


def content_json(scene: Scene, name: str, moment: Moment, content: Content) -> Json:
    state, history = content.state, file_history(scene)
    uses = {each.call: each for each in content.authors if isinstance(each, FileCall)}
    calls = {call: {"by": "call", **_call_json(scene, use.journal, call)} for call, use in uses.items()}
    text = state.data.decode(errors="replace") if state.exists and state.data is not None else None
    as_of = None if state.exact else history.last_exact(name, moment)
    return {
        "path": name,
        "exists": state.exists if state.digest else None,
        "content": None if state.doubt == "binary" else text,
        "exact": state.exact,
        "doubt": state.doubt or None,
        "as_of": as_of and moment_name(history, as_of),
        "lines": [calls[by.call] if isinstance(by, FileCall) else {"by": by} for by in content.authors],
    }


def _file_json(scene: Scene, change: FileChange) -> Json:
    return {
        "path": change.path,
        "exact": change.exact,
        "doubt": change.doubt or None,
        "status": change.status,
        "before": _digest(change.before),
        "after": _digest(change.after),
        "added": change.counts.added if change.exact else None,
        "removed": change.counts.removed if change.exact else None,
        "changes": [_call_json(scene, *agent_call) for agent_call in change.calls],
    }


def _digest(state: FileState) -> str | None:
    return None if state.digest in ("", ABSENT) else state.digest


def _call_json(scene: Scene, journal: AgentJournal, call: Call) -> Json:
    origin = origin_of(scene, journal, call)
    turn, bodies = origin.turn, file_history(scene).roster.main.bodies
    return {
        "agent_id": origin.agent_id,
        "call_id": call.id,
        "tool": call.name,
        "line": int(call.call_line),
        "turn": origin.ordinal,
        "prompt": text_of(bodies.input(turn.input_line).content) if turn.input_line else "",
        "undone": origin.undone,
    }
