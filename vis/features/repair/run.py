"""Writes the repairs of a session's journals. No other code changes a journal."""

from collections.abc import Iterator
from pathlib import Path

from vis.disk.errors import SessionError
from vis.disk.liveness import FRESH_MS, Presence, read_presence
from vis.disk.locate import MAIN
from vis.disk.replace import read_span, replace_with_backup
from vis.features.repair.plan import RepairPlan
from vis.session.session import Session


class Repair:
    def __init__(self, session: Session, *, prefix: bool = False, force: bool = False) -> None:
        """The session must not have been read yet, so that any change from the first read on is noticed."""
        self._session, self._prefix, self._force = session, prefix, force
        self._versions = {agent_id: self._version(agent_id) for agent_id in session.agents}
        self._untouched = set(session.agents)
        session.load_all()

    @property
    def obstacle(self) -> str:
        """The reason why nothing may be written, or an empty string."""
        source, liveness = self._session.source, self._session.liveness
        if source.archived:
            return "a zip cannot be repaired; unpack it and repair the folder"
        if self._names_backup():
            return "a backup is never changed; copy it over wire.jsonl and repair that"
        if liveness.running and not liveness.guessed:
            return "the session is open in a running process; close it first"
        if not self._force and read_presence(source) is Presence.UNCHECKABLE:
            return (
                "the session may be running, as a presence or lock file names another host or a process "
                "that cannot be checked; add --force if it is not"
            )
        if liveness.running and not self._force:
            return (
                f"the session may be running, as its last record is under {FRESH_MS // 60_000} minutes old; "
                "add --force if it is not"
            )
        return ""

    @property
    def refusal(self) -> str:
        """The reason why Kimi Code would refuse the session even after a repair, or an empty string."""
        session = self._session
        if session.state.readable or session.source.loose:
            return ""
        return "state.json " + ("cannot be read" if session.files.stat("state.json") else "is missing")

    def plan(self, agent_id: str) -> RepairPlan:
        agent = self._session.agent(agent_id)
        if agent.trouble:
            raise SessionError(agent.trouble)
        return RepairPlan(agent, prefix=self._prefix)

    def write(self, plan: RepairPlan) -> Path:
        """Carry out a plan, and return the backup. After a SessionError the journal is as it was."""
        path = self._session.files.root.resolve() / plan.relative
        try:
            if plan.refusal:
                can_cut = plan.cut_line and not self._prefix
                advice = "; --prefix cuts it at the damage instead" if can_cut else ""
                raise OSError(f"Kimi Code would refuse it even when mended, as {plan.refusal}{advice}")
            if path.resolve() != path:
                raise OSError("it is reached through a symbolic link; put the file itself there")
            self._check(plan)
            backup = replace_with_backup(
                path, self._content(plan, mended=False), self._content(plan), lambda: self._check(plan)
            )
        except OSError as error:
            reason = f"cannot write in {path.parent}: {error.strerror}" if error.errno else error
            raise SessionError(f"{plan.relative} was left as it is: {reason}") from error
        self._untouched.discard(plan.agent_id)
        return backup

    def _content(self, plan: RepairPlan, *, mended: bool = True) -> Iterator[bytes]:
        with self._session.files.open(plan.relative) as file:
            position = 0
            for mend in plan.mends if mended else []:
                yield from read_span(file, position, mend.start)
                yield from plan.lines_for(mend)
                position = mend.stop
            yield from read_span(file, position, plan.size)

    def _check(self, plan: RepairPlan) -> None:
        self._session.refresh(self._untouched - {plan.agent_id})
        if obstacle := self.obstacle:
            raise OSError(obstacle)
        if self._session.agent(plan.agent_id).journal.missed_a_read:
            raise OSError("a part of it could not be read; try again")
        if self._version(plan.agent_id) != self._versions[plan.agent_id]:
            raise OSError("it changed meanwhile")

    def _version(self, agent_id: str) -> tuple[int, ...] | None:
        status = self._session.files.stat(self._session.source.journal(agent_id))
        return (status.st_ino, status.st_size, status.st_mtime_ns, status.st_ctime_ns) if status else None

    def _names_backup(self) -> bool:
        source = self._session.source
        if not source.loose:
            return bool(source.journals)
        name = source.journal(MAIN)
        return name.endswith(".bak") or ".jsonl." in name
