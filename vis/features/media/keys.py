"""Saving or opening the media of the selected row."""

from functools import partial

from vis.disk.errors import SessionError
from vis.disk.files import SessionFiles
from vis.disk.media import Media, read_media
from vis.entries.media import media_in, media_words
from vis.features.media.copies import file_name, open_copy, save_copy
from vis.kit.host import Host
from vis.kit.panel import Ask, Choose, Reaction


def offer_media(host: Host) -> Reaction:
    options = [
        (f"{number}. {kind} {media_words(media)}", partial(_choose_action, host.session.files, media))
        for number, (kind, media) in enumerate(_selected_media(host), 1)
    ]
    if not options:
        return "This row has no image, audio or video."
    return Choose("media", options) if options[1:] else options[0][1]()


def _selected_media(host: Host) -> list[tuple[str, Media]]:
    scene, row = host.scene, host.row
    if scene is None or row is None:
        return []
    place = host.panel.place(scene, row)
    owner = (scene.peer(place.agent_id) if place else None) or scene
    lines = host.panel.raw_lines(scene, row)
    contents = (owner.bodies.input(line).content or owner.bodies.result(line).content for line in lines)
    # A prompt is recorded twice, and one copy may still hold what the other has lost.
    copies = (media_in(owner, content) for content in contents)
    return max(copies, key=lambda found: (sum(each.is_at_hand for _, each in found), len(found)), default=[])


def _choose_action(files: SessionFiles, media: Media) -> Reaction:
    if media.state == "remote":
        return f"Remote media is never fetched: {media.url}"
    if media.state == "missing":
        return "[media missing] The session no longer has this file."
    try:
        data = read_media(files, media)
    except (OSError, ValueError) as error:
        return f"Cannot read this media: {error}."
    name = file_name(media.name, data)
    ask = Ask("save as", partial(_save, files, data, name), name)
    return Choose(
        media_words(media), [("Open in the system's viewer", partial(_open, data)), ("Save as…", lambda: ask)]
    )


def _open(data: bytes) -> Reaction:
    try:
        open_copy(data)
    except SessionError as error:
        return f"Cannot open it: {error}. It can still be saved."
    return "Handed to the system's viewer."


def _save(files: SessionFiles, data: bytes, name: str, typed_path: str) -> Reaction:
    try:
        return f"Saved {save_copy(files, data, typed_path.strip(), name)}"
    except SessionError as error:
        return Ask(f"not saved: {error}", partial(_save, files, data, name), typed_path)
