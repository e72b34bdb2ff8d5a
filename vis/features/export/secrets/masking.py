"""The second pass of masking: the scrubber that puts a mask in place of every secret that was learnt."""

from collections.abc import Iterable
from functools import lru_cache
from typing import Any

from ahocorasick_rs import BytesAhoCorasick

from transcript.values import Json, as_dict, as_text, dump_json
from transcript.wire.catalogue import is_known
from transcript.wire.messages import parse_arguments
from vis.features.export.scrubber import SIGNS, Scrubber
from vis.features.export.secrets.assignments import is_secret_number, is_secret_pair
from vis.features.export.secrets.found import ASSIGNMENT, Secret
from vis.features.export.secrets.masks import Masks
from vis.features.export.secrets.survey import as_shown
from vis.features.export.vocabulary import FIELDS, ID_FIELDS, LAYOUT, is_structural

_SHORT = 256
_DISGUISES = ("\\u", "\\/")
"""In a record's JSON, these stand for a colour code, a NUL, or an escape in JSON that is inside a string."""
_PART_TEXTS = (b'"text":', b'"text\\', b'"think":', b'"think\\')


class Masking(Scrubber):
    def __init__(self, secrets: Iterable[Secret], *, images: bool) -> None:
        super().__init__(images=images)
        self._masks = Masks(secrets)
        self._short_field = lru_cache(1 << 14)(self._field)
        self.counts = self._masks.counts
        signs = [sign.encode() for sign in (*self._masks.signs(), *SIGNS, *_DISGUISES)]
        self._signs = BytesAhoCorasick([*_PART_TEXTS, *signs])

    def line(self, record: Json) -> bytes:
        dumped = dump_json(record)
        return super().line(record) if self._may_change(dumped) else dumped

    def text(self, text: str) -> str:
        text = self.without_images(text)
        shown = as_shown(text)
        if shown != text and self._masks.spans(shown):
            text = shown
        masked = self._masks.masked(text)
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
            return (
                self._masks.label(Secret(ASSIGNMENT, str(value))) if is_secret_number(key, value) else value
            )
        return self._short_field(key, value) if len(value) <= _SHORT else self._field(key, value)

    def parts(self, parts: list[Json]) -> None:
        for kind in ("text", "think"):
            holders = [part for part in map(as_dict, parts) if as_text(part.get(kind))]
            pieces = [part[kind] for part in holders]
            if len(pieces) > 1 and (spans := self._masks.spans("".join(pieces))):
                for part, piece in zip(holders, self._masks.masked_pieces(pieces, spans), strict=True):
                    part[kind] = piece

    def _may_change(self, dumped: bytes) -> bool:
        """Most records hold nothing to mask, which one search tells. Parts may hold it between them."""
        hits = self._signs.find_matches_as_indexes(dumped, overlapping=True)
        return len(hits) > 1 or (bool(hits) and hits[0][0] >= len(_PART_TEXTS))

    def _field(self, key: str, value: str) -> str:
        masked = self.text(value)
        if masked == value:
            return self._masks.label(Secret(ASSIGNMENT, value)) if is_secret_pair(key, value) else masked
        return value if _is_of_the_format(key, value) else masked


def _is_of_the_format(key: str, value: str) -> bool:
    """A password may be `assistant`, and the journal must still be read. A long id may itself be a key."""
    if key == "type" and is_known(value):
        return not value.startswith(("agent.input.", "human."))
    return is_structural(key, value) and (
        key not in ID_FIELDS or value.startswith("agent-") or len(value) < 8
    )
