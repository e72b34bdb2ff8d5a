"""Finds the renderer of a call, input or marker, and registers those for inputs."""

from transcript.history.bodies import Input
from transcript.history.nodes import Call, Marker
from transcript.wire.messages import CRON_ORIGINS, SKILL_ORIGINS, TASK_ORIGINS, text_of, typed_text
from vis.entries import markers, tools  # noqa: F401 (importing them registers them)
from vis.entries.base import InputRenderer, MarkerRenderer, ToolRenderer, renderers
from vis.render.blocks import Block, Passage, titled
from vis.session.scene import Scene


class TypedInput(InputRenderer):
    def blocks(self, given: Input) -> list[Block]:
        typed, whole = typed_text(given.content, given.origin), text_of(given.content)
        return [Passage("output", typed), *titled("as the model got it", whole if typed != whole else "")]


renderers.inputs.register("user")(TypedInput())
renderers.inputs.register(*SKILL_ORIGINS)(InputRenderer("skill"))
renderers.inputs.register(*TASK_ORIGINS)(InputRenderer("notified"))
renderers.inputs.register(*CRON_ORIGINS)(InputRenderer("cron"))
renderers.inputs.register("retry")(InputRenderer("retry"))


def tool_renderer(scene: Scene, call: Call) -> ToolRenderer:
    if call.is_foreign:
        return tools.ForeignTool(scene, call)
    return (renderers.tools.find(call.name) or ToolRenderer)(scene, call)


def input_renderer(origin_kind: str) -> InputRenderer:
    return renderers.inputs.find(origin_kind) or InputRenderer()


def marker_renderer(scene: Scene, marker: Marker) -> MarkerRenderer:
    return (renderers.markers.find(marker.name) or MarkerRenderer)(scene, marker)
