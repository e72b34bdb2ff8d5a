"""Calls that a hook rewrote. A record keeps what the model asked for; its `display` has what ran."""

import re

from transcript.paths import System, is_absolute, system_of
from transcript.values import Json, as_dict, as_dicts, as_text

_PATH = {"path": "path"}
_DISPLAYED = {
    "Bash": {"command": "command", "cwd": "cwd"},
    "Read": _PATH,
    "ReadMediaFile": _PATH,
    "Grep": _PATH,
    "Glob": _PATH | {"pattern": "detail"},
    "Write": _PATH | {"content": "content"},
    "Edit": _PATH | {"old_string": "before", "new_string": "after"},
    "FetchURL": {"url": "url"},
    "WebSearch": {"query": "query"},
    "Agent": {"prompt": "prompt", "run_in_background": "background"},
    "AgentSwarm": {"description": "prompt"},
    "Skill": {"skill": "skill_name", "args": "args"},
    "TodoList": {"todos": "items"},
    "CreateGoal": {"objective": "objective", "completionCriterion": "completionCriterion"},
}
"""For each tool, the arguments that its `display` repeats, and their names there."""
_GLOB_DETAIL = re.compile(r"pattern: (.*?)(?:, path: .*)?(?:, include_ignored: true)?", re.S)
_HAS_OWN_BASE = re.compile(r"/agents/[^/]+/plans/|/\.tower/worktrees/")
_UNKNOWN_START = re.compile(r"^(?:~(?:/|$)|(?:\.\.?(?:/|$))+)")


def displayed(tool: str, name: str, display: Json) -> object:
    """The value with which an argument ran; None if the display does not say."""
    value = display.get(_DISPLAYED[tool][name])
    if name != "pattern":
        return value
    detail = _GLOB_DETAIL.fullmatch(as_text(value))
    return detail[1] if detail else None


def as_ran(tool: str, rewritten: tuple[str, ...], display: Json) -> Json:
    """The values with which the rewritten arguments ran."""
    return {name: displayed(tool, name, display) for name in rewritten}


class Rewrites:
    """Finds rewritten arguments for the fold. A difference that may have another cause does not count."""

    def __init__(self) -> None:
        self._cwd = ""

    def located(self, record: Json, line: int, time: int) -> None:
        """Note the working directory. After a fork, or a move that names none, it is not known."""
        self._cwd = as_text((as_dict(record.get("environmentDisclosure")) or record).get("cwd"))

    def bound(self, record: Json, line: int, time: int) -> None:
        """Note the directory of the first profile binding. Later ones repeat where the session began."""
        if not self._cwd:
            self.located(record, line, time)

    def of(self, tool: str, arguments: Json, display: Json) -> tuple[str, ...]:
        """The names of the arguments that ran with another value."""
        changed: tuple[str, ...] = ()
        for name in _DISPLAYED.get(tool, ()) if display else ():
            asked, ran = arguments.get(name), displayed(tool, name, display)
            if asked != ran and type(asked) is type(ran) and not self._is_same(name, asked, ran):
                changed += (name,)
        return changed

    def _is_same(self, name: str, asked: object, ran: object) -> bool:
        if name == "todos":
            before, after = (
                [(each.get("title"), each.get("status")) for each in as_dicts(todos)]
                for todos in (asked, ran)
            )
            return before == after
        return name in ("path", "cwd") and _can_name(as_text(asked), as_text(ran), self._cwd)


def _can_name(typed: str, resolved: str, cwd: str) -> bool:
    """Whether Kimi Code could have resolved the path `typed` to `resolved`."""
    if not typed or "://" in typed or resolved == f"{cwd}/{typed}":
        return True
    system = system_of(cwd, resolved)
    # Kimi Code turns backslashes into slashes on every system.
    typed, resolved, cwd = (path.replace("\\", "/") for path in (typed, resolved, cwd))
    typed, resolved = system.identity(typed), system.identity(resolved)
    if system is System.WINDOWS and typed.startswith("/"):
        return True  # the shell maps such paths, and its map is not recorded
    if not typed.startswith("~") and (
        is_absolute(typed) or (cwd and not _HAS_OWN_BASE.search(f"{resolved}/"))
    ):
        return system.identity(typed, cwd) == resolved
    end = _UNKNOWN_START.sub("", typed)
    return not end or f"/{resolved}".endswith(f"/{end}")
