"""The journal's header, and the migrations that bring older records to protocol 1.5."""

import re
from collections.abc import Callable
from typing import NamedTuple

from transcript.values import Json, as_dict, as_list, as_text
from transcript.wire.catalogue import MESSAGE

Version = tuple[int, ...]

CURRENT: Version = (1, 5)
HEADERLESS: Version = (1, 4)

_DOTTED = re.compile(r"[0-9]{1,9}(\.[0-9]{1,9})*")
_PLAN_PATH = re.compile(r"sessions/[^/]+/[^/]+/agents/(?P<agent>[^/]+)/(?P<key>plan/[^/]+/v\d+\.md)")
_RULE_BY_ACTION = {
    "run command": "Bash",
    "stop background task": "TaskStop",
    "edit file": "Write",
    "edit file outside of working directory": "Write",
    "write file": "Write",
    "run command in plan mode": None,
    "run background command": None,
}
_GOAL_SHAPES = {
    "goal.create": ("goal.create", "goalId objective completionCriterion"),
    "goal.update": ("goal.update", "status reason turnsUsed tokensUsed wallClockMs actor"),
    "goal.account_usage": ("goal.update", "tokensUsed wallClockMs"),
    "goal.continuation": ("goal.update", "turnsUsed"),
    "goal.clear": ("goal.clear", ""),
}


def _flatten_tool_calls(record: Json) -> Json:
    message = as_dict(record.get("message"))
    if not (calls := as_list(message.get("toolCalls"))):
        return record
    flat = [
        {key: value for key, value in call.items() if key != "function"} | as_dict(call.get("function"))
        for call in map(as_dict, calls)
    ]
    return record | {"message": message | {"toolCalls": flat}}


def _name_approval_rule(record: Json) -> Json:
    result = as_dict(record.get("result"))
    if (result.get("decision"), result.get("scope")) != ("approved", "session"):
        return record
    rule = _RULE_BY_ACTION.get(as_text(record.get("action")), record.get("toolName"))
    return record if rule is None else {**record, "sessionApprovalRule": rule} | record


def _reshape_goal(record: Json) -> Json:
    record_type, fields = _GOAL_SHAPES[record["type"]]
    return {"type": record_type} | {key: record[key] for key in [*fields.split(), "time"] if key in record}


def _start_goal_clock(record: Json) -> Json:
    status = record.get("status")
    counts_time = status is None and type(record.get("wallClockMs")) in (int, float)
    resumed = record["type"] == "goal.create" or status == "active" or counts_time
    if resumed and "wallClockResumedAt" not in record and type(record.get("time")) in (int, float):
        return record | {"wallClockResumedAt": record["time"]}
    return record


def _key_plan_revision(record: Json) -> Json:
    path = _PLAN_PATH.fullmatch(as_text(record.get("path")))
    if "key" in record or not path or record.get("agentId", path["agent"]) != path["agent"]:
        return record
    return {key: value for key, value in record.items() if key != "path"} | {"key": path["key"]}


class _Step(NamedTuple):
    newest: Version
    """The newest protocol whose records need the step."""
    types: tuple[str, ...]
    apply: Callable[[Json], Json]


_STEPS = (
    _Step((1,), (MESSAGE,), _flatten_tool_calls),
    _Step((1, 1), ("permission.record_approval_result",), _name_approval_rule),
    _Step((1, 3), tuple(_GOAL_SHAPES), _reshape_goal),
    _Step((1, 4), ("goal.create", "goal.update"), _start_goal_clock),
    _Step((1, 5), ("plan.revision",), _key_plan_revision),
)
_MIGRATABLE = {(1,), (1, 1), (1, 2), (1, 3), (1, 4), CURRENT}


def parse_version(value: object) -> Version | None:
    """Dot-separated numbers, without trailing zeros so that 1.5.0 equals 1.5."""
    if not _DOTTED.fullmatch(as_text(value)):
        return None
    numbers = [int(number) for number in as_text(value).split(".")]
    while numbers and not numbers[-1]:
        numbers.pop()
    return tuple(numbers)


class Protocol:
    """The protocol that a journal's first record selects."""

    def __init__(self, first_record: Json) -> None:
        self.header = first_record if first_record.get("type") == "metadata" else {}
        self.version = parse_version(self.header.get("protocol_version")) if self.header else HEADERLESS
        self._steps = [step for step in _STEPS if (self.version or ()) <= step.newest]
        self.migrated_types = frozenset(name for step in self._steps for name in step.types)

    @property
    def warning(self) -> tuple[str, str] | None:
        """A code and a message, where the header is not one that Kimi Code 2.11 writes or migrates."""
        name = as_text(self.header.get("protocol_version"))[:20]
        if not self.header:
            return "no_header", "the journal has no header, so it is read as protocol 1.4"
        if (self.version or ()) > CURRENT:
            return "newer_protocol", f"protocol {name} is newer than 1.5; its records are read as they are"
        if self.version not in _MIGRATABLE:
            return "unknown_protocol", f"no migration starts at protocol {name!r}; later ones were applied"
        if type(self.header.get("created_at")) not in (int, float):
            return "bad_header", "the header has no creation time, so Kimi Code refuses this journal"
        return None

    def migrate(self, record: Json) -> Json:
        for step in self._steps:
            if record["type"] in step.types:
                record = step.apply(record)
        return record
