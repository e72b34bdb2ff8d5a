"""Every tool call of a session or a home, of every agent and branch."""

from collections.abc import Iterator
from functools import partial
from pathlib import Path
from typing import NamedTuple

from transcript.history.nodes import Call, calls_of
from transcript.history.outcomes.phases import run_time
from transcript.values import Json, as_dict, iso_time
from transcript.wire.rewrites import as_ran
from vis.disk.locate import SessionSource
from vis.disk.summaries import HomeScan
from vis.disk.survey.period import Period
from vis.disk.survey.run import Observer, OnTrouble, survey
from vis.session.actions import hidden_outcome
from vis.session.scene import Scene
from vis.session.session import Session
from vis.session.undone import is_undone


class CallFilter(NamedTuple):
    tools: frozenset[str] = frozenset()
    """In lower case. If there are none, any tool passes."""
    only_failed: bool = False
    period: Period = Period()

    def matches(self, scene: Scene, call: Call) -> bool:
        return (
            (not self.tools or call.name.lower() in self.tools)
            and self.period.has(call.time)
            and (not self.only_failed or scene.view.call_state(call) == "error")
        )


def calls_in_session(
    session: Session, wanted: CallFilter, on_trouble: OnTrouble, *, with_inherited: bool = True
) -> list[Json]:
    """Return a session's calls, by agent and then in journal order."""
    calls: list[Json] = []
    for scene in session.load_all():
        agent, view = session.agents[scene.agent_id], scene.view
        if agent.trouble:
            on_trouble(agent.trouble)
        elif _is_damaged(scene):
            on_trouble(f"{agent.journal.relative} is damaged, so calls may be missing; see `kimi-vis check`")
        forked = view.tree.forked_line.at(view.at)
        calls += (
            _call_json(scene, call, inherited=call.line <= forked)
            for call in calls_of(view.tree.turns.until(view.at))
            if (with_inherited or call.line > forked) and wanted.matches(scene, call)
        )
    return calls


def calls_in_home(home: Path, wanted: CallFilter, observer: Observer) -> Iterator[list[Json]]:
    """Yield each session's calls, oldest first, without those that a fork inherited. Raises SessionError."""
    listing, since = HomeScan(home), Period(wanted.period.since)
    for trouble in listing.troubles:
        observer.on_trouble(trouble)
    paths = [entry.path for entry in reversed(listing.entries) if since.has(entry.updated_at)]
    return survey(partial(_own_calls, wanted), paths, observer)


def _own_calls(wanted: CallFilter, source: SessionSource, on_trouble: OnTrouble) -> list[Json] | None:
    return calls_in_session(Session(source), wanted, on_trouble, with_inherited=False) or None


def _is_damaged(scene: Scene) -> bool:
    flaws = scene.tree.flaws.values
    return bool(scene.view.surroundings.torn_tail) or any(flaw.severity == "error" for flaw in flaws)


def _call_json(scene: Scene, call: Call, *, inherited: bool) -> Json:
    view = scene.view
    asked, display, _ = scene.bodies.request(call, view.at)
    ran = as_ran(call.name, call.rewritten, display)
    return {
        "session_id": scene.session.id,
        "agent_id": scene.agent_id,
        "step_id": view.step_name(call.step),
        "line": int(call.line),
        "time": iso_time(call.time),
        "tool": call.name,
        "input": as_dict(asked) | ran if ran else asked,
        "asked": asked if ran else None,
        "state": view.call_state(call),
        "hidden_outcome": hidden_outcome(scene, call),
        "duration_ms": run_time(view, call),
        "undone": is_undone(scene, scene.agent_id, call.line),
        "inherited": inherited,
        "subject": call.label,
        "error": call.failure.reason if call.failure else None,
    }
