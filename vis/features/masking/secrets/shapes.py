"""Finds strings that look like generated keys or passwords, and judges each by the text around it."""

import re
import string
from collections.abc import Iterator
from enum import IntEnum
from functools import lru_cache
from typing import NamedTuple

from vis.features.masking.secrets.found import FOREIGN_NAMES, TECHNICAL_TERM
from vis.features.masking.secrets.key_formats import PROVIDER_KEY_PATTERN
from vis.features.masking.secrets.randomness import randomness


class Verdict(IntEnum):
    """What a string is judged to be. If it stands in several places, its highest verdict counts."""

    DOUBTFUL = 1
    """Not masked, but listed for review."""
    GENERATED = 2
    HARMLESS = 3
    """A hash or an id in its usual place."""
    NAMED = 4
    """Doubtful or generated, and soon after a word such as `key`."""
    PROVIDER_KEY = 5


class _Suspect(NamedTuple):
    start: int
    value: str
    verdict: Verdict


_IN_A_CHUNK = set(string.ascii_letters + string.digits + string.punctuation) - set("\"'`\\")
_AS_CHUNKS = bytes(code if chr(code) in _IN_A_CHUNK or code == 10 else 32 for code in range(256))
_CHUNK = re.compile(rb"[^ \n]+")
_NOT_ASCII = re.compile(r"[^\0-\x7f]")
_ESCAPE = re.compile(r"\\(?:[nrt]|(?:x1b|033|e)\[[0-9;]{0,20}m|x[0-9a-f]{2}|u[0-9A-Fa-f]{4}|U[0-9A-Fa-f]{8})")
_MAY_BE_RANDOM = re.compile(
    rb"[0-9][A-Za-z]|[A-Za-z][_@#!$%^&*-]?[0-9]|[a-z][A-Z]|[A-Za-z]{14}|[A-Z]{2}[a-z]"
)
_WORD = re.compile(r"[\w+!@#$%^*~-]+(?:=+(?![^,;:.)\]}&<]))?")
_EDGES = "_+!@#$%^*~-"
_URL_ESCAPE = re.compile(
    r"%(?:[2-7][0-9A-F]|[89A-F][0-9A-F](?=%)|0[9AD])|(?<=%[89A-F][0-9A-F])%[89AB][0-9A-F]"
)
_NAME_BEFORE = re.compile(r"[(\[{]?(?:[\w.-]{1,80}[=:](?=[^=]))?")
_BASE64 = re.compile(r"[A-Za-z0-9+/_-]{20,}={0,2}")
_UUID = re.compile(r"[0-9a-f]{8}(?:-[0-9a-f]{4}){3}-[0-9a-f]{12}", re.I)
_HEX = re.compile(r"(?:0x)?([0-9a-f]+|[0-9A-F]+)")
_HEX_INSIDE = re.compile(rf"{_UUID.pattern}|(?<![a-z0-9])(?:0x)?[0-9a-f]{{24,}}(?![a-z0-9])", re.I)
_LONG_HEX = re.compile(r"[0-9a-f]{24,}")
_ALL_CLASSES = re.compile(r"(?=[^a-z]*[a-z])(?=[^A-Z]*[A-Z])(?=\D*\d)")
_CHOSEN_PASSWORD = re.compile(
    r"[A-Z][a-z]+(?:[A-Z][a-z]+)?(?:\d{2,8}[!@#$%*]{1,3}|[!@#$*]\d{3,8}!?)|P[@4]ssw[0o]rd.*"
)
_WORD_AND_NUMBER = re.compile(r"[A-Z][a-z]{3,12}[_@-]?\d{3,8}[a-z]?")
_SYMBOL_INSIDE = re.compile(r"[A-Za-z0-9][!@#$%^*~]+[A-Za-z0-9]")
_CODE = re.compile(
    r"://|\(\)|\*\*|\$\{|\*\?|</|[?&][A-Za-z_]{3,}=|[0-9a-f]{24}|"
    r"\d\.\d+[.a-z+~-]|^\^[0-9a-f]+\Z|@[\w-]+\.[a-z]{2}|_[a-z]{4}|_[A-Z]{4}|"
    r"[a-z]{4}[(\[.]|[(\[.,=/][a-z]{4}"
)
_RARE_SYMBOLS = frozenset("!@#$%^&*~?+")
_NUMBERED = re.compile(r"[A-Z][A-Za-z0-9]{7,}[_-]\d{2,3}")
_LICENCE_KEY = re.compile(r"[A-Z0-9]{4,8}(?:-[A-Z0-9]{4,8}){3,}|[a-z0-9]{4,8}(?:-[a-z0-9]{4,8}){3,}")
_RANGE = re.compile(r"#L\d+(?:-L|\Z)|0x[0-9A-Fa-f]+-0x|a-z|A-Z|0-9|%\d*[ds].*%")
_ALPHABET = re.compile(r"abcdefgh|ABCDEFGH|01234567|12345678")
_PUBLIC_ID = re.compile(
    r"(?:call|toolu|tool|msg|req|resp|chatcmpl|cmpl|run|fc|rs|wd|sha(?:1|256|384|512))[_-]"
    r"|(?:bash|agent|question)-[0-9a-z]{8}\Z"
)

