"""A made-up working tree, and the hashes and backups that Kimi Code takes of it."""

from hashlib import sha256
from typing import Any

from transcript.paths import system_of
from transcript.values import Json
from vis.demo.builder.recorder import Recorder, digest


class WorkingTree:
    """Follows the Write and Edit calls of every agent. Change `files` to stand for a shell or an editor."""

    def __init__(self, main: Recorder, files: dict[str, bytes], *, keeps_backups: bool = True) -> None:
        self.files = files
        self.turn_id: int | None = None
        """The id of the main agent's running turn. While it is None, nothing is tracked."""
        self._main = main
        self._keeps_backups = keeps_backups
        self._tracked: dict[str, bytes | None] = {}
        self._open: dict[str, tuple[str, Any]] = {}
        self._version = 0

    def before_call(self, call_id: str, name: str, args: Any) -> None:
        path = self._target(name, args)
        self._open[call_id] = path, args
        if path and path not in self._tracked and self.turn_id is not None and self._main.generation > 2:
            self._tracked[path] = self.files.get(path)
            self._main.add("file_history.tracked", turnId=self.turn_id, path=path, entry=self._entry(path))

    def after_success(self, call_id: str) -> None:
        path, args = self._open.pop(call_id, ("", None))
        if not path:
            return
        data = self.files.get(path, b"")
        if "content" in args:
            self.files[path] = (data if args.get("mode") == "append" else b"") + args["content"].encode()
            return
        old, new = (args[key].encode() for key in ("old_string", "new_string"))
        if data.count(b"\r\n") == data.count(b"\n") > 0:
            old, new = old.replace(b"\n", b"\r\n"), new.replace(b"\n", b"\r\n")
        data = data.replace(old, new)
        self.files[path] = data if self._main.generation == 4 else data.removeprefix(b"\xef\xbb\xbf")

    def begin_turn(self, turn_id: int) -> None:
        self.turn_id, self._tracked = turn_id, {}

    def end_turn(self) -> None:
        if self._tracked:
            changed = (path for path, data in self._tracked.items() if data != self.files.get(path))
            entries = {path: self._entry(path) for path in changed}
            self._main.add("file_history.checkpoint", turnId=self.turn_id, phase="end", entries=entries)
        self.turn_id, self._tracked = None, {}

    def _target(self, name: str, args: Any) -> str:
        if name not in ("Write", "Edit") or "/plans/" in args["path"]:
            return ""
        system = system_of(cwd := self._main.setting.cwd)
        return system.normalised(args["path"], cwd).removeprefix(f"{system.normalised(cwd)}/")

    def _entry(self, path: str) -> Json:
        self._version += 1
        if (data := self.files.get(path)) is None:
            return {"key": None, "version": self._version}
        key = f"file-history/{digest(path)}@v{self._version}"
        if self._keeps_backups:
            self._main.file(key, data)
        return {
            "key": key,
            "version": self._version,
            "contentHash": sha256(data).hexdigest(),
            "size": len(data),
        }
