"""Builds session directories like Kimi Code's, for tests, benchmarks and the demo."""

import json
import os
import time
from hashlib import sha256
from pathlib import Path

from transcript.values import Json, iso_time, present
from vis.demo.builder.context_size import usage
from vis.demo.builder.journal import Journal
from vis.demo.builder.recorder import CWD, SESSION_ID, START, Clock, Setting, SideFile
from vis.demo.builder.toolbox import numbered
from vis.demo.builder.working_tree import WorkingTree
from vis.disk.replace import retry_while_open

__all__ = ["START", "Journal", "SessionBuilder", "numbered", "usage"]


class SessionBuilder:
    """A made-up session. Only `save` writes it, and may be called again and again to play it live."""

    def __init__(
        self,
        home: Path,
        session_id: str = SESSION_ID,
        title: str = "A made-up session",
        cwd: str = CWD,
        generation: int = 4,
        start: int = START,
    ) -> None:
        self.session_id = session_id
        self.title = title
        self.setting = Setting(session_id, cwd)
        self.directory = home / "sessions" / self.setting.bucket / session_id
        self.clock = Clock(start)
        self.state: Json = {}
        """Fields that override or add to those of `state.json`."""
        self.main = Journal(generation, clock=self.clock, setting=self.setting)
        self.journals = {"main": self.main}
        self._created_at = start
        self._entries: dict[str, Json] = {
            "main": {"homedir": self.setting.agent_home("main"), "type": "main"}
        }
        self._saved_lines: dict[str, int] = {}
        self._saved_state = ""

    def agent(
        self, id: str, parent: str = "main", profile: str = "coder", swarm_item: str | None = None
    ) -> Journal:
        """The journal of a subagent, created at the first call."""
        if id not in self.journals:
            generation = self.main.generation
            self.journals[id] = Journal(
                generation, id, profile=profile, clock=self.clock, setting=self.setting
            )
            self.journals[id].working_tree = self.main.working_tree
            entry: Json = {"homedir": self.setting.agent_home(id), "type": "sub"}
            if generation == 1:
                entry.update(present(parentAgentId=parent, swarmItem=swarm_item))
            else:
                # The new engine names main here however deep the agent is.
                entry["parentAgentId"] = "main"
                entry["labels"] = present(parentAgentId=parent, swarmItem=swarm_item, profileName=profile)
            self._entries[id] = entry
        return self.journals[id]

    def work_on(self, files: dict[str, bytes], *, keeps_backups: bool = True) -> None:
        """From now on Write and Edit change these files, and the journal has their hashes."""
        self.main.working_tree = WorkingTree(self.main, files, keeps_backups=keeps_backups)

    def wire(self, agent_id: str = "main") -> Path:
        return self.directory / "agents" / agent_id / "wire.jsonl"

    def file(self, relative: str, content: str | bytes, *, append: bool = False) -> Path:
        self.main.unsaved_files.append(SideFile(relative, content, append))
        return self.directory / relative

    def image(self, png: bytes, name: str = "image.png") -> str:
        """Stores a picture under `media/`, and returns its URL for `Journal.prompt`."""
        file_id = f"f_{sha256(png).hexdigest()}"
        self.file(f"media/{file_id}.png", png)
        meta = {"version": 1, "key": f"{file_id}.png", "name": name, "mediaType": "image/png"}
        self.file(f"media/meta/{file_id}.json", json.dumps(meta))
        return f"kimi-file://{file_id}"

    def presence(self, pid: int | None = None, *, started_at: int | None = None) -> Path:
        """Marks the session as open in a process, by default this one. Readers check it against real time."""
        import socket

        pid = os.getpid() if pid is None else pid
        marker = {
            "version": 1,
            "pid": pid,
            "hostname": socket.gethostname(),
            "startedAt": time.time_ns() // 1_000_000 if started_at is None else started_at,
        }
        return self.file(f"presence/{pid}-00000000-0000-4000-8000-000000000000.json", json.dumps(marker))

    def save(self) -> Path:
        """Writes what is new. Side files go first, so that a reader never meets a record without its file."""
        for journal in self.journals.values():
            for side_file in journal.unsaved_files:
                self._write(*side_file)
            journal.unsaved_files.clear()
        self._save_log()
        for agent_id, journal in reversed(self.journals.items()):
            if new := journal.bytes(self._saved_lines.get(agent_id, 0)):
                self._write(f"agents/{agent_id}/wire.jsonl", new, append=agent_id in self._saved_lines)
                self._saved_lines[agent_id] = journal.line
        if (state := json.dumps(self._state())) != self._saved_state:
            self._write("state.json", state, append=False)
            self._saved_state = state
        return self.directory

    def _save_log(self) -> None:
        entries: list[tuple[int, str]] = []
        for journal in self.journals.values():
            entries += journal.unsaved_log
            journal.unsaved_log.clear()
        if entries:
            text = "".join(
                f"{iso_time(at)} {line}\n" for at, line in sorted(entries, key=lambda entry: entry[0])
            )
            self._write("logs/kimi-code.log", text, append=bool(self._saved_lines))

    def _write(self, relative: str, content: str | bytes, append: bool) -> None:
        path, data = self.directory / relative, content.encode() if isinstance(content, str) else content
        path.parent.mkdir(parents=True, exist_ok=True)
        if append:
            with path.open("ab") as file:
                file.write(data)
        else:
            draft = path.with_name(f"{path.name}.tmp.{os.getpid()}.0")
            draft.write_bytes(data)
            retry_while_open(os.replace, draft, path)

    def _state(self) -> Json:
        created_at, updated_at = self._created_at, self.clock.now
        shared = present(
            title=self.title,
            isCustomTitle=True,
            lastPrompt=self.main.last_prompt or None,
            agents=self._entries,
        )
        if self.main.generation == 1:
            own = present(
                createdAt=iso_time(created_at),
                updatedAt=iso_time(updated_at),
                custom={"cwd": self.setting.cwd},
            )
        else:
            own = present(
                id=self.session_id,
                version=2,
                cwd=self.setting.cwd,
                createdAt=created_at,
                updatedAt=updated_at,
                archived=False,
                titleKind="custom",
                lastTurnReason=self.main.last_reason,
                custom={},
            )
        return {**own, **shared, **self.state}
