import json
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


def first_event(session, **options):
    stop = threading.Event()
    timer = threading.Timer(PATIENCE, stop.set)
    timer.start()
    try:
        return next(session.subscribe(stop=stop, **options))
    finally:
        timer.cancel()


@pytest.mark.parametrize("used", [False, True])
def test_cursors_of_an_earlier_opening_get_a_reset(session, built, used):
    replica = Replica()
    replica.receive(event := first_event(session))
    assert replica.cursors == {"main": event["seq"]}
    built.main.turn("three")
    built.save()
    with open_session(built.directory) as again:
        if used:
            again.page()
            first_event(again)
        replica.receive(first_event(again, since=json.loads(json.dumps(replica.cursors))))
        assert replica.transcript("main").snapshot()["items"] == again.page()["items"]


def test_the_seq_of_a_page_is_a_cursor(session, built):
    for prompt in ("three", "four"):
        seq = session.page()["seq"]
        built.main.turn(prompt)
        built.save()
        event = first_event(session, since={"*": seq})
        assert (event["type"], event["seq"] > seq) == ("transcript.ops", True)


@pytest.mark.parametrize(
    ("call", "options", "error", "words"),
    [
        ("page", {"page_size": 0}, ValueError, "page_size must be at least 1"),
        ("page", {"page_size": "3"}, TypeError, "page_size must be a whole number"),
        ("page", {"before_turn": "last"}, ValueError, "before_turn must be a turn"),
        ("page", {"after_turn": 1}, TypeError, "after_turn must be a turn"),
        ("page", {"after_turn": "t0", "before_turn": "t1"}, ValueError, "not both"),
        ("page", {"agent": ["main"]}, TypeError, "agent must be an agent id"),
        ("subscribe", {"grades": "delta"}, TypeError, "grades must be a mapping"),
        ("subscribe", {"grades": {"*": "all"}}, ValueError, "not one of the grades"),
        ("subscribe", {"since": 3}, TypeError, "since must be a mapping"),
        ("subscribe", {"since": {"main": "3"}}, TypeError, "must be a seq"),
        ("subscribe", {"tail_turns": -1}, ValueError, "tail_turns must be at least 0"),
        ("subscribe", {"stop": True}, TypeError, "stop must be a threading.Event"),
    ],
)
def test_a_wrong_argument_is_named_at_the_call(session, call, options, error, words):
    with pytest.raises(error, match=words):
        getattr(session, call)(**options)
