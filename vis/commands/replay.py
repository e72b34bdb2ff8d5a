"""`kimi-vis replay`: the flat history that a resumed session redraws."""

from collections.abc import Iterator
from pathlib import Path

import click

from transcript.history.replay import Replay, entry_json, replay
from vis.commands import options
from vis.commands.opening import open_scene
from vis.commands.output import json_bytes, print_rows, write


@click.command("replay", short_help="Print the history that a resumed session redraws.")
@options.session
@options.agent
@options.as_json
@options.home
def command(spec: str, home: Path, agent: str | None, as_json: bool) -> None:
    """Print one agent's messages and changes of state as a flat list, without what was undone."""
    scene = open_scene(spec, home, agent)
    history = replay(scene.view, scene.bodies)
    if as_json:
        write(_json_pieces(history))
    else:
        from vis.render.replay import replay_rows

        print_rows(replay_rows(scene, history))


def _json_pieces(history: Replay) -> Iterator[bytes]:
    yield b'{"replay":['
    for index, entry in enumerate(history.entries):
        yield b"," * bool(index) + json_bytes(entry_json(entry))
    yield b'],"toolStore":' + json_bytes(history.tool_store) + b"}\n"
