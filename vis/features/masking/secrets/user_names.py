"""Finds user names in the paths of home directories."""

import re
from collections.abc import Iterator
from unicodedata import normalize

from transcript.paths import System, system_of
from vis.features.masking.secrets.found import ORDINARY_WORDS, USER_NAME, Secret

_LETTER = r"[\w\u0300-\u036f\u3099\u309a]"
"""With the accents that macOS stores apart from their letters."""
_NAME = rf"{_LETTER}(?:(?:{_LETTER}|[.@~-]){{0,62}}{_LETTER})?"
_HOME = re.compile(
    rf"([/\\]{{1,4}}(?:home|(?i:users))[/\\]{{1,4}})({_NAME})"
    rf"((?:(?:\\? |')(?:{_LETTER}|[.-]){{1,30}}+){{1,3}}(?=[/\\]))?"
    r"|(-(?:home|Users)-)(\w{1,64})"
)
"""The second form is a path made into the name of a folder."""
_BEFORE_A_HOME = re.compile(
    r"(?:^|[^\w.~/@}-]|//|/(?:mnt|cygdrive)/[a-z]|(?<![\w./])/\w+|\\[nt]|\s-[A-Za-z]|\s[ab]"
    r"|/Volumes/[\w ]+|\\wsl[\w$.]+\\+[\w.-]+|(?<![:/])//[\w.$-]+(?:/[\w.$-]+)?"
    r"|\\\\[\w.$-]+(?:\\+[\w.$-]+)?)\Z"
)
_ON_WINDOWS = re.compile(r"(?:\b[A-Za-z]:|(?<![\w./])(?:/mnt|/cygdrive)?/[a-z]|\\\\[\w.$\\-]+)\Z")
_BEFORE_A_FOLDER_NAME = re.compile(r"(?:^|[\s/\\])(?:[A-Z]-)?\Z")
_OWN_HOME = re.compile(
    r"(?:[A-Za-z]:|//[^/]+(?:/[^/]+)??|/mnt/[a-z]|/System/Volumes/Data|/Volumes/[^/]+|/\w+)??"
    r"/(home|users)/([^/\n]{1,64})(?:/|\Z)",
    re.I,
)
_ABOVE_KIMI = re.compile(r"/([^/\n]{1,64})/([^/\n]{1,64})/\.kimi(?:-code)?/")
_ROLES = ORDINARY_WORDS | frozenset(
    "dev developer app node ubuntu debian runner vscode git build work agent data code home tmp".split()  # noqa: SIM905
)
_NO_USERS = ("shared", "public", "default", "linuxbrew")


def user_names(text: str) -> Iterator[Secret]:
    """The names of any users. They are masked in home paths only."""
    for lead, name in _homes(text):
        yield from _in_home_paths(lead, name)


def own_user_names(text: str) -> Iterator[Secret]:
    """The name of the session's own user. It is masked everywhere, unless it is a role such as `dev`."""
    system = system_of(text)
    path = system.normalised(text) if "\n" not in text and len(text) < 1024 else ""
    home = _OWN_HOME.match(path)
    is_home = home and (system is not System.LINUX or home[1] in ("home", "Users"))
    found = home if is_home else _ABOVE_KIMI.search(path)
    for lead, name in [(found[1], found[2])] if found else _homes(text):
        if len(name) < 3 or name.lower() in _ROLES or name.lower() in _NO_USERS:
            yield from _in_home_paths(lead, name)
            continue
        spellings = [name.replace(" ", space) for space in (" ", "-", "\\ ", "%20")]
        forms = (
            case(each)
            for each in spellings
            for case in (str, str.lower, str.upper, str.capitalize, str.title)
        )
        for form in dict.fromkeys(normalize(kind, each) for each in forms for kind in ("NFC", "NFD")):
            yield Secret(USER_NAME, form, part_of=_identity(name))


def _homes(text: str) -> Iterator[tuple[str, str]]:
    for home in _HOME.finditer(text):
        before = text[max(home.start() - 60, 0) : home.start()]
        if home[4]:
            if _BEFORE_A_FOLDER_NAME.search(before):
                yield home[4], home[5]
        elif "\\" in home[1] or _ON_WINDOWS.search(before):
            yield home[1], home[2] + (home[3] or "")
        elif home[1].strip("/") in ("home", "Users") and _BEFORE_A_HOME.search(before):
            yield home[1], home[2]


def _in_home_paths(lead: str, name: str) -> Iterator[Secret]:
    folder = lead.strip("/\\-")
    for slash in "/\\-" if name.lower() not in _NO_USERS else "":
        yield Secret(USER_NAME, name, f"{slash}{folder}{slash}", _identity(name))
    if name.lower() not in _NO_USERS and len(lead) > len(folder):
        yield Secret(USER_NAME, name, lead, _identity(name))


def _identity(name: str) -> str:
    """All spellings of a name get one mask."""
    return normalize("NFC", name.replace("\\ ", " ").lower())
