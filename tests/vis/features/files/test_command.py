"""`kimi-vis files`."""

import shutil
import subprocess
from hashlib import sha256
from pathlib import Path

import pytest

from tests.support import open_session, run, run_json, run_process
from tests.workshop import Workshop
from vis.session.file_history import changes_in

GIT_APPLY = ["git", "-c", "core.autocrlf=false", "apply"]
START = {"a.py": "one\ntwo\n", "win dows.txt": "\ufeffa\r\nb", "gone.py": "x\n", 'q"é.md': "q\n"}


@pytest.fixture
def shop(tmp_path):
    shop = Workshop(tmp_path / "home", START, cwd=str(tmp_path / "repo" / "inner"))
    with shop.turn("First"):
        shop.edit("./a.py", "two", "2")
        shop.edit("win dows.txt", "b", "b\nc")
        shop.write("empty", "")
        shop.write("/etc/motd", "hello\n")
        shop.edit('q"é.md', "q", "r")
        shop.edit("gone.py", "x", "y")
        shop.shell({"gone.py": None})
    shop.after_first = dict(shop.files)
    with shop.turn("Second"):
        child, agent = shop.subagent()
        shop.helped = shop.edit("a.py", "one", "1", agent)
        agent.end_turn()
        shop.main.end_subagent(child, "Done")
    shop.main.undo()
    return shop


def lay_out(root, files):
    root.mkdir(parents=True, exist_ok=True)
    for path, data in inside(files).items():
        (root / path).write_bytes(data)


def inside(files):
    return {
        path: each if isinstance(each, bytes) else each.encode()
        for path, each in files.items()
        if path[0] != "/"
    }


def found(root):
    return {each.name: each.read_bytes() for each in root.iterdir()}


def paths(shop, *options):
    return [each["path"] for each in run_json("files", shop.save(), *options)["files"]]


def test_json_names_the_hashes_and_the_turn_behind_each_call(shop):
    (file,) = run_json("files", shop.save(), "--turn", 1)["files"]
    assert file == {
        "path": "a.py",
        "exact": True,
        "doubt": None,
        "status": "modified",
        "before": sha256(b"one\n2\n").hexdigest(),
        "after": sha256(b"1\n2\n").hexdigest(),
        "added": 1,
        "removed": 1,
        "changes": [
            {"agent_id": "agent-0", "call_id": shop.helped.id, "tool": "Edit", "line": shop.helped.line}
            | {"turn": 1, "prompt": "Second", "undone": True}
        ],
    }


def test_scopes(shop):
    for options in (["--undone"], ["--undo", "b1"], ["--after", "t0"], ["--turn", "1.."]):
        assert paths(shop, *options) == ["a.py"]
    assert paths(shop, "--branch", "b1") == []
    assert paths(shop, "--at", "t0.1") == ["a.py"]
    assert len(paths(shop, "--turn", "0..1")) == len(paths(shop, "--branch", "main")) == 6


@pytest.mark.skipif(not shutil.which("git"), reason="needs git")
def test_git_applies_the_patch_both_ways(shop, tmp_path):
    lay_out(tmp_path / "tree", START)
    for options, expected in (([], shop.files), (["--reverse"], START)):
        result = run("files", shop.save(), "--patch", *options)
        subprocess.run(GIT_APPLY, input=result.stdout_bytes, cwd=tmp_path / "tree", check=True)
        assert found(tmp_path / "tree") == inside(expected)
        assert "left out /etc/motd: it lies outside" in result.stderr


def test_a_patch_of_undone_turns_spares_the_work_of_turns_that_stand(shop):
    with shop.turn():
        shop.write("a.py", "kept\n", append=True)
    with shop.turn():
        shop.edit("a.py", "2", "II")
    shop.main.undo()
    result = run("files", shop.save(), "--undone", "--patch", "--reverse")
    assert (result.stdout, "not known to have written" in result.stderr) == ("", True)


@pytest.mark.parametrize("path", [".git/info/exclude", "inner/.GIT/config", ".git"])
@pytest.mark.skipif(not shutil.which("git"), reason="needs git")
def test_a_file_of_git_s_own_does_not_spoil_the_patch(tmp_path, path):
    shop = Workshop(tmp_path / "home")
    with shop.turn():
        shop.write(path, "x\n")
        shop.write(".gitignore", "y\n")
    result = run("files", shop.save(), "--patch")
    (tmp_path / "tree").mkdir()
    subprocess.run(GIT_APPLY, input=result.stdout_bytes, cwd=tmp_path / "tree", check=True)
    assert (found(tmp_path / "tree"), f"left out {path}" in result.stderr) == ({".gitignore": b"y\n"}, True)


