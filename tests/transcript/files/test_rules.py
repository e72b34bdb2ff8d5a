"""Each rule of what a session proves about a file."""

import pytest

from tests.support import open_session
from tests.workshop import Workshop
from transcript.files.changes import call_counts
from transcript.files.events import FileCall
from transcript.files.lost import lost_writes
from transcript.files.names import Names
from transcript.history.nodes import calls_of
from vis.session.file_history import changes_in

TEXT = "one\ntwo\nthree\n"


@pytest.fixture
def shop(tmp_path):
    return Workshop(tmp_path, {"a.py": TEXT})


def at(shop, line, path="a.py"):
    history = shop.history()
    return history.content(path, history.moment("main", line))


def authors(content):
    return [each.call.id if isinstance(each, FileCall) else each for each in content.authors]


def lost(shop):
    history = shop.history()
    periods = map(history.period, range(history.roster.turn_count))
    return [(each.use.call.id, each.rivals) for period in periods for each in lost_writes(history, period)]


@pytest.mark.parametrize("start", ["one\r\ntwo\r\n", "\ufeffone\ntwo", "one\r\ntwo\n", "\ufeffone\r\ntwo"])
@pytest.mark.parametrize("generation", [3, 4])
def test_a_whole_read_and_a_hash_give_the_bytes_without_a_backup(tmp_path, start, generation):
    shop = Workshop(tmp_path, {"a.py": start}, generation=generation, backups=False)
    with shop.turn():
        shop.read("a.py")
    with shop.turn():
        shop.edit("a.py", "two", "2")
    change = shop.changes()["a.py"]
    assert (change.exact, change.before.data, change.after.data) == (True, start.encode(), shop.files["a.py"])


def test_a_later_read_gives_earlier_bytes_and_pages_add_up(tmp_path):
    shop = Workshop(tmp_path, {"a.py": TEXT}, backups=False)
    with shop.turn():
        shop.edit("a.py", "two", "2")
    change = shop.changes()["a.py"]
    assert (change.status, change.doubt, change.counts) == ("modified", "no_bytes", (1, 1, False))
    for _ in range(9):
        shop.main.turn("Something else")
    with shop.turn():
        shop.read("a.py", count=2)
        shop.read("a.py", first=3)
    assert shop.changes()["a.py"].before.data == TEXT.encode()


def test_an_altered_backup_is_not_used(shop):
    with shop.turn():
        shop.edit("a.py", "two", "2")
    for backup in shop.save().glob("agents/main/file-history/*"):
        backup.write_bytes(backup.read_bytes().upper())
    assert shop.changes()["a.py"].doubt == "no_bytes"


def test_equal_hashes_do_not_prove_the_middle(shop):
    with shop.turn():
        shop.edit("a.py", "two", "2")
        edited = shop.main.line
        shop.shell({"a.py": TEXT})
        stashed = shop.main.line
        shop.shell({"a.py": "one\n2\nthree\n"})
        popped = shop.main.line
    assert [at(shop, line).state.doubt for line in (edited, stashed, popped)] == ["", "unwatched", ""]


def test_a_hook_that_leaves_no_record_spoils_the_inside_of_its_turn(shop):
    with shop.turn():
        first = shop.edit("a.py", "one", "1")
        shop.edit("a.py", "two", "2")
        inside = shop.main.line
        shop.change({"a.py": "1\n 2\nthree\nfour\n"})
    assert at(shop, inside).state.doubt == "changed_outside"
    end = at(shop, shop.main.line)
    assert (end.state.exact, authors(end)) == (True, [first.id, "unknown", "before", "outside"])
    assert lost(shop) == []


def test_a_background_command_leaves_only_the_hashes_exact(shop):
    with shop.turn():
        shop.main.start_task("watch")
    with shop.turn():
        shop.edit("a.py", "two", "2")
        inside = shop.main.line
    assert at(shop, inside).state.doubt == "unwatched"
    assert shop.changes()["a.py"].exact


