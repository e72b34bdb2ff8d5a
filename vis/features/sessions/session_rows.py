"""The rows of `list`, and the cells that the monitor shares with it."""

from functools import partial

from vis.disk.home import SHORT_ID_LENGTH, short_id
from vis.disk.liveness import State
from vis.disk.recorded_paths import last_part
from vis.disk.summaries import SessionSummary
from vis.render import figures
from vis.render.row import BAD, BRANCH, LIVE, MUTED, WARN, Row, Span, muted, shortened, spans_width
from vis.render.table import Column, Table
from vis.render.unmarked import unmarked

STATE_WIDTH = 12
MIN_TITLE_WIDTH = 10
_MAX_TITLE = 300
_WIDE = 90
_AGE_UNITS = ((365 * 86_400_000, "y"), (86_400_000, "d"), (3_600_000, "h"), (60_000, "m"))
_STATES = {
    State.NEEDS_YOU: ("? needs you", f"bold {WARN}"),
    State.WORKING: ("● working", LIVE),
    State.IDLE: ("○ idle", ""),
    State.FAILED: ("✗ failed", BAD),
    State.STOPPED: ("■ stopped", WARN),
    State.CLOSED: ("  closed", MUTED),
    State.UNKNOWN: ("◌ unknown", WARN),
    None: ("  …", MUTED),
}


def list_table(now: int, width: int) -> Table[SessionSummary]:
    right = partial(Column[SessionSummary], align_right=True)
    columns: list[Column[SessionSummary]] = [
        Column("  state", STATE_WIDTH, lambda each: state_span(each.state, each)),
        Column("title", MIN_TITLE_WIDTH, lambda each: partial(title_cell, each), grows=True),
        Column("folder", width // 8, lambda each: muted(last_part(each.cwd)), shown_from=_WIDE),
        right("agents", 6, lambda each: muted(f"{each.agent_count:,}"), shown_from=_WIDE),
        right("size", 7, lambda each: muted(figures.size(each.size)), shown_from=_WIDE),
        right("age", 4, lambda each: muted(age(each.updated_at, now))),
        Column("id", SHORT_ID_LENGTH, lambda each: muted(short_id(each.id))),
    ]
    return Table(columns, width)


def piped_row(summary: SessionSummary, state: State, now: int) -> Row:
    """Return a session's row for a pipe: nothing is cut, the id comes first, and the state is one word."""
    numbers = f"{age(summary.updated_at, now):>4} {figures.size(summary.size):>7} {summary.agent_count:>3,}"
    start = f"{summary.id} {state + _guess_mark(summary):<10} {numbers}  {summary.cwd or '-'}  "
    return Row([start, _title(summary), *_remarks(summary)])


def state_span(state: State | None, summary: SessionSummary | None) -> tuple[str, str]:
    words, style = _STATES[state]
    return words + (_guess_mark(summary) if state and summary else ""), style


def title_cell(summary: SessionSummary, width: int, style: str = "") -> list[Span]:
    """Return the title and the remarks. If both do not fit, the title is cut first."""
    remarks, (title, own_style) = _remarks(summary), _title(summary)
    room = max(width - 1 - spans_width(remarks), MIN_TITLE_WIDTH)
    return [(shortened(title, room), own_style or style), *remarks]


def age(time: int, now: int) -> str:
    return next((f"{(now - time) // unit}{name}" for unit, name in _AGE_UNITS if now - time >= unit), "now")


def _title(summary: SessionSummary) -> tuple[str, str]:
    return (unmarked(summary.title[:_MAX_TITLE]), "") if summary.title else muted("(no title)")


def _remarks(summary: SessionSummary) -> list[Span]:
    return [
        (f"  ⚠ {remark}", BAD) if remark == summary.health.value else (f"  {remark}", BRANCH)
        for remark in summary.remarks
    ]


def _guess_mark(summary: SessionSummary) -> str:
    return "?" if summary.running and summary.guessed else ""
