import threading

import pytest

from tests.support import PATIENCE, run_json, turns_of
from vis.api import Replica, SessionError, open_session


@pytest.fixture
def session(built, home):
    built.main.turn("one")
    built.main.turn("two")
    built.save()
    with open_session(built.directory.name, home=home) as opened:
        yield opened


def test_a_page_is_what_show_prints_and_is_always_fresh(session, built):
    assert session.page(page_size=1) == run_json("show", built.directory, "--page-size", 1)
    built.main.undo()
    built.agent("agent-1").turn("new")
    built.save()
    assert [turn["prompt"] for turn in turns_of(session.page())] == ["one"]
    assert [turn["prompt"] for turn in turns_of(session.page(branch="main"))] == ["one", "two"]
    assert [each["agentId"] for each in session.agents()] == ["main", "agent-1"]


def test_subscribing_again_catches_up_from_the_cursor(session, built):
    replica, stop = Replica(), threading.Event()
    replica.receive(next(session.subscribe()))
    built.main.turn("three")
    built.save()
    timer = threading.Timer(PATIENCE, stop.set)
    timer.start()
    event = next(session.subscribe(since=replica.cursors, stop=stop))
    timer.cancel()
    replica.receive(event)
    assert event["type"] == "transcript.ops"
    assert replica.transcript("main").snapshot()["items"] == session.page()["items"]


def test_wrong_calls_say_why(session, home):
    with pytest.raises(SessionError, match="no session matches"):
        open_session("nothing", home=home)
    with pytest.raises(SessionError, match="no agent 'x'"):
        session.page("x")
    with pytest.raises(ValueError, match="not one of the grades"):
        session.page(grade="all")
