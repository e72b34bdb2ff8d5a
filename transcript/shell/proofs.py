"""Whether a later success shows that a command which failed now works."""

import re

from transcript.shell.checks import check_kind
from transcript.shell.model import Command, Script
from transcript.shell.outcomes import suspects_of
from transcript.shell.wrappers import PYTHON

Proof = tuple[str, tuple[str, ...]]
"""A folder, and the words of a command that ran in it."""

_ABOUT_OUTPUT = re.compile(r"-(?:q+|v+|x)|--(?:quiet|verbose|no-header|(?:tb|color|reporter)=\w+)")


def proof_of(command: Command) -> Proof:
    """Equal for two spellings of one command, whatever their wrappers and their verbosity."""
    program = "python" if PYTHON.fullmatch(command.program) else command.program
    words = (word for word in command.arguments if not _ABOUT_OUTPUT.fullmatch(word))
    return "" if command.cwd == "." else command.cwd, (program, *words)


def proved_by_success(script: Script) -> list[Proof]:
    return [proof_of(each) for each in suspects_of(script) if each.proved_by_success]


def proofs_needed(command: Command) -> list[Proof]:
    """Any of these shows that it works now: itself or, for tests, the same with fewer arguments."""
    cwd, words = proof_of(command)
    shorter = range(1, min(len(words), 4)) if check_kind(command) == "test" else ()
    wider = (words[:count] for count in shorter if check_kind(Command(words[:count], words[0])) == "test")
    return [(cwd, words), *((cwd, each) for each in wider)]


def is_inline_script(command: Command) -> bool:
    """Whether an interpreter is given its program on the command line or in a heredoc."""
    is_interpreter = command.program in ("node", "ruby", "perl") or PYTHON.fullmatch(command.program)
    return bool(is_interpreter and (command.stdin or command.arguments[:1] in (("-c",), ("-e",), ("-",))))
