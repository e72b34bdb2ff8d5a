"""Rebuilds the destroyed records that a placeholder cannot replace: the header and the undos."""

from transcript.history.bodies import Bodies
from transcript.history.fold import Fold
from transcript.values import Json, present
from transcript.wire.branches import TRUNK, Branch
from transcript.wire.generations import header_of_generation
from transcript.wire.migrations import parse_version


def header(fold: Fold, created_at: int | None) -> Json:
    """A valid header. Without one, Kimi Code adds its own, which shifts every record number."""
    tree, protocol = fold.tree, fold.protocol
    made = header_of_generation(tree.first_generation, created_at or tree.last_time)
    if not protocol or not protocol.header:
        return made
    refused = refused_header_fields(fold)
    kept = {key: value for key, value in protocol.header.items() if key not in refused}
    return kept | {key: made[key] for key in refused if key in made}


def header_line(fold: Fold) -> int:
    return fold.tree.lines_of["metadata"][0]


def edge_lines(fold: Fold) -> list[int]:
    """The lines of the records that open a branch."""
    return fold.tree.lines_of.get("agent.switched", [])


def refused_header_fields(fold: Fold) -> list[str]:
    """The header's fields for which Kimi Code refuses the journal."""
    if not (protocol := fold.protocol) or not (found := protocol.header):
        return []
    sound = {
        "protocol_version": (protocol.warning or [""])[0] != "unknown_protocol",
        "created_at": type(found.get("created_at")) in (int, float),
        "min_protocol_version": parse_version(found.get("min_protocol_version", "1")) is not None,
    }
    return [key for key, is_sound in sound.items() if not is_sound]


def missing_edges(fold: Fold, bodies: Bodies) -> dict[int, Json]:
    """By record number, each `agent.switched` that was destroyed.

    Kimi Code refuses a journal in which a later branch starts from one. The `context.undo` that followed
    still tells what was undone.
    """
    tree, numbering = fold.tree, fold.reader.numbering
    branches = [tree.branch.at(line) for line in tree.undos.lines]
    names = {branch: branch.name for branch in branches if not branch.legacy}
    edges = {}
    for lost in (branch for branch in names if bodies.record(branch.line).get("type") == "context.undo"):
        undo = bodies.record(lost.line)
        undo_number = numbering.last_number(lost.line) - getattr(lost.line, "records_after", 0)
        edges[undo_number - 1] = present(
            type="agent.switched",
            agentId=undo.get("agentId"),
            branch=names[lost],
            reason="undo",
            base={"branch": _recorded_name(lost.base, names), "line": numbering.last_number(lost.base_line)},
            turns=undo.get("count"),
            legacyUndoLine=undo_number,
            time=undo.get("time"),
        )
    return edges


def _recorded_name(branch: Branch | None, names: dict[Branch, str]) -> str:
    """A branch's name for Kimi Code, where a `context.undo` alone does not open a new branch."""
    earlier = [each for each in names if branch and each.line <= branch.line]
    return names[max(earlier, key=lambda each: each.line)] if earlier else TRUNK
