"""Following one piece of text back to where the model first saw it."""

from collections.abc import Callable
from functools import cache
from typing import NamedTuple

from transcript.context.carried import Content
from transcript.context.contents import (
    content_kind,
    content_name,
    is_subagent_prompt,
    sent_text,
    strings_in,
    task_of,
    user_text,
)
from transcript.context.conversation import StoredMessage
from transcript.context.model_context import ContextFold, ModelContext
from transcript.context.unstored import NOT_STORED
from transcript.history.bodies import Bodies
from transcript.history.nodes import Call, Step, calls_of
from transcript.history.positions import line_after, line_before_reply
from transcript.history.runs import asking_line
from transcript.history.view import View
from transcript.values import Json, as_text, present
from vis.features.why.pieces import excerpt_of, has_piece
from vis.session.scene import Scene

_PROMPT_NAMES = {"shell_command": "your ! command or its output", "cron_job": "a scheduled prompt"}


class Source(NamedTuple):
    """A place that had a piece."""

    kind: str
    """An origin is `prompt`, `instructions`, `result` or `model`. On the way are `summary`,
    `subagent_prompt` and `subagent_report`."""
    agent_id: str
    line: int
    name: str = ""
    call: Call | None = None
    """The call that a result answers."""

    def to_json(self) -> Json:
        call_id = self.call.id if self.call and self.kind == "result" else None
        return present(kind=self.kind, agent_id=self.agent_id, line=int(self.line), call_id=call_id)


class Route(NamedTuple):
    origin: Source
    via: tuple[Source, ...] = ()
    """What passed it along, nearest first."""
    excerpt: str = ""
    """The piece with the words around it, in the last message that was found to have it."""
    context_line: int = 0
    """The line of the context that has that message."""


class _Entry(NamedTuple):
    line: int
    content: Content
    text: str


class _Onward(NamedTuple):
    """The context in which to look next, and the origin if that context does not have the piece."""

    passed_by: Source
    scene: Scene
    line: int
    otherwise: Source


class OriginFinder:
    """Searches the contexts of one session. Agents that are not loaded end a route. For one thread."""

    def __init__(self, fold_of: Callable[[Bodies], ContextFold] | None = None) -> None:
        """`fold_of` lets a caller keep the folds, which are small, for longer than the finder."""
        self._fold_of = fold_of or cache(ContextFold)
        self._context = cache(self._read_context)
        self._entries = cache(self._read_entries)

    def doubts(self, scene: Scene, step: Step) -> list[str]:
        """Why the step's context is not known exactly, so that a source may be missed."""
        return self._context(scene, line_before_reply(scene.tree, step)).approximate

    def route(self, scene: Scene, step: Step, piece: str) -> Route | None:
        """None if nothing in the step's context had the piece."""
        line = line_before_reply(scene.tree, step)
        via: list[Source] = []
        origin: Source | None = None
        text, context_line = "", 0
        while entry := self._earliest(scene, line, piece):
            text, context_line = entry.text, line
            origin = _source(scene, entry, piece)
            onward = self._onward(scene, entry, origin, piece)
            if onward is None or onward.passed_by in via[-50:]:  # damaged files can form a circle
                break
            passed_by, scene, line, origin = onward
            via.append(passed_by)
        return Route(origin, tuple(via), excerpt_of(text, piece), context_line) if origin else None

    def _earliest(self, scene: Scene, line: int, piece: str) -> _Entry | None:
        return next((entry for entry in self._entries(scene, line) if has_piece(entry.text, piece)), None)

    def _read_context(self, scene: Scene, line: int) -> ModelContext:
        return self._fold_of(scene.bodies).at(View(scene.tree, line, running=True))

    def _read_entries(self, scene: Scene, line: int) -> list[_Entry]:
        context = self._context(scene, line)
        contents: list[tuple[int, Content]] = [(context.system_prompt.line, context.system_prompt)]
        contents += ((context.tools.line, tool) for tool in context.tools.declared)
        for stored, position in zip(context.messages, context.positions, strict=True):
            if position is not None and stored.remark != NOT_STORED:
                contents.append((stored.line, stored))
        return [_Entry(line, content, sent_text(content)) for line, content in contents]

    def _onward(self, scene: Scene, entry: _Entry, source: Source, piece: str) -> _Onward | None:
        if not isinstance(stored := entry.content, StoredMessage):
            return None
        if source.kind == "summary":
            return _Onward(source, scene, stored.line - 1, source._replace(kind="model"))
        if is_subagent_prompt(stored):
            return _into_parent(scene, source, piece)
        for agent_id in _reporting_agents(scene, stored, source.call) if source.kind == "result" else ():
            if (child := scene.peer(agent_id)) and (line := _end_of_run(scene, child, source)):
                replies = (
                    each for each in self._entries(child, line) if content_kind(each.content) == "reply"
                )
                if any(has_piece(each.text, piece) for each in replies):
                    return _Onward(
                        source._replace(kind="subagent_report", name=agent_id), child, line, source
                    )
        return None


