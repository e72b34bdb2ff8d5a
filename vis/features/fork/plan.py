"""What a fork would hold. Making the plan writes nothing."""

import shlex
from functools import cached_property
from pathlib import Path

from transcript.files.changes import Changes
from transcript.history.positions import line_after
from transcript.history.tree import Flaw
from transcript.values import Json, as_dict, present
from vis.disk.errors import SessionError
from vis.disk.locate import MAIN
from vis.features.fork.destination import choose_destination
from vis.features.fork.journals import JournalCopy, time_of
from vis.features.fork.side_files import side_files
from vis.session.file_history import changes_in
from vis.session.scene import Scene
from vis.session.session import Session

_REFUSED_BY_KIMI = ("bad_branch", "bad_header")
_UNREAD = ("line_too_long", "nested_too_deeply")
_ENVIRONMENT = ("environmentId", "environmentCwd")


class ForkPlan:
    def __init__(self, session: Session, scene: Scene, home: Path, cwd: Path | None = None) -> None:
        """`scene` is main, at the point from which the fork goes on. Raises SessionError."""
        session.load_all()
        self.scene = scene
        self.session = session
        self.destination = choose_destination(session, home, cwd)
        main = self._copy(_without_blank_reply(session, scene))
        if not scene.view.at:
            raise SessionError(f"{session.source.journal(MAIN)} is empty, so there is nothing to go on from")
        self.journals = {MAIN: main}
        for agent in session.agents.values():
            if agent.trouble:
                raise SessionError(f"{agent.id}: {agent.trouble}; make it readable, then fork again")
            if agent.id != MAIN and agent.scene and (last := _last_line_by(agent.scene, main.latest_time)):
                self.journals[agent.id] = self._copy(agent.scene_at(last))
        self.files = side_files(session, {name: copy.scene for name, copy in self.journals.items()})

    @cached_property
    def later_changes(self) -> Changes:
        """What was done to files after the point, on any branch, since the disk has one timeline."""
        now = self.session.present(MAIN)
        return changes_in(now, [(self.scene.view.at, now.view.at)])

    @property
    def point(self) -> str:
        """Where in the source it goes on from: a branch, a turn or a step. Empty for the end."""
        scene, view = self.scene, self.scene.view
        if scene.is_present or view.between_turns:
            return "" if scene.is_present else view.branch.name
        if (turn := view.last_turn) is None:
            return "start"
        return view.name(turn, None if view.at >= line_after(scene.tree, turn) else view.last_step(turn))

    @property
    def title(self) -> str:
        return f"Fork{f' ({self.point})' if self.point else ''}: {self.session.title}"

    def state(self, now: int) -> Json:
        """A new `state.json`. The source's `custom` can hold a goal, a worktree or an old directory."""
        destination, old = self.destination, self.session.state.raw
        carried = ("snapshot", *(_ENVIRONMENT if destination.keeps_environment else ()))
        prompts = (turn.label for turn in reversed(self.scene.view.turns) if turn.origin == "user")
        return present(
            id=destination.session_id,
            version=2,
            cwd=destination.cwd,
            createdAt=now,
            updatedAt=now,
            archived=False,
            title=self.title,
            titleKind="custom",
            isCustomTitle=True,
            forkedFrom=self.session.id,
            lastPrompt=next(prompts, None),
            custom={},
            agents={agent_id: self._agent_entry(agent_id) for agent_id in self.journals},
            **{key: old.get(key) for key in carried},
        )

    def _agent_entry(self, agent_id: str) -> Json:
        state = self.session.state
        entry = {"type": state.agents[agent_id].type} | as_dict(
            as_dict(state.raw.get("agents")).get(agent_id)
        )
        return entry | {"homedir": str(self.destination.path / "agents" / agent_id)}

    def _copy(self, scene: Scene) -> JournalCopy:
        # What was not read may approve something, which a foreign source must not.
        fatal = (*_REFUSED_BY_KIMI, *(_UNREAD if self.destination.is_foreign else ()))
        for flaw in scene.tree.flaws.until(scene.view.at):
            if flaw.unparsable or flaw.code in fatal:
                raise SessionError(self._refusal(scene.agent_id, flaw))
        return JournalCopy(scene, self.session.agents[scene.agent_id].journal, self.destination)

    def _refusal(self, agent_id: str, flaw: Flaw) -> str:
        source = self.session.source
        repair = f"run `kimi-vis repair {shlex.quote(source.argument)}`"
        remedies = ["unpack the zip and run `kimi-vis repair` on it" if source.archived else repair]
        if flaw.line > 1:
            remedies.append(f"fork from before it with --at {flaw.line - 1 if agent_id == MAIN else 'WHERE'}")
        return f"{source.journal(agent_id)}, line {flaw.line}: {flaw.message}; {', or '.join(remedies)}"


def _without_blank_reply(session: Session, scene: Scene) -> Scene:
    """Generation 1 would keep a step that had only begun as an empty message, which providers refuse."""
    view, turn = scene.view, scene.view.last_turn
    step = view.last_step(turn) if turn and view.generation == 1 else None
    if not step or view.step_state(step) != "running":
        return scene
    since = (record["type"] for _, record in scene.bodies.records(step.line, view.at))
    is_blank = not any(kind.startswith("context.") for kind in since)
    return session.agents[MAIN].scene_at(step.line - 1) if is_blank else scene


def _last_line_by(scene: Scene, time: int) -> int:
    """The line before the first that was written later than this."""
    later = (line for line, record in scene.bodies.records(0, scene.view.at) if time_of(record) > time)
    return next(later, scene.view.at + 1) - 1
