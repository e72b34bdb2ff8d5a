"""Which commands test, build, lint or type-check."""

import re
from typing import Literal

from transcript.shell.model import Command
from transcript.shell.words import first_operand, names, program_name
from transcript.shell.wrappers import PYTHON, SHELLS, is_interpreter

CheckKind = Literal["test", "build", "lint", "types"]

_PROGRAMS: dict[CheckKind, frozenset[str]] = {
    "test": names(
        "pytest py.test unittest doctest nose2 nosetests tox nox jest vitest mocha ava tap jasmine karma"
        " rspec phpunit pest ctest bats gotestsum prove behave cucumber busted ginkgo"
    ),
    "build": names(
        "gcc g++ cc c++ clang clang++ rustc javac ninja msbuild xcodebuild py_compile compileall webpack"
        " sphinx-build"
    ),
    "lint": names(
        "flake8 pylint pyflakes pycodestyle bandit eslint oxlint stylelint rubocop golangci-lint staticcheck"
        " shellcheck hadolint yamllint markdownlint clang-tidy cppcheck ktlint swiftlint phpcs lint-imports"
        " actionlint"
    ),
    "types": names("mypy pyright basedpyright pytype tsc vue-tsc tsgo svelte-check phpstan psalm"),
}
_KIND_OF_PROGRAM = {program: kind for kind, programs in _PROGRAMS.items() for program in programs}
_VERBS: dict[CheckKind, str] = {
    "test": "cargo t,cargo llvm-cov,cargo tarpaulin,cypress run,rebar3 eunit,rebar3 ct",
    "build": "cargo check,cargo b",
    "lint": "ruff check,ruff .,pre-commit run,biome check,biome ci,terraform validate",
    "types": "ty check,pyrefly check,deno check",
}
_KIND_OF_VERB = {pair: kind for kind, pairs in _VERBS.items() for pair in pairs.split(",")}
_TASK_WORDS: dict[CheckKind, frozenset[str]] = {
    "test": names("test tests runtests runtest unittest unittests pytest nextest spec specs e2e coverage"),
    "types": names("typecheck types tsc mypy"),
    "lint": names("lint linter clippy vet analyze eslint"),
    "build": names("build compile assemble"),
}
_GENERAL_TASKS = names("check checks verify validate ci")
_OTHER_TASKS = names("clean install setup generate gen create make update seed watch serve deploy data init")
_WITH_MANY_TASKS = names("make gmake just rake mvn mvnw gradle gradlew sbt task invoke poe turbo nx lerna")
_PACKAGE_MANAGERS = names("npm pnpm yarn bun composer")
_WITH_A_VERB = names(
    "cargo go dotnet swift mix deno zig bazel bazelisk flutter dart stack cabal lein dune meson rails ng next"
    " vite playwright django-admin django manage.py setup.py artisan hatch forge biome docker podman uv"
    " pdm poetry react-scripts hardhat terraform helm mkdocs"
)
_FORMATTERS = names("black isort prettier ruff rustfmt cargo deno")
_SYNTAX_OPTIONS = dict.fromkeys(SHELLS, "-n") | {"node": "-c", "ruby": "-c", "perl": "-c", "php": "-l"}
_WITH_VALUE = names("-C -f -w -p -pl -F -W -X --prefix --filter --cwd --dir --workspace --manifest-path")
_CHECKS_NOTHING = names(
    "--version --help -h --collect-only --co --dry-run --list --listTests --list-tests --init --fixtures"
    " --showConfig --print-config --just-print"
)
_ONLY_LISTS = {
    **dict.fromkeys(("make", "gmake"), names("-n -p")),
    **dict.fromkeys(("tox", "nox"), names("-l list")),
    **dict.fromkeys(("gradle", "gradlew"), names("dependencies dependencyInsight tasks help")),
    **dict.fromkeys(("go", "xcodebuild", "javac"), names("-list -version")),
    "tsc": names("-v"),
    "mypy": names("-V"),
    "ctest": names("-N"),
    "ninja": names("-n -t"),
    "vitest": names("list"),
}
"""The words with which a program runs no check."""
_VERSION_OR_SUFFIX = re.compile(r"@.*|-\d+$|\.js$")
_TEST_SCRIPT = re.compile(r"(?:^|/)(?:test_\w+\.py|tests?/run\.\w+)$|\.(?:test|spec)\.\w+$")
_DOES_OTHER_WORK = re.compile(r"analyze|_?(?:build|compile)[_-](?!all\b)\w+\.py")
"""Such as `build_index.py`."""
_SCRIPT = re.compile(r"\.(?:py|sh|bash|[cm]?[jt]s|rb|pl|php|ps1|bat)$")


def check_kind(command: Command) -> CheckKind | None:
    """What a command checks; None if it is no check."""
    words, program = command.words, command.program
    if not words or not _CHECKS_NOTHING.isdisjoint(words):
        return None
    if program in SHELLS or is_interpreter(program):
        start = first_operand(words, _WITH_VALUE)
        if "--test" in words:
            return "test"
        if "--check" in words[:start] or _SYNTAX_OPTIONS.get(program) in words[:start]:
            return "lint"
        if start >= len(words) or not {"-c", "-e", "--eval"}.isdisjoint(words[:start]):
            return None
        return _kind_of_words(words[start:], is_script=True)
    runner = "".join(command.wrappers[-1:])
    is_task = runner.endswith(" run") and not command.in_container
    is_module = program == "build" and bool(PYTHON.fullmatch(runner))
    return _kind_of_words(words, is_task or is_module or "/" in words[0] or bool(_SCRIPT.search(program)))


def _kind_of_words(words: tuple[str, ...], is_script: bool) -> CheckKind | None:
    program = program_name(words[0])
    start = first_operand(words, _WITH_VALUE - {"-w"} if program == "pnpm" else _WITH_VALUE)
    verb = "".join(words[start : start + 1])
    if not _ONLY_LISTS.get(program, frozenset()).isdisjoint(words):
        return None
    if kind := _KIND_OF_VERB.get(f"{program} {verb}"):
        return kind
    if kind := _KIND_OF_PROGRAM.get(_VERSION_OR_SUFFIX.sub("", program)):
        return "test" if program in ("ninja", "xcodebuild") and "test" in words else kind
    if program in _FORMATTERS and not {"--check", "--check-only"}.isdisjoint(words):
        return "lint"
    if program == "cmake" and "--build" in words:
        return "build"
    if program in _WITH_MANY_TASKS:
        return _kind_of_tasks(program, words[start:])
    if program in _PACKAGE_MANAGERS:
        if verb in ("run", "run-script", "workspace"):
            start = first_operand(words, _WITH_VALUE, start + 1 + (verb == "workspace"))
            verb = "".join(words[start : start + 1])
        elif verb == "ci":
            return None
        return "test" if verb == "t" else _KIND_OF_PROGRAM.get(verb) or _kind_of_name(verb)
    if program in _WITH_A_VERB:
        return _kind_of_name(verb)
    return _kind_of_script(words[0]) if is_script else None


def _kind_of_script(path: str) -> CheckKind | None:
    if _TEST_SCRIPT.search(path):
        return "test"
    if path.endswith("bin/test") and path[0] == "/":
        return None
    kind = _kind_of_name(name := program_name(path))
    return None if kind in ("build", "lint") and _DOES_OTHER_WORK.match(name) else kind


def _kind_of_tasks(program: str, words: tuple[str, ...]) -> CheckKind | None:
    tasks = [word for word in words if not (word.startswith("-") or "=" in word or word.isdigit())]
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
