"""A run of tool calls summed up in one line, such as `read 4 files, edited 2, ran pytest ✗ ✓`."""

import re
from collections import Counter, defaultdict
from collections.abc import Iterator
from itertools import dropwhile, groupby
from typing import NamedTuple

from transcript.history.nodes import WRITING_TOOLS, Call, TaskRef
from transcript.history.outline import Attempt, Entry
from transcript.history.view import View
from vis.disk.recorded_paths import last_part
from vis.render import figures
from vis.render.row import BAD, LIVE, WARN, Row, Span, muted, state_mark
from vis.session.scene import Scene

_VERBS = {"Read": "read", "ReadMediaFile": "read", **dict.fromkeys(WRITING_TOOLS, "edited")}
_SEARCHES = ("Grep", "Glob")
_MOST_MARKS = 4
_CHANGE_OF_FOLDER = re.compile(r"^\s*cd\s[^&;\n]*(&&|;|\n)")
_NAMED_WITH_ARGUMENT = re.compile(
    r"python[\d.]*|node|bash|sh|git|gh|npm|npx|pnpm|yarn|bun|cargo|go|make|uv|pip3?|docker|kubectl|sudo"
)
_PLAIN_WORD = re.compile(r"\w[\w./:-]*")


class CallRun(NamedTuple):
    """The agent's work between two parts of a conversation that are shown in full."""

    entries: tuple[Entry, ...]
    """Calls, thinking, failed attempts and tasks, in order. Never empty."""

    @property
    def calls(self) -> list[Call]:
        return [each for each in self.entries if isinstance(each, Call)]


def run_row(scene: Scene, run: CallRun) -> Row:
    view = scene.view
    clauses = list(_clauses(view, run)) or [[muted("thought")]]
    left = [span for clause in clauses for span in (muted(", "), *clause)][1:]
    failed = sum(view.call_state(call) == "error" for call in run.calls)
    return Row(left, [(f"{failed}✗", BAD)] if failed else [])


def program_of(command: str) -> str:
    """The first program of a shell command, in one or two words."""
    words = list(dropwhile(lambda word: "=" in word, _CHANGE_OF_FOLDER.sub("", command).split()))
    if not words:
        return "a command"
    name, rest = _file_name(words[0]).rstrip(";"), words[1:]
    if not _NAMED_WITH_ARGUMENT.fullmatch(name):
        return name
    if rest[:1] == ["-m"] and rest[1:] and name.startswith("python"):
        return rest[1]
    rest = rest[1:] if rest[:1] == ["run"] else rest
    return f"{name} {_file_name(rest[0])}" if rest and _PLAIN_WORD.fullmatch(rest[0]) else name


def _file_name(path: str) -> str:
    return last_part(path) or path


def _clauses(view: View, run: CallRun) -> Iterator[list[Span]]:
    """The phrases of the summary. Calls that succeeded get a verb; others, their tool's name and a mark."""
    files: dict[str, set[str]] = {"read": set(), "edited": set()}
    commands: defaultdict[str, list[str]] = defaultdict(list)
    others: defaultdict[str, list[str]] = defaultdict(list)
    searches = 0
    for call in run.calls:
        state = view.call_state(call)
        if call.name == "Bash" and view.has(call.call_line):
            commands[program_of(call.label)].append(state)
        elif state == "done" and call.name in _VERBS:
            files[_VERBS[call.name]].add(call.label)
        elif state == "done" and call.name in _SEARCHES:
            searches += 1
        else:
            others[call.name].append(state)
    if files["read"]:
        yield [muted(f"read {_files(files['read'])}")]
    if searches:
        yield [muted("searched" + {1: "", 2: " twice"}.get(searches, f" {searches} times"))]
    if files["edited"]:
        yield [muted("edited "), _files(files["edited"])]
    failed_first = sorted(commands.items(), key=lambda command: "error" not in command[1])
    for index, (program, states) in enumerate(failed_first):
        yield [muted(f"{'' if index else 'ran '}{program}"), *_marks(states)]
    for name, states in others.items():
        yield [muted(name), *_marks(states)]
    kinds = Counter(type(each) for each in run.entries)
    if tasks := kinds[TaskRef]:
        yield [(f"started {figures.count(tasks, 'task')}", LIVE)]
    if attempts := kinds[Attempt]:
        yield [(f"↻ {figures.count(attempts, 'failed attempt')}", WARN)]


def _files(paths: set[str]) -> str:
    return _file_name(min(paths)) if len(paths) == 1 else f"{len(paths)} files"


def _marks(states: list[str]) -> Iterator[Span]:
    for state, same in groupby(states):
        (glyph, style), times = state_mark(state), len(list(same))
        yield (f" {glyph} ({times})" if times > _MOST_MARKS else f" {glyph}" * times), style
