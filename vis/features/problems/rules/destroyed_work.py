"""Rules for work that a command or a careless Write destroyed."""

import re
from collections.abc import Sequence

from transcript.files.names import is_outside
from transcript.files.operations import read_operation
from transcript.history.nodes import Call
from vis.features.problems.model import Findings
from vis.features.problems.rules.checks import finding_at, relief_by
from vis.session.actions import Action
from vis.session.lost_edits import UncommittedEdits, edited_paths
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
        removed = (path for path, how, _ in action.writes if how == "remove" and is_outside(path))
        foreign = (path for path in removed if not (was_made(path, made) or _DISPOSABLE.search(path)))
        if lost := [path for path in foreign if path not in action.moves]:
            named = ", ".join(lost[:_FILES_NAMED])
            yield finding_at(action, f"it removed {named}, outside the project and not made by the session")


def destroyed_edits(actions: Sequence[Action]) -> Findings:
    """A command threw away edits of this session that no commit or stash held."""
    uncommitted = UncommittedEdits()
    losses: list[tuple[Action, dict[str, Action]]] = []
    last_edit: dict[str, tuple[int, Action]] = {}
    for action in actions:
        if lost := uncommitted.apply(action):
            losses.append((action, lost))
        last_edit.update(dict.fromkeys(edited_paths(action), (len(losses), action)))
    for index, (action, lost) in enumerate(losses):
        named = ", ".join(f"{path} ({edit.place})" for path, edit in list(lost.items())[:_FILES_NAMED])
        more = f" and {len(lost) - _FILES_NAMED:,} more" if len(lost) > _FILES_NAMED else ""
        is_redone = all(last_edit[path][0] > index for path in lost)
        relief = relief_by(last_edit[next(iter(lost))][1], action, "edited again") if is_redone else None
        yield finding_at(action, f"it threw away the uncommitted edit of {named}{more}", relief)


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
