"""Finds the failures that were recovered by a later success."""

from collections.abc import Hashable, Iterator

from transcript.history.nodes import WRITING_TOOLS, Call, Task, TaskInfo
from transcript.history.tree import Tree
from transcript.shell.proofs import is_inline_script, keyword_of, keywords_in, proofs_of, what_it_proves
from transcript.wire.messages import LABEL_LENGTH

_WRITING = "any writing tool"
_NEVER_RAN = "Invalid args for tool"


class RecoveryFold:
    def __init__(self, tree: Tree) -> None:
        self._tree = tree
        self._waiting: dict[str, dict[Hashable, list[Call | Task]]] = {}
        """The unrecovered failures, by tool and by each success that would recover them."""
        self._keywords: set[str] = set()
        """A successful command is parsed only if it has one of these, which keeps the fold fast."""

    def answered(self, call: Call, line: int) -> None:
        tool = _WRITING if call.name in WRITING_TOOLS else call.name
        if call.failure:
            self._wait(call, tool, self._keys_that_recover(call))
            return
        if tool == "Bash" and not call.links:
            self._tree.passed.append(call)
        if self._waiting.get(tool):
            self._succeed(tool, self._keys_of_success(call), line)

    def task_ended(self, task: Task, info: TaskInfo, line: int) -> None:
        if info.command and info.state in ("failed", "timed_out"):
            self._wait(task, "Bash", self._proofs_needed(info.command))
        elif info.command and info.state == "completed" and self._waiting.get("Bash"):
            self._succeed("Bash", iter(what_it_proves(info.command)), line)

    def _wait(self, failed: Call | Task, tool: str, keys: Iterator[Hashable]) -> None:
        for key in keys:
            self._waiting.setdefault(tool, {}).setdefault(key, []).append(failed)

    def _succeed(self, tool: str, keys: Iterator[Hashable], line: int) -> None:
        for key in keys:
            for failed in self._waiting[tool].pop(key, ()):
                if self._tree.recovered_at.setdefault(failed, line) == line:
                    self._tree.revised.add(line, failed.step if isinstance(failed, Call) else failed)

    def _keys_that_recover(self, call: Call) -> Iterator[Hashable]:
        if (
            call.failure
            and call.failure.summary.startswith(_NEVER_RAN)
            and not (call.name == "Bash" and call.label)
        ):
            yield call.label or call.step.turn
            return
        yield call.signature
        if call.name == "Bash" and is_inline_script(call.label):
            yield call.step.turn, "script"
        if 0 < len(call.label) < LABEL_LENGTH:
            yield from self._proofs_needed(call.label) if call.name == "Bash" else [call.label]

    def _keys_of_success(self, call: Call) -> Iterator[Hashable]:
        yield call.step.turn
        if call.name == "Bash" and call.links:
            return  # it has only been started, in the background
        yield call.signature
        if (call.step.turn, "script") in self._waiting.get(call.name, ()) and is_inline_script(call.label):
            yield call.step.turn, "script"
        if 0 < len(call.label) < LABEL_LENGTH:
            yield from self._proofs_given(call.label) if call.name == "Bash" else [call.label]

    def _proofs_needed(self, command: str) -> Iterator[Hashable]:
        self._keywords.update(map(keyword_of, proofs_of(command)))
        return iter(proofs_of(command))

    def _proofs_given(self, command: str) -> Iterator[Hashable]:
        return iter(() if self._keywords.isdisjoint(keywords_in(command)) else what_it_proves(command))
