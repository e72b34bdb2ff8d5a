"""The second pass of masking: the scrubber that puts a mask in place of every secret that was learnt."""

import re
from collections.abc import Collection, Iterable
from functools import lru_cache
from typing import Any

from transcript.values import Json, as_dict, as_text, dump_json
from transcript.wire.catalogue import is_known
from transcript.wire.messages import parse_arguments
from vis.features.export.scrubber import SIGNS, Scrubber
from vis.features.export.secrets.assignments import is_secret_number, is_secret_pair
from vis.features.export.secrets.found import ASSIGNMENT, Secret
from vis.features.export.secrets.masks import Masks
from vis.features.export.secrets.survey import as_shown
from vis.features.export.secrets.text_finder import TextFinder
from vis.features.export.vocabulary import FIELDS, ID_FIELDS, LAYOUT, is_structural

_SHORT = 256
_DISGUISES = re.compile(rb"\\[u/]")
"""In a record's JSON, these stand for a colour code, a NUL, or an escape in JSON that is inside a string."""
_PART_TEXT = re.compile(rb'"t(?:ext|hink)(?:":|\\)')


class Masking(Scrubber):
    def __init__(self, secrets: Iterable[Secret], *, images: bool, kept: Collection[str] = ()) -> None:
        super().__init__(images=images)
        self._kept = kept
        self.masks = Masks(secrets)
        self._short_field = lru_cache(1 << 14)(self._field)
        self.counts = self.masks.counts
        self._signs = TextFinder([*self.masks.signs(), *SIGNS])

    def has_masked(self, value: str) -> bool:
        return value in self.masks.labels

    def line(self, record: Json) -> bytes:
        dumped = dump_json(record)
        return super().line(record) if self._may_change(dumped) else dumped

    def text(self, text: str) -> str:
        text = self.without_images(text)
        shown = as_shown(text)
        if shown != text and self.masks.spans(shown):
            text = shown
        masked = self.masks.masked(text)
        if text.startswith(("{", "[")) and (inner := parse_arguments(text)) is not text:
            # JSON may escape any character, and its names tell of values that are too short to look for.
            inner = self.value(inner)
            return masked if parse_arguments(masked) == inner else dump_json(inner).decode()
        return masked

    def name(self, name: str) -> str:
        return name if name in LAYOUT or _is_of_the_format("id", name) else self.text(name)

    def key(self, key: str) -> str:
        return key if key in FIELDS else self.text(key)

    def field(self, key: str, value: Any) -> Any:
        if type(value) is not str:
            is_secret = is_secret_number(key, value) and str(value) not in self._kept
            return self.masks.label(Secret(ASSIGNMENT, str(value))) if is_secret else value
        return self._short_field(key, value) if len(value) <= _SHORT else self._field(key, value)

    def parts(self, parts: list[Json]) -> None:
        for kind in ("text", "think"):
            holders = [part for part in map(as_dict, parts) if as_text(part.get(kind))]
            pieces = [part[kind] for part in holders]
            if len(pieces) > 1 and (spans := self.masks.spans("".join(pieces))):
                for part, piece in zip(holders, self.masks.masked_pieces(pieces, spans), strict=True):
                    part[kind] = piece

    def _may_change(self, dumped: bytes) -> bool:
        """Most records hold nothing to mask, which one search tells. Parts may hold it between them."""
        if _DISGUISES.search(dumped) or len(_PART_TEXT.findall(dumped)) > 1:
            return True
        return any(self._signs.find(dumped.decode()))

    def _field(self, key: str, value: str) -> str:
        masked = self.text(value)
        if masked == value:
            is_secret = is_secret_pair(key, value) and value not in self._kept
            return self.masks.label(Secret(ASSIGNMENT, value)) if is_secret else masked
        return value if _is_of_the_format(key, value) else masked


def _is_of_the_format(key: str, value: str) -> bool:
    """A password may be `assistant`, and the journal must still be read. A long id may itself be a key."""
    if key == "type" and is_known(value):
        return not value.startswith(("agent.input.", "human."))
    return is_structural(key, value) and (
        key not in ID_FIELDS or value.startswith("agent-") or len(value) < 8
    )
