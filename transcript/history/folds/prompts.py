"""The prompt queue: the status of each prompt that has an id."""

from typing import Any

from transcript.history.nodes import Prompt, Turn
from transcript.history.tree import Tree
from transcript.values import Json, as_list, as_text


class PromptFold:
    def __init__(self, tree: Tree) -> None:
        self._tree = tree
        self._by_id: dict[str, Prompt] = {}

    def accept(self, prompt_id: str, line: int, time: int, turn: Turn) -> Prompt:
        return self._change(prompt_id, line, time, status="", content_line=line, finished=0, turn=turn)

    def completed(self, record: Json, line: int, time: int) -> None:
        reason = record.get("reason")
        status = reason if reason in ("failed", "blocked") else "completed"
        self._change(as_text(record.get("promptId")), line, time, status=status, finished=time)

    def refused(self, record: Json, line: int, time: int) -> None:
        """Fold a `turn.ended` that names prompts. From 2.13 on, nothing else records their end."""
        reason = as_text(record.get("reason"))
        status = reason if reason in ("completed", "failed", "blocked") else "aborted"
        for prompt_id in filter(None, map(as_text, as_list(record.get("promptIds")))):
            self._change(prompt_id, line, time, status=status, finished=time)

    def aborted(self, record: Json, line: int, time: int) -> None:
        self._change(as_text(record.get("promptId")), line, time, status="aborted", finished=time)

    def steered(self, record: Json, line: int, time: int) -> None:
        for prompt_id in map(as_text, as_list(record.get("promptIds"))):
            self._change(prompt_id, line, time, status="completed", content_line=line, steered=time)

    def _change(self, prompt_id: str, line: int, time: int, **fields: Any) -> Prompt:
        prompt = self._by_id.get(prompt_id)
        if prompt is None:
            prompt = self._by_id[prompt_id] = Prompt(line, time, prompt_id)
            self._tree.prompts.add(line, prompt)
        prompt.info.add(line, prompt.info.now._replace(**fields))
        self._tree.revised.add(line, prompt)
        return prompt
