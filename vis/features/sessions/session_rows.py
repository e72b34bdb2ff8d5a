"""Sessions as the rows of `list`, and the cells that the monitor's rows have too."""

from rich.cells import cell_len, set_cell_size

from vis.disk.home import SHORT_ID_LENGTH, short_id
from vis.disk.liveness import State
from vis.disk.recorded_paths import last_part
from vis.disk.summaries import SessionSummary
from vis.render import figures
from vis.render.row import BAD, BRANCH, LIVE, MUTED, WARN, Row, muted, shortened, spans_width
from vis.render.unmarked import unmarked

STATE_WIDTH = 12
_MAX_TITLE = 300
_ROOMY = 90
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


def heading_row(width: int) -> Row:
    columns = _columns(width, "folder", "agents", "size", "age", "id")
    return Row([muted(f"{'  state':<{STATE_WIDTH}} title")], [muted(columns)])


def session_row(summary: SessionSummary, state: State, now: int, width: int) -> Row:
    """The remarks are kept where room is short, and the title gives way."""
    columns = _columns(width, last_part(summary.cwd), *_figures(summary, now), short_id(summary.id))
    said, (title, style) = remarks(summary), title_span(summary)
    room = max(width - cell_len(columns) - STATE_WIDTH - 3 - spans_width(said), 12)
    return Row([state_span(state, summary), " ", (shortened(title, room), style), *said], [muted(columns)])


def piped_row(summary: SessionSummary, state: State, now: int) -> Row:
    """A session's row for a pipe: nothing is cut, the id comes first, and the state is one word."""
    agents, size, since = _figures(summary, now)
    figured = f"{state + _doubt(summary):<10} {since:>4} {size:>7} {agents:>3}  {summary.cwd or '-'}  "
    return Row([f"{summary.id} ", figured, title_span(summary), *remarks(summary)])


def state_span(state: State | None, summary: SessionSummary | None) -> tuple[str, str]:
    words, style = _STATES[state]
    return f"{words + (_doubt(summary) if state and summary else ''):<{STATE_WIDTH}}", style


def title_span(summary: SessionSummary) -> tuple[str, str]:
    return (unmarked(summary.title[:_MAX_TITLE]), "") if summary.title else muted("(no title)")


def remarks(summary: SessionSummary) -> list[tuple[str, str]]:
    return [
        (f"  ⚠ {remark}", BAD) if remark == summary.health.value else (f"  {remark}", BRANCH)
        for remark in summary.remarks
    ]


def age(time: int, now: int) -> str:
    return next((f"{(now - time) // unit}{name}" for unit, name in _AGE_UNITS if now - time >= unit), "now")


def _doubt(summary: SessionSummary) -> str:
    return "?" * (summary.running and summary.guessed)


def _columns(width: int, folder: str, agents: str, size: str, since: str, session_id: str) -> str:
    if width < _ROOMY:
        return f"{since:>4}  {session_id:<{SHORT_ID_LENGTH}}"
    room = width // 8
    folder = set_cell_size(shortened(folder, room), room)
    return f"{folder} {agents:>6} {size:>7} {since:>4}  {session_id:<{SHORT_ID_LENGTH}}"


def _figures(summary: SessionSummary, now: int) -> tuple[str, str, str]:
    return f"{summary.agent_count:,}", figures.size(summary.size), age(summary.updated_at, now)
