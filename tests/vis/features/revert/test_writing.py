"""Where a revert writes, and that no failure loses anything."""

import errno
import json
import os
import shutil
from hashlib import sha256
from itertools import count
from pathlib import Path

import pytest

from tests.project import ProjectOnDisk
from tests.support import run, run_json, symlink
from vis.features.revert import write

pytestmark = pytest.mark.usefixtures("state_folder")
START = {"a.py": b"a\n", "b.py": b"b\n"}


@pytest.fixture
def shop(tmp_path):
    shop = ProjectOnDisk(tmp_path, START)
    with shop.turn():
        for path in ("a.py", "b.py", "sub/new.sh"):
            shop.write(path, "agent\n")
    shop.lay_out()
    return shop


@pytest.mark.skipif(os.name == "nt", reason="POSIX permissions")
def test_modes_stay_and_come_back_with_a_removed_file(shop):
    for path in ("a.py", "sub/new.sh"):
        (shop.root / path).chmod(0o751)
    shop.outcomes("--turn", 0)
    assert (shop.on_disk(), (shop.root / "a.py").stat().st_mode & 0o777) == (START, 0o751)
    assert Path(shop.report["backup"]).stat().st_mode & 0o077 == 0
    (shop.root / "sub").rmdir()
    assert "sub/new.sh  brings the file back" in run("revert", "--restore", shop.report["backup"]).stdout
    shop.restore()
    assert (shop.on_disk(), (shop.root / "sub/new.sh").stat().st_mode & 0o777) == (shop.files, 0o751)


def test_a_backup_cannot_make_a_file_run_as_its_owner(shop):
    shop.outcomes("--turn", 0)
    path = Path(shop.report["backup"], "manifest.json")
    manifest = json.loads(path.read_bytes())
    path.write_text(json.dumps(manifest | {"files": [each | {"mode": 0o6755} for each in manifest["files"]]}))
    assert shop.restore()["sub/new.sh"] == "reverted"
    assert (shop.root / "sub/new.sh").stat().st_mode & 0o7000 == 0


def test_read_only_and_hard_linked_files_are_left_alone(shop, tmp_path):
    (shop.root / "a.py").chmod(0o444)
    os.link(shop.root / "b.py", tmp_path / "twin")
    assert shop.outcomes("--turn", 0) == {"a.py": "conflict", "b.py": "conflict", "sub/new.sh": "reverted"}
    assert shop.on_disk() == {"a.py": b"agent\n", "b.py": b"agent\n"}


def test_a_file_with_two_names_is_one_file_and_its_link_stays(tmp_path):
    shop = ProjectOnDisk(tmp_path, dict.fromkeys(("AGENTS.md", "CLAUDE.md"), "a\nb\nc\n"))
    with shop.turn():
        for path, old, twin in (("CLAUDE.md", "a", "AGENTS.md"), ("AGENTS.md", "c", "CLAUDE.md")):
            shop.edit(path, old, old.upper())
            shop.files[twin] = shop.files[path]
        last = shop.write("CLAUDE.md", "A\nB\nC\n")
        shop.files["AGENTS.md"] = shop.files["CLAUDE.md"]
    symlink(shop.root / "CLAUDE.md", "AGENTS.md")
    shop.lay_out()
    assert shop.outcomes("--call", last.id) == {"AGENTS.md": "reverted"}
    assert shop.on_disk()["CLAUDE.md"] == b"A\nb\nC\n"
    assert shop.outcomes("--turn", 0) == {"AGENTS.md": "reverted"}
    assert (shop.on_disk()["CLAUDE.md"], (shop.root / "CLAUDE.md").is_symlink()) == (b"a\nb\nc\n", True)


def test_a_created_file_that_became_a_link_does_not_take_its_target_along(shop):
    (shop.root / "sub/new.sh").rename(shop.root / "mine.sh")
    symlink(shop.root / "sub/new.sh", "../mine.sh")
    assert shop.outcomes("--turn", 0)["mine.sh"] == "conflict"
    assert shop.on_disk()["mine.sh"] == b"agent\n"


@pytest.mark.parametrize(
    "path", ["{tmp}/out/x", "out-link/x", "git-link/x", ".git/x", "sub/.GiT/x", ".g\u200cit/x", "GIT~1/x"]
)
def test_it_never_writes_outside_the_project_or_in_git(tmp_path, path):
    shop, path = ProjectOnDisk(tmp_path), path.format(tmp=tmp_path)
    for link, folder in (("out-link", tmp_path / "out"), ("git-link", shop.root / ".git")):
        folder.mkdir()
        symlink(shop.root / link, folder)
    with shop.turn():
        shop.write(path, "x\n")
    shop.lay_out()
    assert shop.outcomes("--turn", 0) == {path: "unknown"}
    assert (shop.root / path).read_bytes() == b"x\n"


