"""Which renderer draws which tool, input and marker. The last registration of a name wins."""

from collections.abc import Callable
from typing import Generic, TypeVar

Renderer = TypeVar("Renderer")
ToolRenderer = TypeVar("ToolRenderer")
InputRenderer = TypeVar("InputRenderer")
MarkerRenderer = TypeVar("MarkerRenderer")


class RendererTable(Generic[Renderer]):
    def __init__(self, normalise: Callable[[str], str] = str) -> None:
        self.fallback: Renderer | None = None
        self._normalise = normalise
        self._renderers: dict[str, Renderer] = {}

    def register(self, *names: str) -> Callable[[Renderer], Renderer]:
        def add(renderer: Renderer) -> Renderer:
            self._renderers.update(dict.fromkeys(map(self._normalise, names), renderer))
            return renderer

        return add

    def find(self, name: str) -> Renderer | None:
        return self._renderers.get(self._normalise(name), self.fallback)


class RendererRegistry(Generic[ToolRenderer, InputRenderer, MarkerRenderer]):
    def __init__(self) -> None:
        self.tools: RendererTable[ToolRenderer] = RendererTable(str.lower)
        """Keyed by a frame's `view`, or else its `name`, ignoring case."""
        self.inputs: RendererTable[InputRenderer] = RendererTable()
        """Keyed by `origin.kind`."""
        self.markers: RendererTable[MarkerRenderer] = RendererTable()
