"""Which turns of which agents an export holds."""

from collections.abc import Iterator
from typing import NamedTuple

from transcript.history.nodes import Item, Marker, Turn
from transcript.history.outline import is_top_level, place_line
from transcript.history.runs import asking_line
from transcript.history.undos import is_left_behind
from transcript.values import Json, as_text
from vis.disk.errors import SessionError
from vis.disk.locate import MAIN
from vis.features.export.request import ExportScope
from vis.render.unmarked import unmarked
from vis.session.resolve import resolve, scene_of_branch
from vis.session.scene import Scene
from vis.session.session import Session


class Thread(NamedTuple):
    """Turns and markers of one agent that are read one after the other."""

    scene: Scene
    items: list[Item]
    cut_turn: Turn | None = None
    """The first turn, if it is also in the thread that this one was undone from, but shorter."""

    @property
    def turns(self) -> list[Turn]:
        return [item for item in self.items if isinstance(item, Turn)]


class Selection:
    def __init__(self, session: Session, scope: ExportScope) -> None:
        session.load_all()
        self.session = session
        self.scope = scope
        self.now = session.present(MAIN)
        self.main = resolve(self.now, scope.branch, None)
        self.threads = {MAIN: self._main_thread()}
        """The exported thread of each agent, parents first."""
        self.undone: dict[Marker, Thread] = {}
        """What each undo removed."""
        self._turns: set[Turn] = set()
        agent_ids = [MAIN]
        for agent_id in agent_ids:
            self._add(session.present(agent_id))
            agent_ids += [child.id for child in session.children(agent_id)]

    @property
    def title(self) -> str:
        """An automatic title is made from the first prompt, so it stays only if that turn does."""
        state, turns = self.session.state, self.threads[MAIN].turns
        if self.scope.is_whole or _has_own_title(state.raw) or self.now.tree.turns.values[:1] == turns[:1]:
            return self.session.title
        return (unmarked(turns[0].label) if turns else "") or self.session.id

    def every_turn(self) -> Iterator[tuple[Scene, Turn]]:
        """Each exported turn once, in the scene that shows the most of it."""
        scenes: dict[Turn, Scene] = {}
        for thread in (*self.threads.values(), *self.undone.values()):
            for turn in thread.turns:
                known = scenes.setdefault(turn, thread.scene)
                if known is not thread.scene and len(thread.scene.view.steps(turn)) > len(
                    known.view.steps(turn)
                ):
                    scenes[turn] = thread.scene
        return ((scene, turn) for turn, scene in scenes.items())

    def holds(self, agent_id: str, line: int) -> bool:
        """Whether a line of an agent's journal belongs to a turn that is exported, or follows one."""
        if self.scope.is_whole or (thread := self.threads.get(agent_id)) is None:
            return self.scope.is_whole
        tree, view = thread.scene.tree, thread.scene.view
        turn = tree.turn_at(line) or tree.last_turn.at(line)
        return turn in self._turns and view.has(line) and not is_left_behind(view, line)

    def _main_thread(self) -> Thread:
        view = self.main.view
        items = [item for item in view.items if is_top_level(view, item)]
        if not self.scope.is_whole:
            items = [item for item in items if not _is_undo(item)]
        if self.scope.turns is None:
            return Thread(self.main, items)
        first, last = self.scope.turns
        places = [
            at
            for at, item in enumerate(items)
            if isinstance(item, Turn) and first <= view.ordinal(item) <= last
        ]
        if not places:
            has = f"{view.name(view.turns[0])} to {view.name(view.turns[-1])}" if view.turns else "none"
            raise SessionError(f"branch {view.branch.name} has no such turns; it has {has}")
        return Thread(self.main, items[places[0] : places[-1] + 1])

    def _add(self, now: Scene) -> None:
        if now.agent_id != MAIN:
            items = [
                item for item in now.view.items if is_top_level(now.view, item) and self._is_asked(now, item)
            ]
            if not items:
                return
            self.threads[now.agent_id] = Thread(now, items)
        thread = self.threads[now.agent_id]
        self._turns.update(thread.turns)
        for item in thread.items:
            if isinstance(item, Marker) and item.branch:
                self.undone[item] = _removed_by(now, item)

    def _is_asked(self, child: Scene, item: Item) -> bool:
        if self.scope.is_whole or _is_undo(item):
            return self.scope.is_whole
        asker = asker_of(child, item.line)
        return asker is not None and self.holds(asker.scene.agent_id, asker.line)


class Asker(NamedTuple):
    scene: Scene
    line: int


def asker_of(child: Scene, line: int) -> Asker | None:
    """The parent's call for which a subagent wrote this line."""
    parent = child.session.parent(child.agent_id)
    if parent is None or parent.scene is None:
        return None
    asking = asking_line(parent.scene.runs.get(child.agent_id, []), child.tree, line)
    return Asker(parent.scene, asking) if asking else None


def _has_own_title(state: Json) -> bool:
    """Whether the user chose the title. A fork's title repeats its source's, which may be automatic."""
    is_custom = state.get("titleKind") == "custom" or state.get("isCustomTitle") is True
    return is_custom and not as_text(state.get("title")).startswith("Fork")


def _is_undo(item: Item) -> bool:
    return isinstance(item, Marker) and item.branch is not None


def _removed_by(now: Scene, undo: Marker) -> Thread:
    assert undo.branch
    scene = scene_of_branch(now, now.tree.branch.at(undo.branch.line - 1))
    view, base = scene.view, undo.branch.base_line
    items = [each for each in view.items if place_line(each) > base and is_top_level(view, each)]
    items = [each for each in items if not _is_undo(each)]
    kept = now.tree.last_turn.at(base)
    if kept and kept.shown_line <= base and any(base < steer.line <= view.at for steer in kept.steers):
        return Thread(scene, [kept, *items], kept)
    return Thread(scene, items)
