"""An open session's file history, and the changes of a line range as seen from a scene."""

from collections.abc import Iterable, Iterator, Sequence

from transcript.files.changes import Changes
from transcript.files.events import AgentJournal, Moment
from transcript.files.history import FileHistory, HistoryCache
from transcript.files.names import root_in
from transcript.files.roster import LineRange, lines_of_turns
from transcript.history.nodes import Turn
from transcript.history.undos import removal_by, removed_by
from transcript.wire.branches import Branch
from vis.disk.backups import Backups
from vis.disk.locate import MAIN
from vis.session.scene import Scene, SessionFacts
from vis.session.session import Session
from vis.session.undone import load_ancestors


class _LatestHistory:
    """A session's last file history, which the next one builds on."""

    def __init__(self, session: SessionFacts) -> None:
        self.backups = Backups(session.files)
        self.at_revision: tuple[int, FileHistory | None] = -1, None


def file_history(scene: Scene) -> FileHistory:
    """Return the file history of the loaded agents. The work of other agents counts as unwatched time."""
    session = scene.session
    revision = session.revision
    latest = session.derived(_LatestHistory)
    backups, (made_at, earlier) = latest.backups, latest.at_revision
    if earlier and made_at == revision:
        return earlier
    backups.look_again()
    scenes = [agent.scene for agent in session.agents.values() if agent.scene]
    journals = [journal_of(each) for each in scenes]
    if not any(each.agent_id == MAIN for each in scenes):
        alone = journal_of(scene)._replace(parent_id=None)
        return FileHistory([alone], HistoryCache(_root(scene), backups.find), unread=set(session.agents))
    main = next(each for each in scenes if each.agent_id == MAIN)
    root = _root(main)
    if earlier and (earlier.roster.main.view.tree is not main.tree or earlier.names.root != root):
        earlier = None
    unread = session.agents.keys() - {each.agent_id for each in scenes}
    history = FileHistory(
        journals, earlier.cache if earlier else HistoryCache(root, backups.find), earlier, unread
    )
    latest.at_revision = revision, history
    return history


def moment_of(scene: Scene) -> Moment:
    history = file_history(scene)
    return history.now if scene.is_present else history.moment(scene.agent_id, scene.view.at)


def changes_in(
    scene: Scene, ranges: Sequence[LineRange], agent_id: str = "", *, thorough: bool = True
) -> Changes:
    """Return the changes so far of these lines of an agent (default: the scene's) and its subagents."""
    until = None if scene.is_present or scene.view.between_turns else moment_of(scene)
    return Changes(file_history(scene), agent_id or scene.agent_id, ranges, until, thorough=thorough)


def changes_of(scene: Scene, turns: Iterable[Turn], *, thorough: bool = True) -> Changes:
    """Return the changes of some turns of the scene's agent."""
    journal = journal_of(scene)
    return changes_in(scene, [lines_of_turns(journal, turn) for turn in turns], thorough=thorough)


def left_behind(scene: Scene, undo: Branch) -> Changes:
    """Return the changes of everything that was removed by the undo that opened this branch."""
    return changes_in(scene, removed_by(scene.tree, undo), thorough=False)


def load_undone_work(session: Session, scene: Scene) -> None:
    """For commands: read the journals that `left_behind` needs for each undo of the scene's agent."""
    load_ancestors(session, scene.agent_id)
    started: set[str] = set()
    for undo in scene.view.branches[1:]:
        started.update(removal_by(scene.tree, undo, scene.view.at).agents)
    if started:
        for agent_id in session.agents:
            if not started.isdisjoint(_lineage(session, agent_id)):
                session.load(agent_id)


def _lineage(session: Session, agent_id: str) -> Iterator[str]:
    yield agent_id
    if parent := session.parent(agent_id):
        yield from _lineage(session, parent.id)


def journal_of(scene: Scene) -> AgentJournal:
    session = scene.session
    parent, info = session.parent(scene.agent_id), session.state.agents.get(scene.agent_id)
    inherited = scene.view.line_before_first_prompt if info and info.forked_from else 0
    parent_id = None if scene.agent_id == MAIN else parent.id if parent else MAIN
    return AgentJournal(scene.agent_id, parent_id, scene.view, scene.bodies, inherited)


def _root(scene: Scene) -> str:
    return scene.session.state.cwd or root_in(journal_of(scene))
