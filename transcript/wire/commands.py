"""What the text of a shell command shows, found without parsing the shell."""

import re
from functools import lru_cache

PassedCommand = tuple[str, str]
"""The leading `cd`s and the rest of a command that succeeded."""

_ONLY_ABOUT_OUTPUT = re.compile(r"\s(?:2>&1|-(?:q+|v+|x)|--(?:quiet|verbose|tb=\w+|color=\w+))(?=\s|$)")
_HIDES_FAILURE = re.compile(r"[;|\n]|(?<![&>])&(?![&>])")
_TEST_RUNNER = re.compile(r"(?:[\w./=-]+ ){0,3}?(?:[\w./-]*/)?(?:\w*tests?|jest|rspec)(?:\.py|\.sh)?(?= )")
_INLINE_SCRIPT = re.compile(r"(?:^|&& )(?:[\w./]*/)?(?:python[\d.]*|node|ruby|perl) (?:-[ce] |- |<<)")
_PROGRAM = re.compile(r"(?:^|[;|\n]|&&)\s*(git \S+|command -v|\S+ --version|[^\s;|&]+)")
_QUOTED = re.compile(r"'[^']*'|\"[^\"]*\"")
_REDIRECTION = re.compile(r"(?<![2>])>>?(?![&>]|\s*/dev/)")
_WRITING = re.compile(
    r"\b(?:sed|perl) +-\w*i|\b(?:cp|ln|mkdir|mv|patch|rm|tee|touch) | (?:install|--fix|--write)\b"
    r"|\bgit (?:add|am|apply|checkout|cherry-pick|commit|merge|pull|rebase|reset|restore|revert|stash|switch)"
)
_REMOVING = re.compile(
    r"(?<![\w-])(?:rm|rmdir|mv|unlink|rename|trash|shred|del|erase|ren|rimraf|rmtree|(?:Remove|Move|Rename)-Item)\s"
    r"|\s--?delete\b|\bgit\b[^;&|\n]* (?:clean|stash)\b"
    r"|\b(?:unlink|rename|rmtree|rm|os\.remove|os\.replace|shutil\.move)(?:Sync)?\("
)
_READ_ONLY = re.compile(
    r"\[|cat|cd|cmp|command -v|diff|du|echo|e?grep|fd|file|find|head|ls|lsof|pgrep|printenv|ps|pwd"
    r"|readlink|rg|sort|stat|tail|test|tree|type|wc|which|\S+ --version"
    r"|git (?:diff|grep|log|ls-files|rev-parse|show|status)"
)


@lru_cache(256)
def proofs_of(command: str) -> list[PassedCommand]:
    """Return the commands whose success recovers this failed one: itself, or its whole test suite."""
    place, links = _split(command)
    whole = " && ".join(links)
    runner = _TEST_RUNNER.match(whole) if len(links) == 1 else None
    return [(place, whole), *([(place, runner[0])] if runner else [])]


@lru_cache(256)
def what_it_proves(command: str) -> list[PassedCommand]:
    """Return the commands that passed if this did. `a && b` proves both; `a; b` or a pipe not `a`."""
    place, links = _split(command)
    whole = " && ".join(links)
    each = links if links[1:] and not _HIDES_FAILURE.search(_QUOTED.sub("", command)) else []
    return [(place, proved) for proved in (whole, *each)]


def is_inline_script(command: str) -> bool:
    return bool(_INLINE_SCRIPT.search(command))


def only_looks(command: str) -> bool:
    words = _QUOTED.sub("", command)
    programs = _PROGRAM.findall(words)
    return bool(programs) and all(map(_READ_ONLY.fullmatch, programs)) and not _REDIRECTION.search(words)


def surely_writes(command: str) -> bool:
    """Whether the command's text shows that it changes files. Other commands may change files too."""
    words = _QUOTED.sub("", command)
    return bool(_REDIRECTION.search(words) or _WRITING.search(words))


def removes_files(command: str) -> bool:
    """Whether its words suggest that it removes or renames files. A script may do so without such a word."""
    return bool(_REMOVING.search(command))


def _split(command: str) -> tuple[str, list[str]]:
    links = [" ".join(link.split()) for link in _ONLY_ABOUT_OUTPUT.sub("", command).split("&&")]
    moves = next((index for index, link in enumerate(links) if not link.startswith("cd ")), 0)
    return " && ".join(links[:moves]), links[moves:]
