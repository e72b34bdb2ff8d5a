"""The lines in which test runners, compilers and linters sum up their result."""

import re
from typing import NamedTuple

_WINDOW = 16_000
"""How much of each end of an output is read."""
_LONGEST_LINE = 300
_COLOUR = re.compile(r"\x1b\[[0-9;]{0,20}[A-Za-z]")
_HINT = re.compile(r"fail|pass|error|ok\b|succe|issue|problem|finished|built|offense|panic", re.I)
_N = r"[1-9]\d{0,8}"
_COUNTS = r"(?:\d{1,9} [a-z ]{1,20}(?:, | \| |; ))*"
_LABEL = r"(?:(?:Tests?|Test Suites|Test Files|Results?|Summary(?: \[.{1,16}\])?):? +)?"

_FAILED = re.compile(
    "|".join(
        (
            rf"{_LABEL}(?:\d+ tests run: )?{_COUNTS}{_N} (?:tests? )?(?:failed|failing"
            r"|failures?|errors?|fail)\b",
            r"FAILED \((?:failures|errors|unexpected)|test result: FAILED|FAILED \||FAIL(?:$"
            r"|\t)|FAILURES!|ERRORS!",
            rf"(?:#|ℹ) (?:fail|cancelled) {_N}$|Tests run: \d+, Failures: (?:{_N}|0, Errors: {_N})",
            rf"Found {_N} errors?(?! \(\d+ fixed, 0 remaining)|✖ \d+ problems? \({_N} error"
            rf"|Errors +{_N} error",
            rf"BUILD FAIL|Build FAILED|Failed! +-|\d+% tests passed, {_N} tests? failed|Some tests failed",
            rf"(?i:(?:[a-z ]{{1,12}}: *\d+[,;| ]+){{1,3}}(?:failed|failures): *{_N})",
            rf"\d+ files? inspected, {_N} offenses?|tests finished: .*\b{_N} (?:failed|exceptions)",
        )
    )
)
_SIGN_OF_FAILURE = re.compile(
    r"g?make(?:\[\d+\])?: \*\*\* |npm (?:ERR!|error) |ELIFECYCLE|error Command failed|--- FAIL: |not ok \d"
    r"|(?:FAILED|ERROR) \S+(?:::|\.py)|FAIL:? +\S|error(?:\[E\d+\]: |: could not compile|: test failed)"
    r"|\S+(?:\(\d+,\d+\):|:\d+:\d+ -) error TS\d|\S+:\d+(?::\d+)?: (?:fatal )?error: "
    r"|Interrupted: \d+ errors?"
)
_TESTS_PASSED = re.compile(
    rf"{_LABEL}(?:\d+ tests run: )?{_COUNTS}{_N} (?:tests? )?(?:passed|passing)\b(?! /)"
    rf"|OK \((?:{_N} tests?|skipped|expected)|(?:#|ℹ) fail 0$|0 fail$|{_N} (?:examples?|tests?|specs?|runs),"
    r"(?: \d+ assertions,)? 0 failures|ok \| \d+ passed|100% tests passed|Passed! +-|All tests passed"
    r"|tests finished: \d+ passed"
)
_SOME_TESTS_PASSED = re.compile(r"test result: ok\.|ok +\t?\S+\s+(?:[\d.]+s|\(cached\))")
"""Cargo and Go sum up each package on its own."""
_BUILD_PASSED = re.compile(r"BUILD SUCCESS|Build succeeded")
_OTHER_PASSED = re.compile(
    r"All checks passed|Success: no issues found|0 errors, \d+ warnings"
    r"|Found 0 errors|✖ \d+ problems? \(0 err"
    r"|Found \d+ errors? \(\d+ fixed, 0 remaining|Finished .{1,80} target\(s\) in|built in \d"
    r"|Compiled successfully|\d+ files? inspected, no offenses|No issues found"
)
_DECORATION = " \t=-!*✓✔✗❌✅⎯"


class Summaries(NamedTuple):
    """The telling lines of an output, each kind in order."""

    failed: list[str]
    signs_of_failure: list[str]
    """One failed test or an error of `make`, where the summary itself may have been cut off."""
    tests_passed: list[str]
    some_tests_passed: list[str]
    others_passed: list[str]

    @property
    def failure(self) -> str:
        return "".join((self.failed or self.signs_of_failure)[-1:])


def read_summaries(output: str) -> Summaries:
    if len(output) > 2 * _WINDOW:
        output = f"{output[:_WINDOW]}\n{output[-_WINDOW:]}"
    found, ran = Summaries([], [], [], [], []), ""
    for raw in _COLOUR.sub("", output).splitlines():
        if raw.startswith("Ran "):
            ran = raw[:_LONGEST_LINE]
        if not _HINT.search(raw := raw[:_LONGEST_LINE]):
            continue
        line = raw.strip(_DECORATION).removeprefix("[INFO] ").removeprefix("[ERROR] ")
        if _FAILED.match(line):
            found.failed.append(line)
        elif _SIGN_OF_FAILURE.match(raw.strip()):
            found.signs_of_failure.append(line)
        elif line == "OK" and ran and not ran.startswith("Ran 0 "):
            found.tests_passed.append(f"{ran}: OK")
        elif _TESTS_PASSED.match(line):
            found.tests_passed.append(line)
        elif _BUILD_PASSED.match(line):
            found.some_tests_passed.append(line)
            found.others_passed.append(line)
        elif _SOME_TESTS_PASSED.match(line):
            found.some_tests_passed.append(line)
        elif _OTHER_PASSED.match(line):
            found.others_passed.append(line)
    return found
