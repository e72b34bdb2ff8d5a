"""The user names that home directories give away."""

import re
from collections.abc import Iterator

from vis.features.export.secrets.found import ORDINARY_WORDS, USER_NAME, Secret

MAY_HOLD_A_HOME = r"[/\\-](?:home|[Uu]sers)[/\\-]"
_NAME = r"(\w(?:[\w.@-]{0,62}\w)?)"
_HOME = re.compile(
    rf"(\\+[Uu]sers\\+)(\w+(?: \w+){{1,2}})(?=\\|\Z)|(/home/|/Users/|\\+(?:[Uu]sers|home)\\+){_NAME}"
    r"|(?<![^\s/\\])(?:[A-Z]-)?(-(?:home|Users)-)(\w+)"
)
"""The last is a path made into the name of a folder."""
_BEFORE_A_HOME = re.compile(
    r"(?:^|[^\w.~/@}-]|//|/mnt/[a-z]|(?<![\w./])/\w+|\\[nt]|\s-[A-Za-z]|\s[ab]"
    r"|/Volumes/[\w ]+|\\wsl[\w$.]+\\+[\w.-]+|projects/)\Z"
)
_ABOVE_KIMI = re.compile(rf"([/\\]\w+[/\\]){_NAME}[/\\]\.kimi(?:-code)?[/\\]")
_ROLES = ORDINARY_WORDS | frozenset(
    "dev developer app node ubuntu debian runner vscode git build work agent data code home tmp".split()  # noqa: SIM905
)
_NO_USERS = ("Shared", "Public", "Default", "linuxbrew")


def user_names(text: str, *, own: bool = False) -> Iterator[Secret]:
    """The name of the session's `own` user is masked everywhere, unless it is a word like `dev`."""
    homes = [
        tuple(filter(None, home.groups()))
        for home in _HOME.finditer(text)
        if _BEFORE_A_HOME.search(text[max(home.start() - 40, 0) : home.start()])
    ]
    for lead, name in homes or (_ABOVE_KIMI.findall(text) if own else []):
        if name in _NO_USERS:
            continue
        if own and len(name) >= 3 and name.lower() not in _ROLES:
            forms = dict.fromkeys((name, name.lower(), name.capitalize(), name.lower().replace(" ", "-")))
            yield from (Secret(USER_NAME, form, part_of=name) for form in forms)
        else:
            folder = lead.strip("/\\-")
            yield from (Secret(USER_NAME, name, f"{each}{folder}{each}") for each in "/\\-")
