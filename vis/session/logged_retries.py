"""Giving the retries of the session log to the steps that made them. The log seldom names the agent."""

from bisect import bisect_left, bisect_right

from transcript.history.nodes import Call, Retry, Step
from transcript.history.tree import Tree
from vis.session import retries
from vis.session.files import SessionFiles
from vis.session.log import LogEntry, LogReader

UNKNOWN_CAUSE = "cause not logged"

_SETTLED_AFTER = 300
"""Log entries. A retry followed by this many is not worked out again."""
_SLACK_MS = 250


class LoggedRetries:
    def __init__(self, files: SessionFiles) -> None:
        self._reader = LogReader(files)
        self._recent: list[LogEntry] = []
        self._settled_until = 0
        self._found: list[retries.Retry] = []

    def read(self) -> bool:
        """Take in what is new in the log. Whether that changed the retries."""
        if not (entries := self._reader.read()):
            return False
        self._recent += entries
        settled = self._found[: bisect_left(self._found, self._settled_until, key=lambda each: each.time)]
        fresh = [each for each in retries.retries(self._recent) if each.time >= self._settled_until]
        before, self._found = self._found, settled + sorted(fresh, key=lambda each: each.time)
        if len(self._recent) > 2 * _SETTLED_AFTER:
            self._recent = self._recent[-2 * _SETTLED_AFTER :]
            self._settled_until = self._recent[_SETTLED_AFTER].time
        return self._found != before

    def of(self, agent_id: str, tree: Tree) -> dict[int, tuple[Retry, ...]]:
        """By the line of the step that failed."""
        turns, found = tree.turns.values, self._found
        by_step: dict[int, tuple[Retry, ...]] = {}
        first = bisect_left(found, turns[0].time, key=lambda each: each.time) if turns else len(found)
        for each in found[first:]:
            if each.agent in (None, agent_id) and (step := _failed_step(tree, each)):
                cause = each.cause or UNKNOWN_CAUSE
                retry = Retry(0, each.time, each.attempt - 1, each.max_attempts, None, "", cause, None)
                by_step[step.line] = (*by_step.get(step.line, ()), retry)
        return by_step


def _failed_step(tree: Tree, retry: retries.Retry) -> Step | None:
    turns = tree.turns.values
    index = bisect_right(turns, retry.time, key=lambda turn: turn.time)
    if not index or turns[index - 1].engine_id != retry.turn:
        return None
    steps, ordinal = turns[index - 1].steps, retry.step - retry.own_step
    index = bisect_left(steps, ordinal, key=lambda step: step.ordinal)
    if index == len(steps) or (step := steps[index]).ordinal != ordinal:
        return None
    if retry.own_step:
        return step if step.finish == "error" else None
    began_in_time = step.time <= retry.first_attempt_time + _SLACK_MS
    return step if began_in_time and not _was_answered_before(step, retry.time) else None


def _was_answered_before(step: Step, time: int) -> bool:
    """Whether the request that succeeded was sent before this time, which tells parallel agents apart."""
    replied = next((frame.time for frame in step.frames if isinstance(frame, Call)), step.end_time)
    return bool(replied) and replied - (step.first_token_ms or 0) - (step.stream_ms or 0) < time - _SLACK_MS
