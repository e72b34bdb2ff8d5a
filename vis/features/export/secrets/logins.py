"""Passwords that are known by their place: in a URL, a header, a command or a call that logs in."""

import re
from collections.abc import Iterator
from functools import partial
from typing import Any

from vis.features.export.secrets.found import (
    ASSIGNMENT,
    HEADER,
    URL_PASSWORD,
    Secret,
    is_placeholder,
    secret_after,
)
from vis.features.export.secrets.rules import Rule, last_group, literal

_ARGUMENT = r"""(?:"([^"\n]+)"|'([^'\n]+)'|([^\s"'`\\-][^\s"'`]*))"""
_QUOTED = r"""["']([^"'\n]+)["']"""
_WORDS = r"""(?:\s(?:"[^"\n]*"|'[^'\n]*'|\\\r?\n|[^\n|;&])*?)?"""
"""Any further words of the same command."""
_PASSWORD_OPTIONS = {
    r"mysql\w*|mariadb[\w-]*": "-p",
    r"sshpass|(?:docker|podman|az|oc|cf|registry) login|mongo(?:sh|dump|restore|import|export)?": "-p ?",
    r"sqlcmd|bcp|mosquitto_[ps]ub": "-P ?",
    r"ldap(?:search|add|modify|delete|whoami)|add-generic-password": "-w ",
    r"redis-cli": "-a ",
    r"keytool|jarsigner": r"-\w*(?:store|key)pass ",
    r"openssl": r"-pass\w* pass:",
    r"gh secret set": "(?:-b|--body)[ =]",
    r"create secret": r"--from-literal[= ][\w.-]+=",
    r"htpasswd": r"-\w*b\w* \S+ \S+ ",
}
"""By program, what stands before its password."""
_READS_A_PASSWORD = r"(?:[^\n|;&]*--(?:password-stdin|with-token)|sudo -S)"


def _authorization(text: str, match: Any) -> Iterator[Secret]:
    value = match[last_group(match)].rstrip(".")
    is_word = re.fullmatch(r"[A-Za-z][a-z]{0,15}|[A-Za-z]+(?:[_.][A-Za-z]+){1,2}", value)
    is_call = "(" in value and not re.search(r"\)\w", value)
    is_header = match[0].lower().startswith("authorization") and (
        match[1] or text.endswith(("-H '", '-H "'), 0, match.start())
    )
    if not (is_placeholder(value) or is_call or (is_word and not is_header)):
        yield secret_after(HEADER, match[0].rpartition(value)[0], value)


def _cookies(text: str, match: Any) -> Iterator[Secret]:
    for lead, value in re.findall(r"(?<![^\s;])([^\s;=]+=)([^\s;]+)", match[1]):
        is_attribute = lead.lower() in ("path=", "domain=", "expires=", "max-age=", "samesite=")
        if not is_attribute and not is_placeholder(value):
            yield secret_after(HEADER, lead, value, shortest=8)


def _option(text: str, match: Any) -> Iterator[Secret]:
    """In `docker run --name mongo -p 27017:27017`, the option is another program's."""
    if not re.fullmatch(r"[\d.:]+:\d+", match[last_group(match)]):
        yield from literal(ASSIGNMENT, text, match)


_url_password, _password = partial(literal, URL_PASSWORD), partial(literal, ASSIGNMENT)
RULES: list[Rule] = [
    (r"""://[^\s:/"'<>\[]*:([^\s/"`]+)@""", _url_password),
    (r"""://[^\s:/"'<>\[]*:(\d*[^\s\d/@"'`][^\s@"'`]*/[^\s@"'`]*)@[\w.-]""", _url_password),
    (r"""://[^\s:/"'<>\[]*:(\d*[^\s\d/@"'`\[][^\s/@"'`\[]*)\[\.\.\.""", _url_password),
    (r"https?://([\w-]{20,})(?::[\w-]*)?@", _url_password),
    (r"""\w:([^\s"'`]+)@(?:tcp|unix)\(""", _url_password),
    (
        rf"""\b(?:curl{_WORDS}\s(?:-[a-zA-Z]*[uU] ?|--(?:proxy-)?user[ =])|https?{_WORDS}\s(?:-a|--auth) )"""
        r"""(?:"[^\s:"]*:([^"\n]+)"|'[^\s:']*:([^'\n]+)'|[^\s:"']*:([^\s"']+)|["']?([^\s:"']{8,}):)""",
        _url_password,
    ),
    (
        r"""(?i)authorization["'\]]*[ \t]*(?:[:=]|, *["'][A-Z][a-z]+ )[ \t]*"""
        r"""["'`]?([a-z-]+ +)?([^\s"'`\\<\[{,;]{4,})""",
        _authorization,
    ),
    (r"\b(?:[Bb]earer|Basic) +([\w.~+/=|-]{8,})", _authorization),
    (r"""(?i)\bcookie["']?:[ \t]*["']?([^\n"'\\]+)""", _cookies),
    (rf"""\bcurl{_WORDS}\s(?:-b|--cookie) ["']?([^\n"']+)""", _cookies),
    *(
        (rf"\b(?:{program}){_WORDS}\s{option}{_ARGUMENT}", _option)
        for program, option in _PASSWORD_OPTIONS.items()
    ),
    (rf"\b(?:echo(?: -n)?|printf(?: '?%s'?)?) {_ARGUMENT} *\| *{_READS_A_PASSWORD}", _password),
    (r"""\becho ["']?\w+:([^\s"']+)["']? *\| *(?:sudo )?chpasswd""", _password),
    (rf"(?m)(?:^[+-]?|\t|--)(?:requirepass|masterauth) {_ARGUMENT}", _password),
    (rf"\b(?:ConvertTo-SecureString(?: -String)?) {_ARGUMENT}", _password),
    (r"(?i)\bidentified (?:with \w+ )?by '([^'\n]+)'", _password),
    (r"\blogin \S+\s+password (\S+)", _password),
    (rf"""(?i)(?:auth *[=(] *\(?|\blogin\()["'][^"'\n]*["'], *{_QUOTED}\)""", _password),
    (rf"\bjwt\.(?:sign|verify|encode|decode)\((?:\w+|\{{[^{{}}\n]*\}}), *{_QUOTED}", _password),
]
