"""Finds the call or step that `why` is asked about."""

from collections.abc import Callable

from transcript.history.nodes import Call, Step, calls_of
from transcript.history.outline import entry_at, step_of
from transcript.history.positions import chain_of, find_node
from transcript.values import as_int
from vis.disk.errors import SessionError
from vis.features.why.explanation import Subject
from vis.session.resolve import named_branch, resolve
from vis.session.scene import Scene
from vis.session.session import Session


def subject_at(scene: Scene, line: int) -> Subject | None:
    entry = entry_at(scene.view, line)
    return entry if isinstance(entry, Subject) else step_of(entry) if entry else None


def named_subject(
    session: Session,
    scenes: list[Scene],
    call_id: str | None,
    at: str | None,
    agent: str | None,
    branch: str | None,
    warn: Callable[[str], object],
) -> tuple[Scene, Call | Step]:
    """Return what `at` names, or else the call with this id. Raises SessionError."""
    scene = session.present(agent or session.source.agent)
    if at is not None:
        return scene, _subject_named(scene, branch, at)
    calls = _calls_named([scene] if agent or branch else scenes, branch, call_id)
    if not calls:
        raise SessionError(f"no call has the id '{call_id}'")
    if len(calls) > 1:
        warn(
            f"{len(calls):,} calls have this id; this is the newest. Name another with --agent and --at LINE"
        )
    return max(calls, key=lambda each: each[1].time)


def _subject_named(scene: Scene, branch: str | None, where: str) -> Call | Step:
    """The step that is named, or the call on the line that is named."""
    tree, line = scene.tree, resolve(scene, branch, where).view.at
    named = named_branch(scene, branch)
    node = find_node(tree, where, chain_of(tree, named) if named else None)
    step = node if isinstance(node, Step) else tree.step_at(line)
    if step is None:
        raise SessionError(f"--at {where}: {scene.agent_id} has no step there")
    calls = (frame for frame in step.frames if isinstance(frame, Call))
    return next((call for call in calls if as_int(where) in (call.line, call.call_line)), step)


def _calls_named(scenes: list[Scene], branch: str | None, call_id: str | None) -> list[tuple[Scene, Call]]:
    named = named_branch(scenes[0], branch)
    chain = chain_of(scenes[0].tree, named) if named else None
    return [
        (scene, call)
        for scene in scenes
        for call in calls_of(scene.tree.turns.values)
        if call.id == call_id and (chain is None or call.line in chain)
    ]
