import errno
import io
import os
import subprocess
import sys
import zipfile

import pytest

from tests.support import run, run_json, turns_of
from vis.demo.builder.session import SessionBuilder
from vis.disk.errors import SessionError
from vis.disk.locate import session_at
from vis.features.export.request import ExportRequest
from vis.features.export.run import export

WORDS = ("aardvark", "bison", "badger", "civet", "coyote", "cougar", "dingo")


def story(home, generation=4):
    built = SessionBuilder(home, generation=generation)
    main = built.main
    main.turn("aardvark")
    for prompt, agent_id, answer in (("bison", "agent-0", "badger"), ("civet", "agent-1", "coyote")):
        main.prompt(prompt)
        main.step()
        child = main.spawn(agent_id, "Look")
        built.agent(agent_id).turn("Look", answer)
        main.end_subagent(child)
        if prompt == "civet":
            main.task_output(main.start_task("make"), "cougar")
        main.end_step()
        main.reply("Done.")
        main.end_turn()
        if prompt == "bison":
            main.undo()
    main.turn("dingo")
    return built.save()


@pytest.mark.parametrize("generation", [1, 2, 3, 4])
@pytest.mark.parametrize("suffix", ["html", "md", "zip", "json"])
def test_only_what_was_asked_for_is_exported(home, exported, suffix, generation):
    session = story(home, generation)
    active = run_json("branches", session)["active"]

    def words(*options):
        text = exported(session, suffix, *options)[1]
        return {word for word in WORDS if word in text} - {"cougar"}

    assert words() == set(WORDS) - {"cougar"}
    assert words("--branch", "main") == {"aardvark", "bison", "badger"}
    assert words("--branch", active) == {"aardvark", "civet", "coyote", "dingo"}
    assert words("--turn", "t2") == {"civet", "coyote"}
    assert words("--turn", "3..") == {"dingo"}


def test_a_zip_of_some_turns_opens_with_those_and_their_files(home, exported):
    session = story(home)
    path, text, _ = exported(session, "zip", "--turn", "2..3")
    assert [(turn["ordinal"], turn["prompt"]) for turn in turns_of(run_json("show", path))] == [
        (2, "civet"),
        (3, "dingo"),
    ]
    assert "cougar" in text
    assert [each for each in run_json("check", path) if each["severity"] == "error"] == []
    assert "cougar" not in exported(session, "zip", "--turn", "0")[1]


def test_an_existing_file_is_overwritten_only_when_asked(home, tmp_path):
    session, path = story(home), tmp_path / "a.md"
    path.write_text("mine")
    assert "--force" in str(run("export", session, "-o", path).exception)
    assert path.read_text("utf-8") == "mine"
    result = run("export", session, "-o", path, "--force")
    assert "Detection can miss things" in result.stdout
    assert "aardvark" in path.read_text("utf-8")


def test_the_session_itself_is_never_overwritten(home, exported):
    session = story(home)
    packed = exported(session, "zip")[0]
    for source, target in ((session, session / "state.json"), (packed, packed)):
        assert "part of the session" in str(run("export", source, "-o", target, "--force").exception)


@pytest.mark.parametrize(
    ("options", "reason"),
    [
        (["-o", "a.txt"], "give --format"),
        (["-o", "a.md", "--turn", "9"], "it has t0 to t3"),
        (["-o", "a.md", "--turn", "x"], "not a turn"),
        (["-o", "a.md", "--branch", "b7"], "no branch 'b7'"),
        (["-o", "a.md", "--no-text", "--images"], "neither"),
        (["-o", "a.md", "--no-text", "--mask", "x"], "neither"),
        (["-o", "a.md", "--mask", ""], "not blank"),
        (["-o", "a.md", "--mask", "ab\udcffc"], "need UTF-8 text"),
        (["-o", "-"], "give --format"),
        (["-o", "-", "--format", "zip", "--json"], "does not go with --json"),
        ([], "-o FILE"),
        (["-o", "nowhere/a.md"], "cannot write"),
    ],
)
def test_a_wrong_call_says_why_and_leaves_no_file(home, tmp_path, monkeypatch, options, reason):
    session = story(home)
    monkeypatch.chdir(tmp_path)
    result = run("export", session, *options)
    assert reason in result.output + str(result.exception)
    assert list(tmp_path.iterdir()) == [home]


def test_an_export_that_is_cancelled_leaves_the_old_file_and_no_copy(home, tmp_path, monkeypatch):
    session, path = story(home), tmp_path / "a.html"
    path.write_text("mine")
    monkeypatch.setattr("tempfile.tempdir", str(tmp_path))

    def give_up(stage, share):
        if stage == "writing" and share > 0.5:
            raise SessionError("enough")

    with pytest.raises(SessionError, match="enough"):
        export(session_at(session), ExportRequest(path, "html", overwrite=True), give_up)
    assert path.read_text("utf-8") == "mine"
    assert set(tmp_path.iterdir()) == {home, path}


