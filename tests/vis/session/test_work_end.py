"""When the work of a followed session has really stopped."""

import shutil

import pytest

from tests.support import open_session
from vis.session.following import watcher, work_end
from vis.session.following.watcher import Follower


@pytest.fixture
def rings(built, monkeypatch):
    """A function that saves the session, lets a follower read it, and returns the new notices."""
    monkeypatch.setattr(work_end, "SETTLE_SECONDS", 0)
    monkeypatch.setattr(watcher, "_SLICE_SECONDS", 60)
    monkeypatch.setattr(watcher, "SWEEP_SECONDS", 0)
    built.presence()
    built.main.prompt("Go")
    follower = Follower(open_session(built.save(), clock=lambda: built.clock.now))

    def read():
        built.save()
        for _ in range(3):
            follower.step()
        notices, follower.session.notices = follower.session.notices, []
        return [each.text for each in notices]

    assert read() == []
    return read


def close(agent, words):
    agent.reply(words)
    agent.end_turn()


@pytest.mark.parametrize(("took", "count"), [(0, 0), (work_end.LONG_WORK_MS, 1)])
def test_only_long_work_rings_and_only_once(built, rings, took, count):
    built.clock.now += took
    close(built.main, "Much was done.\n\nAll passes. Shall I **push**?")
    assert [each.endswith(": Shall I push?") for each in rings()] == [True] * count
    built.main.turn("Thanks", "Welcome.")
    built.main.undo()
    assert rings() == []


def start_background_agent(built):
    spawned = built.main.spawn("agent-0", "Clean up", background=True)
    built.agent("agent-0").prompt("Clean up")
    built.clock.now += work_end.LONG_WORK_MS
    close(built.main, "It runs.")
    return spawned


def test_a_background_agent_carries_the_work_on(built, rings):
    spawned = start_background_agent(built)
    assert rings() == []
    close(built.agent("agent-0"), "Clean.")
    assert rings() == []
    built.main.end_task(spawned.task)
    built.main.notify(spawned.task)
    close(built.main, "The agent is done.")
    assert [each.endswith("The agent is done.") for each in rings()] == [True]


def test_a_goal_rings_when_it_is_blocked_and_not_between_its_turns(built, rings):
    built.main.goal("Ship it")
    built.clock.now += work_end.LONG_WORK_MS
    close(built.main, "One part.")
    assert rings() == []
    built.main.prompt("Go on")
    built.main.update_goal(status="blocked", reason="no key")
    close(built.main, "I need a key.")
    assert rings() == ["the goal is blocked (no key): I need a key."]


def test_a_server_does_not_hold_the_bell_back(built, rings):
    built.main.start_task("npm run dev")
    built.clock.now += work_end.LONG_WORK_MS
    close(built.main, "It serves.")
    assert "with 1 command still running" in rings()[0]


def test_a_stop_must_last_unless_the_process_is_gone(built, rings, monkeypatch):
    monkeypatch.setattr(work_end, "SETTLE_SECONDS", 600)
    built.clock.now += work_end.LONG_WORK_MS
    close(built.main, "Done.")
    assert rings() == []
    shutil.rmtree(built.directory / "presence")
    assert len(rings()) == 1
