"""The base classes and the registry of the renderers for tools, inputs and markers."""

from functools import cached_property

import orjson

from transcript.history.bodies import CallRequest, Input, Result
from transcript.history.nodes import Call, Marker
from transcript.registry import RendererRegistry
from transcript.values import Json, as_dict, as_text
from transcript.wire.messages import text_of
from transcript.wire.rewrites import as_ran
from vis.render.blocks import Block, Heading, Passage, note, readable
from vis.render.row import LIVE, Span, level_style
from vis.session.scene import Scene

_MAX_JSON_OUTPUT = 200_000


class ToolRenderer:
    """The default renderer of a call: its arguments as readable JSON, and its result."""

    def __init__(self, scene: Scene, call: Call) -> None:
        self.scene = scene
        self.call = call
        self.answered = scene.view.has(call.result_line)
        self.rewritten = call.rewritten if scene.view.has(call.call_line) else ()

    @cached_property
    def request(self) -> CallRequest:
        return self.scene.bodies.request(self.call, self.scene.view.at)

    @cached_property
    def arguments(self) -> Json:
        """The arguments that ran."""
        return as_dict(self.request.arguments) | as_ran(self.call.name, self.rewritten, self.request.display)

    @cached_property
    def result(self) -> Result:
        return self.scene.bodies.result(self.call.result_line if self.answered else 0)

    def argument(self, name: str, display_name: str = "") -> str:
        """One argument's text. A call that awaits approval has no arguments yet, only its `display`."""
        return as_text(self.arguments.get(name, self.request.display.get(display_name or name)))

    def subject(self) -> str:
        """What the row says after the tool's name."""
        if self.call.label or not self.arguments:
            return self.scene.session.shorten_path(self.call.label)
        return " ".join(f"{name}={str(value)[:80]}" for name, value in self.arguments.items())[:400]

    def figures(self) -> list[Span]:
        """The figures on the right of the row, for a call that did not fail."""
        agents = self.scene.view.call_agents(self.call)
        return [(f"→ {', '.join(agents)}", LIVE)] if agents else []

    def input_blocks(self) -> list[Block]:
        shown = self.request.display if self.request.arguments is None else self.request.arguments
        shown = self.arguments if self.rewritten else shown
        return readable(shown) if shown else []

    def with_progress(self, inputs: list[Block]) -> list[Block]:
        """Add what is known of a call that has no result yet."""
        return inputs

    def output_blocks(self, output: str) -> list[Block]:
        if output.startswith(("{", "[")) and len(output) < _MAX_JSON_OUTPUT:
            try:
                return [Heading("result"), *readable(orjson.loads(output))]
            except orjson.JSONDecodeError:
                pass
        return [Heading("result"), Passage("output", output) if output else note("no output")]


class InputRenderer:
    """The default renderer of the input that started or steered a turn."""

    def __init__(self, tag: str = "") -> None:
        self.tag = tag
        """A word before its text, for input that the user did not type."""

    def blocks(self, given: Input) -> list[Block]:
        return [Passage("output", text_of(given.content))]


class MarkerRenderer:
    glyph = "◇"
    title = ""
    style = ""

    def __init__(self, scene: Scene, marker: Marker) -> None:
        self.scene = scene
        self.marker = marker
        self.record = scene.bodies.record(marker.line)

    @property
    def name(self) -> str:
        return self.title or self.marker.name

    @property
    def accent(self) -> str:
        return level_style(self.marker.level) or self.style

    def words(self) -> list[Span]:
        """What the row says after the marker's name."""
        return [self.marker.label]

    def figures(self) -> list[Span]:
        return []

    def blocks(self) -> list[Block]:
        if "message" in self.record:
            return [Passage("output", text_of(self.scene.bodies.input(self.marker.line).content))]
        return [note(self.marker.label, ""), *readable(self.record)]


renderers: RendererRegistry[type[ToolRenderer], InputRenderer, type[MarkerRenderer]] = RendererRegistry()
