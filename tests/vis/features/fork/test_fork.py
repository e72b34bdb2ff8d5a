import errno
import json
import os
import random
import shlex
import shutil
import signal
import stat
import subprocess
import sys
import tracemalloc

import pytest

from tests.stories import random_journal
from tests.support import PATIENCE, open_session, run, run_json, run_process, symlink, turns_of
from tests.workshop import Workshop
from vis.demo.builder.session import SessionBuilder
from vis.disk.errors import SessionError
from vis.disk.home import bucket_name
from vis.features.fork.plan import ForkPlan
from vis.features.fork.write import write_fork

posix_only = pytest.mark.skipif(os.name == "nt", reason="needs POSIX modes, links or signals")


@pytest.fixture
def work(tmp_path):
    (tmp_path / "work").mkdir()
    return tmp_path / "work"


@pytest.fixture
def source(home, work):
    return SessionBuilder(home, title="The source", cwd=str(work))


def fork(built, *options, home=None):
    made = run_json("fork", built.save(), "--home", home or built.directory.parents[2], *options)
    return type(built.directory)(made["path"])


def records(directory, agent="main"):
    return [*map(json.loads, (directory / "agents" / agent / "wire.jsonl").read_bytes().splitlines())]


def closing(directory, agent="main"):
    written = records(directory, agent)
    return written[max(i for i, each in enumerate(written) if each["type"] == "forked") + 1 :]


def prompts(directory):
    return [turn["prompt"] for turn in turns_of(run_json("show", directory))]


def contents(folder):
    return {
        path.relative_to(folder).as_posix(): path.read_bytes() for path in folder.rglob("*") if path.is_file()
    }


def plan_of(built):
    session = open_session(built.save())
    return ForkPlan(session, session.present("main"), built.directory.parents[2])


@pytest.mark.parametrize("seed", range(20))
def test_its_context_equals_the_sources_at_that_point(source, tmp_path, seed):
    rng, journal = random.Random(seed), random_journal(seed)
    source.journals["main"] = journal
    directory = source.save()
    branches = [each["name"] for each in run_json("branches", directory)["branches"]]
    steps = [step["stepId"] for turn in turns_of(run_json("show", directory)) for step in turn["steps"]]
    points = [
        ("--branch", rng.choice(branches)),
        *(("--at", step) for step in rng.sample(steps, bool(steps))),
    ]
    points += [("--at", rng.randint(1, journal.line)) for _ in range(2)]
    for point in points:
        forked = fork(source, *point, *rng.choice([(), ("--cwd", tmp_path)]))
        wanted, got = run_json("context", directory, *point), run_json("context", forked)
        if any("restart" in doubt for doubt in wanted["approximate"]):
            continue  # the source's context depends on whether it was read again, as a fork always is
        assert (got["system_prompt"], got["tools"]) == (wanted["system_prompt"], wanted["tools"]), point
        kept, added = got["messages"][: len(wanted["messages"])], got["messages"][len(wanted["messages"]) :]
        assert kept == wanted["messages"], point
        assert all(each["role"] == "tool" and each["isError"] for each in added), point


def test_it_gives_back_an_undone_branch_and_leaves_the_source_alone(source, home, work):
    source.main.turn("keep")
    source.main.turn("lost")
    undo = source.main.line
    source.main.undo()
    source.main.turn("instead")
    before = contents(source.save())
    made = run_json("fork", source.session_id, "--branch", "main", "--home", home)
    forked = source.directory.with_name(made["id"])
    assert made["path"] == str(forked)
    assert made["resume"].endswith(f"kimi --session {made['id']}")
    assert prompts(forked) == ["keep", "lost"]
    assert records(forked)[:-1] == source.main.records[:undo]
    assert contents(source.directory) == before
    state = json.loads((forked / "state.json").read_text("utf-8"))
    assert (state["title"], state["forkedFrom"]) == ("Fork (main): The source", source.session_id)
    assert (state["cwd"], state["lastPrompt"]) == (str(work), "lost")
    assert state["agents"]["main"]["homedir"] == str(forked / "agents" / "main")
    assert json.loads((home / "session_index.jsonl").read_text("utf-8"))["sessionId"] == made["id"]