_MOST_BYTES_REMEMBERED = 2 << 20
_REACH = 80
_BETWEEN = r"""[\s"'`:=>(\[\\*#_-]{0,12}\Z"""
_BEFORE_A_HASH = re.compile(
    r"(?:(?:commits?|hash(?:es)?|sha-?\d*|md5|sum(?:value)?|digest|integrity|etag|(?<![a-z])(?:rev|ref|oid|h1|tree|blob)"
    r"|revision|reference|parent|fingerprint|githead|ssh-(?:rsa|ed25519)|nistp\d+|public.?key|pubkey)"
    + _BETWEEN
    + r"|/(?:commits?|blob|tree|raw|archive|compare|objects|store|packages/\w\w/\w\w)/\Z)"
)
_BEFORE_HEX = re.compile(
    r"(?:(?<![a-z])(?:git [a-z-]+(?: \S+){0,3}|index|merge|head|at|from|onto|moving to|request|trace"
    r"|container|image|address)"
    rf"|(?<![a-z])(?:uu|gu|cls)?ids?|(?:trace|span|request)id){_BETWEEN}"
    r"|(?:\w[@#]|\.\.|(?:call|chatcmpl|pack|history)[_-]|/sessions/|/\w\w/\w\w/|://f_|blobref:\S+;)\Z"
)
_BEFORE_A_UUID = re.compile(r"(?:[/_\[{-]|(?:ids?|session|job|task|user|order|run)" + _BETWEEN + r")\Z")
_STARTS_LINE = re.compile(r"(?:^|\n)(?: *\d+\t)?[ *|+-]{0,8}\Z")
_AFTER_A_LISTED_HASH = re.compile(r"[ \t]+[^\s=:]")
_FILE_SUFFIX = re.compile(
    r"\.(?:[cm]?js|css|map|png|jpe?g|svg|webp|gif|woff2?|html|json|txt|log|md|py|tmp|so)\b"
)
_AFTER_A_NAME = re.compile(
    r"(?:(?:pass(?:word|wd|phrase|code)?|pwd?|secret|token|key|auth|credentials?|creds|login|bearer|psk|salt)s?"
    r"(?![a-z])(?![_-]?(?:ids?|name|file|path|type)\b)[\w-]*+"
    r"""(?:[^\w\n\0/.(]++[a-z]{1,12}+){0,4}?[^\w\n\0/.(]*+(?:\n\s*+(?:\d+\t *)?)?"""
    rf"|(?:{'|'.join(FOREIGN_NAMES)})[^\n\0]{{0,16}})\Z"
)
_IS_CODE = re.compile(r"\(|\.[a-z_]| ?=[^=]")


