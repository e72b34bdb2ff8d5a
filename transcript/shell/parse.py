"""Turning the text of a script into its simple commands."""

import re
from collections.abc import Iterator
from dataclasses import dataclass, field, replace
from functools import lru_cache
from itertools import pairwise
from typing import TYPE_CHECKING, NamedTuple

from transcript.shell.model import Command, Redirection, Script, Unresolved
from transcript.shell.syntax import HEREDOC, LONGEST_SCRIPT, Syntax, syntax_of
from transcript.shell.words import joined, names, split_arguments
from transcript.shell.wrappers import inner_script, is_in_container, unwrapped

if TYPE_CHECKING:
    from tree_sitter import Node

DEEPEST_NESTING = 24
_LONGEST_CACHED = 4_000
_LONGEST_VALUE = 1_000
_MOST_LISTED = 8
_PLAIN_WORDS = re.compile(r"[\w./-]+(?: [\w./=:,@+-]+)*")
_ESCAPE = re.compile(r"\\(?:\n|(.))")
_ESCAPE_IN_QUOTES = re.compile(r'\\(?:\n|(["\\$`]))')
_WILDCARD = re.compile(r"(?<!\\)[*?\[{]")
_FAILING_EXIT = re.compile(r"^exit(?: \$\?)?$|(?:^|[;{] ?)exit [1-9]\d*[; }]*$")
_UNKNOWN = Unresolved("$unknown")
_KNOWN_VARIABLES = {"HOME": "~", "PWD": "."}
_CHAINS = names("list pipeline redirected_statement")
_REDIRECTS = names("file_redirect herestring_redirect")
_SUBSTITUTIONS = names("command_substitution process_substitution")
_BLOCKS = names(
    "if_statement elif_clause else_clause for_statement c_style_for_statement while_statement do_group"
    " case_statement case_item negated_command function_definition ERROR"
)
_STATEMENTS = (
    _CHAINS
    | _BLOCKS
    | names("command subshell compound_statement test_command declaration_command variable_assignment")
)


def parse(text: str) -> Script:
    """The commands of any text. It never raises, and short texts are cached."""
    return _cached(text) if len(text) <= _LONGEST_CACHED else _parse(text)


def _parse(text: str) -> Script:
    reader = _Reader()
    reader.script(text, _Shell(), _Place(True, True))
    return Script(tuple(reader.commands), reader.is_complete)


_cached = lru_cache(1 << 14)(_parse)  # several questions go over all the commands of a long session


@dataclass(slots=True)
class _Shell:
    """What a command can change for those after it. A subshell gets a copy."""

    cwd: str = ""
    previous_cwd: str = Unresolved("$OLDPWD")
    errexit: bool = False
    pipefail: bool = False


class _Place(NamedTuple):
    """What the constructs around a command mean for it. See `Command` for the fields."""

    proved_by_success: bool
    can_fail_script: bool
    depth: int = 0
    wrappers: tuple[str, ...] = ()
    piped_from: Command | None = None

    def inner(self, proved: bool = False, can_fail: bool = False) -> "_Place":
        proved, can_fail = self.proved_by_success and proved, self.can_fail_script and can_fail
        return _Place(proved, can_fail, self.depth + 1, self.wrappers, self.piped_from)


@dataclass(slots=True)
class _Stage:
    """One member of a pipeline."""

    node: "Node | None"
    redirects: "list[Node]" = field(default_factory=list)


class _Pipeline(NamedTuple):
    operator: str
    """The `&&` or `||` before it."""
    stages: list[_Stage]


def _pipelines(statement: "Node") -> list[_Pipeline]:
    """The grammar hangs a redirection on the whole list before it, so its nesting is not used."""
    pipelines, stack = [_Pipeline("", [])], [statement]
    while stack:
        node, stages = stack.pop(), pipelines[-1].stages
        if (kind := node.type) in _CHAINS:
            stack += reversed(node.children)
        elif kind in ("&&", "||"):
            pipelines.append(_Pipeline(kind, []))
        elif kind in _REDIRECTS:
            if not stages:
                stages.append(_Stage(None))
            stages[-1].redirects.append(node)
        elif node.is_named and kind != "comment":
            stages.append(_Stage(node))
    return pipelines


