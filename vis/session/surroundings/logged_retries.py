"""Tracks the retries and failures that only the session log records."""

from bisect import bisect_right
from collections import defaultdict
from collections.abc import Iterator, Mapping
from itertools import zip_longest
from typing import NamedTuple

from transcript.history.lookups import logs_each_failure
from transcript.history.nodes import Cause, Retry, Step, Turn
from transcript.history.tree import Tree
from vis.disk.files import SessionFiles
from vis.disk.locate import MAIN
from vis.disk.log import LogReader
from vis.session.surroundings.log_attempts import STILL_OPEN, LogShare, share_out
from vis.session.surroundings.request_log import RequestLog, StepKey


class Logged(NamedTuple):
    """What the log adds to one journal, as in `Surroundings`."""

    retries: dict[int, tuple[Retry, ...]]
    failures: dict[int, Cause]


class _Numbers:
    """The steps of a growing tree, by the numbers that the engine gave them."""

    def __init__(self, tree: Tree) -> None:
        self.tree = tree
        self._turns: defaultdict[int | None, list[Turn]] = defaultdict(list)
        self._indexed = 0

    def steps(self, key: StepKey) -> list[Step]:
        if key.is_compaction:
            return list(_compactions(self.tree))
        turns = self.tree.turns.values
        for turn in turns[self._indexed : -1]:  # the newest may not have its number yet
            self._turns[turn.engine_id].append(turn)
            self._indexed += 1
        numbered = [
            turn for turn in (*self._turns.get(key.turn, ()), *turns[-1:]) if turn.engine_id == key.turn
        ]
        return [step for turn in numbered for step in turn.steps if step.engine_id == key.step]


class LoggedRetries:
    def __init__(self, files: SessionFiles) -> None:
        self._reader = LogReader(files)
        self._log = RequestLog()
        self._numbers: dict[str, _Numbers] = {}
        self._claims: dict[StepKey, list[LogShare]] = {}
        self._unsettled: set[StepKey] = set()
        self._found: dict[str, Logged] = {}

    @property
    def has_trouble(self) -> bool:
        return bool(self._unsettled or self._claims)

    def read(self) -> bool:
        """Take in what is new in the log. Whether any of it is about a request or turn in trouble."""
        log = self._log
        failed_before = sum(map(len, log.failed_turns.values()))
        keys = log.add(self._reader.read())
        troubled = {key for key in keys if key in self._claims or not log.exchanges[key].went_smoothly}
        self._unsettled |= troubled
        return bool(troubled) or sum(map(len, log.failed_turns.values())) > failed_before

    def concerns(self, agent_id: str, tree: Tree) -> bool:
        """Whether any unassigned retry or failure in the log could belong to this agent."""
        alone = {agent_id: _Numbers(tree)}
        return any(
            each.retries or each.failure for key in self._unsettled for each in self._share(key, alone)
        )

    def settle(self, trees: Mapping[str, Tree]) -> set[str]:
        """Assign log entries to steps, and return the affected agents. It needs the trees of all agents."""
        for name, tree in trees.items():
            if name not in self._numbers or self._numbers[name].tree is not tree:
                self._register(name, tree)
        changed: dict[str, Logged] = {}
        for key in self._unsettled.copy():
            claims = self._share(key, self._numbers)
            self._replace(self._claims.get(key, []), claims, changed)
            self._claims[key] = claims
            logged_until = self._log.exchanges[key].last_time
            journals_lag = all(tree.last_time < logged_until for tree in trees.values())
            if not journals_lag and all(_is_final(claim) for claim in claims):
                self._unsettled.remove(key)
        affected = {name for name, logged in changed.items() if logged != self._found.get(name)}
        self._found |= changed
        return affected

    def of(self, agent_id: str, tree: Tree) -> Logged:
        numbers = self._numbers.get(agent_id)
        found = self._found.get(agent_id) if numbers and numbers.tree is tree else None
        retries, failures = found or ({}, {})
        failed_turns = dict(self._failed_turns(agent_id, tree))
        return Logged(retries, failures | failed_turns if failed_turns else failures)

    def _register(self, agent_id: str, tree: Tree) -> None:
        """Register a tree.

        A new agent may own entries logged since it began, and a replaced journal may own any.
        """
        turns, exchanges = tree.turns.values, self._log.exchanges
        since = 0 if agent_id in self._numbers else turns[0].time if turns else STILL_OPEN
        self._unsettled.update(key for key in self._claims if exchanges[key].last_time >= since)
        self._numbers[agent_id] = _Numbers(tree)

    def _failed_turns(self, agent_id: str, tree: Tree) -> Iterator[tuple[int, Cause]]:
        turns = tree.turns.values
        for number, cause in self._log.failed_turns.get(agent_id, ()):
            index = bisect_right(turns, cause.time, key=lambda turn: turn.time)
            # The next turn can begin within the same millisecond.
            recent = turns[max(index - 2, 0) : index]
            numbered = [turn for turn in recent if turn.engine_id == number]
            for turn in numbered[-1:] or [turn for turn in recent[-1:] if turn.engine_id is None]:
                yield turn.line, cause

    def _share(self, key: StepKey, agents: Mapping[str, _Numbers]) -> list[LogShare]:
        claims = []
        for agent_id, numbers in agents.items():
            for step in numbers.steps(key) if key.agent in (None, agent_id) else ():
                is_old = logs_each_failure(numbers.tree, step.line)
                if key.agent or not (is_old and agent_id in self._log.named_agents):
                    over = _ended_by(step, numbers.tree) or _died_by(step, agent_id, agents) or STILL_OPEN
                    claims.append(LogShare(agent_id, step, over, logs_each_failure=is_old))
        share_out(self._log.exchanges[key], claims)
        return claims

    def _replace(self, old: list[LogShare], new: list[LogShare], changed: dict[str, Logged]) -> None:
        """Replace claims. Scenes still hold the old mappings, so `changed` gets copies."""

        def own(claim: LogShare) -> Logged:
            if claim.agent_id not in changed:
                retries, failures = self._found.get(claim.agent_id, ({}, {}))
                changed[claim.agent_id] = Logged(dict(retries), dict(failures))
            return changed[claim.agent_id]

        for claim in old:
            if claim.retries or claim.failure:
                own(claim).retries.pop(claim.step.line, None)
                own(claim).failures.pop(claim.step.line, None)
        for claim in new:
            if claim.retries:
                own(claim).retries[claim.step.line] = tuple(claim.retries)
            if claim.failure:
                own(claim).failures[claim.step.line] = claim.failure


