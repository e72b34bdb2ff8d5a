"""The lines in which test runners, compilers and linters sum up their result."""

import re
from typing import Literal, NamedTuple

_WINDOW = 16_000
"""How much of each end of an output is read."""
_LONGEST_LINE = 300
_COLOUR = re.compile(r"\x1b\[[0-9;]{0,20}[A-Za-z]")
_HINT = re.compile(
    r"fail|pass|error|ok\b|succe|issue|problem|finished|built|offense|format|prettier|not met|\.go:|\*\*\* ",
    re.I,
)
_DECORATION = " \t=-!*✓✔✗✘❌✅⎯"
_PREFIX = re.compile(r"\[(?:INFO|ERROR|info|error|warn)\] [* ]*|\d\d:\d\d [-+~\d ]+: |\S+[ :]test\S{0,20}: +")
"""What Maven, sbt, Flutter and the runners of a workspace put before each line."""
_N = r"[1-9]\d{0,8}"
_COUNTS = r"(?:\d{1,9} [a-z ]{1,20}(?:, | \| |; ))*"
_LABEL = r"(?:(?:Tests?|Test Suites|Test Files|Results?|Summary(?: \[.{1,16}\])?):? +)?(?:\d+ tests run: )?"
_NO_PROSE = r"(?! (?!(?:in|out|of|and|found|generated|during)\b)[a-z])"
"""After a count: `1 failed attempt` is a line of some log."""

SummaryKind = Literal[
    "failed",
    "task failed",  # an error of `make` or `npm`
    "sign of failure",  # one failed test, where the summary may have been cut off
    "tests passed",
    "part passed",  # Cargo and Go sum up each package on its own
    "build passed",  # for Maven and Gradle, with its tests
    "other passed",
]

_PATTERNS: dict[SummaryKind, tuple[str, ...]] = {
    "failed": (
        rf"{_LABEL}{_COUNTS}{_N} (?:tests? )?(?:failed|failing|failures?|errors?|fail)\b{_NO_PROSE}",
        rf"(?i:(?:Test summary: )?(?:[a-z ]{{1,12}}: *\d+[,;| ]+){{1,3}}(?:failed|failures): *{_N})",
        r"FAILED \((?:failures|errors|unexpected)|FAILED \||FAIL(?:$|\t)|FAILURES!|ERRORS!|Failed! +-",
        rf"test result: FAILED|Result: FAIL|(?:#|ℹ) (?:fail|cancelled) {_N}$|Some tests failed",
        rf"Tests run: \d+, Failures: (?:{_N}|0, Errors: {_N})|\d+% tests passed, {_N} tests? failed",
        rf"Executed \d+ tests?, with {_N} failure|Test run with .{{1,40}} failed|(?:\d+ )?TESTS? FAILED",
        rf"\[  FAILED  \] {_N} test|test cases:.* {_N} failed|TOTAL: {_N} FAILED|evaluation failed :\(",
        rf"tests finished: .*\b{_N} (?:failed|exceptions)|Errors +{_N} error",
        r"FAIL Required test coverage|Jest: .{1,40} threshold .{1,40} not met",
        r"BUILD FAIL|Build FAILED|Failed to compile|error during build|ninja: build stopped",
        rf"Found {_N} errors?(?!s? \(\d+ fixed, 0 remaining)|✖ \d+ problems? \({_N} error",
        rf"\d+ files? inspected, {_N} offenses?|{_N} files? would be reformatted|Code style issues found",
    ),
    "task failed": (
        r"g?make(?:\[\d+\])?: \*\*\* |npm (?:ERR!|error) |ELIFECYCLE|error Command failed|ERROR +run failed",
    ),
    "sign of failure": (
        r"not ok \d(?!.*# TODO)|(?:FAILED|ERROR) \S+(?:::|\.py(?!:\d))|FAIL:? +\S|[\w ()-]+\.{9,}Failed$",
        r"Interrupted: \d+ errors?|ImportError while loading conftest|AssertionError(?::|$)",
        r"error(?:\[E\d+\]: |: could not compile|: test failed)|\./\S+\.go:\d+:\d+: ",
        r"\S+(?:\(\d+,\d+\):|:\d+:\d+ -) error TS\d|\S+:\d+(?::\d+)?: (?:fatal )?error: ",
    ),
    "tests passed": (
        rf"{_LABEL}{_COUNTS}{_N} (?:tests? )?(?:passed|passing)\b(?! /)",
        rf"OK \((?:{_N} tests?|skipped|expected)|(?:#|ℹ) fail 0$|0 fail$|ok \| \d+ passed|Passed! +-",
        rf"{_COUNTS}{_N} (?:examples?|tests?|specs?|runs),(?: \d+ assertions,)? 0 failures",
        rf"(?:100%|All|All {_N}) tests passed|tests finished: \d+ passed|Result: PASS|TEST SUCCEEDED",
        rf"\[  PASSED  \] {_N} test|TOTAL: {_N} SUCCESS|Test summary: total: {_N}, failed: 0",
    ),
    "part passed": (
        r"test result: ok\.|ok +\t?\S+\s+(?:[\d.]+s|\(cached\))",
        rf"Executed {_N} tests?, with 0 failures|Test run with .{{1,40}} passed",
    ),
    "build passed": (r"BUILD SUCCE|Build succeeded",),
    "other passed": (
        r"All checks passed|Success: no issues found|No issues found|0 errors, \d+ warnings|Found 0 errors",
        r"✖ \d+ problems? \(0 err|Found \d+ errors? \(\d+ fixed, 0 remaining",
        r"\d+ files? (?:inspected, no offenses|already formatted)|All matched files use Prettier",
        r"Finished .{1,80} target\(s\) in|built in \d|Compiled successfully",
    ),
}
_MATCHERS = {kind: re.compile("|".join(patterns)) for kind, patterns in _PATTERNS.items()}


class Summary(NamedTuple):
    kind: SummaryKind
    line: str


def read_summaries(output: str) -> list[Summary]:
    """The telling lines of an output, in order."""
    if len(output) > 2 * _WINDOW:
        output = f"{output[:_WINDOW]}\n{output[-_WINDOW:]}"
    found, ran = [], ""
    for raw in _COLOUR.sub("", output).splitlines():
        if raw.startswith("Ran "):
            ran = raw[:_LONGEST_LINE]
        if not _HINT.search(raw := raw[:_LONGEST_LINE]):
            continue
        line = raw.strip(_DECORATION)
        if prefix := _PREFIX.match(line):
            line = line[prefix.end() :]
        if line == "OK" and ran and not ran.startswith("Ran 0 "):
            found.append(Summary("tests passed", f"{ran}: OK"))
        elif kind := next((kind for kind, matcher in _MATCHERS.items() if matcher.match(line)), None):
            found.append(Summary(kind, line))
    return found


def lines_of(summaries: list[Summary], *kinds: SummaryKind) -> list[str]:
    return [line for kind, line in summaries if kind in kinds]
