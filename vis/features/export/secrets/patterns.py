"""The secrets that a text shows by their shape.

Only the patterns of `detect_secrets` are used, never its scanner, which can verify keys over the network.
They run on RE2, so that time stays linear in any text.
"""

import re
from base64 import b64decode
from collections.abc import Callable, Iterator
from contextlib import suppress
from functools import partial
from importlib import import_module
from typing import Any
from urllib.parse import unquote

import re2

from vis.features.export.secrets import found
from vis.features.export.secrets.assignments import NAME, assigned, is_secret_pair
from vis.features.export.secrets.found import Secret, is_placeholder, looks_random, secret_after

Reader = Callable[[str, Any], Iterator[Secret]]
"""Is given the text and a match in it."""

_DETECTORS = (
    "artifactory.ArtifactoryDetector",
    "aws.AWSKeyDetector",
    "discord.DiscordBotTokenDetector",
    "github_token.GitHubTokenDetector",
    "jwt.JwtTokenDetector",
    "mailchimp.MailchimpDetector",
    "npm.NpmDetector",
    "sendgrid.SendGridDetector",
    "slack.SlackDetector",
    "square_oauth.SquareOAuthDetector",
    "stripe.StripeDetector",
    "twilio.TwilioKeyDetector",
)
"""Those whose keys have a shape of their own. The others look for a name, as `assignments` does."""
_MORE_PROVIDERS = (
    r"(?:sk|pk-lf|xai|pplx|nvapi|tvly|glpat|glrt|gldt|glptt|xapp|xox[a-z]|pypi|AGE-SECRET-KEY)-[\w-]{16,}",
    r"(?:github_pat|gh[pousr]|hf|gsk|r8|[sr]k_test|[sr]k_live|whsec|do[opr]_v1|shp(?:at|ca|pa|ss)|dckr_pat"
    r"|lin_api|ntn|sbp|sntry[su]|lsv2_[ps][tk]|npm|glsa|figd)_[A-Za-z0-9][\w-]{19,}",
    r"AIza[\w-]{30,}|GOCSPX-[\w-]{20,}|ya29\.[\w.-]{20,}|hv[sb]\.[\w-]{24,}|LTAI[A-Za-z0-9]{12,}"
    r"|AKID[A-Za-z0-9]{28,}|dapi[0-9a-f]{32}|ATATT[\w=-]{40,}|\d{8,10}:AA[\w-]{32,}",
    r"discord(?:app)?\.com/api/webhooks/\d+/([\w-]{30,})|open\.feishu\.cn/open-apis/bot/v2/hook/([\w-]{30,})",
    r"[?&](?:sig|[Ss]ignature|X-(?:Amz|Goog)-Signature)=([\w%+/=-]{16,})",
)
_SURE_INSIDE_A_WORD = re.compile(
    r"AKIA|ASIA|(?!AC|SK).{4,24}?(?:[a-z]\d*[A-Z].{0,12}?){3}|gh[pousr]_|xox|http"
)
_KEY_TAIL = re.compile(r"[\w-]{0,512}", re.ASCII)
_LONG_VALUE = 500
"""Inside a longer one, the same pattern is not looked for again."""
_KEY_REACH = 16 << 10
_KEY_LINE = re.compile(r"[A-Za-z0-9+/]{4,}={0,3}")
_LONE_WORD = re.compile(r"(?:^|\t) *([\w+/=-]{8,})\s*?$", re.M)
_KEY_EDGE = re.compile(r"-*(?:BEGIN|END) [A-Z0-9 ]*PRIVATE KEY[A-Z ]*-*")
_ARGUMENT = r"""(?:"([^"\n]+)"|'([^'\n]+)'|([^\s"'`]+))"""
_OPERATOR = r"(?::=|=>|[:=：]|是|为)"


def secrets_in(text: str) -> Iterator[Secret]:
    for index in sorted(_SIEVE.Match(text) or ()):
        pattern, read = _RULES[index]
        reached = 0
        for match in pattern.finditer(text):
            for secret in read(text, match) if match.start() >= reached else ():
                yield secret
                if len(secret.value) > _LONG_VALUE:
                    reached = match.start() + len(secret.value)


def _last_group(match: Any) -> int:
    return max((number for number, group in enumerate(match.groups(), 1) if group), default=0)


def _provider_key(text: str, match: Any) -> Iterator[Secret]:
    """A provider may have lengthened its keys since the pattern was written, so the whole word goes."""
    group = _last_group(match)
    start, end = match.span(group if group and len(match[group]) >= 8 else 0)
    value = text[start:end].strip(' \t\r\n=:"')
    start = text.index(value, start)
    tail = _KEY_TAIL.match(text, start + len(value))
    value += tail[0] if tail else ""
    if text[start - 1 : start].isalnum() and text[start - 1].isascii() and not group:
        is_key = _SURE_INSIDE_A_WORD.match(value) is not None
    else:
        is_key = not value.islower() or looks_random(value) or len(re.split("[-_]", value)) < 4
    if is_key:
        yield Secret(found.PROVIDER_KEY, value)


