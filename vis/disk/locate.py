"""Finds the files of the session that the user named as SESSION."""

import os
import re
from collections.abc import Callable, Mapping
from pathlib import Path
from stat import S_ISDIR, S_ISREG
from types import MappingProxyType
from typing import NamedTuple

from transcript.values import as_dict, as_text
from vis.disk.errors import SessionError
from vis.disk.files import LoneFile, SessionFiles, parse_object
from vis.disk.home import bare_id, bucket_entries, find_home, home_of, is_directory, is_retired

MAIN = "main"
JOURNAL = "wire.jsonl"

_AGENT_ID = re.compile(r"(?!\.\.?$)[A-Za-z0-9._-]{1,128}")
_CANDIDATES_SHOWN = 5
_SNIFFED_BYTES = 256 * 1024


class SessionSource(NamedTuple):
    session_id: str
    files: SessionFiles
    argument: str
    """What to type to open it again."""
    agent: str = MAIN
    """The agent that the path named."""
    journals: Mapping[str, str] = MappingProxyType({})
    """By agent id, the files to read in place of `agents/<id>/wire.jsonl`."""
    cleanup: Callable[[], None] | None = None
    """Removes what was unpacked from a zip."""
    is_masked_copy: bool = False
    """If so, the times of its files mean nothing."""

    @property
    def archived(self) -> bool:
        return self.cleanup is not None

    @property
    def loose(self) -> bool:
        """Whether this is one journal outside any session directory."""
        return isinstance(self.files, LoneFile)

    def is_in(self, home: Path) -> bool:
        """Whether it is one of this home's sessions. Any other must not choose what is read or written."""
        try:
            return not self.loose and os.path.samefile(self.files.root.parent.parent, home / "sessions")
        except (OSError, ValueError):
            return False

    def journal(self, agent_id: str) -> str:
        return self.journals.get(agent_id) or f"agents/{agent_id}/{JOURNAL}"

    def arguments(self) -> list[str]:
        """What to give a command so that it opens this session, with its home if that is not the default."""
        home = home_of(self.files.directory) if self.argument == self.session_id else None
        return [self.argument, *(["--home", home] if home and home != str(find_home(None)) else [])]

    def close(self) -> None:
        if self.cleanup:
            self.cleanup()


def is_agent_id(name: str) -> bool:
    return _AGENT_ID.fullmatch(name) is not None


def locate(spec: str, home: Path) -> SessionSource:
    """The session that `spec` names. Raises SessionError if that is none, or more than one."""
    if not spec or "\0" in spec:
        raise SessionError("SESSION must be a session id, the start of one, or a path")
    path = Path(os.path.expanduser(spec))
    troubles: list[str] = []
    try:
        is_path = os.path.basename(spec) != spec or spec in (".", "..", "~")
        # A short id prefix may happen to be the name of an unrelated file here.
        if is_path or _is_session_directory(path) or (_has_session_suffix(path) and os.path.lexists(path)):
            return _by_path(path)
        if found := _by_id(spec, home, troubles):
            return found
        if os.path.lexists(path) or _has_session_suffix(path):
            return _by_path(path)
    except OSError as error:
        raise SessionError(f"cannot open {spec}: {error.strerror or error}") from error
    if troubles:
        raise SessionError(f"{troubles[0]}; no session elsewhere matches '{spec}'")
    raise SessionError(f"no session matches '{spec}' in {home}")


def session_at(directory: Path | str) -> SessionSource:
    """The session in a directory that is known to hold one."""
    return SessionSource(os.path.basename(directory), SessionFiles(directory), str(directory))


def _by_id(spec: str, home: Path, troubles: list[str]) -> SessionSource | None:
    found = [
        entry
        for entry in bucket_entries(home, troubles)
        if (entry.name.startswith(spec) or bare_id(entry.name).startswith(spec))
        and (is_directory(entry) or entry.name.endswith(".jsonl"))
    ]
    # A migrated session keeps its uuid, and is the one meant.
    current = [entry for entry in found if is_directory(entry) and not is_retired(entry.path)]
    if found and not current:
        raise _retired(spec)
    matches = (
        [entry for entry in current if entry.name == spec]
        or [entry for entry in current if bare_id(entry.name) == spec]
        or current
    )
    if len(matches) > 1:
        raise _ambiguous(spec, matches)
    if not matches:
        return None
    os.listdir(matches[0].path)  # an unreadable session must not pass for an empty one
    return session_at(matches[0].path)._replace(argument=matches[0].name)


