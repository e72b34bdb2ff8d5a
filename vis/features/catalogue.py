"""The panels, screen-wide keys and commands that features bring. Each is imported on first use."""

from collections.abc import Callable
from importlib import import_module
from typing import TYPE_CHECKING, Any, NamedTuple

from vis.render.keys import Key


class _LazyPackage:
    """Stands for a package, and imports a module of it when that is named."""

    def __init__(self, name: str) -> None:
        self._name = name

    def __getattr__(self, child: str) -> object:
        module = import_module(f"{self._name}.{child}")
        return _LazyPackage(module.__name__) if hasattr(module, "__path__") else module


if TYPE_CHECKING:  # mypy checks the tables against these; at run time none is imported until it is used
    import vis.features.blame.keys
    import vis.features.blame.panel
    import vis.features.branches.panel
    import vis.features.compare.keys
    import vis.features.compare.panel
    import vis.features.context.panel
    import vis.features.export.keys
    import vis.features.files.panel
    import vis.features.fork.keys
    import vis.features.media.keys
    import vis.features.plans.panel
    import vis.features.problems.keys
    import vis.features.problems.panel
    import vis.features.profile.panel
    import vis.features.records.logs_panel
    import vis.features.records.panel
    import vis.features.revert.keys
    import vis.features.review.badge
    import vis.features.review.panel
    import vis.features.search.keys
    import vis.features.search.panel
    import vis.features.search.screen
    import vis.features.sessions.screen
    import vis.features.sessions.waiting_badge
    import vis.features.tasks.panel
    import vis.features.timeline.panel
    import vis.features.turns.go_to
    import vis.features.turns.panel
    import vis.features.turns.reading
    import vis.features.usage.screen
    import vis.features.why.keys
    import vis.features.why.panel
    import vis.features.why.trace_keys
    import vis.features.why.trace_panel
    from vis.kit.host import Extension, Host
    from vis.kit.panel import Panel, Reaction
else:
    vis = _LazyPackage("vis")


class PanelEntry(NamedTuple):
    key: str
    """Its default key, whose id is the panel's name in lower case. Empty if it has none."""
    load: Callable[[], "type[Panel[Any]]"]


def _search(host: "Host") -> "vis.features.search.keys.SearchKeys":
    return host.extension(vis.features.search.keys.SearchKeys)


def _problems(host: "Host") -> "vis.features.problems.keys.ProblemKeys":
    return host.extension(vis.features.problems.keys.ProblemKeys)


def _export(host: "Host") -> "vis.features.export.keys.ExportKeys":
    return host.extension(vis.features.export.keys.ExportKeys)


def _why(host: "Host") -> "Reaction":
    return host.extension(vis.features.why.keys.WhyKeys).explain()


def _trace(host: "Host") -> "Reaction":
    return host.extension(vis.features.why.trace_keys.TraceKeys).ask()


def _go_to(host: "Host") -> "Reaction":
    return vis.features.turns.go_to.ask_where(host)


def conversation_panel() -> "type[Panel[Any]]":
    return vis.features.turns.reading.Conversation


def screens() -> dict[str, Any]:
    """The features' screens, by their heading in `docs/keys.md`."""
    return {
        "The monitor": vis.features.sessions.screen.Monitor,
        "Search over all sessions": vis.features.search.screen.SearchScreen,
        "Usage": vis.features.usage.screen.UsageScreen,
    }