def _source(scene: Scene, entry: _Entry, piece: str) -> Source:
    content = entry.content
    kind = content_kind(content)
    source = Source(kind, scene.agent_id, entry.line, content_name(content, kind))
    if not isinstance(content, StoredMessage):
        name = source.name if kind == "system" else f"description of {source.name}"
        return source._replace(kind="instructions", name=name)
    if kind == "reply":
        return source._replace(kind="model")
    if kind == "result":
        return source._replace(call=_answered_call(scene, content))
    if kind != "summary" and has_piece(user_text(content), piece):
        return source._replace(kind="prompt", name=_prompt_name(scene, content))
    return source._replace(kind="instructions", name="hook or skill") if kind == "prompt" else source


def _prompt_name(scene: Scene, stored: StoredMessage) -> str:
    turn = scene.tree.turn_at(stored.line)
    if turn and turn.ending and turn.ending.line == stored.line:  # only an import ends where it begins
        return "an imported conversation"
    typed = "a prompt" if scene.session.parent(scene.agent_id) else "your prompt"
    return _PROMPT_NAMES.get(stored.origin["kind"], typed)


def _answered_call(scene: Scene, stored: StoredMessage) -> Call | None:
    """The call of a result, or the call that started the task of a notification."""
    if stored.role != "tool":
        tasks = (task for task in scene.view.tasks if task.id == task_of(stored))
        return next((scene.view.task_info(task).call for task in tasks), None)
    turn, call_id = scene.tree.turn_at(stored.line), as_text(stored.message.get("toolCallId"))
    calls = [
        call for call in calls_of([turn] if turn else []) if call.id == call_id and call.line <= stored.line
    ]
    return next((call for call in calls if call.result_line == stored.line), calls[-1] if calls else None)


def _reporting_agents(scene: Scene, stored: StoredMessage, call: Call | None) -> list[str]:
    view, task_id = scene.view, task_of(stored)
    of_task = [view.task_info(task).agent_id for task in view.tasks if task.id == task_id] if task_id else []
    return [agent_id for agent_id in (*(view.call_agents(call) if call else ()), *of_task) if agent_id]


def _end_of_run(parent: Scene, child: Scene, report: Source) -> int:
    """The subagent's last line of the work that it had been given before the report."""
    runs, tree = parent.runs.get(child.agent_id, []), child.tree
    turns = (
        turn for turn in reversed(tree.turns.values) if asking_line(runs, tree, turn.line) <= report.line
    )
    return next((line_after(tree, turn) for turn in turns), 0)


def _into_parent(child: Scene, prompt: Source, piece: str) -> _Onward | None:
    agent = child.session.parent(child.agent_id)
    if not (parent := agent and child.peer(agent.id)):
        return None
    line = asking_line(parent.runs.get(child.agent_id, []), child.tree, prompt.line)
    if not (step := parent.tree.step_at(line)):
        return None
    calls = (frame for frame in step.frames if isinstance(frame, Call))
    written = (
        text for call in calls for text in strings_in(parent.bodies.request(call, parent.view.at).arguments)
    )
    is_written = any(has_piece(text, piece) for text in written)
    origin = Source("model", parent.agent_id, line) if is_written else prompt._replace(kind="instructions")
    return _Onward(
        prompt._replace(kind="subagent_prompt"), parent, line_before_reply(parent.tree, step), origin
    )
