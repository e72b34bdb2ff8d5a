"""Replaces the recorded hashes of files that hold secrets. With a real hash, anyone could test guesses."""

import ntpath
from collections.abc import Iterable, Iterator
from hashlib import sha256

from transcript.values import Json, as_dict, as_text, dump_json
from vis.features.export.secrets.found import USER_NAME
from vis.features.export.secrets.masking import Masking
from vis.features.export.secrets.secret_files import is_secret_file
from vis.features.export.secrets.text_finder import TextFinder


def hide_hashes(masking: Masking, paths_by_hash: dict[str, set[str]], records: Iterable[Json]) -> None:
    """Each gets a stand-in. If the session has the file's backup, the masked backup's hash wins."""
    names = {_name(path) for paths in paths_by_hash.values() for path in paths} - {""}
    has_secrets = names and masking.masks.kinds - {USER_NAME}
    exposed = set(_shown_with_secrets(masking, names, records)) if has_secrets else set()
    for digest, paths in paths_by_hash.items():
        if digest and any(is_secret_file(path) or _name(path) in exposed for path in paths):
            masking.new_hashes[digest] = sha256(b"masked %d" % len(masking.new_hashes)).hexdigest()
            masking.new_sizes[digest] = 0


def _name(path: str) -> str:
    return ntpath.basename(path)


def _shown_with_secrets(masking: Masking, names: set[str], records: Iterable[Json]) -> Iterator[str]:
    """The files that a call names while it, or its result, has a secret."""
    finder = TextFinder(names)
    named_by_call: dict[str, set[str]] = {}
    for record in records:
        event = as_dict(record.get("event"))
        call_id = as_text(event.get("toolCallId"))
        if "args" in event:
            arguments = as_dict(event["args"])
            place = as_text(arguments.get("path")) or as_text(arguments.get("command"))
            named_by_call[call_id] = {name for _, name in finder.find(place)}
        named = named_by_call.pop(call_id, None) if "result" in event else named_by_call.get(call_id)
        if named and any(
            span.secret.kind != USER_NAME for span in masking.masks.spans(dump_json(event).decode())
        ):
            yield from named
