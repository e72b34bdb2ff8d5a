"""A rule is an RE2 pattern, and the function that reads the secrets out of its matches."""

from collections.abc import Callable, Iterator
from typing import Any
from urllib.parse import unquote

from vis.features.export.secrets.found import Secret, is_placeholder, secret_after

Rule = tuple[str, Callable[[str, Any], Iterator[Secret]]]
"""The function is given the text and a match in it."""

CUT = r"(?:\[\.\.\.|\.\.\.|…)"
"""Where Kimi Code has cut a text short."""
REACH = 16 << 10
"""How far from its match a rule reads."""


def last_group(match: Any) -> int:
    return max((number for number, group in enumerate(match.groups(), 1) if group), default=0)


def literal(kind: str, text: str, match: Any) -> Iterator[Secret]:
    """The last group is the secret."""
    group = last_group(match)
    if is_placeholder(value := match[group]):
        return
    lead = text[match.start() : match.start(group)]
    yield secret_after(kind, lead, value)
    if lead[-1:].isalnum():  # in `-pword`, it is no word of its own
        yield Secret(kind, value, lead[-2:])
    if unquote(value) != value:
        yield Secret(kind, unquote(value), part_of=value)
