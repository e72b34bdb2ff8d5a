"""`kimi-vis revert`: what it takes back."""

import pytest

from tests.project import ProjectOnDisk
from tests.support import run, run_json

pytestmark = pytest.mark.usefixtures("state_folder")
TEXT = "".join(f"v{number} = {number}\n" for number in range(20))


@pytest.fixture
def shop(tmp_path):
    return ProjectOnDisk(tmp_path, {"a.py": TEXT})


def test_it_previews_then_writes_and_says_how_to_undo_that(shop, state_folder):
    with shop.turn():
        shop.edit("a.py", "v2 = 2", "v2 = good")
        bad = shop.edit("a.py", "v9 = 9", "v9 = bad")
    shop.lay_out({"a.py": shop.files["a.py"] + b"mine\n"})
    preview = shop.revert("--call", bad.id)
    assert (preview.exit_code, "-v9 = bad\n+v9 = 9\n" in preview.stdout) == (0, True)
    assert (shop.on_disk(), state_folder.exists()) == (shop.files, False)
    undo = shop.revert("--call", bad.id, "--write").stdout.splitlines()[-2].split("kimi-vis ")[1].split()
    assert shop.on_disk() == {"a.py": (TEXT.replace("v2 = 2", "v2 = good") + "mine\n").encode()}
    assert shop.outcomes("--call", bad.id) == {"a.py": "unchanged"}
    assert (shop.report["written"], shop.report["backup"]) == (False, None)
    (shop.root / "a.py").write_bytes(b"later\n" + shop.on_disk()["a.py"])
    assert run(*undo).exit_code == 0
    assert shop.on_disk() == {"a.py": b"later\n" + shop.files["a.py"]}


def test_a_conflict_shows_both_sides_and_spares_only_its_file(shop):
    with shop.turn():
        shop.edit("a.py", "v2 = 2", "v2 = agent")
        shop.edit("a.py", "v9 = 9", "v9 = agent")
        shop.write("new.py", "new\n")
    shop.lay_out({"a.py": shop.files["a.py"].replace(b"v9 = agent", b"v9 = mine")})
    result = shop.revert("--turn", 0, "--write")
    assert all(each in result.stdout for each in ("a.py, line 10", "v9 = 9", "v9 = agent", "v9 = mine"))
    assert (result.exit_code, shop.on_disk()) == (1, {"a.py": shop.files["a.py"]})


def test_a_created_file_goes_only_if_it_holds_nothing_else(shop):
    with shop.turn():
        for path in ("own.py", "shared.py"):
            shop.write(path, "first\n")
            shop.shell()
            shop.write(path, "second\n")
            shop.edit(path, "second", "third")
    shop.lay_out({"shared.py": "third\nmine\n"})
    assert shop.outcomes("--turn", 0) == {"own.py": "reverted", "shared.py": "conflict"}
    assert sorted(shop.on_disk()) == ["a.py", "shared.py"]
    assert shop.outcomes("--turn", 0, "own.py") == {"own.py": "unchanged"}


def test_undone_turns_go_with_their_subagents_and_those_that_stand_stay(shop):
    with shop.turn():
        child, agent = shop.subagent()
        helped = shop.edit("a.py", "v1 = 1\n", "v1 = helper\n", agent)
        agent.end_turn()
        shop.main.end_subagent(child, "Done")
    shop.main.undo()
    with shop.turn():
        shop.edit("a.py", "v2 = 2", "v2 = stands")
    with shop.turn():
        shop.edit("a.py", "v1 = helper", "v1 = again")
    shop.main.undo()
    shop.lay_out()
    assert shop.outcomes("--call", helped.id) == {"a.py": "conflict"}
    assert shop.outcomes("--undone") == {"a.py": "reverted"}
    assert shop.on_disk()["a.py"].decode() == TEXT.replace("v2 = 2", "v2 = stands")
    (shop.root / "a.py").write_bytes(shop.on_disk()["a.py"] + b"mine\n")
    assert shop.outcomes("--undone") == {"a.py": "unchanged"}
    shop.lay_out()
    for options in (["--undo", "b2"], ["--call", child.call.id]):
        assert shop.outcomes(*options) == {"a.py": "reverted"}
    assert shop.on_disk()["a.py"].decode() == TEXT.replace("v2 = 2", "v2 = stands")


def edit_with_id(shop, call_id, old, new):
    shop.main.step()
    call = shop.main.call("Edit", {"path": "a.py", "old_string": old, "new_string": new}, call_id)
    shop.main.result(call, "Replaced 1 occurrence")
    shop.main.end_step()
    return call