def _private_key(text: str, match: Any) -> Iterator[Secret]:
    """Line by line, since each copy has its own line numbers, indentation and escapes, or is cut short."""
    begins, (start, end) = not match[0].startswith("END"), match.span()
    near = text[end : end + _KEY_REACH] if begins else text[max(start - _KEY_REACH, 0) : start]
    pieces = _KEY_EDGE.split(near.replace("\\n", "\n").replace("\\r", ""))
    body = pieces[0 if begins else -1]
    runs = _KEY_LINE.findall(body)
    is_whole = begins and len(pieces) > 1
    lines = [run for run in runs if looks_random(run) or (len(run) >= (20 if is_whole else 60))]
    lines += _LONE_WORD.findall(body if is_whole else "\n".join(body.split("\n")[:2]) if begins else "")
    if lines:
        last_line = [run for run in runs[-1:] if (is_whole or not begins) and not run.isdigit()]
        yield from (Secret(found.PRIVATE_KEY, line, part_of=lines[0]) for line in lines + last_line)


def _literal(kind: str, text: str, match: Any) -> Iterator[Secret]:
    """The last group is the secret."""
    group = _last_group(match)
    if not is_placeholder(value := match[group]):
        yield secret_after(kind, text[match.start() : match.start(group)], value)
        if unquote(value) != value:
            yield Secret(kind, unquote(value), part_of=value)


def _authorization(text: str, match: Any) -> Iterator[Secret]:
    value = match[_last_group(match)].rstrip(".")
    is_word = re.fullmatch(r"[A-Za-z][a-z]{0,15}|[A-Za-z]+(?:[_.][A-Za-z]+){1,2}", value)
    is_call = "(" in value and not re.search(r"\)\w", value)
    if (
        is_placeholder(value)
        or is_call
        or (is_word and not (match[0].lower().startswith("authorization") and match[1]))
    ):
        return
    yield secret_after(found.HEADER, match[0].rpartition(value)[0], value)
    with suppress(ValueError):
        if password := b64decode(value, validate=True).decode().partition(":")[2]:
            yield secret_after(found.HEADER, ":", password)._replace(part_of=value)


def _cookies(text: str, match: Any) -> Iterator[Secret]:
    for lead, value in re.findall(r"(?<![^\s;])([^\s;=]+=)([^\s;]+)", match[1]):
        is_attribute = lead.lower() in ("path=", "domain=", "expires=", "max-age=", "samesite=")
        if not is_attribute and not is_placeholder(value):
            yield secret_after(found.HEADER, lead, value, shortest=8)


def _assignment(text: str, match: Any) -> Iterator[Secret]:
    return assigned(text, match[1], match.start(), match.end())


def _option(text: str, match: Any) -> Iterator[Secret]:
    """What follows may be the next option, or help such as `--token TOKEN`."""
    if not re.match(r"-|[A-Z_]+\s|(?:is|to|or|and|flag|option)\s", text[match.end() : match.end() + 40]):
        yield from _assignment(text, match)


def _element(text: str, match: Any) -> Iterator[Secret]:
    value, closing, _ = text[match.end() : match.end() + _KEY_REACH].partition(f"</{match[1]}>")
    if closing and "<" not in value and is_secret_pair(match[1], value.strip()):
        yield secret_after(found.ASSIGNMENT, match[0], value.strip())


def _default(text: str, match: Any) -> Iterator[Secret]:
    if is_secret_pair(match[1], match[2]):
        yield from _literal(found.ASSIGNMENT, text, match)


def _quoted_after(text: str, match: Any) -> Iterator[Secret]:
    """On the next line, as a default or in a comparison, where a lexer's `token == "name"` stands too."""
    for secret in assigned(text, match[1], match.start(), match.start(2)):
        if match[1].lower() != "token" or looks_random(secret.value):
            yield secret


def _quoted_argument(text: str, match: Any) -> Iterator[Secret]:
    """Lists of names look the same as a name and its value."""
    if not (re.fullmatch(r"[A-Za-z_ -]+", match[2]) and (match[2].isupper() or not match[1].isupper())):
        yield from assigned(text, match[1], match.start(), match.start(2) - 1)


