"""Programs that only run another command, such as `timeout`, `env` and `uv run`."""

import re
from typing import NamedTuple

from transcript.shell.model import Command, Unresolved
from transcript.shell.words import first_operand, joined, names, program_name

SHELLS = names("sh bash zsh dash ksh ash fish")
PYTHON = re.compile(r"(?:python|pypy)[\d.]*|py")
_ASSIGNMENT = re.compile(r"[A-Za-z_]\w*=")
_MOST_WRAPPERS = 16


class _Wrapper(NamedTuple):
    with_value: str = ""
    """The options that take a value."""
    operands: int = 0
    """How many it takes before the command."""
    chdir: str = ""
    """The options that change the directory."""


_WRAPPERS = {
    **dict.fromkeys(names("nohup time command builtin exec setsid unbuffer chronic cross-env"), _Wrapper()),
    **dict.fromkeys(("timeout", "gtimeout"), _Wrapper("-s -k --signal --kill-after", 1)),
    **dict.fromkeys(("sudo", "doas"), _Wrapper("-u -g -p -C --user --group", chdir="-D --chdir")),
    **dict.fromkeys(("npx", "bunx", "pnpx", "npm exec", "pnpm dlx", "yarn dlx"), _Wrapper("-p --package")),
    **dict.fromkeys(("pnpm exec", "yarn exec", "bundle exec", "bun x", "composer exec"), _Wrapper()),
    **dict.fromkeys(("poetry run", "pipenv run", "pdm run", "hatch run", "rye run", "pipx run"), _Wrapper()),
    **dict.fromkeys(("conda run", "mamba run", "micromamba run", "pixi run"), _Wrapper("-n -p -e --name")),
    **dict.fromkeys(
        ("uv run", "uvx"),
        _Wrapper("-p -w --python --with --from --extra --group --package --project", chdir="--directory"),
    ),
    "env": _Wrapper("-u --unset", chdir="-C --chdir"),
    "nice": _Wrapper("-n"),
    "ionice": _Wrapper("-c -n"),
    "stdbuf": _Wrapper("-i -o -e"),
    "xvfb-run": _Wrapper("-s -n"),
    "coverage run": _Wrapper("--source --rcfile --include --omit"),
    "xargs": _Wrapper("-n -P -I -L -d -a -s"),
}
_GIT = _Wrapper("-c --git-dir --work-tree --namespace", chdir="-C")


def unwrapped(command: Command) -> Command:
    """The command that really runs. `python -m x` becomes `x`, and `git` loses its own options."""
    words, cwd, wrappers = command.words, command.cwd, command.wrappers
    for _ in range(_MOST_WRAPPERS):
        program = program_name(words[0]) if words else ""
        name = pair if (pair := " ".join((program, *words[1:2]))) in _WRAPPERS else program
        if program == "git":
            start, cwd = _skip_options(words, 1, _GIT, cwd)
            words = (words[0], *words[start:])
            break
        if PYTHON.fullmatch(program) and "-m" in words[: first_operand(words, ("-W", "-X"))]:
            start, inner_cwd = words.index("-m") + 1, cwd
        elif name in _WRAPPERS and not (name == "command" and words[1:2] in (("-v",), ("-V",))):
            start, inner_cwd = _skip_options(words, name.count(" ") + 1, _WRAPPERS[name], cwd)
        else:
            break
        if start >= len(words):
            break
        words, cwd, wrappers = words[start:], inner_cwd, (*wrappers, name)
        if name == "xargs":
            words = (*(Unresolved(word) if "{}" in word else word for word in words), Unresolved("$input"))
    program = program_name(words[0]) if words else ""
    return command._replace(words=words, program=program, cwd=cwd, wrappers=wrappers)


def inner_script(command: Command) -> str | None:
    """The text that `bash -c`, `eval` or a shell with a heredoc runs."""
    if command.program == "eval":
        return " ".join(command.arguments)
    if command.program not in SHELLS:
        return None
    words = command.words
    start = first_operand(words, [word for word in words[:8] if re.fullmatch(r"[-+][a-z]*[oO]", word)])
    if start >= len(words):
        return command.stdin or None
    return words[start] if any(re.fullmatch(r"-[a-z]*c[a-z]*", word) for word in words[1:start]) else None


def _skip_options(words: tuple[str, ...], start: int, wrapper: _Wrapper, cwd: str) -> tuple[int, str]:
    chdir = wrapper.chdir.split()
    stop = first_operand(words, [*wrapper.with_value.split(), *chdir], start)
    for index in range(start, min(stop, len(words) - 1, start + 32)):
        name, equals, value = words[index].partition("=")
        if name in chdir:
            cwd = joined(cwd, value if equals else words[index + 1])
    stop += wrapper.operands
    while stop < len(words) and _ASSIGNMENT.match(words[stop]):
        stop += 1
    return stop, cwd
