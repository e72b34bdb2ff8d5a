"""The lines above and below the panes."""

from collections.abc import Sequence
from pathlib import PurePath

from rich.cells import cell_len

from transcript.history.activity import activity_of
from transcript.usage import Usage
from vis.app.keys import ALWAYS_IN_FOOTER, FOOTER, shown
from vis.disk.locate import MAIN
from vis.entries.status import position_words, status_spans
from vis.features.catalogue import PANELS
from vis.kit.panel import Key
from vis.render import figures
from vis.render.blocks import span_text
from vis.render.row import BAD, BRANCH, LIVE, NAME, WARN, Row, Span, muted, shortened
from vis.session.scene import Scene
from vis.session.session import Session

_ROOMY = 120
_STATUS_ROOM = 96


def title_spans(session: Session, width: int, *, is_calm: bool) -> list[Span]:
    """The title gives way to a status that has something to say."""
    title = shortened(
        session.title[:200], min(width // 3, width if is_calm else max(width - _STATUS_ROOM, 10))
    )
    folder = PurePath(session.state.cwd or "").name if width >= _ROOMY else ""
    return [(title, "bold"), muted(folder and f" · {folder}"), "  "]


def status_row(scene: Scene, width: int, tokens: Usage, problems: Span) -> Row:
    session, view = scene.session, scene.view
    left = title_spans(session, width, is_calm=scene.is_present and activity_of(view).kind == "idle")
    if session.deleted:
        left.append(("⚠ session deleted  ", f"bold {BAD}"))
    if scene.agent_id != MAIN:
        left.append((f"{scene.agent_id} ", NAME))
    if scene.is_present:
        left += status_spans(scene, session.clock())
    else:
        left.append((f" ◀ {position_words(scene)} ", f"bold reverse {WARN}"))
    right = [problems, *_badges(scene), muted(f"ctx {figures.tokens(scene.tree.context_tokens.at(view.at))}")]
    right.append(muted(f"{figures.spent(tokens)} tokens"))
    # What the agent is doing comes before the figures, and they before its particulars.
    room = width - sum(cell_len(span_text(span)) for span in (left[:-1] if scene.is_present else left))
    while len(right) > 1 and sum(cell_len(span_text(span)) + 2 for span in right) > room:
        right.pop()
    return Row(left, right)


def _badges(scene: Scene) -> list[Span]:
    tree, view = scene.tree, scene.view
    badges: list[Span] = []
    if (total := len(tree.branch.values)) > 1:
        badges.append((f"{view.branch.name} {tree.branch.count(view.at)}/{total}", BRANCH))
    if (plan := tree.plan_mode.at(view.at)) is not None:
        badges.append((f"◆ plan{f' v{plan.version}' if plan.version else ' mode'}", BRANCH))
    if goal := tree.goal.at(view.at):
        badges.append((f"◎ goal {goal.status}", BRANCH))
    if tree.swarm_trigger.at(view.at) not in (None, "tool"):
        badges.append(("swarm", BRANCH))
    if todos := tree.todos.at(view.at).items:
        badges.append(muted(f"todo {sum(status == 'done' for _, status in todos)}/{len(todos)}"))
    return badges


def tabs_row(current: str, width: int, remark: str) -> Row:
    gap = " " if width >= 96 else ""
    left: list[Span] = []
    for number, name in enumerate(PANELS, 1):
        style = f"bold underline {NAME}" if name == current else ""
        left += [muted(f"{number}{gap}"), (name, style), f" {gap}"]
    return Row(left[:-1], [(remark, LIVE)])


def footer_row(view_keys: Sequence[Key], width: int) -> Row:
    hints = [*((shown(key.keys), key.label) for key in view_keys if key.in_footer), *FOOTER]
    while hints and sum(len(key) + len(label) + 3 for key, label in (*hints, *ALWAYS_IN_FOOTER)) > width + 2:
        hints.pop()
    return hints_row([*hints, *ALWAYS_IN_FOOTER])


def hints_row(hints: Sequence[tuple[str, str]]) -> Row:
    spans = [span for key, label in hints for span in ((key, f"bold {NAME}"), muted(f" {label}"), "  ")]
    return Row(spans[:-1])
