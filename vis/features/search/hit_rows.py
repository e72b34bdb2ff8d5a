"""The row of a hit, with the call that contains it and the prompt that led to it."""

from collections.abc import Iterator
from contextlib import suppress

from rich.cells import cell_len

from transcript.history.nodes import DELEGATING_TOOLS, Turn
from transcript.history.outline import call_on_line
from transcript.history.runs import asking_line
from transcript.wire.texts import PLAN, REPLY, THINKING
from vis.disk.errors import SessionError
from vis.disk.locate import session_at
from vis.disk.recorded_paths import last_part
from vis.disk.state import read_state
from vis.disk.summaries import scan
from vis.entries.entry_rows import call_head, call_row
from vis.features.search.query import MAX_LINES, Match
from vis.features.search.run import Hit
from vis.render import figures
from vis.render.blocks import span_text
from vis.render.row import BRANCH, MUTED, NAME, WARN, Row, Span, muted, shortened
from vis.render.unmarked import unmarked
from vis.session.scene import Scene, SessionFacts

_FOUND = f"bold underline {WARN}"
_WRITTEN_IN_MARKDOWN = (REPLY, THINKING, PLAN, "prompt", "summary")
_KIND_WIDTH = 13
_WIDEST_SOURCE = 44


def match_spans(match: Match, lead: int | None = None) -> list[Span]:
    """An excerpt, with at most `lead` characters before the match so that a narrow row keeps it."""
    text, start, stop = match.excerpt, match.start, match.stop
    before = text[:start] if lead is None or start <= lead else "…" + text[start - lead + 1 : start]
    return [before, (text[start:stop], _FOUND), text[stop:]]


def date_and_folder(path: str) -> tuple[str, str]:
    """Return the day on which a session was last active, and the name of its working directory."""
    with suppress(SessionError, OSError):  # it has just been deleted
        for entry in scan([path]):
            return figures.clock(entry.updated_at, date=True)[:10], last_part(
                read_state(session_at(path)).cwd
            )
    return "", ""


def more_lines(hit: Hit) -> str:
    if hit.lines == 1:
        return ""
    return f"{MAX_LINES}+ lines" if hit.lines >= MAX_LINES else figures.count(hit.lines, "line")


def row_of_call(session: SessionFacts, hit: Hit) -> Row | None:
    """The row of the call whose arguments or result have the hit."""
    scene = session.agents[hit.agent_id].scene
    if scene is None or hit.line is None or hit.kind in (REPLY, THINKING):
        return None
    call = call_on_line(scene.view, hit.line)
    return call_row(scene, call)._replace(indent=0) if call else None


def prompts_behind(session: SessionFacts, hit: Hit) -> Iterator[tuple[Scene, Turn]]:
    """For a hit in a subagent: its turn, the turn that asked for that, and so on up to the user's."""
    scene, line = session.agents[hit.agent_id].scene, hit.line
    for _ in session.agents if session.parent(hit.agent_id) else ():  # damaged state can have a cycle
        if not scene or not line or not (turn := scene.tree.turn_at(line)):
            return
        yield scene, turn
        parent = session.parent(scene.agent_id)
        above = parent.scene if parent else None
        line = asking_line(above.runs.get(scene.agent_id, []), scene.tree, line) if above else None
        scene = above


def hit_row(session: SessionFacts | None, hit: Hit, width: int | None, agent_width: int) -> Row:
    """Build a hit's row.

    An `agent_width` of 0 omits the agent. Without a `session`, call and prompt are omitted.
    """
    agent = f"{hit.agent_id:<{agent_width}} " if agent_width else ""
    room = _WIDEST_SOURCE if width is None else max(min(width // 4, _WIDEST_SOURCE), _KIND_WIDTH)
    room = room if session or width is None else _KIND_WIDTH
    call = row_of_call(session, hit) if session else None
    source = _call_spans(call, room) if call else [muted(hit.kind)]
    padding = " " * ((_KIND_WIDTH if width is None else room) - cell_len("".join(map(span_text, source))))
    excerpt = match_spans(hit.match, None if width is None else max((width - room) // 5, 6))
    is_answer = call is not None and call_head(call).name in DELEGATING_TOOLS
    if is_answer or hit.kind in _WRITTEN_IN_MARKDOWN:  # an excerpt can cut a pair of Markdown marks in half
        excerpt[::2] = [span_text(each).replace("**", "").replace("`", "") for each in excerpt[::2]]
    right: list[Span] = [("undone" if hit.undone else "", BRANCH)]
    outcomes = (each for each in (call.right if call else ()) if not isinstance(each, str))
    right += [(shortened(text, room), style) for text, style in outcomes if style != MUTED]
    for scene, turn in list(prompts_behind(session, hit))[-1:] if session else ():
        right.append(muted(shortened(f"for {scene.view.name(turn)} {unmarked(turn.label)}", room)))
    left = [(agent, NAME), muted(f"{hit.turn_id or '':<4} "), *source, f"{padding} ", *excerpt]
    return Row(left, [*right, muted(more_lines(hit))])


def _call_spans(call: Row, room: int) -> list[Span]:
    mark, name, subject = call_head(call)
    name = shortened(f" {name} ", room - 1)
    room -= 1 + cell_len(name)
    if cell_len(subject) > room and " " not in subject:
        subject = subject.rpartition("/")[2]
    return [mark, (name, "bold"), muted(shortened(subject, room))]
