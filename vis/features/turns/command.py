"""`kimi-vis show`: the turn tree as text, Markdown or JSON."""

import re
from collections.abc import Iterator, Sequence
from pathlib import Path

import click

from transcript.history.nodes import Item
from transcript.stream.grades import Grade
from transcript.stream.pagination import TURN_CURSOR, PageQuery
from vis.disk.errors import SessionError
from vis.kit import options
from vis.kit.opening import open_scene, open_session
from vis.kit.output import print_blocks, print_rows, stream_json, write
from vis.session.pages import lazy_page
from vis.session.scene import Scene


def _turn_cursor(ctx: click.Context, param: click.Parameter, value: str | None) -> str | None:
    if value is not None and not re.fullmatch(TURN_CURSOR, value):
        raise click.BadParameter(f"{value} is not a turn such as t4")
    return value


@click.command("show", short_help="Print the turn tree.")
@options.session
@options.agent
@options.branch
@options.at
@click.option("--turn", "turns", type=options.parse_turns, metavar="N|A..B", help="Only these turns.")
@click.option("--full", is_flag=True, help="Print each body below its row.")
@click.option("--markdown", is_flag=True, help="Print a Markdown document.")
@click.option("--conversation", is_flag=True, help="Print prompts and replies whole, with calls summed up.")
@click.option(
    "--grade", type=click.Choice(["turn", "block"]), default="block", help="`turn` leaves steps out."
)
@click.option("--page-size", type=click.IntRange(1), metavar="N", help="Only this many turns.")
@click.option(
    "--before-turn", metavar="TURN", callback=_turn_cursor, help="The newest turns before this one."
)
@click.option("--after-turn", metavar="TURN", callback=_turn_cursor, help="The oldest turns after this one.")
@options.as_json
@options.home
def command(
    spec: str,
    home: Path,
    agent: str | None = None,
    branch: str | None = None,
    at: str | None = None,
    as_json: bool = False,
    turns: tuple[int, int] | None = None,
    full: bool = False,
    markdown: bool = False,
    conversation: bool = False,
    grade: Grade = "block",
    page_size: int | None = None,
    before_turn: str | None = None,
    after_turn: str | None = None,
) -> None:
    """Print one agent's turns, steps and calls."""
    if before_turn and after_turn:
        raise click.UsageError("give --before-turn or --after-turn, not both")
    if turns and (page_size or before_turn or after_turn):
        raise click.UsageError("--turn does not go with --page-size, --before-turn or --after-turn")
    if markdown and as_json:
        raise click.UsageError("give --markdown or --json, not both")
    if conversation and (markdown or as_json or grade == "turn"):
        raise click.UsageError("--conversation does not go with --markdown, --json or --grade turn")
    session = open_session(spec, home, assume_running=not as_json)
    scene = open_scene(session, agent, branch, at)
    query = _page_of(scene, *turns) if turns else PageQuery(page_size, before_turn, after_turn)
    if as_json:
        stream_json(lazy_page(session, scene, query, grade))
    else:
        session.load_all()  # for the tokens of the session, and of each turn's subagents
        _print_text(scene, query, grade, full=full, markdown=markdown, conversation=conversation)


def _page_of(scene: Scene, first: int, last: int) -> PageQuery:
    view = scene.view
    numbers = [number for number in map(view.ordinal, view.turns) if first <= number <= last]
    if not numbers:
        has = f"{view.name(view.turns[0])} to {view.name(view.turns[-1])}" if view.turns else "none"
        raise SessionError(f"{scene.agent_id} has no such turns on branch {view.branch.name}; it has {has}")
    return PageQuery(len(numbers), before_turn=f"t{max(numbers) + 1}")


def _print_text(
    scene: Scene, query: PageQuery, grade: Grade, *, full: bool, markdown: bool, conversation: bool
) -> None:
    from transcript.history.outline import Entry, is_top_level, unfolded
    from transcript.stream.entities import page_items
    from vis.entries.entry_details import entry_body
    from vis.entries.entry_rows import entry_row
    from vis.entries.markdown import markdown_document
    from vis.entries.status import heading_rows
    from vis.render.row import Row, muted

    view = scene.view
    items, has_more = page_items(view, query)

    def entries(some: Sequence[Item]) -> Iterator[Entry]:
        return (
            unfolded(view, some) if grade != "turn" else (each for each in some if is_top_level(view, each))
        )

    if markdown:
        write(piece.encode() for piece in markdown_document(scene, entries(items), full=full))
        return
    print_rows([*heading_rows(scene), Row([] if items else [muted("no turns")])])
    if conversation:
        from vis.features.turns.typesetting import print_conversation

        print_conversation(scene, items, full=full)
    elif full:
        for entry in entries(items):
            print_rows([row := entry_row(scene, entry)])
            if blocks := entry_body(scene, entry):
                print_blocks(blocks, row.indent + 4)
    else:
        print_rows(entry_row(scene, entry) for entry in entries(items))
    if has_more:
        print_rows([Row([muted(f"({'newer' if query.after_turn else 'older'} turns are not shown)")])])
