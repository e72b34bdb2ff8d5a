"""`kimi-vis replay`: the flat history that a resumed session redraws."""

from pathlib import Path

import click

from transcript.context.replay import entry_json, replay
from vis.kit import options
from vis.kit.opening import open_scene, open_session
from vis.kit.output import print_rows, stream_json


@click.command("replay", short_help="Print the history that a resumed session redraws.")
@options.session
@options.agent
@options.as_json
@options.home
def command(spec: str, home: Path, agent: str | None, as_json: bool) -> None:
    """Print one agent's messages and changes of state as a flat list, without what was undone."""
    scene = open_scene(open_session(spec, home), agent)
    history = replay(scene.view, scene.bodies)
    if as_json:
        stream_json({"replay": map(entry_json, history.entries), "toolStore": history.tool_store})
    else:
        from vis.features.context.replay_rows import replay_rows

        print_rows(replay_rows(scene, history))
