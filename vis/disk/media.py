"""Where the bytes of an image, sound or video lie: in its URL, in `blobs/` or in `media/`."""

import re
from binascii import a2b_base64
from typing import Literal, NamedTuple
from urllib.parse import unquote_to_bytes

from transcript.values import as_text
from vis.disk.files import SessionFiles

LEFT_OUT = "data:left out of this export"
"""The URL that `export` writes for media that it does not include."""

_BLOB = re.compile(r"blobref:(.{0,200});([0-9a-f]{64})")
_FILE = re.compile(r"kimi-file://([A-Za-z0-9_][A-Za-z0-9_.-]{0,199})(?:\?.*)?")
_DATA = re.compile(r"data:([^;,]{0,200})[^,]{0,200},")
_OWN_SCHEMES = ("blobref:", "kimi-file:", "data:")


class Media(NamedTuple):
    state: Literal["stored", "inline", "remote", "missing"]
    url: str
    media_type: str = ""
    name: str = ""
    """The recorded name. It is not safe to use as a file name."""
    size: int = 0
    path: str = ""
    """The path of stored media, inside the session."""

    @property
    def is_at_hand(self) -> bool:
        return self.state in ("stored", "inline")


def find_media(files: SessionFiles, agent_id: str, url: str, name: str = "") -> Media:
    """Locate media without reading it. A malformed URL is `missing`, and an unknown scheme is `remote`."""
    if inline := _DATA.match(url):
        size = len(url) - inline.end()
        if _is_base64(inline[0]):
            size = size * 3 // 4 - url[-2:].count("=")
        return Media("inline", url, inline[1], name, max(size, 0))
    if blob := _BLOB.fullmatch(url):
        return _stored(files, Media("missing", url, blob[1], name), f"agents/{agent_id}/blobs/{blob[2]}")
    if file := _FILE.fullmatch(url):
        meta = files.read_json(f"media/meta/{file[1]}.json") or {}
        media = Media("missing", url, as_text(meta.get("mediaType")), name or as_text(meta.get("name")))
        key = _file_name(files, file[1], as_text(meta.get("key")))
        return _stored(files, media, f"media/{key}") if key else media
    return Media("remote" if url and not url.startswith(_OWN_SCHEMES) else "missing", url, name=name)


def read_media(files: SessionFiles, media: Media) -> bytes:
    """The bytes of media. Raises OSError or ValueError, with the reason in words."""
    if media.state == "inline":
        head, _, payload = media.url.partition(",")
        try:
            return a2b_base64(payload + "==") if _is_base64(head) else unquote_to_bytes(payload)
        except ValueError:
            raise ValueError("its data is not valid base64") from None
    data = files.read_bytes(media.path) if media.path else None
    if data is None:
        raise ValueError("its file cannot be read")
    return data


def _is_base64(head: str) -> bool:
    return head.rstrip(",").endswith(";base64")


def _file_name(files: SessionFiles, file_id: str, key: str) -> str:
    """Return the id with its extension. The recorded key is used only if it has that form."""
    is_own = re.compile(re.escape(file_id) + r"(?:\.\w{1,16})?").fullmatch
    return key if is_own(key) else next(filter(is_own, files.names("media")), "")


def _stored(files: SessionFiles, media: Media, path: str) -> Media:
    status = files.stat(path)
    return media._replace(state="stored", size=status.st_size, path=path) if status else media
