"""Writes commands for the user's shell: a POSIX shell, cmd or PowerShell. Each word stays one word."""

import os
import re
import shlex
import sys
from collections.abc import Iterable, Mapping
from contextlib import suppress
from functools import cache

POSIX, CMD, POWERSHELL = SHELLS = ("posix", "cmd", "powershell")
_PROGRAMS = {"cmd": CMD, "powershell": POWERSHELL, "pwsh": POWERSHELL}
_PROGRAMS |= dict.fromkeys(("sh", "bash", "zsh", "fish"), POSIX)


def user_shell() -> str:
    if (named := os.environ.get("KIMI_VIS_SHELL", "")) in SHELLS:
        return named
    return _parent_shell() if sys.platform == "win32" else POSIX


@cache
def _parent_shell() -> str:
    """The nearest shell among the parent processes. `cmd /c` only runs a script, such as a launcher."""
    import psutil

    with suppress(psutil.Error, OSError):
        for parent in psutil.Process().parents():
            shell = _PROGRAMS.get(parent.name().lower().removesuffix(".exe"))
            if shell and not (shell == CMD and "/c" in map(str.lower, parent.cmdline())):
                return shell
    return CMD if "PROMPT" in os.environ else POWERSHELL  # only cmd sets this variable


def shell_command(words: Iterable[str]) -> str:
    return " ".join(map(shell_word, words))


def shell_command_in(directory: str, words: Iterable[str], variables: Mapping[str, str]) -> str:
    """A command that enters a directory and, if that works, runs the words with the variables set."""
    shell, place, command = user_shell(), shell_word(directory), shell_command(words)
    if shell == POSIX:
        settings = "".join(f"{name}={shell_word(value)} " for name, value in variables.items())
        return f"cd {place} && {settings}{command}"
    # These shells cannot set a variable for one command, so the old value is put back afterwards.
    steps = [*(_assignment(shell, name, value) for name, value in variables.items()), command]
    resets = [_assignment(shell, name, os.environ.get(name, "")) for name in variables]
    if shell == CMD:  # unlike `cd`, `pushd` changes the drive and enters network shares
        return " & ".join([" && ".join([f"pushd {place}", *steps]), *resets])
    # Windows PowerShell 5 has no `&&`.
    return f"if (Set-Location -PassThru -LiteralPath {place}) {{ {'; '.join(steps + resets)} }}"


def shell_word(word: str) -> str:
    if (shell := user_shell()) == POSIX:
        return shlex.quote(word)
    if re.fullmatch(r"\w[\w.:/\\-]*|--[a-z][a-z-]*", word, re.ASCII):
        return word
    # A program would read a last backslash as escaping the quote. With a dot, it is the same folder.
    return _quoted(shell, f"{word}." if word.endswith("\\") else word)


def _assignment(shell: str, name: str, value: str) -> str:
    if shell == CMD:
        # `set` would keep quotes inside a %NAME%, so carets prevent its expansion.
        plain = f'"{name}={value}"'
        return "set " + (re.sub(r'["&|<>()^]|(?<=%).', r"^\g<0>", plain) if "%" in value else plain)
    return f"$env:{name} = {_quoted(shell, value) if value else '$null'}"


def _quoted(shell: str, text: str) -> str:
    # No Windows path has these characters, and no quoting passes them on safely in every version.
    text = re.sub(r'["\x00-\x1f]', "?", text)
    if shell == POWERSHELL:  # it takes typographic quotes for plain ones
        return '"' + re.sub("[`$“”„]", r"`\g<0>", text) + '"'
    # cmd expands %NAME% even in quotes. More quotes inside the name prevent that, and programs drop them.
    return '"' + re.sub(r"(?<=%)\w(?=.*%)", r'"\g<0>"', text) + '"'