def test_a_session_from_elsewhere_needs_a_directory(shop, tmp_path):
    options = ["revert", shop.save(), "--home", tmp_path / "other", "--turn", 0, "--write"]
    assert "--cwd" in str(run(*options).exception)
    copy = shutil.copytree(shop.root, tmp_path / "copy")
    assert run(*options, "--cwd", copy).exit_code == 0
    assert ((copy / "a.py").read_bytes(), shop.on_disk()) == (b"a\n", shop.files)


def test_a_session_that_ran_on_another_machine_is_refused(shop):
    shop.main.add("environment.set_binding", environmentId="build-box")
    assert "over SSH" in str(shop.revert("--turn", 0, "--write", "--cwd", shop.root).exception)
    assert shop.on_disk() == shop.files


@pytest.mark.parametrize("function", ["fsync", "replace"])
@pytest.mark.parametrize("error", [OSError(errno.ENOSPC, "No space left on device"), KeyboardInterrupt()])
def test_a_failure_at_any_point_can_be_undone(shop, monkeypatch, state_folder, function, error):
    real, session = getattr(os, function), shop.save()
    for failing in count():
        calls = count()

        def flaky(*arguments, calls=calls, failing=failing):
            if next(calls) == failing:
                raise error
            return real(*arguments)

        with monkeypatch.context() as patch:
            patch.setattr(os, function, flaky)
            run("revert", session, "--home", shop.home, "--turn", 0, "--write")
        if next(calls) <= failing:
            break
        for backup in [*state_folder.glob("kimi-vis/reverts/*")]:
            assert run("revert", "--restore", backup.name, "--write").exit_code == 0
        assert shop.on_disk() == shop.files
        shutil.rmtree(state_folder, ignore_errors=True)
    assert (failing > 1, shop.on_disk()) == (True, START)


def test_the_drafts_of_a_killed_revert_are_removed_only_by_a_write(shop):
    draft = shop.root / "a.py.tmp.kimi-vis.999999999.abc"
    draft.write_bytes(b"a\n")
    shop.revert("--turn", 0)
    assert draft.exists()
    shop.outcomes("--turn", 0)
    assert shop.on_disk() == START


def test_it_stops_if_a_file_changed_since_it_was_read(shop, monkeypatch):
    def save_slowly(plan, save=write.save_backup):
        (shop.root / "b.py").write_bytes(b"just typed\n")
        return save(plan)

    monkeypatch.setattr(write, "save_backup", save_slowly)
    assert "changed since it was read. No file was" in str(shop.revert("--turn", 0, "--write").exception)
    assert shop.on_disk() == shop.files | {"b.py": b"just typed\n"}


def test_a_restore_keeps_a_file_that_took_the_place_of_a_removed_one(shop):
    shop.outcomes("--turn", 0)
    (shop.root / "sub/new.sh").write_bytes(b"mine\n")
    (Path(shop.report["backup"]) / "before/b.py").write_bytes(b"altered\n")
    assert shop.restore() == {"a.py": "reverted", "b.py": "unknown", "sub/new.sh": "conflict"}
    assert shop.on_disk() == {"a.py": b"agent\n", "b.py": b"b\n", "sub/new.sh": b"mine\n"}


def test_a_backup_of_version_1_is_restored_and_a_later_one_refused(tmp_path, state_folder):
    backup, root = state_folder / "kimi-vis/reverts/20270104-120000-abcd", tmp_path / "project"
    for path, data in ((backup / "before/a", b"1\n"), (backup / "after/a", b"2\n"), (root / "a", b"2\n")):
        path.parent.mkdir(parents=True)
        path.write_bytes(data)
    entry = {
        "path": "a",
        "mode": 420,
        "before": sha256(b"1\n").hexdigest(),
        "after": sha256(b"2\n").hexdigest(),
    }
    manifest = {"version": 2, "root": str(root), "title": "turn t0", "files": [entry]}
    (backup / "manifest.json").write_text(json.dumps(manifest))
    assert "upgrade" in str(run("revert", "--restore", backup, "--write").exception)
    (backup / "manifest.json").write_text(json.dumps(manifest | {"version": 1}))
    assert run_json("revert", "--restore", backup, "--write")["written"]
    assert (root / "a").read_bytes() == b"1\n"
