"""The monitor's table: a row for each session, with as many columns as there is room for."""

from collections.abc import Sequence
from functools import cache
from typing import NamedTuple

from rich.cells import cell_len

from transcript.history.outcomes.activity import activity_of
from vis.disk.home import SHORT_ID_LENGTH, short_id
from vis.disk.liveness import State
from vis.disk.locate import MAIN
from vis.disk.recorded_paths import last_part
from vis.features.sessions.cards import Card
from vis.features.sessions.session_rows import STATE_WIDTH, age, remarks, state_span, title_span
from vis.features.sessions.tallies import Tally
from vis.render import figures
from vis.render.row import BAD, BRANCH, NAME, WARN, Row, Span, muted, shortened, spans_width, state_mark
from vis.session.following.status import SessionStatus

_MAX_DEPTH = 4
_MAX_TEXT = 300
_LEAST_TITLE = 10
_FIGURES = ("for", "turns", "tokens", "problems", "size", "agents")
_SORTED_BY = {"largest": "size", "most agents": "agents"}


class BoardLine(NamedTuple):
    """All that a row shows, so that an unchanged one need not be drawn again."""

    card: Card
    tally: Tally | None
    doing: Sequence[Span]
    since: str
    is_marked: bool


def line_of(
    card: Card, standing: SessionStatus | None, tally: Tally | None, now: int, *, is_marked: bool
) -> BoardLine:
    activity = activity_of(standing.scene.view) if standing and card.is_running else None
    if standing is None or activity is None:
        return BoardLine(card, tally, [], age(card.entry.updated_at, now), is_marked)
    view, agent_id, (what, particulars) = standing.scene.view, standing.scene.agent_id, activity.words
    since = activity.since or card.entry.updated_at
    waited = figures.elapsed(now - since) if now - since < 60_000 else age(since, now)
    doing: list[Span] = []
    if activity.kind != "idle":
        agents = "" if agent_id == MAIN and not standing.others else agent_id
        doing = [(agents and f"{agents}{f' +{standing.others}' * bool(standing.others)} ", NAME)]
        style = WARN if activity.interaction or activity.retry else ""
        doing += [(what.removeprefix("waiting for "), style), muted(f" {particulars[:_MAX_TEXT]}")]
    elif standing.state is State.FAILED and view.last_turn and (error := view.turn_error(view.last_turn)):
        doing = [(error[:_MAX_TEXT], BAD)]
    elif tasks := view.running_tasks:
        doing = [f"{figures.count(len(tasks), 'task')} running"]
    return BoardLine(card, tally, doing, waited, is_marked)


def heading_row(width: int, order: str) -> Row:
    columns = _columns(width, order)
    names = {"state": "  state", "doing": "now" if "prompt" in columns else "now, or last prompt"}
    names |= {"prompt": "last prompt", "problems": "problems" if columns["problems"] > 7 else "⚠"}
    return _row({name: [muted(names.get(name, name))] for name in columns}, columns)


def board_row(line: BoardLine, width: int, order: str) -> Row:
    card, tally, columns = line.card, line.tally, _columns(width, order)
    entry, summary = card.entry, card.summary
    prompt = [muted(((summary and summary.last_prompt) or "")[:_MAX_TEXT])]
    cells: dict[str, Sequence[Span]] = {
        "state": [state_span(card.state, summary)],
        "title": _title(line, columns["title"]),
        "folder": [muted("(here)" if card.is_here else last_part(summary and summary.cwd))],
        "doing": line.doing or ([] if "prompt" in columns else prompt),
        "prompt": prompt,
        "for": [line.since if card.is_running else muted(line.since)],
        "id": [muted(short_id(entry.id))],
        "size": [muted(figures.size(entry.size))],
        "agents": [muted(f"{summary.agent_count:,}" if summary else "")],
    }
    if tally:
        cells["turns"] = [muted(f"{tally.turns:,} "), state_mark(tally.outcome)]
        cells["tokens"] = [muted(figures.spent(tally.tokens))]
        marks = (("error", "✗", BAD), ("warning", "⚠", WARN))
        found = [(f" {mark} {n:,}", style) for name, mark, style in marks if (n := tally.problems.get(name))]
        cells["problems"] = found if spans_width(found) <= columns["problems"] else found[:1]
    return _row(cells, columns)


@cache
def _columns(width: int, order: str) -> dict[str, int]:
    """The widths, in order. The text columns share what the others leave."""
    columns = {"state": STATE_WIDTH, "title": 0, "folder": 14, "doing": 0, "for": 4, "prompt": 0}
    columns |= {"turns": 6, "tokens": 6, "problems": 9 if width >= 110 else 5}
    columns |= {_SORTED_BY.get(order, "id"): SHORT_ID_LENGTH}
    needs = {"prompt": 165, "id": 125, "folder": 105, "turns": 90, "tokens": 70}
    columns = {name: room for name, room in columns.items() if width >= needs.get(name, 0)}
    texts = [name for name, room in columns.items() if not room]
    left = max(width - sum(columns.values()) - len(columns) + 1, 8 * len(texts))
    return columns | {name: (left + index) // len(texts) for index, name in enumerate(texts)}


def _row(cells: dict[str, Sequence[Span]], columns: dict[str, int]) -> Row:
    spans: list[Span] = []
    for name, room in columns.items():
        cell = _cut(cells.get(name, ()), room - (name in ("title", "doing", "prompt")))
        gap = " " * (room - spans_width(cell))
        spans += [gap, *cell, " "] if name in _FIGURES else [*cell, gap, " "]
    return Row(spans[:-1])


def _cut(spans: Sequence[Span], room: int) -> list[tuple[str, str]]:
    kept = []
    for span in spans:
        text, style = (span, "") if isinstance(span, str) else span
        kept.append((text := shortened(text, room), style))
        room -= cell_len(text)
    return kept


def _title(line: BoardLine, room: int) -> list[Span]:
    """The remarks are kept where room is short, and the title gives way."""
    card, summary = line.card, line.card.summary
    if summary is None:
        return []
    lead = "= " * line.is_marked + ("  " * (min(card.depth, _MAX_DEPTH) - 1) + "└ ") * bool(card.depth)
    said = remarks(summary._replace(forked_from=None) if card.depth else summary)
    text, style = title_span(summary)
    text = shortened(text, max(room - 1 - len(lead) - spans_width(said), _LEAST_TITLE))
    return [(lead, BRANCH), (text, style or "bold" * card.is_running), *said]
