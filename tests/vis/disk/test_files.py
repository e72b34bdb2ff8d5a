import os
from pathlib import Path

import pytest

from tests.support import symlink
from vis.disk import files as files_module
from vis.disk.files import LoneFile, SessionFiles


@pytest.fixture
def files(tmp_path: Path) -> SessionFiles:
    (tmp_path / "session/agents").mkdir(parents=True)
    (tmp_path / "session/agents/a.txt").write_bytes(b"0123456789")
    (tmp_path / "session-other").mkdir()
    (tmp_path / "session-other/secret").write_text("secret")
    return SessionFiles(tmp_path / "session")


def test_reads_whole_files_and_spans(files: SessionFiles) -> None:
    with files.open("agents/a.txt") as file:
        assert file.read() == b"0123456789"
    assert files.read_bytes("agents/a.txt", start=2, limit=3) == b"234"
    assert files.read_bytes("agents/a.txt", start=50) == b""
    assert files.names("agents") == ["a.txt"]


@pytest.mark.parametrize("relative", ["absent", "agents/a.txt/below", "a\0b", "\ud83d", "x" * 5000])
def test_absent_and_impossible_names_read_as_nothing(files: SessionFiles, relative: str) -> None:
    assert (files.read_bytes(relative), files.stat(relative), files.names(relative)) == (None, None, [])


@pytest.mark.parametrize("relative", ["../session-other/secret", "/secret", "file", "folder/secret"])
def test_nothing_leads_out(files: SessionFiles, relative: str) -> None:
    symlink(files.root / "file", "../session-other/secret")
    symlink(files.root / "folder", "../session-other")
    with pytest.raises(OSError, match="leads out of the session directory"):
        files.open(relative)
    assert (files.read_text(relative), files.stat(relative), files.names("folder")) == (None, None, [])


def test_links_to_the_root_and_within_it_are_followed(files: SessionFiles, tmp_path: Path) -> None:
    symlink(tmp_path / "link", files.root)
    symlink(files.root / "alias", "agents/a.txt")
    symlink(files.root / "loop", "loop")
    assert SessionFiles(tmp_path / "link").read_text("alias") == "0123456789"
    assert files.read_text("loop") is None


@pytest.mark.skipif(not hasattr(os, "mkfifo"), reason="no FIFOs here")
def test_only_regular_files_open(files: SessionFiles) -> None:
    os.mkfifo(files.root / "fifo")
    for relative in ("fifo", "agents"):
        with pytest.raises(OSError, match="not a regular file"):
            files.open(relative)


def test_a_file_past_the_limit_is_refused_but_can_be_read_in_part(
    files: SessionFiles, monkeypatch: pytest.MonkeyPatch
) -> None:
    monkeypatch.setattr(files_module, "MAX_SIDE_FILE_BYTES", 9)
    with pytest.raises(OSError, match="larger than the limit"):
        files.read_text("agents/a.txt")
    assert files.read_text("agents/a.txt", limit=4) == "0123"
    assert files.read_json("agents/a.txt") is None


@pytest.mark.parametrize(
    ("content", "expected"),
    [
        (b'\xef\xbb\xbf{"a": 1}', {"a": 1}),
        (b'{"a": "x\\ud83d"}', {"a": "x\ufffd"}),
        (b'{"a": "\xff"}', {"a": "\ufffd"}),
        (b'{"a": 1e999, "b": 1}', {"a": None, "b": 1}),
        (b'{"a": NaN}', None),
        (b'{"a": ', None),
        (b"[1]", None),
        pytest.param(b"[" * 100_000, None, id="deep"),
    ],
)
def test_read_json(files: SessionFiles, content: bytes, expected: object) -> None:
    (files.root / "x.json").write_bytes(content)
    assert files.read_json("x.json") == expected


@pytest.mark.parametrize(
    ("recorded", "expected"),
    [
        ("/h/sessions/b/s/agents/main/plans/p.md", "agents/main/plans/p.md"),
        (r"C:\h\sessions\b\s\agents\agent-1\tasks\t\output.log", "agents/agent-1/tasks/t/output.log"),
        ("/agents/x/h/sessions/b/s/agents/main", "agents/main"),
        ("/agents/x/h/sessions/b/s/tasks/t/output.log", "tasks/t/output.log"),
        ("/h/agents/main/plans/../../../secret", None),
        ("/srv/notes.md", None),
    ],
)
def test_reroot(recorded: str, expected: str | None) -> None:
    assert SessionFiles.reroot(recorded) == expected


def test_a_lone_file_hides_its_neighbours(files: SessionFiles) -> None:
    (files.root / "agents/b.txt").write_text("b")
    lone = LoneFile(files.root / "agents/b.txt")
    assert (lone.read_text("b.txt"), lone.read_text("a.txt"), lone.names("")) == ("b", None, [])


def test_stat_in_each_keeps_to_the_session(files: SessionFiles) -> None:
    for name in ("plain", "linked-file", "empty"):
        (files.root / "agents" / name).mkdir()
    (files.root / "agents/plain/secret").write_text("abc")
    symlink(files.root / "agents/linked-file/secret", "../../../session-other/secret")
    symlink(files.root / "agents/outside", "../../session-other")
    symlink(files.root / "agents/inside", "plain")
    found = files.stat_in_each("agents", "secret")
    assert {name: status.st_size for name, status in found.items()} == {"plain": 3, "inside": 3}
