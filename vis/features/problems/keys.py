"""The count of problems in the header, and stepping through them with `e` and `E`."""

from bisect import bisect_left, bisect_right
from collections import Counter
from functools import partial

from vis.disk.locate import MAIN
from vis.features.problems.finder import is_undone, problems_of
from vis.features.problems.model import Problem
from vis.features.problems.panel import Problems, place_of
from vis.features.problems.problem_rows import SEVERITY_MARKS
from vis.kit.host import Extension, Host
from vis.kit.panel import Position
from vis.render import figures
from vis.render.row import Span
from vis.session.scene import Scene


class ProblemKeys(Extension):
    badge_panel = "Problems"

    def __init__(self, host: Host) -> None:
        super().__init__(host)
        self._panel = host.panel_of(Problems)
        self._source = problems_of(host.session)
        self._counting, self._stepping = host.background(), host.background()
        self._counted: object = None
        self._count: Span = ""
        self._stops: tuple[object, list[list[Problem]]] = (None, [])
        self._pending_steps = 0
        """Steps that have been asked for and not yet taken."""

    def badge(self) -> Span:
        """The problems as last counted. Any change starts a new count, which redraws the header."""
        scene = self.host.scene
        if scene and self._counted != (version := self._panel.version(scene)):
            self._counted = version
            self._counting.submit(partial(self._source.counts, scene), self._show_count, asked=False)
        return self._count

    def badge_clicked(self) -> Position:
        return self.host.position._replace(panel="Problems")

    def step(self, direction: int) -> None:
        if scene := self.host.scene:
            self._pending_steps += direction
            self._stepping.submit(partial(self._find_stops, scene), self._go_to_stop)

    def _show_count(self, counts: Counter[str]) -> None:
        shown = [severity for severity in ("error", "warning") if counts[severity]]
        text = " ".join(f"{SEVERITY_MARKS[severity][0]} {counts[severity]:,}" for severity in shown)
        before, self._count = self._count, (text, f"bold {SEVERITY_MARKS[shown[0]][1]}") if shown else ""
        if self._count != before:
            self.host.show_header()

    def _find_stops(self, scene: Scene) -> list[list[Problem]]:
        """The places where `e` stops: the problems of one line, or repeats in a row within a turn."""
        # Landing on an undone problem opens its branch, from which `e` must still reach the later ones.
        problems = self._source.at(scene.now if scene.view.between_turns else scene)
        if problems is not self._stops[0]:
            stops: list[list[Problem]] = []
            for problem in problems:
                if problem.severity == "info" or not problem.line:
                    continue
                if stops and _belong_together(scene, stops[-1][-1], problem):
                    stops[-1].append(problem)
                else:
                    stops.append([problem])
            self._stops = problems, stops
        return self._stops[1]

    def _go_to_stop(self, stops: list[list[Problem]]) -> None:
        host, steps, self._pending_steps = self.host, self._pending_steps, 0
        scene, line = host.scene, host.position.line
        if not steps or scene is None:
            return
        if not stops:
            elsewhere = "No problem has a line to go to. The Problems panel lists them."
            host.react(
                elsewhere if self._count else "No errors or warnings. Notes are in the Problems panel."
            )
            return
        line = scene.view.at + 2 if line is None else line
        own = (
            i for i, stop in enumerate(stops) if stop[0].line == line and stop[0].agent_id == scene.agent_id
        )
        if (current := next(own, None)) is None:
            here = (scene.bodies.time_at(min(line, scene.view.at)), scene.agent_id, line)
            find = bisect_right if steps > 0 else bisect_left
            current = find(stops, here, key=lambda stop: stop[0].moment) - (steps > 0)
        index = (current + steps) % len(stops)
        host.go(place_of(stops[index][0]))
        now = host.session.agents[host.position.agent_id].scene or scene
        host.warn(f"{index + 1:,} of {len(stops):,} · {_describe(now, stops[index])}")


def _belong_together(scene: Scene, earlier: Problem, later: Problem) -> bool:
    owner = scene.session.agents[later.agent_id].scene
    if owner is None or earlier.agent_id != later.agent_id:
        return False
    if earlier.line == later.line:
        return True
    return earlier.kind == later.kind and owner.tree.turn_at(earlier.line) is owner.tree.turn_at(later.line)


def _describe(scene: Scene, stop: list[Problem]) -> str:
    first = stop[0]
    repeats = sum(each.kind == first.kind for each in stop)
    remarks = ["" if first.agent_id == MAIN else first.agent_id, "undone" if is_undone(scene, first) else ""]
    remarks.append(figures.count(repeats, "time") if repeats > 1 else "")
    others = dict.fromkeys(each.title for each in stop if each.code != first.code)
    return " · ".join(filter(None, [*remarks, first.message, *others]))
