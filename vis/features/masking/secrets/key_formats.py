"""Keys with a known format: providers' keys and private keys. They are masked even when cut short."""

import re
from collections.abc import Iterator

from vis.features.masking.secrets import found
from vis.features.masking.secrets.found import Secret, looks_random

_FORMATS = (
    r"(?:sk|pk-lf|xai|pplx|nvapi|tvly|glpat|glrt|gldt|glptt|xapp|xox[a-z]|pypi|sq0csp|sq0atp|GOCSPX"
    r"|AGE-SECRET-KEY)-(?=[\w-]{0,60}[A-Z0-9][\w-]{7})[\w-]{16,}",
    r"(?:github_pat|gh[pousr]|hf|gsk|r8|[sr]k_test|[sr]k_live|whsec|do[opr]_v1|shp(?:at|ca|pa|ss)|dckr_pat"
    r"|lin_api|ntn|sbp|sntry[su]|lsv2_[ps][tk]|npm|glsa|figd)_(?=[\w-]{0,60}[A-Za-z0-9]{16})[\w-]{20,}",
    r"A[KS]IA[A-Z0-9]{16,}|AIza[\w-]{30,}|ya29\.[\w.-]{20,}|hv[sb]\.[\w-]{24,}|LTAI[A-Za-z0-9]{12,}",
    r"AKID[A-Za-z0-9]{28,}|AKC[A-Za-z0-9]{30,}|dapi[0-9a-f]{32,}|ATATT[\w=-]{40,}|SK[0-9a-f]{32,}",
    r"SG\.[\w-]{22}\.[\w-]{43,}|[0-9]{8,10}:AA[\w-]{32,}|[0-9a-f]{32}-us[0-9]{1,2}",
    r"eyJ[\w-]{8,2000}+\.eyJ[\w-]{2,}+(?:\.[\w-]+)?",
    r"[MNO][\w-]{23,25}\.[\w-]{6}\.(?=[\w-]{0,26}[0-9])[\w-]{27,}",
    r"(?:gh[pousr]_|github_pat_|glpat-|sk-|[sr]k_live_|xox[a-z]-|AKIA|AIza)[\w-]{8,40}+(?=\[?\.\.\.)",
)
PROVIDER_KEY_PATTERN = re.compile(
    rf"(?:(?<![A-Za-z0-9])|(?<=%[0-9A-F]{{2}})|(?=AKIA|xox|gh[pousr]_))(?:{'|'.join(_FORMATS)})", re.ASCII
)


_REACH = 16 << 10
_KEY_LINE = re.compile(r"[A-Za-z0-9+/]{4,}={0,3}")
_LONE_WORD = re.compile(r"(?:^|\t) *+(\w[\w+/=-]{7,}+)[ \r]*+$", re.M)
_KEY_EDGE = re.compile(r"(?:BEGIN|END) [A-Z0-9 ]{0,20}PRIVATE KEY[A-Z ]{0,20}-*|Private-Lines: \d+")


def private_keys(text: str) -> Iterator[Secret]:
    """Find the lines of a PEM or PuTTY key. Each is a secret, as copies differ in prefixes and escapes."""
    edges = [not edge.startswith("END") for edge in _KEY_EDGE.findall(text)]
    between = _KEY_EDGE.split(text.replace("\\n", "\n").replace("\\r", ""))
    for body, begins, ends in zip(
        between, [False, *edges], [*(not each for each in edges), False], strict=False
    ):
        if begins or ends:
            yield from _lines(body[:_REACH] if begins else body[-_REACH:], begins, ends)


def _lines(body: str, begins: bool, ends: bool) -> Iterator[Secret]:
    runs, is_whole = _KEY_LINE.findall(body), begins and ends
    lines = [run for run in runs if looks_random(run) or (len(run) >= (20 if is_whole else 60))]
    lines += _LONE_WORD.findall(body if is_whole else "\n".join(body.split("\n")[:2]) if begins else "")
    if lines:
        last_line = [run for run in runs[-1:] if ends and not run.isdigit()]
        yield from (Secret(found.PRIVATE_KEY, line, part_of=lines[0]) for line in lines + last_line)
