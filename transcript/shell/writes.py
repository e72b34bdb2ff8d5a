"""The files that a command names and changes. What a script or a build writes stays unknown."""

import posixpath
import re
from collections.abc import Iterator
from typing import Literal, NamedTuple

from transcript.shell.model import Command, Unresolved
from transcript.shell.parse import parse
from transcript.shell.words import Arguments, joined, like, names, split_arguments

WriteAction = Literal["write", "append", "edit", "remove", "move", "copy", "touch", "restore", "mkdir"]
GitStorage = Literal["commit", "stash", "stash_new_too", "stash_some", "unstash", "drop_stash"]

STASHING = ("stash", "stash_new_too", "stash_some")
_STASH_VERBS: dict[str, GitStorage] = {
    **dict.fromkeys(("pop", "apply"), "unstash"),
    **dict.fromkeys(("drop", "clear"), "drop_stash"),
}
REMOVERS = names("rm unlink rimraf shred")
_NO_FILE = re.compile(r"/dev/|/proc/|[<>]\(|-$|NUL$|$")
_SED_VALUES = names("-e -f -l --expression --file")
_FILE_NAME = re.compile(r"[^/.]\.(?!x$)[A-Za-z]\w{0,7}$")  # `1.x` is a version
_REMOVING = re.compile(
    r"(?<![\w-])(?:rm|rmdir|mv|unlink|rename|trash|shred|del|erase|ren|rimraf|rmtree|(?:Remove|Move|Rename)-Item)\s"
    r"|\s--?delete\b|\bgit\b[^;&|\n]* (?:clean|stash)\b"
    r"|\b(?:unlink|rename|rmtree|rm|os\.remove|os\.replace|shutil\.move)(?:Sync)?\("
)
"""Wider than the parser: it also covers inline scripts and Windows shells."""
_GIT_CHANGES = names(
    "add am apply checkout cherry-pick commit merge pull rebase reset restore revert stash switch"
)
_OUTPUT_OPTIONS = {
    "curl": ("-o", "--output"),
    "wget": ("-O", "--output-document"),
    "sort": ("-o", "--output"),
}


class Write(NamedTuple):
    path: str
    """As `Command.cwd`. It is `Unresolved` if the command does not spell it out."""
    action: WriteAction
    """A move is a `remove` of the old name and a `move` to the new one."""
    is_recursive: bool = False


class Discard(NamedTuple):
    """Uncommitted work that git throws away."""

    path: str
    """A file or a folder. `:/` is the whole repository that `cwd` lies in."""
    cwd: str
    untracked: bool = False
    """It removes new files, and leaves changes to tracked files."""


def is_dry_run(command: Command) -> bool:
    words = command.words
    if "--dry-run" in words or "--help" in words:
        return True
    has_short_form = command.git_verb in ("clean", "push", "rm", "mv", "add")
    return has_short_form and split_arguments(words[2:], ("-e", "-o")).has("-n")


def writes_of(command: Command) -> list[Write]:
    found = [
        Write(target, "append" if ">>" in operator else "write")
        for operator, target in command.redirections
        if ">" in operator and not _NO_FILE.match(target)
    ]
    if not (command.in_container or is_dry_run(command)):
        named = (each for each in _named_writes(command) if not _NO_FILE.match(each.path))
        found += (each._replace(path=joined(command.cwd, each.path)) for each in named)
    return found


def discards_of(command: Command) -> list[Discard]:
    if command.program != "git" or command.in_container or is_dry_run(command):
        return []
    verb, given, cwd = command.git_verb, split_arguments(command.words[2:], ("-e",)), command.cwd
    if verb == "clean" and given.has("-f", "--force") and not given.has("-X"):
        return [Discard(joined(cwd, path), cwd, True) for path in given.operands or ["."]]
    if paths := _restored(command):
        return [Discard(joined(cwd, path), cwd) for path in paths]
    is_forced = verb in ("checkout", "switch") and given.has("-f", "--force", "--discard-changes")
    return [Discard(":/", cwd)] if is_forced or (verb == "reset" and given.has("--hard")) else []


def git_storage(command: Command) -> GitStorage | None:
    """How a command moves uncommitted work into or out of git's keeping."""
    verb, detail = command.git_verb, "".join(command.words[2:3])
    if verb not in ("commit", "stash") or is_dry_run(command):
        return None
    if verb == "commit":
        return "commit"
    if detail not in ("", "push", "save") and not detail.startswith("-"):
        return _STASH_VERBS.get(detail)
    given = split_arguments(command.words[2:], ("-m", "--message"))
    if detail != "save" and given.operands not in ([], ["push"]):
        return "stash_some"
    return "stash_new_too" if given.has("-u", "-a", "--include-untracked", "--all") else "stash"


