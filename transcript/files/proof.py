"""Decides when a file's content is exact within one period. docs/files.md explains the rules."""

from bisect import bisect_right
from typing import Literal, NamedTuple

from transcript.files.events import ABSENT, OVERSIZE, FileCall, FileHash, Moment
from transcript.files.once import once
from transcript.files.operations import as_edited, digest_of, is_utf8
from transcript.files.packing import Packed, Packer, unpacked
from transcript.files.period import TurnPeriod, Unwatched
from transcript.files.recovery import Contents, racing_writes

Doubt = Literal["", "unwatched", "changed_outside", "no_hash", "no_bytes", "binary", "oversize"]


class FileState(NamedTuple):
    """A file at one moment. With a `doubt`, `data` and `exists` are at best a guess."""

    doubt: Doubt
    data: bytes | None = None
    """Empty bytes if the file does not exist."""
    exists: bool | None = None
    digest: str = ""
    """The hash, if it is certain. It can be certain even when the bytes are missing."""

    @property
    def exact(self) -> bool:
        return not self.doubt


def proved(data: bytes, digest: str = "") -> FileState:
    if not is_utf8(data):
        return FileState("binary", data, True, digest or digest_of(data))
    return FileState("", data, digest != ABSENT, digest or digest_of(data))


class ReplayedEdits(NamedTuple):
    """The content after some of a period's writes."""

    pieces: Packed | None
    origin: Moment | None
    """The moment of the hash or overwrite where the replay started."""
    exists: bool = True

    @property
    def data(self) -> bytes | None:
        return unpacked(self.pieces)