class _Reader:
    _syntax: Syntax

    def __init__(self) -> None:
        self.commands: list[Command] = []
        self.is_complete = True
        self._variables: dict[str, str] = {}
        self._inner_room = 2 * LONGEST_SCRIPT
        """For all the scripts in `bash -c` and `eval` together."""

    def script(self, text: str, shell: _Shell, place: _Place) -> None:
        if len(text) <= LONGEST_SCRIPT and _PLAIN_WORDS.fullmatch(text):
            self._add(Command(tuple(text.split(" "))), shell, place)
        elif syntax := syntax_of(text):
            outer, self._syntax = getattr(self, "_syntax", syntax), syntax
            self.is_complete &= not syntax.root.has_error
            self._sequence(syntax.root, shell, place.inner() if syntax.root.has_error else place)
            self._syntax = outer
        else:
            self.is_complete = False

    def _sequence(self, parent: "Node", shell: _Shell, place: _Place) -> None:
        if place.depth > DEEPEST_NESTING:
            self.is_complete = False
            return
        nodes = [node for node in parent.children if node.is_named or node.type == "&"]
        last = next((node for node in reversed(nodes) if node.type != "comment"), None)
        for index, node in enumerate(nodes):
            if node.type not in _STATEMENTS:
                self._substitutions(node, shell, place)
            elif index + 1 < len(nodes) and nodes[index + 1].type == "&":
                self._statement(node, replace(shell), place.inner(), is_last=False)
            else:
                self._statement(node, shell, place, is_last=node is last)

    def _statement(self, node: "Node", shell: _Shell, place: _Place, *, is_last: bool) -> None:
        pipelines = _pipelines(node)
        if exits := pipelines[-1].operator == "||" and self._is_failing_exit(pipelines[-1]):
            pipelines.pop()
        last_or = max((index for index, each in enumerate(pipelines) if each.operator == "||"), default=-1)
        for index, pipeline in enumerate(pipelines):
            counts = is_last or exits or (shell.errexit and index == len(pipelines) - 1)
            inner = place.inner(counts and index > last_or, counts and index >= last_or)
            self._pipeline(pipeline.stages, shell, inner)

    def _is_failing_exit(self, pipeline: _Pipeline) -> bool:
        node = pipeline.stages[0].node if pipeline.stages else None
        return bool(node and _FAILING_EXIT.search(self._syntax.text(node)[-80:]))

    def _pipeline(self, stages: list[_Stage], shell: _Shell, place: _Place) -> None:
        if len(stages) == 1:
            self._stage(stages[0], shell, place)
            return
        ends = [len(self.commands)]
        for stage in stages:
            counts = shell.pipefail or stage is stages[-1]
            source = self.commands[-1] if ends[-1] > ends[0] else place.piped_from
            self._stage(stage, replace(shell), place.inner(counts, counts)._replace(piped_from=source))
            ends.append(len(self.commands))
        for start, stop in pairwise(ends[:-1]):
            later = tuple(each.program for each in self.commands[stop : stop + _MOST_LISTED])
            for index in range(start, stop):
                command = self.commands[index]
                self.commands[index] = command._replace(piped_into=command.piped_into + later)

    def _stage(self, stage: _Stage, shell: _Shell, place: _Place) -> None:
        node, words, redirects = stage.node, [], list(stage.redirects)
        if node and node.type == "command" and node.children[-1].type == "subshell":  # `time (…)`
            node = node.children[-1]
        if node is None:
            pass
        elif node.type == "command":
            self._substitutions(node, shell, place)
            for child in node.named_children:
                if child.type in _REDIRECTS:
                    redirects.append(child)
                elif child.type != "variable_assignment":
                    words.append(self._word(child))
        elif node.type in ("subshell", "compound_statement"):
            self._sequence(node, replace(shell) if node.type == "subshell" else shell, place)
        elif node.type in _BLOCKS:
            if node.type == "for_statement" and (variable := node.child_by_field_name("variable")):
                self._variables.pop(self._syntax.text(variable), None)
            self._sequence(node, shell, place.inner())
            words = [":"] if node.type == "function_definition" else ["test"]  # it has a status of its own
        else:
            self._substitutions(node, shell, place)
            self._assign(node)
            words = ["test"] if node.type == "test_command" else [":"]
        for redirect in stage.redirects:
            self._substitutions(redirect, shell, place)
        if words or redirects:
            self._add(self._redirected(words, redirects), shell, place)

    def _redirected(self, words: list[str], redirects: "list[Node]") -> Command:
        found, stdin = [], ""
        for node in redirects:
            operator = next((child.type for child in node.children if not child.is_named), "")
            targets = [self._word(each) for each in node.named_children if each.type != "file_descriptor"]
            target, heredocs = targets[0] if targets else "", self._syntax.heredocs
            words += targets[1:]
            if operator == "<<<":
                stdin = target
            elif re.fullmatch(rf"{HEREDOC}[0-9]{{1,6}}", target):
                stdin = "".join(heredocs[int(target[len(HEREDOC) :]) :][:1])
            elif target and not (operator.endswith("&") and (target.isdigit() or target == "-")):
                found.append(Redirection(operator, target))
        return Command(tuple(words), redirections=tuple(found), stdin=stdin)

    def _add(self, written: Command, shell: _Shell, place: _Place) -> None:
        redirections = () if is_in_container(place.wrappers) else written.redirections
        command = unwrapped(
            written._replace(
                cwd=shell.cwd,
                wrappers=place.wrappers,
                redirections=tuple(Redirection(op, joined(shell.cwd, to)) for op, to in redirections),
                piped_from=place.piped_from and place.piped_from._replace(piped_from=None),
                proved_by_success=place.proved_by_success,
                can_fail_script=place.can_fail_script,
            )
        )
        text = inner_script(command)
        if text is None or text.startswith(("$", "`")):
            self.commands.append(command)
            _change_shell(command, shell)
            return
        self._inner_room -= len(text) + 100
        if self._inner_room < 0 or place.depth > DEEPEST_NESTING:
            self.is_complete = False
            return
        if command.redirections:
            self.commands.append(Command((), redirections=command.redirections))
        inner = _Shell(command.cwd)
        _set_options(command.arguments[:4], inner)
        self.script(text, inner, place.inner(True, True)._replace(wrappers=command.wrappers[-_MOST_LISTED:]))

    def _substitutions(self, node: "Node", shell: _Shell, place: _Place) -> None:
        stack = [node] if re.search(r"[(`]", self._syntax.text(node)) else []
        while stack:
            if (each := stack.pop()).type in _SUBSTITUTIONS:
                first = len(self.commands)
                self._sequence(each, replace(shell), place.inner())
                self.commands[first:] = [one._replace(is_captured=True) for one in self.commands[first:]]
            else:
                stack += reversed(each.named_children)

    def _assign(self, node: "Node") -> None:
        for each in (node, *node.named_children):
            if each.type == "variable_assignment" and (name := each.child_by_field_name("name")):
                value = each.child_by_field_name("value")
                word = self._word(value) if value else ""
                # `$PWD` is read as `.`, which is another folder after a `cd`.
                is_known = len(word) <= _LONGEST_VALUE and "PWD" not in self._syntax.text(each)
                self._variables[self._syntax.text(name)] = word if is_known else _UNKNOWN

    def _word(self, node: "Node") -> str:
        parts = list(self._parts(node))
        text = "".join(parts)
        return Unresolved(text) if any(isinstance(part, Unresolved) for part in parts) else text

    def _parts(self, node: "Node") -> Iterator[str]:
        kind, text = node.type, self._syntax.text(node)
        if kind in ("word", "number"):
            word = _ESCAPE.sub(r"\1", text) if "\\" in text else text
            yield Unresolved(word) if _WILDCARD.search(text) else word
        elif kind in ("raw_string", "ansi_c_string"):
            yield text[text.find("'") + 1 : -1]
        elif kind in ("command_name", "concatenation"):
            for child in node.children:
                yield from self._parts(child)
        elif kind == "string":
            source, position = self._syntax.source, node.start_byte + 1
            for child in node.named_children:
                if child.type != "string_content":
                    yield _unescaped(source[position : child.start_byte])
                    yield from self._parts(child)
                    position = child.end_byte
            yield _unescaped(source[position : node.end_byte - 1])
        elif kind in ("simple_expansion", "expansion"):
            name = text.lstrip(" ").strip("${}")
            yield text[: len(text) - len(text.lstrip(" "))]
            yield self._variables.get(name, _KNOWN_VARIABLES.get(name, Unresolved(text.lstrip(" "))))
        else:
            yield Unresolved(text) if node.is_named else text


def _unescaped(quoted: bytes) -> str:
    return _ESCAPE_IN_QUOTES.sub(r"\1", quoted.decode(errors="replace"))


def _change_shell(command: Command, shell: _Shell) -> None:
    if command.program in ("cd", "pushd", "popd"):
        target = next(iter(split_arguments(command.arguments).operands), "~")
        cwd = shell.previous_cwd if target == "-" or command.program == "popd" else joined(shell.cwd, target)
        shell.previous_cwd, shell.cwd = shell.cwd, cwd if len(cwd) <= _LONGEST_VALUE else _UNKNOWN
    elif command.program == "set":
        _set_options(command.arguments, shell)


def _set_options(words: tuple[str, ...], shell: _Shell) -> None:
    is_on = True
    for word in words:
        if is_flags := bool(re.fullmatch(r"[-+][a-zA-Z]+", word)):
            is_on = word[0] == "-"
        if word == "errexit" or (is_flags and "e" in word):
            shell.errexit = is_on
        elif word == "pipefail":
            shell.pipefail = is_on
