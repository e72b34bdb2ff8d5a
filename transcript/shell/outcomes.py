"""Whether the checks of a script passed, from its exit status or from the runner's own summary."""

import re
from collections.abc import Callable
from typing import Literal, NamedTuple

from transcript.shell.checks import CheckKind, check_kind
from transcript.shell.model import Command, Script, Unresolved
from transcript.shell.summaries import Summary, lines_of, read_summaries
from transcript.shell.words import names

Outcome = Literal["passed", "failed", "unknown"]
Checks = list[tuple[Command, CheckKind]]

_RARELY_FAIL = names(": cd pushd popd echo printf true set source . tail head tee wc sleep pwd") | {""}
_KEEP_THE_END = names("tail tee cat")
_NEVER_STARTED = re.compile(r"\b(?:cd|source): .{0,300}(?:No such file|can't cd|not found)")
_TIMED_OUT = 124


class CheckResult(NamedTuple):
    """Of all the checks in one script."""

    outcome: Outcome
    kinds: frozenset[CheckKind]
    is_hidden: bool = False
    """The exit status does not tell the outcome."""


def checks_in(script: Script) -> Checks:
    """A check that is run twice counts by its last run."""
    found = ((command, kind) for command in script.commands if (kind := check_kind(command)))
    return list({(command.cwd, command.words): (command, kind) for command, kind in found}.values())


def check_result(script: Script, status: int | None, output: Callable[[], str]) -> CheckResult | None:
    """None if the script has no check. `status` is None if it did not end. `output` is called if needed."""
    if not (checks := checks_in(script)):
        return None
    kinds = frozenset(kind for _, kind in checks)
    hidden = [each for each in checks if status != 0 or not each[0].proved_by_success]
    if not hidden:
        return CheckResult("passed", kinds)
    suspects = suspects_of(script) if status else []
    if suspects and all(map(check_kind, suspects)):
        may_not_start = len(script.commands) > 1 and _NEVER_STARTED.search(output()[:1000])
        return CheckResult("unknown" if may_not_start else "failed", kinds)
    text = output()
    summaries = _deciding(script, checks, read_summaries(text))
    printed = [_printed_status(script, command, text) for command, _ in hidden] if len(hidden) < 9 else [None]
    if None not in printed:
        return CheckResult("failed" if any(printed) else "passed", kinds, True)
    if _failure(summaries):
        return CheckResult("failed", kinds, not status)
    has_ended = status not in (None, _TIMED_OUT)
    is_last_suspect = bool(suspects and check_kind(suspects[-1]))
    passed = has_ended and not is_last_suspect and _all_passed(checks, hidden, summaries)
    return CheckResult("passed" if passed else "unknown", kinds, True)


def suspects_of(script: Script) -> list[Command]:
    """The commands that are likely to have caused a failing exit status."""
    return [each for each in script.commands if each.can_fail_script and each.program not in _RARELY_FAIL]


def commands_that_worked(script: Script, status: int | None, check: CheckResult | None) -> list[Command]:
    """All but those that a failing exit status shows to have failed, or to have been skipped."""
    suspects = suspects_of(script) if status else []
    if check and check.outcome == "failed":
        suspects = [each for each in suspects if check_kind(each)][-1:]
    if len(suspects) != 1:
        return list(script.commands)
    index = next(index for index, each in enumerate(script.commands) if each is suspects[0])
    redirections_only = Command((), redirections=suspects[0].redirections)
    in_its_pipeline = script.commands[index + 1 : index + 1 + len(suspects[0].piped_into)]
    return [*script.commands[:index], redirections_only, *in_its_pipeline]


def summary_line(output: str, outcome: Outcome) -> str:
    """The runner's own words for this outcome, if it printed any."""
    found = read_summaries(output)
    parts = sorted(lines_of(found, "part passed", "build passed"), key=lambda line: " 0 passed" not in line)
    passed = lines_of(found, "tests passed") or parts or lines_of(found, "other passed")
    return _failure(found) if outcome == "failed" else "".join(passed[-1:]) if outcome == "passed" else ""


def _failure(found: list[Summary]) -> str:
    return "".join((lines_of(found, "failed") or lines_of(found, "task failed", "sign of failure"))[-1:])


def _deciding(script: Script, checks: Checks, found: list[Summary]) -> list[Summary]:
    """Of one check, the last run decides, and its summary outweighs what its tests printed before."""
    words = checks[0][0].words
    may_be_many = len(checks) > 1 or any(isinstance(word, Unresolved) for word in words)
    if may_be_many or not found or found[-1].kind != "tests passed":
        return found
    summaries = [each for each in found if each.kind != "sign of failure"]
    runs = sum(each.words == words for each in script.commands)
    return summaries[-1:] if len(summaries) == runs else summaries


def _all_passed(checks: Checks, hidden: Checks, found: list[Summary]) -> bool:
    """Each check needs a summary of its own."""
    tests = sum(kind == "test" for _, kind in checks)
    is_whole = all(_KEEP_THE_END.issuperset(command.piped_into) for command, _ in hidden)
    # Jest and Vitest print two summaries for one run.
    passed = lines_of(found, "tests passed")
    runs = max(sum(not line.startswith(("Test Suites", "Test Files")) for line in passed), bool(passed))
    runs += bool(is_whole and lines_of(found, "part passed", "build passed"))
    others = len(lines_of(found, "other passed", "build passed"))
    return all(runs >= tests if kind == "test" else others >= len(checks) - tests for _, kind in hidden)


def _printed_status(script: Script, check: Command, output: str) -> int | None:
    """The status that an `echo "exit: $?"` printed straight after a check or its pipeline."""
    index = next(index for index, each in enumerate(script.commands) if each is check) + len(check.piped_into)
    echo = next(iter(script.commands[index + 1 : index + 2]), None)
    if not echo or echo.program != "echo" or check.can_fail_script or check.piped_from:
        return None
    status = "${PIPESTATUS[0]}" if check.piped_into else "$?"
    before, mark, after = " ".join(echo.arguments).partition(status)
    if not mark or not (before or echo is script.commands[-1]):
        return None
    printed = re.findall(rf"^{re.escape(before)}(\d{{1,3}}){re.escape(after)}$", output[-4000:], re.M)
    return int(printed[-1]) if len(printed) == 1 else None
