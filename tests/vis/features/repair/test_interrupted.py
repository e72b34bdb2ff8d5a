"""Whatever befalls a repair, the journal is afterwards either the original or the whole repair."""

import errno
import os
import shutil
import signal
import subprocess
import sys
import tempfile
from itertools import count

import pytest

from tests.damaged import branched, spliced
from tests.support import PATIENCE, run, run_process
from vis.disk.errors import SessionError

pytestmark = pytest.mark.skipif(os.name == "nt", reason="needs fork, signals and resource limits")

BACKUP = "wire.jsonl.before-repair-1"

# Forks once for each system call that the replacement makes, and signals itself just after that call.
SIGNAL_AT_EVERY_POINT = """
import itertools, os, shutil, sys
import vis.features.repair.command
from vis.cli import main

source, copies, number = sys.argv[1], sys.argv[2], int(sys.argv[3])
for point in itertools.count():
    copy = shutil.copytree(source, f"{copies}/{point}")
    if not os.fork():
        calls = itertools.count()
        def watch(frame, event, function):
            in_repair = frame.f_code.co_filename.endswith("replace.py")
            if event == "c_return" and in_repair and function.__module__ in ("posix", "io", None):
                if next(calls) == point:
                    os.kill(os.getpid(), number)
        sys.argv[1:] = ["repair", copy, "--write"]
        sys.setprofile(watch)
        main()
    if os.wait()[1] == 0:
        break
"""


@pytest.fixture
def original(built):
    branched(built.main)
    built.save()
    data = spliced(built.main, 3, lambda line: b"junk\n" + line)
    built.wire().write_bytes(data)
    return data


def files(directory):
    return {path.name: path.read_bytes() for path in (directory / "agents/main").glob("wire.jsonl*")}


def refusal(built):
    error = run("repair", built.directory, "--write").exception
    assert isinstance(error, SessionError), error
    return str(error)


@pytest.mark.parametrize("name", ["SIGTERM", "SIGKILL"])
def test_a_kill_at_any_point_leaves_the_original_whole(built, original, tmp_path, name):
    copies = tmp_path / "copies"
    arguments = map(str, (built.directory, copies, int(getattr(signal, name))))
    subprocess.run([sys.executable, "-c", SIGNAL_AT_EVERY_POINT, *arguments], check=True, timeout=PATIENCE)
    before, after = {"wire.jsonl": original}, {"wire.jsonl": built.main.bytes(), BACKUP: original}

    left = [files(copy) for copy in copies.iterdir()]
    assert left.count(after) > 1
    assert len(left) - left.count(after) > 10
    if name == "SIGTERM":
        assert all(each in (before, after) for each in left)
    for copy, each in zip(copies.iterdir(), left, strict=True):
        assert each == after or each["wire.jsonl"] == original
        run("repair", copy, "--write")
        now = files(copy)
        assert now.pop("wire.jsonl") == built.main.bytes()
        assert {name.rstrip("12"): data for name, data in now.items()} == {BACKUP[:-1]: original}


def test_a_full_disk_at_any_system_call_leaves_the_original_and_nothing_else(built, original, monkeypatch):
    def failing(function, calls, point):
        def call(*arguments, **options):
            if next(calls) == point:
                raise OSError(errno.ENOSPC, "No space left on device")
            return function(*arguments, **options)

        return call

    steps = [(tempfile, "mkstemp"), (shutil, "copystat"), (os, "fsync"), (os, "replace")]
    for point in range(9):
        with monkeypatch.context() as patch:
            calls = count()
            for module, name in steps:
                patch.setattr(module, name, failing(getattr(module, name), calls, point))
            assert refusal(built).endswith("No space left on device")
        assert files(built.directory) == {"wire.jsonl": original}


@pytest.mark.parametrize("missing", [3000, 6, 1])
def test_a_write_that_the_system_cuts_short_leaves_the_original_and_nothing_else(built, original, missing):
    import resource

    limit = (len(original) - missing,) * 2
    done = run_process(
        "repair",
        built.directory,
        "--write",
        preexec_fn=lambda: resource.setrlimit(resource.RLIMIT_FSIZE, limit),
    )
    assert done.returncode == 2
    assert done.stderr.startswith("kimi-vis: agents/main/wire.jsonl was left as it is: cannot write in")
    assert files(built.directory) == {"wire.jsonl": original}


def test_a_read_only_folder_gets_a_clear_error(built, original, monkeypatch):
    def refuse(**_):  # root could write in a folder whatever its mode
        raise OSError(errno.EROFS, "Read-only file system")

    monkeypatch.setattr(tempfile, "mkstemp", refuse)
    assert refusal(built).endswith(f"cannot write in {built.wire().parent}: Read-only file system")


def test_the_backup_is_on_disk_before_the_journal_is_replaced(built, original, monkeypatch):
    events, replace = [], os.replace
    monkeypatch.setattr(os, "fsync", lambda descriptor: events.append(os.fstat(descriptor).st_ino))
    monkeypatch.setattr(os, "replace", lambda old, new: (events.append(new.name), replace(old, new)))
    run("repair", built.directory, "--write")
    journal, backup, folder = (
        path.stat().st_ino for path in (built.wire(), built.wire().with_name(BACKUP), built.wire().parent)
    )
    assert events == [journal, backup, BACKUP, folder, "wire.jsonl", folder]


def test_it_gives_up_if_the_journal_changes_meanwhile(built, original, monkeypatch):
    grown = original + b'{"type":"late"}\n'
    monkeypatch.setattr(os, "fsync", lambda _: built.wire().write_bytes(grown))
    assert refusal(built) == "agents/main/wire.jsonl was left as it is: it changed meanwhile"
    assert files(built.directory) == {"wire.jsonl": grown}


def test_it_gives_up_if_the_session_is_opened_meanwhile(built, original, monkeypatch):
    built.presence()
    monkeypatch.setattr(os, "fsync", lambda _: built.save())
    assert "was left as it is: the session is open in a running process" in refusal(built)
    assert files(built.directory) == {"wire.jsonl": original}
