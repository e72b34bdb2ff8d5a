"""The scrubber for `--no-text`. Nothing is detected: what the vocabulary does not allow is replaced."""

import re
from collections.abc import Iterator
from functools import lru_cache
from hashlib import blake2b
from typing import Any

from transcript.values import MAX_WRITTEN_DEPTH, Json, dump_json, iso_time
from transcript.wire import vocabulary as allowed
from transcript.wire.catalogue import is_known
from transcript.wire.failures import read_failure
from transcript.wire.messages import IMPORT_TAG, parse_arguments
from transcript.wire.moved_results import read_moved
from transcript.wire.subagent_results import result_fields, swarm_members
from vis.disk.files import SessionFiles
from vis.disk.log import LogEntry, parse_log
from vis.disk.media import LEFT_OUT
from vis.features.masking.scrubber import Scrubber

_PLAIN_FIELDS = allowed.FIELDS - allowed.PAYLOAD_FIELDS
_LOG_LEVELS = ("DEBUG", "INFO", "WARN", "ERROR")
_LOG_MESSAGES = (
    "llm request failed; retrying",
    "llm request failed",
    "llm request",
    "llm response",
    "llm config",
    "prompt prediction finished",
    "compaction failed",
    "turn failed",
    "turn hit max steps",
)
_ID_ARGUMENTS = ("resume", "task_id")
_SHORTEST_LONG_ID = 24
_INNER_CALL = re.compile(r"(.{1,100})(:[0-9]{1,3})")
"""A call that a script makes has the id of the script's call, and a number."""
_TASK_ID = re.compile(r"([a-z]+-)[0-9a-z]{8}")
"""A folder called `agent-payments` has that shape too."""
_ENDING = re.compile(r"(?:\.(?:json|md|txt)|@v\d{1,6})\Z")
_NUMBERED_NAME = re.compile(r"v\d{1,6}|kimi-code\.log\.\d{1,3}|wire\.jsonl\.before-repair-\d{1,6}|\.{0,2}|~")
_ROOT = re.compile(r"[A-Z]:(?=[/\\])")
_SHORT = 256
_REMEMBERED = 1 << 12


