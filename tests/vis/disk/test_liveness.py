import json
import os
import socket
from pathlib import Path

import psutil
import pytest

from tests.homes import list_sessions
from tests.support import open_session
from vis.demo.builder.session import SessionBuilder
from vis.disk.liveness import JournalActivity, Presence, check_liveness, read_presence
from vis.disk.locate import session_at

STARTED = int(psutil.Process().create_time() * 1000)
LIVE = {"pid": os.getpid(), "hostname": socket.gethostname(), "startedAt": STARTED}
DEAD = LIVE | {"pid": 2**31 - 2}
RENAMED = LIVE | {"hostname": "elsewhere.invalid"}
REMOTE = RENAMED | {"startedAt": STARTED + 60_000}
NOW = 1_800_000_000_000


def presence_of(home: Path, markers: list[object]) -> Presence:
    folder = home / "sessions/b/s/presence"
    folder.mkdir(parents=True)
    for index, marker in enumerate(markers):
        (folder / f"{index}.json").write_text(json.dumps(marker))
    return read_presence(session_at(folder.parent))


@pytest.mark.parametrize(
    ("markers", "expected"),
    [
        ([], Presence.NO_MARKER),
        ([LIVE | {"pid": -1}, LIVE | {"pid": 2**40}, "junk"], Presence.NO_MARKER),
        ([DEAD, REMOTE, LIVE], Presence.RUNNING),
        ([DEAD], Presence.STOPPED),
        ([LIVE | {"startedAt": STARTED - 60_000}], Presence.STOPPED),
        ([DEAD, REMOTE], Presence.UNCHECKABLE),
        ([RENAMED], Presence.RUNNING),
        ([RENAMED | {"startedAt": STARTED + 400}], Presence.RUNNING),
        ([RENAMED | {"startedAt": STARTED - 60_000}], Presence.UNCHECKABLE),
        ([RENAMED | {"startedAt": None}], Presence.UNCHECKABLE),
        ([RENAMED | {"pid": DEAD["pid"]}], Presence.UNCHECKABLE),
    ],
)
def test_presence_files(tmp_path: Path, markers: list[object], expected: Presence) -> None:
    assert presence_of(tmp_path, markers) is expected


def test_the_lock_in_the_home_counts(tmp_path: Path) -> None:
    (tmp_path / "locks/sessions").mkdir(parents=True)
    (tmp_path / "locks/sessions/s.lock").write_text(json.dumps(LIVE))
    assert presence_of(tmp_path, [DEAD]) is Presence.RUNNING


def test_the_files_of_a_takeover_do_not_count(tmp_path: Path) -> None:
    (tmp_path / "locks/sessions").mkdir(parents=True)
    for name in ("s.lock.handoff", "s.takeover.req.1.json", "s.takeover.reply.1.json"):
        (tmp_path / "locks/sessions" / name).write_text(json.dumps(LIVE))
    assert presence_of(tmp_path, [DEAD]) is Presence.STOPPED


def test_a_zombie_is_stopped(tmp_path: Path, monkeypatch: pytest.MonkeyPatch) -> None:
    monkeypatch.setattr(psutil.Process, "status", lambda _: psutil.STATUS_ZOMBIE)
    assert presence_of(tmp_path, [LIVE]) is Presence.STOPPED


@pytest.mark.parametrize(
    ("presence", "writes_markers", "turn_open", "last", "expected"),
    [
        (Presence.RUNNING, True, False, 1, (True, False)),
        (Presence.STOPPED, True, True, NOW, (False, False)),
        (Presence.NO_MARKER, True, False, NOW, (False, False)),
        (Presence.NO_MARKER, True, True, NOW, (True, True)),
        (Presence.NO_MARKER, False, False, NOW - 600_000, (True, True)),
        (Presence.NO_MARKER, False, True, NOW - 600_001, (False, True)),
        (Presence.NO_MARKER, False, True, NOW + 60_001, (False, True)),
        (Presence.NO_MARKER, False, True, None, (False, True)),
        (Presence.UNCHECKABLE, True, False, NOW + 60_000, (True, True)),
    ],
)
def test_the_rule(
    presence: Presence, writes_markers: bool, turn_open: bool, last: int | None, expected: tuple[bool, bool]
) -> None:
    activity = JournalActivity(last or 0, lambda: turn_open, lambda: writes_markers)
    assert check_liveness(presence, [activity], NOW).liveness == expected


@pytest.mark.parametrize("generation", [1, 2, 3, 4])
@pytest.mark.parametrize("turn_open", [False, True])
@pytest.mark.parametrize("minutes", [1, 14])
def test_the_list_and_an_open_session_agree(home, generation, turn_open, minutes):
    built = SessionBuilder(home, generation=generation)
    built.main.turn("Go")
    if turn_open:
        built.main.prompt("More")
        built.main.step()
    now = built.main.now + minutes * 60_000
    session = open_session(built.save(), clock=lambda: now)
    session.load_all()
    [summary] = list_sessions(home, now)
    known = generation == 4 and not turn_open
    running = minutes == 1 and not known
    assert session.liveness == (running, not known)
    assert (summary.running, summary.guessed) == (running, running)
