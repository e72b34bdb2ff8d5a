"""The rules for problems that only the session's files show. `docs/problems.md` describes each."""

from functools import partial

from transcript.history.nodes import Marker
from transcript.history.outcomes.recovery import Recovery
from transcript.history.outline import call_name, call_on_line
from transcript.history.plans import is_overwritten, is_revision
from transcript.history.view import View
from transcript.values import as_text
from transcript.wire.messages import media_of
from vis.disk.locate import MAIN
from vis.disk.media import find_media
from vis.disk.state import STATE_FILES
from vis.features.problems.model import Finding, Findings, Rule
from vis.features.problems.rules.cuts import Backup, ResumeCut
from vis.session.scene import Scene
from vis.session.side_files import find_moved_result, read_plan, what_the_model_got, what_was_saved

_LOST_RECORDS = 100


def file_rules() -> tuple[Rule, ...]:
    """New rules for one tree. They cannot be shared, since some keep state."""
    cut, backup = ResumeCut(), Backup()
    rule = partial(Rule, undoable=False)
    return (
        rule("resume_cut", "error", "Kimi Code would cut the journal here", View, cut.check),
        rule("unreadable_journal", "error", "unreadable journal", View, unreadable_journal),
        rule("missing_journal", "warning", "missing journal", View, missing_journal, stake=_LOST_RECORDS),
        rule("broken_state", "error", "state.json cannot be read", View, broken_state),
        rule("missing_state", "info", "state.json is missing", View, missing_state),
        rule("lost_history", "warning", "lost history", View, backup.holds_more, stake=_LOST_RECORDS),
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
    """Report a missing journal, except in a session without a prompt or for a subagent that is starting."""
    session = scene.session
    expected = session.state.last_prompt if scene.agent_id == MAIN else not session.liveness.running
    if expected and not view.at and not session.agents[scene.agent_id].trouble:
        path = session.source.journal(scene.agent_id)
        yield Finding(0, 0, path, "it holds no record" if session.files.stat(path) else "")


def broken_state(scene: Scene, view: View) -> Findings:
    if _lacks_state(scene) and any(map(scene.session.files.stat, STATE_FILES)):
        yield Finding(0, 0, reason="Kimi Code cannot resume the session without it")


def missing_state(scene: Scene, view: View) -> Findings:
    if _lacks_state(scene) and not any(map(scene.session.files.stat, STATE_FILES)):
        yield Finding(0, 0, reason="the agents were found from their directories")


def _lacks_state(scene: Scene) -> bool:
    session = scene.session
    return scene.agent_id == MAIN and not session.state.readable and not session.source.loose


def missing_media(scheme: str, scene: Scene, line: int) -> Findings:
    for kind, media in media_of(scene.bodies.result(line).content):
        url = as_text(media.get("url"))
        if url.startswith(scheme) and not find_media(scene.session.files, scene.agent_id, url).is_at_hand:
            yield Finding(line, 0, as_text(media.get("name")) or kind, url[:200])


def missing_plan(scene: Scene, marker: Marker) -> Findings:
    if is_revision(marker) and (problem := read_plan(scene, marker, None).problem):
        is_reused = is_overwritten(scene.view, scene.bodies, marker)
        reused = Recovery(0, "a later plan has its file") if is_reused else None
        yield Finding(marker.line, marker.time, reason=problem.rstrip("."), relief=reused)


def moved_result(scene: Scene, line: int) -> Findings:
    files, call = scene.session.files, call_on_line(scene.view, line)
    if call and (moved := find_moved_result(files, scene.bodies.result(line).text)):
        where = "is in" if files.stat(moved.path) else "was in the missing"
        reason = f"it got {what_the_model_got(moved)}; {what_was_saved(moved)} {where} {moved.path}"
        yield Finding(line, 0, call_name(call), reason)
