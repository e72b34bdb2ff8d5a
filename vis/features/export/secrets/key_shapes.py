"""Provider keys and private keys, which are known by their shape.

Only the patterns of `detect_secrets` are used, never its scanner, which can verify keys over the network.
"""

import re
from base64 import b64decode
from collections.abc import Iterator
from importlib import import_module
from typing import Any

from vis.features.export.secrets import found
from vis.features.export.secrets.found import Secret, looks_random
from vis.features.export.secrets.rules import CUT, REACH, Rule, last_group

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
    rf"\b((?:gh[pousr]_|github_pat_|glpat-|sk-|[sr]k_live_|xox[a-z]-|AKIA|AIza)[\w-]{{8,}}){CUT}",
)
_SURE_INSIDE_A_WORD = re.compile(
    r"AKIA|ASIA|(?!AC|SK).{4,24}?(?:[a-z]\d*[A-Z].{0,12}?){3}|gh[pousr]_|xox|http"
)
_KEY_TAIL = re.compile(r"[\w-]{0,512}", re.ASCII)
_KEY_LINE = re.compile(r"[A-Za-z0-9+/]{4,}={0,3}")
_LONE_WORD = re.compile(r"(?:^|\t) *([\w+/=-]{8,})\s*?$", re.M)
_KEY_EDGE = re.compile(r"-*(?:BEGIN|END) [A-Z0-9 ]*PRIVATE KEY[A-Z ]*-*")


def _provider_key(text: str, match: Any) -> Iterator[Secret]:
    """A provider may have lengthened its keys since the pattern was written, so the whole word goes."""
    group = last_group(match)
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
    near = text[end : end + REACH] if begins else text[max(start - REACH, 0) : start]
    pieces = _KEY_EDGE.split(near.replace("\\n", "\n").replace("\\r", ""))
    body = pieces[0 if begins else -1]
    runs = _KEY_LINE.findall(body)
    is_whole = begins and len(pieces) > 1
    lines = [run for run in runs if looks_random(run) or (len(run) >= (20 if is_whole else 60))]
    lines += _LONE_WORD.findall(body if is_whole else "\n".join(body.split("\n")[:2]) if begins else "")
    if lines:
        last_line = [run for run in runs[-1:] if (is_whole or not begins) and not run.isdigit()]
        yield from (Secret(found.PRIVATE_KEY, line, part_of=lines[0]) for line in lines + last_line)


def _encoded_private_key(text: str, match: Any) -> Iterator[Secret]:
    """As Kubernetes and CI settings hold them."""
    if b"PRIVATE" in b64decode(match[0][:48]):
        lines = match[0].split()
        yield from (Secret(found.PRIVATE_KEY, line, part_of=lines[0]) for line in lines)


def _library_patterns() -> Iterator[str]:
    for detector in _DETECTORS:
        module, name = detector.split(".")
        for pattern in getattr(import_module(f"detect_secrets.plugins.{module}"), name).denylist:
            yield ("(?i)" if pattern.flags & re.IGNORECASE else "") + pattern.pattern.removeprefix(
                r"\b"
            ).removesuffix(r"\b")


RULES: list[Rule] = [
    (r"(?:BEGIN|END) [A-Z0-9 ]*PRIVATE KEY[A-Z ]*-*|Private-Lines: \d+", _private_key),
    (r"LS0tLS1CRUdJTi[A-Za-z0-9+/]{34,}(?:\r?\n[A-Za-z0-9+/]{16,})*=*", _encoded_private_key),
    *((pattern, _provider_key) for pattern in (*_library_patterns(), *_MORE_PROVIDERS)),
]