PANELS = {
    "Turns": PanelEntry("1", lambda: vis.features.turns.panel.Turns),
    "Branches": PanelEntry("2", lambda: vis.features.branches.panel.Branches),
    "Context": PanelEntry("3", lambda: vis.features.context.panel.Context),
    "Timeline": PanelEntry("4", lambda: vis.features.timeline.panel.Timeline),
    "Tasks": PanelEntry("5", lambda: vis.features.tasks.panel.Tasks),
    "Plans": PanelEntry("6", lambda: vis.features.plans.panel.Plans),
    "Records": PanelEntry("7", lambda: vis.features.records.panel.Records),
    "Problems": PanelEntry("8", lambda: vis.features.problems.panel.Problems),
    "Logs": PanelEntry("9", lambda: vis.features.records.logs_panel.Logs),
    "Files": PanelEntry("d", lambda: vis.features.files.panel.Files),
    "Review": PanelEntry("V", lambda: vis.features.review.panel.ReviewPanel),
    "Profile": PanelEntry("$", lambda: vis.features.profile.panel.ProfilePanel),
    "Hits": PanelEntry("0", lambda: vis.features.search.panel.Hits),
    "Compare": PanelEntry("", lambda: vis.features.compare.panel.Compare),
    "Blame": PanelEntry("", lambda: vis.features.blame.panel.BlamePanel),
    "Why": PanelEntry("", lambda: vis.features.why.panel.Why),
    "Trace": PanelEntry("", lambda: vis.features.why.trace_panel.Trace),
}
TABS = {
    "Turns": ("Turns", "Branches", "Tasks", "Plans", "Hits", "Compare"),
    "Changes": ("Files", "Review", "Blame"),
    "Context": ("Context", "Why", "Trace"),
    "Cost": ("Timeline", "Profile"),
    "Records": ("Records", "Logs"),
    "Problems": ("Problems",),
}
"""The panels of each tab. A tab opens its first panel."""
KEYS: "dict[str, list[Key[Callable[[Host], Reaction]]]]" = {
    "Find": [
        Key("search", "/", "Search the session; in Context, that context", lambda host: _search(host).ask()),
        Key("next_hit", "n", "Next hit", lambda host: _search(host).step(1)),
        Key("previous_hit", "N", "Previous hit", lambda host: _search(host).step(-1)),
        Key("trace", "W", "Trace a text through the context", _trace),
        Key("go_to", ":", "Go to a turn, step, line or time", _go_to),
        Key("next_problem", "e", "Next problem", lambda host: _problems(host).step(1)),
        Key("previous_problem", "E", "Previous problem", lambda host: _problems(host).step(-1)),
    ],
    "The selected row": [
        Key("why", "w", "Why: where the model first saw its pieces", _why),
        Key(
            "fork", "B", "Fork a new session from here", lambda host: vis.features.fork.keys.offer_fork(host)
        ),
        Key("export", "x", "Export the session, or some turns", lambda host: _export(host).start()),
        Key(
            "compare", "=", "Compare two runs", lambda host: vis.features.compare.keys.offer_comparison(host)
        ),
        Key("image", "i", "Open or save its image", lambda host: vis.features.media.keys.offer_media(host)),
        Key(
            "revert",
            "u",
            "Revert its edits, after a preview",
            lambda host: vis.features.revert.keys.offer_revert(host),
        ),
        Key(
            "blame_everywhere",
            "A",
            "Blame its file over all sessions",
            lambda host: host.extension(vis.features.blame.keys.BlameKeys).start(),
        ),
    ],
}
"""The keys that work in every panel, by their heading in the help."""
ALWAYS_ON: "list[Callable[[], type[Extension]]]" = [
    lambda: vis.features.sessions.waiting_badge.WaitingBadge,
    lambda: vis.features.problems.keys.ProblemKeys,
    lambda: vis.features.review.badge.ReviewBadge,
]
"""Extensions that start without a key, once every agent has been read."""
COMMANDS = {
    "list": "sessions.command",
    "show": "turns.command",
    "tail": "tail.command",
    "wait": "wait.command",
    "branches": "branches.command",
    "context": "context.command",
    "replay": "context.replay_command",
    "stats": "timeline.command",
    "check": "problems.command",
    "review": "review.command",
    "search": "search.command",
    "usage": "usage.command",
    "calls": "usage.calls_command",
    "repair": "repair.command",
    "files": "files.command",
    "revert": "revert.command",
    "blame": "blame.command",
    "export": "export.command",
    "fork": "fork.command",
    "compare": "compare.command",
    "trace": "why.trace_command",
    "why": "why.command",
    "profile": "profile.command",
    "skill": "skill.command",
}
