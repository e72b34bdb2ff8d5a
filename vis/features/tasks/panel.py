"""The Tasks panel: the goal, the todo list, and the cron jobs and tasks of every agent."""

from collections import Counter
from collections.abc import Iterator, Sequence
from functools import partial
from itertools import chain
from typing import NamedTuple

from transcript.history.cron import CronJob, cron_jobs
from transcript.history.goals import GoalRun, goal_runs
from transcript.history.nodes import Task
from vis.entries.tools import todo_spans
from vis.features.tasks import agenda
from vis.features.tasks.task_rows import COLUMNS, listed_task_detail, listed_task_row
from vis.kit.panel import Panel, PanelKeys, Place, Reaction, Select, session_version
from vis.kit.relatives import subagent_place
from vis.render.blocks import Detail
from vis.render.keys import Key
from vis.render.row import Row, Span, muted, state_mark
from vis.render.table import figure_heading
from vis.session.scene import Scene


class TaskSection(NamedTuple):
    title: str
    summary: Sequence[Span]
    has_columns: bool = False


class Todo(NamedTuple):
    title: str
    status: str


class TaskRow(NamedTuple):
    owner: Scene
    """The scene of the agent that the row belongs to."""
    section: TaskSection
    subject: Task | CronJob | Todo | GoalRun | None
    """None for the heading of the section."""
    line: int = 0

    @property
    def identity(self) -> object:
        """A key that stays the same while the subject's state changes."""
        subject = self.subject
        name = subject.id if isinstance(subject, Task | CronJob) else None
        if isinstance(subject, Todo | GoalRun):
            name = subject.title if isinstance(subject, Todo) else str(subject.line)
        return self.section.title, name


def _agenda_rows(scene: Scene) -> Iterator[TaskRow]:
    if goals := [*goal_runs(scene.view)]:
        section = TaskSection("Goals", [])
        yield TaskRow(scene, section, None)
        yield from (TaskRow(scene, section, each, each.line) for each in goals)
    if (todos := scene.tree.todos.at(scene.view.at)).items:
        items = [Todo(*item) for item in todos.items]
        done = sum(item.status == "done" for item in items)
        section = TaskSection("Todo list", [muted(f"{done}/{len(items)} done")])
        yield from (TaskRow(scene, section, each, todos.line) for each in (None, *items))


def _job_rows(owner: Scene) -> Iterator[TaskRow]:
    if jobs := cron_jobs(owner.view, owner.bodies, agenda.jobs_in_files(owner)):
        scheduled = sum(not job.deleted_line for job in jobs)
        section = TaskSection(f"Cron jobs of {owner.agent_id}", [muted(f"{scheduled} scheduled")])
        yield TaskRow(owner, section, None)
        yield from (TaskRow(owner, section, job, job.line) for job in jobs)


def _task_rows(owner: Scene) -> Iterator[TaskRow]:
    if tasks := owner.view.tasks:
        states = Counter(owner.view.task_info(task).state_words for task in tasks)
        ordered = sorted(states, key=lambda state: (state != "running", state == "completed", state))
        summary = [(f"{states[state]:,} {state}", state_mark(state)[1]) for state in ordered]
        section = TaskSection(f"Tasks of {owner.agent_id}", summary, has_columns=True)
        yield TaskRow(owner, section, None)
        yield from (TaskRow(owner, section, task, task.line) for task in tasks)


def _is_running(row: TaskRow) -> bool:
    return isinstance(row.subject, Task) and row.owner.view.task_info(row.subject).state == "running"


