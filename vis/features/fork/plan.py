"""What a fork would hold. Making the plan writes nothing."""

from collections.abc import Iterator, Mapping
from functools import cached_property
from pathlib import Path

from transcript.files.changes import Changes
from transcript.forking.cut import last_line_by, last_line_to_copy
from transcript.history.positions import line_after
from transcript.history.tree import Flaw
from transcript.values import Json, as_dict, present
from vis.disk.errors import SessionError
from vis.disk.locate import MAIN
from vis.features.fork.destination import choose_destination
from vis.features.fork.foreign import ForeignContent
from vis.features.fork.journals import JournalCopy
from vis.features.fork.side_files import side_files
from vis.kit.shell import shell_word
from vis.session.file_history import changes_in
from vis.session.scene import Scene
from vis.session.session import Session

_REFUSED_BY_KIMI = ("bad_branch", "bad_header")
_UNREAD = ("line_too_long", "nested_too_deeply")
_TITLE_LENGTH = 400


class ForkPlan:
    def __init__(self, session: Session, scene: Scene, home: Path, cwd: Path | None = None) -> None:
        """`scene` is the main agent at the fork point. Raises SessionError."""
        session.load_all()
        self.scene = scene
        self.session = session
        self.destination = choose_destination(session, home, cwd)
        last = last_line_to_copy(scene.view, scene.bodies)
        main = self._copy(scene if last == scene.view.at else session.agents[MAIN].scene_at(last))
        if not scene.view.at:
            raise SessionError(f"{session.source.journal(MAIN)} is empty, so there is nothing to go on from")
        self.journals = {MAIN: main}
        """The source's journals, cut at the point."""
        self.foreign = ForeignContent(main.scene, self.destination) if self.destination.is_foreign else None
        """What is written in place of `journals`, if the source is from outside the home."""
        self.files: Mapping[str, str | bytes]
        if self.foreign:
            main.check_unchanged()
            self.files = self.foreign.files
        else:
            self._cut_subagents(main.closing.latest_time)
            self.files = side_files(session, {name: copy.scene for name, copy in self.journals.items()})

    @cached_property
    def later_changes(self) -> Changes:
        """The file changes after the fork point, on any branch, since all branches share one disk."""
        now = self.session.present(MAIN)
        return changes_in(now, [(self.scene.view.at, now.view.at)])

    @property
    def point(self) -> str:
        """The name of the fork point: a branch, a turn or a step. Empty for the end of the session."""
        scene, view = self.scene, self.scene.view
        if scene.is_present or view.between_turns:
            return "" if scene.is_present else view.branch.name
        if (turn := view.last_turn) is None:
            return "start"
        return view.name(turn, None if view.at >= line_after(scene.tree, turn) else view.last_step(turn))

    @property
    def title(self) -> str:
        return f"Fork{f' ({self.point})' if self.point else ''}: {self.session.title[:_TITLE_LENGTH]}"

    @property
    def turn_count(self) -> int:
        return self.foreign.conversation.turn_count if self.foreign else len(self.scene.view.turns)

    @property
    def size(self) -> int:
        """The approximate size of the fork's journals, in bytes."""
        return self.foreign.size if self.foreign else sum(copy.size for copy in self.journals.values())

    def contents(self, now: int) -> dict[str, Iterator[bytes]]:
        """The fork's journals, by agent."""
        if self.foreign:
            return {MAIN: self.foreign.content(now)}
        return {agent_id: copy.content(now) for agent_id, copy in self.journals.items()}

    def state(self, now: int) -> Json:
        """Build a new `state.json`, without `custom`: it can hold a goal, a worktree or an old path."""
        destination = self.destination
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
            custom={},
            environmentCwd=destination.cwd if destination.place.is_pinned else None,
            **(self._foreign_state(self.foreign) if self.foreign else self._carried_state()),
        )

    def _foreign_state(self, foreign: ForeignContent) -> Json:
        return {
            "forkedFrom": foreign.source_id or None,
            "lastPrompt": foreign.conversation.last_prompt,
            "agents": {MAIN: {"type": "main", "homedir": self._folder_of(MAIN)}},
        }

    def _carried_state(self) -> Json:
        old = self.session.state.raw
        prompts = (turn.label for turn in reversed(self.scene.view.turns) if turn.origin == "user")
        return {
            "forkedFrom": self.session.id,
            "lastPrompt": next(prompts, None),
            "agents": {agent_id: self._agent_entry(agent_id) for agent_id in self.journals},
            "snapshot": old.get("snapshot"),
            "additionalDirs": old.get("additionalDirs"),
            "environmentId": None if self.destination.is_moved else old.get("environmentId"),
        }

    def _agent_entry(self, agent_id: str) -> Json:
        state = self.session.state
        stored = as_dict(as_dict(state.raw.get("agents")).get(agent_id))
        return {"type": state.agents[agent_id].type, **stored, "homedir": self._folder_of(agent_id)}

    def _folder_of(self, agent_id: str) -> str:
        return str(self.destination.path / "agents" / agent_id)

    def _cut_subagents(self, time: int) -> None:
        for agent in self.session.agents.values():
            if agent.trouble:
                raise SessionError(f"{agent.id}: {agent.trouble}; make it readable, then fork again")
            scene = agent.scene
            if agent.id != MAIN and scene and (last := last_line_by(scene.view, scene.bodies, time)):
                self.journals[agent.id] = self._copy(agent.scene_at(last))

    def _copy(self, scene: Scene) -> JournalCopy:
        # A copy keeps the lines that we could not read, but a rebuilt conversation would lose them.
        fatal = (*_REFUSED_BY_KIMI, *(_UNREAD if self.destination.is_foreign else ()))
        for flaw in scene.tree.flaws.until(scene.view.at):
            if flaw.unparsable or flaw.code in fatal:
                raise SessionError(self._refusal(scene.agent_id, flaw))
        return JournalCopy(scene, self.session.agents[scene.agent_id].journal, self.destination)

    def _refusal(self, agent_id: str, flaw: Flaw) -> str:
        source = self.session.source
        repair = f"run `kimi-vis repair {shell_word(source.argument)}`"
        remedies = ["unpack the zip and run `kimi-vis repair` on it" if source.archived else repair]
        if flaw.line > 1:
            remedies.append(f"fork from before it with --at {flaw.line - 1 if agent_id == MAIN else 'WHERE'}")
        return f"{source.journal(agent_id)}, line {flaw.line}: {flaw.message}; {', or '.join(remedies)}"
