"""One agent of an open session: its journal and its latest scene."""

from functools import partial
from typing import NamedTuple

from transcript.history.bodies import Bodies
from transcript.history.view import View
from vis.session.journal import JournalFile, Replaced
from vis.session.scene import Scene, SessionFacts
from vis.session.side_files import read_output_tail
from vis.session.surroundings.logged_retries import LoggedRetries
from vis.session.surroundings.reader import SurroundingsReader, surroundings_at


class _Readers(NamedTuple):
    """The objects that read one version of a journal."""

    journal: JournalFile
    bodies: Bodies
    surroundings: SurroundingsReader


class Agent:
    """One journal of an open session, as far as it has been read."""

    def __init__(self, session: SessionFacts, agent_id: str, logged_retries: LoggedRetries) -> None:
        self.session = session
        self.id = agent_id
        self.scene: Scene | None = None
        """The latest scene. None until the journal has been read to the end."""
        self.is_read = False
        """Whether the last read came to the end of the journal."""
        self.trouble = ""
        """Why the journal cannot be read now. What was read before is kept."""
        self.replaced = ""
        """Why the journal was read again from the start. Cleared once the session has reported it."""
        self._logged_retries = logged_retries
        self._readers: list[_Readers] = []

    @property
    def journal(self) -> JournalFile:
        return self._reading().journal

    @property
    def bodies(self) -> Bodies:
        return self._reading().bodies

    @property
    def is_busy(self) -> bool:
        """Whether anything is open that depends on the process being alive."""
        tree = self.journal.fold.tree
        waiting = tree.unfinished.now or tree.unanswered.now or tree.compacting_since.now is not None
        return bool(tree.open_turn() or waiting or self.journal.fold.reader.torn)

    @property
    def progress(self) -> float:
        status = self.session.files.stat(self.journal.relative)
        return min(self.journal.size / status.st_size, 1) if status and status.st_size else 1

    def read(self, deadline: float | None = None) -> None:
        """Fold what is new in the journal, until the deadline (`time.monotonic`) if there is one."""
        self.trouble, self.is_read = "", True
        try:
            self.is_read = self.journal.read(deadline)
        except Replaced as cause:
            self.replaced = str(cause)
            self._readers = []
            self.read(deadline)
        except FileNotFoundError:
            self.trouble = "its journal has been deleted" if self.journal.size else ""
        except OSError as error:
            self.trouble = f"cannot read {self.journal.relative}: {error.strerror}"

    def look(self, *, running: bool) -> Scene:
        """Return the latest scene. It is the same object as before unless something has changed."""
        tree, old = self.journal.fold.tree, self.scene
        surroundings = self._reading().surroundings.read(running=running, is_busy=self.is_busy)
        now = (tree, tree.line, running, surroundings)
        if old and (old.tree, old.view.at, old.view.running, old.view.surroundings) == now:
            return old
        view = View(tree, tree.line, running=running, surroundings=surroundings)
        return Scene(self.session, self.id, view, self.bodies, is_present=True)

    def scene_at(self, line: int, *, between_turns: bool = False) -> Scene:
        """Return the scene at a past line. Whatever was open then counts as running."""
        now = self.scene
        assert now, "the agent has not been loaded"
        line = min(line, now.view.at)
        surroundings = surroundings_at(now.view.surroundings, now.tree, line, now.bodies.time_at(line))
        view = View(now.tree, line, running=True, between_turns=between_turns, surroundings=surroundings)
        return Scene(self.session, self.id, view, now.bodies, is_present=False)

    def _reading(self) -> _Readers:
        """Created on first use, as there may be thousands of agents. If threads race, the first one wins."""
        if not (made := self._readers):
            made.append(self._make_readers())
        return made[0]

    def _make_readers(self) -> _Readers:
        source, files = self.session.source, self.session.files
        bucket = "export" if source.archived else files.root.parent.name
        journal = JournalFile(files, source.journal(self.id), self.id)
        bodies = Bodies(
            journal.fold,
            journal.read_range,
            forget_read=journal.forget_block,
            read_output=partial(read_output_tail, files, self.id),
            session_id=source.session_id,
            agent_path=f"sessions/{bucket}/{source.session_id}/agents/{self.id}",
        )
        around = SurroundingsReader(self.session, self.id, journal.fold, bodies, self._logged_retries)
        return _Readers(journal, bodies, around)