def _ambiguous(spec: str, matches: list[os.DirEntry[str]]) -> SessionError:
    ids = {entry.name for entry in matches}
    candidates = sorted(ids if len(ids) == len(matches) else (entry.path for entry in matches))
    shown = ", ".join(candidates[:_CANDIDATES_SHOWN])
    hidden = len(candidates) - _CANDIDATES_SHOWN
    more = f" and {hidden:,} more" if hidden > 0 else ""
    return SessionError(f"'{spec}' matches {len(candidates):,} sessions: {shown}{more}")


def _by_path(given: Path) -> SessionSource:
    mode = given.stat().st_mode
    if S_ISDIR(mode):
        return _by_directory(given.resolve())
    if not S_ISREG(mode):
        raise SessionError(f"{given} is not a regular file")
    # The file's own link is followed last, so that a journal linking out of its session stays confined.
    for path in (given.parent.resolve() / given.name, given.resolve()):
        if found := _file_in_session(path):
            return found
    return _by_lone_file(given.resolve())


def _by_directory(directory: Path) -> SessionSource:
    names = os.listdir(directory)
    if is_retired(directory):
        raise _retired(directory)
    if _is_agent_directory(directory):
        return _in_directory(directory.parent.parent)._replace(agent=directory.name, argument=str(directory))
    if _is_session_directory(directory):
        return _in_directory(directory)
    if JOURNAL in names:
        return _by_lone_file(directory / JOURNAL)
    if "sessions" in names:
        raise SessionError(f"{directory} is a home, not a session; pass it as --home")
    raise SessionError(f"{directory} is not a session directory: it has neither agents/ nor state.json")


def _in_directory(directory: Path) -> SessionSource:
    """A session directory, which may be an export that was unpacked under any name."""
    source = session_at(directory)
    return source._replace(session_id=_exported_id(source.files) or directory.name)


def _file_in_session(path: Path) -> SessionSource | None:
    if path.name == "state.json":
        return _by_directory(path.parent)
    if not (_is_agent_directory(path.parent) and (".jsonl" in path.name or path.suffix == ".bak")):
        return None
    agent = path.parent.name
    journals = {} if path.name == JOURNAL else {agent: f"agents/{agent}/{path.name}"}
    return _in_directory(path.parents[2])._replace(argument=str(path), agent=agent, journals=journals)


def _by_lone_file(path: Path) -> SessionSource:
    files = LoneFile(path)
    with files.open(path.name) as file:
        start = file.read(_SNIFFED_BYTES)
    if start.startswith(b"PK") or path.suffix.lower() == ".zip":
        return _by_archive(path)
    lines = start.decode("utf-8-sig", errors="replace").split("\n", 3)[:3]
    records = [record for line in lines if (record := parse_object(line))]
    if any(
        "role" in each or "payload" in as_dict(each.get("message")) for each in records if "type" not in each
    ):
        raise _retired(path)
    if path.name == JOURNAL and is_retired(path.parent):
        raise _retired(path)
    if ".jsonl" not in path.name and not any("type" in record for record in records):
        raise SessionError(f"{path} is neither a journal (wire.jsonl) nor an export zip")
    return SessionSource(path.name, files, str(path), journals={MAIN: path.name})


def _by_archive(path: Path) -> SessionSource:
    from vis.disk.archive import Unpacked

    unpacked = Unpacked(path)
    retired = is_retired(unpacked.root)
    if retired or not _is_session_directory(unpacked.root):
        unpacked.remove()
        raise (
            _retired(path) if retired else SessionError(f"{path} holds no session: no agents/, no state.json")
        )
    files = SessionFiles(unpacked.root)
    state_id = as_text(as_dict(files.read_json("state.json")).get("id"))
    session_id = _exported_id(files) or state_id or unpacked.top_folder or path.stem
    return SessionSource(session_id, files, str(path), cleanup=unpacked.remove)


def _exported_id(files: SessionFiles) -> str:
    return as_text(as_dict(files.read_json("manifest.json")).get("sessionId"))


def _has_session_suffix(path: Path) -> bool:
    return ".jsonl" in path.name or path.suffix.lower() in (".zip", ".bak")


def _is_session_directory(directory: Path) -> bool:
    return any(os.path.lexists(directory / name) for name in ("agents", "state.json", "session-meta"))


def _is_agent_directory(directory: Path) -> bool:
    return directory.parent.name == "agents" and is_agent_id(directory.name)


def _retired(what: str | Path) -> SessionError:
    return SessionError(
        f"{what} is a session of the retired Python kimi-cli; run `kimi migrate` to convert it"
    )
