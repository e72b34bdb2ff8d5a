"""Programs that only run another command, such as `timeout`, `env` and `uv run`."""

import re
from typing import NamedTuple

from transcript.shell.model import Command, Unresolved
from transcript.shell.words import first_operand, joined, names, program_name

SHELLS = names("sh bash zsh dash ksh ash fish")
PYTHON = re.compile(r"(?:python|pypy)[\d.]*|py")
_INTERPRETERS = names("node tsx ts-node ruby perl php pwsh")
_ASSIGNMENT = re.compile(r"[A-Za-z_]\w*=")
_DETACH = re.compile(r"-[it]*d[it]*|--detach")
_MOST_WRAPPERS = 16


class _Wrapper(NamedTuple):
    with_value: str = ""
    """The options that take a value."""
    operands: int = 0
    """How many it takes before the command."""
    chdir: str = ""
    """The options that change the directory."""


_CONTAINERS = dict.fromkeys(
    (
        f"{tool} {verb}"
        for tool in ("docker", "podman", "docker-compose", "docker compose", "podman compose")
        for verb in ("run", "exec")
    ),
    _Wrapper(
        "-v -w -e -p -u -m -l --name --volume --workdir --env --env-file --user --network --entrypoint"
        " --platform --mount --publish --memory --cpus --gpus --add-host",
        1,
    ),
) | {"kubectl exec": _Wrapper("-n -c --namespace --container", 1)}
_WRAPPERS = {
    **_CONTAINERS,
    **dict.fromkeys(names("nohup command builtin exec setsid unbuffer chronic cross-env"), _Wrapper()),
    **dict.fromkeys(("timeout", "gtimeout"), _Wrapper("-s -k --signal --kill-after", 1)),
    **dict.fromkeys(("sudo", "doas"), _Wrapper("-u -g -p -C --user --group", chdir="-D --chdir")),
    **dict.fromkeys(("npx", "bunx", "pnpx", "npm exec", "pnpm dlx", "yarn dlx"), _Wrapper("-p --package")),
    **dict.fromkeys(("pnpm exec", "yarn exec", "bundle exec", "bun x", "composer exec"), _Wrapper()),
    **dict.fromkeys(("poetry run", "pipenv run", "pdm run", "hatch run", "rye run", "pipx run"), _Wrapper()),
    **dict.fromkeys(("mise run", "mise exec", "devbox run", "nix develop"), _Wrapper()),
    **dict.fromkeys(("conda run", "mamba run", "micromamba run", "pixi run"), _Wrapper("-n -p -e --name")),
    **dict.fromkeys(("flock", "direnv exec"), _Wrapper("-w", 1)),
    **dict.fromkeys(("nyc", "c8"), _Wrapper("-r --reporter")),
    **dict.fromkeys(
        ("uv run", "uv tool run", "uvx"),
        _Wrapper(
            "-p -w --python --with --with-requirements --with-editable --from --extra --group --package"
            " --project --env-file",
            chdir="--directory",
        ),
    ),
    "env": _Wrapper("-u --unset", chdir="-C --chdir"),
    "dotenv": _Wrapper("-e -v"),
    "time": _Wrapper("-f -o"),
    "nice": _Wrapper("-n"),
    "ionice": _Wrapper("-c -n"),
    "stdbuf": _Wrapper("-i -o -e"),
    "xvfb-run": _Wrapper("-s -n"),
    "coverage run": _Wrapper("--source --rcfile --include --omit"),
    "xargs": _Wrapper("-n -P -I -L -d -a -s"),
}
_BEFORE_A_VERB = {
    **{name.rpartition(" ")[0]: _Wrapper() for name in _WRAPPERS if " " in name},
    **dict.fromkeys(
        ("docker-compose", "docker compose", "podman compose"), _Wrapper("-f -p --file --env-file --profile")
    ),
    "kubectl": _Wrapper("-n --namespace --context"),
    "pnpm": _Wrapper("-F --filter", chdir="-C --dir"),
    "poetry": _Wrapper("-P --project", chdir="-C --directory"),
    "uv": _Wrapper("--project", chdir="--directory"),
}
"""The options that may stand before the second or third word of a wrapper."""
_GIT = _Wrapper("-c --git-dir --work-tree --namespace", chdir="-C")


def unwrapped(command: Command) -> Command:
    """The command that really runs. `python -m x` becomes `x`, and `git` loses its own options."""
    words, cwd, wrappers = command.words, command.cwd, command.wrappers
    for _ in range(_MOST_WRAPPERS if words else 0):
        if program_name(words[0]) == "git":
            start, cwd = _skip_options(words, 1, _GIT, cwd)
            words = (words[0], *words[start:])
            break
        name, start, inner_cwd = _wrapper_of(words, cwd)
        if start >= len(words):
            break
        words, cwd, wrappers = words[start:], inner_cwd, (*wrappers, name)
        if name == "xargs":
            words = (*(Unresolved(word) if "{}" in word else word for word in words), Unresolved("$input"))
    program = program_name(words[0]) if words else ""
    return command._replace(
        words=words, program=program, cwd=cwd, wrappers=wrappers, in_container=is_in_container(wrappers)
    )


def is_interpreter(program: str) -> bool:
    """Of a language other than the shell's."""
    return program in _INTERPRETERS or bool(PYTHON.fullmatch(program))


def is_in_container(wrappers: tuple[str, ...]) -> bool:
    return not _CONTAINERS.keys().isdisjoint(wrappers)


def _wrapper_of(words: tuple[str, ...], cwd: str) -> tuple[str, int, str]:
    """Its name, where its command starts, and in which folder. Without a wrapper, the start is the end."""
    name, start = program_name(words[0]), 1
    is_python = PYTHON.fullmatch(name) or name.startswith("$")
    if is_python and "-m" in words[: first_operand(words, ("-W", "-X"))]:
        return name, words.index("-m") + 1, cwd
    while name in _BEFORE_A_VERB:
        start, cwd = _skip_options(words, start, _BEFORE_A_VERB[name], cwd)
        name, start = f"{name} {''.join(words[start : start + 1])}", start + 1
    if name not in _WRAPPERS or (name == "command" and words[1:2] in (("-v",), ("-V",))):
        return name, len(words), cwd
    stop, cwd = _skip_options(words, start, _WRAPPERS[name], cwd)
    is_detached = name in _CONTAINERS and any(map(_DETACH.fullmatch, words[start:stop]))
    return name, len(words) if is_detached else stop + (words[stop : stop + 1] == ("--",)), cwd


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
