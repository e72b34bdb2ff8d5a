"""Values that are secret by their name: `DB_PASSWORD=…`, `"apiKey": "…"`, `--token …`."""

import re
from collections.abc import Iterator
from enum import IntEnum
from functools import lru_cache

from vis.features.masking.secrets.found import (
    ASSIGNMENT,
    FOREIGN_NAMES,
    ORDINARY_WORDS,
    Secret,
    is_placeholder,
    looks_random,
    secret_after,
)

_WORDS = re.compile(r"[A-Z]+(?![a-z])|[A-Z]?[a-z]+")
_SECRET_NAME = re.compile(
    r"(?:secrets?|passw(?:or)?ds?|pwd|token|pass_?phrase|pass_?code|credentials?|api_?keys|api_hash|mnemonic|psk"
    r"|(?:api|auth|service|account|db|database|priv|private|client|access|secret|signing|encryption|master"
    r"|license|session|app|admin|deploy|subscription)_?key"
    r"|(?:^|_)(?:(?:db|ssh|smtp|mail|ftp|admin|root|user|store|require)?pass|pw))(?:_|$)"
)
_DOUBTFUL_NAME = re.compile(r"(?:^|_)(?:keys?|auth|authorization|salt|dsn|cookie|pat|creds|tokens?)(?:_|$)")
_ABOUT_A_SECRET = frozenset(
    """
    url uri endpoint path file dir name names id ids type kind field label header prefix pattern regex re
    count counting length len size limit budget usage min max ms seconds minutes days ttl at time expiry
    expires env var error message hint prompt policy required enabled mode method input index
    """.split()  # noqa: SIM905
)
_QUOTED = re.compile(
    r"""[rbuf]?(?:(\"{3}|'{3})\s{0,80}+(.{1,1024}?)\1|(["'`])((?:\\.|(?!\3)[^\\\n]){0,1024}+)\3)""", re.S
)
_BARE = re.compile(r"""["'`]?([^\s\u3000-\u303f\uff00-\uffef]{1,256})""")
_BARE_END = re.compile(r"""[;&,][\w-]++=|&&|</|["'`](?:[,;:)\]}.>]|$)|[,;.)\]}\\]{1,8}$""")
_CODE = re.compile(
    r"[A-Za-z_][\w.:]*(?:\$\d+)?(?:\((?:$|[\w\"'(\[{*).])|\[+(?:[\w\"'.:-]+(?:[\]\[]|$)|$)|<[\w,|\[\]]+>?$)"
    r"|\([A-Za-z_.]+(?:\(|\)?$)|[A-Z_]+\.[a-z_]+$"
    r"|(?:self|this|process|os|env|settings|config|args|req|request|options)\.[\w.?!]+$"
    r"|[a-z_]+(?:[A-Z][a-z]+)*(?:\??\.[A-Za-z_]+)+$|[(\[{|>=&*!]$|[(\[{][\"'({\[]|\(?\w*\)?=>"
)
_NEVER_CODE = re.compile(r"[)\]]\w|\w[#@^]")
_ENDS = re.compile(r"""\Z|["'`\u3000-\u303f\uff00-\uffef]""")
_NO_VALUE = re.compile(r"=|<[A-Za-z _-]+>")
KEYWORDS = frozenset(
    """
    str string int integer number bool boolean bytes any object dict list optional secretstr text varchar
    true false null none nil undefined await new async function lambda not required yes no
    """.split()  # noqa: SIM905
)
_SAID_OF_A_PASSWORD = re.compile(
    r"\w*(?:ed|ing|ble|ly|ive|ent|ory|ary|less|ous|al)|(?:in)?(?:correct|valid|secure)|(?:un)?(?:known|safe)"
    r"|strong|secret|hidden|random|public|private|plaintext|stolen|broken|given|shown|written|enough|longer"
    r"|shorter|simple|unique|unset|stale|there|below|above|elsewhere|forgotten|chosen"
)
_LIST = re.compile(r"""\[(?:\s*(?:"[^"\n]*"|'[^'\n]*'),?){1,100}\s*\]""")
_PLURAL = re.compile(r"(?:key|token|secret|password)s\Z", re.I)
_DECLARES = re.compile(r"(?:\b(?:const|let|var|return)|\w,) \Z")
_SOURCE_FILE = re.compile(
    r"\.(?:py|[cm]?[jt]sx?|go|rs|rb|java|kt|c|h|cpp|cs|php|swift|md|txt|html|json|ya?ml)$"
)
"""`token.py:8:` is a search hit."""
_TYPE = re.compile(r"(?:[A-Z][a-z]+){2,}[,;)]")
_IDENTIFIER = re.compile(r"[A-Za-z_]+")
_REST_OF_LINE = re.compile(r"[^\r\n]{0,512}")
_STARTS_LINE = re.compile(r"(?:^|\n)(?: *\d+\t)?[ \t+-]*(?:export )?\Z")


class Secrecy(IntEnum):
    NONE = 0
    DOUBTFUL = 1
    """`CACHE_KEY` and `STRIPE_KEY` differ only in their values."""
    SURE = 2


@lru_cache(4096)
def secrecy(name: str) -> Secrecy:
    words = [word.lower() for word in _WORDS.findall(name[-100:])]
    snake = "_".join(words)
    if name.lower().endswith(FOREIGN_NAMES):
        return Secrecy.SURE
    if name == "OLDPWD" or not words or "public" in words:
        return Secrecy.NONE
    if words[-1] in _ABOUT_A_SECRET and words[-2:] != ["secret", "id"]:
        return Secrecy.NONE
    if _SECRET_NAME.search(snake if name.isupper() else snake.replace("token_", "_")):
        return Secrecy.SURE
    return Secrecy.DOUBTFUL if _DOUBTFUL_NAME.search(snake) else Secrecy.NONE


