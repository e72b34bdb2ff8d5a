"""Finds the sessions of a home that wrote to a file, without folding any."""

import json
import os
from functools import partial
from pathlib import Path
from unicodedata import normalize

from transcript.paths import System, is_same_path, system_of
from transcript.wire.byte_search import lines_with
from transcript.wire.lines import decode_line
from transcript.wire.prefilter import clue_of
from transcript.wire.written_paths import WRITE_CLUES, written_paths
from vis.disk.locate import SessionSource
from vis.disk.state import read_state
from vis.disk.survey.run import Observer, OnTrouble, agents_with_journals, session_paths, survey
from vis.disk.survey.skim import blocks


def is_same_file(recorded: str, root: str, real_path: str) -> bool:
    """Whether a path that a session recorded in the directory `root` leads to this file."""
    try:
        path = os.path.join(root, os.path.expanduser(recorded) if recorded.startswith("~/") else recorded)
        return os.path.isabs(path) and is_same_path(os.path.realpath(path), real_path)
    except (OSError, ValueError):
        return False


def sessions_that_wrote(path: Path, home: Path, observer: Observer) -> list[str]:
    """Return the directories of the sessions with a Write or Edit of the file. Raises SessionError."""
    real_path = os.path.realpath(path)
    names = {path.name, os.path.basename(real_path), *_links_beside(real_path)}
    clues = {clue for name in names for clue in _clues(name)}
    return [
        *survey(partial(_directory_if_it_wrote, real_path, clues), session_paths(home, observer), observer)
    ]


def _links_beside(real_path: str) -> list[str]:
    """Return the names of the links to a file in its own folder, such as CLAUDE.md for AGENTS.md."""
    try:
        with os.scandir(os.path.dirname(real_path)) as listing:
            return [
                each.name for each in listing if each.is_symlink() and is_same_file(each.path, "", real_path)
            ]
    except OSError:
        return []


def _clues(name: str) -> set[bytes]:
    """Return each way in which a journal may store a file's name, or the longest part that is predictable."""
    spellings = {name, normalize("NFC", name), normalize("NFD", name)}
    clues = {clue_of(each, is_caseless_regex=False) or b'"' for each in spellings}
    return clues if name.isascii() else {*clues, json.dumps(name)[1:-1].encode()}


def _directory_if_it_wrote(
    real_path: str, clues: set[bytes], source: SessionSource, on_trouble: OnTrouble
) -> str | None:
    ignores_case = system_of(real_path) is not System.LINUX
    lines = (
        block[start:stop]
        for agent_id in agents_with_journals(source, on_trouble)
        for block in blocks(source.files, source.journal(agent_id))
        for clue in clues
        for start, stop in lines_with(block, clue, ignore_case=ignores_case)
    )
    calls = (line for line in lines if any(clue in line for clue in WRITE_CLUES))
    paths = {path for line in calls for record in decode_line(line) for path in written_paths(record)}
    root = "" if all(map(os.path.isabs, paths)) else read_state(source).cwd
    # Without a recorded directory, only the fold can place a relative path.
    may_have = root is None or any(is_same_file(path, root, real_path) for path in paths)
    return source.files.directory if may_have else None
