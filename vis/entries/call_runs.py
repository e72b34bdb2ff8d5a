"""A run of tool calls summed up in one line, such as `read 4 files, edited 2, ran pytest ✗ ✓`."""

import re
from collections import Counter
from collections.abc import Iterator
from functools import lru_cache
from itertools import groupby
from typing import NamedTuple

from transcript.history.nodes import WRITING_TOOLS, Call, TaskRef
from transcript.history.outline import Attempt, Entry
from transcript.shell.checks import check_kind
from transcript.shell.model import Command, Script
from transcript.shell.parse import parse
from transcript.shell.reads import plainly_looks
from vis.disk.recorded_paths import last_part
from vis.entries.entry_rows import shown_state
from vis.render import figures
from vis.render.blocks import span_text
from vis.render.row import BAD, LIVE, WARN, Row, Span, muted, shortened, state_mark
from vis.session.file_history import journal_of
from vis.session.risky import looks_risky
from vis.session.scene import Scene
from vis.session.shell_calls import command_of

_SEARCHES = ("Grep", "Glob")
_VERBS = dict.fromkeys(("Read", "ReadMediaFile", *_SEARCHES), "read") | dict.fromkeys(WRITING_TOOLS, "edited")
_FAILED = ("error", "interrupted", "check failed")
_EDIT, _TROUBLE, _RISKY = 1, 2, 3
_MOST_MARKS = 4
_LONGEST_LINE = 160
_RISKY_WIDTH = 32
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


class _Clause(NamedTuple):
    spans: list[Span]
    weight: int = 0
    """When the line is too long, the lightest clauses are left out first."""


def run_row(scene: Scene, run: CallRun, width: int | None = None) -> Row:
    """The calls in their order. Other clauses give way to the risky commands, which all stay."""
    states = {call: shown_state(scene, call) for call in run.calls}
    clauses = list(_clauses(scene, run, states)) or [_Clause([muted("thought")])]
    failed = sum(state in _FAILED for state in states.values())
    right = [(f"{failed}✗", BAD)] if failed else []
    risky = sum(clause.weight == _RISKY for clause in clauses)
    room = width or _LONGEST_LINE
    kept, length = set(range(len(clauses))), sum(map(_length, clauses)) - 2
    if length > room:
        room -= 5 if failed else 0
    for index in sorted(kept, key=lambda index: (clauses[index].weight, index)):
        if length <= room or clauses[index].weight == _RISKY or len(kept) == 1:
            break
        kept.remove(index)
        gaps = sum(0 <= near < len(clauses) and near not in kept for near in (index - 1, index + 1))
        length += len(", …") * (1 - gaps) - _length(clauses[index])
    left: list[Span] = []
    for is_kept, indexes in groupby(range(len(clauses)), kept.__contains__):
        for spans in (clauses[index].spans for index in indexes) if is_kept else [[muted("…")]]:
            left += muted(", "), *spans
    right += [(f"{risky}⚠", WARN)] if risky and length > room else []
    return Row(left[1:], right if width is None or length > room or len(kept) < len(clauses) else [])


def _length(clause: _Clause) -> int:
    return sum(len(span_text(span)) for span in clause.spans) + len(", ")


@lru_cache(4096)
def program_of(text: str) -> str:
    """The main program of a shell command, in one or two words: its check, or else its first."""
    if plainly_looks(text) and (first := text.partition(" ")[0]).isalpha() and first not in ("cd", "git"):
        return first
    commands = [each for each in parse(text).commands if each.program not in ("", ":", "cd")]
    return _name_of(next(filter(check_kind, commands), commands[0])) if commands else "a command"


def _name_of(command: Command) -> str:
    name, rest = _file_name(command.program), command.arguments
    rest = rest[1:] if rest[:1] == ("run",) else rest
    has_word = _NAMED_WITH_ARGUMENT.fullmatch(name) and rest and _PLAIN_WORD.fullmatch(rest[0])
    return f"{name} {_file_name(rest[0])}" if has_word else name


def _risky_commands(scene: Scene, call: Call) -> list[str]:
    if plainly_looks(text := command_of(journal_of(scene), call)):
        return []
    risky = (each for each in parse(text).commands if looks_risky(Script((each,)), scene))
    return [shortened(" ".join(filter(None, (*each.wrappers, *each.words))), _RISKY_WIDTH) for each in risky]


def _file_name(path: str) -> str:
    return last_part(path) or path


def _clauses(scene: Scene, run: CallRun, states: dict[Call, str]) -> Iterator[_Clause]:
    """The phrases of the summary. Calls that succeeded get a verb; others, their tool's name and a mark."""

    def kind(call: Call) -> tuple[str, str]:
        if call.name == "Bash" and scene.view.has(call.call_line):
            risky = _risky_commands(scene, call)
            return ("risky", "; ".join(risky)) if risky else ("ran", program_of(call.label))
        verb = _VERBS.get(call.name) if states[call] == "done" else None
        return (verb, "") if verb else ("other", call.name)

    before = ""
    for (verb, name), group in groupby(states, kind):
        calls = list(group)
        own = [states[call] for call in calls]
        if verb == "read":
            if paths := {call.label for call in calls if call.name not in _SEARCHES}:
                yield _Clause([muted(f"read {_files(paths)}")])
            if searches := sum(call.name in _SEARCHES for call in calls):
                yield _Clause([muted("searched" + {1: "", 2: " twice"}.get(searches, f" {searches} times"))])
        elif verb == "edited":
            yield _Clause([muted("edited "), _files({call.label for call in calls})], _EDIT)
        elif verb == "risky":
            yield _Clause([(f"⚠ {name}", WARN), *_marks(own)], _RISKY)
        else:
            lead = "ran " if verb == "ran" != before else ""
            yield _Clause([muted(lead + name), *_marks(own)], 0 if set(own) == {"done"} else _TROUBLE)
        before = verb
    kinds = Counter(type(each) for each in run.entries)
    if tasks := kinds[TaskRef]:
        yield _Clause([(f"started {figures.count(tasks, 'task')}", LIVE)], _EDIT)
    if attempts := kinds[Attempt]:
        yield _Clause([(f"↻ {figures.count(attempts, 'failed attempt')}", WARN)], _TROUBLE)


def _files(paths: set[str]) -> str:
    return _file_name(min(paths)) if len(paths) == 1 else f"{len(paths)} files"


def _marks(states: list[str]) -> Iterator[Span]:
    for state, same in groupby(states):
        (glyph, style), times = state_mark(state), len(list(same))
        yield (f" {glyph} ({times})" if times > _MOST_MARKS else f" {glyph}" * times), style
        if state == "outcome hidden":
            yield f" {state}", style
