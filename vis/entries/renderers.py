"""Picking the renderer of a node from the registry."""

from transcript.history.nodes import Call, Marker
from vis.entries import inputs, markers, tools  # noqa: F401 (importing them registers them)
from vis.entries.base import InputRenderer, MarkerRenderer, ToolRenderer, renderers
from vis.session.scene import Scene


def tool_renderer(scene: Scene, call: Call) -> ToolRenderer:
    if call.is_foreign:
        return tools.ForeignTool(scene, call)
    return (renderers.tools.find(call.name) or ToolRenderer)(scene, call)


def input_renderer(origin_kind: str) -> InputRenderer:
    return renderers.inputs.find(origin_kind) or InputRenderer()


def marker_renderer(scene: Scene, marker: Marker) -> MarkerRenderer:
    return (renderers.markers.find(marker.name) or MarkerRenderer)(scene, marker)
