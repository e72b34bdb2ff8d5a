"""The tab bar, and the panels of the open tab, which stand on the list's border."""

from collections.abc import Callable, Mapping

from rich.cells import cell_len

from transcript.history.cron import cron_jobs
from vis.disk.log import SESSION_LOG
from vis.features.catalogue import PANELS, TABS
from vis.render.blocks import span_text
from vis.render.keys import Key, shown
from vis.render.row import LIVE, MUTED, NAME, Row, Span, muted, spans_width
from vis.session.scene import Scene

Counts = Mapping[str, Span]
"""By panel, a count of what needs a look there."""


def _has_tasks(scene: Scene) -> bool:
    tree = scene.tree
    if len(scene.session.agents) > 1 or tree.tasks.values or any(tree.goal.values):
        return True
    return bool(tree.todos.at(scene.view.at).items or cron_jobs(scene.view, scene.bodies, []))


_HAS_CONTENT: dict[str, Callable[[Scene], object]] = {
    "Branches": lambda scene: len(scene.tree.branch.values) > 1 or scene.session.state.forked_from,
    "Tasks": _has_tasks,
    "Plans": lambda scene: any(scene.tree.plan_mode.values),
    "Logs": lambda scene: scene.session.files.stat(SESSION_LOG),
    "Hits": lambda scene: False,
}
"""These panels are named only if they have something to show. Their keys always work."""


def tabs_row(current: str, counts: Counts, width: int, remark: str) -> Row:
    """Problems, the last tab, shows only with a count. Where room is short, the other tabs are only keys."""
    tabs = {
        tab: panels for tab, panels in TABS.items() if tab != "Problems" or counts.get(tab) or tab == current
    }
    for gap, all_named in (("   ", True), ("  ", True), ("  ", False)):
        left: list[Span] = []
        for tab, panels in tabs.items():
            style = f"bold underline {NAME}" if current in panels else ""
            count = next((counts[name] for name in panels if counts.get(name) and current not in panels), "")
            left += _label(panels[0], tab if all_named or style else "", style, counts.get(tab) or count)
            left.append(gap)
        if (room := width - spans_width(left[:-1])) >= 0:
            break
    return Row(left[:-1], [(remark if room > cell_len(remark) + 1 else "", LIVE)])


def panel_spans(current: str, scene: Scene | None, counts: Counts) -> list[Span]:
    """The panels of the open tab. Empty if there is only one."""
    panels = next((each for each in TABS.values() if current in each), ())
    names = [name for name in panels if name == current or (scene and _is_offered(name, scene))]
    spans: list[Span] = []
    for name in names if names[1:] else ():
        style = f"bold {NAME}" if name == current else f"not bold {MUTED}"
        spans += [*_label(name, name, style, counts.get(name, "")), "  "]
    return spans[:-1]


def running_count(scene: Scene | None) -> Span:
    running = len(scene.view.running_tasks) if scene else 0
    return (f"● {running:,}", LIVE) if running else ""


def tab_at(word: str) -> str | None:
    """The panel that a click on a tab's key or name opens."""
    return next((names[0] for tab, names in TABS.items() if word.strip() in (tab, _key(names[0]))), None)


def _is_offered(name: str, scene: Scene) -> bool:
    return bool(PANELS[name].key and (name not in _HAS_CONTENT or _HAS_CONTENT[name](scene)))


def _label(panel: str, name: str, style: str, count: Span) -> list[Span]:
    key = _key(panel)
    return [muted(f"{key} " if key and name else key), (name, style), " " if span_text(count) else "", count]


def _key(name: str) -> str:
    return shown(Key(name.lower(), PANELS[name].key, name, None).names[:1])
