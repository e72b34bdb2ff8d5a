"""The secret files that a shell pattern such as `.e*` may stand for. What it did match is not recorded."""

import re
from fnmatch import fnmatchcase

_USUAL_FILES = [
    path.split("/")
    for path in """
    .env .env.local .env.development .env.production .envrc .dev.vars .netrc .npmrc .pypirc .pgpass .htpasswd
    .git-credentials .vault-token .my.cnf .s3cfg .aws/credentials .kube/config .docker/config.json .ssh/id_rsa
    id_rsa id_ecdsa id_ed25519 kubeconfig secrets.json secrets.yaml secrets.yml secrets.toml credentials.json
    """.split()  # noqa: SIM905
]
_IS_A_GLOB = re.compile(r"(?=.*[*?\[{])[^\"'\\]{2,200}")
_AIMED = re.compile(r"\.|\w{3}")
"""A shell's `*` leaves hidden files out, and `*.json` or `s*` is hardly meant for `secrets.json`."""
_CHOICE = re.compile(r"\{([^{}]*,[^{}]*)\}")


def secret_files_under(word: str) -> list[str]:
    """The usual secret files that an unquoted shell pattern such as `.e*` may match."""
    if not _IS_A_GLOB.fullmatch(word):
        return []
    patterns = [each.split("/") for each in _choices(word)]
    return ["/".join(path) for path in _USUAL_FILES if any(_fits(path, each) for each in patterns)]


def _choices(word: str) -> list[str]:
    choice = _CHOICE.search(word)
    return [word.replace(choice[0], each, 1) for each in choice[1].split(",")] if choice else [word]


def _fits(path: list[str], pattern: list[str]) -> bool:
    steps = pattern[-len(path) :]
    return len(steps) == len(path) and bool(_AIMED.match(steps[0])) and all(map(fnmatchcase, path, steps))