def test_a_turn_that_is_cut_ends_when_it_was_cut(source):
    source.main.turn("go", tools=[("Bash", {"command": "ls"}, "a")])
    ended, forked = records(fork(source, "--at", "t0.2"))[-2:]
    assert (ended["type"], ended["turnId"], ended["reason"]) == ("turn.ended", 0, "cancelled")
    assert ended["time"] <= source.main.now < forked["time"]


def test_no_job_or_task_fires_twice(source):
    main = source.main
    main.prompt("start things")
    running, untold, told = (main.start_task("make", name) for name in ("running", "untold", "told"))
    for job in ("kept", "deleted"):
        main.add("cron.add", task={"id": job, "cron": "* * * * *", "prompt": "tick"})
    main.add("cron.delete", ids=["deleted"])
    main.end_turn()
    main.end_task(told)
    main.notify(told)
    main.end_task(untold)
    for name in ("cron/old.json", f"tasks/{running.id}.json"):
        source.file(f"agents/main/{name}", "{}")
    forked = fork(source)
    cron, *tasks = closing(forked)
    assert (cron["type"], cron["ids"]) == ("cron.delete", ["kept"])
    infos = [each["info"] for each in tasks]
    assert [(each["taskId"], each["status"]) for each in infos] == [
        (running.id, "lost"),
        (untold.id, "completed"),
    ]
    assert all(each["terminalNotificationSuppressed"] for each in infos)
    assert [name for name in contents(forked) if name.endswith(".json")] == ["state.json"]


def test_subagents_are_cut_at_the_same_moment(source):
    for number, agent_id in enumerate(["agent-0", "agent-0", "agent-1"]):
        source.main.prompt(f"ask {number}")
        child = source.main.spawn(agent_id, "look")
        source.agent(agent_id).turn(f"job {number}")
        source.main.end_subagent(child)
        source.main.end_turn()
    forked = fork(source, "--at", "t0")
    assert prompts(forked / "agents" / "agent-0") == ["job 0"]
    assert records(forked, "agent-0")[-1]["type"] == "forked"
    assert sorted(os.listdir(forked / "agents")) == ["agent-0", "main"]
    assert sorted(json.loads((forked / "state.json").read_text("utf-8"))["agents"]) == ["agent-0", "main"]


@posix_only
def test_side_files_are_copied_privately_and_the_rest_is_left(source, tmp_path):
    source.main.turn("go")
    kept = ["media/a.png", "agents/main/blobs/b", "agents/main/tasks/t/output.log", "unknown/logs/c"]
    left = [
        "logs/x",
        "presence/1.json",
        "agents/main/wire.jsonl.bak",
        "agents/main/file-history/f",
        "a.tmp.1.0",
    ]
    for name in kept + left:
        source.file(name, name)
    symlink(source.save() / "link", tmp_path)
    forked = fork(source)
    assert sorted(contents(forked)) == sorted([*kept, "state.json", "agents/main/wire.jsonl"])
    assert {stat.S_IMODE(path.stat().st_mode) & 0o077 for path in (forked, *forked.rglob("*"))} == {0}


def test_a_subagent_keeps_exactly_the_records_written_by_then(source):
    source.main.prompt("ask")
    source.main.spawn("agent-0", "look")
    child = source.agent("agent-0")
    child.turn("job")
    kept = [*child.records]
    source.main.add("tools.update_store", key="todo", value=[])
    source.main.records[-1]["time"] = kept[-1]["time"]
    line = source.main.line
    child.turn("later job")
    source.main.end_turn()
    assert records(fork(source, "--at", line), "agent-0")[:-1] == kept


@pytest.mark.parametrize("tool", ["Write", "Edit", "Bash"])
def test_a_plan_has_the_text_that_it_had_then(source, tool):
    main = source.main
    main.prompt("plan")
    main.enter_plan("p")
    main.end_turn()
    for text in ("first", "second"):
        main.prompt(f"write the {text}")
        arguments = (
            {"command": f"echo {text} > {main.plan_path}"} if tool == "Bash" else {"path": main.plan_path}
        )
        main.tool(tool, arguments, "done")
        source.file("agents/main/plans/p.md", text)
        main.plan_revision(text)
        main.end_turn()
    texts = [
        contents(fork(source, "--at", turn)).get("agents/main/plans/p.md") for turn in ("t0", "t1", "t2")
    ]
    assert texts == [None, b"first", b"second"]


