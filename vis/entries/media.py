"""Media parts of messages and results: a line that names each, and a preview of images."""

from functools import lru_cache

from transcript.values import Json, as_text
from transcript.wire.messages import media_of
from vis.disk.files import SessionFiles
from vis.disk.media import LEFT_OUT, Media, find_media, read_media
from vis.render import figures
from vis.render.blocks import Block, Drawing, Words, note
from vis.render.row import NAME, WARN, muted
from vis.session.scene import Scene

MAX_PREVIEW_BYTES = 32_000_000
MAX_PREVIEWS = 12
"""For one message or result."""
_URL_SHOWN = 500


def media_in(scene: Scene, content: list[Json]) -> list[tuple[str, Media]]:
    """The media of some content, each with its kind: `image`, `audio` or `video`."""
    files, agent_id = scene.session.files, scene.agent_id
    return [
        (kind, find_media(files, agent_id, as_text(part.get("url")), as_text(part.get("name"))))
        for kind, part in media_of(content)
    ]


def media_words(media: Media) -> str:
    size = figures.size(media.size) if media.is_at_hand else ""
    return " · ".join(filter(None, (media.name, media.media_type, size)))


def media_blocks(scene: Scene, content: list[Json]) -> list[Block]:
    blocks: list[Block] = []
    for index, (kind, media) in enumerate(media_in(scene, content)):
        tag, url = (f"[{kind}] ", NAME), media.url[:_URL_SHOWN]
        if media.url == LEFT_OUT:
            blocks.append(Words([tag, media.name and f"{media.name} ", muted("(left out of this export)")]))
        elif media.state == "missing":
            blocks.append(Words([("[media missing]", WARN), muted(f" {kind} {media.name or url}")]))
        elif media.state == "remote":
            blocks.append(Words([tag, url, muted(" (remote, not fetched)")]))
        elif kind != "image":
            blocks.append(Words([tag, media_words(media)]))
        elif index >= MAX_PREVIEWS:
            blocks += _no_preview(media, f"only the first {MAX_PREVIEWS} are shown")
        else:
            blocks += _preview(scene.session.files, media)
    return blocks


@lru_cache(MAX_PREVIEWS)
def _preview(files: SessionFiles, media: Media) -> list[Block]:
    if media.size > MAX_PREVIEW_BYTES:
        return _no_preview(media, f"it is larger than {figures.size(MAX_PREVIEW_BYTES)}")
    from vis.render.pictures import decode_picture

    try:
        picture = decode_picture(read_media(files, media))
    except (OSError, ValueError) as error:
        return _no_preview(media, str(error))
    return [_caption(media, f" · {picture.width}×{picture.height}"), Drawing(picture.draw, "")]


def _caption(media: Media, dimensions: str = "") -> Words:
    return Words([("[image] ", NAME), media_words(media), dimensions])


def _no_preview(media: Media, reason: str) -> list[Block]:
    return [_caption(media), note(f"No preview: {reason}.", WARN)]
