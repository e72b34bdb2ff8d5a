"""The nodes of the turn tree. They hold positions and short labels, never payloads.

Each later event of a node is stamped with its own line (0 until it happens), so a `View` can give the state
at any line. Ask the view for states, not the node.
"""

from collections.abc import Iterable, Iterator
from dataclasses import dataclass, field
from functools import partial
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
WRITING_TOOLS = ("Write", "Edit")
UNKNOWN_CAUSE = "cause not logged"
IN_EVENT = -1
"""The `index` of a frame that has its own loop event, and is not part of a whole message."""


class Ending(NamedTuple):
    """How something ended: a turn, a step, or the wait for an answer."""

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
    """True if the next attempt is a separate step."""
    known_line: int = 0
    """The line that shows that there was a next attempt, if that is a later one."""
    or_agents: tuple[str, ...] = ()
    """Other agents that may have made it: they were at the same step number, and the log names none."""
    last_failure: Cause | None = None
    """How the step's last attempt failed. Some releases log only that one."""

    @property
    def cause_text(self) -> str:
        if self.cause is None and self.last_failure:
            return f"only the last attempt's failure is logged: {self.last_failure.text}"
        return self.cause.text if self.cause else UNKNOWN_CAUSE

    @property
    def reason(self) -> str:
        words = self.cause_text
        others = " or ".join(self.or_agents[:3]) + (" or another" if self.or_agents[3:] else "")
        return f"{words}; the agent cannot be told: this one or {others}" if others else words


def stated_attempt(text: str) -> tuple[int, int | None]:
    """Parse a text like `2/10` into the number of the failed attempt (0 if none is given) and the limit."""
    number, _, limit = text.partition("/")
    return max((as_int(number) or 0) - 1, 0), as_int(limit)


@dataclass(slots=True, eq=False, repr=False)
class Turn:
    """One input, and all that the agent did about it until it stopped."""

    line: int
    time: int
    origin: str
    label: str
    engine_id: int | None
    input_line: int = field(init=False)
    """The record that has its input; 0 if it has none."""
    shown_line: int = 0
    """The line of the message, step or end that confirmed the turn. A `turn.prompt` alone is not a turn."""
    ordinal: int = 0
    first_ordinal: int = 0
    renumbered_line: int = 0
    """The line where the number was corrected. Old releases give the number only with the first step."""
    infers_end: bool = False
    """True if the release that wrote it records no `turn.ended`."""
    continues: bool = False
    """True for a steer or notification that 2.11 ran as a separate turn, right after the previous one."""
    ending: Ending | None = None
    cancel: Ending | None = None
    superseded_line: int = 0
    steps: "list[Step]" = field(default_factory=list)
    steers: "list[Steer]" = field(default_factory=list)
    asides: "list[Aside]" = field(default_factory=list)
    prompt: "Prompt | None" = None
    predictions: "tuple[Spend, ...]" = ()
    """The cost of predicting the next prompt after this turn."""

    def __post_init__(self) -> None:
        self.input_line = self.line


@dataclass(slots=True, eq=False, repr=False)
class Step:
    """One request to the model, with its reply and the calls in it."""

    turn: Turn
    line: int
    time: int
    ordinal: int
    frames: "list[Frame]" = field(default_factory=list)
    end_line: int = 0
    end_time: int = 0
    finish: str = ""
    first_token_ms: int | None = None
    stream_ms: int | None = None
    spend: "Spend | None" = None
    reported: Usage | None = None
    """The usage in its `step.end`. It counts until a `usage.record` is written."""
    engine_id: int = 0
    """The engine's own number for it, which the log uses."""
    request_line: int = 0
    """Its first `llm.request`, in releases that record them."""
    retries: tuple[Retry, ...] = ()
    """The retries that the journal shows."""
    interruption: Ending | None = None


class Spend:
    """One `usage.record`. `earlier` is the one before it in the same step."""

    __slots__ = ("alias", "earlier", "first_model", "line", "model", "renamed_line", "step", "usage")

    def __init__(self, line: int, alias: str, model: str, usage: Usage, step: Step | None) -> None:
        self.line = line
        self.alias = alias
        self.model = self.first_model = model
        """The model's real name, or its alias until a record gives the name."""
        self.renamed_line = 0
        self.usage = usage
        self.step = step
        self.earlier: Spend | None = step.spend if step else None

    def model_at(self, at: int) -> str:
        return self.first_model if self.renamed_line > at else self.model


