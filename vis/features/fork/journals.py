"""One journal of a fork: the first lines of its source, and the records that close them.

A journal only grows, so its first lines are the agent as it was then, undo branches and all.
"""

from codecs import BOM_UTF8
from collections.abc import Iterator

from transcript.forking.closing import ClosingRecords, is_mid_turn
from transcript.values import dump_json
from vis.disk.errors import SessionError
from vis.features.fork.destination import Destination
from vis.session.journal import JournalFile
from vis.session.scene import Scene

_CHUNK = 1 << 20


class JournalCopy:
    def __init__(self, scene: Scene, journal: JournalFile, destination: Destination) -> None:
        self.scene = scene
        self._journal = journal
        self._destination = destination
        self.check_unchanged()
        self.closing = ClosingRecords(scene.view, scene.bodies)
        if (owners := self.closing.owners) and scene.agent_id not in owners:
            raise SessionError(f"{journal.relative} is the journal of {min(owners)}; fork its whole session")

    @property
    def size(self) -> int:
        return self._journal.fold.reader.ends[self.scene.view.at]

    @property
    def is_mid_turn(self) -> bool:
        return is_mid_turn(self.scene.view)

    def content(self, now: int) -> Iterator[bytes]:
        """Yield the journal's bytes. Raises SessionError if the source is replaced meanwhile."""
        scene, last = self.scene, b"\n"
        for last in self._copied():
            yield last
        yield b"" if last.endswith(b"\n") else b"\n"
        for record in self.closing.records(scene.agent_id, self._destination.place, scene.time or now, now):
            yield dump_json(record) + b"\n"

    def check_unchanged(self) -> None:
        if self._journal.fold.tree is not self.scene.tree or self._journal.missed_a_read:
            raise self._changed()

    def _copied(self) -> Iterator[bytes]:
        start = len(BOM_UTF8) if self._journal.read_range(0, len(BOM_UTF8)) == BOM_UTF8 else 0
        stop = self.size
        for offset in range(start, stop, _CHUNK):
            end = min(offset + _CHUNK, stop)
            if len(piece := self._journal.read_range(offset, end)) != end - offset:
                raise self._changed()
            yield piece
        self.check_unchanged()

    def _changed(self) -> SessionError:
        return SessionError(
            f"{self._journal.relative} was replaced or unreadable while it was copied; try again"
        )
