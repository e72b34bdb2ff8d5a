"""How generation 4 replays the bare undos of earlier releases. Its rule may cut at another line."""

from bisect import bisect_left

from transcript.history.bodies import Bodies
from transcript.history.view import View
from transcript.stamped import Fact
from transcript.values import Json, as_dict, as_int, as_text
from transcript.wire.branches import Branch
from transcript.wire.catalogue import MESSAGE
from transcript.wire.messages import is_anchor, origin_of

_UNDO = "context.undo"
_INPUTS = ("turn.prompt", "turn.steer")
_BOUNDARIES = ("context.clear", "context.apply_compaction")


def branch_as_replayed(view: View, bodies: Bodies) -> Branch:
    """Return the branch as generation 4 sees it: it counts prompt and steer records, not messages."""
    tree = view.tree
    trunk = tree.branch.at(0)
    edges = [branch for branch in view.branches if branch is not trunk and not branch.legacy]
    undos = tree.lines_until(_UNDO, edges[0].line - 1 if edges else view.at)
    if not undos or tree.generation.at(undos[0]) == 4:
        return view.branch
    branch = Fact(trunk)
    anchors: list[tuple[int, Json]] = []
    kinds = (_UNDO, *_INPUTS, *_BOUNDARIES)
    events = sorted((line, kind) for kind in kinds for line in tree.lines_until(kind, undos[-1]))
    for line, kind in events:
        if kind in _BOUNDARIES:
            anchors.clear()
        elif kind in _INPUTS:
            record = bodies.record(line)
            if is_anchor(origin_of(record)) and (record.get("input") or record.get("promptId")):
                anchors.append((line, record))
        elif 0 < (count := as_int(bodies.record(line).get("count")) or 0) <= len(anchors):
            kept = _first_line(view, bodies, *anchors[-count]) - 1
            branch.add(line, Branch("", line, branch.at(kept), kept, legacy=True))
            del anchors[-count:]
    for edge in view.branches:
        if edge.line > undos[-1]:
            kept = edge.base_line
            branch.add(edge.line, Branch(edge.name, edge.line, branch.at(kept), kept, edge.legacy))
    return branch.now


def _first_line(view: View, bodies: Bodies, line: int, record: Json) -> int:
    """Return the first line of a prompt, including its reminders, which may be written before it."""
    prompt_id, messages = as_text(record.get("promptId")), view.tree.lines_of.get(MESSAGE, [])
    for index in reversed(range(bisect_left(messages, line) if prompt_id else 0)):
        origin = origin_of(as_dict(bodies.record(messages[index]).get("message")))
        if origin.get("ownerPromptId") != prompt_id:
            break
        line = messages[index]
    return line
