"""`W`: tracing a text off the UI thread, and showing the result in the header and in Turns."""

import textwrap
from collections.abc import Sequence
from functools import partial

from transcript.context.carried import last_removal_line
from transcript.history.nodes import Call, Reply, Turn
from transcript.history.outline import Entry, record_lines, step_of
from vis.features.search.query import Highlighter, Query
from vis.features.turns.panel import Turns
from vis.features.why.explanation import text_of_frame
from vis.features.why.panel import PieceRow
from vis.features.why.trace import AgentTrace, SessionTrace, trace_session
from vis.features.why.trace_panel import Trace
from vis.features.why.trace_rows import departure_words, trace_sentence
from vis.kit.host import Extension, Host
from vis.kit.panel import TURNS, Ask, Place, Reaction
from vis.render.row import GOOD, LIVE, WARN, Row, Span, muted, shortened
from vis.session.scene import Scene

_PROMPT = "trace a text through the context · no text ends the trace"
_SENTENCE_LINES = 2
_NAME_WIDTH = 24


class TraceKeys(Extension):
    """It is also the `Gutter` of Turns while a text is traced."""

    def __init__(self, host: Host) -> None:
        super().__init__(host)
        self._panel, self._turns = host.panel_of(Trace), host.panel_of(Turns)
        self._job = host.background()
        self._query: Query | None = None

    def ask(self) -> Ask:
        row = self.host.row
        # Wrapping adds line breaks to a selection, so only one of its lines can be trusted.
        selected = max(map(str.strip, self.host.selected_text.splitlines()), key=len, default="")
        piece = row.piece.text if isinstance(row, PieceRow) else ""
        return Ask(_PROMPT, self._start, selected or piece or self._panel.text)

    def end(self) -> None:
        self._job.cancel()
        self._query = self._panel.trace = self._turns.gutter = None
        self._panel.text = ""
        self.host.highlight(None)

    def close(self) -> None:
        self._job.cancel()

    def tick(self) -> None:
        """Trace a live session again: at once if something may have removed the text, else after a rest."""
        if not (trace := self._panel.trace) or self._job.is_busy:
            return
        changed = [each for each in self._scenes() if not trace.is_current(each)]
        if changed and (self._job.is_rested or any(self._may_have_lost(trace, each) for each in changed)):
            self._run()

    def badge(self) -> Span:
        scene, trace = self.host.scene, self._panel.trace
        if not self._query or not scene:
            return ""
        if not trace or not (own := trace.agents.get(scene.agent_id)):
            return muted("tracing…")
        if not scene.is_present:
            return muted("trace")
        if own.is_in_context:
            return "trace: in context", GOOD
        return ("trace: lost", f"bold reverse {WARN}") if own.stays else muted("trace: never sent")

    def badge_clicked(self) -> Reaction:
        self._open_panel()
        return None

    def mark(self, scene: Scene, entry: Entry) -> Span:
        if not (trace := self._panel.trace) or not (own := trace.agents.get(scene.agent_id)):
            return " "
        lines = record_lines(scene.view, entry)
        if not own.entry_lines.isdisjoint(lines) or self._wrote_it_first(scene, entry, own):
            return "+", f"bold {LIVE}"
        if not own.exit_lines.isdisjoint(lines):
            return "-", f"bold {WARN}"
        steps = scene.view.steps(entry) if isinstance(entry, Turn) else filter(None, [step_of(entry)])
        had = {step.line in own.step_lines for step in steps if step.line <= own.scene.view.at}
        if True in had:
            return "▒" if False in had else "█", LIVE
        return muted("·" if had else " ")

    def _wrote_it_first(self, scene: Scene, entry: Entry, own: AgentTrace) -> bool:
        """The model's own message enters on the line of its step, which has no row."""
        if not isinstance(entry, Call | Reply) or entry.step.line not in own.entry_lines:
            return False
        return self._query is not None and self._query.is_in(text_of_frame(scene, entry))

    def heading(self, scene: Scene, width: int) -> Sequence[Row]:
        trace = self._panel.trace
        sentence = trace_sentence(trace, scene) if trace else "tracing…"
        lines = textwrap.wrap(
            f"{self._name} {sentence}", max(width - 1, 9), max_lines=_SENTENCE_LINES, placeholder=" …"
        )
        return [Row([(line, LIVE)]) for line in lines] + [Row([muted("─" * width)])]

    @property
    def _name(self) -> str:
        return f"“{shortened(self._panel.text, _NAME_WIDTH)}”"

    def _start(self, typed: str) -> Reaction:
        if typed != self._panel.text:
            self.end()
        if not typed:
            return self.host.position._replace(panel=TURNS) if self.host.panel is self._panel else None
        self._query, self._panel.text, self._turns.gutter = Query(typed), typed, self
        self.host.highlight(Highlighter(self._query))
        self._run()
        self._open_panel()
        return None

    def _open_panel(self) -> None:
        position = self.host.position
        self.host.go(
            Place(position.agent_id, position.line),
            remember=self.host.panel is not self._panel,
            panel="Trace",
        )

    def _scenes(self) -> list[Scene]:
        return [agent.scene for agent in list(self.host.session.agents.values()) if agent.scene]

    def _may_have_lost(self, trace: SessionTrace, scene: Scene) -> bool:
        old = trace.agents.get(scene.agent_id)
        return old is not None and old.is_in_context and last_removal_line(scene.view) > old.scene.view.at

    def _run(self) -> None:
        assert self._query
        earlier = self._panel.trace
        work = partial(
            trace_session, self.host.session, self._scenes(), self._query, earlier, self._job.report
        )
        self._job.submit(work, self._show, asked=False)

    def _show(self, trace: SessionTrace) -> None:
        host, earlier, self._panel.trace = self.host, self._panel.trace, trace
        for agent_id, old in earlier.agents.items() if earlier else ():
            new = trace.agents.get(agent_id, old)
            if old.is_in_context and not new.is_in_context:
                left = new.stays[-1].left if new.stays else None
                host.warn(
                    f"{agent_id} lost {self._name}"
                    + (f": {departure_words(new.scene, left)}" if left else "")
                )
        if host.panel in (self._panel, self._turns):
            host.react(None)
        host.show_header()