def test_a_killed_turn_is_exact_until_a_call_has_no_result(shop):
    shop.main.prompt("Go")
    shop.edit("a.py", "two", "2")
    assert shop.changes()["a.py"].exact
    shop.main.call("Bash", {"command": "make"})
    assert shop.changes()["a.py"].doubt == "unwatched"


def test_older_releases_prove_an_overwrite_and_guess_the_rest(tmp_path):
    shop = Workshop(tmp_path, {"a.py": TEXT}, generation=2)
    with shop.turn():
        shop.read("a.py")
        shop.edit("a.py", "two", "2")
        shop.write("new.py", "new\n")
    edited, written = shop.changes().values()
    assert (edited.status, edited.doubt, edited.guess[1].data) == ("unknown", "no_hash", b"one\n2\nthree\n")
    assert (written.status, written.after.exact, written.before.exact) == ("unknown", True, False)


def test_a_read_that_disagrees_takes_the_proof_back(tmp_path):
    shop = Workshop(tmp_path, generation=2)
    with shop.turn():
        shop.write("a.py", "x=1\n")
        written = shop.main.line
        shop.change({"a.py": "x = 1\n"})
        shop.read("a.py")
    assert at(shop, written).state.doubt == "changed_outside"
    assert at(shop, shop.main.line).state.data == b"x = 1\n"


def test_a_hook_s_rewrite_is_what_is_replayed(shop):
    with shop.turn():
        args = {"path": "a.py", "content": "asked\n"}
        display = {"kind": "file_io", "path": "/home/sam/tidepool/a.py", "content": "ran\n"}
        shop.main.result(shop.main.call("Write", args, display=display), "Wrote 4 bytes")
        shop.change({"a.py": "ran\n"})
        inside = shop.main.line
    assert at(shop, inside).state[:2] == ("", b"ran\n")


def test_a_subagent_that_edits_while_main_is_idle_belongs_to_the_turn_that_started_it(shop):
    with shop.turn():
        _, agent = shop.subagent(background=True)
    shop.main.turn("Meanwhile")
    shop.edit("a.py", "two", "2", agent)
    history, change = shop.history(), shop.changes()["a.py"]
    assert history.main_period(change.first.journal, change.first.call.line).index == 0
    assert (change.status, change.doubt) == ("unknown", "unwatched")


def test_rejected_calls_and_plan_drafts_are_no_changes(shop):
    with shop.turn():
        shop.main.enter_plan("plan")
        shop.write(shop.main.plan_path, "# Plan\n")
        shop.main.working_tree.turn_id = None
        shop.main.resolve(shop.main.ask_approval("Write", {"path": "b.py", "content": ""}), "rejected")
    assert shop.changes() == {}


def test_binary_and_oversized_files_are_labelled(tmp_path):
    shop = Workshop(tmp_path, {"logo.png": b"\x89PNG\xff"})
    with shop.turn():
        shop.write("logo.png", "text\n")
        entry = {"key": None, "version": 1, "oversize": True, "size": 5 << 20}
        shop.main.add("file_history.tracked", turnId=0, path="big.log", entry=entry)
        shop.main.working_tree, tree = None, shop.main.working_tree
        shop.write("big.log", "more\n", append=True)
        shop.main.working_tree = tree
    found = {path: (each.status, each.doubt) for path, each in shop.changes().items()}
    assert found == {"big.log": ("unknown", "oversize"), "logo.png": ("modified", "binary")}


def test_a_call_counts_what_it_did_to_the_file(tmp_path):
    shop = Workshop(tmp_path, {"a.py": "x = old + old\n" * 12 + "end\n"})
    with shop.turn():
        shop.edit("a.py", "old", "new", times=24)
        shop.write("a.py", "start\nend\n")
    history = shop.history()
    counts = [call_counts(history, history.roster.main, call) for call in calls_of(history.roster.turns)]
    assert counts == [(12, 12, True), (1, 12, True)]


