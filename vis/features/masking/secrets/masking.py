"""The second pass of masking: the scrubber that puts a mask in place of every secret found."""

import ntpath
import re
from collections.abc import Collection, Iterable, Iterator
from functools import lru_cache
from hashlib import sha256
from typing import Any

from transcript.values import Json, as_dict, as_text, dump_json
from transcript.wire.contents import RecordedCall, tool_event
from transcript.wire.messages import parse_arguments
from transcript.wire.vocabulary import FIELDS, ID_FIELDS, LAYOUT, is_built_in_type, is_structural
from vis.features.masking.scrubber import TRIGGERS, Scrubber
from vis.features.masking.secrets.assignments import is_secret_number, is_secret_pair
from vis.features.masking.secrets.found import ASSIGNMENT, USER_NAME, Secret
from vis.features.masking.secrets.masks import Masks
from vis.features.masking.secrets.secret_files import is_secret_file
from vis.features.masking.secrets.survey import as_shown
from vis.features.masking.secrets.text_finder import TextFinder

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
        self._triggers = TextFinder([*self.masks.triggers(), *TRIGGERS])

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
        """A quick test that spares most records. A secret may be split over parts, so those pass."""
        if _DISGUISES.search(dumped) or len(_PART_TEXT.findall(dumped)) > 1:
            return True
        return self._triggers.is_in(dumped)

    def _field(self, key: str, value: str) -> str:
        masked = self.text(value)
        if masked == value:
            is_secret = is_secret_pair(key, value) and value not in self._kept
            return self.masks.label(Secret(ASSIGNMENT, value)) if is_secret else masked
        return value if _is_of_the_format(key, value) else masked


def _is_of_the_format(key: str, value: str) -> bool:
    """Whether a value must stay for the journal to be read, even if a password is `assistant`."""
    if key == "type" and is_built_in_type(value):
        return True
    return is_structural(key, value) and (
        key not in ID_FIELDS or value.startswith("agent-") or len(value) < 8
    )


def hide_hashes(masking: Masking, paths_by_hash: dict[str, set[str]], records: Iterable[Json]) -> None:
    """Replace the recorded hashes of files that hold secrets, as a real hash lets anyone test guesses.

    If the session has the file's backup, the hash of the masked backup is used instead.
    """
    names = {ntpath.basename(path) for paths in paths_by_hash.values() for path in paths} - {""}
    has_secrets = names and masking.masks.kinds - {USER_NAME}
    exposed = set(_shown_with_secrets(masking, names, records)) if has_secrets else set()
    for digest, paths in paths_by_hash.items():
        if digest and any(is_secret_file(path) or ntpath.basename(path) in exposed for path in paths):
            masking.new_hashes[digest] = sha256(b"masked %d" % len(masking.new_hashes)).hexdigest()
            masking.new_sizes[digest] = 0


def _shown_with_secrets(masking: Masking, names: set[str], records: Iterable[Json]) -> Iterator[str]:
    """The files that a call names while it, or its result, has a secret."""
    finder = TextFinder(names)
    named_by_call: dict[str, set[str]] = {}
    for record in records:
        named = None
        if isinstance(event := tool_event(record), RecordedCall):
            arguments = as_dict(event.forms[0])
            place = as_text(arguments.get("path")) or as_text(arguments.get("command"))
            named = named_by_call[event.call_id] = {name for _, name in finder.find(place)}
        elif event:
            named = named_by_call.pop(event.call_id, None)
        if named and any(
            span.secret.kind != USER_NAME for span in masking.masks.spans(dump_json(record).decode())
        ):
            yield from named
