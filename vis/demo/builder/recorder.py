"""The lowest layer of the journal builder: records, their ids and times, and files waiting to be saved."""

import builtins
import json
from dataclasses import dataclass
from hashlib import blake2b, sha256
from typing import Any, NamedTuple

import orjson

from transcript.values import Json
from vis.disk.home import bucket_name

START = 1_790_000_000_000
CWD = "/home/sam/tidepool"
SESSION_ID = "session_7d3f1c52-9a40-4b6e-8c17-2e5b0a94d6f3"


@dataclass
class Clock:
    """Epoch milliseconds that pass only when told to. The agents of a session share one."""

    now: int
    tick: int = 10
    """The time that writing one record takes."""


class Setting(NamedTuple):
    """What records say about their session."""

    session_id: str = SESSION_ID
    cwd: str = CWD
    model: str = "made-up/coder"

    @property
    def bucket(self) -> str:
        return bucket_name(self.cwd)

    def agent_home(self, agent_id: str) -> str:
        """The agent's directory on the imaginary recording machine."""
        return f"/home/sam/.kimi-code/sessions/{self.bucket}/{self.session_id}/agents/{agent_id}"


class SideFile(NamedTuple):
    relative: str
    """The path, relative to the session directory."""
    content: str | bytes
    append: bool


class Recorder:
    def __init__(self, generation: int, agent_id: str, clock: Clock, setting: Setting) -> None:
        if generation not in (1, 2, 3, 4):
            raise ValueError(f"there is no generation {generation}")
        self.generation = generation
        self.agent_id = agent_id
        self.clock = clock
        self.setting = setting
        self.records: list[Json] = []
        self.unsaved_files: list[SideFile] = []
        self.unsaved_log: list[tuple[int, str]] = []
        self._ids_made = 0

    @property
    def line(self) -> int:
        """The number of the last line written."""
        return len(self.records)

    @property
    def now(self) -> int:
        return self.clock.now

    def wait(self, ms: int) -> int:
        self.clock.now += ms
        return self.clock.now

    def raw(self, record: Json) -> int:
        """Writes a record exactly as given, and returns its line."""
        self.records.append(record)
        self.clock.now += self.clock.tick
        return len(self.records)

    def add(self, type: str, /, **fields: Any) -> int:
        """Writes a record with the time and, where the generation has one, the agent's id."""
        if self.generation == 1:
            return self.raw({"type": type, **fields, "time": self.clock.now})
        return self.raw({"type": type, "agentId": self.agent_id, **fields, "time": self.clock.now})

    def bytes(self, after: int = 0) -> builtins.bytes:
        """The journal's content after this many lines."""
        content = bytearray()
        for record in self.records[after:]:
            content += _encode(record)
        return bytes(content)

    def file(self, relative: str, content: str | builtins.bytes, *, append: bool = False) -> str:
        """Queues a file in the agent's directory, and returns the path that records would give it."""
        self.unsaved_files.append(SideFile(f"agents/{self.agent_id}/{relative}", content, append))
        return f"{self.setting.agent_home(self.agent_id)}/{relative}"

    def log(self, message: str, level: str = "INFO", **fields: object) -> None:
        """Queues a line of the session log."""
        if self.generation == 1 and self.agent_id != "main":
            fields["agentId"] = self.agent_id
        pairs = " ".join(f"{key}={_log_value(value)}" for key, value in fields.items())
        self.unsaved_log.append((self.now, f"{level:<5} {message}  {pairs}".rstrip()))

    def _add_unowned(self, type: str, /, **fields: Any) -> int:
        """Writes a record of a type that never names its agent."""
        return self.raw({"type": type, **fields, "time": self.clock.now})

    def _hex(self, length: int) -> str:
        self._ids_made += 1
        return blake2b(f"{self.agent_id}/{self._ids_made}".encode(), digest_size=16).hexdigest()[:length]

    def _uuid(self) -> str:
        digits = self._hex(32)
        return f"{digits[:8]}-{digits[8:12]}-4{digits[13:16]}-8{digits[17:20]}-{digits[20:]}"

    def _message_id(self) -> str:
        return f"msg_01{self._hex(24).upper()}"


def digest(text: str) -> str:
    return sha256(text.encode(errors="surrogatepass")).hexdigest()


def _encode(record: Json) -> bytes:
    try:
        return orjson.dumps(record, option=orjson.OPT_APPEND_NEWLINE)
    except orjson.JSONEncodeError:
        # Real journals hold lone surrogates, which orjson refuses.
        return json.dumps(record, separators=(",", ":")).encode() + b"\n"


def _log_value(value: object) -> str:
    text = str(value)
    return json.dumps(text) if not text or any(mark in text for mark in ' "=\n') else text
