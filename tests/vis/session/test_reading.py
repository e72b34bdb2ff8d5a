import errno
import os
import threading

import pytest

from tests.support import open_session, symlink
from vis.disk.locate import locate
from vis.disk.recorded_paths import shortened_path
from vis.session.following import watcher
from vis.session.session import Session


def test_a_read_that_fails_for_a_moment_is_not_remembered(built, monkeypatch):
    built.main.turn("one")
    built.save()
    session = open_session(built.directory)
    bodies = session.present("main").bodies

    def refuse(relative):
        raise OSError(errno.EMFILE, "Too many open files")

    with monkeypatch.context() as patch:
        patch.setattr(session.files, "open", refuse)
        session.agents["main"].journal._block = (0, b"")
        lines = range(1, built.main.line + 1)
        assert {} in map(bodies.record, lines)
    assert list(map(bodies.record, lines)) == built.main.records

    # What was worked out or sent meanwhile is made good too.
    events = []
    session.stream.subscribe(events.append, {"*": "delta"})
    session.refresh()
    session.refresh()
    assert [event["type"] for event in events] == ["transcript.reset"] * 2


def test_file_events_reach_a_subagent_when_the_home_is_a_link(built, home, tmp_path, monkeypatch):
    built.main.turn("one")
    built.agent("agent-1").turn("help")
    built.save()
    symlink(tmp_path / "link", home)
    session, stop = Session(locate(built.directory.name, tmp_path / "link")), threading.Event()

    def events_as_on_macos(*_, **__):
        built.agent("agent-1").turn("more")
        built.save()
        yield {(2, os.path.realpath(built.wire("agent-1")))}
        stop.set()

    monkeypatch.setattr("watchfiles.watch", events_as_on_macos)
    monkeypatch.setattr(watcher, "SWEEP_SECONDS", 3600)
    list(watcher.follow(session, stop))
    assert len(session.agents["agent-1"].scene.view.turns) == 2


@pytest.mark.parametrize(
    ("path", "cwd", "shortened"),
    [
        (r"C:\shop\src\a.py", r"C:\shop", "src/a.py"),
        (r"c:\Shop\a.py", "C:/shop/", "a.py"),
        ("C:/shop/a.py", r"C:\shop", "a.py"),
        (r"\\server\shop\a.py", r"\\server\shop", "a.py"),
        (r"C:\shopping\a.py", r"C:\shop", r"C:\shopping\a.py"),
        (r"C:\home\ses_1\agents\plan.md", r"C:\shop", "agents/plan.md"),
        ("//nas/share/a.py", r"\\NAS\share", "a.py"),
        ("/tmp/shop/a.py", "/private/tmp/Shop", "a.py"),
        ("/shop/a.py", "/shop", "a.py"),
        ("/Shop/a.py", "/shop", "/Shop/a.py"),
        (r"/shop\a.py", "/shop", r"/shop\a.py"),
        ("/home/ses_1/plan.md", None, "plan.md"),
        ("docs/ses_1/a.md", None, "docs/ses_1/a.md"),
    ],
)
def test_paths_are_shortened_by_the_rules_of_the_machine_that_recorded_them(path, cwd, shortened):
    assert shortened_path(path, cwd, "ses_1") == shortened
