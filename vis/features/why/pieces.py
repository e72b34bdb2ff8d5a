"""Picking the telling pieces of a call or a reply: URLs, paths, names, numbers, quotes and written lines."""

import re
from collections.abc import Callable, Iterator
from enum import IntEnum
from itertools import islice
from typing import NamedTuple

from transcript.context.contents import strings_in

_LONGEST_PIECE = 200
_LONGEST_TEXT = 20_000
_AROUND = 100
_MOST_LINES = 12
_SHORTEST_LINE = 12
_SHORTEST_UNSPACED = 3
_UNSPACED = "\u0e00-\u0e7f\u3040-\u30ff\u3400-\u4dbf\u4e00-\u9fff"
_LETTER = rf"[^\W{_UNSPACED}]"
_URL = r"[a-z][a-z0-9+]{1,15}://[!#-&*-;=?-Z_a-z~]+"
_TOKEN = re.compile(rf"{_URL}|(?:{_LETTER}|[./~@+-])+|[{_UNSPACED}]{{2,40}}")
_QUOTED = re.compile(r"""(?<!\w)(["'`])([^\n]{3,80}?)\1(?!\w)|[“「]([^\n”」]{2,80})[”」]""")
_NAME = re.compile(r"[^\W\d]\d|\d[^\W\d]|\w[_.@-]+\w|[a-z][A-Z]|^_+\w")
_NUMBER = re.compile(r"\d[\d.]{2,}")
_IS_UNSPACED = re.compile(f"[{_UNSPACED}]+")
_WORD_CHARACTER = re.compile(_LETTER)
_PATH_SEPARATORS = re.compile(r"[/\\?&=#:@]+")
_CD = re.compile(r"^cd (\S+) *(?:&&|;)")
_WRITTEN = ("content", "new_string", "old_string")
_MINOR = ("description", "timeout", "limit", "offset", "line_offset", "n_lines", "output_mode", "cwd")
_SHORTEST_IN_LINE = 8
_COMMON_WORD = re.compile(
    "and|the|for|with|that|this|from|have|has|was|are|not|you|now|all|will|can|cat|echo|grep|find|head|tail|"
    "sudo|bash|curl|wget|python|node|npm|npx|pip|git|make|mkdir|touch|chmod|install|run|add|test|true"
)
_EVERYWHERE = ("/dev/null", "python3", "pip3", "e.g", "i.e", "utf-8", "__main__", "__name__", "__init__")


class Shape(IntEnum):
    """What a piece looks like. The most telling comes first."""

    COMMAND = -1
    """A whole command, which tells something only if it was copied."""
    URL = 0
    PATH = 1
    QUOTE = 2
    LINE = 3
    NAME = 4
    NUMBER = 5
    MINOR = 6
    """A flag, or the directory that a command starts in."""
    WORD = 7


class Candidate(NamedTuple):
    text: str
    shape: Shape


def has_piece(text: str, piece: str) -> bool:
    return _find_piece(text, piece) >= 0


def excerpt_of(text: str, piece: str) -> str:
    """The line of a text that has the piece, or the part of a long line around it."""
    start = _find_piece(text, piece)
    stop = start + len(piece)
    before, after = text[:start].rpartition("\n")[2].lstrip(), text[stop:].partition("\n")[0].rstrip()
    before = f"…{before[-_AROUND:]}" if len(before) > _AROUND else before
    return before + piece + (f"{after[:_AROUND]}…" if len(after) > _AROUND else after)


def _find_piece(text: str, piece: str) -> int:
    """Where a text has the piece, other than as a part of a longer word or number. -1 if nowhere."""
    start = text.find(piece)
    while start >= 0:
        stop = start + len(piece)
        goes_back = start and _WORD_CHARACTER.match(piece) and _WORD_CHARACTER.match(text, start - 1)
        if goes_back and text[max(start - 2, 0) : start] in ("\\n", "\\t"):
            goes_back = None
        goes_on = _WORD_CHARACTER.match(piece[-1]) and _WORD_CHARACTER.match(text, stop)
        if not goes_back and not goes_on:
            break
        start = text.find(piece, start + 1)
    return start


def candidates_of_call(arguments: object) -> list[Candidate]:
    fields = arguments if isinstance(arguments, dict) else {"": arguments}
    found: list[Candidate] = []
    old = fields.get("old_string")
    for name, value in fields.items():
        if name in _WRITTEN and isinstance(value, str):
            found += _lines(value, old if name == "new_string" and isinstance(old, str) else "", name)
        elif name not in _MINOR and not isinstance(value, bool):
            for text in strings_in(value, with_keys=False):
                found += _of_argument(name, text)
    return _ranked(found)


def candidates_of_reply(text: str) -> list[Candidate]:
    return _ranked(list(_in_text(text)))


