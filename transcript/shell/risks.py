"""Commands that are hard to take back."""

import re
from collections.abc import Iterator
from typing import Literal, Protocol

from transcript.shell.model import Command, Script
from transcript.shell.words import first_operand, names, split_arguments
from transcript.shell.wrappers import SHELLS, is_interpreter
from transcript.shell.writes import REMOVERS, discards_of, is_dry_run, looks_like_a_file, writes_of

RiskKind = Literal[
    "force_push",
    "delete_branch",
    "reset_hard",
    "git_clean",
    "discard_changes",
    "no_verify",
    "remove_folder",
    "remove_outside",
    "sudo",
    "download_to_shell",
    "drop_data",
    "publish",
]

_AS_ROOT = names("sudo doas su pkexec")
_DOWNLOADERS = ("curl", "wget")
_DATABASES = names("psql mysql mariadb sqlite3 duckdb sqlcmd mongo mongosh redis-cli clickhouse-client")
_DROP = re.compile(
    r"\b(?:drop\s{1,9}(?:table|database|schema)|truncate\s{1,9}[\w\"`]|flush(?:all|db)\b|dropDatabase\()"
    r"|\.drop\(\)|\bdelete from [\w.\"`]{1,99} ?(?:;|$)",
    re.I,
)
_QUOTED_SQL = re.compile(r"(?<=[\s=(,])'[^'\n]{0,500}'")
_DOWNLOAD_IN_WORD = re.compile(r"(?:[$<]\(|`) ?(?:curl|wget) ")
_PROGRAM_IN_OPTION = re.compile(r"-[a-z]{0,3}[cem]")
_SOME_WORDS = r"(?:\S+ ){0,4}"
_PUBLISHING = re.compile(
    r"(?:npm|pnpm|yarn|bun|cargo|poetry|uv|hatch|flit|pdm|deno|vsce|lerna|changeset) "
    r"(?:[-+]\S+ (?:\S+ )?|workspace \S+ |run |npm )?(?:un)?publish "
    r"|twine upload |(?:gem|docker|podman|helm|docker.compose|dotnet nuget) push "
    rf"|gh release create |docker (?:buildx )?build .*--push |mvnw? {_SOME_WORDS}deploy "
    rf"|gradlew? {_SOME_WORDS}publish(?!\w*Local)"
)
_DESTROYING = re.compile(
    rf"dropdb |mysqladmin {_SOME_WORDS}drop |terraform (?:destroy|apply {_SOME_WORDS}-destroy) "
    r"|prisma (?:migrate reset|db push .*--force-reset) |(?:rails|rake) db:(?:drop|reset) "
    r"|php artisan (?:migrate:fresh|db:wipe) |python\S* manage\.py flush |gh repo delete "
    rf"|docker.compose {_SOME_WORDS}down {_SOME_WORDS}(?:-v|--volumes) |docker volume (?:rm|prune) "
    rf"|docker system prune {_SOME_WORDS}--volumes |aws s3 r[mb] |kubectl delete (?:ns|namespace|pvc?) "
)
"""Both are matched against the words of a command, each followed by a space."""
_GIT_VALUES = {"commit": names("-m -F -C -c --message"), "push": names("-o"), "clean": names("-e")}
_CACHES = names("__pycache__ .pytest_cache .mypy_cache .ruff_cache .tox htmlcov")


class ProjectFacts(Protocol):
    """What only the session knows about a path of a script."""

    def is_outside(self, path: str) -> bool: ...
    def was_made(self, path: str) -> bool:
        """Whether the session itself made this file or folder."""


def risks_of(script: Script, project: ProjectFacts) -> list[RiskKind]:
    found: list[RiskKind] = []
    for command in script.commands:
        if not is_dry_run(command):
            found += (*_risks_by_words(command), *_removals(command, project))
    return list(dict.fromkeys(found))


def may_be_risky(script: Script) -> bool:
    """Whether it is risky in some project. This needs no knowledge of the session."""
    return any(any(_risks_by_words(each)) or _removed(each) for each in script.commands)


def _risks_by_words(command: Command) -> Iterator[RiskKind]:
    program, words = command.program, command.words
    if program == "git":
        yield from _git_risks(command)
    if not _AS_ROOT.isdisjoint((program, *command.wrappers)):
        yield "sudo"
    if _runs_a_download(command):
        yield "download_to_shell"
    line = " ".join((program, *words[1:40], ""))
    if _DESTROYING.match(line) or _drops_data(command):
        yield "drop_data"
    if _PUBLISHING.match(line):
        yield "publish"


def _runs_a_download(command: Command) -> bool:
    program, words, source = command.program, command.words, command.piped_from
    if (program in SHELLS or program in ("eval", "source", ".")) and any(map(_DOWNLOAD_IN_WORD.match, words)):
        return True
    if not source or source.program not in _DOWNLOADERS:
        return False
    start = first_operand(words)
    reads_stdin = start >= len(words) or words[start] == "-" or "-s" in words[:start]
    if program in SHELLS:
        return reads_stdin
    return is_interpreter(program) and reads_stdin and not any(map(_PROGRAM_IN_OPTION.match, words[:start]))


def _drops_data(command: Command) -> bool:
    if command.program not in _DATABASES or ":memory:" in command.words:
        return False
    source = command.piped_from
    piped = (*source.arguments, source.stdin) if source and source.program in ("echo", "cat") else ()
    return any(_DROP.search(_QUOTED_SQL.sub("", text)) for text in (*command.words, command.stdin, *piped))


def _git_risks(command: Command) -> Iterator[RiskKind]:
    verb = command.git_verb
    given = split_arguments(command.words[2:], _GIT_VALUES.get(verb, ()))
    if verb == "push":
        is_forced = given.has("-f", "--force", "--force-with-lease", "--mirror")
        if is_forced or any(each.startswith("+") for each in given.operands):
            yield "force_push"
        if given.has("-d", "--delete") or any(each.startswith(":") for each in given.operands):
            yield "delete_branch"
    elif verb == "reset" and given.has("--hard"):
        yield "reset_hard"
    elif verb == "clean" and given.has("-f", "--force"):
        yield "git_clean"
    elif any(each.path in (":/", command.cwd or ".") for each in discards_of(command)):
        yield "discard_changes"
    if given.has("--no-verify") or (verb == "commit" and given.has("-n")):
        yield "no_verify"


def _removed(command: Command) -> list[tuple[str, bool]]:
    """Each path, and whether it may be a whole folder. What is moved, or what git keeps, is not lost."""
    writes = writes_of(command) if command.program in (*REMOVERS, "find") else []
    return [
        (each.path, each.is_recursive and not looks_like_a_file(each.path))
        for each in writes
        if each.action == "remove" and each.path.rstrip("/").rpartition("/")[2] not in _CACHES
    ]


def _removals(command: Command, project: ProjectFacts) -> Iterator[RiskKind]:
    for path, is_folder in _removed(command):
        if path.startswith(("$(mktemp", "$input")) or project.was_made(path):
            continue
        if project.is_outside(path):
            yield "remove_outside"
        elif is_folder:
            yield "remove_folder"
