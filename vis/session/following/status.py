"""The state of an agent and of a session, for the header, the monitor and `list` alike."""

from typing import TYPE_CHECKING, NamedTuple

from transcript.history.outcomes.activity import activity_of
from vis.disk.liveness import State, between_turns
from vis.disk.locate import MAIN, session_at
from vis.session.scene import Scene, SessionFacts
from vis.session.session import Session

if TYPE_CHECKING:
    from vis.disk.summaries import SessionSummary

_AT_WORK = (State.NEEDS_YOU, State.WORKING)


class SessionStatus(NamedTuple):
    """A session's state, and the agent that decides it."""

    state: State
    scene: Scene
    others: int = 0
    """How many more agents are in the same state."""


def agent_state(scene: Scene, now: int) -> State:
    view, session = scene.view, scene.session
    activity = activity_of(view)
    if activity.kind == "idle":
        failed = view.last_turn is not None and view.turn_state(view.last_turn) == "failed"
        return between_turns(running=session.liveness.running, failed=failed)
    if activity.stopped:
        return State.STOPPED
    if scene.is_present and session.liveness_check.is_in_doubt(now):
        return State.UNKNOWN
    return State.NEEDS_YOU if activity.interaction else State.WORKING


def session_status(session: SessionFacts, now: int) -> SessionStatus | None:
    """Return the status, or None until main is read.

    Waiting wins over working, and working over main's state.
    """
    if (main := session.agents[MAIN].scene) is None:
        return None
    busy = filter(None, map(main.peer, session.busy_agents if session.liveness.running else ()))
    states = {scene: agent_state(scene, now) for scene in busy}
    for state in _AT_WORK:
        if scenes := [scene for scene in states if states[scene] is state]:
            return SessionStatus(state, min(scenes, key=_held_up_longest), len(scenes) - 1)
    return SessionStatus(agent_state(main, now), main)


def needs_you(session: SessionFacts) -> bool:
    status = session_status(session, session.clock())
    return status is not None and status.state is State.NEEDS_YOU


def listed_state(summary: "SessionSummary", now: int) -> State:
    """Return a listed session's state. The journal is folded only if its start and end do not decide it."""
    if summary.state:
        return summary.state
    session = Session(session_at(summary.path), assume_running=True, clock=lambda: now)
    session.present(MAIN)
    if session.liveness.running:
        session.load_all()
    status = session_status(session, now)
    assert status
    return status.state


def _held_up_longest(scene: Scene) -> tuple[bool, int, str]:
    """Sort key. An agent that only waits for its subagents is less informative than they are."""
    activity = activity_of(scene.view)
    return activity.kind == "subagents", activity.since, scene.agent_id
