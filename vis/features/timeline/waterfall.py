"""Bars on one time axis: of the whole session, of some turns, or of one turn's steps and calls."""

from bisect import bisect_left, bisect_right
from collections.abc import Callable, Iterator, Sequence
from functools import partial
from operator import attrgetter

from transcript.history.nodes import Call, Step, Turn
from transcript.history.outcomes.phases import call_phases, calls_in, one_at_a_time, run_time, step_end
from transcript.usage import Usage, total_usage
from vis.entries.entry_details import usage_facts
from vis.entries.entry_rows import call_row, turn_cells
from vis.features.timeline.line import NEWEST, TimelineLine, Zoom, branch_remark, entry_line, words_line
from vis.features.timeline.overview import AgentStats, SessionStats
from vis.features.timeline.plot import Plot
from vis.features.timeline.summary import agent_detail, agent_label
from vis.features.timeline.time_axis import TimeAxis
from vis.features.timeline.time_bars import time_bar
from vis.features.timeline.track import Lane, lane_of, shifted
from vis.kit.panel import Place
from vis.render import figures
from vis.render.blocks import Detail, Facts
from vis.render.charts import Cell, chart_row, ruler
from vis.render.keys import shown_key
from vis.render.row import NAME, Row, Span, muted, state_mark
from vis.render.unmarked import unmarked
from vis.session.spending.costs import subagent_usage, tokens_per_second

MAX_TURN_ROWS = 100
"""More turns than this are grouped, in tens, hundreds or thousands."""
_DAY_MS = 86_400_000
_shown_line = attrgetter("shown_line")