class Proof:
    def __init__(self, period: TurnPeriod, name: str, contents: Contents) -> None:
        self.period = period
        self.events = period.events(name)
        hashes = [each for each in self.events if isinstance(each, FileHash)]
        self.tracked = next((each for each in hashes if not each.closes), None)
        self.closing = next((each for each in hashes if each.closes), None)
        self.uses = [each for each in self.events if isinstance(each, FileCall)]
        first = self.tracked.start if self.tracked else None
        done = (use for use in self.uses if use.writes and use.outcome == "done" and use.start < period.end)
        self.writes = [use for use in done if first is None or use.start >= first]
        self._contents = contents

    def before(self, use: FileCall) -> FileState:
        """Return the state of the file just before a call."""
        return self._hashed(self.tracked) if self.tracked and self.is_tracked_for(use) else self.at(use.start)

    def is_tracked_for(self, use: FileCall) -> bool:
        """Whether the first hash is this write's input: no other write or shell call came between."""
        if not self.tracked:
            return False
        taken = self.tracked.start
        first = next((each.call for each in self.uses if each.writes and each.stop > taken), None)
        calls = (gap for gap in self.period.unwatched if gap.agent_id)
        return use.call is first and not any(gap.start < use.start and gap.stop > taken for gap in calls)

    def at(self, moment: Moment) -> FileState:
        if self.closing and moment == self.closing.start:
            if self.closing.digest != OVERSIZE and self.is_checkpoint_doubtful:
                return FileState("changed_outside")
            is_raced = any(map(self.period.is_checkpoint_raced, self.uses))
            return FileState("unwatched") if is_raced else self._hashed(self.closing)
        if moment > self.period.end or any(u.writes and u.start < moment < u.stop for u in self._effective):
            return FileState("unwatched")
        if self.tracked and moment < self.tracked.start:
            return self._before_tracked(self.tracked, moment)
        replay = self.replays[sum(use.stop <= moment for use in self.writes)]
        if replay.origin is None:
            is_hashed = self.period.has_hashes
            return FileState("unwatched" if is_hashed else "no_hash")
        if self.tracked and self.tracked.digest == OVERSIZE and replay.pieces is None:
            return FileState("oversize")
        if self.closing and not self.matches_checkpoint:
            return FileState(
                "no_bytes" if self.replays[-1].pieces is None and self._lacks_start else "changed_outside"
            )
        if (data := replay.data) is None:
            return FileState("no_bytes" if self._lacks_start else "changed_outside")
        anchors = [replay.origin]
        if self.closing and replay.origin == self.replays[-1].origin:
            anchors.append(self.closing.start)
        if not (anchors := [anchor for anchor in anchors if self.is_watched(anchor, moment)]):
            return FileState("unwatched")
        if any(origin == replay.origin and self.is_watched(moment, at) for origin, at in self._disagreements):
            return FileState("changed_outside")
        return proved(data, "" if replay.exists else ABSENT)

    def is_confirmed_at(self, moment: Moment) -> bool:
        """Whether the checkpoint confirms the replay at this moment. Never before an overwrite."""
        origin = self.replays[-1].origin if self.tracked and self.matches_checkpoint else None
        return origin is not None and origin < moment < self.period.end

    def is_watched(self, one: Moment, other: Moment) -> bool:
        start, stop = sorted((one, other))
        return not any(gap.start < stop and gap.stop > start for gap in self._unwatched)

    @once
    def replays(self) -> list[ReplayedEdits]:
        """The content before the first of `writes`, and after each one."""
        data, packer, replays = None, Packer(), [ReplayedEdits(None, None)]
        if self.tracked:
            data = self._contents.get(self.tracked)
            replays = [ReplayedEdits(packer.pack(data), self.tracked.start, self.tracked.digest != ABSENT)]
        for use in self.writes:
            operation = use.operation()
            origin = (
                self._ran_from(use) if operation and operation.kind == "overwrite" else replays[-1].origin
            )
            data = operation.applied(data) if operation else None
            replays.append(ReplayedEdits(packer.pack(data), origin))
        return replays

    @once
    def matches_checkpoint(self) -> bool:
        """Whether replaying the turn's calls gives the checkpoint's hash."""
        last = self.replays[-1]
        if not self.closing or (data := last.data) is None:
            return False
        return self.closing.digest == (digest_of(data) if last.exists else ABSENT)

    @once
    def is_checkpoint_doubtful(self) -> bool:
        """Whether the checkpoint leaves out a file that the calls changed, and no call can have put back.

        Either something else put it back, or Kimi Code skipped it because it was being saved just then.
        """
        if not (self.closing and self.closing.is_left_out and self.writes) or self.matches_checkpoint:
            return False
        last = self.replays[-1]
        has_changed = last.pieces is not None or len(self.writes) == 1  # several edits may cancel out
        return has_changed and last.origin is not None and self.is_watched(last.origin, self.closing.start)

    @property
    def _lacks_start(self) -> bool:
        return self.tracked is not None and self.replays[0].pieces is None

    @once
    def _effective(self) -> list[FileCall]:
        return [use for use in self.uses if use.outcome != "failed"]

    @once
    def _unwatched(self) -> list[Unwatched]:
        unclear = [use for use in self.uses if use.writes and use.outcome == "unclear"]
        own = (Unwatched(use.start, use.stop) for use in [*unclear, *racing_writes(self.uses)])
        return [*self.period.unwatched, *own]

    def _ran_from(self, use: FileCall) -> Moment:
        """Return when a write started to run. It waits for its agent's earlier shell calls."""
        agent_id, gaps = use.journal.agent_id, self.period.unwatched
        waited = (
            gap.stop
            for gap in gaps
            if gap.agent_id == agent_id and gap.start < use.start < gap.stop < use.stop
        )
        return max(waited, default=use.start)

    def _hashed(self, hashed: FileHash) -> FileState:
        if hashed.digest == OVERSIZE:
            return FileState("oversize", exists=True)
        data = self._contents.get(hashed)
        return (
            FileState("no_bytes", None, True, hashed.digest) if data is None else proved(data, hashed.digest)
        )

    def _before_tracked(self, tracked: FileHash, moment: Moment) -> FileState:
        earlier = [use for use in self._effective if use.start < tracked.start]
        if not self.is_watched(moment, tracked.start) or any(u.writes and u.stop > moment for u in earlier):
            return FileState("unwatched")
        state = self._hashed(tracked)
        agreed_from = tracked.start
        for use in reversed(earlier) if state.data is not None else ():
            if use.writes or not self.is_watched(use.start, tracked.start):
                break
            agrees = _agrees(use, ReplayedEdits((state.data or b"",), None, bool(state.exists)))
            if agrees is False:
                return state if moment >= agreed_from else FileState("changed_outside")
            agreed_from = use.stop if agrees else agreed_from
        return state

    @once
    def _disagreements(self) -> list[tuple[Moment | None, Moment]]:
        """The moments when a call saw other content than the replay gives, each with that replay's origin."""
        starts = [use.start for use in self.writes]
        agents = {use.journal.agent_id for use in self.uses}
        rivals = {name: [each for each in self.writes if each.journal.agent_id != name] for name in agents}
        found = []
        for use in self.uses:
            if (self.tracked and use.start < self.tracked.start) or any(
                map(use.races, rivals[use.journal.agent_id])
            ):
                continue
            count = bisect_right(starts, use.start)
            if use.writes and use.outcome == "done":
                disagrees = (
                    count
                    and self.replays[count].pieces is None
                    and self.replays[count - 1].pieces is not None
                )
            else:
                disagrees = _agrees(use, self.replays[count]) is False
            if disagrees and self.is_watched(use.start, use.stop):
                found.append((self.replays[count].origin, use.start))
        return found


def _agrees(use: FileCall, replay: ReplayedEdits) -> bool | None:
    """Whether a Read or a failed Edit saw this content. None if the call does not show that."""
    if (data := replay.data) is None:
        return None
    if not use.writes:
        reading = use.reading()
        return reading and reading.exists == replay.exists and reading.agrees(data)
    reason = use.call.failure.summary if use.call.failure else ""
    if reason.startswith("old_string not found") and (operation := use.operation()):
        return operation.old not in as_edited(data)
    return False if "modified on disk" in reason else None