class NoText(Scrubber):
    def __init__(self) -> None:
        super().__init__(images=False)
        self._numbers: dict[bytes, int] = {}
        self._remembered_string = lru_cache(_REMEMBERED)(self._string)
        self._remembered_path = lru_cache(_REMEMBERED)(self._path)

    def record(self, record: Any) -> Any:
        return self._scrubbed(record, "", 0, is_payload=False)

    def text(self, text: str) -> str:
        if not text.strip():
            return " " if text else ""
        return f"text-{self._number(text)}"

    def _number(self, text: str) -> int:
        digest = blake2b(text.encode(errors="surrogatepass"), digest_size=12).digest()
        number = self._numbers.setdefault(digest, len(self._numbers) + 1)
        self.counts["text"] = len(self._numbers)
        return number

    def log(self, text: str) -> str:
        return "".join(f"{self._log_line(entry)}\n" for entry in parse_log(text) if entry.time)

    def name(self, name: str) -> str:
        stem = _ENDING.sub("", name)
        is_kept = name in allowed.LAYOUT or _NUMBERED_NAME.fullmatch(stem)
        return name if is_kept else self._short_id("id", stem) + name[len(stem) :]

    def key(self, key: str) -> str:
        return key if key in allowed.FIELDS else self._remembered_path(key)

    def _scrubbed(self, value: Any, key: str, depth: int, is_payload: bool) -> Any:
        if depth > MAX_WRITTEN_DEPTH:
            return None
        if not is_payload and key not in _PLAIN_FIELDS:
            is_payload = key in allowed.PAYLOAD_FIELDS or (depth > 0 and not allowed.is_structural("id", key))
        kind = type(value)
        if kind is str:
            if key in allowed.HASH_FIELDS and value in self.new_hashes:
                return self.new_hashes[value]
            scrub = self._remembered_string if len(value) <= _SHORT else self._string
            return scrub(value, key, depth, is_payload)
        if kind is dict:
            return self._fields(value, depth, is_payload)
        if kind is list:
            return [self._scrubbed(item, key, depth + 1, is_payload) for item in value]
        is_kept = value is None or kind is bool or (key in allowed.NUMBER_FIELDS and not is_payload)
        return value if is_kept else self.text(str(value))

    def _fields(self, fields: Json, depth: int, is_payload: bool) -> Json:
        if depth == 0 and type(record_type := fields.get("type")) is str and "time" in fields:
            is_payload = not is_known(record_type)
        scrubbed = {}
        for name, item in fields.items():
            key = name if name in allowed.FIELDS else self._remembered_path(name)
            scrubbed[key] = self._scrubbed(item, name, depth + 1, is_payload and (depth, name) != (0, "time"))
        return scrubbed

    def _string(self, value: str, key: str, depth: int, is_payload: bool) -> str:
        if key in allowed.JSON_TEXT_FIELDS and (inner := parse_arguments(value)) is not value:
            return dump_json(self._scrubbed(inner, "args", depth + 1, is_payload=True)).decode()
        if key == "type" and is_known(value):
            return value if allowed.is_built_in_type(value) else f"human.{self.text(value)}"
        if key in ("output", "text"):
            return "\n".join(self._outline(value))
        if key == "url" and not is_payload:
            return LEFT_OUT
        if key in allowed.PATH_FIELDS and not allowed.is_structural(key, value):
            return self._path(value)
        if not is_payload or key in allowed.WORD_FIELDS:
            return self._word(key, value)
        return self._short_id(key, value) if key in _ID_ARGUMENTS else self.text(value)

    def _short_id(self, key: str, value: str) -> str:
        """Scrub an id that a user may have written. A task's id stays, but a UUID could be a key."""
        return self._word(key, value) if len(value) < _SHORTEST_LONG_ID else self.text(value)

    def _word(self, key: str, value: str) -> str:
        if allowed.is_structural(key, value):
            task = _TASK_ID.fullmatch(value)
            return f"{task[1]}{self._number(value):08}" if task else value
        inner_call = _INNER_CALL.fullmatch(value) if key in allowed.ID_FIELDS else None
        return self._word(key, inner_call[1]) + inner_call[2] if inner_call else self.text(value)

    def _path(self, path: str) -> str:
        """Scrub a path part by part, so that a relative path and an absolute one still name the same file."""
        root = "C:" if _ROOT.match(path) else ""
        return root + "/".join(map(self.name, re.split(r"[/\\]", path[len(root) :])))

    def _outline(self, output: str) -> Iterator[str]:
        """Keep the lines of a result that name an agent or task. Old releases record that only here."""
        fields = result_fields(output)
        if "agent_id" in fields or "task_id" in fields:
            names = [name for name in ("task_id", "agent_id", "status") if name in fields]
            yield from (f"{name}: {self._short_id(name, fields[name].strip())}" for name in names)
            yield "[summary]"
        if (moved := read_moved(output)) and (path := SessionFiles.reroot(moved.path)):
            yield f"Tool output exceeded its limit\noutput_path: {self._path(path)}"
        if IMPORT_TAG in output and output.lstrip().startswith("<system>"):
            yield f"<system></system>{IMPORT_TAG}>"
        if members := swarm_members(output):
            yield "<agent_swarm_result>"
        for member in members:
            agent, outcome = (
                self._short_id("agent_id", member.agent_id),
                self._word("outcome", member.outcome),
            )
            item, answer = self.text(member.item), self.text(member.answer)
            yield f'<subagent agent_id="{agent}" item="{item}" outcome="{outcome}">{answer}</subagent>'
        yield ("<system>ERROR: " if output.startswith("<system>ERROR") else "") + self.text(output)
        if "exit code" in output and (code := read_failure(output).exit_code) is not None and abs(code) < 256:
            yield f"Command failed with exit code: {code}."

    def _log_line(self, entry: LogEntry) -> str:
        known = next(filter(entry.message.startswith, _LOG_MESSAGES), None)
        message = known if known == entry.message else f"{known or ''} {self.text(entry.message)}".strip()
        message += "; resending" if "; resending" in entry.message else ""
        fields = (f"{self.key(name)}={self._word(name, value)}" for name, value in entry.fields.items())
        level = entry.level if entry.level in _LOG_LEVELS else "INFO"
        return f"{iso_time(entry.time)} {level:5} {message}  {' '.join(fields)}".rstrip()
