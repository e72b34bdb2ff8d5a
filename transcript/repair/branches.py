"""The branches of a journal as Kimi Code follows them on resume, and stand-ins for destroyed undos."""

import re
from bisect import bisect_left, bisect_right
from collections.abc import Iterable, Mapping
from typing import NamedTuple

from transcript.values import Json, as_dict, as_int
from transcript.wire.branches import TRUNK

_RECORDS_OF_AN_UNDO = 3
_NUMBERED = re.compile(r"b([1-9][0-9]{0,5})")


class Edge(NamedTuple):
    """An `agent.switched`. Positions are record numbers."""

    number: int
    branch: str
    base: str
    base_number: int


def edges_of(records: Mapping[int, Json]) -> list[Edge]:
    """The edges in order, without the malformed ones, which Kimi Code ignores."""
    edges = []
    for number, record in sorted(records.items()):
        name, base = record.get("branch"), as_dict(record.get("base"))
        base_number = as_int(base.get("line"))
        if type(name) is str and type(base.get("branch")) is str and base_number is not None:
            edges.append(Edge(number, name, base["branch"], base_number))
    return edges


def broken_chain(edges: list[Edge]) -> str:
    """Why Kimi Code cannot get from the active branch back to the first, if it cannot."""
    bases = {edge.branch: edge.base for edge in edges}
    name, seen = edges[-1].branch if edges else TRUNK, set()
    while name in bases:
        if name in seen:
            return f"branch {name[:40]} starts from itself"
        seen.add(name)
        name = bases[name]
    return "" if name == TRUNK else f"the undo that opened branch {name[:40]} is gone"


def stand_ins(edges: list[Edge], free: Iterable[int], agent_id: str) -> dict[int, Json]:
    """An empty undo for each branch whose own undo was destroyed, by record number.

    `free` are the numbers of destroyed records. Kimi Code needs every branch that another starts from. It
    needs the others too, since it names a new branch by counting them and would use a name twice.
    """
    slots = sorted(free)
    numbers = [edge.number for edge in edges]
    names = {edge.number: edge.branch for edge in edges}
    placed = []
    for name, latest in _lost_branches(edges, len(slots)):
        before = bisect_right(numbers, latest)
        fitting = slots[
            bisect_right(slots, numbers[before - 1] if before else 1) : bisect_right(slots, latest)
        ]
        if fitting:
            runs = zip(fitting, fitting[_RECORDS_OF_AN_UNDO - 1 :], strict=False)
            number = next((first for first, last in runs if last - first < _RECORDS_OF_AN_UNDO), fitting[0])
            numbers.insert(before, number)
            names[number] = name
            placed.append(number)

    def record(number: int) -> Json:
        index = bisect_left(numbers, number)
        base = {"branch": names[numbers[index - 1]] if index else TRUNK, "line": number - 1}
        fields = {"branch": names[number], "reason": "undo", "base": base, "turns": 0}
        return {"type": "agent.switched", "agentId": agent_id, **fields}

    return {number: record(number) for number in placed}


def _lost_branches(edges: list[Edge], most: int) -> list[tuple[str, int]]:
    """The branches whose undo is gone, oldest first, each with the highest possible record number."""
    latest: dict[str, int] = {}
    counted = 0
    for edge in edges:
        ordinal = int(found[1]) if (found := _NUMBERED.fullmatch(edge.branch)) else 0
        if counted < ordinal <= len(edges) + most:
            for skipped in range(counted + 1, ordinal):
                latest.setdefault(f"b{skipped}", edge.number - 1)
            counted = ordinal
        latest[edge.base] = min(latest.get(edge.base, edge.number - 1), edge.base_number)
    known = {TRUNK, *(edge.branch for edge in edges)}
    return [(name, number) for name, number in latest.items() if name not in known]
