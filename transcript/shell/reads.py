"""What a command reads, and whether it does more than read."""

import re
from functools import lru_cache

from transcript.shell.model import Command
from transcript.shell.parse import parse
from transcript.shell.words import joined, names, split_arguments
from transcript.shell.writes import writes_of

_PRINTERS = dict.fromkeys(
    names("cat bat less more nl tac base64 xxd od strings diff cmp wc type Get-Content"), ""
)
_PRINTERS |= {"head": "-n -c", "tail": "-n -c", "sort": "-k -t -o", "cut": "-d -f -c -b"}
_SEARCHERS = dict.fromkeys(names("grep egrep fgrep rg"), "-e -f -A -B -C -m -g -t --regexp --glob --include")
_SEARCHERS |= {"sed": "-e -f --expression", "awk": "-F -v -f", "jq": "-f", "yq": ""}
"""Their first operand is a pattern or a program. The values name the options that take a value."""
_ONLY_LOOK = names(
    ": [ basename cd column command date df dirname du echo env exit false fd file find hostname id ls lsof"
    " md5sum pgrep popd printenv printf ps pushd pwd readlink realpath seq set sha256sum sleep stat test tr"
    " tree true type uname uniq wait which whoami tee"
) | {"", *_PRINTERS, *_SEARCHERS}
_WAIT_OR_FAIL = names("exit false sleep wait")
_GIT_LOOKS = names(
    "blame cat-file describe diff grep log ls-files ls-tree rev-list rev-parse shortlog show status"
)
_GIT_LEAVES_FILES = names("add branch commit config fetch push remote tag")
_ACTING_OPTIONS = names("-exec -execdir -ok -delete -fprint -fprintf --exec --exec-batch --inplace --output")
_ACTING_PROGRAM_TEXT = {
    "awk": re.compile(r">|system|\||^inplace$"),
    "sed": re.compile(r"(?:^|[/;}\dg])[wW] "),
}
_LONGEST_CACHED = 1000
_PLAIN_LOOK = (
    r"(?:cd|ls|cat|head|tail|grep|rg|wc|pwd|echo|which|nl|git (?:status|diff|log|show))"
    r"""(?: ++(?:2>&1|2>/dev/null|(?!--output|--exec)"""
    r"""(?:[\w./=:,@+*~-]++|'[^'-][^']*+'|"[\w .|/(=]++")++))*+"""
)
_PLAIN_LOOKS = re.compile(rf"{_PLAIN_LOOK}(?: *+(?:&&|\|\|?|;) *+{_PLAIN_LOOK})*+")


def plainly_looks(text: str) -> bool:
    """A quick test with no parse. If it holds, the script checks, writes and risks nothing."""
    return _PLAIN_LOOKS.fullmatch(text) is not None


def prints_its_input(program: str) -> bool:
    """Whether a program prints what it reads, or a part or encoding of that."""
    return program not in ("wc", "cmp") and (program in _PRINTERS or program in _SEARCHERS)


def files_read(command: Command) -> list[str]:
    """The files and folders whose content it may print. A wildcard or variable stays `Unresolved`."""
    program, paths = command.program, []
    if (with_value := _PRINTERS.get(program, _SEARCHERS.get(program))) is not None:
        given = split_arguments(command.arguments, with_value.split())
        has_pattern = program in _SEARCHERS and not given.has("-e", "-f", "--regexp", "--expression")
        paths = given.operands[1:] if has_pattern else given.operands
    redirected = [target for operator, target in command.redirections if operator == "<"]
    return [*(joined(command.cwd, path) for path in paths if path != "-"), *redirected]


@lru_cache(4096)
def only_looks(text: str) -> bool:
    """Whether a script only looks at things: it changes nothing, and neither waits nor fails on purpose."""
    if plainly_looks(text):
        return True
    script = parse(text)
    looks = (_only_looks(each) and each.program not in _WAIT_OR_FAIL for each in script.commands)
    return script.is_complete and bool(script.commands) and all(looks)


def could_write(text: str) -> bool:
    """Whether it may change a file of the working tree. What is not known to be harmless may."""
    return _effect(text) != "none"


def is_understood(text: str) -> bool:
    return _effect(text) != "unknown"


def _effect(text: str) -> str:
    return _short_effect(text) if len(text) <= _LONGEST_CACHED else _short_effect.__wrapped__(text)


@lru_cache(1 << 15)  # the Files panel asks about every command again when the session grows
def _short_effect(text: str) -> str:
    if plainly_looks(text):
        return "none"
    if not (script := parse(text)).is_complete:
        return "unknown"
    return "none" if all(_only_looks(each) or _only_git(each) for each in script.commands) else "may write"


def waits(text: str) -> bool:
    has_word = "sleep" in text or "wait" in text
    return has_word and any(each.program in ("sleep", "wait") for each in parse(text).commands)


def _only_git(command: Command) -> bool:
    return command.git_verb in _GIT_LEAVES_FILES and not writes_of(command)


def _only_looks(command: Command) -> bool:
    program, words = command.program, command.arguments
    if command.in_container:  # it may write to a mounted folder
        return False
    if writes_of(command) or any(word.partition("=")[0] in _ACTING_OPTIONS for word in words):
        return False
    if (acting := _ACTING_PROGRAM_TEXT.get(program)) and any(map(acting.search, words)):
        return False
    if (program == "yq" and "-i" in words) or (program == "fd" and ("-x" in words or "-X" in words)):
        return False
    if program == "uniq" and split_arguments(words).operands[1:]:
        return False
    return program in _ONLY_LOOK or command.git_verb in _GIT_LOOKS or words == ("--version",)