@dataclass(slots=True, eq=False, repr=False)
class Reply:
    """Text or thinking from the model."""

    step: Step
    line: int
    index: int
    thinking: bool
    label: str


@dataclass(slots=True, eq=False, repr=False)
class Steer:
    """Input that arrived during a turn. It waits in `turn.steers` for the next step to take it."""

    turn: Turn
    line: int
    origin: str
    label: str
    taken_line: int = 0


class Link(NamedTuple):
    """A subagent or task that a call started."""

    line: int
    agent_id: str
    task: "Task | None"


@dataclass(slots=True, eq=False, repr=False)
class Call:
    """A tool call. If it needs approval, it begins at the request, before its `tool.call`."""

    step: Step
    line: int
    time: int
    id: str
    name: str
    index: int = IN_EVENT
    label: str = ""
    """Its main argument: the command, path, pattern or description."""
    rewritten: tuple[str, ...] = ()
    """The arguments that a hook changed before it ran."""
    signature: int = 0
    """Equal for calls with equal arguments, within one process."""
    call_line: int = 0
    result_line: int = 0
    result_time: int = 0
    failure: Failure | None = None
    interactions: "tuple[Interaction, ...]" = ()
    links: tuple[Link, ...] = ()

    @property
    def is_foreign(self) -> bool:
        """Whether another coding agent made the call. Its name and arguments may mean other things."""
        return self.id.startswith("acp_")


@dataclass(slots=True, eq=False, repr=False)
class Interaction:
    """An approval or a question. `answer.reason` is its final state, `answer.message` what was said."""

    line: int
    time: int
    id: str
    kind: str
    label: str
    call: Call | None = None
    answer: Ending | None = None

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
    left_running: bool = False
    """True if the user let the command keep running when the session closed. Its state is `lost`."""

    @property
    def state_words(self) -> str:
        return "left running" if self.left_running else self.state

    @property
    def went_wrong(self) -> bool:
        """Whether the task failed. Being left running, or a session takeover, is not a failure."""
        is_routine = self.left_running or (self.state == "killed" and self.error == "session takeover")
        return self.state not in ("running", "completed") and not is_routine

    @property
    def duration(self) -> int | None:
        return self.ended - self.started if self.ended >= self.started > 0 else None


@dataclass(slots=True, eq=False, repr=False)
class Task:
    """A shell command, subagent or question that runs beside the conversation."""

    line: int
    id: str
    info: Fact[TaskInfo] = field(default_factory=partial(Fact, TaskInfo()))


class PromptInfo(NamedTuple):
    status: str = ""
    """Empty while the status follows from the state of its turn."""
    content_line: int = 0
    finished: int = 0
    steered: int = 0
    turn: Turn | None = None


@dataclass(slots=True, eq=False, repr=False)
class Prompt:
    line: int
    time: int
    id: str
    info: Fact[PromptInfo] = field(default_factory=partial(Fact, PromptInfo()))


class Attachment(NamedTuple):
    line: int
    id: str
    media_type: str
    name: str
    size: int | None
    file_id: str


@dataclass(slots=True, eq=False, repr=False)
class Marker:
    """Something that happened beside the conversation. `turn` is the turn that was running."""

    line: int
    time: int
    id: str
    name: str
    label: str
    level: str
    """`info`, `warning`, `error`, or `quiet` for bookkeeping that needs no row."""
    turn: Turn | None = None
    sequel_line: int = 0
    """The line of a `!` command's output, or of the prompt that a hook blocked."""
    branch: Branch | None = None
    """The branch that an undo opened."""
    refusal: str | None = None
    """Why a prompt was stopped before it became a turn."""


@dataclass(slots=True, eq=False, repr=False)
class TaskRef:
    line: int
    time: int
    task: Task
    turn: Turn | None = None


Frame = Reply | Steer | Call
Aside = Marker | TaskRef
Item = Turn | Aside
Node = Item | Step | Frame


def calls_of(turns: Iterable[Turn]) -> Iterator[Call]:
    return (each for turn in turns for step in turn.steps for each in step.frames if isinstance(each, Call))
