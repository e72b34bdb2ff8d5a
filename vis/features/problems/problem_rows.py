"""The row of a problem, for the app and for `check`."""

from collections.abc import Sequence

from vis.disk.locate import MAIN
from vis.features.problems.finder import ProblemGroup, step_name
from vis.features.problems.model import Problem
from vis.features.problems.prices import Price
from vis.render import figures
from vis.render.row import BAD, BRANCH, GOOD, MUTED, NAME, WARN, Row, Span, muted
from vis.render.sanitise import one_line
from vis.session.scene import Scene

SEVERITY_MARKS = {"error": ("✗", BAD), "warning": ("⚠", WARN), "info": ("·", MUTED)}
_NOUNS = {"error": "error", "warning": "warning", "info": "note"}
_ROOM_FOR_SPLIT = 150
_ROOM_FOR_LINE = 130
_ROOM_FOR_PRICES = 100
"""In narrower rows, a cost below the warning threshold is left out to keep room for the reason."""
_FIXED_WIDTH = 40
"""The approximate width of the title and the place."""


def group_row(scene: Scene, group: ProblemGroup, width: int | None, *, with_reason: bool = True) -> Row:
    """The row of a problem. The subject is cut so that the reason stays in sight."""
    head, count = group.head, len(group.problems)
    glyph, style = SEVERITY_MARKS[head.severity]
    subject, reason = one_line(head.finding.subject), one_line(head.finding.reason)
    outcome = head.finding.relief.words if head.finding.relief else ""
    is_narrow = width is not None and width < _ROOM_FOR_PRICES
    price = "" if is_narrow and group.price.weight < 1 else _price_words(group.price, width)
    taken = _FIXED_WIDTH + len(reason) + len(outcome) + len(price)
    room = max(width * 3 // 10, width - taken) if width and reason else len(subject)
    left: list[Span] = [(f"{glyph} {head.title}", style), (f" ×{count:,}" if count > 1 else "", "bold")]
    left.append((subject and f"  {subject if len(subject) <= room else subject[: room - 1] + '…'}", "bold"))
    left.append(reason_span(head) if with_reason else "")
    undone = "" if not group.undone else "undone" if group.undone == count else f"{group.undone:,} undone"
    where = place_words(scene, head) if group.agents == 1 else f"{group.agents:,} agents"
    shows_line = head.line and not (where and width and width < _ROOM_FOR_LINE and head.undoable)
    line = muted(f"line {head.line}" if shows_line else "")
    return Row(left, [(undone, BRANCH), (where, NAME), (outcome, GOOD), muted(price), line])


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
