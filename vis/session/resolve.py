"""Finds the scene that `--branch` and `--at` name."""

from transcript.history.nodes import Step
from transcript.history.positions import (
    chain_of,
    find_branch,
    find_node,
    last_line,
    line_after,
    line_at_time,
    line_before_reply,
)
from transcript.values import as_int
from transcript.wire.branches import Branch
from vis.disk.errors import SessionError
from vis.session.scene import Scene
from vis.session.times import moment_named

_BRANCHES_NAMED = 12


def scene_of_branch(now: Scene, branch: Branch) -> Scene:
    """Return the present for the active branch. For another, return the scene just before it was undone."""
    if branch is now.view.branch:
        return now
    return now.session.agents[now.agent_id].scene_at(last_line(now.tree, branch), between_turns=True)


def resolve(now: Scene, branch_name: str | None, where: str | None, *, before_reply: bool = False) -> Scene:
    """Return the named scene. A step means its end or, with `before_reply`, the moment before its answer."""
    branch = named_branch(now, branch_name)
    if where is None:
        return scene_of_branch(now, branch) if branch else now
    tree = now.tree
    chain = chain_of(tree, branch) if branch else None
    line = as_int(where)
    if moment := moment_named(tree, where):
        line = line_at_time(tree, moment.last)
    elif line is None:
        node = find_node(tree, where, chain)
        if node is None:
            place = f" on branch {branch_name}" if branch else ""
            raise SessionError(f"--at {where} is not a time, line or step of {now.agent_id}{place}")
        line = (
            line_before_reply(tree, node)
            if before_reply and isinstance(node, Step)
            else line_after(tree, node)
        )
    elif not 1 <= line <= now.view.at:
        raise SessionError(f"--at {where}: the journal of {now.agent_id} has lines 1 to {now.view.at}")
    return now.session.agents[now.agent_id].scene_at(chain.last_line_until(line) if chain else line)


def named_branch(now: Scene, name: str | None) -> Branch | None:
    if name is None:
        return None
    if branch := find_branch(now.tree, name):
        return branch
    names = [each.name for each in now.view.branches]
    known = ", ".join(names[:_BRANCHES_NAMED]) + (f", … {names[-1]}" if len(names) > _BRANCHES_NAMED else "")
    raise SessionError(f"{now.agent_id} has no branch '{name}'; it has {known}")