def test_an_edit_of_the_user_s_between_turns_is_never_taken_back_unsaid(tmp_path):
    shop = Workshop(tmp_path, {"mine.py": "a\n", "theirs.py": "a\n"})
    for old, new in ("ab", "bc"):
        with shop.turn():
            for path in shop.files:
                shop.edit(path, old, new)
        shop.change({"mine.py": f"{new}\nmy line\n"})
    shop.main.undo(2)
    for scope in (["--undo", "b1"], ["--turn", "0..1"]):
        result = run("files", shop.save(), *scope, "--patch", "--reverse")
        assert ("theirs.py" in result.stdout, "mine.py" in result.stdout) == (True, False)
        assert "left out mine.py: its patch removes lines" in result.stderr
    forced = run("files", shop.save(), "--turn", "0..1", "--patch", "--reverse", "--force")
    assert ("-my line" in forced.stdout, "theirs.py" in forced.stderr) == (True, False)
    assert "mine.py: its patch removes lines" in forced.stderr
    assert not run("files", shop.save(), "--turn", "1", "--patch", "--reverse").stderr


@pytest.mark.parametrize("is_repeated_by_a_write", [False, True])
def test_a_reversed_patch_spares_a_line_typed_during_the_turn(tmp_path, is_repeated_by_a_write):
    shop = Workshop(tmp_path, {"a.py": "a\nb\n"})
    with shop.turn():
        shop.edit("a.py", "a", "A")
        shop.change({"a.py": "A\nb\nmine\n"})
        if is_repeated_by_a_write:
            shop.read("a.py")
            shop.write("a.py", "A\nB\nmine\n")
    result = run("files", shop.save(), "--patch", "--reverse")
    assert (result.stdout, "left out a.py" in result.stderr) == ("", True)


@pytest.mark.parametrize(
    ("before", "after", "words"),
    [
        ("a\r\nb\r\nc\r\n", "a\nB\nc\n", "from CRLF to LF"),
        ("a\nb\nc\n", "a\r\nB\r\nc\n", "from LF to mixed"),
        ("\ufeffa\nb\nc\n", "a\nB\nc\n", "The BOM is removed"),
    ],
)
def test_a_change_of_line_ends_or_of_the_bom_is_said_in_words(tmp_path, before, after, words):
    shop = Workshop(tmp_path, {"a.py": before})
    with shop.turn():
        shop.write("a.py", after)
    said = run("files", shop.save(), "--diff").stdout
    assert words in said
    assert [line for line in said.splitlines() if line[:1] in ("+", "-")] == ["-b", "+B"]


@pytest.mark.parametrize("damage", [Path.unlink, lambda journal: journal.write_bytes(b"\0" * 99)])
def test_a_subagent_without_a_journal_is_named_and_nobody_else_is_blamed(tmp_path, damage):
    shop = Workshop(tmp_path, {"a.py": "a\nb\n", "b.py": "b\n"})
    with shop.turn():
        shop.edit("a.py", "a", "A")
        child, agent = shop.subagent()
        for path in ("a.py", "b.py"):
            shop.edit(path, "b", "B", agent)
        agent.end_turn()
        shop.main.end_subagent(child, "Done")
    session = shop.save()
    damage(session / "agents" / "agent-0" / "wire.jsonl")
    said = run("files", session).stdout
    assert "the journal of agent-0 is missing or unreadable, so those edits (b.py) are not listed" in said
    assert "shell" not in said
    assert run_json("files", session)["missing_agents"] == ["agent-0"]
    assert [each["by"] for each in run_json("files", session, "a.py")["lines"]] == ["call", "unknown"]


def test_a_missing_subagent_s_lines_are_not_blamed_on_the_user_in_a_later_turn(tmp_path):
    shop = Workshop(tmp_path, {"a.py": "a\nb\nc\n"})
    with shop.turn():
        shop.edit("a.py", "a", "A")
    with shop.turn():
        child, agent = shop.subagent()
        shop.edit("a.py", "b", "B", agent)
        agent.end_turn()
        shop.main.end_subagent(child, "Done")
    with shop.turn():
        shop.edit("a.py", "c", "C")
    session = shop.save()
    main = open_session(session).present("main")
    assert changes_in(main, [(0, main.view.at)]).missing_agents == []  # it is only not loaded
    shutil.rmtree(session / "agents" / "agent-0")
    assert [each["by"] for each in run_json("files", session, "a.py")["lines"]] == ["call", "unknown", "call"]


