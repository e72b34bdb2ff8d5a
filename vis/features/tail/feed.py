"""The stream of a session as lines to read: one for each thing that starts or ends."""

from collections.abc import Iterator, Mapping

from transcript.history.delta import Delta
from transcript.history.nodes import Call, Reply, Step, Turn
from transcript.history.outline import Attempt, Entry, inside, is_top_level, place_line
from transcript.history.replies import reply_parts
from transcript.history.view import View
from transcript.stream.grades import Grade, grade_of
from vis.disk.locate import MAIN
from vis.entries.entry_rows import entry_row, task_row
from vis.entries.status import heading_rows, status_spans
from vis.render import figures
from vis.render.row import MUTED, NAME, WARN, Row, muted
from vis.session.scene import Scene
from vis.session.session import Session


def _state(view: View, entry: Entry) -> object:
    """An entry is printed again whenever this changes."""
    if isinstance(entry, Turn):
        return view.turn_state(entry)
    if isinstance(entry, Call):
        return view.call_state(entry), [
            view.interaction_state(each) for each in view.call_interactions(entry)
        ]
    return len(reply_parts(view, entry)) if isinstance(entry, Reply) else None


class Feed:
    def __init__(self, session: Session, grades: Mapping[str, Grade]) -> None:
        self._session = session
        self._grades = grades
        self._seen = {agent.id: agent.scene for agent in session.agents.values() if agent.scene}

    def opening(self) -> Iterator[Row]:
        """Yield the first rows: the newest turn of main and of each working agent."""
        yield from heading_rows(self._seen[MAIN])[:2]
        for agent_id, scene in self._seen.items():
            named = agent_id in self._grades or agent_id == MAIN or self._session.agents[agent_id].is_busy
            if named and (turn := scene.view.last_turn) and grade_of(self._grades, agent_id) != "off":
                for entry in self._entries(scene, turn):
                    yield self._line(scene, entry_row(scene, entry), scene.bodies.time_at(entry.line))

    def news(self) -> Iterator[Row]:
        """What has happened since the last call."""
        for name, agent in self._session.agents.items():
            is_wanted = grade_of(self._grades, name) != "off"
            if is_wanted and agent.scene and agent.scene is not self._seen.get(name):
                yield from self._rows(agent.scene)

    def _rows(self, scene: Scene) -> Iterator[Row]:
        seen, self._seen[scene.agent_id] = self._seen.get(scene.agent_id), scene
        if seen and seen.tree is not scene.tree:
            yield self._line(scene, Row([("the journal was replaced; following the new one", WARN)]))
            return
        old = seen.view if seen else View(scene.tree, 0, running=True)
        yield from self._entry_rows(old, scene)
        yield from self._task_rows(old, scene)
        if old.running and not scene.view.running and scene.agent_id == MAIN:
            yield self._line(scene, Row(status_spans(scene, self._session.clock())))

    def _entries(self, scene: Scene, turn: Turn) -> list[Entry]:
        return [turn, *([] if grade_of(self._grades, scene.agent_id) == "turn" else inside(scene.view, turn))]

    def _entry_rows(self, old: View, scene: Scene) -> Iterator[Row]:
        view, delta = scene.view, Delta(old, scene.view)
        for item in (each for each in [*delta.turns, *delta.added] if is_top_level(view, each)):
            is_old_turn = place_line(item) <= old.at
            entries = self._entries(scene, item) if isinstance(item, Turn) else [item]
            for entry in [*entries[1:], item] if is_old_turn else entries:
                if isinstance(entry, Attempt):
                    is_news = entry.retry not in old.retries(entry.step)
                else:
                    is_new = entry.line > old.at or (entry is item and not is_old_turn)
                    is_news = is_new or _state(old, entry) != _state(view, entry)
                if is_news and isinstance(entry, Step):
                    yield self._line(scene, Row([muted(f"step {entry.ordinal}")], indent=2))
                elif is_news:
                    yield self._line(scene, entry_row(scene, entry))

    def _task_rows(self, old: View, scene: Scene) -> Iterator[Row]:
        view = scene.view
        for task in Delta(old, view).tasks:
            info, was = view.task_info(task), old.task_info(task).state if task.line <= old.at else None
            lines = []
            if "running" in (was or "running", info.state) and not info.resumed:
                before, output = (each.surroundings.outputs.get(task.id) for each in (old, view))
                is_wanted = grade_of(self._grades, scene.agent_id) == "delta"
                lines = _new_lines(before or "", output, scene, task.id) if is_wanted else []
            for line in lines:
                yield self._line(scene, Row([(f"{task.id} │ ", MUTED), line], indent=4))
            # A new task already has a row among the entries, before its output.
            if info.state != was if was else lines and info.state != "running":
                yield self._line(scene, task_row(scene, task)._replace(indent=4))

    def _line(self, scene: Scene, row: Row, time: int = 0) -> Row:
        clock = figures.clock(time or self._session.clock())
        return Row([muted(clock), (f" {scene.agent_id:<9}", NAME), " " * row.indent, *row.left], row.right)


def _new_lines(before: str, output: str | None, scene: Scene, task_id: str) -> list[str]:
    """The lines completed since; for a task that is over (`output` None), all that is left."""
    text = (scene.bodies.read_output(task_id) or "") if output is None else output[: output.rfind("\n") + 1]
    printed = before[: before.rfind("\n") + 1]
    if text.startswith(printed):
        return text[len(printed) :].splitlines()
    return text.partition(printed[-500:])[2].splitlines() or text.splitlines()
