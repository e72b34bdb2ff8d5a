"""The ways in which a text gives a value to a name. `assignments` says whether that value is a secret."""

import re
from collections.abc import Iterator
from itertools import takewhile
from typing import Any

from vis.features.export.secrets.assignments import (
    KEYWORDS,
    NAME,
    assigned,
    is_secret_pair,
    may_be_a_password,
    secrecy,
    starts_line,
)
from vis.features.export.secrets.found import ASSIGNMENT, Secret, looks_random, secret_after
from vis.features.export.secrets.rules import REACH, Rule, literal
from vis.features.export.secrets.secret_files import Exposure, file_secrets

_OPERATOR = r"(?::=|=>|[:=：]|是|为)"
_TOLD_NAME = r"(?i)\b((?:api )?key|pass(?:word|phrase)|secret|token)"
_TOLD_VALUE = r"""(["'`]\S+|[^\s"\\]+)"""
_NO_WORD = re.compile(r"\d|\w[!@#$%^&*+]|[a-z]\.?[A-Z]|\w-\w+-\w")
_ENDS_A_CLAUSE = re.compile(r"[.,;!)]*(?:\Z|[\r\n])|[.,;!)] | (?:and|for|on|please)\b")
_LINE = re.compile(r"^(?: *\d+\t)?([+-]?[ \t]*)(.*?)\r?$", re.M)
_NEXT_VALUE = re.compile(r"""["']?,?[ {]*(?:\s+(?:\d+\t)?[+-]? *)?["']?(?:value|default)["']? ?[:=] *""")
_REST_OF_LINE = re.compile(r"[^\r\n]*")
_IS_A_SECRET = re.compile(r"""kind"?: *"?Secret\b""")


def _assignment(text: str, match: Any) -> Iterator[Secret]:
    return assigned(text, match[1], match.start(), match.end())


def _option(text: str, match: Any) -> Iterator[Secret]:
    """What follows may be the next option, or help such as `--token TOKEN`."""
    if not re.match(r"-|[A-Z_]+\s|(?:is|to|or|and|flag|option)\s", text[match.end() : match.end() + 40]):
        yield from _assignment(text, match)


def _element(text: str, match: Any) -> Iterator[Secret]:
    value, closing, _ = text[match.end() : match.end() + REACH].partition(f"</{match[1]}>")
    value = value.strip().removeprefix("<![CDATA[").removesuffix("]]>")
    if closing and "<" not in value and is_secret_pair(match[1], value):
        yield secret_after(ASSIGNMENT, match[0], value)


def _pair(text: str, match: Any) -> Iterator[Secret]:
    if is_secret_pair(match[1], match[2]):
        yield from literal(ASSIGNMENT, text, match)


def _quoted_after(text: str, match: Any) -> Iterator[Secret]:
    """On the next line, as a default or in a comparison, where a lexer's `token == "name"` stands too."""
    for secret in assigned(text, match[1], match.start(), match.start(2)):
        if secret.value not in KEYWORDS and (match[1].lower() != "token" or looks_random(secret.value)):
            yield secret


def _quoted_argument(text: str, match: Any) -> Iterator[Secret]:
    """Lists of names look the same as a name and its value."""
    if not (re.fullmatch(r"[A-Za-z_ -]+", match[2]) and (match[2].isupper() or not match[1].isupper())):
        yield from assigned(text, match[1], match.start(), match.start(2) - 1)


def _told(text: str, match: Any) -> Iterator[Secret]:
    """In a sentence, only what is no word can be taken for the value."""
    if match[2][0] in "\"'`" or _NO_WORD.search(match[2]):
        yield from assigned(text, match[1].replace(" ", "_"), match.start(), match.start(2))


def _in_a_table(text: str, match: Any) -> Iterator[Secret]:
    """As PowerShell lists the environment, and Vault a secret."""
    if may_be_a_password(match[2]) and not match[2].istitle():
        return _pair(text, match)
    return _told(text, match)


def _told_word(text: str, match: Any) -> Iterator[Secret]:
    """`my password is swordfish.`"""
    if may_be_a_password(match[1]) and _ENDS_A_CLAUSE.match(text, match.end()):
        yield Secret(ASSIGNMENT, match[1])


def _set(text: str, match: Any) -> Iterator[Secret]:
    """A sentence can start alike: `set password to …`."""
    if match[1].islower() and match[1].isalpha():
        return _option(text, match)
    return _assignment(text, match)


def _in_a_query(text: str, match: Any) -> Iterator[Secret]:
    """`?key=color` and `?key=user123` choose something. Letters between digits make no such name."""
    if re.search(r"\d[A-Za-z]+\d", match[1]):
        yield Secret(ASSIGNMENT, match[1])


def _api_key(text: str, match: Any) -> Iterator[Secret]:
    return assigned(text, "api_key", match.start(), match.end())


