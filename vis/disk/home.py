"""Kimi Code's home directory: where it is, and which sessions it holds."""

import os
import re
from collections.abc import Iterator
from pathlib import Path

from transcript.values import as_text
from vis.disk.errors import SessionError
from vis.disk.files import SessionFiles, parse_object

INDEX = "session_index.jsonl"
SHORT_ID_LENGTH = 8
_SLUG_LENGTH = 40
_ID_PREFIXES = ("session_", "ses_")


def find_home(option: Path | None) -> Path:
    chosen = option or os.environ.get("KIMI_CODE_HOME") or "~/.kimi-code"
    return Path(os.path.abspath(os.path.expanduser(chosen)))


def home_of(session_directory: str) -> str | None:
    """The home that a session directory lies in, if it lies in one."""
    home, *rest = session_directory.rsplit(os.sep, 3)
    return (home or os.sep) if len(rest) == 3 and rest[0] == "sessions" else None


def bucket_entries(home: Path, troubles: list[str] | None = None) -> Iterator[os.DirEntry[str]]:
    """Everything at `sessions/<bucket>/*`. A bucket that cannot be read adds a line to `troubles`."""
    try:
        buckets = os.listdir(home / "sessions")
    except (FileNotFoundError, NotADirectoryError):
        return
    except OSError as error:
        raise SessionError(f"cannot read {home / 'sessions'}: {error.strerror}") from error
    for bucket in buckets:
        if bucket.startswith("."):
            continue
        try:
            with os.scandir(home / "sessions" / bucket) as listing:
                entries = [entry for entry in listing if not entry.name.startswith(".")]
        except (FileNotFoundError, NotADirectoryError):
            continue
        except OSError as error:
            if troubles is not None:
                troubles.append(f"cannot read {home / 'sessions' / bucket}: {error.strerror}")
            continue
        yield from entries


def session_directories(home: Path, troubles: list[str] | None = None) -> Iterator[os.DirEntry[str]]:
    """Yield a home's sessions, unsorted. The retired kimi-cli's are included, as excluding them is slow."""
    return filter(is_directory, bucket_entries(home, troubles))


def is_directory(entry: os.DirEntry[str]) -> bool:
    try:
        return entry.is_dir()
    except OSError:
        return False


def is_retired(directory: str | Path) -> bool:
    """Whether the Python kimi-cli wrote this session."""
    return os.path.lexists(f"{directory}/context.jsonl") and not os.path.lexists(f"{directory}/agents")


def bare_id(session_id: str) -> str:
    """The id without `session_` or `ses_`."""
    return session_id.partition("_")[2] if session_id.startswith(_ID_PREFIXES) else session_id


def short_id(session_id: str) -> str:
    return bare_id(session_id)[:SHORT_ID_LENGTH]


def bucket_suffix(directory: str) -> str:
    """Return the end of the name of a working directory's bucket."""
    from hashlib import sha256

    return "_" + sha256(os.fsencode(directory.replace("\\", "/").rstrip("/"))).hexdigest()[:12]


def bucket_name(directory: str) -> str:
    last = directory.replace("\\", "/").rstrip("/").rpartition("/")[2]
    slug = re.sub(r"[^a-z0-9._-]+", "-", last.lower()).strip("-")[:_SLUG_LENGTH].strip("-")
    return f"wd_{'workspace' if slug in ('', '.', '..') else slug}{bucket_suffix(directory)}"


def complete_session_ids(home: Path, prefix: str) -> list[str]:
    """Completions that start with `prefix`, as shells require: bare ids where a bare prefix was typed."""
    try:
        names = {entry.name for entry in session_directories(home)}
    except SessionError:
        return []
    forms = (name if name.startswith(prefix) else bare_id(name) for name in names)
    return sorted(form for form in forms if form.startswith(prefix) and form.isprintable())


def indexed_work_directories(home: Path | str) -> dict[str, str]:
    """Working directories by session id, for the old sessions whose `state.json` names none."""
    try:
        index = SessionFiles(home).read_text(INDEX) or ""
    except OSError:
        return {}
    directories: dict[str, str] = {}
    # Two entries can share a line. A quote inside a string is escaped, so this start cannot occur in one.
    for text in re.split(r'\n|(?=\{\s*"sessionId")', index):
        if text and (entry := parse_object(text)):
            directories[as_text(entry.get("sessionId"))] = as_text(entry.get("workDir"))
    return {session_id: directory for session_id, directory in directories.items() if directory}
