"""Finds the secrets in a text by their name or their place, whatever their shape."""

from collections.abc import Iterator

from transcript.wire.byte_search import words_in
from vis.features.masking.secrets import logins
from vis.features.masking.secrets.found import Secret
from vis.features.masking.secrets.key_formats import private_keys
from vis.features.masking.secrets.logins import MaskRule
from vis.features.masking.secrets.named import named_secrets
from vis.features.masking.secrets.secret_files import FILE_NAME_PARTS, quoted_file_secrets
from vis.features.masking.secrets.text_finder import places_of
from vis.features.masking.secrets.user_names import user_names

_RULES: dict[str, list[MaskRule]] = {}
for _rule in logins.RULES:
    for _keyword in _rule.keywords:
        _RULES.setdefault(_keyword, []).append(_rule)
_SHORTEST = 6


def secrets_in(text: str) -> Iterator[Secret]:
    if len(text) < _SHORTEST:
        return
    lowered = text.replace("İ", "i").lower()  # the one letter whose lower case is longer
    if "PRIVATE KEY" in text or "Private-Lines" in text:
        yield from private_keys(text)
    for keyword in words_in(lowered, _RULES):
        for place in places_of(keyword, lowered):
            for rule in _RULES[keyword]:
                yield from rule.secrets_at(text, place)
    yield from named_secrets(text, lowered)
    if any(words_in(lowered, FILE_NAME_PARTS)):
        yield from quoted_file_secrets(text)
    if "home" in lowered or "users" in lowered:
        yield from user_names(text)
