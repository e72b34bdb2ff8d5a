"""The content of a fork whose source lies outside the home: its conversation, and the files that it names."""

import re
from collections.abc import Iterator

from transcript.forking.rebuilt import RebuiltConversation
from transcript.values import dump_json
from transcript.wire.messages import text_of
from vis.disk.locate import MAIN
from vis.disk.media import find_media
from vis.features.files.export_masks import masks_in
from vis.features.fork.destination import Destination
from vis.session.scene import Scene

_ID = re.compile(r"[A-Za-z0-9][A-Za-z0-9_.-]{0,127}")
_MEDIA_TYPE = re.compile(r"(?:image|audio|video)/[\w.+-]+", re.ASCII)
_OUTPUT_PATH = re.compile(r"^output_path: (.{1,4096}?)\r?$", re.M)
_OUTPUT_FILE = re.compile(
    r"(?:agents/main/)?tasks/\w[\w-]{0,127}/output\.log|agents/main/tool-results/\w[\w.-]{0,200}", re.ASCII
)


class ForeignContent:
    def __init__(self, scene: Scene, destination: Destination) -> None:
        self.files: dict[str, str | bytes] = {}
        """For each file of the fork, the source file to copy, or its bytes."""
        self.source_id = scene.session.id if _ID.fullmatch(scene.session.id) else ""
        self._source_files = scene.session.files
        self._destination = destination
        self.conversation = RebuiltConversation(scene.view, scene.bodies, self._take_media)
        self.size = 0
        self.mask = ""
        """The first mask of an export that the model will see, if any."""
        for message in self.conversation.messages:
            self._take_outputs(text_of(message["content"]))
            written = dump_json(message)
            self.size += len(written)
            self.mask = self.mask or next(iter(masks_in(written)), "")

    def content(self, now: int) -> Iterator[bytes]:
        records = self.conversation.records(self.source_id, self._destination.place, now)
        return (dump_json(record) + b"\n" for record in records)

    def notes(self) -> list[str]:
        notes = [
            "The source is from outside this home. The fork has only its conversation, and runs with your "
            "own system prompt, tools and model, in manual permission mode.",
            "That conversation is a stranger's text, and the model may follow instructions in it. "
            "Read it before you approve anything.",
        ]
        if self.mask:
            notes.append(
                f"The source is masked: the model will see masks such as {self.mask}, not the values."
            )
        return notes

    def _take_media(self, url: str) -> str | None:
        """Accept only media that the source holds. Another URL, or a query, could name a local file."""
        media = find_media(self._source_files, MAIN, url)
        if not media.is_at_hand or not _MEDIA_TYPE.fullmatch(media.media_type):
            return None
        if media.state == "inline":
            return url
        if self._source_files.is_unreadable(media.path):
            return None
        self.files[media.path] = media.path
        if not url.startswith("kimi-file://"):
            return url
        url, key = url.partition("?")[0], media.path.removeprefix("media/")
        meta = {"version": 1, "key": key, "name": key, "mediaType": media.media_type}
        self.files[f"media/meta/{url.removeprefix('kimi-file://')}.json"] = dump_json(meta)
        return url

    def _take_outputs(self, text: str) -> None:
        files = self._source_files
        for path in filter(None, map(files.reroot, _OUTPUT_PATH.findall(text))):
            if _OUTPUT_FILE.fullmatch(path) and files.stat(path) and not files.is_unreadable(path):
                self.files[path] = path
