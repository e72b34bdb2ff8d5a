"""`kimi-vis why`: where the model first saw the pieces of a call or reply."""

from pathlib import Path

import click

from transcript.history.nodes import Call, Step, calls_of
from transcript.history.positions import chain_of, find_node
from transcript.values import as_int
from vis.disk.errors import SessionError
from vis.features.why.explanation import explain
from vis.features.why.rows import explanation_rows
from vis.kit import options
from vis.kit.opening import open_all_agents, open_session
from vis.kit.output import print_json, print_rows, warn
from vis.session.resolve import named_branch, resolve
from vis.session.scene import Scene


@click.command("why", short_help="Print where the model first saw the pieces of a call or reply.")
@options.session
@click.option("--call", "call_id", metavar="ID", help="The call, by its id.")
@options.at
@options.agent
@options.branch
@options.as_json
@options.home
def command(
    spec: str,
    home: Path,
    call_id: str | None,
    at: str | None,
    agent: str | None,
    branch: str | None,
    as_json: bool,
) -> None:
    """Follow the paths, names and other telling pieces of a call or step back to where they were first seen.

    This shows what the model had read, not what made it act.
    """
    if (call_id is None) == (at is None):
        raise click.UsageError("give either --call or --at")
    session = open_session(spec, home)
    scenes = open_all_agents(session)
    scene = session.present(agent or session.source.agent)
    if at is not None:
        explanation = explain(scene, _subject_at(scene, branch, at))
    else:
        explanation = explain(*_call_named([scene] if agent or branch else scenes, branch, call_id or ""))
    if as_json:
        print_json(explanation.to_json())
    else:
        print_rows(explanation_rows(explanation))


def _subject_at(scene: Scene, branch: str | None, where: str) -> Call | Step:
    """The step that is named, or the call on the line that is named."""
    tree, line = scene.tree, resolve(scene, branch, where).view.at
    named = named_branch(scene, branch)
    node = find_node(tree, where, chain_of(tree, named) if named else None)
    step = node if isinstance(node, Step) else tree.step_at(line)
    if step is None:
        raise SessionError(f"--at {where}: {scene.agent_id} has no step there")
    calls = (frame for frame in step.frames if isinstance(frame, Call))
    return next((call for call in calls if as_int(where) in (call.line, call.call_line)), step)


def _call_named(scenes: list[Scene], branch: str | None, call_id: str) -> tuple[Scene, Call]:
    named = named_branch(scenes[0], branch)
    chain = chain_of(scenes[0].tree, named) if named else None
    found = [
        (scene, call)
        for scene in scenes
        for call in calls_of(scene.tree.turns.values)
        if call.id == call_id and (chain is None or call.line in chain)
    ]
    if not found:
        raise SessionError(f"no call has the id '{call_id}'")
    scene, call = max(found, key=lambda each: each[1].time)
    if len(found) > 1:
        warn(
            f"{len(found):,} calls have this id; this is the newest. Name another with --agent and --at LINE"
        )
    return scene, call