def test_another_directory_gets_its_own_bucket_and_bindings(home, work, tmp_path):
    source, other = SessionBuilder(home, cwd=str(work), generation=3), tmp_path / "My Other Tree"
    source.main.turn("go")
    other.mkdir()
    forked = fork(source, "--cwd", other)
    assert forked.parent.name == bucket_name(str(other))
    assert forked.parent.name.startswith("wd_my-other-tree_")
    environment, runtime = closing(forked)
    assert (environment["originCwd"], runtime["workspaceId"]) == (str(work), forked.parent.name)


def state_of(directory):
    return json.loads((directory / "state.json").read_text("utf-8"))


def fork_with_state(source, fields, *options):
    directory = source.save()
    (directory / "state.json").write_text(json.dumps(state_of(directory) | fields))
    made = run_json("fork", directory, "--home", directory.parents[2], *options)
    return type(directory)(made["path"]), shlex.split(made["resume"])[1]


def test_added_directories_and_the_snapshot_are_carried_over(source):
    source.main.turn("go")
    fields = {"additionalDirs": ["/docs"], "snapshot": {"organizationInstructions": "be kind"}}
    assert state_of(fork_with_state(source, fields)[0]).items() >= fields.items()


def test_a_fork_from_within_a_removed_worktree_is_bound_to_the_directory_that_is_printed(source, work):
    source.main.add("environment.set_binding", environmentId="local", cwd="/gone", originCwd=str(work))
    source.main.turn("in the worktree")
    source.main.add("environment.set_binding", environmentId="local")
    source.main.turn("back")
    forked, printed = fork_with_state(source, {}, "--at", "t0")
    (binding,) = closing(forked)
    assert (printed, binding["type"], binding.get("cwd")) == (str(work), "environment.set_binding", None)
    assert closing(fork(source)) == []


def test_a_fork_from_before_a_worktree_is_bound_to_that_worktree(source, tmp_path):
    source.main.turn("in the root")
    source.main.add("environment.set_binding", environmentId="local", cwd=str(tmp_path))
    source.main.turn("in the worktree")
    forked, printed = fork_with_state(source, {"environmentCwd": str(tmp_path)}, "--at", "t0")
    assert printed == closing(forked)[0]["cwd"] == state_of(forked)["environmentCwd"] == str(tmp_path)


def test_the_root_of_a_moved_project_is_used_unless_the_fork_names_its_own(source, home, work, tmp_path):
    source.main.turn("go")
    (root := tmp_path / "moved").mkdir()
    projects = {source.save().parent.name: {"root": str(root)}}
    (home / "projects.json").write_text(json.dumps({"projects": projects}))
    assert fork_with_state(source, {})[1] == str(root)
    forked, printed = fork_with_state(source, {}, "--cwd", work)
    assert printed == closing(forked)[0]["cwd"] == state_of(forked)["environmentCwd"] == str(work)


def test_a_bom_crlf_and_a_torn_end_change_nothing(source):
    source.main.turn("go")
    source.save()
    source.wire().write_bytes(
        b"\xef\xbb\xbf" + source.main.bytes().replace(b"\n", b"\r\n") + b'{"type":"turn.pr'
    )
    assert records(fork(source))[:-1] == source.main.records


def refusal(*arguments):
    result = run_process("fork", *arguments)
    assert (result.returncode, result.stdout, result.stderr.count("\n")) == (2, "", 1)
    return result.stderr


def test_what_cannot_be_done_gets_one_line_that_says_what_to_do(source, home, work, tmp_path):
    source.main.turn("sound")
    line = source.main.line
    directory = source.save()
    (tmp_path / "file").touch()
    assert "--home" in refusal(directory, "--home", tmp_path / "file" / "home")
    source.wire().write_bytes(source.main.bytes() + b"{broken\n")
    assert "kimi-vis repair" in (said := refusal(directory, "--home", home))
    assert f"--at {line}" in said
    assert os.listdir(directory.parent) == [source.session_id]
    assert prompts(fork(source, "--at", line)) == ["sound"]
    work.rmdir()
    assert "--cwd DIR" in refusal(directory, "--home", home, "--at", line)


def test_a_full_disk_leaves_nothing(source, home, monkeypatch):
    source.main.turn("go")
    plan, before = plan_of(source), sorted(home.rglob("*"))

    def full(descriptor):
        raise OSError(errno.ENOSPC, "No space left on device")

    monkeypatch.setattr(os, "fsync", full)
    with pytest.raises(SessionError, match="No space left"):
        write_fork(plan)
    assert sorted(home.rglob("*")) == before


