"""A secret that was found, and how far its value can be trusted to mean the same elsewhere."""

import re
from base64 import b64decode
from collections.abc import Iterator
from typing import NamedTuple

PROVIDER_KEY = "provider_key"
PRIVATE_KEY = "private_key"
URL_PASSWORD = "url_password"
HEADER = "header"
ASSIGNMENT = "assignment"
SECRET_FILE = "secret_file"
USER_NAME = "user_name"

ORDINARY_WORDS = frozenset(
    """
    true false null none nil undefined yes no on off enabled disabled required optional default empty unset
    debug info warn warning error development production staging testing test local localhost 127.0.0.1
    0.0.0.0 utf-8 main master user admin root password passwd pass secret token key bearer basic string
    """.split()  # noqa: SIM905
)
_PLACEHOLDER = re.compile(
    r"\$[A-Z_]+\d?|\$[a-z_]+|\$\d|\$\{[^}]*\}?|\$\(.*|\{\{.*|#?\{[\w.\[\]'\"()]*\}|%\w+%|%(?:\(\w+\))?s"
    r"|<[A-Za-z _-]+>|\[(?:masked|REDACTED|redacted).*|[\W_xX]*"
    r"|(?:(?:\$?\{[\w.()]*\}|%s)[:/ .-]?)+"
)
_RANDOM = re.compile(r"(?=\D*\d)(?=[^A-Za-z]*[A-Za-z])|(?:.*?[a-z][A-Z]){4}")


class Secret(NamedTuple):
    kind: str
    value: str
    lead: str = ""
    """If set, the value is too ordinary to be masked except straight after this text."""
    part_of: str = ""
    """The secret that it is a line or another form of."""


def is_placeholder(value: str) -> bool:
    """Whether it only stands for a secret: `$TOKEN`, `<your key>`, `****`."""
    return _PLACEHOLDER.fullmatch(value) is not None


def looks_random(value: str) -> bool:
    return len(value) >= 16 and " " not in value and _RANDOM.match(value[:200]) is not None


def decoded(secret: Secret) -> Iterator[Secret]:
    """What a value in base64 stands for, as in a Kubernetes secret, and the password of a `user:password`."""
    try:
        text = b64decode(secret.value, validate=True).decode("ascii").strip()
    except ValueError:
        return
    for value in (text, text.partition(":")[2]) if len(text) >= 6 and text.isprintable() else ():
        yield secret_after(secret.kind, ":", value)._replace(part_of=secret.part_of or secret.value)


def secret_after(kind: str, lead: str, value: str, *, shortest: int = 4) -> Secret:
    """Masking `true` or `80` wherever it stands would hide nothing and ruin the text."""
    is_ordinary = len(value) < shortest or value.lower() in ORDINARY_WORDS
    return Secret(kind, value, lead if is_ordinary else "")
