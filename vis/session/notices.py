"""Notices about what has just happened in a followed session."""

from collections.abc import Iterator
from typing import Literal, NamedTuple

from transcript.history.nodes import Turn
from transcript.history.view import View
from vis.disk.locate import MAIN


class Notice(NamedTuple):
    agent_id: str
    text: str
    kind: Literal["files", "waiting", "failed", "finished"] = "files"
    """What happened to the session's files, or what the agent did."""


def news_between(agent_id: str, old: View, new: View) -> Iterator[Notice]:
    """Yield notices for an agent's new questions and failed turns, between two views of one tree."""
    was_open = [old.last_turn] if old.last_turn and old.turn_state(old.last_turn) == "running" else []
    yield from _endings(agent_id, new, [*was_open, *new.tree.turns.between(old.at, new.at)])
    yield from (_waiting(agent_id, each.wanted, each.subject) for each in new.pending if each.line > old.at)


def news_at_load(agent_id: str, view: View, after: int, now: int) -> Iterator[Notice]:
    """Yield notices for a journal that was read for the first time, about what happened since `after`."""
    turn, inherited = view.last_turn, view.tree.forked_line.at(view.at)
    if turn and turn.line > inherited and after < view.turn_end_time(turn) <= now:
        yield from _endings(agent_id, view, [turn])
    yield from (
        _waiting(agent_id, each.wanted, each.subject) for each in view.pending if after < each.time <= now
    )


def _waiting(agent_id: str, wanted: str, subject: str) -> Notice:
    return Notice(agent_id, f"waiting for {wanted}: {subject}", "waiting")


def _endings(agent_id: str, view: View, turns: list[Turn]) -> Iterator[Notice]:
    for turn in turns:
        if turn is not view.last_turn and not view.happened(turn.ending):
            continue  # the user has undone it, or has sent another prompt
        state = view.turn_state(turn)
        if state == "failed":
            text = f"{view.name(turn)} failed: {view.turn_error(turn)}".removesuffix(": ")
            yield Notice(agent_id, text, "failed")
        elif agent_id == MAIN and state == "interrupted":
            yield Notice(agent_id, f"the process ended in the middle of {view.name(turn)}", "failed")
