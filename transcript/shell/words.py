"""Reading the options, operands and paths of a command."""

import posixpath
from collections.abc import Collection, Sequence
from typing import NamedTuple

from transcript.paths import is_absolute
from transcript.shell.model import Unresolved


def names(text: str) -> frozenset[str]:
    return frozenset(text.split())


class Arguments(NamedTuple):
    options: dict[str, str]
    """With their values. `-rf` is given as `-r` and `-f`."""
    operands: list[str]

    def has(self, *options: str) -> bool:
        return any(option in self.options for option in options)

    def value(self, *options: str) -> str:
        return next((self.options[option] for option in options if option in self.options), "")


def split_arguments(words: Sequence[str], with_value: Collection[str] = ()) -> Arguments:
    """Split as most programs do. `with_value` names the options that take a value."""
    found, rest = Arguments({}, []), iter(words)
    for word in rest:
        if word == "--":
            found.operands.extend(rest)
        elif word.startswith("--"):
            name, equals, value = word.partition("=")
            found.options[name] = next(rest, "") if name in with_value and not equals else like(word, value)
        elif word.startswith("-") and word != "-":
            for index, letter in enumerate(word[1:], 2):
                if (name := f"-{letter}") in with_value:
                    found.options[name] = like(word, word[index:]) or next(rest, "")
                    break
                found.options[name] = ""
        else:
            found.operands.append(word)
    return found


def first_operand(words: Sequence[str], with_value: Collection[str] = (), start: int = 1) -> int:
    """The index of the first word that is neither an option nor an option's value."""
    while start < len(words) and words[start].startswith(("-", "+")) and words[start] != "-":
        start += 2 if words[start] in with_value else 1
    return start


def like(source: str, text: str) -> str:
    """A text that is unresolved if its source is."""
    return Unresolved(text) if isinstance(source, Unresolved) else text


def joined(folder: str, path: str) -> str:
    if is_absolute(path) or path.startswith("$"):
        return path
    whole = posixpath.normpath(posixpath.join(folder, path))
    return like(folder, like(path, whole))


def program_name(word: str) -> str:
    return word.rpartition("/")[2].removesuffix(".exe").removesuffix(".cmd")
