"""`w`: opening the Why panel, and going from a piece to its source."""

import re
from functools import partial

from vis.features.context.panel import Context, ContextSearch
from vis.features.why.explanation import Subject
from vis.features.why.panel import PieceRow, Why
from vis.features.why.pieces import has_piece
from vis.features.why.places import scene_with
from vis.features.why.rows import is_invented
from vis.features.why.subjects import subject_at
from vis.kit.host import Extension, Host
from vis.kit.panel import Place, Reaction
from vis.session.scene import Scene

_INVENTED = "Nothing in the context had this piece, so there is no source to go to."


class WhyKeys(Extension):
    def __init__(self, host: Host) -> None:
        super().__init__(host)
        self._panel = host.panel_of(Why)
        self._panel.open_source = self._open_source
        self._is_marking = False

    def explain(self) -> Reaction:
        host, scene, row = self.host, self.host.scene, self.host.row
        if scene is None:
            return None
        if isinstance(row, PieceRow):
            if is_invented(row.explanation, row.piece):
                return _INVENTED
            if row.is_origin and row.source.kind in ("prompt", "instructions"):
                return "The model did not write this source, so the trail ends here. Enter shows it."
            self._panel.remember_cursor(row)
        if not (found := self._selected(scene, row)):
            return "Select a call, a reply or a step first."
        agent_id, subject = found
        self.cancel()
        self._panel.choose(agent_id, subject)
        host.go(Place(agent_id, subject.line), panel="Why")
        return None

    def cancel(self) -> bool:
        """Remove the mark. The same Esc also goes back."""
        if self._is_marking:
            self._is_marking = False
            self.host.highlight(None)
            self.host.panel_of(Context).search(None)
        return False

    def _selected(self, scene: Scene, row: object) -> tuple[str, Subject] | None:
        if isinstance(row, Subject) and self.host.position.panel == "Turns":
            return scene.agent_id, row
        place = None if row is None else self.host.panel.place(scene, row)
        if not place or not place.line or not scene.session.agents[place.agent_id].scene:
            return None
        subject = subject_at(scene_with(scene, place.agent_id, place.line), place.line)
        return (place.agent_id, subject) if subject else None

    def _open_source(self, scene: Scene, row: PieceRow) -> Reaction:
        host, piece = self.host, row.piece
        if is_invented(row.explanation, piece):
            return _INVENTED
        self._panel.remember_cursor(row)
        self._is_marking = True
        host.highlight(re.compile(re.escape(piece.text)))
        if row.source.kind != "instructions":
            return self._panel.place(scene, row)
        # Turns has no row for the system prompt, a tool's description or a reminder.
        host.panel_of(Context).search(ContextSearch(piece.text, partial(has_piece, piece=piece.text)))
        host.go(Place(row.source.agent_id, piece.context_line), panel="Context")
        return None
