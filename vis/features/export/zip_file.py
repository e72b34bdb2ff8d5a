"""Writes the zip, in the layout of Kimi Code's own export."""

import os
import re
import zipfile
from collections import deque
from collections.abc import Iterable, Iterator
from pathlib import Path
from typing import BinaryIO

from transcript.values import Json, as_dict, dump_json, iso_time, present
from transcript.wire.excerpt import excerpt_records
from transcript.wire.lines import decode_line
from vis.disk.locate import JOURNAL, SessionSource
from vis.disk.state import STATE_FILES, read_state
from vis.features.export.selection import Selection
from vis.features.masking.clean_copy import CleanFile
from vis.features.masking.privacy import Progress

BACKUP = re.compile(r"agents/[^/]+/file-history/")
_PACKED_FROM_MEMORY = 4 << 20
_NAMES = re.compile(rb"[\w.-]{2,200}")


def manifest_of(source: SessionSource, now: int) -> Json:
    state = read_state(source)
    return present(
        sessionId=source.session_id, exportedAt=iso_time(now), title=state.title, workspaceDir=state.cwd
    )


def write_zip(files: Iterable[CleanFile], file: BinaryIO, workplace: Path) -> None:
    """Write the whole session. This needs no fold."""
    with _new_zip(file) as packed:
        for each in files:
            if BACKUP.match(each.path):
                deque(each.content, 0)  # the records need its new hash
            elif each.former_size <= _PACKED_FROM_MEMORY:
                packed.writestr(each.path, b"".join(each.content))
            else:
                large = each.write_to(workplace)
                packed.write(large, each.path)
                os.unlink(large)


def write_excerpt(selection: Selection, file: BinaryIO, progress: Progress) -> None:
    root = selection.now.session.files.root
    paths = sorted(path.relative_to(root).as_posix() for path in root.rglob("*") if path.is_file())
    with _new_zip(file) as packed:
        paths = _write_journals(selection, packed, [path for path in paths if not BACKUP.match(path)])
        for done, path in enumerate(paths):
            progress("writing", done / len(paths))
            packed.write(root / path, path)


def _new_zip(file: BinaryIO) -> zipfile.ZipFile:
    return zipfile.ZipFile(file, "w", zipfile.ZIP_DEFLATED, compresslevel=4)


def _write_journals(selection: Selection, packed: zipfile.ZipFile, paths: list[str]) -> list[str]:
    """Write each journal as one branch. Return the other files that its records name."""
    files = selection.now.session.files
    unnamed = {path: _own_name(path) for path in paths if path.startswith(("agents/", "tasks/", "media/"))}
    wanted, named = set(unnamed.values()), set()
    for agent_id in selection.threads:
        with packed.open(f"agents/{agent_id}/{JOURNAL}", "w", force_zip64=True) as journal:
            for raw in map(dump_json, excerpt_records(_records(selection, agent_id))):
                journal.write(raw + b"\n")
                named |= wanted.intersection(name.partition(b".")[0] for name in _NAMES.findall(raw))
    for path in STATE_FILES:
        if state := files.read_json(path):
            agents = {
                name: each for name, each in as_dict(state.get("agents")).items() if name in selection.threads
            }
            kept = {key: value for key, value in state.items() if key not in ("lastPrompt", "customTitle")}
            packed.writestr(path, dump_json(kept | {"agents": agents, "title": selection.title}, indent=True))
    manifest = (files.read_json("manifest.json") or {}) | {"title": selection.title}
    packed.writestr("manifest.json", dump_json(manifest, indent=True))
    is_named = [path for path, name in unnamed.items() if name in named and JOURNAL not in path]
    return [path for path in is_named if "/plans/" not in path]


def _own_name(path: str) -> bytes:
    """The name by which records refer to a file: a task id, a plan id or the start of the file name."""
    place = Path(path)
    by_folder = place.name == "output.log" or place.parent.parent.name == "plan"
    return (place.parent if by_folder else place).name.partition(".")[0].encode()


def _records(selection: Selection, agent_id: str) -> Iterator[tuple[Json, bool]]:
    thread = selection.threads[agent_id]
    scene, end = thread.scene, max((item.line for item in thread.items), default=0)
    for line in range(1, scene.view.at + 1):
        is_chosen = selection.holds(agent_id, line)
        if is_chosen or (line <= end and line in scene.view.chain):
            yield from ((record, is_chosen) for record in decode_line(scene.bodies.raw(line)))
