"""The one position that all panels share, and the ways of moving it."""

from transcript.history.positions import (
    branch_after,
    chain_of,
    find_branch,
    last_line,
    line_a_step_away,
    line_after,
    line_at_time,
)
from transcript.history.undos import undone_by
from transcript.wire.branches import Branch
from vis.disk.locate import MAIN
from vis.kit.panel import TURNS, Place, Position
from vis.kit.shell import shell_command
from vis.render.keys import shown_key
from vis.session.resolve import scene_of_branch
from vis.session.scene import Scene
from vis.session.session import Session


class Navigator:
    def __init__(self, session: Session, position: Position) -> None:
        self.session = session
        self.position = position
        self.led_to: int | None = None
        """The line of the last `go`, until it has been shown."""
        self._history: list[Position] = []
        self._left_at: dict[str, Position] = {}
        self._past: tuple[object, Scene] | None = None
        self._seen_lines: dict[str, int] = {}

    @property
    def present(self) -> Scene | None:
        """The agent's current state; None until it has been loaded."""
        return self.session.agents[self.position.agent_id].scene

    @property
    def scene(self) -> Scene | None:
        now, position = self.present, self.position
        if now is None or (position.branch is None and position.at is None):
            return now
        key = (now.tree, position.branch, position.at)
        if self._past is None or self._past[0] != key:
            if position.at is None:
                self._past = key, scene_of_branch(now, self._branch(now))
            else:
                self._past = key, self.session.agents[position.agent_id].scene_at(position.at)
        return now if self._past[1].is_present else self._past[1]

    @property
    def is_following(self) -> bool:
        return self.position.branch is None and self.position.at is None and self.position.line is None

    def arrived(self) -> int:
        """How many lines this agent has written since the user stopped following it."""
        if (now := self.present) is None:
            return 0
        if self.is_following:
            self._seen_lines[now.agent_id] = now.view.at
        return max(now.view.at - self._seen_lines.setdefault(now.agent_id, now.view.at), 0)

    def select(self, line: int | None) -> None:
        self.position = self.position._replace(line=line)

    def follow(self) -> None:
        self.position = Position(self.position.agent_id, panel=self.position.panel)

    def show_agent(self, agent_id: str) -> None:
        """Go to an agent: in the past, at the same moment; in the present, where the user left it."""
        scene, panel = self.scene, self.position.panel
        self._left_at[self.position.agent_id] = self.position
        other = self.session.agents[agent_id].scene
        if scene and other and self.position.at is not None:
            self.position = Position(agent_id, at=max(line_at_time(other.tree, scene.time), 1), panel=panel)
        else:
            self.position = self._left_at.get(agent_id, Position(agent_id))._replace(at=None, panel=panel)

    def go(self, place: Place, *, remember: bool = True) -> None:
        """Go to a place in Turns, changing branch and time only if the place is not there otherwise."""
        if remember:
            self._history.append(self.position)
        if place.agent_id != self.position.agent_id:
            self.show_agent(place.agent_id)
        now, scene, line = self.present, self.scene, place.line
        self.led_to = line
        self.position = self.position._replace(line=line, panel=TURNS)
        if now is None or scene is None:
            return
        if place.branch and (branch := find_branch(now.tree, place.branch)):
            self._open_branch(now, branch, line)
        elif line is not None and not scene.shows(line):
            self._open_branch(now, now.view.branch if now.shows(line) else now.tree.branch.at(line), line)

    def back(self) -> bool:
        if not self._history:
            return False
        self._left_at[self.position.agent_id] = self.position
        self.position = self._history.pop()
        return True

    def step_undo(self, direction: int) -> str | None:
        """Go to the previous or next undo point. If there is none, returns a message."""
        if not (now := self.present) or not (scene := self.scene):
            return None
        branches = now.view.branches
        index = branches.index(scene.view.branch) + direction
        if direction > 0 and self.position.at is not None:
            index -= 1
        if len(branches) == 1:
            return "This agent has no undo points."
        if not 0 <= index < len(branches):
            return "This is the first undo point." if direction < 0 else "This is the present."
        self._open_branch(now, branches[index], None)
        return None

    def step_time(self, direction: int) -> str | None:
        """One step back or forward from the selected row. If there is none, returns a message."""
        if not (now := self.present) or not (scene := self.scene):
            return None
        tree, branch = now.tree, self._branch(now)
        last_turn = tree.last_turn.at(last_line(tree, branch))
        end = line_after(tree, last_turn) if last_turn else 0
        line = min(self._end_of_selection(now) or scene.view.at, end)
        target = line_a_step_away(tree, chain_of(tree, branch), line, direction)
        if target is None and direction < 0:
            return "This is the first step."
        if target is None and self.position.at is None:
            return (
                "This is the present."
                if scene.is_present
                else f"This branch ends here. {shown_key('next_undo', ']')} goes on."
            )
        self.position = self.position._replace(at=target if target != end else None, line=None)
        return None

    def travel_to_selection(self) -> None:
        if (now := self.present) and (line := self._end_of_selection(now)):
            self.position = self.position._replace(at=line)

    def _end_of_selection(self, now: Scene) -> int | None:
        if (line := self.position.line) is None:
            return None
        node = now.tree.step_at(line) or now.tree.turn_at(line)
        return max(line, line_after(now.tree, node)) if node else line

    def command(self) -> str:
        """The command line that opens this place."""
        position = self.position
        words = ["kimi-vis", *self.session.source.arguments()]
        words += ["--agent", position.agent_id] if position.agent_id != MAIN else []
        words += ["--branch", position.branch] if position.branch else []
        words += ["--at", str(position.at)] if position.at else []
        words += ["--line", str(position.line)] if position.line else []
        return shell_command(words)

    def _branch(self, now: Scene) -> Branch:
        branch = (self.position.branch and find_branch(now.tree, self.position.branch)) or now.view.branch
        if self.position.at is not None and self.position.at not in chain_of(now.tree, branch):
            return now.tree.branch.at(self.position.at)
        return branch

    def _open_branch(self, now: Scene, branch: Branch, line: int | None) -> None:
        """Open a branch. Without a line, an undone branch opens at its first undone turn."""
        undo = branch_after(now.tree, branch)
        if line is None and undo:
            line = next((turn.shown_line for turn in undone_by(now.tree, undo)), undo.base_line + 1)
        self.position = self.position._replace(branch=branch.name if undo else None, at=None, line=line)