class Tasks(Panel[TaskRow]):
    slow = True

    def __init__(self) -> None:
        super().__init__()
        self._rows: list[TaskRow] = []
        self._by_owner: dict[Scene, list[TaskRow]] = {}
        self._has_clocks = False

    @property
    def keys(self) -> PanelKeys[TaskRow]:
        return (
            Key("tasks_subagent", "l", "open subagent", self.open_subagent),
            Key("next", "J", "next section", partial(self.to_section, 1), in_footer=False),
            Key("previous", "K", "previous section", partial(self.to_section, -1), in_footer=False),
        )

    def version(self, scene: Scene) -> object:
        return session_version(scene), self._has_clocks and scene.session.clock() // 1000

    def offers(self, scene: Scene, row: TaskRow | None, key_id: str) -> bool:
        return bool(row and isinstance(row.subject, Task) and row.owner.view.task_info(row.subject).agent_id)

    def rows(self, scene: Scene) -> Sequence[TaskRow]:
        owners = [scene, *(peer for peer in scene.peers() if peer is not scene)]
        known = self._by_owner
        made = {
            each: known[each] if each in known else [*_job_rows(each), *_task_rows(each)] for each in owners
        }
        rows = [*_agenda_rows(scene), *chain.from_iterable(made.values())]
        self._by_owner, self._rows = made, rows
        self._has_clocks = scene.is_present and any(map(_is_running, rows))
        return rows

    def empty(self, scene: Scene) -> str:
        return f"No tasks, cron jobs, todo list or goal{'' if scene.is_present else ' yet'}."

    def draw(self, scene: Scene, row: TaskRow, width: int) -> Row:
        subject = row.subject
        if subject is None:
            title = (row.section.title, "bold")
            if not row.section.has_columns:
                return Row([title], row.section.summary)
            summary = (span for each in row.section.summary for span in ("  ", each))
            return figure_heading(COLUMNS, width, Row([title, *summary]))
        if isinstance(subject, Task):
            return listed_task_row(row.owner, subject, width)
        if isinstance(subject, CronJob):
            drawn = agenda.job_row(subject)
        elif isinstance(subject, Todo):
            drawn = Row(todo_spans(*subject))
        else:
            drawn = agenda.goal_row(subject)
        return drawn._replace(indent=2)

    def pinned(self, scene: Scene, top_row: TaskRow) -> TaskRow | None:
        return top_row._replace(subject=None) if top_row.subject else None

    def detail(self, scene: Scene, row: TaskRow) -> Detail | None:
        if row.subject is None:
            row = next((each for each in self._rows if each.section is row.section and each.subject), row)
        if isinstance(row.subject, Task):
            return listed_task_detail(row.owner, row.subject)
        if isinstance(row.subject, CronJob):
            return agenda.job_detail(row.owner, row.subject)
        if isinstance(row.subject, GoalRun):
            return agenda.goal_detail(row.owner, row.subject)
        return agenda.todos_detail(row.owner) if row.subject else None

    def place(self, scene: Scene, row: TaskRow) -> Place | None:
        return Place(row.owner.agent_id, row.line) if row.line else None

    def raw_lines(self, scene: Scene, row: TaskRow) -> Sequence[int]:
        lines = [row.line, row.subject.deleted_line if isinstance(row.subject, CronJob) else 0]
        lines += row.subject.info.lines if isinstance(row.subject, Task) else []
        return [line for line in sorted(set(lines)) if row.owner.view.has(line)]

    def locate(self, scene: Scene, rows: Sequence[TaskRow]) -> int:
        """The first running task; with a line selected or none running, the last task up to that line."""
        running = (index for index, row in enumerate(rows) if self.line is None and _is_running(row))
        earlier = [
            index
            for index, row in enumerate(rows)
            if row.owner is scene and row.subject and row.line <= (self.line or scene.view.at)
        ]
        return next(running, earlier[-1] if earlier else 1)

    def find_again(self, scene: Scene, rows: Sequence[TaskRow], row: TaskRow, index: int) -> int:
        wanted = row.identity
        if index < len(rows) and rows[index].identity == wanted:
            return index
        return next((i for i, each in enumerate(rows) if each.identity == wanted), index)

    def open_subagent(self, scene: Scene, row: TaskRow | None) -> Reaction:
        if not row or not isinstance(row.subject, Task):
            return None
        info = row.owner.view.task_info(row.subject)
        if not info.agent_id:
            return "This task is not a subagent."
        return subagent_place(scene, info.agent_id, info.call.time if info.call else info.started)

    def to_section(self, direction: int, scene: Scene, row: TaskRow | None) -> Reaction:
        rows = self._rows
        firsts = [rows[index + 1] for index, each in enumerate(rows) if each.subject is None]
        titles = [each.section.title for each in firsts]
        index = titles.index(row.section.title) + direction if row and row.section.title in titles else 0
        return Select(firsts[index]) if 0 <= index < len(firsts) else None
