"""What the agents of a session did to the project: their edits, checks, shell writes and risky commands."""

import re
import threading
from bisect import bisect_right
from collections.abc import Iterator
from functools import lru_cache
from itertools import pairwise
from typing import NamedTuple

from transcript.files.events import ABSENT, AgentJournal, FileHash, outcome_of
from transcript.files.history import FileHistory
from transcript.files.names import Names, is_outside
from transcript.history.nodes import WRITING_TOOLS, Call, Reply, Turn
from transcript.history.outline import place_line
from transcript.history.tree import Tree
from transcript.paths import home_folder
from transcript.shell.checks import check_kind
from transcript.shell.model import Script, Unresolved
from transcript.shell.outcomes import CheckResult, check_result, checks_in, commands_that_worked
from transcript.shell.parse import parse
from transcript.shell.reads import plainly_looks
from transcript.shell.risks import may_be_risky
from transcript.shell.words import joined, like
from transcript.shell.writes import Discard, GitStorage, Write, discards_of, git_storage, writes_of
from transcript.wire.messages import LABEL_LENGTH
from vis.session.file_history import file_history
from vis.session.scene import Scene, SessionFacts
from vis.session.shell_calls import argument_of, command_of, exit_status, output_of

_NOT_CODE = re.compile(
    r"^(?:\.git/|\$)|\.(?:mdx?|rst|log|bak|out|pyc|diff|patch|egg-info)$|^(?:dist|build|target|htmlcov)$"
    r"|(?:^|/)(?:README|LICENSE|CHANGELOG|CHANGES|NEWS|NOTES|AUTHORS)(?:\.txt)?$"
    r"|(?:^|/)(?:__pycache__|\.\w+_cache|\.coverage|\.gitignore)(?:/|$)"
)


class Action(NamedTuple):
    """A Write or Edit that succeeded, or a shell call that checks, writes or may be risky."""

    journal: AgentJournal
    call: Call
    turn: Turn
    """The main agent's turn, also for a subagent's call."""
    writes: tuple[Write, ...]
    """With paths named as in Files."""
    command: str = ""
    cwd: str = ""
    check: CheckResult | None = None
    git_steps: tuple[Discard | GitStorage, ...] = ()
    """What it did with uncommitted work, in order."""
    edited_after_check: tuple[str, ...] = ()
    """Those of `edited` that the same script changed after its last check."""
    git_steps_before_check: int = 0
    is_new_file: bool = False
    """A Write of a file that its agent had not used, and that no hash shows to have existed."""
    known_files: frozenset[str] = frozenset()
    """The files of a command's `writes` that its agent had read or edited before."""

    @property
    def agent_id(self) -> str:
        return self.journal.agent_id

    @property
    def line(self) -> int:
        return self.call.result_line or self.call.line

    @property
    def place(self) -> str:
        return place_name(self.journal, self.call)

    @property
    def moves(self) -> dict[str, str]:
        """The new name of each file that it moved."""
        return {old.path: new.path for old, new in pairwise(self.writes) if new.action == "move"}

    @property
    def edited(self) -> list[str]:
        """The project's files that it changed, apart from prose, logs and caches."""
        return [path for path, how, _ in self.writes if how != "mkdir" and _is_code(path)]


def actions_of(scene: Scene) -> list[Action]:
    """Of all loaded agents at their present, with undone turns, in order. The same list until it changes."""
    return scene.session.derived(_ActionLog).catch_up(file_history(scene))


def _is_code(path: str) -> bool:
    return not (is_outside(path) or _NOT_CODE.search(path))


def place_name(journal: AgentJournal, call: Call) -> str:
    step = journal.view.step_name(call.step)
    return step if journal.parent_id is None else f"{journal.agent_id} {step}"


def last_reply(scene: Scene, turn: Turn) -> tuple[str, int]:
    """The text that a turn ended with, and its line. Text before a call is no last reply."""
    frames = scene.view.frames(step) if (step := scene.view.last_step(turn)) else []
    replies = [each for each in frames if isinstance(each, Reply) and not each.thinking]
    if not replies or any(isinstance(each, Call) for each in frames):
        return "", 0
    return "".join(map(scene.bodies.reply, replies)), replies[0].line


def shell_path(names: Names, cwd: str, path: str) -> str:
    """A path of a script, named as in Files. The project's own folder is `.`."""
    whole = joined(cwd, path)
    if whole.startswith("$"):
        return Unresolved(whole)
    if whole.partition("/")[0] == "~" and (home := home_folder(names.root)):
        whole = like(whole, home + whole[1:])
    name = names.of_path(str(whole))
    return like(whole, "." if name == names.of_path(".") else name)


