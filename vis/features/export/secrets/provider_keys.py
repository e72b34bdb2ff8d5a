"""The keys that providers mark with a prefix. They are masked in any place, and even when cut short."""

import re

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
