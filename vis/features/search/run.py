"""Searching a session: every agent and branch, and the files beside the journals."""

from collections.abc import Callable, Iterator
from dataclasses import dataclass, field
from functools import cached_property
from itertools import groupby, takewhile
from typing import NamedTuple

from transcript.history.call_links import implied_call_id
from transcript.history.nodes import Turn
from transcript.values import Json
from transcript.wire.file_mentions import MENTION_CLUES
from transcript.wire.texts import REPLY, RESULT, THINKING, Text, call_named_by, with_whole_replies
from vis.features.search.copies import Copies, Find
from vis.features.search.files import kind_of_file, mentions
from vis.features.search.query import Match, Query
from vis.features.search.scan import Scanner, Stopped, matching_texts
from vis.session.scene import Scene, SessionFacts
from vis.session.session import Session
from vis.session.side_files import MAX_SHOWN_OUTPUT
from vis.session.undone import is_undone, load_ancestors


class Hit(NamedTuple):
    """A record that matches, in itself or in the file that it points to."""

    agent_id: str
    line: int | None
    """None for a file that no record points to."""
    turn_id: str | None
    undone: bool
    kind: str
    match: Match
    """The first."""
    lines: int
    """How many lines of text match, up to `MAX_LINES` for each text."""
    path: str
    """The side file that has the match, if it is not in the record."""


def search(
    session: Session,
    query: Query,
    on_trouble: Callable[[str], object],
    is_stopped: Callable[[], bool] = lambda: False,
    *,
    since: int | None = None,
) -> Iterator[Hit]:
    """The hits, by agent, then by line. `on_trouble` hears of each file that cannot be read.

    `since` leaves out older records. Raises SessionError if a regex takes too long.
    """
    scanner, copies = Scanner(session.files, query, is_stopped), Copies()
    try:
        for agent_id in list(session.agents):
            yield from _AgentSearch(session, agent_id, query, scanner, on_trouble).hits(copies, since)
    except Stopped:
        return


def texts_of_hit(session: SessionFacts, query: Query, hit: Hit) -> list[Text]:
    """Return the complete texts that contain a hit."""
    if hit.path:
        return [Text(hit.kind, session.files.read_text(hit.path, limit=MAX_SHOWN_OUTPUT) or "")]
    bodies, line, scene = session.bodies_of(hit.agent_id), hit.line or 0, session.agents[hit.agent_id].scene
    records = bodies.stored(line)
    if hit.kind in (REPLY, THINKING) and scene:
        whole = with_whole_replies(scene.bodies.records(line - 1, scene.view.at))
        records = [record for _, record in takewhile(lambda each: int(each[0]) == line, whole)]
    texts = [each for record in records for each, _ in matching_texts(query, record)]
    return [each for each in texts if not each.is_copy] or texts


@dataclass
class _AgentSearch:
    _session: Session
    _agent_id: str
    _query: Query
    _scanner: Scanner
    _on_trouble: Callable[[str], object]
    _unplaced: dict[str, list[Match]] = field(default_factory=dict)
    """The side files that match, until a record has claimed them."""

    def hits(self, copies: Copies, since: int | None) -> Iterator[Hit]:
        turns = (list(finds) for _, finds in groupby(self._finds(), lambda find: self._turn_at(find.line)))
        for _, finds in groupby(copies.leave_out(turns), lambda find: find.line or find.path):
            hit = self._hit(list(finds))
            if since is None or self._time_of(hit) >= since:
                yield hit

    def _time_of(self, hit: Hit) -> int:
        """A file that no record points to gets the time of the agent's last record."""
        last = self._scene.view.at
        return self._scene.bodies.time_at(min(hit.line or last, last))

    @cached_property
    def _scene(self) -> Scene:
        """The agent's present, loaded only once there is something to place."""
        scene = self._session.load(self._agent_id)
        assert scene
        load_ancestors(self._session, self._agent_id)
        return scene

    @cached_property
    def _first_own_line(self) -> int:
        """The line before which a forked agent has a copy of its source's context."""
        if not self._session.state.agents[self._agent_id].forked_from:
            return 0
        view = self._scene.view
        return view.line_before_first_prompt + 1 if view.line_before_first_prompt < view.at else 0

    def _finds(self) -> Iterator[Find]:
        for path, size in self._scanner.side_files(self._agent_id):
            try:
                if matches := self._scanner.file_matches(path, size):
                    self._unplaced[path] = matches
            except OSError as error:
                self._on_trouble(f"cannot read {path}: {error.strerror}")
        journal = self._session.source.journal(self._agent_id)
        try:
            for line, record in with_whole_replies(
                self._scanner.records(journal, MENTION_CLUES if self._unplaced else ())
            ):
                for find in self._finds_in(line, record):
                    yield find._replace(is_copy=True, subject="") if line < self._first_own_line else find
        except FileNotFoundError:
            pass
        except OSError as error:
            self._on_trouble(f"cannot read {journal}: {error.strerror}")
        for path, matches in self._unplaced.items():
            yield Find(None, kind_of_file(path), matches, True, path=path)

    def _finds_in(self, line: int, record: Json) -> list[Find]:
        finds = [
            Find(line, kind, matches, is_copy, subject or implied_call_id(self._scene.view, line, record))
            for (kind, _, is_copy, subject), matches in matching_texts(self._query, record)
        ]
        named = mentions(self._session.files, self._agent_id, record) if self._unplaced else ()
        for path, kind, is_copy in named:
            if path in self._unplaced:
                if kind == RESULT:  # the record has only a preview of it
                    finds = [find._replace(is_copy=True, subject="") for find in finds]
                matches = self._unplaced[path] if is_copy else self._unplaced.pop(path)
                finds.append(
                    Find(line, kind, matches, is_copy, call_named_by(record) if is_copy else "", path)
                )
        return finds

    def _turn_at(self, line: int | None) -> Turn | None:
        return None if line is None else self._scene.tree.turn_at(min(line, self._scene.view.at))

    def _hit(self, finds: list[Find]) -> Hit:
        first, view = finds[0], self._scene.view
        line, turn = first.line, self._turn_at(first.line)
        placed = min(view.tree.placed_line(line or view.at), view.at)
        is_over = turn and turn.ending and turn.ending.line < placed and not first.is_copy
        return Hit(
            agent_id=self._agent_id,
            line=line,
            turn_id=view.name(turn) if turn and not is_over else None,
            undone=is_undone(self._scene, self._agent_id, min(line or view.at, view.at)),
            kind=first.kind,
            match=first.matches[0],
            lines=sum(len(find.matches) for find in finds),
            path=first.path,
        )