@posix_only
def test_a_kill_leaves_no_session_and_the_next_fork_clears_up(source, home):
    source.main.turn("go")
    dying = "import os; os.rename = lambda *_: os.kill(os.getpid(), 9); from vis.cli import main; main()"
    arguments = [sys.executable, "-c", dying, "fork", source.save(), "--home", home]
    assert subprocess.run(arguments, timeout=PATIENCE, check=False).returncode == -signal.SIGKILL
    assert [each["id"] for each in run_json("list", "--home", home)] == [source.session_id]
    assert len(os.listdir(home)) == 2
    fork(source)
    assert sorted(os.listdir(home)) == ["session_index.jsonl", "sessions"]


def test_a_source_may_grow_meanwhile_but_not_be_replaced(source, home):
    source.main.turn("first", "long " * 100_000)
    grown, replaced = plan_of(source), plan_of(source)
    source.main.turn("second")
    source.save()
    write_fork(grown)
    assert prompts(grown.destination.path) == ["first"]
    source.wire().write_bytes(b"\n" + source.main.bytes())
    with pytest.raises(SessionError, match="try again"):
        write_fork(replaced)
    assert not replaced.destination.path.exists()


def test_a_journal_is_copied_in_bounded_memory(source):
    for number in range(200):
        source.main.turn(f"turn {number}", tools=[("Bash", {"command": "cat"}, "x" * 100_000)])
    plan = plan_of(source)
    tracemalloc.start()
    write_fork(plan)
    peak = tracemalloc.get_traced_memory()[1]
    tracemalloc.stop()
    assert peak < source.wire().stat().st_size / 4


def test_the_text_says_how_to_resume_and_what_is_not_rolled_back(source, home):
    source.main.turn("go")
    said = run("fork", source.save(), "--home", home).stdout
    assert all(words in said for words in ("kimi --session session_", "not rolled back", "`kimi -c`"))


@pytest.mark.parametrize("generation", [1, 4])
def test_it_gives_the_command_that_previews_a_revert_of_the_later_edits(home, work, generation):
    shop = Workshop(home, {"a.py": "x = 0\n"}, generation=generation, cwd=str(work))
    for number in (1, 2):
        shop.main.prompt("count up")
        shop.edit("a.py", str(number - 1), str(number))
        shop.main.end_turn()
    made = run_json("fork", shop.built.save(), "--at", "t0", "--home", home)
    assert made["notes"][-1].endswith("changed 1 file after that point.")
    (work / "a.py").write_bytes(b"x = 2\n")
    said = run(*shlex.split(made["rollback"])[1:], "--home", home).stdout
    assert ("-x = 2\n+x = 1\n" if generation == 4 else "left alone") in said
    assert (work / "a.py").read_bytes() == b"x = 2\n"


def test_a_lone_journal_is_forked_only_if_it_is_mains(source, home, work, tmp_path):
    source.main.turn("go")
    source.agent("agent-0").turn("job")
    source.save()
    lone = [shutil.copy(source.wire(each), tmp_path / f"{each}.jsonl") for each in ("main", "agent-0")]
    assert prompts(run_json("fork", lone[0], "--cwd", work, "--home", home)["path"]) == ["go"]
    for spec in (lone[1], source.wire("agent-0")):
        assert "agent-0;" in str(run("fork", spec, "--cwd", work, "--home", home).exception)


def test_a_source_that_was_put_in_another_bucket_is_bound_to_that_one(home, work):
    source = SessionBuilder(home, cwd=str(work), generation=3)
    source.main.turn("go")
    source.main.add("runtime.set_binding", workspaceId="wd_elsewhere_000000000000", runtimeId="local")
    forked = fork(source)
    assert [each["workspaceId"] for each in closing(forked)] == [forked.parent.name]


@pytest.mark.skipif(sys.platform != "linux", reason="other systems allow no such name")
def test_a_directory_that_kimi_code_cannot_name_is_refused(source, home, tmp_path):
    source.main.turn("go")
    (odd := tmp_path / os.fsdecode(b"caf\xe9")).mkdir()
    result = run("fork", source.save(), "--cwd", odd, "--home", home)
    assert ("is not UTF-8" in str(result.exception), len([*home.glob("sessions/*/*")])) == (True, 1)
