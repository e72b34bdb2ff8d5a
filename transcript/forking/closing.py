"""The records that close a copied journal, so that nothing of the source starts again in the fork."""

from collections.abc import Iterator
from typing import NamedTuple

from transcript.files.machine import LOCAL
from transcript.forking.cut import time_of
from transcript.history.bodies import Bodies
from transcript.history.view import View
from transcript.paths import is_same_path
from transcript.values import Json, as_dict, as_list, as_text, present
from transcript.wire.catalogue import MESSAGE
from transcript.wire.messages import origin_of


class Workplace(NamedTuple):
    """The directory and environment that a fork works in."""

    cwd: str
    bucket: str
    is_pinned: bool = False
    """True if `cwd` is not the root of the bucket's project. The state and the journals must then name it."""
    environment: str = LOCAL
    moved_from: str | None = None
    """The source's directory if it differs, else None. Empty if the source names no directory."""

    def binding(self, origin: str = "") -> Json:
        return present(
            type="environment.set_binding",
            environmentId=self.environment,
            cwd=self.cwd if self.is_pinned else None,
            originCwd=origin or None,
        )


def is_mid_turn(view: View) -> bool:
    return view.last_turn is not None and view.turn_state(view.last_turn) == "running"


class ClosingRecords:
    """Finds what a resume would restore from a view's lines, and builds the records that prevent it."""

    def __init__(self, view: View, bodies: Bodies) -> None:
        self.latest_time = 0
        self.cron_ids: dict[str, None] = {}
        self._view = view
        self._tasks: dict[str, Json] = {}
        self._reported: set[tuple[str, ...]] = set()
        self._workspace: str | None = None
        self._binding: Json = {}
        self._has_origin = False
        owners: set[str] = set()
        for line, record in bodies.records(0, view.at):
            self.latest_time = max(self.latest_time, time_of(record))
            self._take(record, line)
            owners.add(as_text(record.get("agentId")))
        self.owners = owners - {""}
        """The agents that the records name."""

    @property
    def running_tasks(self) -> int:
        return sum(info.get("status") == "running" for info in self._tasks.values())

    def records(self, agent_id: str, place: Workplace, cut_time: int, now: int) -> Iterator[Json]:
        for record in self._unstamped(agent_id, place, cut_time):
            yield record | {"agentId": agent_id, "time": record.get("time", now)}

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
            case "task.waitDelivered" if line in self._view.chain:
                self._reported |= {tuple(as_text(key).split("\0")[:2]) for key in as_list(record.get("keys"))}
            case "runtime.set_binding":
                self._workspace = as_text(record.get("workspaceId"))
            case "environment.set_binding":
                self._has_origin |= "originCwd" in record
                self._binding = record
            case kind if kind == MESSAGE and line in self._view.chain:
                origin = origin_of(as_dict(record.get("message")))
                if task_id := as_text(origin.get("taskId")):
                    self._reported.add((task_id, as_text(origin.get("status"))))

    def _unstamped(self, agent_id: str, place: Workplace, cut_time: int) -> Iterator[Json]:
        view, is_moved = self._view, place.moved_from is not None
        if is_mid_turn(view) and (turn := view.last_turn):
            turn_id = view.ordinal(turn) if turn.engine_id is None else turn.engine_id
            yield {"type": "turn.ended", "turnId": turn_id, "reason": "cancelled", "time": cut_time}
        yield {"type": "forked"}
        if self.cron_ids:  # 2.0.2 keeps its jobs across `forked`
            yield {"type": "cron.delete", "ids": list(self.cron_ids)}
        yield from ({"type": "task.terminated", "info": info} for info in self._silenced_tasks(cut_time))
        if is_moved or not self._is_bound_to(place):
            origin = as_text(self._binding.get("cwd")) or place.moved_from or ""
            yield place.binding(origin if agent_id == "main" and not self._has_origin else "")
        if self._workspace is not None and (is_moved or self._workspace != place.bucket):
            yield {"type": "runtime.set_binding", "workspaceId": place.bucket, "runtimeId": LOCAL}

    def _is_bound_to(self, place: Workplace) -> bool:
        """Whether the agent would work in `place`. Its last binding overrides `state.json`."""
        if self._binding.get("environmentId", LOCAL) != place.environment:
            return False
        cwd = as_text(self._binding.get("cwd"))
        return is_same_path(cwd, place.cwd) if cwd else not place.is_pinned

    def _silenced_tasks(self, cut_time: int) -> Iterator[Json]:
        """Yield, marked as silent, the tasks that would make Kimi Code start a turn by itself."""
        for task_id, info in self._tasks.items():
            status, silenced = as_text(info.get("status")), info | {"terminalNotificationSuppressed": True}
            is_told = info.get("detached") is False or info == silenced or (task_id, status) in self._reported
            if task_id and status == "running":
                yield silenced | {"status": "lost", "endedAt": cut_time}
            elif task_id and not is_told:
                yield silenced