class _ActionReader:
    """Reads each call of one agent once, but for those that are still open."""

    def __init__(self, tree: Tree, inherited: int) -> None:
        self.tree = tree
        self.at = inherited
        self.actions: dict[Call, Action] = {}
        self._open: list[Call] = []
        self._seen_files: set[str] = set()

    def catch_up(self, history: FileHistory, journal: AgentJournal) -> bool:
        calls, self._open, changed = [*self._open, *self._new_calls(journal)], [], False
        view, self.at = journal.view, journal.view.at
        for call in calls:
            tasks = view.call_tasks(call) if call.links else ()
            runs_on = any(view.task_info(task).state == "running" for task in tasks)
            if is_open := runs_on or not view.has(call.result_line):
                self._open.append(call)
            action = self._action(history, journal, call)
            known = self.actions.get(call)
            if action and (not known or known[1:] != action[1:] or not is_open):
                self.actions[call], changed = action, True
            elif known and not action:
                changed = bool(self.actions.pop(call))
        return changed

    def _new_calls(self, journal: AgentJournal) -> Iterator[Call]:
        turns, at = self.tree.turns, journal.view.at
        for turn in turns.values[max(turns.count(self.at) - 2, 0) : turns.count(at)]:
            for step in turn.steps[max(bisect_right(turn.steps, self.at, key=place_line) - 2, 0) :]:
                for frame in step.frames:
                    if isinstance(frame, Call) and self.at < frame.line <= at and frame.name in _TOOLS:
                        yield frame

    def _action(self, history: FileHistory, journal: AgentJournal, call: Call) -> Action | None:
        if call.is_foreign or not history.roster.turn_count:
            return None
        if call.name == "Bash":
            if not (action := _shell_action(history, journal, call)) or not action.writes:
                return action
            return action._replace(
                known_files=frozenset(each.path for each in action.writes) & self._seen_files
            )
        if call.failure or not journal.view.has(call.result_line):
            return None
        path = history.names.of_call(journal, call)
        is_new = (
            call.name == "Write"
            and path not in self._seen_files
            and not _existed(history, journal, call, path)
        )
        self._seen_files.add(path)
        if call.name == "Read" or not path:
            return None
        write = Write(path, "write" if call.name == "Write" else "edit")
        return Action(journal, call, _main_turn(history, journal, call), (write,), is_new_file=is_new)


_TOOLS = ("Bash", "Read", *WRITING_TOOLS)


class _ActionLog:
    """The actions of all agents of one session."""

    def __init__(self, session: SessionFacts) -> None:
        self._lock = threading.Lock()
        self._names: Names | None = None
        self._readers: dict[str, _ActionReader] = {}
        self._views: dict[str, object] = {}
        self._actions: list[Action] = []

    def catch_up(self, history: FileHistory) -> list[Action]:
        with self._lock:
            if changed := not self._fits(history):
                self._names, self._readers, self._views = history.names, {}, {}
            for name, journal in history.roster.journals.items():
                reader = self._readers.setdefault(name, _ActionReader(journal.view.tree, journal.inherited))
                if self._views.get(name) is not journal.view and journal.view.at >= reader.at:
                    changed |= reader.catch_up(history, journal)
                    self._views[name] = journal.view
            if changed:
                every = (action for reader in self._readers.values() for action in reader.actions.values())
                self._actions = sorted(every, key=action_order)
            return self._actions

    def _fits(self, history: FileHistory) -> bool:
        """False once a journal has been replaced."""
        journals = history.roster.journals
        return history.names is self._names and all(
            name in journals and journals[name].view.tree is reader.tree
            for name, reader in self._readers.items()
        )


def action_order(action: Action) -> tuple[int, int, str, int]:
    return action.turn.line, action.call.result_time or action.call.time, action.agent_id, action.call.line


def _main_turn(history: FileHistory, journal: AgentJournal, call: Call) -> Turn:
    roster = history.roster
    if journal.parent_id is None:
        return call.step.turn
    return roster.turns[roster.period_at(roster.main, roster.main_line(journal, call.line), 0)]


def _existed(history: FileHistory, journal: AgentJournal, call: Call, path: str) -> bool:
    events = history.period_of(journal, call).events(path) if path else []
    return any(isinstance(each, FileHash) and not each.closes and each.digest != ABSENT for each in events)


def _matters(script: Script) -> bool:
    acts = any(writes_of(each) or discards_of(each) or git_storage(each) for each in script.commands)
    return acts or bool(checks_in(script)) or may_be_risky(script)


@lru_cache(4096)
def _label_matters(label: str) -> bool:
    return len(label) >= LABEL_LENGTH or (not plainly_looks(label) and _matters(parse(label)))


def _shell_action(history: FileHistory, journal: AgentJournal, call: Call) -> Action | None:
    if not _label_matters(call.label) or outcome_of(journal.view, call) == "refused":
        return None
    has_paths = _names_paths(call.label)
    command, cwd = command_of(journal, call), argument_of(journal, call, "cwd") if has_paths else ""
    script, status = parse(command), exit_status(journal, call)
    check = check_result(script, status, lambda: output_of(journal, call))
    writes: list[Write] = []
    since_check = before_check = 0
    git_steps: list[Discard | GitStorage] = []
    for each in commands_that_worked(script, status, check) if has_paths else ():
        writes += (one._replace(path=shell_path(history.names, cwd, one.path)) for one in writes_of(each))
        if check_kind(each):
            since_check, before_check = len(writes), len(git_steps)
        git_steps += [storage] if (storage := git_storage(each)) else []
        for path, folder, untracked in discards_of(each):
            folder = shell_path(history.names, cwd, folder or ".")
            whole = folder if is_outside(folder) or isinstance(folder, Unresolved) else "."
            path = whole if path == ":/" else shell_path(history.names, cwd, path)
            git_steps.append(Discard(path, folder, untracked))
    named = tuple(dict.fromkeys(each for each in writes if each.path))
    late = (path for path, how, _ in writes[since_check:] if check and how in ("edit", "restore"))
    turn, edited = _main_turn(history, journal, call), tuple(filter(_is_code, late))
    return Action(journal, call, turn, named, command, cwd, check, tuple(git_steps), edited, before_check)


@lru_cache(4096)
def _names_paths(label: str) -> bool:
    """Whether the call's record must be read. A plain check needs only its label."""
    if len(label) >= LABEL_LENGTH:
        return True
    return any(writes_of(each) or each.program == "git" for each in parse(label).commands)