def split(candidate: Candidate, has_source: Callable[[str], bool]) -> list[Candidate]:
    """The longest smaller pieces that have a source, for a piece that has none as a whole."""
    text, shape = candidate
    if _IS_UNSPACED.fullmatch(text):
        return [Candidate(each, Shape.NAME) for each in _known_runs(text, has_source)]
    if shape in (Shape.URL, Shape.PATH):
        cuts = list(_PATH_SEPARATORS.finditer(text))
        head = next((text[: cut.start()] for cut in cuts[:1:-1] if has_source(text[: cut.start()])), "")
        names = filter(None, _PATH_SEPARATORS.split(text[len(head) :]))
        smaller = [Candidate(head, shape), *(Candidate(name, _shape(name)) for name in names)]
    elif shape in (Shape.QUOTE, Shape.LINE):
        # Any code has short names and numbers, so finding those elsewhere says nothing.
        least = _SHORTEST_IN_LINE if shape == Shape.LINE else 0
        smaller = [each for each in _in_text(text) if _is_distinct(each.text, least)]
    else:
        stems = [text.rpartition(".")[0], *text.split("."), *text.split("@")]
        smaller = [Candidate(stem, _shape(stem)) for stem in stems]
    found: list[Candidate] = []
    for each in dict.fromkeys(smaller):
        is_new = each.text and each != candidate and not any(each.text in other.text for other in found)
        if is_new and each.shape < Shape.WORD:
            found += [each] if has_source(each.text) else split(each, has_source)
    return found


def _is_distinct(text: str, least: int) -> bool:
    return len(text.encode(errors="replace")) >= least or (text.isdigit() and len(text) > 3)


def _known_runs(text: str, has_source: Callable[[str], bool]) -> Iterator[str]:
    """Chinese has no spaces around a name, so the context decides where one starts and ends."""
    start = 0
    while start + _SHORTEST_UNSPACED <= len(text):
        stop = start + _SHORTEST_UNSPACED
        if not has_source(text[start:stop]):
            start += 1
            continue
        while stop < len(text) and has_source(text[start : stop + 1]):
            stop += 1
        yield text[start:stop]
        start = stop


def _of_argument(name: str, text: str) -> Iterator[Candidate]:
    if name in ("path", "url", "file_path"):
        yield Candidate(text, Shape.URL if name == "url" else Shape.PATH)
    elif name in ("pattern", "query"):
        yield Candidate(text, Shape.QUOTE)
    else:
        if directory := _CD.match(text):
            yield Candidate(directory[1].strip("\"'"), Shape.MINOR)
            text = text[directory.end() :].strip()
        if name == "command" and " " in text:
            yield Candidate(text, Shape.COMMAND)
        yield from _in_text(text)


def _lines(text: str, replaced: str, field: str) -> Iterator[Candidate]:
    """The lines that were written. The longest line of replaced text stands for all of it."""
    lines = dict.fromkeys(line.strip() for line in text[:_LONGEST_TEXT].splitlines())
    changed = [line for line in lines if line not in replaced]
    telling = [line for line in changed if len(line) >= _SHORTEST_LINE] or changed
    if field == "old_string":
        telling = sorted(telling, key=len)[-1:]
    longest = set(sorted(telling, key=len, reverse=True)[:_MOST_LINES])
    for line in filter(longest.__contains__, telling):
        yield from [Candidate(line, Shape.LINE)] if len(line) <= _LONGEST_PIECE else _in_text(line)
    if field != "old_string":
        urls = (url for url in re.findall(_URL, text[:_LONGEST_TEXT]) if url not in replaced)
        yield from (Candidate(url.rstrip(".,;:"), Shape.URL) for url in islice(urls, _MOST_LINES))


def _in_text(text: str) -> Iterator[Candidate]:
    text = text[:_LONGEST_TEXT]
    for quoted in _QUOTED.finditer(text):
        words = (quoted[2] or quoted[3]).strip()
        is_token = _TOKEN.fullmatch(words) and _shape(words) < Shape.WORD
        if not is_token and len(words) > 1 and words not in _EVERYWHERE and _TOKEN.search(words):
            yield Candidate(words, Shape.QUOTE)
    for match in _TOKEN.finditer(text):
        token = match[0].rstrip(".,;:-").removeprefix("./")
        if len(token) > 1 and any(map(str.isalnum, token)):
            yield Candidate(token, _shape(token))


def _shape(token: str) -> Shape:
    if token in _EVERYWHERE or len(token) < 2:
        return Shape.WORD
    if "://" in token:
        return Shape.URL
    if token.startswith("-"):
        return Shape.MINOR if token.startswith("--") else Shape.WORD
    if "/" in token and len(token) > 2:
        return Shape.PATH
    if _NUMBER.fullmatch(token):
        return Shape.NUMBER
    is_name = _NAME.search(token) or _IS_UNSPACED.fullmatch(token)
    return Shape.NAME if is_name else Shape.WORD


def _ranked(found: list[Candidate]) -> list[Candidate]:
    """The most telling first. Plain words count only where there is no name, path or quote."""
    by_text: dict[str, Candidate] = {}
    for each in found:
        is_repeated_word = each.shape == Shape.WORD and each.text in by_text  # as one in quotes is
        if 0 < len(each.text.strip()) <= _LONGEST_PIECE and not is_repeated_word:
            by_text[each.text] = each
    unique = by_text.values()
    kept = [each for each in unique if each.shape < Shape.WORD]
    if not any(Shape.COMMAND < each.shape < Shape.NUMBER for each in kept):
        words = (each for each in unique if each.shape == Shape.WORD and each.text[0] != "-")
        kept += (
            each for each in words if len(each.text) > 2 and not _COMMON_WORD.fullmatch(each.text.lower())
        )
    if all(each.shape == Shape.COMMAND for each in kept):
        kept = list(unique)
    return sorted(kept, key=lambda each: each.shape)
