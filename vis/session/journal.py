"""One version of one journal file: reading on from where it left off, and reading bodies back.

The file is never held open between reads, since on Windows that would block Kimi Code's replace.
"""

import os
import time
from typing import BinaryIO
from zlib import crc32

from transcript.history.fold import Fold
from transcript.history.tree import Tree
from vis.disk.files import SessionFiles
from vis.disk.liveness import JournalActivity

_CHUNK = 1 << 19
_BLOCK = 1 << 16
_SAMPLE = 256


class Replaced(Exception):
    """The bytes that were read are no longer those of the file. The text says how."""


def _signature(status: os.stat_result) -> tuple[int, int, int]:
    return status.st_ino, status.st_size, status.st_mtime_ns


def activity_of(tree: Tree) -> JournalActivity:
    return JournalActivity(tree.last_time, lambda: bool(tree.open_turn()), lambda: tree.leaves_presence_files)


class JournalFile:
    def __init__(self, files: SessionFiles, relative: str, agent_id: str) -> None:
        self.fold = Fold(agent_id)
        self.relative = relative
        self.missed_a_read = False
        """Whether reading a body failed.

        Derived data may then have gaps, so the journal must be read again.
        """
        self._files = files
        self._inode: int | None = None
        self._read_to_end_of: tuple[int, int, int] | None = None
        self._head = b""
        self._end = (0, b"")
        """How much has been read and its last bytes, as one value because other threads read it."""
        self._checksum = 0
        self._blocks: list[tuple[int, bytes]] = []
        """The last two blocks read, because a comparison alternates between two branches of one journal."""

    @property
    def size(self) -> int:
        return self._end[0]

    @property
    def activity(self) -> JournalActivity:
        return activity_of(self.fold.tree)

    def read(self, deadline: float | None = None) -> bool:
        """Fold what is new. False if the deadline (`time.monotonic`) came first.

        Raises Replaced, or OSError if the file cannot be read.
        """
        status = self._files.stat(self.relative)
        if status and _signature(status) == self._read_to_end_of and not self.missed_a_read:
            return True
        with self._files.open(self.relative) as file:
            status = os.fstat(file.fileno())
            self._verify(file, status)
            if self.missed_a_read:
                raise Replaced("it could not be read for a moment")
            if self._read_to_end_of and status.st_size == self.size:
                self._verify_every_byte(file)
            self._inode = status.st_ino
            file.seek(self.size)
            while self.size < status.st_size and (
                chunk := file.read(min(_CHUNK, status.st_size - self.size))
            ):
                self._take(chunk)
                if deadline is not None and self.size < status.st_size and time.monotonic() > deadline:
                    return False
            self.fold.pause()
        self._read_to_end_of = _signature(status)
        return True

    def read_range(self, start: int, stop: int) -> bytes:
        """Return bytes that were folded earlier, or no bytes if the file has changed there."""
        blocks = self._blocks
        for offset, block in blocks:
            if offset <= start <= stop <= offset + len(block):
                return block[start - offset : stop - offset]
        passed = next((each for each in blocks if each[0] <= start <= each[0] + len(each[1]) + _BLOCK), None)
        length = max(min(2 * len(passed[1]), _CHUNK) if passed else 0, _BLOCK)
        offset = max(start - length // 4, 0)
        block = self._read_verified(offset, max(stop, offset + length))
        if stop - start <= length:
            self._blocks = [(offset, block), *(each for each in blocks if each is not passed)][:2]
        return block[start - offset : stop - offset]

    def forget_block(self) -> None:
        self._blocks = []

    def _take(self, chunk: bytes) -> None:
        self._head = (self._head + chunk[:_SAMPLE])[:_SAMPLE]
        self._checksum = crc32(chunk, self._checksum)
        size, tail = self._end
        self._end = (size + len(chunk), (tail + chunk[-_SAMPLE:])[-_SAMPLE:])
        self.fold.feed(chunk)
        if self.fold.reader.misread:
            raise Replaced("its last line went on")

    def _read_verified(self, start: int, stop: int) -> bytes:
        try:
            with self._files.open(self.relative) as file:
                self._verify(file, os.fstat(file.fileno()))
                file.seek(start)
                return file.read(max(min(stop, self.size) - start, 0))
        except Replaced:
            return b""
        except OSError:
            self.missed_a_read = True
            return b""

    def _verify(self, file: BinaryIO, status: os.stat_result) -> None:
        size, tail = self._end
        if not size:
            return
        if status.st_ino != self._inode:
            raise Replaced("it was replaced")
        if status.st_size < size:
            raise Replaced("it was cut short")
        head = self._head
        same_head = file.read(len(head)) == head
        file.seek(size - len(tail))
        if not same_head or file.read(len(tail)) != tail:
            raise Replaced("it was rewritten")

    def _verify_every_byte(self, file: BinaryIO) -> None:
        """Compare the checksum, for a file that was written to and has not grown."""
        file.seek(0)
        checksum = 0
        for offset in range(0, self.size, _CHUNK):
            checksum = crc32(file.read(min(_CHUNK, self.size - offset)), checksum)
        if checksum != self._checksum:
            raise Replaced("it was rewritten")
