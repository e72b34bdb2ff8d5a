"""Several sessions are open at once, on one thread, for as long as somebody holds them."""

import shutil
import threading
import weakref

import pytest

from tests.support import PATIENCE
from vis.demo.builder.session import SessionBuilder
from vis.session.following import watcher
from vis.session.following.open_sessions import OpenSessions
from vis.session.session import Session


class Watch:
    def __init__(self, sessions, builder, home):
        self.builder, self.woken = builder, threading.Event()
        self.hold = sessions.open(str(builder.directory), home)
        sessions.follow(self.hold, self.woken.set)

    def wait_for_turns(self, count):
        for _ in range(50):
            self.woken.clear()
            self.hold.rearm()
            scene = self.hold.session.agents["main"].scene
            if scene and len(scene.view.turns) == count:
                return
            assert self.woken.wait(PATIENCE)
        pytest.fail(f"it never had {count} turns")

    def add_turn(self):
        self.builder.main.turn("more")
        self.builder.save()


def saved(home, number):
    builder = SessionBuilder(home, session_id=f"session_{number}")
    builder.main.turn("one")
    builder.save()
    return builder


@pytest.fixture
def errors():
    found = []
    yield found
    assert not found


@pytest.fixture
def sessions(errors, monkeypatch):
    monkeypatch.setattr(watcher, "SWEEP_SECONDS", 0.1)
    owner = OpenSessions(errors.append)
    yield owner
    owner.close()


def test_many_sessions_are_followed_on_one_thread(sessions, home):
    before = set(threading.enumerate())
    watches = [Watch(sessions, saved(home, number), home) for number in range(20)]
    for watch in watches:
        watch.wait_for_turns(1)
        watch.add_turn()
    for watch in watches:
        watch.wait_for_turns(2)
    assert len(set(threading.enumerate()) - before) == 1
    sessions.close()
    assert not set(threading.enumerate()) - before


def test_a_session_is_shared_and_outlives_the_first_to_leave(sessions, home):
    builder = saved(home, 1)
    monitor, screen = Watch(sessions, builder, home), Watch(sessions, builder, home)
    assert monitor.hold.session is screen.hold.session
    sessions.release(screen.hold)
    monitor.add_turn()
    monitor.wait_for_turns(2)


def test_a_zip_is_removed_with_its_last_hold(sessions, home, tmp_path):
    archive = shutil.make_archive(str(tmp_path / "export"), "zip", saved(home, 1).directory)
    first = sessions.open(archive, home)
    second, root = sessions.hold(first.session), first.session.files.root
    sessions.release(first)
    assert root.is_dir()
    sessions.release(second)
    assert not root.is_dir()


def test_a_closed_session_is_freed(sessions, home):
    first = Watch(sessions, saved(home, 1), home)
    first.wait_for_turns(1)
    session = weakref.ref(first.hold.session)
    sessions.release(first.hold)
    del first
    Watch(sessions, saved(home, 2), home).wait_for_turns(1)
    assert session() is None


def test_a_bug_in_one_session_is_reported_and_holds_up_no_other(sessions, errors, home, monkeypatch):
    refresh = Session.refresh

    def failing(session, *arguments):
        if session.id == "session_1":
            raise KeyError
        return refresh(session, *arguments)

    monkeypatch.setattr(Session, "refresh", failing)
    broken, sound = (Watch(sessions, saved(home, number), home) for number in (1, 2))
    sound.wait_for_turns(1)
    sound.add_turn()
    sound.wait_for_turns(2)
    monkeypatch.setattr(Session, "refresh", refresh)
    broken.add_turn()
    broken.wait_for_turns(2)
    assert isinstance(errors[0], KeyError)
    errors.clear()


def test_following_works_out_no_ops(sessions, home, monkeypatch):
    monkeypatch.delattr("transcript.stream.changes.changes")
    watch = Watch(sessions, saved(home, 1), home)
    watch.wait_for_turns(1)
    watch.add_turn()
    watch.wait_for_turns(2)


def test_a_distant_hold_is_woken_only_by_a_change(sessions, home):
    close, wakes = Watch(sessions, saved(home, 1), home), []
    close.wait_for_turns(1)
    for _ in range(3):
        close.woken.clear()
        close.hold.rearm()
        assert close.woken.wait(PATIENCE)
        sessions.follow(sessions.hold(close.hold.session), lambda: wakes.append(1), closely=False)
    assert wakes == []
    close.add_turn()
    close.wait_for_turns(2)
    sessions.close()
    assert len(wakes) == 3
