"""Every tool call of a session or a home, of every agent and branch."""

from collections.abc import Callable, Collection, Iterator
from functools import partial
from pathlib import Path
from typing import NamedTuple

from transcript.history.nodes import Call, calls_of
from transcript.history.outcomes.phases import run_time
from transcript.values import Json, as_dict, iso_time
from transcript.wire.called_tools import may_call
from transcript.wire.rewrites import as_ran
from vis.disk.locate import MAIN, SessionSource
from vis.disk.summaries import HomeScan
from vis.disk.survey.period import Period
from vis.disk.survey.run import Observer, OnTrouble, agents_with_journals, survey
from vis.disk.survey.skim import checked_blocks
from vis.session.scene import Scene
from vis.session.session import Session
from vis.session.shell_calls import hidden_outcome
from vis.session.side_files import read_moved_result
from vis.session.undone import is_undone, load_ancestors


class CallFilter(NamedTuple):
    tools: frozenset[str] = frozenset()
    """In lower case. If there are none, any tool passes."""
    only_failed: bool = False
    period: Period = Period()
    turns: str | None = None
    """Main turns as `--turn` names them, with their subagents."""
    with_output: bool = False

    def matches(self, scene: Scene, call: Call) -> bool:
        return (
            (not self.tools or call.name.lower() in self.tools)
            and self.period.has(call.time)
            and (not self.only_failed or scene.view.call_state(call) == "error")
        )


def calls_in_session(
    session: Session,
    wanted: CallFilter,
    on_trouble: OnTrouble,
    *,
    with_inherited: bool = True,
    agents: Collection[str] | None = None,
) -> list[Json]:
    """Return the calls of these agents or of all, by agent and then in journal order."""
    calls: list[Json] = []
    if agents is None:
        scenes = session.load_all()
    else:
        chosen = [each for each in session.agents if each in agents]
        for agent_id in chosen:
            load_ancestors(session, agent_id)
        scenes = list(map(session.present, chosen))
    is_in_turns = _turn_test(session, wanted.turns)
    for scene in scenes:
        agent, view = session.agents[scene.agent_id], scene.view
        if agent.trouble:
            on_trouble(agent.trouble)
        elif _is_damaged(scene):
            on_trouble(f"{agent.journal.relative} is damaged, so calls may be missing; see `kimi-vis check`")
        forked = view.tree.forked_line.at(view.at)
        calls += (
            _call_json(scene, call, inherited=call.line <= forked)
            | ({"output": _output(scene, call)} if wanted.with_output else {})
            for call in calls_of(view.tree.turns.until(view.at))
            if (with_inherited or call.line > forked) and wanted.matches(scene, call)
            if is_in_turns(scene.agent_id, call.line)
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
    agents = _possible_callers(source, wanted.tools) if wanted.tools else None
    if agents == []:
        return None
    return calls_in_session(Session(source), wanted, on_trouble, with_inherited=False, agents=agents) or None


def _possible_callers(source: SessionSource, tools: frozenset[str]) -> list[str] | None:
    """The agents that may have called one of the tools. None after any trouble, which a full read reports."""
    troubles: list[str] = []
    callers = []
    try:
        for agent_id in agents_with_journals(source, troubles.append):
            blocks = checked_blocks(source.files, source.journal(agent_id), lambda: troubles.append(""))
            if any(may_call(block, tool) for block in blocks for tool in tools):
                callers.append(agent_id)
    except OSError:
        return None
    return None if troubles else callers


def _turn_test(session: Session, turns: str | None) -> Callable[[str, int], bool]:
    """Return a test of whether an agent's line was written for these main turns."""
    if turns is None:
        return lambda agent_id, line: True
    from vis.features.files.scopes import turn_range
    from vis.session.file_history import file_history

    main = session.present(MAIN)
    (after, last), roster = turn_range(main, turns), file_history(main).roster
    return lambda agent_id, line: (
        agent_id in roster.journals and after < roster.main_line(roster.journals[agent_id], line) <= last
    )


def _output(scene: Scene, call: Call) -> str | None:
    if not scene.view.has(call.result_line):
        return None
    return read_moved_result(scene, scene.bodies.result(call.result_line).text)[0]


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
