"""Makes the scrubbed copy of a session from which every export format is written.

Labels are cut and texts escaped only after scrubbing, so no format can show what the copy does not hold.
"""

import os
import re
import tempfile
from collections.abc import Iterable, Iterator
from contextlib import suppress
from functools import partial
from hashlib import sha256
from pathlib import Path
from stat import S_ISDIR, S_ISREG
from typing import TYPE_CHECKING, NamedTuple

from transcript.values import Json, dump_json
from vis.disk.files import PassingFiles, SessionFiles
from vis.disk.locate import JOURNAL, SessionSource
from vis.features.masking.file_snapshot import FileSnapshot
from vis.features.masking.journal_lines import read_lines, scrubbed_lines
from vis.features.masking.no_text import NoText
from vis.features.masking.privacy import Privacy, Progress
from vis.features.masking.scrubber import Scrubber

if TYPE_CHECKING:
    from vis.features.masking.secrets.review import ReviewItem
    from vis.features.masking.secrets.survey import Survey

_BLOCK = 1 << 20
_BUFFER = 1 << 16
_DEEPEST = 5
_MEDIA = re.compile(r"(?:media|media-originals|agents/[^/]+/blobs)/")
_NOT_THE_SESSION = re.compile(r"presence/|logs/(?!kimi-code\.log)|manifest\.json\Z|.*\.tmp\.")
"""An export of Kimi Code's has the logs of all other sessions too."""
_KNOWN_TEXT = re.compile(r"logs/|(?:agents/[^/]+/)?(?:tasks|plans?|tool-results|cron)/|.*state\.json\Z")
_HASHED = re.compile(r"agents/[^/]+/(?:plan|file-history)/")


class CleanFile(NamedTuple):
    path: str
    content: Iterable[bytes]
    """To be read to its end before the next file is asked for."""
    former_size: int = 0

    def write_to(self, directory: Path) -> str:
        target = os.path.join(directory, self.path)
        os.makedirs(os.path.dirname(target), exist_ok=True)
        with open(target, "wb", _BUFFER) as file:
            file.writelines(self.content)
        return target


