"""Runs one job on each of many sessions. A fault in one session does not stop the rest."""

import os
from collections.abc import Callable, Generator, Iterator, Sequence
from contextlib import closing
from functools import partial
from pathlib import Path
from stat import S_ISREG
from typing import NamedTuple, TypeVar

from vis.disk.errors import SessionError
from vis.disk.files import PassingFiles
from vis.disk.home import is_retired, session_directories
from vis.disk.locate import JOURNAL, MAIN, SessionSource, is_agent_id, session_at
from vis.disk.survey.cores import map_on_cores

R = TypeVar("R")

OnTrouble = Callable[[str], object]
Job = Callable[[SessionSource, OnTrouble], R | None]
"""It may run in another process, so it and its result must pickle. A SessionError from it ends the run."""


class Observer(NamedTuple):
    """Callbacks for a run's warnings and progress. Either may raise to end the run."""

    on_trouble: OnTrouble
    """Gets one line for each session or folder that is damaged or cannot be read."""
    on_progress: Callable[[int, int], object] = lambda done, total: None


def session_paths(home: Path, observer: Observer) -> list[str]:
    """Return a home's session directories.

    Raises SessionError if none was found and a folder is unreadable.
    """
    troubles: list[str] = []
    paths = sorted(entry.path for entry in session_directories(home, troubles))
    if troubles and not paths:
        raise SessionError(troubles[0])
    for trouble in troubles:
        observer.on_trouble(trouble)
    return paths


def survey(job: Job[R], paths: Sequence[str], observer: Observer) -> Generator[R, None, None]:
    """Yield the job's result for each session, in order. Failures and None results are left out."""
    with closing(map_on_cores(partial(_attempt, job), paths)) as outcomes:
        for done, (path, (result, reported)) in enumerate(zip(paths, outcomes, strict=True), 1):
            if troubles := list(dict.fromkeys(reported)):
                more = f" (and {len(troubles) - 1:,} more)" if troubles[1:] else ""
                observer.on_trouble(f"{os.path.basename(path)}: {troubles[0]}{more}")
            observer.on_progress(done, len(paths))
            if result is not None:
                yield result


def agents_with_journals(source: SessionSource, on_trouble: OnTrouble) -> Iterator[str]:
    """The agents whose journal is a file, at far less cost than opening the session."""
    found = source.files.stat_in_each("agents", JOURNAL)
    for agent_id in filter(is_agent_id, sorted({MAIN, *source.files.names("agents")})):
        if agent_id in found and S_ISREG(found[agent_id].st_mode):
            yield agent_id
            continue
        try:
            source.files.open(source.journal(agent_id)).close()
        except FileNotFoundError:
            pass  # an agent that has not written yet
        except OSError as error:
            on_trouble(f"cannot read {source.journal(agent_id)}: {error.strerror}")


def _attempt(job: Job[R], path: str) -> tuple[R | None, list[str]]:
    troubles: list[str] = []
    source = session_at(path)._replace(files=PassingFiles(path))
    try:
        return None if is_retired(path) else job(source, troubles.append), troubles
    except SessionError:
        raise
    except OSError as error:
        return None, [f"cannot be read: {error.strerror}"]
    except Exception as error:  # its message could contain session text
        return None, [f"kimi-vis failed on it and left it out ({type(error).__name__})"]