def test_a_version_that_is_not_utf8_is_written_exactly(tmp_path):
    original, target = "说明\r\n".encode("gbk"), tmp_path / "back.txt"
    shop = Workshop(tmp_path / "home", {"a.txt": original})
    with shop.turn():
        shop.read("other.txt")
        shop.write("a.txt", "ruined\n")
    with shop.turn():
        shop.shell()
    assert run_json("files", shop.save(), "a.txt", "--at", "t0.1", "-o", target)["exact"]
    assert target.read_bytes() == original
    assert run("files", shop.save(), "a.txt", "--at", "t0.1", "-o", "-").stdout_bytes == original
    assert "exists; give --force" in str(run("files", shop.save(), "a.txt", "-o", target).exception)
    assert target.read_bytes() == original
    assert "not exact" in run("files", shop.save(), "a.txt", "-o", target, "--force").stdout
    assert target.read_bytes() == b"ruined\n"
    journal = shop.save() / "agents" / "main" / "wire.jsonl"
    assert "part of the session" in str(run("files", shop.save(), "a.txt", "-fo", journal).exception)


def test_a_guess_joins_the_patch_only_when_asked(tmp_path):
    shop = Workshop(tmp_path, START, generation=2)
    with shop.turn():
        shop.read("a.py")
        shop.edit("a.py", "two", "2")
    result = run("files", shop.save(), "--patch")
    assert (result.exit_code, result.stdout, "--guess" in result.stderr) == (0, "", True)
    assert run("files", shop.save(), "--patch", "--guess").stdout.endswith(" one\n-two\n+2\n")


def test_one_file_with_blame(shop):
    assert run("files", shop.save(), "a.py", "--at", "t1").stdout.splitlines() == [
        "✓ exact at the end of t1",
        "↶t1 agent-0 1 │ 1",
        "t0          2 │ 2",
    ]
    later = run_json("files", shop.save(), "win dows.txt")
    assert (later["exact"], later["as_of"], later["content"]) == (False, "the end of t0", "\ufeffa\r\nb\r\nc")


def test_diffs_name_their_prompts_and_the_list_says_what_it_leaves_out(shop):
    assert (
        "@@ -1,2 +1,2 @@ t0: First\n@@ t1 agent-0 (undone): Second"
        in run("files", shop.save(), "a.py", "--diff").stdout
    )
    assert "Write and Edit only; 1 shell or MCP call" in run("files", shop.save()).stdout


def test_a_session_with_no_turn_has_no_files(tmp_path):
    assert run_json("files", Workshop(tmp_path).save())["files"] == []


@pytest.mark.parametrize(
    ("options", "message"),
    [
        (["--turn", "7"], "no turn 7"),
        (["--turn", "x"], "neither a turn"),
        (["--turn", "1..0"], "backwards"),
        (["--undo", "main"], "no undo opened"),
        (["nothing.py"], "names 'nothing.py'"),
        (["--reverse"], "go with --patch"),
        (["--undone", "--turn", "1"], "choose one"),
    ],
)
def test_a_wrong_call_says_why(shop, options, message):
    result = run_process("files", shop.save(), *options)
    assert (result.returncode, message in result.stderr) == (2, True)


def test_check_warns_of_an_edit_that_lost_a_race(tmp_path):
    shop = Workshop(tmp_path, START)
    with shop.turn():
        calls = shop.race("a.py", [("one", "1"), ("two", "2")], winner=1)
    (problem,) = run_json("check", shop.save())
    assert (problem["code"], problem["severity"], problem["agent_id"]) == ("lost_edit", "warning", "agent-0")
    assert (problem["line"], "agent-1 wrote to the file" in problem["message"]) == (calls[0].line + 1, True)


def test_branches_count_a_subagent_s_edits_once_and_not_what_was_put_back(shop):
    with shop.turn():
        shop.edit("a.py", "1", "I")
        shop.edit("./a.py", "I", "i")
        shop.write("probe.py", "x\n")
        shop.shell({"probe.py": None})
    shop.main.undo()
    assert [each["files"] for each in run_json("branches", shop.save())["branches"]] == [
        ["a.py"],
        ["a.py"],
        [],
    ]


def test_a_diff_of_undone_turns_says_when_it_includes_a_turn_that_stands(tmp_path):
    shop = Workshop(tmp_path, {"a.py": "one\ntwo\nthree\n"})
    for word in ("one", "two", "three"):
        with shop.turn():
            shop.edit("a.py", word, word.upper())
        if word != "two":
            shop.main.undo()
    diff = run("files", shop.save(), "--undone", "--diff").stdout
    assert "also includes the changes made meanwhile by t1" in diff


def test_a_piped_list_has_one_line_for_each_file(home):
    shop = Workshop(home)
    with shop.turn():
        shop.write("a.py", "a\n")
        shop.write("b.py", "b\n")
    assert [line[:6] for line in run("files", shop.save()).stdout.splitlines()[:-1]] == ["A a.py", "A b.py"]


def test_a_file_that_cannot_be_shown_says_how_to_get_it(home):
    shop = Workshop(home, {"a.txt": "说明".encode("gbk")})
    with shop.turn():
        shop.write("a.txt", "ruined")
    assert "`files -o` saves it" in run("files", shop.save(), "a.txt", "--at", 1).stdout