class Waterfall:
    def __init__(self, overview: SessionStats, zoom: Zoom, *, whole: bool) -> None:
        """With `whole`, the axis is the session's rather than that of the zoom's turns."""
        agent = self._agent = overview.agents[zoom.agent_id]
        self._overview, self._view = overview, agent.scene.view
        self._by_start = sorted(overview.agents.values(), key=lambda each: each.start or float("inf"))
        turns = agent.track.turns
        stop = bisect_right(turns, zoom.last, key=_shown_line)
        self._turns = turns[bisect_left(turns, zoom.first, key=_shown_line) : stop]
        self._lines = zoom.first, turns[stop].shown_line - 1 if stop < len(turns) else NEWEST
        self._is_one_turn = len(self._turns) == 1 and not whole
        self.axis = overview.axis if whole else TimeAxis(*self._period(self._turns), overview.working)
        name = "agents" if whole else f"{agent.id} {self._name(self._turns)}"
        columns = [muted(each) for each in (("start", "took") if self._is_one_turn else ("active", "tokens"))]
        self.header = TimelineLine("axis", partial(chart_row, [(name, "bold")], self._ruler, columns))

    def plot(self, selected: int | None) -> list[TimelineLine]:
        return Plot(self._agent, self.axis, *self._lines, selected).lines()

    def lanes(self) -> list[TimelineLine]:
        return [self._lane(agent) for agent in self._by_start]

    def turns(self) -> list[TimelineLine]:
        turns, size = self._turns, 1
        while len(turns) > size * MAX_TURN_ROWS:
            size *= 10
        groups = (turns[index : index + size] for index in range(0, len(turns), size))
        return [self._group(group) if size > 1 else self._turn(group[0]) for group in groups]

    def zoomed(self) -> list[TimelineLine]:
        """Return the lines of the zoom's turns or steps, and of the other agents that worked in that time."""
        lines = self.turns() + (list(self._steps(self._turns[0])) if self._is_one_turn else [])
        shown = {self._agent.id, *(line.zoom.agent_id for line in lines if line.zoom)}
        lanes = [
            self._lane(agent) for agent in self._by_start if agent.id not in shown and self._active_ms(agent)
        ]
        return [self.header, *lines, *([self.heading("meanwhile"), *lanes] if lanes else [])]

    def heading(self, text: str) -> TimelineLine:
        return words_line(text, [(text, "bold")])._replace(header=self.header)

    def _steps(self, turn: Turn) -> Iterator[TimelineLine]:
        agent, view = self._agent, self._view
        for step in (step for step in turn.steps if step.line <= view.at):
            end = step_end(view, step, agent.now)
            yield entry_line(agent, step, partial(self._step_row, step, end), self.header)
            for call in calls_in(view, step):
                yield entry_line(agent, call, partial(self._call_row, call, end), self.header)
                children = filter(None, map(self._overview.agents.get, view.call_agents(call)))
                yield from (self._lane(child, 6, under=call.line) for child in children)

    def _step_row(self, step: Step, end: int, width: int) -> Row:
        state, usage = self._view.step_state(step), self._view.step_usage(step)
        label: list[Span] = [f"  step {step.ordinal} "]
        label += [] if state == "completed" else [state_mark(state), " "]
        if usage:
            rate = figures.speed(tokens_per_second(self._view, step))
            label.append(muted(", ".join(filter(None, (figures.spent(usage), figures.cached(usage), rate)))))
        track = self._agent.track
        start, end = (track.moved(step.line, time) for time in (step.time, max(end, step.time)))
        return self._bar(label, track.lane, start, end, width)

    def _call_row(self, call: Call, step_end: int, width: int) -> Row:
        phases = shifted(call_phases(self._view, call, step_end), self._agent.track.shift_at(call.line))
        label = ["    ", *call_row(self._agent.scene, call).left]
        lane, took = lane_of(one_at_a_time(phases)), run_time(self._view, call)
        return self._bar(label, lane, phases[0][0], phases[-1][1], width, took=took)

    def _turn(self, turn: Turn) -> TimelineLine:
        def label() -> list[Span]:
            cells = turn_cells(self._agent.scene, turn)
            return [cells.mark, cells.name, branch_remark(self._agent, turn), cells.tag, cells.label]

        line = entry_line(self._agent, turn, partial(self._turns_row, label, [turn]), self.header)
        return line._replace(zoom=Zoom(self._agent.id, turn.shown_line, turn.shown_line))

    def _group(self, turns: list[Turn]) -> TimelineLine:
        agent, first = self._agent, turns[0]
        draw = partial(
            self._turns_row, lambda: [(f"▸ {self._name(turns)} ", NAME), unmarked(first.label)], turns
        )
        zoom = Zoom(agent.id, first.shown_line, turns[-1].shown_line)
        place, detail = Place(agent.id, first.shown_line), partial(self._group_detail, turns)
        return TimelineLine(("turns", first.shown_line), draw, place, detail, zoom, header=self.header)

    def _group_detail(self, turns: list[Turn]) -> Detail:
        start, end = (figures.clock(self._overview.recorded(time), date=True) for time in self._period(turns))
        facts = [("turns", f"{len(turns):,}"), ("from", start), ("to", end), *usage_facts(self._usage(turns))]
        return Detail(self._name(turns), [Facts(facts)], f"{shown_key('fold', 'space')} zooms in")

    def _turns_row(self, label: Callable[[], list[Span]], turns: list[Turn], width: int) -> Row:
        track, (start, end) = self._agent.track, self._period(turns)
        active_ms = track.active.until(end) - track.active.until(start)
        return self._bar(label(), track.lane, start, end, width, active_ms, self._usage(turns))

    def _lane(self, agent: AgentStats, indent: int = 0, under: int = 0) -> TimelineLine:
        def draw(width: int) -> Row:
            start, end = max(agent.start, self.axis.start), min(agent.end, self.axis.end)
            start = start if agent.start and start <= end else 0
            label = [" " * indent, *agent_label(agent)]
            return self._bar(
                label, agent.track.lane, start, end, width, self._active_ms(agent), agent.shares.usage
            )

        turns = agent.track.turns
        later = bisect_left(agent.track.turn_times, (self.axis.start, 0))
        place = Place(agent.id, turns[min(later, len(turns) - 1)].shown_line if turns else None)
        zoom = Zoom(agent.id) if turns else None
        return TimelineLine(
            (agent.id, under), draw, place, partial(agent_detail, agent), zoom, header=self.header
        )

    def _bar(
        self,
        label: Sequence[Span],
        lane: Lane,
        start: int,
        end: int,
        width: int,
        active_ms: float = 0,
        usage: Usage | None = None,
        took: int | None = None,
    ) -> Row:
        if self._is_one_turn:
            took = end - start if took is None else took
            numbers = [f"+{figures.duration(start - self.axis.start)}", figures.duration(took)]
        else:
            numbers = [figures.duration(active_ms), figures.spent(usage or Usage())]
        if not start:
            numbers = ["", "" if self._is_one_turn else numbers[1]]
        return chart_row(label, partial(time_bar, lane, self.axis, start, end), [*map(muted, numbers)], width)

    def _ruler(self, cells: int) -> list[Cell]:
        axis = self.axis

        def label_at(cell: int) -> str:
            time = int(axis.edges(cells)[cell])
            if self._is_one_turn or (cell and axis.end - axis.start < 60_000):
                return f"+{figures.duration(time - axis.start)}"
            is_long, time = axis.end - axis.start > _DAY_MS, self._overview.recorded(time)
            return figures.clock(time, date=True)[5:16] if is_long else figures.clock(time)

        return ruler(label_at if axis.start else lambda cell: "", cells)

    def _active_ms(self, agent: AgentStats) -> float:
        return agent.track.active.until(self.axis.end) - agent.track.active.until(self.axis.start)

    def _period(self, turns: list[Turn]) -> tuple[int, int]:
        track = self._agent.track
        first = bisect_left(track.turns, turns[0].shown_line, key=_shown_line) if turns else 0
        times = [each for each in track.turn_times[first : first + len(turns)] if each[0]]
        return (times[0][0], max(times[-1][1], times[0][0])) if times else (0, 0)

    def _usage(self, turns: list[Turn]) -> Usage:
        """Return the total `turn_cost` of these turns. The track already has the usage of their steps."""
        scene, track, key = self._agent.scene, self._agent.track, attrgetter("turn.shown_line")
        start = bisect_left(track.metered, turns[0].shown_line, key=key)
        own = track.usages[start : bisect_right(track.metered, turns[-1].shown_line, key=key)]
        delegated = [subagent_usage(scene, turn) for turn in turns] if scene.runs else []
        return total_usage([*own, *map(scene.view.turn_overhead, turns), *delegated])

    def _name(self, turns: list[Turn]) -> str:
        ends = [turns[0], turns[-1]] if len(turns) > 1 else turns
        return "–".join(map(self._view.name, ends))
