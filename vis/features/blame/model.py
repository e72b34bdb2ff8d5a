"""A file of the working tree, with the session and call that wrote each line."""

import os
from pathlib import Path
from typing import NamedTuple

from transcript.files.across_sessions import SessionFile, authors_across
from transcript.files.events import FileCall
from transcript.files.operations import BOM, split_lines
from transcript.history.nodes import Reply, Turn
from transcript.history.replies import reply_text, whole_frames
from transcript.wire.messages import text_of
from vis.disk.errors import SessionError
from vis.disk.locate import MAIN, session_at
from vis.disk.survey.run import Observer
from vis.features.blame.writers import is_same_file, sessions_that_wrote
from vis.features.files.origins import Origin, origin_of
from vis.features.revert.project import OffLimits, read_file, remote_place
from vis.kit.shell import shell_command
from vis.render import figures
from vis.session.file_history import file_history
from vis.session.scene import Scene
from vis.session.session import Session


class LineAuthor(NamedTuple):
    """The Write or Edit that wrote a line."""

    session: Session
    main: Scene
    use: FileCall
    origin: Origin

    @property
    def prompt(self) -> str:
        """The prompt of the main turn."""
        return _prompt(self.main, self.origin.turn)

    @property
    def task(self) -> str:
        """What the subagent was asked to do. Empty for the main agent."""
        scene = None if self.origin.agent_id == MAIN else self.main.peer(self.origin.agent_id)
        return _prompt(scene, self.use.call.step.turn) if scene else ""

    def last_reply(self, *, thinking: bool) -> tuple[str, str]:
        """Return the turn's last thinking or text before the call, and the name of its step."""
        call, view = self.use.call, self.use.journal.view
        last_line = call.call_line or call.line
        for step in reversed(call.step.turn.steps):
            for frame in reversed(whole_frames(step.frames)) if step.line <= call.step.line else ():
                if not isinstance(frame, Reply) or frame.thinking != thinking or frame.line > last_line:
                    continue
                if text := reply_text(view, self.use.journal.bodies, frame).strip():
                    return text, view.step_name(step)
        return "", ""

    @property
    def command(self) -> str:
        """The command that opens the app at the call."""
        words = ["kimi-vis", *self.session.source._replace(argument=self.session.id).arguments()]
        words += ["--agent", self.origin.agent_id] if self.origin.agent_id != MAIN else []
        return shell_command([*words, "--line", str(int(self.use.call.line))])


class BlamedLine(NamedTuple):
    number: int
    """From 1."""
    text: str
    author: LineAuthor | None


class FileBlame(NamedTuple):
    lines: list[BlamedLine]
    writers: int
    """How many sessions have a Write or Edit of the file."""

    def chosen_lines(self, name: str, number: int | None) -> list[BlamedLine]:
        """Return the line with this number, or all lines. Raises SessionError."""
        if number is None:
            return self.lines
        if not 1 <= number <= len(self.lines):
            raise SessionError(
                f"{name} has no line {number}; it has {figures.count(len(self.lines), 'line')}"
            )
        return [self.lines[number - 1]]


def blame_file(path: Path, home: Path, observer: Observer) -> FileBlame:
    """Blame a file as it is now, over all sessions of a home. Raises SessionError."""
    real_path = os.path.realpath(path)
    data = _read_text_file(path, Path(real_path))
    sessions: dict[object, tuple[Session, Scene]] = {}
    files: list[SessionFile] = []
    for directory in sessions_that_wrote(path, home, observer):
        session = Session(session_at(directory))
        scenes = session.load_all()
        main = session.present(MAIN)
        history = file_history(main)
        periods = map(history.period, range(history.roster.turn_count))
        used = sorted({name for period in periods for name in period.uses})
        names = [name for name in used if is_same_file(name, history.names.root, real_path)]
        if any(flaw.severity == "error" for scene in scenes for flaw in scene.tree.flaws.values):
            observer.on_trouble(f"{session.id} is damaged, so edits may be missing; see `kimi-vis check`")
        if names and not remote_place(main):
            files.append(SessionFile(history, names))
            sessions.update((scene.tree, (session, main)) for scene in scenes)
    uses = authors_across(files, data)
    authors = {}
    for call, use in {use.call: use for use in uses if use}.items():
        session, main = sessions[use.journal.view.tree]
        authors[call] = LineAuthor(session, main, use, origin_of(main, use.journal, call))
    texts = (each.removesuffix(b"\n").removesuffix(b"\r") for each in split_lines(data.removeprefix(BOM)))
    lines = [
        BlamedLine(number, text.decode(errors="replace"), authors[use.call] if use else None)
        for number, (text, use) in enumerate(zip(texts, uses, strict=True), 1)
    ]
    return FileBlame(lines, len(files))


def _read_text_file(path: Path, real_path: Path) -> bytes:
    try:
        data = read_file(real_path).data
    except OffLimits as error:
        raise SessionError(f"cannot blame {path}: {error}") from error
    if data is None:
        raise SessionError(f"there is no file {path}")
    if b"\0" in data:
        raise SessionError(f"cannot blame {path}: it is binary or UTF-16")
    return data


def _prompt(scene: Scene, turn: Turn) -> str:
    return text_of(scene.bodies.input(turn.input_line).content) if turn.input_line else ""
