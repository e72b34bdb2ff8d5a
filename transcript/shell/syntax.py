"""The syntax tree of a script, from tree-sitter-bash, which is loaded on first use.

The grammar's scanner can crash on heredocs and on characters outside ASCII, and it takes quadratic time on
some broken input. So it is given neither, and no input above a fixed size.
"""

import re
from functools import cache
from typing import TYPE_CHECKING, NamedTuple

if TYPE_CHECKING:
    from tree_sitter import Language, Node

LONGEST_SCRIPT = 32_000
MOST_BRACKETS_AND_PIPES = 1_000
"""Neither limit counts the bodies of heredocs."""
HEREDOC = "/dev/heredoc/"
"""With a number, the file that stands for the body of a heredoc."""

_HEREDOC_START = re.compile(r"""(?<!<)<<-?[ \t]{0,8}\\?(["']?)([^\s"'<>;&|()]{1,80})\1""")
_UNQUOTED = re.compile(r"""[^"'#]{0,200}""")
_LEFT_SHIFT = re.compile(rb"(?<!<)<<(?!<)")
_ASCII_ONLY = bytes(byte if 0 < byte < 127 else ord("x") for byte in range(256))


class Syntax(NamedTuple):
    root: "Node"
    source: bytes
    heredocs: list[str]

    def text(self, node: "Node") -> str:
        return self.source[node.start_byte : node.end_byte].decode(errors="replace")


def syntax_of(text: str) -> Syntax | None:
    """None if the script is past the limits."""
    from tree_sitter import Parser

    text, heredocs = _without_heredocs(text.replace("\r\n", "\n"))
    if len(text) > LONGEST_SCRIPT or sum(map(text.count, (*"|({[", "<<<"))) > MOST_BRACKETS_AND_PIPES:
        return None
    source = text.encode(errors="replace")
    safe = _LEFT_SHIFT.sub(b"< ", source.translate(_ASCII_ONLY))
    return Syntax(Parser(_language()).parse(safe).root_node, source, heredocs)  # a parser is for one thread


@cache
def _language() -> "Language":
    import tree_sitter
    import tree_sitter_bash

    return tree_sitter.Language(tree_sitter_bash.language())


def _without_heredocs(text: str) -> tuple[str, list[str]]:
    if "<<" not in text:
        return text, []
    lines = text.split("\n")
    ends = [line.lstrip("\t").rstrip() for line in lines]  # a word after spaces ends no heredoc
    last_index = {word: index for index, word in enumerate(ends)}
    kept: list[str] = []
    bodies: list[str] = []
    position = 0

    def take_body(start: re.Match[str]) -> str:
        nonlocal position
        if last_index.get(start[2], -1) >= position:
            end = ends.index(start[2], position)
        elif start[1] and _UNQUOTED.fullmatch(start.string, 0, start.start()):
            end = len(lines)  # the shell takes all the rest, and only warns
        else:
            return start[0]
        bodies.append("\n".join(lines[position:end]))
        position = end + 1
        return f"<{HEREDOC}{len(bodies) - 1}"

    while position < len(lines):
        position += 1
        kept.append(_HEREDOC_START.sub(take_body, lines[position - 1]))
    return "\n".join(kept), bodies
