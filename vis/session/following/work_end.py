"""Whether a session's work has really stopped, for the bell, the monitor and `wait` alike.

The end of a turn is not enough: a background agent, a goal or a queued prompt can carry the work on.
A background command does not count, because a server never ends.
"""

import time
from typing import Literal, NamedTuple

from transcript.history.nodes import Turn
from transcript.history.outcomes.work import is_automatic, latest_work
from transcript.history.tree import Tree
from vis.disk.liveness import State
from vis.disk.locate import MAIN
from vis.render import figures
from vis.render.unmarked import unmarked
from vis.session.following.status import session_status
from vis.session.notices import Notice
from vis.session.scene import Scene, SessionFacts

LONG_WORK_MS = 30_000
"""After work this long, the user may no longer be watching."""
SETTLE_SECONDS = 0.5
"""Kimi Code begins a following turn within milliseconds. A stop counts once it has lasted this long."""
GOAL_SETTLE_SECONDS = 10.0
"""The same while a goal is active, when another turn is almost certain."""
_MAX_WORDS = 300

Outcome = Literal["finished", "blocked", "failed", "cancelled", "interrupted"]


class WorkEnd(NamedTuple):
    outcome: Outcome
    message: str
    last_words: str = ""
    """The end of the last reply."""
    time: int = 0
    line: int = 0
    """Where the last turn begins."""
    rings: bool = False
    """A failed or interrupted turn does not ring here, as it has a notice of its own."""


class WorkWatch:
    """Get it with `session.derived(WorkWatch)`. The session's follower calls `check`."""

    def __init__(self, session: SessionFacts) -> None:
        self._session = session
        self.end: WorkEnd | None = None
        """None while the work goes on, and until it is known."""
        self.unseen: WorkEnd | None = None
        """`end`, if it came while the session was followed. Whatever shows the session clears it."""
        self._candidate: WorkEnd | None = None
        self._settles_at = 0.0
        self._tree: Tree | None = None
        self._known_line = 0

    @property
    def is_settling(self) -> bool:
        return self._candidate is not None and self.end is None

    def check(self, news_after: int) -> list[Notice]:
        """Update `end`, and return its notice once. At the first call, an end before `news_after` is old."""
        session = self._session
        main = session.agents[MAIN].scene
        if main is None or session.loaded_count < len(session.agents):
            return []
        found, now = _apparent_end(main), session.clock()
        goal = main.tree.goal.at(main.view.at)
        wait = GOAL_SETTLE_SECONDS if goal and goal.status == "active" else SETTLE_SECONDS
        if main.tree is not self._tree:
            is_news = found and self._tree is None and news_after < found.time <= now
            self._tree = main.tree
            self._known_line = found.line if found and not is_news else main.tree.forked_line.at(main.view.at)
        if found != self._candidate:
            is_long_over = not self._settles_at and now - session.liveness_check.last_time > wait * 1000
            is_settled = is_long_over or self.end is not None
            self._candidate, self._settles_at = found, time.monotonic() + (0 if is_settled else wait)
            if self.end and found and found.line > self.end.line:  # a whole turn came in one read
                self.end, self._settles_at = None, time.monotonic() + wait
        self._settles_at = self._settles_at or time.monotonic()
        if found is None or (session.liveness.running and time.monotonic() < self._settles_at):
            self.end = self.unseen = None
            return []
        notices = []
        if found.line > self._known_line:
            self._known_line, self.unseen = found.line, None if found.outcome == "cancelled" else found
            notices = [_notice(found)] if found.rings else []
        self.end = found
        return notices


def _notice(end: WorkEnd) -> Notice:
    text = f"{end.message}: {end.last_words}".removesuffix(": ")
    return Notice(MAIN, text, "finished" if end.outcome == "finished" else "failed")


def _apparent_end(main: Scene) -> WorkEnd | None:
    view, session = main.view, main.session
    status = session_status(session, session.clock())
    if status is None or status.state in (State.NEEDS_YOU, State.WORKING, State.UNKNOWN):
        return None
    running = [view.task_info(task).kind for task in view.running_tasks]
    if "subagent" in running and session.liveness.running:
        return None
    if not (turns := latest_work(view)):
        return WorkEnd("finished", "it has no turns")
    first, last = turns[0], turns[-1]
    ended, state, name = view.turn_end_time(last), view.turn_state(last), view.name(last)
    end = WorkEnd("finished", "finished", _last_words(main, last), ended, last.line)
    if state == "failed":
        message = f"{name} failed: {view.turn_error(last)}".removesuffix(": ")
        return end._replace(outcome="failed", message=message)
    if state == "cancelled":
        return end._replace(outcome="cancelled", message=f"{name} was cancelled")
    if state != "completed":
        return end._replace(outcome="interrupted", message=f"the process ended in the middle of {name}")
    left = (task.info.at(view.at) for task in main.tree.unfinished.at(view.at) if task.line > first.line)
    if not view.running and any(each.kind == "subagent" and each.state == "running" for each in left):
        message = "the process ended while a background agent worked"
        return end._replace(outcome="interrupted", message=message, rings=True)
    goals = main.tree.goal.between(first.line, last.ending.line if last.ending else view.at)
    if goals and (goal := goals[-1]) and goal.status == "blocked":
        message = "the goal is blocked" + (f" ({goal.reason[:_MAX_WORDS]})" if goal.reason else "")
        return end._replace(outcome="blocked", message=message, rings=True)
    took = ended - first.time if ended >= first.time > 0 else 0
    message = "finished" + (f" after {figures.duration(took)}" if took else "")
    if commands := running.count("shell"):
        message += f", with {figures.count(commands, 'command')} still running"
    went_on_alone = not commands and any(is_automatic(turn) and not turn.continues for turn in turns)
    return end._replace(message=message, rings=took >= LONG_WORK_MS or went_on_alone)


def _last_words(main: Scene, turn: Turn) -> str:
    """Return the last paragraph of the turn's closing reply, where a question to the user would be."""
    from vis.session.actions import last_reply

    paragraph = last_reply(main, turn)[0].replace("\r\n", "\n").strip().rpartition("\n\n")[2]
    words = " ".join(unmarked(" ".join(paragraph[-2 * _MAX_WORDS :].split())).split())
    if words.endswith(("?", "\uff1f")):
        words = words.rpartition(". ")[2].rpartition("\u3002")[2]
    return words if len(words) <= _MAX_WORDS else "…" + words[-_MAX_WORDS:]