def _values(text: str, match: Any) -> Iterator[Secret]:
    """`name: …` and then `value: …`, of which a diff has two."""
    end = match.end(1)
    while label := _NEXT_VALUE.match(text, end):
        yield from assigned(text, match[1], match.start(), label.end())
        end = rest.end() if (rest := _REST_OF_LINE.match(text, label.end())) else len(text)


def _lines_after(text: str, end: int) -> Iterator[tuple[int, str]]:
    """The indentation and content of each that has any, without line numbers and a diff's signs."""
    lines = _LINE.finditer(text, end, end + REACH)
    return ((len(line[1]), line[2].strip()) for line in lines if line[2].strip("` ") != "")


def _nested(text: str, match: Any) -> list[str]:
    """The lines that YAML puts below the name that is matched."""
    start = text.rfind("\n", max(match.start() - 200, 0), match.start()) + 1
    depth, _ = next(_lines_after(text, start), (0, ""))
    below = takewhile(lambda line: line[0] > depth or line[1][:2] == "- ", _lines_after(text, match.end()))
    return [content for _, content in below]


def _below(text: str, match: Any) -> Iterator[Secret]:
    """A value on the lines after its name. Under `if token:` stands code, and under `secrets:` names."""
    name, is_block = match[1], bool(match[2])
    if not secrecy(name):
        return
    values = _nested(text, match) if starts_line(text, match.start()) and name != "secrets" else []
    if not is_block:
        words = (re.fullmatch(r"(?:- +)?(\S*[^\s:])(?: +#.*)?", value) for value in values)
        values = [word[1].strip("\"'") for word in takewhile(bool, words) if word]
        _, first = next(_lines_after(text, match.end()), (0, ""))
        if re.fullmatch(r"(?=.*\d)[\w!@#$%^&*+/=-]{6,}", first) or (first.isalpha() and looks_random(first)):
            values.append(first)
    for value in values:
        if value.lower() not in KEYWORDS and is_secret_pair(name, value):
            yield secret_after(ASSIGNMENT, text[match.start() : text.find(value, match.end())], value)


def _kubernetes_data(text: str, match: Any) -> Iterator[Secret]:
    before = text[max(match.start() - REACH, 0) : match.start()].rpartition("---")[2]
    if _IS_A_SECRET.search(before + text[match.end() : match.end() + REACH].partition("---")[0]):
        yield from file_secrets("\n".join(_nested(text, match)), Exposure.ALL)


RULES: list[Rule] = [
    (rf"""({NAME})["'`*\]]*[ \t]*{_OPERATOR}(?:\*\* |\\\r?\n| +(?:!!|&)[a-z_]+ )?[ \t]*""", _assignment),
    (r"(?i)\b(?:api|access|secret) key\**[:=]\** *", _api_key),
    (rf"({NAME}): *[\w.\[\]|&' ]+ = *", _assignment),
    (
        rf"""({NAME})(?:(?:["']:| *=) *\(?\r?\n\s*|[\])"']* +(?:\|\||\?\?|or|[=!]==?) +)(["'])""",
        _quoted_after,
    ),
    (rf"({NAME})\**:\** *([|>][+-]?)? *\r?\n", _below),
    (r"""\b(?:data|stringData)"?: *\{?\r?\n""", _kubernetes_data),
    (rf"\$\{{({NAME}):[-=]([^}}\n]+)\}}", _pair),
    (rf"<key>({NAME})</key>\s*(?:\d+\t\s*)?<string>([^<]+)<", _pair),
    (rf"""\bset_?({NAME})\(["']([^"'\n]+)["']\)""", _pair),
    (rf"(?m)^({NAME})(?: {{2,}}|\t)(\S+)\s*$", _in_a_table),
    (rf"\| *`?({NAME})`? *\| *(\S+) *\|", _told),
    (r"(?i)\b(password) (?:is generated )?for [^\s:]+(?: \w+)?: *", _assignment),
    (rf"(--{NAME}) +", _option),
    (r"(?i)[?&](?:key|auth)=([a-z\d]{8,15})(?:[^\w./%-]|\.?(?:\s|$))", _in_a_query),
    (
        rf"(?:\bENV|#define|\bset(?:x|env| -\w+)?|\bconfig(?:ure)?(?: set| --global)?) +(?:\S+:)?({NAME}) +",
        _set,
    ),
    (rf"<({NAME})>", _element),
    (rf"""(?:(?:name|key)["']?[:=] *|variable )["']?({NAME})""", _values),
    (rf"""\(["']({NAME})["'], *["']([^"'\n]+)["']\)""", _quoted_argument),
    (rf"{_TOLD_NAME} +{_TOLD_VALUE}", _told),
    (rf"{_TOLD_NAME}(?: \S+){{0,4}}? (?:is|was|to):? +{_TOLD_VALUE}", _told),
    (r"(?i)\b(?:pass(?:word|phrase)|api key)(?: (?:for|of)(?: \S+){1,3}?)? is:? +([a-z]+)", _told_word),
]