class CleanCopy:
    def __init__(self, source: SessionSource, manifest: Json, privacy: Privacy, progress: Progress) -> None:
        """Copies the session to a nameless file first, as a running one could gain a secret meanwhile."""
        self.source = source
        self.left_out: list[str] = []
        """The files that cannot be read or checked, apart from media."""
        self._store = tempfile.TemporaryFile()  # noqa: SIM115
        self._snapshot = FileSnapshot(self._store)
        self._manifest = manifest
        self._privacy = privacy
        self._progress = progress
        self._done = 0
        self._survey: Survey | None = None
        self.scrubber = Scrubber(images=privacy.images)
        try:
            self._take_snapshot(source)
            self.paths = sorted(self._snapshot.paths, key=lambda path: not _is_journal(path))
            if privacy.masks:
                self._survey = self._surveyed()
        except BaseException:
            self.close()
            raise

    def close(self) -> None:
        with suppress(OSError):  # on a full disk, the last write fails here again
            self._store.close()

    def findings(self, privacy: Privacy) -> "list[ReviewItem]":
        """What would be masked, and the doubtful strings that would not."""
        from vis.features.masking.secrets.review import findings

        self._done = 0
        paths = [path for path in self.paths if not _MEDIA.match(path) and self._is_checkable(path)]
        texts = (text for path in paths for text in self._texts(path, "making the list"))
        return findings(self._survey, privacy, texts) if self._survey else []

    def choose_scrubber(self, privacy: Privacy) -> None:
        """Set the scrubber. Call this after the user has chosen what else to mask and what to keep."""
        if privacy.no_text:
            self.scrubber = NoText()
        elif self._survey:
            from vis.features.masking.secrets.masking import Masking, hide_hashes
            from vis.features.masking.secrets.review import secrets_to_mask

            secrets = secrets_to_mask(self._survey, privacy)
            self.scrubber = masking = Masking(secrets, images=privacy.images, kept=privacy.keep)
            self._done = 0
            records = (record for path in filter(_is_journal, self.paths) for record in self._records(path))
            hide_hashes(masking, self._survey.file_hashes, records)
        self.scrubber.has_dropped_media = not privacy.images and bool(self.source.files.names("media"))

    def unused_choices(self, privacy: Privacy) -> list[str]:
        """After the last file: a warning for each text of `--mask` and `--keep` that changed nothing."""
        found = {each.value for each in self._survey.secrets} if self._survey and privacy.keep else set()
        return [
            *(
                f"--mask {text}: not found by itself"
                for text in privacy.mask
                if not self.scrubber.has_masked(text)
            ),
            *(
                f"--keep {text}: no masked value is exactly this"
                for text in privacy.keep
                if text not in found
            ),
        ]

    def files(self) -> Iterator[CleanFile]:
        """The scrubbed files. The scrubber's counts are complete only after the last has been read."""
        self._done = 0
        taken: set[str] = set()
        # Records name files by their hashes, so the files come first.
        for path in reversed(self.paths):
            if not self._is_checkable(path):
                self.left_out.append(path)
                continue
            name, content = "/".join(map(self.scrubber.name, path.split("/"))), self._content(path)
            while name in taken:  # two forms of a secret have one mask
                name += "~"
            taken.add(name)
            if _HASHED.match(path):
                content = self._with_hash_noted(path, content)
            yield CleanFile(name, content, self._snapshot.size_of(path))
        yield CleanFile("manifest.json", [dump_json(self.scrubber.record(self._manifest), indent=True)])
        if self.source.loose:
            yield CleanFile("state.json", [b"{}"])

    def write_to(self, directory: Path) -> None:
        (directory / "agents").mkdir(parents=True)
        for each in self.files():
            each.write_to(directory)

    def _take_snapshot(self, source: SessionSource) -> None:
        files = source.files if source.loose else PassingFiles(source.files.directory)
        origins = {} if source.loose else {path: path for path in _walk(files, "", set())}
        for agent_id, path in source.journals.items():
            origins.pop(path, None)
            origins[f"agents/{agent_id}/{JOURNAL}"] = path
        for path, origin in origins.items():
            if _NOT_THE_SESSION.match(path) or (_MEDIA.match(path) and not self._privacy.images):
                continue
            try:
                file = files.open(origin)
            except OSError:
                if path.endswith(f"/{JOURNAL}"):
                    raise
                self.left_out.append(path)
                continue
            with file:
                self._snapshot.add(path, file)

    def _surveyed(self) -> "Survey":
        from vis.features.masking.secrets.survey import Survey  # the patterns are slow to load

        survey = Survey()
        survey.value(self._manifest)
        for path in self.paths:
            survey.own_name(path)
            if _is_journal(path):
                survey.journal(path.rpartition("/")[0], self._records(path, survey))
            elif (value := self._snapshot.read_json(path)) is not None:
                survey.value(value, is_payload=path.startswith("attachments/"))
                survey.file(path, "".join(self._texts(path, "looking for secrets")))
            elif not _MEDIA.match(path):
                for text in self._texts(path, "looking for secrets"):
                    survey.file(path, text)
        return survey

    def _records(self, path: str, survey: "Survey | None" = None) -> Iterator[Json]:
        with self._snapshot.open(path) as file:
            for line in read_lines(file):
                self._advance("looking for secrets" if survey else "checking hashes", len(line.raw))
                if survey and line.damaged:
                    survey.damaged(line.text)
                yield from line.records

    def _texts(self, path: str, stage: str) -> Iterator[str]:
        """Read a file in blocks of whole lines."""
        with self._snapshot.open(path) as file:
            for lines in iter(partial(file.readlines, _BLOCK), []):
                self._advance(stage, sum(map(len, lines)))
                yield b"".join(lines).decode(errors="replace")

    def _with_hash_noted(self, path: str, content: Iterator[bytes]) -> Iterator[bytes]:
        new, size = sha256(), 0
        for piece in content:
            new.update(piece)
            size += len(piece)
            yield piece
        old = self._snapshot.hash_of(path)
        self.scrubber.new_hashes[old], self.scrubber.new_sizes[old] = new.hexdigest(), size

    def _is_checkable(self, path: str) -> bool:
        if _is_journal(path) or _KNOWN_TEXT.match(path) or _MEDIA.match(path) or self._privacy.keep_secrets:
            return True
        start = self._snapshot.start_of(path, _BLOCK)
        return "\0" not in start and "\ufffd" not in start[:-1] and not start.startswith("%PDF")

    def _content(self, path: str) -> Iterator[bytes]:
        scrubber = self.scrubber
        if _is_journal(path) and self._privacy != Privacy(keep_secrets=True, images=True):
            with self._snapshot.open(path) as file:
                for line in scrubbed_lines(read_lines(file), scrubber):
                    self._advance("copying", len(line))
                    yield line
        elif (value := self._snapshot.read_json(path)) is not None:
            yield dump_json(scrubber.record(value), indent=True)
        elif _MEDIA.match(path) or (self._privacy.keep_secrets and not _KNOWN_TEXT.match(path)):
            with self._snapshot.open(path) as file:
                for block in iter(partial(file.read, _BLOCK), b""):
                    self._advance("copying", len(block))
                    yield block
        else:
            scrub = scrubber.log if path.startswith("logs/") else scrubber.text
            yield from (scrub(text).encode() for text in self._texts(path, "copying"))

    def _advance(self, stage: str, size: int) -> None:
        self._done += size
        if self._done >> 16 != (self._done - size) >> 16:
            self._progress(stage, min(self._done / self._snapshot.size, 1))


def _is_journal(path: str) -> bool:
    return path.startswith("agents/") and path.count("/") == 2 and f"/{JOURNAL}" in path


def _walk(files: SessionFiles, folder: str, above: set[int]) -> Iterator[str]:
    for name in files.names(folder):
        status = files.stat(folder + name)
        if status and S_ISREG(status.st_mode):
            yield folder + name
        elif status and S_ISDIR(status.st_mode) and status.st_ino not in above and len(above) < _DEEPEST:
            yield from _walk(files, f"{folder}{name}/", above | {status.st_ino})
