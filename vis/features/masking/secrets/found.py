"""A found secret, and the tests that decide whether it is masked everywhere or only after its name."""

import re
from base64 import b64decode
from collections.abc import Iterator
from typing import NamedTuple

from vis.features.masking.secrets.randomness import randomness

PROVIDER_KEY = "provider_key"
GENERATED = "generated"
CHOSEN = "chosen"
DOUBTFUL = "doubtful"
PRIVATE_KEY = "private_key"
URL_PASSWORD = "url_password"
HEADER = "header"
ASSIGNMENT = "assignment"
SECRET_FILE = "secret_file"
USER_NAME = "user_name"
REACH = 1024
"""How far a pattern reads from its keyword. This keeps the time linear, although patterns can backtrack."""

FOREIGN_NAMES = (
    *("密码", "密碼", "口令", "密钥", "秘钥", "私钥", "令牌", "授权码", "パスワード", "비밀번호", "пароль"),
    *("passwort", "kennwort", "contraseña", "senha", "mot de passe", "wachtwoord"),
)
ORDINARY_WORDS = frozenset(
    """
    true false null none nil undefined yes no on off enabled disabled required optional default empty unset
    debug info warn warning error development production staging testing test local localhost 127.0.0.1
    0.0.0.0 utf-8 main master user admin root password passwd pass secret token key bearer basic string
    """.split()  # noqa: SIM905
)
TECHNICAL_TERM = re.compile(
    r"(?i)(?:sha|md|base|utf|u?int|float|complex|decimal|argon|pbkdf|aes|curve|poly|oauth|latin|python|pkcs|rfc"
    r"|win|windows|ipv|issue|error)-?\d"
)
_PLACEHOLDER = re.compile(
    r"\$[A-Z_]+\d?|\$[a-z_]+|\$\d|\$\{[^}]*\}?|\$\(.*|\{\{.*|#?\{[\w.\[\]'\"()]*\}|%\w+%|%(?:\(\w+\))?s"
    r"|<[A-Za-z _-]+>|\[(?:masked|REDACTED|redacted).*|[\W_xX]*"
    r"|(?:(?:\$?\{[\w.()]*\}|%s)[:/ .-]?)+"
)
_ONE_WORD = re.compile(r"[A-Z]?[a-z]{1,12}|[A-Z]{1,12}")
_PLAIN_SETTING = re.compile(r"[./]{0,2}[A-Za-z]{1,16}(?:[_./ -][A-Za-z]{1,16})?(?:[_.-]?\d{1,2})?|[\d.]{1,6}")


class Secret(NamedTuple):
    kind: str
    value: str
    lead: str = ""
    """If set, the value is too ordinary to be masked except straight after this text."""
    part_of: str = ""
    """The whole secret, if this is one line or another form of it."""


def is_placeholder(value: str) -> bool:
    """Whether it only stands for a secret: `$TOKEN`, `<your key>`, `****`."""
    return _PLACEHOLDER.fullmatch(value) is not None


def looks_random(value: str) -> bool:
    return len(value) >= 16 and " " not in value and randomness(value) >= max(12, min(len(value), 200) / 2)


def is_word(value: str) -> bool:
    return _ONE_WORD.fullmatch(value) is not None and randomness(value) < 8


def is_plain_setting(value: str) -> bool:
    """Whether it is a value such as `requests`, `order_events` or `8080`."""
    return _PLAIN_SETTING.fullmatch(value) is not None and randomness(value) < 8


def decoded(secret: Secret) -> Iterator[Secret]:
    """The decoded forms of a base64 secret: its text, and the password if that is `user:password`."""
    try:
        text = b64decode(secret.value, validate=True).decode("ascii").strip()
    except ValueError:
        return
    for value in (text, text.partition(":")[2]) if len(text) >= 6 and text.isprintable() else ():
        yield nameless(secret.kind, ":", value)._replace(part_of=secret.part_of or secret.value)


def secret_after(kind: str, lead: str, value: str, *, shortest: int = 4) -> Secret:
    """A secret that follows `lead`. A word such as `postgres` is masked only there, to spare other text."""
    return Secret(kind, value, lead) if is_word(value) else nameless(kind, lead, value, shortest=shortest)


def nameless(kind: str, lead: str, value: str, *, shortest: int = 4) -> Secret:
    """A secret with no name before it. It is masked everywhere, unless it is a very common word."""
    is_common = len(value) < shortest or value.lower() in ORDINARY_WORDS
    return Secret(kind, value, lead if is_common else "")
