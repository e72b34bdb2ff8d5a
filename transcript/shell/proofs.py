"""Whether a later success shows that a command which failed now works."""

import re
from functools import lru_cache

from transcript.shell.checks import check_kind
from transcript.shell.model import Command
from transcript.shell.outcomes import suspects_of
from transcript.shell.parse import parse
from transcript.shell.wrappers import PYTHON, is_interpreter

Proof = tuple[tuple[str, ...], ...]
"""Commands that succeeded together. Each is its folder, its input and its words."""

_ABOUT_OUTPUT = re.compile(r"-(?:q+|v+|x)|--(?:quiet|verbose|no-header|(?:tb|color|reporter)=\w+)")
_KEYWORD = re.compile(r"[^\W\d]+|\d+")


@lru_cache(1024)
def proofs_of(text: str) -> list[Proof]:
    """Any of these recovers a failed script: its commands or, for tests, the same with fewer arguments."""
    suspects = suspects_of(parse(text))
    proofs = [tuple(map(_identity, suspects))] if suspects else []
    if len(suspects) == 1 and check_kind(test := suspects[0]) == "test":
        wider = (test._replace(words=test.words[:count]) for count in range(1, min(len(test.words), 4)))
        proofs += [(_identity(each),) for each in wider if check_kind(each) == "test"]
    return proofs


@lru_cache(1024)
def what_it_proves(text: str) -> list[Proof]:
    """What passed if this script did. `a && b` proves both; `a; b` or a pipe does not prove `a`."""
    passed = tuple(_identity(each) for each in suspects_of(parse(text)) if each.proved_by_success)
    return [*((each,) for each in passed), *([passed] if passed[1:] else [])]


def keyword_of(proof: Proof) -> str:
    """One of the `keywords_in` any script that gives this proof. Other scripts need no parsing."""
    words: list[str] = _KEYWORD.findall(" ".join(proof[-1][2:]))
    return words[-1] if words else ""


def keywords_in(text: str) -> set[str]:
    return {"", *_KEYWORD.findall(text)}


def is_inline_script(text: str) -> bool:
    """Whether an interpreter is given its program on the command line or in a heredoc."""
    has_sign = any(map(text.__contains__, (" -c", " -e", " - ", "<<")))
    return has_sign and any(map(_is_inline_script, parse(text).commands))


def _is_inline_script(command: Command) -> bool:
    has_program = bool(command.stdin) or command.arguments[:1] in (("-c",), ("-e",), ("-",))
    return has_program and is_interpreter(command.program)


def _identity(command: Command) -> tuple[str, ...]:
    """Equal for two spellings of one command, whatever their wrappers and their verbosity."""
    program = "python" if PYTHON.fullmatch(command.program) else command.program
    words = (word for word in command.arguments if not _ABOUT_OUTPUT.fullmatch(word))
    piped = command.piped_from.words if command.piped_from else ()
    files = (target for operator, target in command.redirections if operator == "<")
    return (
        "" if command.cwd == "." else command.cwd,
        " ".join((command.stdin, *piped, *files)),
        program,
        *words,
    )