@pytest.mark.parametrize("backups", [True, False])
def test_of_edits_that_raced_those_that_are_gone_are_lost(tmp_path, backups):
    shop = Workshop(tmp_path, {"a.py": TEXT}, backups=backups)
    with shop.turn():
        shop.read("a.py")
        calls = shop.race("a.py", [("one", "1"), ("two", "2"), ("three", "three\nfour")], winner=1)
    assert lost(shop) == [(calls[0].id, ["agent-1", "agent-2"]), (calls[2].id, ["agent-0", "agent-1"])]
    assert shop.changes()["a.py"].after.data == b"one\n2\nthree\n"


def test_an_edit_that_something_put_back_is_lost_but_one_taken_back_or_deleted_is_not(shop):
    with shop.turn():
        shop.edit("a.py", "two", "2")
        shop.edit("a.py", "2", "two")
        shop.write("scratch.py", "x\n")
        shop.shell({"scratch.py": None})
    with shop.turn():
        call = shop.edit("a.py", "two", "2")
        shop.change({"a.py": TEXT})
    assert lost(shop) == [(call.id, [])]


@pytest.mark.parametrize("backups", [True, False])
def test_a_changed_file_that_the_checkpoint_leaves_out_is_unknown(tmp_path, backups):
    shop = Workshop(tmp_path, {"a.py": TEXT, "b.py": TEXT, "c.py": TEXT}, backups=backups)
    with shop.turn():
        shop.edit("b.py", "two", "2")
        shop.shell({"b.py": TEXT})
    with shop.turn():
        shop.edit("c.py", "two", "2")
        shop.edit("c.py", "2", "two")
        shop.edit("a.py", "two", "2")
        shop.change({"a.py": TEXT})  # the journal is the same if the file was being saved
    changes = shop.changes()
    assert [each.status for each in changes.values()] == ["unknown", "unchanged", "unchanged"]
    assert (changes["a.py"].after.doubt, changes["a.py"].counts) == ("changed_outside", (1, 1, False))
    history = shop.history()
    assert [each.is_certain for each in lost_writes(history, history.period(1))] == [False]


@pytest.mark.parametrize(
    ("root", "spellings", "name"),
    [
        ("/p", ["a/b.py", "./a/b.py", "/p/a/../a/b.py"], "a/b.py"),
        ("/p", ["../pp/x", "/pp/x"], "/pp/x"),
        ("C:\\P", ["Src\\A.py", "c:/p/src/a.py"], "Src/A.py"),
        ("//nas/share/p", ["a\\b.py", "\\\\NAS\\share\\p\\a\\B.py"], "a/b.py"),
        ("/private/tmp/p", ["/tmp/p/Caf\u00e9.py", "cafe\u0301.py"], "Caf\u00e9.py"),
    ],
)
def test_a_file_has_one_name(root, spellings, name):
    assert {*map(Names(root).of_path, spellings)} == {name}


def test_a_subagent_whose_journal_is_missing_may_have_written_anything(tmp_path):
    shop = Workshop(tmp_path, generation=2)
    with shop.turn():
        shop.write("a.py", TEXT)
        child, agent = shop.subagent()
        shop.edit("a.py", "two", "2", agent)
        agent.end_turn()
        shop.main.end_subagent(child, "Done")
    (shop.save() / "agents/agent-0/wire.jsonl").unlink()
    session = open_session(shop.built.directory)
    session.load_all()
    scene = session.present("main")
    changes = changes_in(scene, [(0, scene.view.at)])
    assert (changes.files[0].after.doubt, changes.shell_calls) == ("unwatched", 1)


@pytest.mark.parametrize(
    ("refusal", "doubt"), [("has been modified on disk", "changed_outside"), ("is busy", "")]
)
def test_an_edit_refused_as_modified_on_disk_shows_a_change_from_outside(tmp_path, refusal, doubt):
    shop = Workshop(tmp_path, generation=2)
    with shop.turn():
        shop.write("a.py", TEXT)
        edit = {"path": "a.py", "old_string": "one", "new_string": "1"}
        shop.main.tool("Edit", edit, f'"a.py" {refusal} since it was last read.', error=True)
    assert shop.changes()["a.py"].after.doubt == doubt
