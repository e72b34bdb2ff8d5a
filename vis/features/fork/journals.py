"""One journal of a fork: the first lines of its source, and the records that close them.

A journal only grows, so its first lines are the agent as it was then, undo branches and all.
"""

from codecs import BOM_UTF8
from collections.abc import Iterator

from transcript.values import Json, as_dict, as_list, as_text, as_time, dump_json, present
from transcript.wire.catalogue import MESSAGE
from transcript.wire.messages import origin_of
from vis.disk.errors import SessionError
from vis.disk.locate import MAIN
from vis.features.fork.destination import Destination
from vis.session.journal import JournalFile
from vis.session.scene import Scene

_CHUNK = 1 << 20
_LOCAL = "local"


def time_of(record: Json) -> int:
    return as_time(record.get("created_at" if record["type"] == "metadata" else "time"))


class JournalCopy:
    """The lines of a scene, read once for what they would set going again."""

    def __init__(self, scene: Scene, journal: JournalFile, destination: Destination) -> None:
        self.scene = scene
        self.latest_time = 0
        self.cron_ids: dict[str, None] = {}
        self.standing_approvals: list[int] = []
        """The lines of a foreign source that approve a tool for the whole session."""
        self._journal = journal
        if journal.fold.tree is not scene.tree:
            raise self._changed()
        self._destination = destination
        self._tasks: dict[str, Json] = {}
        self._reported: set[tuple[str, ...]] = set()
        self._workspace: str | None = None
        self._has_origin = self._is_elsewhere = False
        owners: set[str] = set()
        for line, record in scene.bodies.records(0, scene.view.at):
            self.latest_time = max(self.latest_time, time_of(record))
            self._take(record, line)
            owners.add(as_text(record.get("agentId")))
        if (named := owners - {""}) and scene.agent_id not in named:
            raise SessionError(f"{journal.relative} is the journal of {min(named)}; fork its whole session")

    @property
    def size(self) -> int:
        return self._journal.fold.reader.ends[self.scene.view.at]

    @property
    def running_tasks(self) -> int:
        return sum(info.get("status") == "running" for info in self._tasks.values())

    @property
    def is_mid_turn(self) -> bool:
        view = self.scene.view
        return view.last_turn is not None and view.turn_state(view.last_turn) == "running"

    def content(self, now: int) -> Iterator[bytes]:
        """Raises SessionError if the source is replaced meanwhile."""
        last = b"\n"
        for last in self._copied():
            yield last
        yield b"" if last.endswith(b"\n") else b"\n"
        for record in self._closing(now):
            yield (
                dump_json(record | {"agentId": self.scene.agent_id, "time": record.get("time", now)}) + b"\n"
            )

    def _take(self, record: Json, line: int) -> None:
        match record["type"]:
            case "cron.add":
                self.cron_ids[as_text(as_dict(record.get("task")).get("id"))] = None
            case "cron.delete":
                for job_id in as_list(record.get("ids")):
                    self.cron_ids.pop(as_text(job_id), None)
            case "task.started" | "task.terminated":
                info = as_dict(record.get("info"))
                self._tasks[as_text(info.get("taskId"))] = info
            case "task.waitDelivered" if line in self.scene.view.chain:
                self._reported |= {tuple(as_text(key).split("\0")[:2]) for key in as_list(record.get("keys"))}
            case "runtime.set_binding":
                self._workspace = as_text(record.get("workspaceId"))
            case "environment.set_binding":
                self._has_origin |= "originCwd" in record
                self._is_elsewhere = "cwd" in record or record.get("environmentId") != _LOCAL
            case "permission.record_approval_result" if self._destination.is_foreign:
                if as_dict(record.get("result")).get("scope") == "session":
                    self.standing_approvals.append(line)
            case kind if kind == MESSAGE and line in self.scene.view.chain:
                origin = origin_of(as_dict(record.get("message")))
                if task_id := as_text(origin.get("taskId")):
                    self._reported.add((task_id, as_text(origin.get("status"))))

    def _copied(self) -> Iterator[bytes]:
        ends = self._journal.fold.reader.ends
        start = len(BOM_UTF8) if self._journal.read_range(0, len(BOM_UTF8)) == BOM_UTF8 else 0
        for line in self.standing_approvals:
            yield from self._span(start, ends[line - 1])
            yield dump_json(_approved_once(self.scene.bodies.record(line))) + b"\n"
            start = ends[line]
        yield from self._span(start, self.size)
        if self._journal.missed_a_read:
            raise self._changed()

    def _span(self, start: int, stop: int) -> Iterator[bytes]:
        for offset in range(start, stop, _CHUNK):
            end = min(offset + _CHUNK, stop)
            if len(piece := self._journal.read_range(offset, end)) != end - offset:
                raise self._changed()
            yield piece

    def _changed(self) -> SessionError:
        return SessionError(
            f"{self._journal.relative} was replaced or unreadable while it was copied; try again"
        )

    def _closing(self, now: int) -> Iterator[Json]:
        view, destination = self.scene.view, self._destination
        if self.is_mid_turn and (turn := view.last_turn):
            turn_id = view.ordinal(turn) if turn.engine_id is None else turn.engine_id
            yield {
                "type": "turn.ended",
                "turnId": turn_id,
                "reason": "cancelled",
                "time": self.scene.time or now,
            }
        yield {"type": "forked"}
        if self.cron_ids:  # 2.0.2 keeps its jobs across `forked`
            yield {"type": "cron.delete", "ids": list(self.cron_ids)}
        yield from ({"type": "task.terminated", "info": info} for info in self._silenced_tasks(now))
        if destination.is_foreign:
            yield {"type": "permission.set_mode", "mode": "manual"}
        if destination.is_moved or (destination.is_foreign and self._is_elsewhere):
            tells_of_move = destination.is_moved and self.scene.agent_id == MAIN and not self._has_origin
            origin = destination.old_cwd if tells_of_move else ""
            yield present(type="environment.set_binding", environmentId=_LOCAL, originCwd=origin or None)
        is_bound_here = destination.keeps_environment and self._workspace == destination.bucket
        if self._workspace is not None and not is_bound_here:
            yield {"type": "runtime.set_binding", "workspaceId": destination.bucket, "runtimeId": _LOCAL}

    def _silenced_tasks(self, now: int) -> Iterator[Json]:
        """Those of which Kimi Code would tell the model, in a turn that nobody asked for."""
        for task_id, info in self._tasks.items():
            status, silenced = as_text(info.get("status")), info | {"terminalNotificationSuppressed": True}
            is_told = info.get("detached") is False or info == silenced or (task_id, status) in self._reported
            if task_id and status == "running":
                yield silenced | {"status": "lost", "endedAt": self.scene.time or now}
            elif task_id and not is_told:
                yield silenced


def _approved_once(record: Json) -> Json:
    """Such an approval holds even in manual mode, and no later record takes it back."""
    result = {key: value for key, value in as_dict(record.get("result")).items() if key != "scope"}
    return {key: value for key, value in record.items() if key != "sessionApprovalRule"} | {"result": result}
