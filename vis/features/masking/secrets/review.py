"""The short list that a user checks before an export, and what their choices change."""

import re
from collections.abc import Iterable
from typing import NamedTuple

from vis.features.masking.privacy import Privacy
from vis.features.masking.secrets.found import CHOSEN, DOUBTFUL, Secret
from vis.features.masking.secrets.masks import Masks
from vis.features.masking.secrets.randomness import randomness
from vis.features.masking.secrets.survey import Survey, unescaped

_SURROUNDINGS = 80
_START_OF_STRING = re.compile(r'"(?:text|think|output|content|command)": ?"')
_END_OF_STRING = re.compile(r'(?<!\\)"(?:[}\]]|,")')
"""The files are searched as they are, and the JSON around a text would only be in the way."""


class ReviewItem(NamedTuple):
    """One value, with the rest of the line where it first stands."""

    value: str
    kind: str
    masked: bool
    before: str = ""
    after: str = ""


def secrets_to_mask(survey: Survey, privacy: Privacy) -> list[Secret]:
    """Apply the user's choices. Keeping a value keeps all its forms, and `mask` wins over `keep`."""
    secrets = survey.secrets
    kept = {each.part_of or each.value for each in secrets if each.value in privacy.keep}
    found = (each for each in secrets if (each.part_of or each.value) not in kept)
    return [*(Secret(CHOSEN, text) for text in privacy.mask), *found]


def findings(survey: Survey, privacy: Privacy, texts: Iterable[str]) -> list[ReviewItem]:
    """The review list. Doubtful items come first: passwords that are words, then the most random."""
    secrets = secrets_to_mask(survey, privacy)
    masks = Masks([*secrets, *(Secret(DOUBTFUL, text) for text in privacy.keep), *survey.doubtful])
    found: dict[tuple[str, bool], ReviewItem] = {}
    for text in texts:
        for start, end, secret in masks.spans(text):
            is_masked = secret.kind != DOUBTFUL
            if (key := (secret.part_of or secret.value, is_masked)) not in found:
                before, after = text[max(start - _SURROUNDINGS, 0) : start], text[end : end + _SURROUNDINGS]
                before = unescaped(_START_OF_STRING.split(before)[-1]).rpartition("\n")[2].lstrip()
                after = unescaped(_END_OF_STRING.split(after)[0]).partition("\n")[0]
                found[key] = ReviewItem(secret.value, secret.kind, is_masked, before, after)
    for secret in secrets:  # those that stand in the files only in pieces, or with colour codes inside
        if not secret.lead and secret.kind != CHOSEN:
            found.setdefault(
                (secret.part_of or secret.value, True), ReviewItem(secret.value, secret.kind, True)
            )
    masked = [each for each in found.values() if each.masked]
    words = {each.value for each in masked}
    doubtful = [each for each in found.values() if not each.masked]
    return [*sorted(doubtful, key=lambda each: (each.value not in words, -randomness(each.value))), *masked]
