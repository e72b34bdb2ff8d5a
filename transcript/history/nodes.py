"""The nodes of the turn tree: positions and short labels, never payloads.

Whatever happens to a node after its first record is stamped with its own line (0 until then), so
that a `View` can tell how things stood at any line. Ask the view for states, not the node.
"""

from collections.abc import Iterable, Iterator
from typing import Literal, NamedTuple

from transcript.stamped import Fact
from transcript.usage import Usage
from transcript.values import as_int
from transcript.wire.branches import Branch
from transcript.wire.failures import Failure

TurnState = Literal["running", "completed", "failed", "cancelled", "interrupted"]
StepState = Literal["running", "completed", "interrupted", "failed"]
CallState = Literal["running", "done", "error"]

DELEGATING_TOOLS = ("Agent", "AgentSwarm")
UNKNOWN_CAUSE = "cause not logged"
IN_EVENT = -1
"""The `index` of a frame that has a loop event to itself, rather than a place in a whole message."""


class Ending(NamedTuple):
    line: int
    time: int
    reason: str
    message: str = ""
    duration_ms: int | None = None


class Cause(NamedTuple):
    """Why a request or a turn failed."""

    time: int
    message: str
    name: str = ""
    status_code: int | None = None

    @property
    def text(self) -> str:
        status, words = str(self.status_code or ""), self.message or self.name
        return words if status in words else f"{status} {words}"


class Retry(NamedTuple):
    """A failed attempt at a model call. Its `line` is 0 when only the session log has it."""

    line: int
    time: int
    failed_attempt: int
    max_attempts: int | None = None
    delay_ms: int | None = None
    cause: Cause | None = None
    ends_step: bool = False
    """The next attempt is a step of its own."""
    known_line: int = 0
    """The line that shows that there was a next attempt, if that is a later one."""
    or_agents: tuple[str, ...] = ()
    """Agents that can equally have made it: they waited at the same step number, and the log names none."""

    @property
    def reason(self) -> str:
        words = self.cause.text if self.cause else UNKNOWN_CAUSE
        others = " or ".join(self.or_agents[:3]) + (" or another" if self.or_agents[3:] else "")
        return f"{words}; the agent cannot be told: this one or {others}" if others else words

    def because(self, cause: Cause) -> "Retry":
        return self._replace(cause=cause)


def stated_attempt(text: str) -> tuple[int, int | None]:
    """From `2/10`, the attempt that had failed and the limit. The first is 0 if nothing is stated."""
    number, _, limit = text.partition("/")
    return max((as_int(number) or 0) - 1, 0), as_int(limit)


class Turn:
    __slots__ = (
        "asides",
        "cancel",
        "continues",
        "ending",
        "engine_id",
        "first_ordinal",
        "infers_end",
        "input_line",
        "label",
        "line",
        "ordinal",
        "origin",
        "prompt",
        "renumbered_line",
        "shown_line",
        "steers",
        "steps",
        "superseded_line",
        "time",
    )

    def __init__(self, line: int, time: int, origin: str, label: str, engine_id: int | None) -> None:
        self.line = line
        self.time = time
        self.origin = origin
        self.label = label
        self.engine_id = engine_id
        self.input_line = line
        """The record that has its input; 0 if it has none."""
        self.shown_line = 0
        """A `turn.prompt` alone is no turn: this is the message, step or end that made it one."""
        self.ordinal = self.first_ordinal = 0
        self.renumbered_line = 0
        """Old releases give the number only with the first step, which can correct our count."""
        self.infers_end = False
        """Written by a release that records no `turn.ended`."""
        self.continues = False
        """A steer or notification that 2.11 ran as a turn of its own, straight after the last."""
        self.ending: Ending | None = None
        self.cancel: Ending | None = None
        self.superseded_line = 0
        self.steps: list[Step] = []
        self.steers: list[Steer] = []
        self.asides: list[Aside] = []
        self.prompt: Prompt | None = None


class Step:
    __slots__ = (
        "end_line",
        "end_time",
        "engine_id",
        "finish",
        "first_token_ms",
        "frames",
        "interruption",
        "line",
        "ordinal",
        "reported",
        "request_line",
        "retries",
        "spend",
        "stream_ms",
        "time",
        "turn",
    )

    def __init__(self, turn: Turn, line: int, time: int, ordinal: int) -> None:
        self.turn = turn
        self.line = line
        self.time = time
        self.ordinal = ordinal
        self.frames: list[Frame] = []
        self.end_line = self.end_time = 0
        self.finish = ""
        self.first_token_ms: int | None = None
        self.stream_ms: int | None = None
        self.spend: Spend | None = None
        self.reported: Usage | None = None
        """The usage on its `step.end`, kept for as long as no `usage.record` has come."""
        self.engine_id = ordinal
        """The engine's own number for it, which the log uses."""
        self.request_line = 0
        """Its first `llm.request`, in releases that record them."""
        self.retries: tuple[Retry, ...] = ()
        """Those that the journal shows."""
        self.interruption: Ending | None = None


class Spend:
    """One `usage.record`. `earlier` is the one before it in the same step."""

    __slots__ = ("alias", "earlier", "first_model", "line", "model", "renamed_line", "step", "usage")

    def __init__(self, line: int, alias: str, model: str, usage: Usage, step: Step | None) -> None:
        self.line = line
        self.alias = alias
        self.model = self.first_model = model
        """Its real name, or its alias for as long as no record has told that."""
        self.renamed_line = 0
        self.usage = usage
        self.step = step
        self.earlier: Spend | None = step.spend if step else None

    def model_at(self, at: int) -> str:
        return self.first_model if self.renamed_line > at else self.model


