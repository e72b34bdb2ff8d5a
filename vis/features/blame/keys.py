"""`A`: widens the blame of the selected file to all sessions."""

from functools import partial

from transcript.files.operations import as_edited, split_lines
from transcript.history.nodes import WRITING_TOOLS, Call
from transcript.line_edits import line_edits
from vis.disk.errors import DirectoryNeeded, SessionError
from vis.disk.locate import MAIN
from vis.disk.survey.run import Observer
from vis.features.blame.model import BlamedLine, blame_file
from vis.features.blame.panel import BlamePanel, BlameView
from vis.features.files.file_rows import FileLine
from vis.features.files.panel import Files
from vis.features.revert.project import OffLimits, project_of
from vis.kit.host import Extension, Host
from vis.kit.job import Cancelled
from vis.kit.panel import Reaction
from vis.render.row import LIVE, Span
from vis.session.file_history import file_history, journal_of
from vis.session.scene import Scene


class BlameKeys(Extension):
    def __init__(self, host: Host) -> None:
        super().__init__(host)
        self._job = host.background(host.show_header)

    def start(self) -> Reaction:
        host = self.host
        scene, row, main = host.scene, host.row, host.session.agents[MAIN].scene
        if scene is None or main is None:
            return "The session is still being read."
        name = ""
        if row and isinstance(host.panel, Files):
            name = row.path
        elif isinstance(row, Call) and row.name in ("Read", *WRITING_TOOLS):
            name = file_history(scene).names.of_call(journal_of(scene), row)
        if not name:
            return "Move to a file in Files, or to a Read, Write or Edit."
        self._job.submit(partial(self._blame, main, name, row), self._show, asked=False)
        return None

    def badge(self) -> Span:
        return (self._job.progress or "blame", LIVE) if self._job.is_busy else ""

    def cancel(self) -> bool:
        was_running = self._job.stop()
        self._job.cancel()
        return was_running

    def close(self) -> None:
        self._job.cancel()

    def _blame(self, main: Scene, name: str, row: object) -> BlameView | str:
        troubles: list[str] = []
        observer = Observer(
            troubles.append, lambda done, total: self._job.report(f"blame {done:,}/{total:,}")
        )
        try:
            project = project_of(main, self.host.home, None)
            project.resolve(name)  # refuses what is off limits; sessions know a link by its own name
            blame = blame_file(project.root / name, self.host.home, observer)
        except Cancelled:
            raise
        except (OffLimits, SessionError) as error:
            return f"No blame of {name}: {error.reason if isinstance(error, DirectoryNeeded) else error}."
        return BlameView(name, blame, troubles, _first_cursor(row, blame.lines))

    def _show(self, view: BlameView | str) -> None:
        if isinstance(view, str):
            self.host.warn(view)
            return
        self.host.panel_of(BlamePanel).show(view, self.host.position)
        self.host.react(self.host.position._replace(panel="Blame"))


def _first_cursor(row: object, lines: list[BlamedLine]) -> int:
    """Return where the selected line is now, or else the first line that has an author."""
    if isinstance(row, FileLine):
        then = [
            each.removesuffix(b"\n").decode(errors="replace")
            for each in split_lines(as_edited(row.file.data))
        ]
        for edit in line_edits(then, [line.text for line in lines]):
            if row.number < edit.old_stop:
                return max(min(edit.new_start + row.number - edit.old_start, edit.new_stop - 1), 0)
    return next((line.number - 1 for line in lines if line.author), 0)
