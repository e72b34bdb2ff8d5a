"""`kimi-vis branches`: the branch tree as a graph or as JSON."""

from functools import partial
from pathlib import Path

import click

from transcript.history.undos import removal_by
from transcript.values import Json
from transcript.wire.branches import Branch
from vis.features.branches.graph import graph_rows, ordinals_by_branch, reach_of
from vis.kit import options
from vis.kit.opening import open_scene, open_session
from vis.kit.output import print_rows, stream_json
from vis.session.file_history import left_behind, load_undone_work
from vis.session.scene import Scene


@click.command("branches", short_help="Print the branch tree.")
@options.session
@options.agent
@options.at
@options.as_json
@options.home
def command(spec: str, home: Path, agent: str | None, at: str | None, as_json: bool) -> None:
    """Print every turn of one agent as a graph, with what each undo removed and left changed."""
    session = open_session(spec, home)
    scene = open_scene(session, agent, at=at)
    load_undone_work(session, scene)
    if as_json:
        stream_json(_tree_json(scene))
    else:
        session.load_all()  # for the tokens of subagents
        _print_graph(scene)


def _tree_json(scene: Scene) -> Json:
    """The branch tree, made lazily: each branch lists its whole chain, so it can outgrow the journal."""
    view = scene.view
    reach, branches = view.undo_reach, view.branches
    undos = [*branches[1:], None]
    return {
        "active": view.branch.name,
        "branches": map(partial(_branch_json, scene), branches, undos, ordinals_by_branch(view)),
        "undo": {"max_turns": reach.max_turns, "stopped_at_compaction": reach.stopped_at_compaction},
    }


def _branch_json(scene: Scene, branch: Branch, undo: Branch | None, turns: list[int]) -> Json:
    view = scene.view
    undone, agents = removal_by(view.tree, undo, view.at)
    kept = view.tree.last_turn.at(branch.base_line)
    return {
        "name": branch.name,
        "base": branch.base and {"branch": branch.base.name, "after_turn": kept and view.ordinal(kept)},
        "turns": turns,
        "undone": [view.ordinal(turn) for turn in undone],
        "files": left_behind(scene, undo).paths if undo else [],
        "agents": agents,
        "line": int(branch.line) or None,
    }


def _print_graph(scene: Scene) -> None:
    from vis.entries.status import heading_rows
    from vis.features.branches.graph_rows import graph_heading, printed_rows
    from vis.render.row import Row

    reach = reach_of(scene.view)
    print_rows([*heading_rows(scene), Row([]), graph_heading(scene, reach), Row([])])
    print_rows(printed_rows(scene, reach, graph_rows(scene.view)))
