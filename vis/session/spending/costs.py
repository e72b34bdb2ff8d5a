"""The tokens of turns, agents and sessions. Undone and inherited tokens are counted separately."""

from bisect import bisect_left
from collections.abc import Iterable, Iterator
from typing import NamedTuple

from transcript.history.ledger import agreed_name
from transcript.history.nodes import Step, Turn
from transcript.history.runs import asking_line
from transcript.history.unmetered import Unmetered, total_unmetered, unmetered_by_agent
from transcript.history.view import View
from transcript.usage import Usage, total_usage
from transcript.values import Json
from vis.session.scene import Scene

_SHORTEST_STREAM_MS = 100


class Shares(NamedTuple):
    usage: Usage = Usage()
    """Spent since the last fork, undone turns included."""
    undone: Usage = Usage()
    inherited: Usage = Usage()

    def to_json(self) -> Json:
        shares = {**self._asdict(), "estimated": self.usage.estimated}
        return {name: counts.to_json() for name, counts in shares.items()} | {
            "prediction_tokens": self.usage.prediction
        }


def total_shares(shares: Iterable[Shares]) -> Shares:
    return Shares(*map(total_usage, zip(*shares, strict=True)))


def shares_of(view: View, undone_lines: Iterable[tuple[int, int]]) -> Shares:
    ledger, forked = view.tree.ledger, view.tree.forked_line.at(view.at)
    left_behind = ((max(after, forked), last) for after, last in undone_lines)
    undone = total_usage(spend.usage for gap in left_behind for spend in ledger.between(*gap))
    return Shares(view.own_usage, undone, view.inherited_usage)


def usage_by_model(view: View) -> dict[str, Usage]:
    """The agent's own usage by model, which adds up to `Shares.usage`."""
    ledger = view.tree.ledger
    inherited = ledger.by_model(view.tree.forked_line.at(view.at), named_at=view.at)
    own = (
        (name, total.minus(inherited.get(name, Usage()))) for name, total in ledger.by_model(view.at).items()
    )
    return {name: usage for name, usage in own if any(usage)}


class ModelNames(dict[str, str]):
    """The name of each model in a session. An alias that one agent never resolved may be known to another."""

    def __init__(self, scenes: Iterable[Scene]) -> None:
        super().__init__()
        self._views = [scene.view for scene in scenes]

    def __missing__(self, name: str) -> str:
        self[name] = agreed_name(name, (view.tree.ledger.real_name(name, view.at) for view in self._views))
        return self[name]


def session_usage(scene: Scene) -> Usage:
    """Return what all loaded agents had spent at the scene's position."""
    return total_usage(peer.usage for peer in scene.peers())


def session_unmetered(scene: Scene) -> Unmetered:
    return total_unmetered(unmetered_by_agent(peer.view) for peer in scene.peers())


def usage_between(view: View, after: int, last: int) -> Usage:
    """Return what an agent spent after line `after` and up to line `last`, including compactions."""
    ledger = view.tree.ledger
    return ledger.total(min(last, view.at)).minus(ledger.total(min(after, last, view.at)))


class TurnCost(NamedTuple):
    own: Usage
    """The tokens of its steps."""
    overhead: Usage
    """The tokens of its compactions and automatic reviews, and of the prediction that followed it."""
    subagents: Usage
    """The tokens that subagents, and their own subagents, spent on work from this turn."""

    @property
    def whole(self) -> Usage:
        return total_usage(self)


def turn_cost(scene: Scene, turn: Turn) -> TurnCost:
    """Return what a turn cost. Only subagents that are loaded count."""
    return TurnCost(scene.view.turn_usage(turn), scene.view.turn_overhead(turn), subagent_usage(scene, turn))


def subagent_usage(scene: Scene, turn: Turn) -> Usage:
    turns = scene.tree.turns.values
    index = bisect_left(turns, turn.line + 1, key=_line_of)
    stop = turns[index].line if index < len(turns) else scene.view.at + 1
    return total_usage(_delegated(scene, turn.line, stop, {scene.agent_id}))


def run_usage(parent: Scene, agent_id: str, line: int) -> Usage:
    """Return the tokens of the subagent run that the parent started on this line, with nested runs."""
    return total_usage(_of_runs(parent, agent_id, line, line + 1, {parent.agent_id}))


def tokens_per_second(view: View, step: Step) -> float | None:
    """Return how fast the reply was streamed, or None if the stream was too short to measure."""
    usage = view.step_usage(step) if view.has(step.end_line) else None
    if not usage or not usage.output or not step.stream_ms or step.stream_ms < _SHORTEST_STREAM_MS:
        return None
    return usage.output * 1000 / step.stream_ms


def _delegated(scene: Scene, first: int, stop: int, above: set[str]) -> Iterator[Usage]:
    """Yield the usage of the subagent runs that an agent started from line `first` and before `stop`."""
    tree = scene.tree
    if not (tree.delegations.between(first - 1, stop - 1) or tree.tasks.between(first - 1, stop - 1)):
        return
    for agent_id in dict.fromkeys(scene.askings.between(first - 1, stop - 1)):
        if agent_id not in above:  # damaged files can make an agent its own ancestor
            yield from _of_runs(scene, agent_id, first, stop, above)


def _of_runs(parent: Scene, agent_id: str, first: int, stop: int, above: set[str]) -> Iterator[Usage]:
    if (child := parent.peer(agent_id)) is None:
        return
    view, runs, turns = child.view, parent.runs.get(agent_id, []), child.tree.turns.until(child.view.at)
    start, end = (
        bisect_left(turns, line, key=lambda turn: asking_line(runs, child.tree, turn.line))
        for line in (first, stop)
    )
    if start < end:
        after = max(turns[start].line - 1 if start else 0, child.tree.forked_line.at(view.at))
        last = turns[end].line - 1 if end < len(turns) else view.at
        yield usage_between(view, after, last)
        yield from _delegated(child, after + 1, last + 1, {*above, agent_id})


def _line_of(turn: Turn) -> int:
    return turn.line
