"""Which commands test, build, lint or type-check."""

import re
from typing import Literal

from transcript.shell.model import Command
from transcript.shell.words import first_operand, names, program_name
from transcript.shell.wrappers import PYTHON, SHELLS

CheckKind = Literal["test", "build", "lint", "types"]

_PROGRAMS: dict[CheckKind, frozenset[str]] = {
    "test": names(
        "pytest py.test unittest doctest nose2 nosetests tox nox jest vitest mocha ava tap jasmine karma"
        " rspec phpunit pest ctest bats gotestsum prove behave cucumber busted"
    ),
    "build": names("gcc g++ cc c++ clang clang++ rustc javac ninja msbuild xcodebuild py_compile compileall"),
    "lint": names(
        "flake8 pylint pyflakes pycodestyle bandit eslint oxlint stylelint rubocop golangci-lint staticcheck"
        " shellcheck hadolint yamllint markdownlint clang-tidy cppcheck ktlint swiftlint phpcs lint-imports"
    ),
    "types": names("mypy pyright basedpyright pytype tsc vue-tsc tsgo svelte-check phpstan psalm"),
}
_KIND_OF_PROGRAM = {program: kind for kind, programs in _PROGRAMS.items() for program in programs}
_TASK_WORDS: dict[CheckKind, frozenset[str]] = {
    "test": names("test tests runtests runtest unittest unittests pytest nextest spec specs e2e coverage"),
    "types": names("typecheck types tsc mypy"),
    "lint": names("lint linter clippy vet analyze eslint"),
    "build": names("build compile assemble"),
}
_GENERAL_TASKS = names("check checks verify validate ci")
_OTHER_TASKS = names("clean install setup generate gen create make update seed watch serve deploy data init")
_WITH_MANY_TASKS = names("make gmake just rake mvn mvnw gradle gradlew sbt task invoke turbo nx")
_PACKAGE_MANAGERS = names("npm pnpm yarn bun composer")
_WITH_A_VERB = names(
    "cargo go dotnet swift mix deno zig bazel bazelisk flutter dart stack cabal lein dune meson rails ng next"
    " vite playwright django-admin django manage.py setup.py artisan hatch forge biome ty pyrefly docker"
)
_FORMATTERS = names("black isort prettier ruff rustfmt cargo deno")
_INTERPRETERS = SHELLS | names("node tsx ts-node ruby perl php pwsh")
_WITH_VALUE = names("-C -f -w -p -pl -F -W -X --prefix --filter --cwd --dir --workspace --manifest-path")
_CHECKS_NOTHING = names(
    "--version --help -h --collect-only --co --dry-run --list --listTests --list-tests --init --fixtures"
    " --showConfig --print-config --just-print"
)
_SCRIPT = re.compile(r"\.(?:py|sh|bash|[cm]?[jt]s|rb|pl|php|ps1|bat)$")


def check_kind(command: Command) -> CheckKind | None:
    """What a command checks; None if it is no check."""
    words = command.words
    if not words or not _CHECKS_NOTHING.isdisjoint(words):
        return None
    program = command.program
    if program in _INTERPRETERS or PYTHON.fullmatch(program):
        start = first_operand(words, _WITH_VALUE)
        if program == "node" and "--test" in words:
            return "test"
        if "--check" in words[:start] or (program in SHELLS and "-n" in words[:start]):
            return "lint"
        if start >= len(words) or not {"-c", "-e", "--eval"}.isdisjoint(words[:start]):
            return None
        words, program = words[start:], program_name(words[start])
    if kind := _KIND_OF_PROGRAM.get(program.partition("@")[0]):
        return kind
    start = first_operand(words, _WITH_VALUE)
    verb = words[start] if start < len(words) else ""
    if program in _FORMATTERS and not {"--check", "--check-only"}.isdisjoint(words):
        return "lint"
    if (program, verb) in (("ruff", "check"), ("ruff", "."), ("pre-commit", "run"), ("biome", "check")):
        return "lint"
    if (program, verb) == ("cargo", "check") or (program == "cmake" and "--build" in words):
        return "build"
    if program in _WITH_MANY_TASKS:
        return _kind_of_tasks(program, words[start:], words)
    if program in _PACKAGE_MANAGERS:
        if verb in ("run", "run-script", "workspace"):
            start = first_operand(words, _WITH_VALUE, start + 1 + (verb == "workspace"))
            verb = "".join(words[start : start + 1])
        elif verb == "ci":
            return None
        return "test" if verb == "t" else _KIND_OF_PROGRAM.get(verb) or _kind_of_name(verb)
    if program in _WITH_A_VERB:
        return _kind_of_name(verb)
    if "/" in words[0] or _SCRIPT.search(program) or words is not command.words:
        return None if words[0].endswith("bin/test") and words[0][0] == "/" else _kind_of_name(program)
    return _kind_of_name(program) if command.wrappers and command.wrappers[-1].endswith(" run") else None


def _kind_of_tasks(program: str, rest: tuple[str, ...], words: tuple[str, ...]) -> CheckKind | None:
    tasks = [word for word in rest if not (word.startswith("-") or "=" in word or word.isdigit())]
    if program.endswith("make") and "-n" in words:
        return None
    if program.endswith("make") and tasks in ([], ["all"], ["clean", "all"]):
        return "build"
    if program.startswith("mvn") and not {"package", "install"}.isdisjoint(tasks):
        return "build"
    kinds = set(map(_kind_of_name, tasks))
    return next((kind for kind in _TASK_WORDS if kind in kinds), None)


def _kind_of_name(name: str) -> CheckKind | None:
    """By the words of a task or script, such as `test:unit` or `run_tests.py`."""
    words = {word.lower() for word in re.findall(r"e2e|[A-Z]?[a-z]+", name.replace("type-check", "types"))}
    if words & _OTHER_TASKS:
        return None
    kind = next((kind for kind, known in _TASK_WORDS.items() if words & known), None)
    return kind or ("test" if words & _GENERAL_TASKS and len(words - {"run", "all"}) <= 2 else None)
