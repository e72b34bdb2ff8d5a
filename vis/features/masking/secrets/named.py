"""Finds where a text gives a value to a secret's name. `assignments` judges the name and the value.

These rules matter for passwords that people choose. A generated one is found by its shape.
"""

import re
from collections.abc import Callable, Iterator
from itertools import islice, takewhile
from typing import NamedTuple

from transcript.wire.byte_search import words_in
from vis.features.masking.secrets.assignments import (
    KEYWORDS,
    Secrecy,
    assigned,
    is_secret_pair,
    may_be_a_password,
    secrecy,
    starts_line,
)
from vis.features.masking.secrets.found import (
    ASSIGNMENT,
    FOREIGN_NAMES,
    REACH,
    TECHNICAL_TERM,
    Secret,
    is_placeholder,
    secret_after,
)
from vis.features.masking.secrets.secret_files import Exposure, file_secrets
from vis.features.masking.secrets.text_finder import places_of

_STEMS = (
    "pass",
    "pw",
    "secret",
    "token",
    "key",
    "auth",
    "cred",
    "salt",
    "_pat",
    "psk",
    "mnemonic",
    "api_hash",
)
_KINDS_OF_KEY = ("api ", "access ", "secret ")
_NAME_PART = re.compile(r"[\w.-]{0,60}", re.ASCII)
_LINE = re.compile(r"^(?: *\d+\t)?([+-]?[ \t]*)(.*?)\r?$", re.M)
_NEXT_VALUE = re.compile(r"""["']?,?[ {]*+(?:\s++(?:\d+\t)?[+-]? *+)?["']?(?:value|default)["']? ?[:=] *""")
_REST_OF_LINE = re.compile(r"[^\r\n]*")
_KUBERNETES_DATA = re.compile(r"""\b(?:data|stringData)"?: *+\{?\r?\n""")
_IS_A_SECRET = re.compile(r"""kind"?: *+"?Secret\b""")
_SENTENCE_VALUE = re.compile(r"""[A-Za-z0-9][\w!@#$%^&*+-]{5,}+(?![(=/]|\.\w)""", re.ASCII)
_NO_WORD = re.compile(r"(?=.*[A-Za-z]{3})(?:.*[^\W_]\d|.*\w[!@#$%^&*+])|\d{6,}\Z|[a-z]+-[a-z]+-[a-z]+-")
_HEADINGS = re.compile(r'(?:[\w |\t"-]|,(?=\S)){3,200}')


class _Name(NamedTuple):
    text: str
    start: int
    end: int

    @property
    def word(self) -> str:
        return self.text[self.start : self.end]

    @property
    def before(self) -> str:
        return self.text[max(self.start - 40, 0) : self.start]


def named_secrets(text: str, lowered: str) -> Iterator[Secret]:
    for name in _names(text, lowered):
        for before, after, read in _RULES:
            match = after.match(text, name.end, name.end + REACH)
            if match and (before is None or before.search(name.before)):
                yield from read(name, match)
    if "Secret" in text:
        for document in filter(_IS_A_SECRET.search, text.split("---")):
            for data in _KUBERNETES_DATA.finditer(document):
                yield from file_secrets("\n".join(_nested(document, data.start(), data.end())), Exposure.ALL)


def _names(text: str, lowered: str) -> Iterator[_Name]:
    spans = set()
    for stem in words_in(lowered, _STEMS):
        for place in places_of(stem, lowered):
            back, on = _NAME_PART.match(text[max(place - 60, 0) : place][::-1]), _NAME_PART.match(text, place)
            if back and on:
                spans.add((place - back.end(), on.end()))
    for word in words_in(lowered, FOREIGN_NAMES):
        spans.update((place, place + len(word)) for place in places_of(word, lowered))
    for start, end in sorted(spans):
        if lowered[start:end] == "key":
            start -= next((len(kind) for kind in _KINDS_OF_KEY if lowered.endswith(kind, 0, start)), 0)
        if secrecy(text[start:end]):
            yield _Name(text, start, end)


def _assignment(name: _Name, match: re.Match[str]) -> Iterator[Secret]:
    return assigned(name.text, name.word, name.start, match.end())


def _option(name: _Name, match: re.Match[str]) -> Iterator[Secret]:
    """A value after a space, unless it is another option, help (`--token TOKEN`) or prose."""
    is_option = name.word.startswith("--")
    is_set = re.search(
        r"(?:\bENV|#define|\bset(?:x|env| -\w+)?|\bconfig(?:ure)?(?: set| --global)?) +(?:\S+:)?\Z",
        name.before,
    )
    following = name.text[match.end() : match.end() + 40]
    is_no_value = re.match(r"[-\[]|[A-Z_]+\s|(?:is|to|or|and|flag|option)\s", following)
    is_small_number = not is_option and re.match(r"\d{1,3}\b", following)
    if (
        (is_option or is_set)
        and not is_small_number
        and not (is_no_value and (is_option or name.word.isalpha()))
    ):
        yield from _assignment(name, match)


