"""The one place that every format passes through: a scrubbed copy of the session, made before any is drawn.

Labels are cut and texts escaped only when that copy is opened, so no format can show what it does not hold.
"""

import re
import shutil
from collections.abc import Iterator
from functools import partial
from hashlib import file_digest
from pathlib import Path
from stat import S_ISDIR, S_ISREG

from transcript.values import Json, dump_json
from vis.disk.files import SessionFiles
from vis.disk.locate import JOURNAL, SessionSource
from vis.features.export.journal_lines import read_lines, scrubbed_lines
from vis.features.export.no_text import NoText
from vis.features.export.request import Privacy, Progress
from vis.features.export.scrubber import Scrubber
from vis.features.export.secrets.masking import Masking
from vis.features.export.secrets.survey import Survey

_BLOCK = 1 << 20
_DEEPEST = 5
_MEDIA = re.compile(r"(?:media|media-originals|agents/[^/]+/blobs)/")
_NOT_THE_SESSION = re.compile(r"presence/|logs/(?!kimi-code\.log)|manifest\.json\Z|.*\.tmp\.")
"""An export of Kimi Code's has the logs of all other sessions too."""
_KNOWN_TEXT = re.compile(r"logs/|(?:agents/[^/]+/)?(?:tasks|plans?|tool-results|cron)/|.*state\.json\Z")
_HASHED = re.compile(r"agents/[^/]+/(?:plan|file-history)/")


class CleanCopy:
    def __init__(self, workplace: Path, privacy: Privacy, progress: Progress) -> None:
        self.directory = workplace / "clean"
        self.scrubber: Scrubber = NoText() if privacy.no_text else Scrubber(images=privacy.images)
        self.left_out: list[str] = []
        """The files that cannot be read or checked, apart from media."""
        self._still = SessionFiles(workplace / "still")
        self._privacy = privacy
        self._progress = progress
        self.paths: list[str] = []
        self._size = self._done = 0

    def make(self, source: SessionSource, manifest: Json) -> None:
        """Works from a still, since a running session could gain a secret between the two passes."""
        self._take_still(source)
        self.paths.sort(key=lambda path: not _is_journal(path))
        if not (self._privacy.keep_secrets or self._privacy.no_text):
            self.scrubber = Masking(self._survey(manifest).secrets, images=self._privacy.images)
        self.scrubber.has_dropped_media = not self._privacy.images and bool(source.files.names("media"))
        self._done = 0
        self.directory.mkdir()
        # Records name files by their hashes, so the files come first.
        for path in reversed(self.paths):
            self._write(path)
        (self.directory / "agents").mkdir(exist_ok=True)
        (self.directory / "manifest.json").write_bytes(dump_json(self.scrubber.record(manifest), indent=True))
        if source.loose:
            (self.directory / "state.json").write_bytes(b"{}")
        shutil.rmtree(self._still.root, ignore_errors=True)

    def _take_still(self, source: SessionSource) -> None:
        origins = {} if source.loose else {path: path for path in _walk(source.files, "", set())}
        for agent_id, path in source.journals.items():
            origins.pop(path, None)
            origins[f"agents/{agent_id}/{JOURNAL}"] = path
        for path, origin in origins.items():
            if _NOT_THE_SESSION.match(path) or (_MEDIA.match(path) and not self._privacy.images):
                continue
            target = self._still.root / path
            target.parent.mkdir(parents=True, exist_ok=True)
            try:
                file = source.files.open(origin)
            except OSError:
                if path.endswith(f"/{JOURNAL}"):
                    raise
                self.left_out.append(path)
                continue
            with file, target.open("wb") as copy:
                shutil.copyfileobj(file, copy)
                self._size += copy.tell()
            self.paths.append(path)

    def _survey(self, manifest: Json) -> Survey:
        survey = Survey()
        survey.value(manifest)
        for path in self.paths:
            survey.value(path)
            if _is_journal(path):
                survey.journal(path.rpartition("/")[0], self._records(path, survey))
            elif path.endswith(".json") and (value := self._still.read_json(path)) is not None:
                survey.value(value)
                survey.file(path, "".join(self._texts(path, "looking for secrets")))
            elif not _MEDIA.match(path):
                for text in self._texts(path, "looking for secrets"):
                    survey.file(path, text)
        return survey

    def _records(self, path: str, survey: Survey) -> Iterator[Json]:
        with self._still.open(path) as file:
            for line in read_lines(file):
                self._advance("looking for secrets", len(line.raw))
                if line.found.damage:
                    survey.damaged(line.text)
                yield from line.found.records

    def _texts(self, path: str, stage: str) -> Iterator[str]:
        """In blocks of whole lines."""
        with self._still.open(path) as file:
            for lines in iter(partial(file.readlines, _BLOCK), []):
                self._advance(stage, sum(map(len, lines)))
                yield b"".join(lines).decode(errors="replace")

    def _write(self, path: str) -> None:
        if not self._is_checkable(path):
            self.left_out.append(path)
            return
        target = self.directory.joinpath(*map(self.scrubber.name, path.split("/")))
        target.parent.mkdir(parents=True, exist_ok=True)
        with target.open("wb") as file:
            file.writelines(self._content(path))
        if _HASHED.match(path):
            self.scrubber.new_hashes[_hash(self._still.root / path)] = _hash(target)

    def _is_checkable(self, path: str) -> bool:
        if _is_journal(path) or _KNOWN_TEXT.match(path) or _MEDIA.match(path) or self._privacy.keep_secrets:
            return True
        start = self._still.read_text(path, limit=_BLOCK) or ""
        return "\0" not in start and "\ufffd" not in start[:-1] and not start.startswith("%PDF")

    def _content(self, path: str) -> Iterator[bytes]:
        scrubber = self.scrubber
        if _is_journal(path) and self._privacy != Privacy(keep_secrets=True, images=True):
            with self._still.open(path) as file:
                for line in scrubbed_lines(read_lines(file), scrubber):
                    self._advance("copying", len(line))
                    yield line
        elif path.endswith(".json") and (value := self._still.read_json(path)) is not None:
            yield dump_json(scrubber.record(value), indent=True)
        elif _MEDIA.match(path) or (self._privacy.keep_secrets and not _KNOWN_TEXT.match(path)):
            with self._still.open(path) as file:
                yield from iter(partial(file.read, _BLOCK), b"")
        else:
            scrub = scrubber.log if path.startswith("logs/") else scrubber.text
            yield from (scrub(text).encode() for text in self._texts(path, "copying"))

    def _advance(self, stage: str, size: int) -> None:
        self._done += size
        if self._done >> 16 != (self._done - size) >> 16:
            self._progress(stage, min(self._done / self._size, 1))


def _is_journal(path: str) -> bool:
    return path.startswith("agents/") and path.count("/") == 2 and f"/{JOURNAL}" in path


def _hash(path: Path) -> str:
    with path.open("rb") as file:
        return file_digest(file, "sha256").hexdigest()


def _walk(files: SessionFiles, folder: str, above: set[int]) -> Iterator[str]:
    for name in files.names(folder):
        status = files.stat(folder + name)
        if status and S_ISREG(status.st_mode):
            yield folder + name
        elif status and S_ISDIR(status.st_mode) and status.st_ino not in above and len(above) < _DEEPEST:
            yield from _walk(files, f"{folder}{name}/", above | {status.st_ino})
