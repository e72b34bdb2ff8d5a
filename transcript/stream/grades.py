"""Grades: how much of an agent's transcript a subscriber wants."""

from collections.abc import Iterable, Mapping
from typing import Literal

from transcript.stream.ops import Op

Grade = Literal["off", "turn", "block", "delta"]

GRADES: tuple[Grade, ...] = ("off", "turn", "block", "delta")
EVERY_AGENT = "*"
_WITHHELD = {"turn": ("step.upsert", "frame.upsert", "append"), "block": ("append",), "delta": ()}


def grade_of(grades: Mapping[str, Grade], agent_id: str) -> Grade:
    return grades.get(agent_id) or grades.get(EVERY_AGENT, "off")


def is_raised(old: Grade, new: Grade) -> bool:
    return GRADES.index(new) > GRADES.index(old)


def filter_ops(ops: Iterable[Op], grade: Grade) -> list[Op]:
    return [] if grade == "off" else [op for op in ops if op["op"] not in _WITHHELD[grade]]
