"""What one shell call ran and printed, and how its checks came out. No other agent's calls are read."""

from collections.abc import Sequence
from functools import lru_cache
from typing import Literal

from transcript.files.events import AgentJournal
from transcript.history.nodes import Call, Task
from transcript.shell.checks import CheckKind
from transcript.shell.outcomes import CheckResult, check_result, checks_in
from transcript.shell.parse import parse
from transcript.shell.reads import plainly_looks
from transcript.values import as_dict, as_text
from transcript.wire.messages import LABEL_LENGTH
from vis.session.file_history import journal_of
from vis.session.scene import Scene, SessionFacts

HiddenOutcome = Literal["failed", "unknown"]


def command_of(journal: AgentJournal, call: Call) -> str:
    """The whole command of a shell call. Its label may be cut."""
    is_whole = len(call.label) < LABEL_LENGTH
    return call.label if is_whole else argument_of(journal, call, "command") or call.label


def argument_of(journal: AgentJournal, call: Call, name: str) -> str:
    request = journal.bodies.request(call, journal.view.at)
    return as_text((as_dict(request.arguments) | request.display).get(name))


def output_of(journal: AgentJournal, call: Call) -> str:
    """What a shell call printed, in the background too."""
    tasks = [task for task in journal.view.call_tasks(call) if journal.view.task_info(task).detached]
    if tasks:
        return journal.bodies.read_output(tasks[-1].id) or ""
    return journal.bodies.result(call.result_line).text


def exit_status(journal: AgentJournal, call: Call) -> int | None:
    view = journal.view
    for info in map(view.task_info, view.call_tasks(call)):
        if info.detached:
            return 0 if info.state == "completed" else info.exit_code if info.state == "failed" else None
    if not view.has(call.result_line):
        return None
    return call.failure.exit_code if call.failure else 0


def hidden_outcome(scene: Scene, call: Call) -> HiddenOutcome | None:
    """The outcome of a check that exited with 0, unless the check is known to have passed."""
    return _unless_passed(_check_of_success(scene, call))


def hidden_task_outcome(scene: Scene, task: Task) -> HiddenOutcome | None:
    """The same for a command that completed in the background."""
    script = parse(scene.view.task_info(task).command)
    return _unless_passed(check_result(script, 0, lambda: scene.bodies.read_output(task.id) or ""))


def hidden_failures(scene: Scene, calls: Sequence[Call]) -> dict[Call, bool]:
    """The calls that exited with 0 though a check failed, and whether later ones passed such checks."""
    failures, passed = {}, set[CheckKind]()
    for call in reversed(calls):
        if (check := _check_of_success(scene, call)) and check.outcome == "failed":
            failures[call] = check.kinds <= passed
        elif check and check.outcome == "passed":
            passed |= check.kinds
    return failures


class _KnownChecks(dict[Call, CheckResult | None]):
    """A turn's row asks about all its calls each time it is drawn."""

    def __init__(self, session: SessionFacts) -> None:
        super().__init__()


def _check_of_success(scene: Scene, call: Call) -> CheckResult | None:
    if call.name != "Bash" or call.failure or not _may_check(call.label):
        return None
    journal, known = journal_of(scene), scene.session.derived(_KnownChecks)
    if exit_status(journal, call) != 0:
        return None
    if call not in known or call.links:  # the output of a task is in a file of its own
        known[call] = check_result(parse(command_of(journal, call)), 0, lambda: output_of(journal, call))
    return known[call]


@lru_cache(4096)
def _may_check(label: str) -> bool:
    return len(label) >= LABEL_LENGTH or (not plainly_looks(label) and bool(checks_in(parse(label))))


def _unless_passed(check: CheckResult | None) -> HiddenOutcome | None:
    return check.outcome if check and check.outcome != "passed" else None
