"""Picking the renderer of a node from the registry."""

from transcript.history.nodes import Call, Marker
from vis.entries import inputs, markers, tools  # noqa: F401 (importing them registers them)
from vis.entries.base import InputView, MarkerView, ToolView, views
from vis.session.scene import Scene


def tool_view(scene: Scene, call: Call) -> ToolView:
    return (views.tools.find(call.name) or ToolView)(scene, call)


def input_view(origin_kind: str) -> InputView:
    return (views.inputs.find(origin_kind) or InputView)()


def marker_view(scene: Scene, marker: Marker) -> MarkerView:
    return (views.markers.find(marker.name) or MarkerView)(scene, marker)
