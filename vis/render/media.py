"""Media parts of messages and results."""

from transcript.history.messages import media_of
from transcript.values import Json, as_text
from vis.render.detail import Block, note
from vis.session.scene import Scene


def media_blocks(scene: Scene, content: list[Json]) -> list[Block]:
    return [note(f"[{kind} {as_text(media.get('url'))[:80]}]") for kind, media in media_of(content)]
