"""`=`: choosing what to compare the run on screen with."""

import os
from functools import partial

from transcript.history.positions import branch_after
from transcript.history.undos import undone_by
from transcript.wire.branches import Branch
from vis.disk.home import short_id
from vis.disk.locate import MAIN
from vis.features.compare.panel import Compare, Contender
from vis.kit.host import Host
from vis.kit.panel import Ask, Choose, Reaction, Work
from vis.session.relations import Fork, forks_of, parent_spec
from vis.session.scene import Scene

_OFFERED = 12
"""The most branches, and the most forks, that the menu lists."""


def offer_comparison(host: Host) -> Reaction:
    """Ask what to compare with. If the selected row names another branch, compare with that at once."""
    scene, row = host.scene, host.row
    if scene is None:
        return None
    now = scene.now
    named = [] if row is None else host.panel.branches_of(scene, row)
    if named and (others := [each for each in (*named, now.view.branch) if each is not named[0]]):
        return _with_branches(host, now, named[0], others[0])
    return Work(partial(_choices, host, now, scene.view.branch))


def _choices(host: Host, now: Scene, shown: Branch) -> Reaction:
    options = [
        (_branch_words(now, branch), partial(_with_branches, host, now, branch, shown))
        for branch in reversed(now.view.branches[-_OFFERED - 1 :])
        if branch is not shown
    ]
    relatives = [(_fork_words(each), each.directory) for each in forks_of(host.session, host.home)[:_OFFERED]]
    if parent := parent_spec(host.session):
        relatives.insert(0, (f"its parent, {short_id(host.session.state.forked_from or '')}", parent))
    options[:0] = ((words, partial(compare_with_session, host, spec)) for words, spec in relatives)
    ask = Ask("compare with session (id or path)", lambda spec: compare_with_session(host, spec.strip()))
    return Choose("compare with", [*options, ("another session…", lambda: ask)]) if options else ask


def compare_with_session(host: Host, spec: str) -> Reaction:
    """Compare with another session. It goes on the right, unless it is the parent of this one."""
    other, position = host.open_beside(spec), host.position
    branch = position.branch if position.agent_id == MAIN else None
    sides = [Contender(host.session, MAIN, branch), Contender(other, MAIN)]
    return _show(host, *(reversed(sides) if host.session.state.forked_from == other.id else sides))


def _with_branches(host: Host, now: Scene, *branches: Branch) -> Reaction:
    """Compare two branches. The earlier one goes on the left."""
    names = (
        None if each is now.view.branch else each.name for each in sorted(branches, key=lambda b: b.line)
    )
    return _show(host, *(Contender(host.session, now.agent_id, name) for name in names))


def _show(host: Host, left: Contender, right: Contender) -> Reaction:
    host.panel_of(Compare).choose(left, right)
    return host.position._replace(panel="Compare")


def _fork_words(fork: Fork) -> str:
    return f"its fork {short_id(os.path.basename(fork.directory))}  {fork.state.title or ''}"


def _branch_words(now: Scene, branch: Branch) -> str:
    undo = branch_after(now.tree, branch)
    own = undone_by(now.tree, undo) if undo else []
    about = f"{now.view.name(own[0])} {own[0].label}" if own else "" if undo else "active"
    return f"branch {branch.name}  {about}"