def surely_writes(text: str) -> bool:
    """Whether a script's text shows that it changes files. Other scripts may change files too."""
    return any(
        writes_of(each)
        or each.program == "patch"
        or not {"install", "--fix", "--write"}.isdisjoint(each.arguments)
        or each.git_verb in _GIT_CHANGES
        for each in parse(text).commands
    )


def removes_files(text: str) -> bool:
    """Whether its words suggest that it removes or renames files. A script may do so without such a word."""
    return bool(_REMOVING.search(text))


def looks_like_a_file(path: str) -> bool:
    return bool(_FILE_NAME.search(path[-12:]))


def _named_writes(command: Command) -> Iterator[Write]:
    program, words = command.program, command.arguments
    if command.git_verb in ("rm", "mv") and "--cached" not in words:
        program, words = words[0], words[1:]
    if program in ("venv", "virtualenv") or command.git_verb == "clone":
        folders = split_arguments(words, names("-b -p --branch --depth --python")).operands
        yield from (Write(path, "mkdir") for path in folders[2 if program == "git" else 0 :])
    elif program == "git":
        for path in _restored(command):
            yield Write(path, "restore", is_recursive=path.endswith(("/", ".")))
    elif program in REMOVERS:
        given = split_arguments(words)
        is_recursive = program == "rimraf" or given.has("-r", "-R", "--recursive")
        yield from (Write(path, "remove", is_recursive) for path in given.operands)
    elif program in ("mv", "cp", "ln") or (program == "install" and "-d" not in words):
        yield from _transfers(program, split_arguments(words, names("-t -S -m -o -g --target-directory")))
    elif program == "tee":
        given = split_arguments(words)
        yield from (
            Write(path, "append" if given.has("-a", "--append") else "write") for path in given.operands
        )
    elif program in ("touch", "truncate", "mkdir"):
        action: WriteAction = "touch" if program == "touch" else "mkdir" if program == "mkdir" else "write"
        given = split_arguments(words, names("-d -t -r -s --size" if action != "mkdir" else "-m"))
        yield from (Write(path, action) for path in given.operands)
    elif program in ("sed", "gsed", "perl", "ruby"):
        yield from (Write(path, "edit") for path in _edited_in_place(program, words))
    elif program == "dd":
        yield from (Write(like(word, word[3:]), "write") for word in words if word.startswith("of="))
    elif options := _OUTPUT_OPTIONS.get(program):
        yield Write(split_arguments(words, options).value(*options), "write")
    elif program == "find" and ("-delete" in words or ("-exec" in words and "rm" in words)):
        yield Write(Unresolved(posixpath.join("." if words[0][:1] == "-" else words[0], "*")), "remove")


def _transfers(program: str, given: Arguments) -> Iterator[Write]:
    sources, folder = given.operands, given.value("-t", "--target-directory")
    if len(sources) < (1 if folder else 2):
        return
    target = folder or sources.pop()
    name = posixpath.basename(target)
    is_into = bool(folder or sources[1:] or name in ("", ".", "..", "~") or target == "/tmp")
    for source in sources:
        # `mv a.py lib` means a folder far more often than a file without an extension.
        into = is_into or (looks_like_a_file(source) and "." not in name and name.islower())
        inside = like(target, like(source, posixpath.join(target, posixpath.basename(source.rstrip("/")))))
        if program == "mv":
            yield Write(source, "remove")
        action: WriteAction = "move" if program == "mv" else "copy"
        yield Write(inside if into else target, action, given.has("-r", "-R", "-a"))


def _edited_in_place(program: str, words: tuple[str, ...]) -> list[str]:
    flag = re.compile(r"--in-place|-[nErsuz]*i" if "sed" in program else r"-[pnlaw0-7]*i")
    if not any(map(flag.match, words)):
        return []
    rest = [word for word in words if word and not flag.match(word)]  # BSD sed has `-i ''`
    given = split_arguments(rest, _SED_VALUES if "sed" in program else ("-e", "-E", "-M", "-I"))
    has_script = given.has("-e", "-f", "--expression", "--file") or ("sed" not in program and given.has("-E"))
    return given.operands if has_script else given.operands[1:]


def _restored(command: Command) -> list[str]:
    verb, words = command.git_verb, command.words[2:]
    given = split_arguments(words, ("-s", "--source", "-b", "-B"))
    if verb == "restore":
        return [] if given.has("-S", "--staged") and not given.has("-W", "--worktree") else given.operands
    if verb != "checkout" or given.has("-b", "-B", "--orphan", "-t", "--track"):
        return []
    if "--" in words:
        return list(words[words.index("--") + 1 :])
    first = "".join(given.operands[:1])
    return given.operands if first == "." or looks_like_a_file(first) else given.operands[1:]
