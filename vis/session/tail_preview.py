"""The newest turns of a long journal, to show while all of it is being folded."""

from typing import NamedTuple

from transcript.history.journal_end import JournalEnd, fold_end
from transcript.history.view import View
from vis.disk.liveness import Presence, check_liveness
from vis.disk.locate import MAIN
from vis.session.journal import activity_of
from vis.session.scene import Scene, SessionFacts

SMALLEST_JOURNAL = 3 << 20
"""A shorter one is folded whole in about the time that this would take."""


class TailPreview(NamedTuple):
    """Its scene is no agent's present. Ask it only about the entries that `end.settles`."""

    scene: Scene
    end: JournalEnd


def read_tail_preview(
    session: SessionFacts, presence: Presence, *, assume_running: bool
) -> TailPreview | None:
    """The main agent's newest turns, unless its journal is short or its end does not settle them."""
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
        return None  # the whole read says why
    if end is None:
        return None
    tree = end.fold.tree
    liveness = check_liveness(presence, [activity_of(tree)], session.clock()).liveness
    view = View(tree, tree.line, running=liveness.running or (liveness.guessed and assume_running))
    return TailPreview(Scene(session, MAIN, view, end.bodies, is_present=True), end)
