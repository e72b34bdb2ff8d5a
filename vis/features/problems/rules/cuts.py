"""The rules about Kimi Code cutting a damaged journal: what it would drop, and what it has dropped."""

from functools import partial

from transcript.history.view import View
from transcript.repair.backups import compare_backup
from vis.features.problems.model import ONLY_NOW, Finding, Findings
from vis.kit.shell import shell_command
from vis.render.figures import count
from vis.session.scene import Scene

_CHUNK = 1 << 20


class ResumeCut:
    """Finds what a resume drops: from 0.43 on, everything from the first line that cannot be parsed."""

    def __init__(self) -> None:
        self._line = self._records = self._seen = 0

    def check(self, scene: Scene, view: View) -> Findings:
        flaws = view.tree.flaws.between(self._seen, view.at)
        self._line = self._line or next((flaw.line for flaw in flaws if flaw.unparsable), 0)
        if self._line:
            self._records += sum(1 for _ in scene.bodies.records(max(self._seen, self._line - 1), view.at))
        self._seen = view.at
        if self._line:
            older = "releases before 0.43 refuse the journal"
            dropped = count(self._records, "whole record")
            reason = f"a resume drops {dropped}, and {older}; `kimi-vis repair` keeps them"
            yield Finding(self._line, 0, reason=reason if self._records else "a resume drops no whole record")
        elif torn := view.surroundings.torn_tail:
            reason = "a resume drops no whole record"
            yield Finding(torn.line, view.tree.last_time, reason=reason, known=ONLY_NOW)


class Backup:
    """The copy that Kimi Code makes of a journal before it first cuts it."""

    def __init__(self) -> None:
        self._compared: tuple[object, int, int] = (None, 0, 0)

    def holds_more(self, scene: Scene, view: View) -> Findings:
        path, line, lost = self._compare(scene)
        if lost:
            records = count(lost, "whole record")
            yield self._finding(scene, path, line, f"has {records} that the journal has not")

    def holds_no_more(self, scene: Scene, view: View) -> Findings:
        path, line, lost = self._compare(scene)
        if line and not lost:
            yield self._finding(scene, path, line, "has what was dropped, which is no whole record")

    @staticmethod
    def _finding(scene: Scene, path: str, line: int, what: str) -> Finding:
        source = scene.session.source
        opens = "" if source.archived else str(source.files.root / path)
        how = f"open it with {shell_command(['kimi-vis', opens])}" if opens else "unzip the export to open it"
        reason = f"{path.rpartition('/')[2]} {what}; {how}"
        return Finding(min(line, scene.view.at), 0, reason=reason, opens=opens)

    def _compare(self, scene: Scene) -> tuple[str, int, int]:
        """The backup's path, the first line at which it differs, and how many records only it has."""
        path = f"{scene.session.source.journal(scene.agent_id)}.bak"
        if not (status := scene.session.files.stat(path)):
            return path, 0, 0
        if self._compared[0] != (stamp := (status.st_size, status.st_mtime_ns)):
            try:
                with scene.session.files.open(path) as file:
                    chunks = iter(partial(file.read, _CHUNK), b"")
                    self._compared = stamp, *compare_backup(scene.bodies.records(0, scene.view.at), chunks)
            except OSError:
                return path, 0, 0
        return path, *self._compared[1:]
