"""Commands that are hard to take back."""

import re
from collections.abc import Iterator
from typing import Literal, Protocol

from transcript.shell.model import Command, Script
from transcript.shell.words import first_operand, names, split_arguments
from transcript.shell.wrappers import PYTHON, SHELLS
from transcript.shell.writes import discards_of, is_dry_run, looks_like_a_file, writes_of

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

_DOWNLOADERS = ("curl", "wget")
_DATABASES = names("psql mysql mariadb sqlite3 duckdb sqlcmd mongo mongosh redis-cli clickhouse-client")
_DROP = re.compile(
    r"\b(?:drop\s{1,9}(?:table|database|schema)|truncate\s|flush(?:all|db)\b|dropDatabase\()|\.drop\(\)", re.I
)
_QUOTED_SQL = re.compile(r"(?<=[\s=(,])'[^'\n]{0,500}'")
_DOWNLOAD_IN_WORD = re.compile(r"(?:[$<]\(|`) ?(?:curl|wget) ")
_PUBLISHERS = names("npm pnpm yarn bun cargo poetry uv hatch flit pdm deno vsce lerna gradle gradlew")
_PUBLISHING = ("twine upload", "gem push", "docker push", "podman push", "helm push", "gh release create")
_DESTROYING = ("dropdb", "terraform destroy", "prisma migrate reset", "rails db:drop", "mysqladmin drop")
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
    program, words, source = command.program, command.words, command.piped_from
    if program == "git":
        yield from _git_risks(command)
    if not {"sudo", "doas"}.isdisjoint((program, *command.wrappers)):
        yield "sudo"
    if program in SHELLS or program in ("node", "perl", "ruby") or PYTHON.fullmatch(program):
        start = first_operand(words)
        reads_stdin = start >= len(words) or words[start] == "-" or "-s" in words[:start]
        if source and source.program in _DOWNLOADERS and reads_stdin:
            yield "download_to_shell"
    if (program in SHELLS or program in ("eval", "source", ".")) and any(map(_DOWNLOAD_IN_WORD.match, words)):
        yield "download_to_shell"
    if program in _DATABASES or (program in ("docker", "kubectl") and not _DATABASES.isdisjoint(words)):
        piped = (*source.arguments, source.stdin) if source and source.program in ("echo", "cat") else ()
        if any(_DROP.search(_QUOTED_SQL.sub("", text)) for text in (*words, command.stdin, *piped)):
            yield "drop_data"
    verbs = " ".join((program, *[word for word in words[1:8] if not word.startswith("-")], ""))
    if verbs.startswith(tuple(f"{each} " for each in _DESTROYING)):
        yield "drop_data"
    is_publish = program in _PUBLISHERS and not {"publish", "unpublish"}.isdisjoint(verbs.split()[1:3])
    if is_publish or verbs.startswith((*_PUBLISHING, "mvn deploy", "dotnet nuget push")):
        yield "publish"


def _git_risks(command: Command) -> Iterator[RiskKind]:
    verb = "".join(command.words[1:2])
    given = split_arguments(command.words[2:], names("-m -F -C -c -o -e --message"))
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
    writes = writes_of(command) if command.program in ("rm", "unlink", "rimraf", "shred", "find") else []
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