def is_secret_pair(name: str, value: str) -> bool:
    """Whether this name makes this literal value a secret."""
    level = secrecy(name)
    if level is Secrecy.DOUBTFUL:
        is_setting = name.endswith("_KEY") or (
            name.endswith(("_AUTH", "_SALT", "_PAT")) and re.fullmatch(r"[\w+/=:!@#&-]+", value)
        )
        return bool(is_setting and re.fullmatch(r"\S{12,}|(?=\D*\d)\S{6,}", value)) and not is_placeholder(
            value
        )
    if name == "PWD" and re.match(r"/|[A-Z]:", value):
        return False
    return level is Secrecy.SURE and not is_placeholder(value)


def may_be_a_password(word: str) -> bool:
    """Whether a plain word may be a password, unlike the last in `the password is incorrect`."""
    word = word.lower()
    is_prose = word in KEYWORDS or word in ORDINARY_WORDS or _SAID_OF_A_PASSWORD.fullmatch(word)
    return len(word) >= 6 and word.isalpha() and not is_prose


def reads_as_code(word: str) -> bool:
    return bool(_CODE.match(word.rstrip(",;:)"))) and not _NEVER_CODE.search(word)


def starts_line(text: str, start: int) -> bool:
    return _STARTS_LINE.search(text[max(start - 40, 0) : start]) is not None


def is_secret_number(name: str, value: object) -> bool:
    return type(value) is int and value > 999 and secrecy(name) is Secrecy.SURE


def assigned(text: str, name: str, start: int, end: int) -> Iterator[Secret]:
    """The value at `end`, which the text from `start` on gives to `name`."""
    if not secrecy(name) or _SOURCE_FILE.search(name):
        return
    if quoted := _QUOTED.match(text, end):
        group = 2 if quoted[1] else 4
        if is_secret_pair(name, quoted[group].strip()):
            yield secret_after(ASSIGNMENT, text[start : quoted.start(group)], quoted[group])
    elif (listed := _LIST.match(text, end, end + 2048)) and _PLURAL.search(name):
        for item in _QUOTED.finditer(listed[0]):
            if item[4] and is_secret_pair(name, item[4]) and not re.fullmatch(r"[A-Z_]+", item[4]):
                yield secret_after(ASSIGNMENT, text[start : end + item.start(4)], item[4])
    elif bare := _BARE.match(text, end):
        yield from _unquoted(text, name, start, bare)


def _unquoted(text: str, name: str, start: int, bare: re.Match[str]) -> Iterator[Secret]:
    """Read an unquoted value. It is a literal in settings and shell words, and an expression in code."""
    lead, before = text[start : bare.start(1)], text[max(start - 40, 0) : start]
    word = bare[1].partition("[...")[0]
    value = _BARE_END.split(re.split("[&#]", word)[0] if before.endswith(("?", "&")) else word, 1)[0]
    rest = _rest_of_line(text, bare.start(1))
    is_set_key = lead == f"{name}=" and name.endswith("_KEY") and may_be_a_password(value)
    if not (is_set_key or is_secret_pair(name, value)):
        return
    if value.lower().rstrip("):`") in KEYWORDS or _NO_VALUE.match(rest):
        return
    is_setting = lead.startswith("-") or word != bare[1] or (name.isupper() and lead == f"{name}=")
    if reads_as_code(word) and not (is_setting and word[-1] not in ",)]"):
        return
    if _TYPE.fullmatch(word) and lead == f"{name}: ":
        return
    is_password = "pass" in name.lower() or name.lower().endswith("mnemonic")
    is_statement = " = " in lead and (name.startswith(("self.", "this.")) or _DECLARES.search(before))
    if is_statement and _IDENTIFIER.fullmatch(value) and not looks_random(value):
        return
    if value.isdigit() and len(value) < 4 and not name.lower().endswith(("password", "_pass")):
        return
    is_whole_line = starts_line(text, start) and not rest.endswith((",", ";", ")", "{", ":"))
    if (
        is_whole_line
        and is_password
        and rest != value
        and "=" not in rest
        and not rest.startswith(f"{name} or ")
    ):
        yield Secret(ASSIGNMENT, rest, lead if is_setting else "", part_of=value)
    if is_setting or not _IDENTIFIER.fullmatch(value) or looks_random(value):
        yield secret_after(ASSIGNMENT, lead, value, shortest=8 if value.isdigit() and not is_password else 4)
    elif value.lower() not in name.lower():
        ends_there = _ENDS.match(rest, len(value)) is not None or (
            lead == f"{name}=" and word[-1] not in ",)"
        )
        is_variable = bool(secrecy(value)) and (" = " in lead or not ends_there) and not name.isupper()
        is_in_prose = is_password and ":" in lead and value.islower() and may_be_a_password(value)
        is_indented_code = " = " in lead and before.endswith("    ") and not is_password
        if (ends_there or is_in_prose) and not is_variable and not is_indented_code:
            yield secret_after(ASSIGNMENT, lead, value, shortest=4 if is_password else 8)
        elif ends_there or (not is_variable and (len(value) >= 12 or (is_password and word != value))):
            yield Secret(ASSIGNMENT, value, lead)  # it may as well be code, so nothing else is masked for it


def _rest_of_line(text: str, start: int) -> str:
    found = _REST_OF_LINE.match(text, start)
    return found[0].partition(" #")[0].rstrip() if found else ""
