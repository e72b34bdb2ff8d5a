"""Reads the JSON file that each task has up to 2.1. It is the only record of some tasks."""

from typing import Any

from transcript.history.folds.tasks import read_task_info
from vis.disk.files import SessionFiles
from vis.disk.recorded_paths import task_folders

TaskFields = dict[str, dict[str, Any]]
"""`TaskInfo` fields by task id."""


class TaskFiles:
    def __init__(self, files: SessionFiles, agent_id: str) -> None:
        self._files = files
        self._folders = task_folders(agent_id)
        self._fields: TaskFields = {}

    def read(self) -> TaskFields:
        """Read the tasks' fields. A file is read again only while it says that its task is running."""
        for folder in self._folders:
            for name in self._files.names(folder):
                task_id = name.removesuffix(".json")
                if task_id == name or self._fields.get(task_id, {}).get("state", "running") != "running":
                    continue
                if fields := read_task_info(self._files.read_json(f"{folder}/{name}") or {}):
                    self._fields[task_id] = fields
        return dict(self._fields)