def test_a_repeated_call_id_must_be_told_apart(shop):
    with shop.turn():
        first, _ = (edit_with_id(shop, "Edit:0", f"v{n} = {n}", f"v{n} = x") for n in (3, 9))
    shop.lay_out()
    assert f"--agent main --line {first.line}" in str(shop.revert("--call", "Edit:0", "--write").exception)
    assert shop.on_disk() == shop.files
    shop.outcomes("--call", "Edit:0", "--line", first.line)
    assert shop.on_disk()["a.py"].decode() == TEXT.replace("v9 = 9", "v9 = x")


def test_the_edit_of_another_coding_agent_gives_no_diff_and_no_revert(tmp_path):
    shop = ProjectOnDisk(tmp_path, generation=2)
    with shop.turn():
        shop.write("a.py", TEXT)
        edit_with_id(shop, "acp_0_x", "v3 = 3", "v3 = x")
    shop.lay_out()
    assert shop.outcomes("--call", "acp_0_x") == {"a.py": "unknown"}
    assert not run_json("files", shop.save(), "a.py", "--at", "t0")["exact"]


@pytest.mark.parametrize("has_read", [False, True])
def test_a_write_over_content_that_is_not_settled_is_unknown(tmp_path, has_read):
    shop = ProjectOnDisk(tmp_path, {"a.py": "a\r\nb\r\n"}, generation=2)
    with shop.turn():
        if has_read:
            shop.read("a.py")
            shop.edit("a.py", "a", "A")
        shop.write("a.py", "c\n")
    shop.lay_out()
    assert (shop.outcomes("--turn", 0), shop.on_disk()) == ({"a.py": "unknown"}, shop.files)


@pytest.mark.parametrize(
    ("reads", "mine", "outcome"),
    [(True, "v3 = x", "reverted"), (True, "v3 = mine", "conflict"), (False, "v3 = mine", "unknown")],
)
def test_the_same_text_elsewhere_is_not_taken_for_an_edit(tmp_path, reads, mine, outcome):
    shop = ProjectOnDisk(tmp_path, {"a.py": TEXT + "v3 = x\n"}, generation=1)
    with shop.turn():
        if reads:
            shop.read("a.py", count=8)
        shop.edit("a.py", "v3 = 3", "v3 = x")
    shop.lay_out({"a.py": TEXT.replace("v3 = 3", mine) + "v3 = x\n"})
    assert shop.outcomes("--turn", 0) == {"a.py": outcome}
    assert shop.on_disk()["a.py"] == (
        (TEXT + "v3 = x\n").encode() if outcome == "reverted" else shop.files["a.py"]
    )


def test_an_append_to_a_last_line_whose_end_a_read_hid(tmp_path):
    shop = ProjectOnDisk(tmp_path, {"v": "stable\nrelease 1"}, generation=2)
    with shop.turn():
        shop.read("v")
        shop.edit("v", "1", "2")
        shop.write("v", "-beta\nsigned", append=True)
    shop.lay_out()
    assert (shop.outcomes("--turn", 0), shop.on_disk()) == ({"v": "reverted"}, {"v": b"stable\nrelease 1"})


@pytest.mark.parametrize(("paths", "count"), [([], 3), (["./a.py"], 1), (["a.py", "sub"], 2)])
def test_paths_narrow_it_also_for_the_newest_session(shop, monkeypatch, paths, count):
    with shop.turn():
        for path in ("a.py", "b.py", "sub/c.py"):
            shop.write(path, "x\n")
    shop.lay_out()
    shop.save()
    monkeypatch.chdir(shop.root)
    assert len(run_json("revert", "-c", *paths, "--turn", 0, "--home", shop.home)["files"]) == count


@pytest.mark.parametrize(("path", "wanted"), [(".", "sub/a.py"), ("a.py", "sub/a.py"), ("../a.py", "a.py")])
def test_in_a_subfolder_paths_start_there(shop, monkeypatch, path, wanted):
    with shop.turn():
        shop.write("a.py", "x\n")
        shop.write("sub/a.py", "x\n")
    shop.lay_out()
    monkeypatch.chdir(shop.root / "sub")
    assert shop.outcomes("--turn", 0, path) == {wanted: "reverted"}


