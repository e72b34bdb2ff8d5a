"""Questions about records that have no node in the tree: MCP servers, file checkpoints and undo's reach."""

from collections.abc import Iterator

from transcript.history.bodies import Bodies
from transcript.history.tree import Tree
from transcript.history.view import View
from transcript.values import as_text
from transcript.wire.messages import error_text

SERVER_FAILED = "mcp.server_failed"


def server_failure(bodies: Bodies, line: int) -> tuple[str, str]:
    """The name and the error of the MCP server that failed on this line."""
    record = bodies.record(line)
    return as_text(record.get("serverName")), error_text(record.get("error"))


def server_recoveries(view: View, bodies: Bodies, server: str, after: int) -> Iterator[tuple[int, str]]:
    """The time and the kind of each recovery of an MCP server after a line."""
    for line in view.tree.lines_between("mcp.server_failure_resolved", after, view.at):
        record = bodies.record(line)
        if record.get("serverName") == server:
            yield bodies.time_at(line), as_text(record.get("resolution")) or "resolved"


def checkpoint_lines(view: View, after: int) -> list[int]:
    """The lines, after this one, on which Kimi Code recorded the state of the files that it tracks."""
    return view.tree.lines_between("file_history.checkpoint", after, view.at)


def last_tracked_line(view: View, line: int) -> int:
    """The last line up to this one on which Kimi Code began to track a file, or 0."""
    return view.tree.latest_line(line, "file_history.tracked")


def branches_version(view: View) -> object:
    """A cache key: equal for views with the same turns, branches and reach of `/undo`."""
    tree = view.tree
    shaping = (tree.turns, tree.branch, tree.newest_anchor, tree.generation, tree.forked_line)
    return tree, [each.count(view.at) for each in shaping]


def logs_each_failure(tree: Tree, line: int) -> bool:
    """Whether the engine that wrote this line logs every failed request, and names its subagents there."""
    return tree.generation.at(line) == 1
