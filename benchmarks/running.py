"""A session that is being written to while the product follows it."""

import os
import shutil
import time
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from tempfile import TemporaryDirectory

from benchmarks.inputs import Sample
from vis.demo.builder.session import Journal, SessionBuilder

_FIRST_TURN = 100_000


class Writer:
    """Appends to a journal without the side files that `SessionBuilder.save` would rewrite."""

    def __init__(self, session: Sample, agent_id: str = "main") -> None:
        self.path = session.path / "agents" / agent_id / "wire.jsonl"
        self.path.parent.mkdir(exist_ok=True)
        is_new = not self.path.exists()
        self.journal = Journal(agent_id=agent_id, start=time.time_ns() // 1_000_000, header=is_new)
        if not is_new:
            self.journal.turn_id = _FIRST_TURN
        self._taken = 0

    def take(self) -> bytes:
        """What has been added to `journal` since the last call."""
        data, self._taken = self.journal.bytes(self._taken), self.journal.line
        return data

    def append(self, data: bytes) -> float:
        """Returns the moment just before the write."""
        with self.path.open("ab", buffering=0) as file:
            written_at = time.perf_counter()
            file.write(data)
        return written_at

    def flush(self) -> float:
        return self.append(self.take())


@contextmanager
def running_copy(session: Sample, work: Path) -> Iterator[Sample]:
    """Copy a session and make it look as if it runs, with a presence file that names this process."""
    with TemporaryDirectory(dir=work) as folder:
        marked = SessionBuilder(Path(folder), session.path.name)
        marked.presence()
        shutil.copytree(session.path, marked.save(), dirs_exist_ok=True)
        os.sync()  # or the copy would be written out during the measurement
        yield session._replace(home=Path(folder), path=marked.directory)