def test_the_file_on_disk_stands_in_for_a_backup_that_is_gone(tmp_path):
    shop = ProjectOnDisk(tmp_path, {"a.py": TEXT}, backups=False)
    with shop.turn():
        shop.edit("a.py", " = ", " := ", times=20)
    shop.lay_out()
    assert (shop.outcomes("--turn", 0), shop.on_disk()) == ({"a.py": "reverted"}, {"a.py": TEXT.encode()})


def test_a_file_that_was_not_utf8_comes_back_while_it_is_as_the_agent_left_it(tmp_path):
    original = "说明\r\n".encode("gbk")
    shop = ProjectOnDisk(tmp_path, {"a.txt": original, "b.txt": original})
    with shop.turn():
        for path in ("a.txt", "b.txt"):
            shop.write(path, "ruined\n")
        shop.change({"b.txt": "ruined\nmine\n"})
    shop.lay_out()
    assert shop.outcomes("--turn", 0) == {"a.txt": "reverted", "b.txt": "conflict"}
    assert shop.on_disk() == {"a.txt": original, "b.txt": b"ruined\nmine\n"}


def test_a_write_that_a_kill_cut_short_is_taken_back_if_it_ran(shop):
    shop.main.prompt("Go on")
    shop.main.step()
    shop.main.call("Write", {"path": "a.py", "content": "new\n"})
    shop.lay_out()
    assert shop.outcomes("--turn", 0) == {"a.py": "unchanged"}
    shop.lay_out({"a.py": "new\n"})
    assert (shop.outcomes("--turn", 0), shop.on_disk()) == ({"a.py": "reverted"}, {"a.py": TEXT.encode()})


def test_it_warns_of_a_shell_command_that_removed_a_file(shop):
    with shop.turn():
        call = shop.write("new.py", TEXT)
        shop.main.tool("Bash", {"command": "rm a.py"}, "")
    shop.lay_out({"a.py": None})
    for options in (["--turn", 0], ["--call", call.id]):
        assert "does not bring those back: `rm a.py` (t0)" in shop.revert(*options).stderr


def test_the_files_of_a_subagent_without_a_journal_are_unknown(shop):
    with shop.turn():
        child, agent = shop.subagent()
        shop.edit("a.py", "v2 = 2", "v2 = x", agent)
        agent.end_turn()
        shop.main.end_subagent(child, "Done")
    shop.lay_out()
    (shop.save() / "agents/agent-0/wire.jsonl").unlink()
    report = run_json("revert", shop.built.directory, "--home", shop.home, "--turn", 0)
    assert [(each["path"], each["outcome"]) for each in report["files"]] == [("a.py", "unknown")]


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ([], "choose one of"),
        (["--turn", "0", "--line", "3"], "go with --call"),
        (["--call", "none"], "no call has the id"),
        (["--turn", "0", "b.py"], "no chosen Write or Edit names 'b.py'"),
        (["--turn", "0", ""], "a PATH is empty"),
        (["--restore", "x"], "takes no SESSION"),
    ],
)
def test_a_wrong_call_says_why(shop, options, message):
    with shop.turn():
        shop.edit("a.py", "v2 = 2", "v2 = x")
    result = shop.revert(*options)
    assert message in result.stderr + str(result.exception)


def test_a_running_turn_is_a_caution(shop):
    with shop.turn():
        shop.edit("a.py", "v2 = 2", "v2 = agent")
    shop.lay_out()
    shop.built.presence(started_at=10**13)
    assert "still running" not in shop.revert("--turn", 0).stderr
    shop.main.prompt("More")
    assert "A turn is still running" in shop.revert("--turn", 0).stderr


def test_the_masks_of_an_export_never_go_into_a_file(tmp_path):
    key = "sk-ant-api03-" + "Zx8Qw3Lm9Rt5Vb2Nc7Hy" * 2
    shop = ProjectOnDisk(tmp_path, {"a.py": f'KEY = "{key}"\n', "b.py": "b = 1\n"})
    with shop.turn():
        for path, old in (("a.py", f'"{key}"'), ("b.py", "1")):
            shop.read(path)
            shop.edit(path, old, "env()")
    shop.lay_out()
    export, options = tmp_path / "masked.zip", ["--home", shop.home, "--cwd", shop.root]
    run("export", shop.save(), "-o", export)
    for source in (export, run_json("fork", export, *options)["id"]):
        files = run_json("revert", source, "--turn", 0, *options)["files"]
        assert [each["outcome"] for each in files] == ["unknown", "reverted"]
        assert "only the mask" in files[0]["reason"]
    assert "masked export" in run("files", export, "a.py", "--at", "t0.1", "-o", tmp_path / "old").stdout