def _compactions(tree: Tree) -> Iterator[Step]:
    """Yield each compaction as a step on its first line, because its requests are logged like a step's."""
    lines, times = tree.compacting_since.lines, tree.compacting_since.values
    for line, time, end in zip_longest(lines, times, lines[1:]):
        if time:
            step = Step(Turn(line, time, "", "", None), line, time, 0)
            step.turn.steps.append(step)
            if end:  # the summary, the cancellation or the next turn
                step.end_time = max([time, *(item.time for item in tree.items.between(line, end))])
            yield step


def _is_final(claim: LogShare) -> bool:
    """Whether a claim can no longer change.

    After a failed step, only later records show if it was retried.
    """
    step, turn = claim.step, claim.step.turn
    may_go_on = (
        step.finish == "error" and step is turn.steps[-1] and not (turn.ending or turn.superseded_line)
    )
    return claim.over != STILL_OPEN and not may_go_on


def _ended_by(step: Step, tree: Tree) -> int:
    """The time by which its own journal shows that a step was over; 0 if it does not."""
    turn = step.turn
    if step.end_time:
        return step.end_time
    if step is not turn.steps[-1]:
        return turn.steps[turn.steps.index(step) + 1].time
    if ending := turn.ending or step.interruption or turn.cancel:
        return ending.time
    following = tree.turns.count(step.line)
    return tree.turns.values[following].time if following < len(tree.turns.values) else 0


def _died_by(step: Step, agent_id: str, agents: Mapping[str, _Numbers]) -> int:
    """The time by which the main journal shows that a subagent had died with its process; else 0."""
    if agent_id == MAIN or MAIN not in agents:
        return 0
    main = agents[MAIN].tree
    task = main.task_of_agent.get(agent_id)
    if task and task.info.now.ended > step.time:
        return task.info.now.ended
    turns = main.turns.values
    first = max(bisect_right(turns, step.time, key=lambda turn: turn.time), 1)
    after_a_kill = (
        n for n in range(first, len(turns)) if not (turns[n - 1].ending or turns[n - 1].infers_end)
    )
    return next((turns[n].time for n in after_a_kill), 0)
