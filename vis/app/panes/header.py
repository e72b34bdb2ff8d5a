"""The first line of the session screen: the title, the status and the totals."""

from collections.abc import Sequence

from transcript.history.outcomes.activity import activity_of
from transcript.usage import Usage
from vis.disk.locate import MAIN
from vis.disk.recorded_paths import last_part
from vis.entries.status import branch_badge, position_words, status_spans
from vis.render import figures
from vis.render.keys import shown_key
from vis.render.row import BAD, BRANCH, NAME, WARN, Row, Span, muted, shortened, spans_width
from vis.session.scene import Scene, SessionFacts

_ROOMY = 120
_STATUS_ROOM = 96


def _title_spans(session: SessionFacts, width: int, *, is_idle: bool) -> list[Span]:
    """The session's title. It is cut shorter when the status needs the room."""
    title = shortened(
        session.title[:200], min(width // 3, width if is_idle else max(width - _STATUS_ROOM, 10))
    )
    folder = last_part(session.state.cwd) if width >= _ROOMY else ""
    return [(title, "bold"), muted(folder and f" · {folder}"), "  "]


def status_row(scene: Scene, width: int, tokens: Usage, badges: Sequence[Span]) -> Row:
    session, view = scene.session, scene.view
    is_idle = activity_of(view).kind == "idle"
    left = _title_spans(session, width, is_idle=scene.is_present and is_idle)
    if session.deleted:
        left.append(("⚠ session deleted  ", f"bold {BAD}"))
    if scene.agent_id != MAIN:
        left.append((f"{scene.agent_id} ", NAME))
    if scene.is_present:
        left += status_spans(scene, session.clock())
    else:
        left += [
            (f" ◀ {position_words(scene)} ", f"bold reverse {WARN}"),
            muted(f" {shown_key('follow', 'f')} returns"),
        ]
    right = [*badges, *_badges(scene), muted(f"ctx {figures.tokens(scene.tree.context_tokens.at(view.at))}")]
    # Where room is short, drop the activity's details first, then the figures, and the activity last.
    essential = left[:-1] if scene.is_present and not is_idle else left
    room = width - spans_width(essential)
    total = f"{figures.spent(tokens)} tokens"
    split = muted(f"{total} ({figures.split(tokens)})")
    right.append(split if tokens.total and _spaced_width([*left, *right, split]) <= width else muted(total))
    while len(right) > 1 and _spaced_width(right) > room:
        right.pop()
    return Row(left, right)


def _spaced_width(spans: Sequence[Span]) -> int:
    return spans_width(spans) + 2 * len(spans)


def _badges(scene: Scene) -> list[Span]:
    tree, view = scene.tree, scene.view
    badges: list[Span] = [branch] if (branch := branch_badge(scene)) else []
    if (plan := tree.plan_mode.at(view.at)) is not None:
        badges.append((f"◆ plan{f' v{plan.version}' if plan.version else ' mode'}", BRANCH))
    if goal := tree.goal.at(view.at):
        badges.append((f"◎ goal {goal.status}", BRANCH))
    if tree.swarm_trigger.at(view.at) not in (None, "tool"):
        badges.append(("swarm", BRANCH))
    if todos := tree.todos.at(view.at).items:
        badges.append(muted(f"todo {sum(status == 'done' for _, status in todos)}/{len(todos)}"))
    return badges