class Reply:
    """Text or thinking from the model."""

    __slots__ = ("index", "label", "line", "step", "thinking")

    def __init__(self, step: Step, line: int, index: int, thinking: bool, label: str) -> None:
        self.step = step
        self.line = line
        self.index = index
        self.thinking = thinking
        self.label = label


class Steer:
    """Input that arrived during a turn. It waits in `turn.steers` for the next step to take it."""

    __slots__ = ("label", "line", "origin", "taken_line", "turn")

    def __init__(self, turn: Turn, line: int, origin: str, label: str) -> None:
        self.turn = turn
        self.line = line
        self.origin = origin
        self.label = label
        self.taken_line = 0


class Link(NamedTuple):
    """A subagent or task that a call started."""

    line: int
    agent_id: str
    task: "Task | None"


class Call:
    """A tool call. One that needs approval begins with the request, before its `tool.call`."""

    __slots__ = (
        "call_line",
        "failure",
        "id",
        "index",
        "interactions",
        "label",
        "line",
        "links",
        "name",
        "result_line",
        "result_time",
        "rewritten",
        "signature",
        "step",
        "time",
    )

    def __init__(self, step: Step, line: int, time: int, call_id: str, name: str) -> None:
        self.step = step
        self.line = line
        self.time = time
        self.id = call_id
        self.name = name
        self.index = IN_EVENT
        self.label = ""
        """Its main argument: the command, path, pattern or description."""
        self.rewritten: tuple[str, ...] = ()
        """The arguments that a hook changed before it ran."""
        self.signature = 0
        """Equal for calls with equal arguments, within one process."""
        self.call_line = self.result_line = self.result_time = 0
        self.failure: Failure | None = None
        self.interactions: tuple[Interaction, ...] = ()
        self.links: tuple[Link, ...] = ()


class Interaction:
    """An approval or a question. `answer.reason` is its final state, `answer.message` what was said."""

    __slots__ = ("answer", "call", "id", "kind", "label", "line", "time")

    def __init__(self, line: int, time: int, interaction_id: str, kind: str, label: str) -> None:
        self.line = line
        self.time = time
        self.id = interaction_id
        self.kind = kind
        self.label = label
        self.call: Call | None = None
        self.answer: Ending | None = None

    @property
    def subject(self) -> str:
        return f"{self.call.name} {self.label}" if self.call and self.kind == "approval" else self.label

    @property
    def wanted(self) -> str:
        """What the agent waits for."""
        return "approval" if self.kind == "approval" else "an answer"


class TaskInfo(NamedTuple):
    kind: str = "other"
    """`shell`, `subagent`, `question` or `other`."""
    state: str = "running"
    detached: bool = True
    description: str = ""
    command: str = ""
    agent_id: str = ""
    profile: str = ""
    started: int = 0
    ended: int = 0
    exit_code: int | None = None
    error: str = ""
    model: str = ""
    thinking_effort: str = ""
    usage: Usage | None = None
    info_line: int = 0
    """Its latest `task.started` or `task.terminated`."""
    summary_line: int = 0
    """The record that has a subagent's answer."""
    call: Call | None = None
    resumed: int = 0
    """When a lost subagent went back to work without a new task."""

    @property
    def duration(self) -> int | None:
        return self.ended - self.started if self.ended >= self.started > 0 else None


class Task:
    __slots__ = ("id", "info", "line")

    def __init__(self, line: int, task_id: str) -> None:
        self.line = line
        self.id = task_id
        self.info = Fact(TaskInfo())


class PromptInfo(NamedTuple):
    status: str = ""
    """Empty while it follows from the state of its turn."""
    content_line: int = 0
    finished: int = 0
    steered: int = 0
    turn: Turn | None = None


class Prompt:
    __slots__ = ("id", "info", "line", "time")

    def __init__(self, line: int, time: int, prompt_id: str) -> None:
        self.line = line
        self.time = time
        self.id = prompt_id
        self.info = Fact(PromptInfo())


class Attachment(NamedTuple):
    line: int
    id: str
    media_type: str
    name: str
    size: int | None
    file_id: str


class Marker:
    """Something that happened beside the conversation. `turn` is the turn that was running."""

    __slots__ = ("branch", "id", "label", "level", "line", "name", "refusal", "sequel_line", "time", "turn")

    def __init__(self, line: int, time: int, marker_id: str, name: str, label: str, level: str) -> None:
        self.line = line
        self.time = time
        self.id = marker_id
        self.name = name
        self.label = label
        self.level = level
        """`info`, `warning`, `error`, or `quiet` for bookkeeping that needs no row."""
        self.turn: Turn | None = None
        self.sequel_line = 0
        """The output of a `!` command, or the prompt that a hook blocked."""
        self.branch: Branch | None = None
        """The branch that an undo opened."""
        self.refusal: str | None = None
        """Why a prompt was stopped before it became a turn."""


class TaskRef:
    __slots__ = ("line", "task", "time", "turn")

    def __init__(self, line: int, time: int, task: Task) -> None:
        self.line = line
        self.time = time
        self.task = task
        self.turn: Turn | None = None


Frame = Reply | Steer | Call
Aside = Marker | TaskRef
Item = Turn | Aside
Node = Item | Step | Frame


def calls_of(turns: Iterable[Turn]) -> Iterator[Call]:
    return (each for turn in turns for step in turn.steps for each in step.frames if isinstance(each, Call))
