"""The session log with its rotated parts, read as it grows."""

import re
from typing import NamedTuple

from transcript.values import as_text
from vis.disk.files import SessionFiles, parse_object
from vis.disk.state import epoch_ms

SESSION_LOG = "logs/kimi-code.log"
GLOBAL_LOG = "logs/global/kimi-code.log"
"""Only in exports."""

_FINGERPRINT_BYTES = 256
_HEAD = re.compile(r"(\d{4}-\d\d-\d\dT\S+) +([A-Z]+)(?: +|$)")
_FIELDS_START = re.compile(r"(?:^|  )(?=[\w.-]+=)")
_FIELD = re.compile(r'(?<!\S)([\w.-]+)=(?:"((?:[^"\\]|\\.)*+)"|(\S*))')


class LogEntry(NamedTuple):
    time: int
    """Epoch ms. Lines that continue an entry of an earlier read carry its time and level."""
    level: str
    message: str
    fields: dict[str, str]
    text: str
    """As written, with its continuation lines."""


class _Progress(NamedTuple):
    offset: int = 0
    last_bytes: bytes = b""
    time: int = 0
    level: str = ""


class LogReader:
    def __init__(self, files: SessionFiles, path: str = SESSION_LOG) -> None:
        self.refused: dict[str, str] = {}
        """By path, why a part could not be read."""
        self._files = files
        self._path = path
        # By a part's first line: rotation changes names, and may copy, or reuse an inode.
        self._progress: dict[bytes, _Progress] = {}

    def read(self, *, finished: bool = False) -> list[LogEntry]:
        """The entries since the last call, oldest first.

        A last line without a line feed waits for the rest, unless the writer is `finished`.
        """
        entries: list[LogEntry] = []
        self.refused = {}
        for path in self._parts():
            try:
                entries += self._read_part(path, whole=finished or path != self._path)
            except OSError as error:
                self.refused[path] = error.strerror or str(error)
        return entries

    def _parts(self) -> list[str]:
        folder, _, name = self._path.rpartition("/")
        ages = {
            f"{folder}/{each}": int(part[1] or 0)
            for each in self._files.names(folder)
            if (part := re.fullmatch(rf"{re.escape(name)}(?:\.([0-9]+))?", each))
        }
        return sorted(ages, key=ages.__getitem__, reverse=True)

    def _read_part(self, path: str, *, whole: bool) -> list[LogEntry]:
        with self._files.open(path) as file:
            fingerprint = file.readline(_FINGERPRINT_BYTES).rstrip(b"\n")
        seen = self._progress.get(fingerprint, _Progress())
        data = self._files.read_bytes(path, start=seen.offset - len(seen.last_bytes)) or b""
        rewritten = not data.startswith(seen.last_bytes)
        if rewritten:
            data = self._files.read_bytes(path) or b""
        start = 0 if rewritten else len(seen.last_bytes)
        end = len(data) if whole else data.rfind(b"\n") + 1
        if end <= start:
            return []
        entries = parse_log(data[start:end].decode("utf-8-sig", errors="replace"), seen.time, seen.level)
        if rewritten:
            entries = [entry for entry in entries if entry.time > seen.time]
        latest = entries[-1] if entries else seen
        self._progress[fingerprint] = _Progress(
            offset=end if rewritten else seen.offset + end - start,
            last_bytes=data[:end][-_FINGERPRINT_BYTES:],
            time=latest.time,
            level=latest.level,
        )
        return entries


def parse_log(text: str, time: int = 0, level: str = "") -> list[LogEntry]:
    """The entries of a text. Its first lines may continue an entry of this `time` and `level`."""
    groups: list[tuple[int, str, str, list[str]]] = []
    for line in text.replace("\r\n", "\n").split("\n"):
        if (head := _HEAD.match(line)) and (stamp := epoch_ms(head[1])):
            groups.append((stamp, head[2], line[head.end() :], [line]))
        elif groups:
            groups[-1][3].append(line)
        elif line.strip():
            groups.append((time, level, "", [line]))
    return [
        LogEntry(time, level, *_message_and_fields(rest), "\n".join(lines).rstrip("\n"))
        for time, level, rest, lines in groups
    ]


def _message_and_fields(rest: str) -> tuple[str, dict[str, str]]:
    start = _FIELDS_START.search(rest)
    if not start:
        return rest.rstrip(), {}
    pairs = _FIELD.findall(rest[start.end() :])
    return rest[: start.start()].rstrip(), {name: bare or _unquote(quoted) for name, quoted, bare in pairs}


def _unquote(quoted: str) -> str:
    if "\\" not in quoted:
        return quoted
    parsed = parse_object(f'{{"value":"{quoted}"}}')
    return as_text(parsed["value"]) if parsed else quoted.replace('\\"', '"')
