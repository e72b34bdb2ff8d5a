"""The row of a problem, for the app and for `check`."""

from collections.abc import Sequence

from vis.disk.locate import MAIN
from vis.features.problems.finder import ProblemGroup, step_name
from vis.features.problems.model import Problem
from vis.features.problems.prices import Price
from vis.render import figures
from vis.render.row import BAD, BRANCH, GOOD, MUTED, NAME, WARN, Row, Span, muted
from vis.render.sanitise import one_line
from vis.render.table import FigureColumn, figure_row
from vis.session.scene import Scene

SEVERITY_MARKS = {"error": ("✗", BAD), "warning": ("⚠", WARN), "info": ("·", MUTED)}
_NOUNS = {"error": "error", "warning": "warning", "info": "note"}
_ROOM_FOR_SPLIT = 150
_ROOM_FOR_LINE = 130
_ROOM_FOR_PRICES = 100
"""In narrower rows, a cost below the warning threshold is left out to keep room for the reason."""
_FIXED_WIDTH = 40
"""The approximate width of the title and the place."""
COLUMNS = (
    FigureColumn("step", 8),
    FigureColumn("cached", 6, _ROOM_FOR_SPLIT),
    FigureColumn("tokens", 6, _ROOM_FOR_PRICES),
    FigureColumn("time", 6, _ROOM_FOR_PRICES),
    FigureColumn("line", 7, _ROOM_FOR_LINE),
)


def group_row(scene: Scene, group: ProblemGroup, width: int | None, *, with_reason: bool = True) -> Row:
    """The printed row of a problem."""
    head = group.head
    is_narrow = width is not None and width < _ROOM_FOR_PRICES
    price = "" if is_narrow and group.price.weight < 1 else _price_words(group.price, width)
    where = place_words(scene, head) if group.agents == 1 else f"{group.agents:,} agents"
    shows_line = head.line and not (where and width and width < _ROOM_FOR_LINE and head.undoable)
    line = muted(f"line {head.line}" if shows_line else "")
    left = _description(group, width, _FIXED_WIDTH + len(price), with_reason=with_reason)
    return Row(left, [_undone(group), (where, NAME), (_outcome(head), GOOD), muted(price), line])


def listed_row(scene: Scene, group: ProblemGroup, width: int, lead: Span, *, is_repeat: bool) -> Row:
    """The row of a problem in the panel. A repeat has only its reason after `lead`."""
    head, (usage, ms) = group.head, group.price
    step = step_name(scene, head) if group.agents == 1 else ""
    agent = f"{group.agents:,} agents" if group.agents > 1 else "" if head.agent_id == MAIN else head.agent_id
    shows_line = head.line and width < _ROOM_FOR_LINE and not (step and head.undoable) and group.agents == 1
    notes = [
        _undone(group),
        (agent, NAME),
        (_outcome(head), GOOD),
        muted(f"line {head.line}" if shows_line else ""),
    ]
    taken = _FIXED_WIDTH + sum(each.width + 1 for each in COLUMNS[1:] if width >= each.shown_from)
    left = [reason_span(head)] if is_repeat else _description(group, width, taken)
    cells = [
        (step, NAME),
        muted(figures.tokens(usage.cache_read) if usage.total else ""),
        muted(figures.spent(usage) if usage.total else ""),
        muted(figures.duration(ms) if ms else ""),
        muted(str(head.line or "")),
    ]
    return figure_row(COLUMNS, Row([lead, *left], notes), cells, width)


def _description(
    group: ProblemGroup, width: int | None, taken: int, *, with_reason: bool = True
) -> list[Span]:
    """The title, subject and reason. The subject is cut so that the reason stays in sight."""
    head, count = group.head, len(group.problems)
    glyph, style = SEVERITY_MARKS[head.severity]
    subject, reason = one_line(head.finding.subject), one_line(head.finding.reason)
    taken += len(reason) + len(_outcome(head))
    room = max(width * 3 // 10, width - taken) if width and reason else len(subject)
    left: list[Span] = [(f"{glyph} {head.title}", style), (f" ×{count:,}" if count > 1 else "", "bold")]
    left.append((subject and f"  {subject if len(subject) <= room else subject[: room - 1] + '…'}", "bold"))
    return [*left, reason_span(head) if with_reason else ""]


def _outcome(problem: Problem) -> str:
    return problem.finding.relief.words if problem.finding.relief else ""


def _undone(group: ProblemGroup) -> Span:
    some = f"{group.undone:,} " if group.undone < len(group.problems) else ""
    return f"{some}undone" if group.undone else "", BRANCH


def _price_words(price: Price, width: int | None) -> str:
    if not width or width >= _ROOM_FOR_SPLIT:
        return price.words
    tokens = f"{figures.spent(price.usage)} tokens" if price.usage.total else ""
    return " · ".join(filter(None, (tokens, figures.duration(price.ms) if price.ms else "")))


def reason_span(problem: Problem) -> Span:
    return problem.finding.reason and f"  {one_line(problem.finding.reason)}"


def place_words(scene: Scene, problem: Problem) -> str:
    return f"{'' if problem.agent_id == MAIN else problem.agent_id} {step_name(scene, problem)}".strip()


def tally(groups: Sequence[ProblemGroup]) -> str:
    """The counts in words, such as `1 error, 3 warnings`."""
    severities = [group.head.severity for group in groups]
    counts = ((severities.count(severity), noun) for severity, noun in _NOUNS.items())
    return ", ".join(figures.count(number, noun) for number, noun in counts if number)