class ShapeFinder:
    def __init__(self) -> None:
        self._ordinary: set[bytes] = set()
        """Lines and chunks that were found to hold nothing. Most of a text is these, and is passed over."""
        self._remembered = 0

    def verdicts(self, text: str) -> Iterator[tuple[str, Verdict]]:
        plain = _ESCAPE.sub(
            lambda escape: " " * len(escape[0]), text if text.isascii() else _NOT_ASCII.sub(" ", text)
        )
        spaced = plain.encode().translate(_AS_CHUNKS)
        if self._remembered > _MOST_BYTES_REMEMBERED:
            self._ordinary, self._remembered = set(), 0
        lines = set(spaced.split(b"\n")) - self._ordinary
        unread = b" ".join(lines)
        new = set(unread.split()) - self._ordinary
        suspects = {
            chunk: found
            for chunk in new
            if len(chunk) >= 7 and _MAY_BE_RANDOM.search(chunk) and (found := _suspects(chunk.decode()))
        }
        self._ordinary |= new.difference(suspects) if suspects else new | lines
        self._remembered += len(unread)
        for chunk in _CHUNK.finditer(spaced) if suspects else ():
            for suspect in suspects.get(chunk[0], ()):
                yield suspect.value, _in_its_place(text, chunk.start() + suspect.start, suspect)


def suspects_in(text: str) -> list[str]:
    """The strings that look generated, wherever they stand."""
    return [value for value, _ in ShapeFinder().verdicts(text)]


def is_hex(value: str) -> bool:
    return _HEX.fullmatch(value) is not None


def _suspects(chunk: str) -> list[_Suspect]:
    """A chunk is what stands between spaces or quotes. The widest reading of it that looks random wins."""
    found = [
        _Suspect(key.start(), key[0], Verdict.PROVIDER_KEY) for key in PROVIDER_KEY_PATTERN.finditer(chunk)
    ]
    chunk = _URL_ESCAPE.sub("   ", _without(chunk, found))
    found += [
        _Suspect(run.start(), run[0], Verdict.GENERATED)
        for run in _BASE64.finditer(chunk)
        if _is_base64(run[0])
    ]
    start = name.end() if (name := _NAME_BEFORE.match(chunk)) else 0
    if not found and _is_password_with_symbols(whole := chunk[start:].rstrip(",.;:)]}")):
        return [_Suspect(start, whole, Verdict.GENERATED)]
    for word in _WORD.finditer(_without(chunk, found)):
        if len(word[0]) >= 7:
            found += [each._replace(start=word.start() + each.start) for each in _in_word(word[0])]
    return found


def _without(chunk: str, found: list[_Suspect]) -> str:
    pieces, done = [], 0
    for start, value, _ in sorted(found):
        pieces += [chunk[done:start], " " * len(value)]
        done = start + len(value)
    return "".join([*pieces, chunk[done:]])


def _is_base64(run: str) -> bool:
    """Whether a run with slashes is base64. A path has words between its slashes."""
    if "/" not in run or not _ALL_CLASSES.match(run) or _HEX_INSIDE.search(run):
        return False
    steps = run.split("/", 8)[:8]
    has_word = any(len(step) >= 4 and step.islower() and not randomness(step) for step in steps)
    return randomness(run) > min(len(run), 200) * (2 if has_word else 1.4)


def _is_password_with_symbols(text: str) -> bool:
    if not 10 <= len(text) <= 128 or not (symbols := set(text) & _RARE_SYMBOLS) or _RANGE.search(text):
        return False
    bits = randomness(text)
    if _CODE.search(text) or bits < 8:
        return len(symbols) >= 5 and bits >= 20 and "://" not in text
    return bits + 5 * len(symbols) + 6 * bool(_ALL_CLASSES.match(text)) >= max(33, 1.4 * len(text))


