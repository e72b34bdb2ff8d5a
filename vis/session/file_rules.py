"""The rules for problems that only the session's files show. `docs/problems.md` describes each."""

import shlex
from collections import Counter
from collections.abc import Iterable, Iterator
from functools import partial

from transcript.history.messages import media_of
from transcript.history.nodes import Marker
from transcript.history.view import View
from transcript.values import Json, as_dict, as_text, as_time
from transcript.wire.lines import LineReader
from transcript.wire.migrations import Protocol
from vis.analysis.problems.calls import call_name, call_on_line
from vis.analysis.problems.model import ONLY_NOW, Finding, Findings, Rule
from vis.session.locate import MAIN
from vis.session.media import find_media
from vis.session.scene import Scene
from vis.session.side_files import moved_result_path, read_plan
from vis.session.state import STATE_FILES

_CHUNK = 1 << 20


def file_rules() -> tuple[Rule, ...]:
    """For one tree, since some remember what they have read."""
    cut, backup = ResumeCut(), Backup()
    rule = partial(Rule, undoable=False)
    return (
        rule("resume_cut", "error", "Kimi Code would cut the journal here", View, cut.check),
        rule("unreadable_journal", "error", "unreadable journal", View, unreadable_journal),
        rule("missing_journal", "warning", "missing journal", View, missing_journal),
        rule("broken_state", "error", "state.json cannot be read", View, broken_state),
        rule("missing_state", "warning", "state.json is missing", View, missing_state),
        rule("lost_history", "warning", "lost history", View, backup.holds_more),
        rule("was_cut", "info", "the journal was cut here", View, backup.holds_no_more),
        Rule("missing_blob", "warning", "media missing", b"blobref:", partial(missing_media, "blobref:")),
        Rule(
            "missing_media", "warning", "media missing", b"kimi-file:", partial(missing_media, "kimi-file:")
        ),
        Rule("missing_plan", "warning", "plan file", Marker, missing_plan),
        Rule("moved_result", "info", "result too large for the model", b"output_path: ", moved_result),
    )


def unreadable_journal(scene: Scene, view: View) -> Findings:
    if trouble := scene.session.agents[scene.agent_id].trouble:
        yield Finding(0, 0, reason=trouble)


def missing_journal(scene: Scene, view: View) -> Findings:
    """A session that never got a prompt has none, and a new subagent has none yet."""
    session = scene.session
    expected = session.state.last_prompt if scene.agent_id == MAIN else not session.liveness.running
    if expected and not view.at and not session.agents[scene.agent_id].trouble:
        path = session.location.journal(scene.agent_id)
        yield Finding(0, 0, path, "it holds no record" if session.files.stat(path) else "")


def broken_state(scene: Scene, view: View) -> Findings:
    if _lacks_state(scene) and any(map(scene.session.files.stat, STATE_FILES)):
        yield Finding(0, 0, reason="Kimi Code cannot resume the session without it")


def missing_state(scene: Scene, view: View) -> Findings:
    if _lacks_state(scene) and not any(map(scene.session.files.stat, STATE_FILES)):
        yield Finding(0, 0, reason="the agents were found from their directories")


def _lacks_state(scene: Scene) -> bool:
    session = scene.session
    return scene.agent_id == MAIN and not session.state.readable and not session.location.loose


def missing_media(scheme: str, scene: Scene, line: int) -> Findings:
    for kind, media in media_of(scene.bodies.result(line).content):
        url = as_text(media.get("url"))
        if url.startswith(scheme) and not find_media(scene.session.files, scene.agent_id, url).is_at_hand:
            yield Finding(line, 0, as_text(media.get("name")) or kind, url[:200])


def missing_plan(scene: Scene, marker: Marker) -> Findings:
    if marker.name == "plan.revision" and (problem := read_plan(scene, marker, None).problem):
        yield Finding(marker.line, marker.time, reason=problem.rstrip("."))


def moved_result(scene: Scene, line: int) -> Findings:
    files, call = scene.session.files, call_on_line(scene.view, line)
    if call and (path := moved_result_path(files, scene.bodies.result(line).text)):
        whole = "the whole is in" if files.stat(path) else "the whole was in the missing"
        yield Finding(line, 0, call_name(call), f"it got a preview; {whole} {path}")


class ResumeCut:
    """From 0.43 on, Kimi Code keeps only what comes before the first line that it cannot parse."""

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
            reason = f"a resume drops {_records(self._records)}, and {older}; `kimi-vis repair` keeps them"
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
            yield self._finding(scene, path, line, f"has {_records(lost)} that the journal has not")

    def holds_no_more(self, scene: Scene, view: View) -> Findings:
        path, line, lost = self._compare(scene)
        if line and not lost:
            yield self._finding(scene, path, line, "has what was dropped, which is no whole record")

    @staticmethod
    def _finding(scene: Scene, path: str, line: int, what: str) -> Finding:
        location = scene.session.location
        opens = "" if location.archived else str(location.files.root / path)
        how = f"open it with {shlex.join(['kimi-vis', opens])}" if opens else "unzip the export to open it"
        reason = f"{path.rpartition('/')[2]} {what}; {how}"
        return Finding(min(line, scene.view.at), 0, reason=reason, opens=opens)

    def _compare(self, scene: Scene) -> tuple[str, int, int]:
        """The backup's path, the line at which it parts from the journal, and how many records it adds."""
        path = f"{scene.session.location.journal(scene.agent_id)}.bak"
        if not (status := scene.session.files.stat(path)):
            return path, 0, 0
        if self._compared[0] != (stamp := (status.st_size, status.st_mtime_ns)):
            try:
                self._compared = stamp, *_lost_records(scene, path)
            except OSError:
                self._compared = stamp, 0, 0
        return path, *self._compared[1:]


def _lost_records(scene: Scene, path: str) -> tuple[int, int]:
    kept = Counter(_identity(record) for _, record in scene.bodies.records(0, scene.view.at))
    odd_lines: list[int] = []
    reader = LineReader(lambda line, damage: odd_lines.append(line) if damage.unparsable else None)
    first = lost = 0
    with scene.session.files.open(path) as file:
        for line, record in _migrated(reader, iter(partial(file.read, _CHUNK), b"")):
            if kept[identity := _identity(record)] > 0:
                kept[identity] -= 1
            elif record["type"] != "metadata":
                first, lost = first or line, lost + 1
    parted = [*odd_lines[:1], first, reader.line_count + 1 if reader.torn else 0]
    return min(filter(None, parted), default=0), lost


def _migrated(reader: LineReader, chunks: Iterable[bytes]) -> Iterator[tuple[int, Json]]:
    def stored() -> Iterator[tuple[int, Json]]:
        for chunk in chunks:
            yield from reader.feed(chunk)
        yield from reader.pause()

    protocol = None
    for line, record in stored():
        protocol = protocol or Protocol(record)
        yield line, protocol.migrate(record)


def _identity(record: Json) -> int:
    """What stays the same when Kimi Code migrates a journal or `repair` rewrites it."""
    event = as_dict(record.get("event"))
    return hash((record["type"], as_time(record.get("time")), as_text(event.get("uuid"))))


def _records(number: int) -> str:
    return f"{number:,} whole record{'' if number == 1 else 's'}"
