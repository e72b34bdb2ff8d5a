import subprocess
import sys
import tempfile
import zipfile
from pathlib import Path

import pytest

from vis.disk import archive
from vis.disk.errors import SessionError
from vis.disk.liveness import Presence, read_presence
from vis.disk.locate import locate
from vis.disk.state import read_state

EXPORT = {
    "manifest.json": '{"sessionId": "session_1", "title": "Exported", "workspaceDir": "/shop"}',
    "agents/main/wire.jsonl": "the journal",
}


@pytest.fixture(autouse=True)
def scratch(tmp_path: Path, monkeypatch: pytest.MonkeyPatch) -> Path:
    (tmp_path / "scratch").mkdir()
    monkeypatch.setattr(tempfile, "tempdir", str(tmp_path / "scratch"))
    return tmp_path / "scratch"


def pack(folder: Path, entries: dict[str, str]) -> Path:
    with zipfile.ZipFile(folder / "export.zip", "w") as packed:
        for name, text in entries.items():
            packed.writestr(name, text)
    return folder / "export.zip"


def refusal(path: Path) -> str:
    with pytest.raises(SessionError) as refused:
        locate(str(path), path.parent)
    assert not list((path.parent / "scratch").iterdir())
    return str(refused.value)


@pytest.mark.parametrize("top", ["", "folder/", "folder\\"])
def test_an_export_opens_and_is_removed_on_close(tmp_path: Path, scratch: Path, top: str) -> None:
    path = pack(tmp_path, {top + name: text for name, text in EXPORT.items()} | {"__MACOSX/._x": ""})
    found = locate(str(path), tmp_path)
    assert (found.session_id, found.archived, read_presence(found)) == ("session_1", True, Presence.STOPPED)
    assert found.files.read_text(found.journal("main")) == "the journal"
    assert read_state(found)[:2] == ("Exported", "/shop")
    found.close()
    assert not list(scratch.iterdir())


@pytest.mark.parametrize("name", ["../out", "/out", "a/../../out", "..\\out", "C:out", "a/C:/out"])
def test_an_escaping_entry_is_refused(tmp_path: Path, name: str) -> None:
    assert "leads out of it" in refusal(pack(tmp_path, EXPORT | {name: "x"}))


@pytest.mark.parametrize("limit", ["MAX_ENTRIES", "MAX_UNPACKED_BYTES"])
def test_limits(tmp_path: Path, monkeypatch: pytest.MonkeyPatch, limit: str) -> None:
    monkeypatch.setattr(archive, limit, 1)
    assert "the limit" in refusal(pack(tmp_path, EXPORT))


def test_a_huge_entry_count_is_refused_before_the_entries_are_read(
    tmp_path: Path, monkeypatch: pytest.MonkeyPatch
) -> None:
    monkeypatch.setattr(zipfile, "ZIP_FILECOUNT_LIMIT", 1)
    path = pack(tmp_path, EXPORT)
    data = bytearray(path.read_bytes())
    count = data.rfind(b"PK\x06\x06") + 32
    data[count : count + 8] = (5_000_000).to_bytes(8, "little")
    path.write_bytes(data)
    assert refusal(path).endswith("has 5,000,000 entries; the limit is 100,000")


def test_damaged_encrypted_and_unrelated_zips(tmp_path: Path) -> None:
    path = pack(tmp_path, EXPORT)
    sound = path.read_bytes()
    for damaged in (sound[:-30], sound.replace(b"the journal", b"the jOurnal"), b""):
        path.write_bytes(damaged)
        assert "is a damaged zip" in refusal(path)
    encrypted = bytearray(sound)
    encrypted[sound.find(b"PK\x01\x02") + 8] |= 1
    path.write_bytes(encrypted)
    assert "is encrypted" in refusal(path)
    assert "holds no session" in refusal(pack(tmp_path, {"notes.txt": ""}))
    assert "kimi migrate" in refusal(pack(tmp_path, {"context.jsonl": ""}))


def test_no_changed_byte_gives_a_traceback(tmp_path: Path, scratch: Path) -> None:
    path = pack(tmp_path, EXPORT)
    sound = path.read_bytes()
    for index in range(len(sound)):
        path.write_bytes(sound[:index] + bytes([sound[index] ^ 0xFF]) + sound[index + 1 :])
        try:
            locate(str(path), tmp_path).close()
        except SessionError:
            continue
    assert not list(scratch.iterdir())


@pytest.mark.parametrize("top", ["", "copy/", "home/agents/sessions/wd_a/session_1/"])
def test_the_session_is_found_at_any_depth_among_stray_files(tmp_path: Path, top: str) -> None:
    strays = {"notes.txt": "", "other/state.json": "{}", f"__MACOSX/{top}agents/main/wire.jsonl": ""}
    found = locate(
        str(pack(tmp_path, {top + name: text for name, text in EXPORT.items()} | strays)), tmp_path
    )
    assert (found.session_id, found.files.read_text(found.journal("main"))) == ("session_1", "the journal")
    found.close()


def test_a_zip_of_several_sessions_names_them(tmp_path: Path) -> None:
    entries = {f"{top}/{name}": text for top in "ab" for name, text in EXPORT.items()}
    assert "holds 2 sessions (a/, b/)" in refusal(pack(tmp_path, entries))


def test_a_zip_opens_without_lzma(tmp_path: Path) -> None:
    script = (
        "import sys; sys.modules['lzma'] = None; import vis.api as a; print(a.open_session(sys.argv[1]).id)"
    )
    assert (
        subprocess.check_output([sys.executable, "-c", script, pack(tmp_path, EXPORT)]).strip()
        == b"session_1"
    )
