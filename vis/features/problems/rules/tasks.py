"""Rules for tasks that were still running when their session ended."""

from transcript.history.nodes import Task
from vis.features.problems.model import Finding, Findings
from vis.features.problems.rules.turns import ended_as
from vis.session.scene import Scene


def lost_task(scene: Scene, task: Task) -> Findings:
    if not scene.view.task_info(task).left_running:
        yield from ended_as("lost")(scene, task)


def left_running(scene: Scene, task: Task) -> Findings:
    if (info := scene.view.task_info(task)).left_running:
        yield Finding(task.line, 0, info.command or task.id, info.error, known=info.info_line)
