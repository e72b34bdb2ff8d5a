"""Reading a journal and its side files for a search, without decoding what cannot match."""

from collections.abc import Callable, Iterable, Iterator, Sequence
from stat import S_ISREG

from transcript.values import Json
from transcript.wire import byte_search
from transcript.wire.lines import decode_line
from transcript.wire.prefilter import LinePrefilter
from transcript.wire.texts import CALL_ID, Text, texts_of
from vis.disk.files import SessionFiles
from vis.disk.recorded_paths import task_folders
from vis.disk.survey import skim
from vis.features.search.query import MAX_LINES, Match, Query

_TELLING_ID = 8
"""A match in a call's id must be this long, or the whole id. Otherwise `call` would find every call."""


class Stopped(Exception):
    """The search is no longer wanted."""


def matching_texts(query: Query, record: Json) -> list[tuple[Text, list[Match]]]:
    found = []
    for text in texts_of(record):
        matches = query.matches(text.text)
        if matches and text.kind == CALL_ID:
            matches = [m for m in matches if m.stop - m.start >= min(len(m.excerpt), _TELLING_ID)][:1]
        if matches:
            found.append((text, matches))
    return [each for each in found if each[0].kind != CALL_ID] or found


class Scanner:
    def __init__(self, files: SessionFiles, query: Query, is_stopped: Callable[[], bool] = bool) -> None:
        self._files = files
        self._query = query
        self._is_stopped = is_stopped

    def records(self, path: str, also: Sequence[bytes]) -> Iterator[tuple[int, Json]]:
        """The records that may match, and those whose line has one of `also`. Raises OSError."""
        line = 1
        prefilter = LinePrefilter(self._query.clues, ignore_case=self._query.ignores_case, also=also)
        for block in self._while_wanted(skim.blocks(self._files, path)):
            counted = 0
            for start, stop in prefilter.lines(block):
                line += byte_search.count(block, b"\n", counted, start)
                counted = start
                for record in decode_line(block[start:stop]):
                    yield line, record
                    if self._is_stopped():
                        raise Stopped
            line += byte_search.count(block, b"\n", counted)

    def file_matches(self, path: str, size: int) -> list[Match]:
        """The matches in a file of `side_files`. Raises OSError."""
        if self._is_stopped():
            raise Stopped
        if size < skim.CHUNK:  # a home has many thousands of those
            return self._matches_in(self._files.read_found(path, 0, size))
        found: list[Match] = []
        for block in self._while_wanted(skim.blocks(self._files, path)):
            found += self._matches_in(block)
            if len(found) >= MAX_LINES:
                break
        return found[:MAX_LINES]

    def side_files(self, agent_id: str) -> Iterator[tuple[str, int]]:
        """The path and size of task output, results that were moved out of the journal, and plans."""
        files, agent = self._files, f"agents/{agent_id}"
        present = files.names(agent)
        for folder in task_folders(agent_id):
            if folder.startswith(agent) and "tasks" not in present:
                continue
            for task, output in sorted(files.stat_in_each(folder, "output.log").items()):
                if output.st_size and S_ISREG(output.st_mode):
                    yield f"{folder}/{task}/output.log", output.st_size
        revisions = [f"plan/{name}" for name in files.names(f"{agent}/plan")] if "plan" in present else []
        for folder in ("tool-results", *revisions, "plans"):
            for name in files.names(f"{agent}/{folder}") if folder.partition("/")[0] in present else ():
                status = files.stat(path := f"{agent}/{folder}/{name}")
                if status and S_ISREG(status.st_mode) and ".tmp." not in name:
                    yield path, status.st_size

    def _matches_in(self, data: bytes) -> list[Match]:
        return self._query.matches(data.decode("utf-8-sig", errors="replace"))

    def _while_wanted(self, blocks: Iterable[bytes]) -> Iterator[bytes]:
        for block in blocks:
            if self._is_stopped():
                raise Stopped
            yield block
