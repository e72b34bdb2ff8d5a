"""Gathering what other files of the session add to one agent's journal."""

from collections.abc import Iterator, Mapping
from typing import Any

from transcript.history.bodies import Bodies
from transcript.history.fold import Fold
from transcript.history.nodes import Call, Marker, Retry, Task, TaskInfo
from transcript.history.tree import Tree
from transcript.history.view import Surroundings, View
from transcript.values import as_dict, as_list, as_text
from transcript.wire.messages import text_of
from vis.session.scene import Scene, SessionFacts
from vis.session.side_files import read_output_tail
from vis.session.surroundings.logged_retries import LoggedRetries
from vis.session.surroundings.resumed import AT_WORK, resumed_at, resumed_fields
from vis.session.surroundings.task_files import TaskFields, TaskFiles

TORN_TAIL = "the journal ends in the middle of a record"


def unlinked_calls(tree: Tree) -> list[Call]:
    """The unanswered calls that name no subagent: before 2.1 only a call's result does."""
    return [call for call in tree.delegations.values if not call.result_line and not call.links]


def undescribed_subagents(tree: Tree) -> Iterator[tuple[Task, TaskInfo]]:
    """The subagents whose usage only their own journal has, as before 2.1."""
    infos = ((task, task.info.now) for task in tree.tasks.values)
    return ((task, info) for task, info in infos if info.agent_id and info.ended and info.usage is None)


def was_abandoned(parent: View, agent_id: str, own: Tree) -> bool:
    """Whether a subagent died with an earlier process, although the session is running again."""
    if resumed_at(parent, agent_id, own):
        return False
    calls = reversed(parent.tree.delegations.until(parent.at))
    call = next((call for call in calls if agent_id in parent.call_agents(call)), None)
    if call is None:
        return False
    infos = [info for info in map(parent.task_info, parent.call_tasks(call)) if info.agent_id == agent_id]
    if infos:
        return infos[-1].state == "lost"
    return not parent.has(call.result_line) and parent.call_state(call) == "error"


def surroundings_at(surroundings: Surroundings, tree: Tree, line: int, time: int) -> Surroundings:
    """Return the part of the present surroundings that was already true at a past position."""
    ended = {task.id: task.info.now.ended for task in tree.tasks.until(line)}
    fields = ((name, _at(each, time)) for name, each in surroundings.task_fields.items())
    return Surroundings(
        task_fields={name: each for name, each in fields if _since(each, ended.get(name, 0)) <= time},
        retries={
            step: tuple(_known_at(retry, time) for retry in retries if retry.time <= time)
            for step, retries in surroundings.retries.items()
        },
        failures={at: cause for at, cause in surroundings.failures.items() if cause.time < time},
        children={call: agents for call, agents in surroundings.children.items() if call < line},
    )


def _known_at(retry: Retry, time: int) -> Retry:
    is_to_come = retry.last_failure and retry.last_failure.time >= time
    return retry._replace(last_failure=None) if is_to_come else retry


def _at(fields: Mapping[str, Any], time: int) -> Mapping[str, Any]:
    return {**fields, **AT_WORK} if fields.get("resumed") and time < fields["ended"] else fields


def _since(fields: Mapping[str, Any], ended: int) -> int:
    return int(fields.get("resumed") or fields.get("ended", ended))


class SurroundingsReader:
    """Reads an agent's surroundings, which stay equal for as long as nothing has changed."""

    def __init__(
        self, session: SessionFacts, agent_id: str, fold: Fold, bodies: Bodies, log: LoggedRetries
    ) -> None:
        self._session, self._agent_id, self._log = session, agent_id, log
        self._tree, self._reader, self._bodies = fold.tree, fold.reader, bodies
        self._torn: Marker | None = None
        self._task_files = TaskFiles(session.files, agent_id)
        self._unrecorded: dict[str, Task] = {}

    def read(self, *, running: bool, is_busy: bool) -> Surroundings:
        tree, files, agent_id = self._tree, self._session.files, self._agent_id
        filed = self._task_files.read() if tree.has_task_files else {}
        recorded = {task.id: task for task in tree.tasks.values} if filed else {}
        informed = {name for name, task in recorded.items() if task.info.now.info_line}
        fields = {name: each for name, each in filed.items() if name not in informed}
        for task_id, described in self._subagent_fields().items():
            fields[task_id] = fields.get(task_id, {}) | described
        fields |= self._resumed_fields(fields, running=running)
        unrecorded = tuple(self._unrecorded.setdefault(n, Task(0, n)) for n in filed if n not in recorded)
        unfinished = (*tree.unfinished.now, *unrecorded) if running else ()
        logged, liveness = self._log.of(agent_id, tree), self._session.liveness
        return Surroundings(
            torn_tail=self._torn_tail(),
            task_fields=fields,
            unrecorded_tasks=unrecorded,
            outputs={task.id: read_output_tail(files, agent_id, task.id) or "" for task in unfinished},
            retries=logged.retries,
            failures=logged.failures,
            process_unknown=liveness.is_unknown and is_busy,
            children=self._children(),
        )

    def _torn_tail(self) -> Marker | None:
        if self._session.liveness.running or not self._reader.torn:
            return None
        if self._torn is None or self._torn.line != self._tree.line + 1:
            self._torn = Marker(self._tree.line + 1, 0, "m-torn", "damage", TORN_TAIL, "error")
        return self._torn

    def _subagent_fields(self) -> TaskFields:
        fields: TaskFields = {}
        for task, info in undescribed_subagents(self._tree):
            if (child := self._session.agents.get(info.agent_id)) and (scene := child.scene):
                settings = scene.tree.settings.now
                fields[task.id] = {
                    "usage": scene.usage,
                    "model": info.model or settings.model,
                    "thinking_effort": info.thinking_effort or settings.thinking_effort,
                }
        return fields

    def _resumed_fields(self, known: TaskFields, *, running: bool) -> TaskFields:
        view = View(self._tree, self._tree.line, running=True, surroundings=Surroundings(task_fields=known))
        fields: TaskFields = {}
        for agent_id, task in self._tree.task_of_agent.items():
            child = self._session.agents.get(agent_id)
            own = child.scene.view if child and child.scene else None
            if own and (resumed := resumed_fields(view, agent_id, own, running=running)):
                fields[task.id] = known.get(task.id, {}) | resumed
        return fields

    def _children(self) -> Mapping[int, tuple[str, ...]]:
        if not (calls := unlinked_calls(self._tree)):
            return {}
        linked = {link.agent_id for call in self._tree.delegations.values for link in call.links}
        unlinked = (each for each in self._session.children(self._agent_id) if each.id not in linked)
        free = [each.scene for each in unlinked if each.scene]
        children = {}
        for call in reversed(calls):
            wanted = None if call.name == "AgentSwarm" else 1
            own = [scene for scene in reversed(free) if self._serves(scene, call)][:wanted]
            free = [scene for scene in free if scene not in own]
            children[call.line] = tuple(scene.agent_id for scene in reversed(own))
        return children

    def _serves(self, child: Scene, call: Call) -> bool:
        turns = child.tree.turns.values
        if not turns or turns[0].time < call.time:
            return False
        arguments = as_dict(self._bodies.request(call, call.call_line).arguments)
        template = as_text(arguments.get("prompt_template"))
        prompts = [template.replace("{{item}}", as_text(item)) for item in as_list(arguments.get("items"))]
        given = text_of(child.bodies.input(turns[0].input_line).content)
        return any(
            prompt and prompt.strip() in given for prompt in [as_text(arguments.get("prompt")), *prompts]
        )
