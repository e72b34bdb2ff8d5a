"""What a followed session has to tell."""

import subprocess
import sys

import pytest

from tests.support import open_session
from vis.session.following import watcher
from vis.session.following.watcher import Follower


@pytest.fixture
def session(built):
    built.presence()
    built.main.prompt("Go")
    opened = open_session(built.save(), clock=lambda: built.clock.now)
    opened.load_all()
    return opened


def told(built, session):
    built.save()
    session.refresh_roster()
    session.refresh()
    session.load_all()
    notices, session.notices = session.notices, []
    return [(each.agent_id, each.kind) for each in notices]


def test_a_failure_is_told_once_even_if_an_undo_goes_back_to_it(built, session):
    built.main.end_turn("failed", "Invalid API key")
    built.main.turn("Again", "Done.")
    assert told(built, session) == [("main", "failed")]
    built.main.undo()
    assert told(built, session) == []


def test_a_new_agent_that_asks_at_once_is_news_and_a_later_load_is_silent(built, session):
    built.main.spawn("agent-0", "Clean up")
    child = built.agent("agent-0")
    child.prompt("Clean up")
    child.ask_approval("Bash", {"command": "ls"})
    assert told(built, session) == [("agent-0", "waiting")]
    assert told(built, open_session(built.directory, clock=lambda: built.clock.now)) == []


def test_a_distant_session_rests_until_a_file_changes_or_its_process_dies(built, monkeypatch):
    monkeypatch.setattr(watcher, "SWEEP_SECONDS", 0)
    with subprocess.Popen(
        [sys.executable, "-c", "import sys; sys.stdin.read()"], stdin=subprocess.PIPE
    ) as process:
        built.presence(process.pid)
        built.main.prompt("Go")
        follower = Follower(open_session(built.save()))
        follower.is_close = False

        def steps():
            return next(count for count in range(50) if not follower.step())

        assert steps()
        assert not steps()
        built.main.step()
        built.save()
        assert steps() == 1
    assert steps() == 1
    assert [each.text for each in follower.session.notices] == ["the process ended in the middle of t0"]
