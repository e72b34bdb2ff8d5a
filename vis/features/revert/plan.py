"""What a revert would do to each file. Making a plan writes nothing."""

from collections import Counter
from collections.abc import Callable, Iterator, Sequence
from functools import cache, partial
from pathlib import Path
from typing import Literal, NamedTuple

from transcript.files.events import FileCall
from transcript.files.merge import Clash, Conflict, with_one_hunk_undone
from transcript.files.reversal import FileStep, RevertStep, UnknownContent, steps_of, take_back_all
from transcript.forking.source_point import last_rebuilt_line
from vis.entries.file_changes import missing_journals
from vis.features.files.export_masks import masks_in
from vis.features.revert.cautions import cautions
from vis.features.revert.project import DiskFile, OffLimits, Project, read_file, why_not_writable
from vis.features.revert.targets import RevertTarget
from vis.session.scene import Scene

Outcome = Literal["reverted", "unchanged", "conflict", "unknown"]


class FilePlan(NamedTuple):
    name: str
    outcome: Outcome
    reason: str = ""
    found: DiskFile = DiskFile(None)
    result: bytes | None = None
    """The content to write, if it is `reverted`. None removes the file."""
    clashes: Sequence[Clash] = ()
    mode: int = 0o644
    """The mode to use if the file has to be created."""


class RevertPlan(NamedTuple):
    title: str
    project: Project
    files: list[FilePlan]
    cautions: Sequence[str] = ()

    @property
    def changed(self) -> list[FilePlan]:
        return [each for each in self.files if each.outcome == "reverted"]

    @property
    def left_alone(self) -> list[FilePlan]:
        return [each for each in self.files if each.outcome in ("conflict", "unknown")]


def plan_revert(scene: Scene, target: RevertTarget, project: Project) -> RevertPlan:
    history, real_name = target.changes.history, cache(project.real_name)
    wanted = [*map(real_name, target.paths)]
    by_file: dict[str, list[FileCall]] = {}
    for name, use in _chosen_writes(target):
        if not wanted or is_among(real_name(name), wanted):
            by_file.setdefault(real_name(name), []).append(use)
    recorded_names: dict[str, set[str]] = {}
    for index in {use.start.period for uses in by_file.values() for use in uses}:
        for name in history.period(index).uses:
            recorded_names.setdefault(real_name(name), set()).add(name)
    may_be_masked = not scene.session.source.is_in(project.home) or last_rebuilt_line(
        scene.view, scene.bodies
    )
    files = []
    for name, uses in by_file.items():
        plan = plan_file(project, name, partial(_steps, target, sorted(recorded_names[name]), uses))
        first = min(uses, key=lambda use: use.start)
        removes = plan.outcome == "reverted" and plan.result is None
        if removes and (project.root / history.names.of_call(first.journal, first.call)).is_symlink():
            plan = FilePlan(
                name, "conflict", "the agent created a file where there is now a link to this one"
            )
        elif may_be_masked and (masks := Counter(masks_in(plan.result)) - Counter(masks_in(plan.found.data))):
            plan = FilePlan(name, "unknown", f"the session has only the mask {min(masks)}, not its value")
        files.append(plan)
    unseen = [] if target.paths else target.changes.files_of_missing_agents
    files += (
        FilePlan(name, "unknown", missing_journals(target.changes.missing_agents))
        for name in unseen
        if name not in by_file
    )
    files.sort(key=lambda each: each.name)
    return RevertPlan(target.title, project, files, cautions(scene, target))


def plan_file(project: Project, name: str, steps: Callable[[bytes | None], Sequence[RevertStep]]) -> FilePlan:
    """Plan one file. `steps` takes its current content, and returns the changes to revert, oldest first."""
    try:
        path = project.resolve(name)
        found = read_file(path)
        result = take_back_all(steps(found.data), found.data)
    except (OffLimits, UnknownContent) as error:
        return FilePlan(name, "unknown", str(error))
    except Conflict as error:
        return FilePlan(name, "conflict", str(error), clashes=error.clashes)
    if result == found.data:
        return FilePlan(name, "unchanged")
    if reason := why_not_writable(path, found):
        return FilePlan(name, "conflict", reason)
    return FilePlan(name, "reverted", found=found, result=result)


def is_among(name: str, paths: Sequence[str]) -> bool:
    """Whether a file is one of these, or lies in one of them."""
    return any(Path(name).is_relative_to(each) for each in paths)


def _chosen_writes(target: RevertTarget) -> Iterator[tuple[str, FileCall]]:
    """Yield the selected writes that ran or may have run. An interrupted call counts."""
    for name, calls in target.changes.writes:
        for journal, call in calls:
            use = target.changes.history.use(journal, call)
            if use and use.outcome != "failed" and target.call in (None, call):
                yield name, use


def _steps(
    target: RevertTarget, names: list[str], uses: list[FileCall], now: bytes | None
) -> list[RevertStep]:
    steps = steps_of(target.changes.history, names, uses, now)
    if target.hunk is None:
        return steps
    match steps:
        case [FileStep(bytes() as before, bytes() as after)]:
            return [FileStep(with_one_hunk_undone(before, after, *target.hunk), after)]
    return steps
