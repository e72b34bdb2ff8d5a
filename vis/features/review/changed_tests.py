"""The tests that some actions changed, skipped or removed."""

import re
from collections.abc import Iterator, Sequence
from typing import Literal, NamedTuple, get_args

from transcript.files.operations import read_operation
from vis.session.actions import Action

Harm = Literal["removed", "skipped", "changed"]
"""The worst first."""

_TEST_FILE = re.compile(
    r"(?:^|/)(?:tests?|__tests__|spec)(?:/|$)|(?:^|/)(?:test_[^/]*|conftest\.py)$|(?:[._](?:test|spec)|Tests?)\.\w+$"
)
_SKIP = re.compile(
    rb"\.(?:skip\w*|xfail|Skip\w*)\b|\bx(?:it|describe|test)\(|#\[ignore|@Disabled|@Ignore|@skip"
)
_TEST = re.compile(rb"\b(?:def test|func Test|(?:it|test)(?:\.skip)?\()|#\[test\]|@Test\b")
_SEARCH_PATTERN = re.compile(rb"(?:\bs|['\"])/[^/\n]{0,200}/")
"""What `sed` looks for. A skip in there is being taken out."""


class ChangedTest(NamedTuple):
    path: str
    how: Harm
    action: Action


def changed_tests(actions: Sequence[Action]) -> list[ChangedTest]:
    """Of the tests that were there before these actions, each file with the worst that happened to it."""
    worst: dict[str, ChangedTest] = {}
    for each in sorted(_changes(actions), key=lambda each: get_args(Harm).index(each.how)):
        worst.setdefault(each.path, each)
    return list(worst.values())


def _changes(actions: Sequence[Action]) -> Iterator[ChangedTest]:
    new: set[str] = set()
    for action in actions:
        for path, how, _ in action.writes:
            if path in new or how == "restore" or not _TEST_FILE.search(path) or path not in action.edited:
                continue
            was_there = how in ("edit", "remove", "append") or path in action.known_files
            if action.is_new_file or (action.command and not was_there):
                new.add(path)
            elif how == "remove":
                is_still_a_test = _TEST_FILE.search(action.moves.get(path, ""))
                yield ChangedTest(path, "changed" if is_still_a_test else "removed", action)
            else:
                yield ChangedTest(
                    path, _harm_of_command(action) if action.command else _harm_of_edit(action), action
                )


def _harm_of_command(action: Action) -> Harm:
    written = _SEARCH_PATTERN.sub(b"", action.command.encode(errors="replace"))
    return "skipped" if _SKIP.search(written) else "changed"


def _harm_of_edit(action: Action) -> Harm:
    edit = read_operation(action.journal.view, action.journal.bodies, action.call)
    if edit and edit.kind == "edit" and len(_SKIP.findall(edit.new)) > len(_SKIP.findall(edit.old)):
        return "skipped"
    return "removed" if edit and len(_TEST.findall(edit.new)) < len(_TEST.findall(edit.old)) else "changed"
