"""Reading a journal and its side files for a search, without decoding what cannot match."""

import re
from collections.abc import Callable, Iterator, Sequence
from stat import S_ISREG

from transcript.values import Json
from transcript.wire.lines import blocks_of_lines, decode_line
from vis.disk.files import SessionFiles
from vis.features.search.query import MAX_LINES, Match, Query
from vis.session.side_files import task_folders

_CHUNK = 1 << 18
_TELLING = 4
"""Characters that make a run worth looking for."""
# What JSON, or the XML around a `!` command, may spell otherwise even without `\u`.
_ESCAPABLE = r"""\x00-\x1f"\\/<>&'\ud800-\udfff"""


class Stopped(Exception):
    """The search is no longer wanted."""


class Scanner:
    def __init__(self, files: SessionFiles, query: Query, is_stopped: Callable[[], bool]) -> None:
        self._files = files
        self._query = query
        self._is_stopped = is_stopped
        self._clues = _clues(query)

    def records(self, path: str, also: Sequence[bytes]) -> Iterator[tuple[int, Json]]:
        """The records that may match, and those whose line has one of `also`. Raises OSError."""
        line = 1
        for block in blocks_of_lines(self._chunks(path)):
            counted = 0
            for start, stop in self._candidates(block, also):
                line += block.count(b"\n", counted, start)
                counted = start
                for record in decode_line(block[start:stop]):
                    yield line, record
                    if self._is_stopped():
                        raise Stopped
            line += block.count(b"\n", counted)

    def file_matches(self, path: str) -> list[Match]:
        """The matches in a side file. Raises OSError."""
        found: list[Match] = []
        for block in blocks_of_lines(self._chunks(path)):
            found += self._query.matches(block.decode("utf-8-sig", errors="replace"))
            if len(found) >= MAX_LINES:
                break
        return found[:MAX_LINES]

    def side_files(self, agent_id: str) -> Iterator[str]:
        """Task output, results that were moved out of the journal, and plans."""
        files, agent = self._files, f"agents/{agent_id}"
        for folder in task_folders(agent_id):
            outputs = sorted(files.stat_in_each(folder, "output.log").items())
            yield from (f"{folder}/{task}/output.log" for task, status in outputs if status.st_size)
        revisions = [f"{agent}/plan/{name}" for name in files.names(f"{agent}/plan")]
        for folder in (f"{agent}/tool-results", *revisions, f"{agent}/plans"):
            for name in files.names(folder):
                status = files.stat(path := f"{folder}/{name}")
                if status and S_ISREG(status.st_mode) and ".tmp." not in name:
                    yield path

    def _candidates(self, block: bytes, also: Sequence[bytes]) -> list[tuple[int, int]]:
        searched = block.lower() if self._query.ignores_case and all(self._clues) else block
        lines = {line for clue in (*self._clues, *also) for line in _lines_with(searched, clue)}
        return sorted(lines.union(_lines_of_pieces(block)))

    def _chunks(self, path: str) -> Iterator[bytes]:
        with self._files.open(path) as file:
            while chunk := file.read(_CHUNK):
                if self._is_stopped():
                    raise Stopped
                yield chunk


def _clues(query: Query) -> list[bytes]:
    """Every matching line has one of these, once it is in lower case if case is ignored."""
    runs = re.split(f"[{_ESCAPABLE}]", query.literal)
    # Bytes can be lowered in ASCII only, so other letters are looked for in both cases.
    letters = [c for c in query.literal if query.ignores_case and not c.isascii() and c != c.upper()]
    if letters:
        runs = [piece for run in runs for piece in re.split(f"[{''.join(letters)}]", run)]
    longest = max(runs, key=len)
    spellings = {letters[0], letters[0].upper()} if letters and len(longest) < _TELLING else {longest}
    # Any character can hide behind `\u`, and so can a colour code in the middle of a word.
    escape = "\\u00" if all(map(str.isascii, spellings)) else "\\u"
    return [each.encode() for each in (*spellings, escape)] if all(spellings) else [b""]


def _lines_of_pieces(block: bytes) -> Iterator[tuple[int, int]]:
    """The replies that are stored in several parts, or may go on in another block: a match can span them."""
    steps: list[list[tuple[int, int]]] = []
    for start, stop in _lines_with(block, b'"content.part"'):
        if not steps or block.find(b'"step.', steps[-1][-1][1], start) >= 0:
            steps.append([])
        steps[-1].append((start, stop))
    for parts in steps:
        if len(parts) > 1 and len({block.find(b'"think"', *part) < 0 for part in parts}) < len(parts):
            start, stop = parts[0][0], parts[-1][1]  # with the calls between them, which end a reply
            yield from ((start + first, start + last) for first, last in _lines_with(block[start:stop], b"{"))
        elif parts is steps[0] or parts is steps[-1]:
            yield from parts


def _lines_with(block: bytes, clue: bytes) -> Iterator[tuple[int, int]]:
    stop = 0
    while stop < len(block) and (found := block.find(clue, stop)) >= 0:
        stop = block.find(b"\n", found) + 1 or len(block)
        yield block.rfind(b"\n", 0, found) + 1, stop
