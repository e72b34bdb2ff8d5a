"""Sessions as the rows of a table, and one as a preview."""

import re

from rich.cells import cell_len, set_cell_size

from vis.disk.home import SHORT_ID_LENGTH, short_id
from vis.disk.summaries import Health, SessionEntry, SessionSummary
from vis.render import figures
from vis.render.blocks import Block, Detail, Facts, titled
from vis.render.row import BAD, BRANCH, LIVE, WARN, Row, Span, muted, shortened

_MAX_TITLE = 300
_MAX_PREVIEW = 1500
_ROOMY = 76
_AGE_UNITS = ((365 * 86_400_000, "y"), (86_400_000, "d"), (3_600_000, "h"), (60_000, "m"))


def heading_row(width: int) -> Row:
    return Row([muted("  title")], [muted(_columns(width, "folder", "agents", "size", "age", "id"))])


def session_row(summary: SessionSummary, now: int, width: int, *, is_here: bool = False) -> Row:
    """A session's row. The remarks are kept where room is short, and the title gives way."""
    folder = "(here)" if is_here else re.split(r"[/\\]", (summary.cwd or "").rstrip("/\\"))[-1]
    columns = _columns(width, folder, *_figures(summary, now), short_id(summary.id))
    remarks = _remarks(summary)
    room = max(width - cell_len(columns) - 4 - sum(len(text) for text, _ in remarks), 12)
    title = _title(summary)
    return Row([_mark(summary), (shortened(title[0], room), title[1]), *remarks], [muted(columns)])


def unread_row(entry: SessionEntry, now: int, width: int) -> Row:
    columns = _columns(
        width, "", "", figures.size(entry.size), _age(entry.updated_at, now), short_id(entry.id)
    )
    return Row([muted("  …")], [muted(columns)])


def piped_row(summary: SessionSummary, now: int) -> Row:
    """A session's row for a pipe: nothing is cut, and the id comes first."""
    agents, size, age = _figures(summary, now)
    figured = f"{age:>4} {size:>7} {agents:>3}  {summary.cwd or '-'}  "
    return Row([f"{summary.id} ", _mark(summary), figured, _title(summary), *_remarks(summary)])


def session_preview(summary: SessionSummary, first_prompt: str, last_reply: str) -> Detail:
    running = (
        "probably: its last record is fresh, but no process can be checked" if summary.guessed else "yes"
    )
    facts: list[tuple[str, Span]] = [
        ("running", (running if summary.running else "", LIVE)),
        ("health", ("" if summary.health is Health.OK else summary.health.value, BAD)),
        ("folder", summary.cwd or ""),
        ("started", figures.clock(summary.created_at or 0, date=True)),
        ("updated", figures.clock(summary.updated_at, date=True)),
        ("fork of", summary.forked_from or ""),
        ("imported", summary.imported_from or ""),
    ]
    last_prompt = summary.last_prompt or ""
    texts = {
        "last prompt": last_prompt,
        "last reply": last_reply,
        "first prompt": "" if first_prompt == last_prompt else first_prompt,
    }
    blocks: list[Block] = [Facts(facts)]
    for heading, text in texts.items():
        blocks += titled(heading, text[:_MAX_PREVIEW] + "…" * (len(text) > _MAX_PREVIEW))
    return Detail(summary.title or "", blocks, summary.id)


def _columns(width: int, folder: str, agents: str, size: str, age: str, session_id: str) -> str:
    if width < _ROOMY:
        return f"{size:>7} {age:>4}"
    room = width // 8
    folder = set_cell_size(shortened(folder, room), room)
    return f"{folder} {agents:>6} {size:>7} {age:>4}  {session_id:<{SHORT_ID_LENGTH}}"


def _figures(summary: SessionSummary, now: int) -> tuple[str, str, str]:
    return f"{summary.agent_count:,}", figures.size(summary.size), _age(summary.updated_at, now)


def _age(time: int, now: int) -> str:
    return next((f"{(now - time) // unit}{name}" for unit, name in _AGE_UNITS if now - time >= unit), "now")


def _mark(summary: SessionSummary) -> Span:
    if not summary.running:
        return "  "
    return ("? ", WARN) if summary.guessed else ("● ", LIVE)


def _title(summary: SessionSummary) -> tuple[str, str]:
    return (summary.title[:_MAX_TITLE], "") if summary.title else muted("(no title)")


def _remarks(summary: SessionSummary) -> list[tuple[str, str]]:
    return [
        (f"  ⚠ {remark}", BAD) if remark == summary.health.value else (f"  {remark}", BRANCH)
        for remark in summary.remarks
    ]
