"""Passwords that are known by their place: in a URL, a header, a command or a call that logs in.

These rules matter for passwords that people choose. A generated one is found by its shape.
"""

import re
from collections.abc import Callable, Iterator
from functools import partial
from urllib.parse import unquote

from vis.features.masking.secrets.found import (
    ASSIGNMENT,
    HEADER,
    REACH,
    URL_PASSWORD,
    Secret,
    is_placeholder,
    secret_after,
)

_ARGUMENT = r"""(?:"([^"\n]+)"|'([^'\n]+)'|([^\s"'`\\-][^\s"'`]*))"""
_QUOTED = r"""["']([^"'\n]+)["']"""
_WORDS = r"""[\w-]*+(?:\s(?:"[^"\n]*+"|'[^'\n]*+'|\\\r?\n|[^\n|;&"']){0,300}?)?\s"""
"""The rest of a program's name, and any further words of the same command."""
_PASSWORD_OPTIONS = {
    "mysql mariadb": "-p",
    "sshpass mongo": "-p ?",
    "sqlcmd mosquitto_ ipmitool unzip": "-P ?",
    "ldap add-generic-password": "-w ",
    "redis-cli": "-a ",
    "keytool jarsigner": r"-\w*(?:store|key)pass ",
    "htpasswd": r"-\w*b\w* \S+ \S+ ",
}
"""By program, what stands before its password."""
_Reader = Callable[[str, re.Match[str]], Iterator[Secret]]
_REACH_BACK = 100
_READS_A_PASSWORD = r"(?:[^\n|;&]*--(?:password-stdin|with-token)|sudo -S)"


class MaskRule:
    """A pattern that starts at one of some lower-case keywords, or stands near one if it `looks_back`."""

    def __init__(self, keywords: str, pattern: str, read: _Reader, *, looks_back: bool = False) -> None:
        self.keywords = keywords.split()
        self._pattern = re.compile(pattern)
        self._read = read
        self._looks_back = looks_back

    def secrets_at(self, text: str, place: int) -> Iterator[Secret]:
        if self._looks_back:
            match = self._pattern.search(text, max(place - _REACH_BACK, 0), place + _REACH_BACK)
        else:
            match = self._pattern.match(text, place, place + REACH)
        return self._read(text, match) if match else iter(())


def _last_group(match: re.Match[str]) -> int:
    return max((number for number, group in enumerate(match.groups(), 1) if group), default=0)


def _literal(kind: str, text: str, match: re.Match[str]) -> Iterator[Secret]:
    """The last group is the secret."""
    group = _last_group(match)
    if is_placeholder(value := match[group]):
        return
    lead = text[match.start() : match.start(group)]
    yield secret_after(kind, lead, value)
    if lead[-1:].isalnum():  # in `-pword`, it is no word of its own
        yield Secret(kind, value, lead[-2:])
    if unquote(value) != value:
        yield Secret(kind, unquote(value), part_of=value)


def _authorization(text: str, match: re.Match[str]) -> Iterator[Secret]:
    value = match[_last_group(match)].rstrip(".")
    is_word = re.fullmatch(
        r"[A-Za-z][a-z]{0,15}|(?:[A-Z][a-z]{2,}){2,4}|[A-Za-z]+(?:[_.][A-Za-z]+){1,2}", value
    )
    is_call = "(" in value and not re.search(r"\)\w", value)
    is_header = match[0].lower().startswith("authorization") and (
        match[1] or text.endswith(("-H '", '-H "'), 0, match.start())
    )
    if not (is_placeholder(value) or is_call or (is_word and not is_header)):
        yield secret_after(HEADER, match[0].rpartition(value)[0], value)


def _cookies(text: str, match: re.Match[str]) -> Iterator[Secret]:
    for lead, value in re.findall(r"(?<![^\s;])([^\s;=]++=)([^\s;]+)", match[1]):
        is_attribute = lead.lower() in ("path=", "domain=", "expires=", "max-age=", "samesite=")
        if not is_attribute and not is_placeholder(value):
            yield secret_after(HEADER, lead, value, shortest=8)


def _option(text: str, match: re.Match[str]) -> Iterator[Secret]:
    """In `docker run --name mongo -p 27017:27017`, the option is another program's."""
    if not re.fullmatch(r"[\d.:]+:\d+", match[_last_group(match)]):
        yield from _literal(ASSIGNMENT, text, match)