def test_files_of_any_size_come_through_a_zip_unchanged(built, exported):
    built.main.turn("aardvark", "bison " * 400_000)
    contents = {
        f"attachments/{size}.txt": f"{size} civets\n".encode() * size for size in (0, 1, 9_000, 400_000)
    }
    for path, content in contents.items():
        built.file(path, content)
    session = built.save()
    with zipfile.ZipFile(exported(session, "zip")[0]) as packed:
        assert {path: packed.read(path) for path in contents} == contents
        assert packed.read("agents/main/wire.jsonl").count(b"bison ") == built.main.bytes().count(b"bison ")


def test_a_journal_on_its_own_is_exported_without_its_neighbours(built, tmp_path, exported):
    built.main.turn("aardvark")
    journal = tmp_path / "sent.jsonl"
    journal.write_bytes(built.main.bytes())
    (tmp_path / "notes.txt").write_text("bison")
    path, text, _ = exported(journal, "zip")
    assert [word for word in WORDS if word in text] == ["aardvark"]
    assert run_json("check", path) == []


@pytest.mark.parametrize("suffix", ["html", "md", "zip", "json"])
def test_some_turns_come_without_the_automatic_title_and_the_files_of_others(home, exported, suffix):
    built = SessionBuilder(home, title="aardvark")
    built.state = {"titleKind": "replaceable", "isCustomTitle": False}
    built.main.turn("aardvark")
    built.main.prompt("bison")
    entry = {"key": None, "version": 1}
    built.main.add("file_history.tracked", turnId=1, path="civet.py", entry=entry)
    built.main.add("file_history.checkpoint", turnId=1, entries={"civet.py": entry, "dingo.py": entry})
    built.main.end_turn()
    text = exported(built.save(), suffix, "--turn", "1")[1]
    assert [word in text for word in ("aardvark", "bison", "dingo")] == [False, True, False]
    assert suffix != "zip" or text.count("civet") == 2


def test_some_turns_keep_a_title_that_the_user_gave(home, exported):
    built = SessionBuilder(home, title="aardvark")
    built.state = {"titleKind": "custom", "isCustomTitle": True}
    built.main.turn("bison")
    built.main.turn("civet")
    assert "aardvark" in exported(built.save(), "md", "--turn", "1")[1]


def test_the_log_of_other_sessions_stays_out(built, exported):
    built.main.turn("Look")
    built.file("logs/kimi-code.log.1", "aardvark\n")
    built.file("logs/global/kimi-code.log", "bison\n")
    for options in ([], ["--keep-secrets"], ["--no-text"]):
        text = exported(built.save(), "zip", *options)[1]
        assert ("logs/kimi-code.log.1" in text, "logs/global" in text, "bison" in text) == (
            True,
            False,
            False,
        )


def test_a_dash_is_standard_output(home, tmp_path, monkeypatch):
    session = story(home)
    monkeypatch.chdir(tmp_path)
    result = run("export", session, "-o", "-", "--format", "zip")
    assert "agents/main/wire.jsonl" in zipfile.ZipFile(io.BytesIO(result.stdout_bytes)).namelist()
    assert "Wrote to standard output" in result.stderr
    assert list(tmp_path.iterdir()) == [home]


@pytest.mark.parametrize(
    ("failing", "reason"),
    [("os.fsync", "cannot write .*a.md: No space"), ("shutil.copyfileobj", "set TMPDIR")],
)
def test_a_full_disk_is_named(home, tmp_path, monkeypatch, failing, reason):
    def fail(*arguments):
        raise OSError(errno.ENOSPC, "No space left on device")

    session = story(home)
    monkeypatch.setattr(failing, fail)
    with pytest.raises(SessionError, match=reason):
        export(session_at(session), ExportRequest(tmp_path / "a.md", "markdown"))
    assert list(tmp_path.iterdir()) == [home]


def test_what_a_killed_export_left_is_removed_by_the_next(home, tmp_path, exported, monkeypatch):
    packed = exported(story(home), "zip", "--keep-secrets")[0]
    (temporary := tmp_path / "temporary").mkdir()
    script = """
import os, sys
from pathlib import Path
from vis.disk.locate import locate
from vis.features.export.run import ExportRequest, export
request = ExportRequest(Path(sys.argv[2]), "html")
export(locate(sys.argv[1], Path()), request, lambda stage, _: stage == "writing" and os._exit(9))
"""
    arguments = [sys.executable, "-c", script, packed, tmp_path / "a.html"]
    assert subprocess.run(arguments, env=os.environ | {"TMPDIR": str(temporary)}).returncode == 9
    assert (len(list(temporary.iterdir())), len(list(tmp_path.glob(".export*")))) == (2, 1)
    monkeypatch.setattr("tempfile.tempdir", str(temporary))
    exported(next(home.glob("sessions/*/*")), "md")
    assert [*temporary.iterdir(), *tmp_path.glob(".export*")] == []
