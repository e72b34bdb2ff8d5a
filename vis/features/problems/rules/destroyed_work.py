"""Rules for work that a command or a careless Write destroyed."""

import re
from collections.abc import Sequence
from fnmatch import fnmatchcase

from transcript.files.names import is_outside
from transcript.files.operations import read_operation
from transcript.history.nodes import Call
from transcript.shell.model import Unresolved
from transcript.shell.writes import Discard, looks_like_a_file
from vis.features.problems.model import Findings
from vis.features.problems.rules.checks import finding_at, place_of, relief_by
from vis.session.actions import Action
from vis.session.risky import was_made, with_what_was_made

_FILES_NAMED = 3
_PROSE = (".md", ".mdx", ".rst", ".txt", ".diff", ".patch")
_DISPOSABLE = re.compile(r"(?:^|/)(?:te?mp|\.?caches?|__pycache__|node_modules|var/folders)(?:/|$)", re.I)
_WHAT = (
    r"(?:code|file|functions?|methods?|class(?:es)?|implementation|content|imports|tests|logic|lines|module)"
)
_SAME = r"(?:unchanged|the same|as before|as is|omitted|goes here)"
_PLACEHOLDER = re.compile(
    r"^[ \t]{0,40}(?:#|//|\{?/\*|<!--|--)[ (\[]{0,4}(?:"
    rf"(?:\.\.\.|…)[ (\[]{{0,3}}(?:the )?(?:rest|remain\w+|existing|previous|other"
    r"|keep|same|unchanged|original)\b"
    rf"|(?:the |all |keep )?(?:rest of|remaining|existing|previous|other|original) [\w ]{{0,24}}{_WHAT}"
    rf"[\w (]{{0,16}}?(?:{_SAME}| ?\.\.\.| ?…)"
    r"|(?:\.\.\.|…)? ?(?:其余|其他|剩余|以下|原有)[^\n]{0,10}(?:不变|省略|同上))[^\n]{0,80}",
    re.I | re.M,
)


def removed_outside(actions: Sequence[Action]) -> Findings:
    """A command removed something outside the project that the session had not made."""
    for action, made in with_what_was_made(actions):
        removed = [path for path, how, _ in action.writes if how == "remove" and is_outside(path)]
        if removed and not any(each.action == "move" for each in action.writes):
            lost = [path for path in removed if not (was_made(path, made) or _DISPOSABLE.search(path))]
            if lost:
                named = ", ".join(lost[:_FILES_NAMED])
                yield finding_at(
                    action, f"it removed {named}, outside the project and not made by the session"
                )


class _Uncommitted:
    """The session's edits that no commit holds, by path."""

    def __init__(self) -> None:
        self._in_tree: dict[str, Action] = {}
        self._stashes: list[dict[str, Action]] = []
        self._untracked: set[str] = set()

    def add(self, path: str, edit: Action) -> None:
        self._in_tree[path] = edit
        if edit.is_new_file:
            self._untracked.add(path)

    def lost_to(self, action: Action) -> dict[str, Action]:
        lost: dict[str, Action] = {}
        for step in action.git_steps:
            if isinstance(step, Discard):
                lost |= self._take(step.path, step.untracked)
            elif step == "commit":
                self._in_tree, self._untracked = {}, set()
            elif step == "stash":
                self._stashes.append(self._take(".", untracked=False))
            elif self._stashes and step == "unstash":
                self._in_tree |= self._stashes[-1]
                self._stashes[-1] = {}  # after `apply`, dropping it loses nothing
            elif self._stashes:
                lost |= self._stashes.pop()
        for path, how, is_recursive in action.writes:
            if how == "remove" and is_recursive and not looks_like_a_file(path):
                lost |= self._take(path, untracked=False)
            elif how == "remove":
                self._in_tree.pop(path, None)
        return lost

    def _take(self, target: str, untracked: bool) -> dict[str, Action]:
        """A reset leaves new files alone, and a clean all others."""
        paths = [path for path in self._in_tree if _covers(target, path)]
        return {path: self._in_tree.pop(path) for path in paths if (path in self._untracked) == untracked}


def destroyed_edits(actions: Sequence[Action]) -> Findings:
    """A command threw away edits of this session that no commit or stash held."""
    uncommitted = _Uncommitted()
    losses: list[tuple[Action, dict[str, Action]]] = []
    last_edit: dict[str, tuple[int, Action]] = {}
    for action in actions:
        if action.command and (lost := uncommitted.lost_to(action)):
            losses.append((action, lost))
        for path, how, _ in action.writes:
            if (not action.command or how == "edit") and not isinstance(path, Unresolved):
                last_edit[path] = len(losses), action
                if not action.git_steps:
                    uncommitted.add(path, action)
    for index, (action, lost) in enumerate(losses):
        named = ", ".join(f"{path} ({place_of(edit)})" for path, edit in list(lost.items())[:_FILES_NAMED])
        more = f" and {len(lost) - _FILES_NAMED:,} more" if len(lost) > _FILES_NAMED else ""
        is_redone = all(last_edit[path][0] > index for path in lost)
        relief = relief_by(last_edit[next(iter(lost))][1], action, "edited again") if is_redone else None
        yield finding_at(action, f"it threw away the uncommitted edit of {named}{more}", relief)


def _covers(target: str, path: str) -> bool:
    if isinstance(target, Unresolved):
        return fnmatchcase(path, target)
    return not is_outside(path) if target == "." else f"{path}/".startswith(f"{target}/")


class Placeholders:
    """A Write replaced a file that the agent had seen, with a comment in the place of its code."""

    def __init__(self) -> None:
        self._comments: dict[Call, str] = {}

    def find(self, actions: Sequence[Action]) -> Findings:
        mended: dict[str, Action] = {}
        for action in reversed(actions):
            if action.call.name == "Write" and (comment := self._comment(action)):
                later = mended.get(action.writes[0].path)
                relief = later and relief_by(later, action, "replaced")
                yield finding_at(
                    action, f"it replaced the file, and has “{comment}” in place of code", relief
                )
            elif action.call.name == "Write" or action.command:
                mended.update((path, action) for path, how, _ in action.writes if how in ("write", "restore"))

    def _comment(self, action: Action) -> str:
        if action.is_new_file or action.writes[0].path.endswith(_PROSE):
            return ""
        if action.call not in self._comments:
            write = read_operation(action.journal.view, action.journal.bodies, action.call)
            text = write.new.decode(errors="replace") if write and write.kind == "overwrite" else ""
            found = _PLACEHOLDER.search(text)
            self._comments[action.call] = found[0].strip() if found else ""
        return self._comments[action.call]