_url_password, _password = partial(_literal, URL_PASSWORD), partial(_literal, ASSIGNMENT)
RULES = [
    MaskRule("://", r"""://[^\s:/"'<>\[]*+:([^\s/"`]+)@""", _url_password),
    MaskRule(
        "://", r"""://[^\s:/"'<>\[]*+:(\d*+[^\s\d/@"'`][^\s@"'`/]*+/[^\s@"'`]*+)@[\w.-]""", _url_password
    ),
    MaskRule("://", r"""://[^\s:/"'<>\[]*+:(\d*+[^\s\d/@"'`\[][^\s/@"'`\[]*+)\[\.\.\.""", _url_password),
    MaskRule("://", r"://([\w-]{20,}+)(?::[\w-]*+)?@", _url_password),
    MaskRule("@tcp( @unix(", r"""(?<=\w):([^\s"'`:]+)@(?:tcp|unix)\(""", _url_password, looks_back=True),
    MaskRule(
        "curl",
        rf"""\bcurl{_WORDS}(?:-[a-zA-Z]*[uU] ?|--(?:proxy-)?user[ =])"""
        r"""(?:"[^\s:"]*+:([^"\n]++)"|'[^\s:']*+:([^'\n]++)'|[^\s:"']*+:([^\s"']+))""",
        _url_password,
    ),
    MaskRule(
        "authorization",
        r"""(?i)authorization["'\]]*+[ \t]*+(?:[:=]|, *+["'][A-Z][a-z]+ )[ \t]*+"""
        r"""["'`]?([a-z-]++ ++)?([^\s"'`\\<\[{,;]{4,})""",
        _authorization,
    ),
    MaskRule("bearer basic", r"\b(?:[Bb]earer|Basic) +([\w.~+/=|-]{8,})", _authorization),
    MaskRule("cookie", r"""(?i)\bcookie["']?:[ \t]*["']?([^\n"'\\]+)""", _cookies),
    MaskRule("curl", rf"""\bcurl{_WORDS}(?:-b|--cookie) ["']?([^\n"']+)""", _cookies),
    *(
        MaskRule(programs, rf"\b[a-z]{_WORDS}{option}{_ARGUMENT}", _option)
        for programs, option in _PASSWORD_OPTIONS.items()
    ),
    MaskRule("login", rf"(?<= )login{_WORDS}-p ?{_ARGUMENT}", _option),
    MaskRule("secret", rf"(?<=gh )secret set{_WORDS}(?:-b|--body)[ =]{_ARGUMENT}", _password),
    MaskRule("--from-literal", rf"--from-literal[= ][\w.-]++={_ARGUMENT}", _password),
    MaskRule("pass", rf"(?<= )pass:{_ARGUMENT}", _password),
    MaskRule(
        "echo printf",
        rf"\b(?:echo(?: -n)?|printf(?: '?%s'?)?) {_ARGUMENT} *+\| *+{_READS_A_PASSWORD}",
        _password,
    ),
    MaskRule("echo", r"""\becho ["']?\w++:([^\s"']++)["']? *+\| *+(?:sudo )?chpasswd""", _password),
    MaskRule("requirepass masterauth", rf"(?<![^\n\t+-])(?:requirepass|masterauth) {_ARGUMENT}", _password),
    MaskRule("securestring", rf"(?<=ConvertTo-)SecureString(?: -String)? {_ARGUMENT}", _password),
    MaskRule("identified", r"(?i)\bidentified (?:with \w+ )?by '([^'\n]+)'", _password),
    MaskRule(
        "login user cred account 账号",
        r"(?i)(?:login|user(?:name)?|cred(?:ential)?s|account|账号)(?: is| are| as)?[:： ]++[\w.@-]{1,40}+ / "
        r"((?=[a-z]{3})[a-z]++\d[\w!@#$%^&*-]*+)",
        _password,
    ),
    MaskRule("login", r"\blogin \S++\s++password (\S+)", _password),
    MaskRule(
        "auth login", rf"""(?i)(?:auth *+[=(] *+\(?|\blogin\()["'][^"'\n]*+["'], *+{_QUOTED}\)""", _password
    ),
    MaskRule("jwt.", rf"jwt\.(?:sign|verify|encode|decode)\((?:\w+|\{{[^{{}}\n]*\}}), *{_QUOTED}", _password),
]
