"""The columns of the monitor. To add one, add an entry in `monitor_table`."""

from collections.abc import Callable
from functools import partial

from transcript.history.outcomes.activity import activity_of
from vis.disk.home import SHORT_ID_LENGTH, short_id
from vis.disk.locate import MAIN
from vis.disk.recorded_paths import last_part
from vis.features.sessions.cards import Card
from vis.features.sessions.session_rows import MIN_TITLE_WIDTH, STATE_WIDTH, age, state_span, title_cell
from vis.features.sessions.totals import SessionTotals, TotalsCache
from vis.render import figures
from vis.render.row import BAD, BRANCH, NAME, WARN, Span, muted, spans_width, state_mark
from vis.render.table import Column, Content, Table

_MAX_DEPTH = 4
_MAX_TEXT = 300
_PROMPT_FROM = 165
"""From this width on, the last prompt has its own column."""
MARKS = [
    ("★", "Its work has ended since you last opened it"),
    ("⚑ 2", "Findings of Review"),
    ("✗ 1 ⚠ 2", "Problems: errors and warnings"),
    ("└", "A fork of the session above"),
    ("working?", "A guess: no process can be checked"),
]


def monitor_table(width: int, order: str, totals: TotalsCache, now: int, marked: Card | None) -> Table[Card]:
    def counted(cell: Callable[[SessionTotals], Content]) -> Callable[[Card], Content]:
        return lambda card: cell(known) if (known := totals.of(card)) else ""

    def doing(card: Card) -> list[Span]:
        return _last_words(card, len(totals.findings(card)), width) or _activity(card)

    text = partial(Column[Card], width=MIN_TITLE_WIDTH, grows=True)
    right = partial(Column[Card], align_right=True)
    problems_name, problems_width = ("problems", 9) if width >= 110 else ("⚠", 5)
    sorted_column = {
        "largest": right("size", SHORT_ID_LENGTH, lambda card: muted(figures.size(card.entry.size))),
        "most agents": right("agents", SHORT_ID_LENGTH, _agents),
    }.get(order)
    columns: list[Column[Card]] = [
        Column("  state", STATE_WIDTH, _state),
        text("title", cell=lambda card: partial(_title, card, marked)),
        Column("folder", 14, _folder, shown_from=105),
        text("now", cell=doing)
        if width >= _PROMPT_FROM
        else text("now, or last prompt", cell=lambda card: doing(card) or _prompt(card)),
        right("for", 4, partial(_elapsed, now)),
        text("last prompt", cell=_prompt, shown_from=_PROMPT_FROM),
        right("turns", 6, counted(_turns), shown_from=90),
        right("tokens", 6, counted(_tokens), shown_from=70),
        right(problems_name, problems_width, counted(_problems)),
        sorted_column
        or Column("id", SHORT_ID_LENGTH, lambda card: muted(short_id(card.entry.id)), shown_from=125),
    ]
    return Table(columns, width)


def _state(card: Card) -> Span:
    words, style = state_span(card.state, card.summary)
    if not card.is_new:
        return words, style
    return f"★{words[1:]}", f"bold {style if style in (BAD, WARN) else NAME}"


def _last_words(card: Card, findings: int, width: int) -> list[Span]:
    """Return how the work ended: the number of Review's findings, and the end of the last reply."""
    if (end := card.end) is None or not end.line:
        return []
    remark = "to review " if width >= _PROMPT_FROM else ""
    lead: list[Span] = [(f"⚑ {findings:,} {remark}", WARN)] if findings else []
    if end.outcome in ("failed", "interrupted"):
        return [*lead, (end.message[:_MAX_TEXT], BAD)]
    if end.outcome == "blocked":
        lead = [*lead, ("goal blocked ", WARN)]
    words = f"“{end.last_words}”" if end.last_words else end.message
    return [*lead, words if card.is_new else muted(words)]


def _title(card: Card, marked: Card | None, width: int) -> list[Span]:
    if (summary := card.summary) is None:
        return []
    lead = "= " if marked and marked.entry.path == card.entry.path else ""
    if card.depth:  # its place below its parent already shows that it is a fork
        lead += "  " * (min(card.depth, _MAX_DEPTH) - 1) + "└ "
        summary = summary._replace(forked_from=None)
    return [
        (lead, BRANCH),
        *title_cell(summary, width - len(lead), "bold" if card.is_running or card.is_new else ""),
    ]


def _folder(card: Card) -> Span:
    return muted("(here)" if card.is_here else last_part(card.summary and card.summary.cwd))


def _prompt(card: Card) -> Span:
    return muted(((card.summary and card.summary.last_prompt) or "")[:_MAX_TEXT])


def _agents(card: Card) -> Span:
    return muted(f"{card.summary.agent_count:,}" if card.summary else "")


def _activity(card: Card) -> list[Span]:
    """Return what a running session is doing now."""
    if (status := card.status) is None or not card.is_running:
        return []
    view, agent_id = status.scene.view, status.scene.agent_id
    if (activity := activity_of(view)).kind != "idle":
        what, details = activity.words
        agents = (
            f"{agent_id} +{status.others} " if status.others else "" if agent_id == MAIN else f"{agent_id} "
        )
        style = WARN if activity.interaction or activity.retry else ""
        return [(agents, NAME), (what.removeprefix("waiting for "), style), muted(f" {details[:_MAX_TEXT]}")]
    return [f"{figures.count(len(view.running_tasks), 'task')} running"] if view.running_tasks else []


def _elapsed(now: int, card: Card) -> Span:
    """Return how long the session has been in its current state."""
    since = card.entry.updated_at
    if not card.is_running:
        return muted(age(since, now))
    if card.status is None:
        return age(since, now)
    since = activity_of(card.status.scene.view).since or since
    return figures.elapsed(now - since) if now - since < 60_000 else age(since, now)


def _turns(totals: SessionTotals) -> Content:
    return [muted(f"{totals.turns:,} "), state_mark(totals.outcome)]


def _tokens(totals: SessionTotals) -> Content:
    return muted(figures.spent(totals.tokens))


def _problems(totals: SessionTotals) -> Content:
    marks = (("error", "✗", BAD), ("warning", "⚠", WARN))
    found: list[Span] = [
        (f" {mark} {n:,}", style) for name, mark, style in marks if (n := totals.problems.get(name))
    ]
    return lambda width: found if spans_width(found) <= width else found[:1]
