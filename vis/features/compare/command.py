"""`kimi-vis compare`: two sessions or branches, from where they diverge."""

from collections.abc import Iterable, Iterator
from pathlib import Path

import click

from transcript.history.outline import turn_of
from transcript.values import Json
from vis.disk.errors import SessionError
from vis.features.compare.alignment import Alignment, Part, TurnEnding
from vis.features.compare.sides import Side, split_runs
from vis.kit import options
from vis.kit.opening import open_scene, open_session
from vis.kit.output import print_blocks, print_json, print_lines, print_rows, terminal_width
from vis.session.relations import parent_spec
from vis.session.resolve import resolve, scene_of_branch
from vis.session.scene import Scene
from vis.session.spending.money import money_json

_PIPED_WIDTH = 160


@click.command("compare", short_help="Print two sessions or branches side by side.")
@options.session
@click.argument("other", metavar="[OTHER]", required=False, shell_complete=options.complete_session)
@click.option("--left", metavar="NAME", help="The branch of SESSION.")
@click.option("--right", metavar="NAME", help="The branch of OTHER, or of SESSION without one.")
@options.agent
@click.option("--full", is_flag=True, help="Print every row, and the diff below each that differs.")
@options.as_json
@options.home
def command(
    spec: str,
    other: str | None,
    home: Path,
    left: str | None,
    right: str | None,
    agent: str | None,
    full: bool,
    as_json: bool,
) -> None:
    """Print what two runs share, what went in and came out, and their turns and calls side by side.

    A side whose branch is not named is the active one. With neither OTHER nor a branch, a fork is
    compared with its parent, and any other session with the branch that its last undo left.
    """
    first = _open(spec, home, agent)
    if other is not None:
        scenes = resolve(first, left, None), resolve(_open(other, home, agent), right, None)
    elif left is not None or right is not None:
        scenes = resolve(first, left, None), resolve(first, right, None)
    elif parent := parent_spec(first.session):
        scenes = _open(parent, home, agent), first
    elif left_behind := first.view.branches[:-1]:
        scenes = scene_of_branch(first, left_behind[-1]), first
    else:
        raise SessionError(
            f"{first.session.id} is no fork and has one branch; name another session to compare with"
        )
    if as_json:
        print_json(_as_json(Alignment(*split_runs(*scenes))))
    else:
        _print_text(*scenes, full=full)


def _open(spec: str, home: Path, agent: str | None) -> Scene:
    session = open_session(spec, home)
    session.load_all()
    return open_scene(session, agent)


def _as_json(alignment: Alignment) -> Json:
    (left, right), first = alignment.sides, alignment.first_difference
    return {
        "shared_turns": left.shared,
        "left": _side_json(left),
        "right": _side_json(right),
        "first_difference": first
        and {
            "kind": first.difference,
            "left": _part_json(left, first.left),
            "right": _part_json(right, first.right),
        },
    }


def _side_json(side: Side) -> Json:
    return {
        "session_id": side.scene.session.id,
        "branch": side.view.branch.name,
        "turns": [*map(side.view.ordinal, side.turns)],
        "usage": side.usage.to_json(),
        "money": money_json(side.money),
        "files": side.changes().paths,
        "duration_ms": side.duration,
    }


def _part_json(side: Side, each: Part | None) -> Json | None:
    if each is None:
        return None
    turn = each.turn if isinstance(each, TurnEnding) else turn_of(each)
    return {"turn": turn and side.view.ordinal(turn), "line": int(each.line)}


def _print_text(left: Scene, right: Scene, *, full: bool) -> None:
    from vis.features.compare.comparison import Comparison, Line, differs
    from vis.render.row import Row, fit

    comparison, width = Comparison(left, right), terminal_width() or _PIPED_WIDTH

    def rows(lines: Iterable[Line]) -> Iterator[Row]:
        return (comparison.row(line, width) for line in lines)

    def print_fitted(rows: Iterable[Row]) -> None:
        print_lines(fit(row, width) for row in rows)

    print_fitted([comparison.heading(width)])
    if not full:
        print_fitted(rows(comparison.summary_lines()))
        print_rows(rows(comparison.turn_lines(comparison.alignment.turns)))
        return
    for line in comparison.lines(unfolded=True):
        print_fitted(rows([line]))
        if differs(line):
            print_blocks(comparison.detail(line).blocks, 4)
