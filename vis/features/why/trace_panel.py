"""The Trace panel: the stays of the traced text, in every agent."""

from collections.abc import Sequence

from transcript.history.outline import entry_at
from vis.entries.entry_details import entry_detail
from vis.features.why.places import scene_with
from vis.features.why.trace import SessionTrace
from vis.features.why.trace_rows import TraceRow, trace_rows
from vis.kit.panel import Panel, Place
from vis.render.blocks import Detail, Facts
from vis.render.keys import shown_key
from vis.render.row import Row
from vis.session.scene import Scene


class Trace(Panel[TraceRow]):
    shares_cursor = False
    detail_position = "below"

    def __init__(self) -> None:
        super().__init__()
        self.text = ""
        self.trace: SessionTrace | None = None
        """None until the text has been traced."""
        self._entered: TraceRow | None = None

    def version(self, scene: Scene) -> object:
        return id(self.trace)

    def rows(self, scene: Scene) -> Sequence[TraceRow]:
        return list(trace_rows(self.trace)) if self.trace else []

    def title(self, scene: Scene) -> str:
        hint = " · Turns marks the steps that had it" if self.trace and self.trace.stays else ""
        return f"trace · “{self.text}”{hint}" if self.text else "trace"

    def empty(self, scene: Scene) -> str:
        return "Tracing…" if self.text else "No text is being traced."

    def draw(self, scene: Scene, row: TraceRow, width: int) -> Row:
        return row.row

    def detail(self, scene: Scene, row: TraceRow) -> Detail | None:
        if row.line:
            holder = scene_with(scene, row.agent_id, row.line)
            if entry := entry_at(holder.view, row.line):
                return entry_detail(holder, entry)
        return _what_was_traced(self.text)

    def place(self, scene: Scene, row: TraceRow) -> Place | None:
        return Place(row.agent_id, row.line) if row.line else None

    def enter(self, scene: Scene, row: TraceRow) -> Place | None:
        self._entered = row
        return self.place(scene, row)

    def locate(self, scene: Scene, rows: Sequence[TraceRow]) -> int:
        return rows.index(self._entered) if self._entered in rows else 0


def _what_was_traced(text: str) -> Detail:
    facts = [
        ("text", text),
        ("match", "these exact characters and spaces; case matters only if the text has a capital"),
        (
            "looked in",
            "each step's request: system prompt, tool definitions, messages, thinking and arguments",
        ),
        ("not in", "what was cut from an output, or the requests of compactions and predictions"),
        (shown_key("trace", "W"), "traces another text, such as a shorter part of this one"),
    ]
    return Detail("what was traced", [Facts(facts)])