def _literal(name: _Name, match: re.Match[str]) -> Iterator[Secret]:
    value = match[1].strip()
    if is_secret_pair(name.word, value):
        yield secret_after(ASSIGNMENT, name.text[name.start : name.text.index(value, match.start(1))], value)


def _quoted_after(name: _Name, match: re.Match[str]) -> Iterator[Secret]:
    """A quoted default, argument or compared value, but not a lexer's `token == "name"`."""
    for secret in _assignment(name, match):
        is_of_a_lexer = name.word.lower() == "token" or (
            name.word.endswith("token") and len(secret.value) < 6
        )
        if secret.value not in KEYWORDS and (not is_of_a_lexer or _NO_WORD.match(secret.value)):
            yield secret


def _quoted_argument(name: _Name, match: re.Match[str]) -> Iterator[Secret]:
    """`("password", "value")`, unless it looks like a list of names."""
    is_name = re.fullmatch(r"[A-Za-z_ -]+", match[1]) and (match[1].isupper() or not name.word.isupper())
    if not is_name or (name.word.startswith("--") and not match[1].startswith("-")):
        yield from _literal(name, match)


def _in_sentence(name: _Name, match: re.Match[str]) -> Iterator[Secret]:
    """A string that is not a word, soon after `password` in a sentence."""
    if secrecy(name.word) is Secrecy.SURE and (name.word.isalpha() or " " in name.word):
        word = _SENTENCE_VALUE.match(name.text, match.end(), match.end() + 100)
        if word and _NO_WORD.match(word[0]) and not TECHNICAL_TERM.match(word[0]) and word[0].count("_") < 2:
            yield Secret(ASSIGNMENT, word[0])


def _in_a_query(name: _Name, match: re.Match[str]) -> Iterator[Secret]:
    """A value in a URL's query that has letters between digits, unlike `?key=user123`."""
    if re.search(r"\d[A-Za-z]+\d", match[1]):
        yield Secret(ASSIGNMENT, match[1])


def _word_in_sentence(name: _Name, match: re.Match[str]) -> Iterator[Secret]:
    """`my password is swordfish.`"""
    if re.fullmatch(r"(?i)pass(?:word|phrase)|api key", name.word) and may_be_a_password(match[1]):
        yield from _literal(name, match)


def _values(name: _Name, match: re.Match[str]) -> Iterator[Secret]:
    """`name: …` and then `value: …`, of which a diff has two."""
    end, stop = name.end, name.end + REACH
    for _ in range(2):
        if not (label := _NEXT_VALUE.match(name.text, end, stop)):
            return
        yield from assigned(name.text, name.word, name.start, label.end())
        end = rest.end() if (rest := _REST_OF_LINE.match(name.text, label.end(), stop)) else stop


def _column(name: _Name, match: re.Match[str]) -> Iterator[Secret]:
    """The cells below a heading, in CSV, in Markdown or as a database prints them."""
    text = name.text
    start = text.rfind("\n", max(name.start - 200, 0), name.start) + 1
    if name.start - start > 200 or not _is_heading(name.word):
        return
    _, heading = next(_lines_after(text, start), (0, ""))
    names = _cells(heading)
    if not _HEADINGS.fullmatch(heading) or name.word not in names or len(names) < 2:
        return
    lines = (line for _, line in islice(_lines_after(text, start, len(text)), 1, None))
    for cells in (_cells(line) for line in lines if line.strip("-+|=: ")):
        if len(cells) != len(names):
            return
        value = cells[names.index(name.word)]
        is_value = may_be_a_password(value) if value.isalpha() else len(value) >= 6 and " " not in value
        if is_value and not is_placeholder(value):
            yield Secret(ASSIGNMENT, value)
        if any(map(_is_heading, cells)):  # it is read as the start of another table
            return


def _cells(line: str) -> list[str]:
    return [cell.strip(' "`') for cell in re.split(r"[|,\t]", line[:REACH])]


def _is_heading(word: str) -> bool:
    return word.replace("_", "").isalpha() and secrecy(word) is Secrecy.SURE


