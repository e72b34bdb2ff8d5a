"""The row of one physical line of a journal."""

from transcript.history.outline import call_on_line
from transcript.history.tree import Flaw
from transcript.values import as_time
from transcript.wire.catalogue import LOOP_EVENT
from vis.features.records.headlines import headline, is_known_type, type_of
from vis.render import figures
from vis.render.row import BAD, BRANCH, LIVE, MUTED, NAME, WARN, Row, Span, level_style, muted
from vis.session.scene import Scene
from vis.session.undone import is_undone

_TYPE_WIDTH = 22
_ROOM_FOR_TIME = 90
_SHOWN_BYTES = 300
_STYLES = {
    **dict.fromkeys(("turn.prompt", "turn.steer"), f"bold {NAME}"),
    **dict.fromkeys(("turn.ended", "context.append_message"), NAME),
    "content.part": "",
    **dict.fromkeys(("tool.call", "tool.result"), LIVE),
    "agent.switched": f"bold {BRANCH}",
    **dict.fromkeys(("context.undo", "context.clear", "context.apply_compaction"), BRANCH),
}


def flaws_on(scene: Scene, line: int) -> list[Flaw]:
    torn = scene.view.surroundings.torn_tail
    if torn and torn.line == line:
        return [Flaw(line, "torn_tail", torn.label, "error")]
    return scene.tree.flaws.between(line - 1, line)


def record_number(scene: Scene, line: int) -> int | None:
    """Kimi Code's number for a record, which undos refer to. None if it equals the line."""
    numbering = scene.bodies.reader.numbering
    number = numbering.last_number(line)
    return number if line <= scene.view.at and number not in (line, numbering.last_number(line - 1)) else None


def record_row(scene: Scene, line: int, width: int) -> Row:
    record, number = scene.bodies.record(line), record_number(scene, line)
    off = is_undone(scene, scene.agent_id, line)
    left: list[Span] = [muted(f"{line:>{len(str(scene.view.at + 1))}}"), ("┊" if off else " ", BRANCH)]
    if width >= _ROOM_FOR_TIME:
        left.append(muted(f"{figures.clock(as_time(record.get('time'))):<8} "))
    left += record_spans(scene, line)
    return Row(left, [muted(f"#{number}" if number else ""), ("undone" if off else "", BRANCH)])


def record_spans(scene: Scene, line: int) -> list[Span]:
    record, flaws = scene.bodies.record(line), flaws_on(scene, line)
    said: list[Span] = [(f"⚠ {flaw.message}  ", level_style(flaw.severity)) for flaw in flaws]
    if not record:
        start = scene.bodies.raw(line)[:_SHOWN_BYTES].decode(errors="replace").strip()
        name, style = ("damaged", BAD) if flaws else ("empty line", MUTED)
        return [(f"{name:<{_TYPE_WIDTH}} ", style), *said, start]
    name = type_of(record)
    style = _STYLES.get(name, MUTED)
    if not is_known_type(name):
        style = WARN
        said.append(("? unknown  ", WARN))
    call = call_on_line(scene.view, line) if name == "tool.result" else None
    if call:
        said.append(muted(f"{call.name} "))
    words = (headline(record), BAD if call and call.failure else "")
    return [(f"{name.removeprefix(f'{LOOP_EVENT}/')[:80]:<{_TYPE_WIDTH}} ", style), *said, words]