@lru_cache(1 << 14)
def _in_word(word: str) -> list[_Suspect]:
    if _CHOSEN_PASSWORD.fullmatch(word):
        return [_Suspect(0, word, Verdict.GENERATED)]
    if hexes := [_Suspect(each.start(), each[0], Verdict.GENERATED) for each in _HEX_INSIDE.finditer(word)]:
        rest = (
            _in_word(other) if len(other := max(_without(word, hexes).split() or [""], key=len)) >= 16 else []
        )
        if not rest:
            return [each for each in hexes if len(set(each.value)) > 7 and not each.value.isdigit()]
        return [_Suspect(0, word, Verdict.GENERATED)]
    value = word.strip(_EDGES)
    verdict = _by_shape(value)
    return [_Suspect(word.index(value), value, verdict)] if verdict else []


def _by_shape(value: str) -> Verdict | None:
    if _WORD_AND_NUMBER.fullmatch(value):
        return None if TECHNICAL_TERM.match(value) else Verdict.DOUBTFUL
    if len(value) < 8 or value.isdigit() or len(set(value)) < 5 or (len(value) < 24 and _RANGE.search(value)):
        return None
    if is_hex(value):
        return None if value.isalpha() or value.startswith("0x") else Verdict.DOUBTFUL
    bits, length = randomness(value), min(len(value), 200)
    if (digits := _LONG_HEX.search(value)) and len(set(digits[0])) > 10:
        return Verdict.GENERATED
    if not _LICENCE_KEY.fullmatch(value):
        bits -= 6 * max(len(re.split("[_-]+", value[:200])) - 2, 0)  # as in `V4L2_ASPECT_16x9`
    if _ALL_CLASSES.match(value):
        # Passwords are made to have a character of each class, and identifiers seldom do.
        bits += (
            16
            if _SYMBOL_INSIDE.search(value) and len(value) >= 10
            else 14
            if _NUMBERED.fullmatch(value)
            else 2
        )
    elif not re.search(r"[A-Za-z0-9]{14}", value) and not _LICENCE_KEY.fullmatch(value):
        bits = min(bits, 23)  # the short random part of a temporary folder's name, or a container's
    if bits >= max(24, 0.8 * length) or (bits >= 18 and _NUMBERED.fullmatch(value) and bits >= length):
        return Verdict.GENERATED
    is_identifier = "_" in value and (value.islower() or value.isupper())
    return Verdict.DOUBTFUL if bits >= max(12, 0.6 * length) and not is_identifier else None


def _in_its_place(text: str, start: int, suspect: _Suspect) -> Verdict:
    value, verdict = suspect.value, suspect.verdict
    if verdict is Verdict.PROVIDER_KEY:
        return verdict
    before, end = text[max(start - _REACH, 0) : start].lower(), start + len(value)
    if _BEFORE_A_HASH.search(before[-30:]) or _PUBLIC_ID.match(value):
        return Verdict.HARMLESS
    if is_hex(value) and _is_listed(text, before, end):
        return Verdict.HARMLESS
    is_code = _IS_CODE.match(text, end) or before.endswith(".")
    if _AFTER_A_NAME.search(before) and not (is_code and verdict is Verdict.DOUBTFUL):
        return Verdict.NAMED
    if _FILE_SUFFIX.match(text, end) or _ALPHABET.search(value):
        return Verdict.HARMLESS
    if _UUID.fullmatch(value):
        if "https://" in before.rpartition(" ")[2] and before.endswith("/"):
            return Verdict.DOUBTFUL  # of a resource, or the key of a webhook
        is_id = (
            _BEFORE_A_UUID.search(before[-30:]) or _BEFORE_HEX.search(before) or _is_listed(text, before, end)
        )
    elif is_hex(value):
        is_id = len(value) <= 16 or bool(_BEFORE_HEX.search(before))
    else:
        is_id = len(value) < 20 and text.startswith("(", end)
    return Verdict.HARMLESS if is_id else verdict


def _is_listed(text: str, before: str, end: int) -> bool:
    """Whether it is first on its line with more after it, as `sha256sum` and `git log` list hashes."""
    return bool(_STARTS_LINE.search(before) and _AFTER_A_LISTED_HASH.match(text, end, end + _REACH))
