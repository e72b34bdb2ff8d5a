"""Finds the file checkpoints whose sizes the turn's own calls do not explain. It reads no record twice."""

from transcript.history.nodes import Call
from transcript.history.tree import Tree
from transcript.values import Json, as_dict, as_int, as_text


class SizeFold:
    """Flags the checkpoints that may hide a lost edit, so that the slow search can skip the other turns."""

    def __init__(self, tree: Tree) -> None:
        self._tree = tree
        self._turn_id: object = None
        self._sizes: dict[str, int] = {}
        self._growths: list[tuple[Call, int]] = []

    def tracked(self, record: Json, line: int, time: int) -> None:
        if record.get("turnId") != self._turn_id:
            self._turn_id, self._sizes, self._growths = record.get("turnId"), {}, []
        self._sizes[as_text(record.get("path"))] = _size(record.get("entry"))

    def called(self, call: Call, arguments: Json) -> None:
        if self._sizes:
            new = _length(arguments.get("content", arguments.get("new_string")))
            overwrites = call.name == "Write" and arguments.get("mode") != "append"
            old = self._sizes.get(call.label, 0) if overwrites else _length(arguments.get("old_string"))
            self._growths.append((call, new - old))

    def checkpoint(self, record: Json, line: int, time: int) -> None:
        tree, entries = self._tree, as_dict(record.get("entries"))
        grown = sum(map(_size, entries.values())) - sum(self._sizes.values())
        turn = self._growths[0][0].step.turn if self._growths else None
        is_alone = (
            turn and not tree.unfinished.at(turn.line) and not tree.delegations.between(turn.line, line)
        )
        meant = sum(growth for call, growth in self._growths if not call.failure)
        if not is_alone or len(entries) != len(self._sizes) or grown != meant:
            tree.unexplained_checkpoints.add(line)
        self._sizes, self._growths = {}, []


def _size(entry: object) -> int:
    return as_int(as_dict(entry).get("size")) or 0


def _length(text: object) -> int:
    return len(as_text(text).encode(errors="replace"))
