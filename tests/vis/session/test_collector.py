"""The collector belongs to the program that uses the library."""

import gc
import threading

from vis.api import open_session


def test_the_api_never_switches_the_collector(built, monkeypatch):
    built.main.turn("one")
    built.main.turn("two")
    built.save()
    switched, stop = [], threading.Event()
    for name in ("disable", "enable", "freeze", "unfreeze", "set_threshold", "collect"):
        monkeypatch.setattr(gc, name, lambda *_, name=name: switched.append(name))
    with open_session(built.directory) as session:
        session.page()
        events = session.subscribe(stop=stop)
        assert next(events)["type"] == "transcript.reset"
        built.wire("main").write_bytes(built.wire("main").read_bytes().splitlines(keepends=True)[0])
        assert next(events)["snapshot"]["items"] == []
        events.close()
    assert switched == []