def _lines_after(text: str, end: int, reach: int = REACH) -> Iterator[tuple[int, str]]:
    """The indentation and content of each non-empty line, without line numbers and diff marks."""
    lines = _LINE.finditer(text, end, end + reach)
    return ((len(line[1]), line[2].strip()) for line in lines if line[2].strip("` ") != "")


def _nested(text: str, start: int, end: int) -> list[str]:
    """The lines that YAML puts below a name."""
    depth, _ = next(_lines_after(text, text.rfind("\n", max(start - 200, 0), start) + 1), (0, ""))
    below = takewhile(lambda line: line[0] > depth or line[1][:2] == "- ", _lines_after(text, end, 4 * REACH))
    return [content for _, content in islice(below, 50)]


def _below(name: _Name, match: re.Match[str]) -> Iterator[Secret]:
    """A value on the lines after its name. Under `if token:` stands code, and under `secrets:` names."""
    text, is_block = name.text, bool(match[1])
    values = (
        _nested(text, name.start, match.end())
        if starts_line(text, name.start) and name.word != "secrets"
        else []
    )
    if not is_block:
        words = (re.fullmatch(r"(?:- +)?(\S*[^\s:])(?: +#.*)?", value) for value in values)
        values = [word[1].strip("\"'") for word in takewhile(bool, words) if word]
        _, first = next(_lines_after(text, match.end()), (0, ""))
        if re.fullmatch(r"(?=.*\d)[\w!@#$%^&*+/=-]{6,}", first):
            values.append(first)
    for value in values:
        if value.lower() not in KEYWORDS and is_secret_pair(name.word, value):
            yield secret_after(ASSIGNMENT, text[name.start : text.find(value, match.end())], value)


_Reader = Callable[[_Name, re.Match[str]], Iterator[Secret]]


def _rule(before: str, after: str, read: _Reader) -> tuple[re.Pattern[str] | None, re.Pattern[str], _Reader]:
    """The patterns are for what stands before the name and after it."""
    return re.compile(rf"(?:{before})\Z") if before else None, re.compile(after), read


_RULES = [
    _rule(
        "",
        r"""["'`*\]]*+[ \t]*+(?::=|=>|[:=：]|是|为)(?:\*\* |\\\r?\n| +(?:!!|&)[a-z_]+ )?[ \t]*""",
        _assignment,
    ),
    _rule("", r": *+[\w.\[\]|&' ]{1,60} = *", _assignment),
    _rule("", r" (?:is generated )?for [^\s:]++(?: \w++)?: *", _assignment),
    _rule("", r" +", _option),
    _rule("[?&]", r"=([A-Za-z\d]{8,15}+)(?![\w/%-]|\.\w)", _in_a_query),
    _rule(
        "",
        r"""(?:(?:["']:| *+=) *+\(?\r?\n\s*+|[\])"']*+ ++(?:\|\||\?\?|or|[=!]==?|is:?) ++)(?=["'`])""",
        _quoted_after,
    ),
    _rule("", r"""(?:\[\d*\]| string)? = (?:[\w:\[\]]{1,20}(?<=from|byte)\()?(?=")""", _quoted_after),
    _rule(r"""[(\[,]\s*["']""", r"""["'],\s*+["']([^"'\n]++)["'],?\s*+[)\],]""", _quoted_argument),
    _rule(r"(?:^|[\n\t:{]|WITH|with) *", r""" ["']([^"'\s]++)["'](?!\w)""", _literal),
    _rule("", r"""(?<=[Pp]assword)\(["']([^"'\n :]++)["']\)""", _literal),
    _rule(r"\$\{", r":[-=]([^}\n]++)\}", _literal),
    _rule("<", r">(?:<!\[CDATA\[)?([^<]+?)(?:\]\]>)?</", _literal),
    _rule("<key>|<name>", r"</\w+>\s*+(?:\d+\t\s*+)?<(?:string|value)>([^<]++)<", _literal),
    _rule(r"""(?:name|key)["']?[:=] *["']?|variable ["']""", "", _values),
    _rule("", r"\**:\** *+([|>][+-]?)? *+\r?\n", _below),
    _rule("", r'"? *+[|,\t\r\n]', _column),
    _rule(
        "",
        r"(?:[ \t]++[A-Za-z]{1,12}+(?=[ :])){0,5}+:?[ \t]*+(?:[^\0-\x7f]{1,6}+ ?)?(?:\| *+)?",
        _in_sentence,
    ),
    _rule(
        "",
        r"(?i)(?: (?:for|of)(?: \S++){1,3}?)? is:? ++([a-z]++)"
        r"(?=[.,;!)]*+(?:\Z|[\r\n])|[.,;!)] | (?:and|for|on|please)\b)",
        _word_in_sentence,
    ),
]
