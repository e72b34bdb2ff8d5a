"""The newest turns of a long journal, to show while all of it is being folded."""

from typing import NamedTuple

from transcript.history.journal_end import JournalEnd, fold_end
from transcript.history.view import View
from vis.disk.liveness import Presence, check_liveness
from vis.disk.locate import MAIN
from vis.session.journal import activity_of
from vis.session.scene import Scene, SessionFacts

SMALLEST_JOURNAL = 30_000_000
"""In bytes. A smaller journal loads fast enough without a preview."""


class TailPreview(NamedTuple):
    """A preview built from the journal's end. Only the entries that `end.settles` are valid."""

    scene: Scene
    end: JournalEnd


def read_tail_preview(
    session: SessionFacts, presence: Presence, *, assume_running: bool
) -> TailPreview | None:
    """The main agent's newest turns, or None if the journal is small or its end is not enough."""
    path = session.source.journal(MAIN)
    status = session.files.stat(path)
    if not status or status.st_size < SMALLEST_JOURNAL or session.state.imported_from:
        return None
    try:
        with session.files.open(path) as file:

            def read(start: int, stop: int) -> bytes:
                file.seek(start)
                return file.read(stop - start)

            end = fold_end(read, status.st_size)
    except OSError:
        return None  # the full read reports the error
    if end is None:
        return None
    tree = end.fold.tree
    liveness = check_liveness(presence, [activity_of(tree)], session.clock()).liveness
    view = View(tree, tree.line, running=liveness.running or (liveness.guessed and assume_running))
    return TailPreview(Scene(session, MAIN, view, end.bodies, is_present=True), end)