def _told(text: str, match: Any) -> Iterator[Secret]:
    """In a sentence, only what is no word can be taken for the value."""
    value = match[2]
    if value[0] in "\"'`" or re.search(r"\d|\w[!@#$%^&*+]|[a-z][A-Z]|\w-\w+-\w", value):
        yield from assigned(text, match[1].replace(" ", "_"), match.start(), match.start(2))


def _library_patterns() -> Iterator[str]:
    for detector in _DETECTORS:
        module, name = detector.split(".")
        for pattern in getattr(import_module(f"detect_secrets.plugins.{module}"), name).denylist:
            yield ("(?i)" if pattern.flags & re.IGNORECASE else "") + pattern.pattern.removeprefix(
                r"\b"
            ).removesuffix(r"\b")


_url_password, _password = partial(_literal, found.URL_PASSWORD), partial(_literal, found.ASSIGNMENT)
_READERS: list[tuple[str, Reader]] = [
    (r"(?:BEGIN|END) [A-Z0-9 ]*PRIVATE KEY[A-Z ]*-*|Private-Lines: \d+", _private_key),
    *((pattern, _provider_key) for pattern in (*_library_patterns(), *_MORE_PROVIDERS)),
    (r"""://[^\s:/"'<>\[]*:([^\s/"`]+)@""", _url_password),
    (r"""://[^\s:/@"'<>\[]*:(\d*[^\s\d/@"'`][^\s@"'`]*/[^\s@"'`]*)@[\w.-]""", _url_password),
    (r"https?://([\w-]{20,})(?::[\w-]*)?@", _url_password),
    (r"""\bcurl\b[^\n]*? (?:-u ?|--user[ =])["']?[^\s:"']*:([^\s"']+)""", _url_password),
    (
        r"""(?i)authorization["'\]]*[ \t]*(?:[:=]|, *["'][A-Z][a-z]+ )[ \t]*"""
        r"""["'`]?([a-z-]+ +)?([^\s"'`\\<\[{,;]{4,})""",
        _authorization,
    ),
    (r"\b(?:[Bb]earer|Basic) +([\w.~+/=|-]{8,})", _authorization),
    (r"""(?i)\bcookie["']?:[ \t]*["']?([^\n"']+)""", _cookies),
    (rf"""({NAME})["'`*\]]*[ \t]*{_OPERATOR}(?:\*\* )?[ \t]*""", _assignment),
    (rf"({NAME}): *[\w.\[\]|&' ]+ = *", _assignment),
    (
        rf"""({NAME})(?:(?:["']:| *=) *\(?\r?\n\s*|[\])"']* +(?:\|\||\?\?|or|[=!]==?) +)(["'])""",
        _quoted_after,
    ),
    (rf"({NAME}): *[|>]-?\r?\n(?: *\d+\t)? *", _assignment),
    (rf"\$\{{({NAME}):[-=]([^}}\n]+)\}}", _default),
    (rf"\| *`?({NAME})`? *\| *(\S+) *\|", _told),
    (r"(?i)\b(password) for [^\s:]+(?: \w+)?: *", _assignment),
    (r"""(?i)auth *[=(] *\(?["'][^"'\n]*["'], *["']([^"'\n]+)["']\)""", _password),
    (rf"(--{NAME}) +", _option),
    (rf"(?:\bENV|#define|\bsetx?|\bsetenv|\bconfig set|\bconfigure set) +({NAME}) +", _assignment),
    (rf"<({NAME})>", _element),
    (rf"""(?:name|key)["']?[:=] *["']?({NAME})["']?,?\s+(?:\d+\t *)?["']?value["']?[:=] *""", _assignment),
    (rf"""\(["']({NAME})["'], *["']([^"'\n]+)["']\)""", _quoted_argument),
    (
        r"(?i)\b((?:api )?key|pass(?:word|phrase)|secret|token)(?:(?: \S+){0,4}? (?:is|was|to):?)? +(\S+)",
        _told,
    ),
    (
        rf"\b(?:(?:mysql|mariadb)\w* [^\n|;&]*?-p|(?:sshpass|docker login [^\n|;&]*?) ?-p ?){_ARGUMENT}",
        _password,
    ),
    (rf"\bredis-cli [^\n|;&]*?-a {_ARGUMENT}", _password),
    (r"(?i)\bidentified by '([^'\n]+)'", _password),
    (r"\blogin \S+\s+password (\S+)", _password),
]


def _sieve() -> Any:
    """Tells in one pass which patterns match at all."""
    options = re2.Options()
    options.max_mem = 64 << 20
    sieve = re2.Set.SearchSet(options)
    for pattern, _ in _READERS:
        sieve.Add(pattern)
    sieve.Compile()
    return sieve


_RULES = [(re2.compile(pattern), read) for pattern, read in _READERS]
_SIEVE = _sieve()
