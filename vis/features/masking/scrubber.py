"""The base class for cleaning each record, text and file name of an export. It only drops images."""

import re
from collections import Counter
from typing import Any

from transcript.values import MAX_WRITTEN_DEPTH, Json, dump_json
from transcript.wire.byte_search import words_in
from transcript.wire.messages import MEDIA_KEYS
from transcript.wire.vocabulary import HASH_FIELDS
from vis.disk.media import LEFT_OUT

_IMAGE_STARTS = ("iVBORw0KGgo", "/9j/", "R0lGOD", "UklGR")
_IMAGE_MARKERS = (";base64,", *_IMAGE_STARTS)
ENCODED_IMAGE = re.compile(
    rf"data:(?:image|audio|video)/[\w.+-]{{1,40}};base64,[\w+/=]+|(?:{'|'.join(_IMAGE_STARTS)})[\w+/=]{{64,}}"
)
_MEDIA_HOLDERS = frozenset(MEDIA_KEYS.values())
TRIGGERS = (*_IMAGE_MARKERS, *_MEDIA_HOLDERS, *HASH_FIELDS)
"""`Scrubber` itself changes a record only if it contains one of these."""


def has_image(text: str) -> bool:
    return any(words_in(text, _IMAGE_MARKERS))


class Scrubber:
    def __init__(self, *, images: bool) -> None:
        self.images = images
        self.counts: Counter[str] = Counter()
        """The number of masked values, by kind."""
        self.new_hashes: dict[str, str] = {}
        """The new hash of each changed plan or backup, by its old hash."""
        self.new_sizes: dict[str, int] = {}
        """The new size of each changed backup. The old size would reveal the length of a secret."""
        self.has_dropped_media = False

    def has_masked(self, value: str) -> bool:
        return False

    def record(self, record: Any) -> Any:
        """Scrub a record, or the content of a JSON file."""
        return self.value(record)

    def line(self, record: Json) -> bytes:
        return dump_json(self.record(record))

    def text(self, text: str) -> str:
        return self.without_images(text)

    def log(self, text: str) -> str:
        return self.text(text)

    def name(self, name: str) -> str:
        """Scrub one part of a path inside the session."""
        return name

    def key(self, key: str) -> str:
        return key

    def field(self, key: str, value: Any) -> Any:
        """Scrub a value that is not a list or an object."""
        return self.text(value) if type(value) is str else value

    def parts(self, parts: list[Json]) -> None:
        """Scrub, in place, parts that are read as one text. Each is scrubbed alone afterwards."""

    def value(self, value: Any, key: str = "", depth: int = 0) -> Any:
        if depth > MAX_WRITTEN_DEPTH:
            return None
        if type(value) is list:
            if len(value) > 1:
                self.parts(value)
            return [self.value(item, key, depth + 1) for item in value]
        if type(value) is dict:
            scrubbed = {self.key(name): self.value(item, name, depth + 1) for name, item in value.items()}
            if "size" in value and type(digest := value.get("contentHash")) is str:
                scrubbed["size"] = self.new_sizes.get(digest, value["size"])
            return scrubbed | self._media(value.get("url")) if key in _MEDIA_HOLDERS else scrubbed
        if key in HASH_FIELDS and value in self.new_hashes:
            return self.new_hashes[value]
        return self.field(key, value)

    def without_images(self, text: str) -> str:
        if self.images or not has_image(text):
            return text
        text, count = ENCODED_IMAGE.subn("[image left out]", text)
        self.has_dropped_media |= count > 0
        return text

    def _media(self, url: object) -> Json:
        if type(url) is not str or not url.startswith(("data:", "blobref:", "kimi-file:")):
            return {}
        self.has_dropped_media |= not self.images
        return {"url": url if self.images else LEFT_OUT}
