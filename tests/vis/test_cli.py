"""`show`, `tail` and the command line as a whole."""

import json
import os
import shutil
import signal
import subprocess
import threading
from contextlib import contextmanager

import pytest

from tests.support import (
    PATIENCE,
    command_line,
    demo_directory,
    frames_of,
    run,
    run_json,
    run_process,
    turns_of,
)
from transcript.stream.replica import Replica
from vis.demo.builder.session import SessionBuilder

HOSTILE = "[/dim][bold]x\x1b]52;c;aGk=\x07\x1b[2J\x9b\ud83d"


@pytest.fixture
def session(built):
    main = built.main
    main.turn(
        "first", tools=[("Edit", {"path": "a.py", "old_string": "a", "new_string": "b\nc"}, "Replaced")]
    )
    main.turn("regretted", "Reply with ``` and <img src=x> and `<code>`")
    main.undo()
    main.turn(
        "third", tools=[("Bash", {"command": "make"}, "boom: error\nCommand failed with exit code: 2.", True)]
    )
    built.agent("agent-1", parent="agent-2").turn("deep")
    built.agent("agent-2").turn("middle")
    return built.save()


def prompts(page):
    return [turn["prompt"] for turn in turns_of(page)]


def test_rows_say_what_happened(session):
    text = run("show", session).stdout
    assert "✓ Edit a.py  +2 -1" in text
    assert "✗ Bash make  exit 2 · boom: error" in text
    assert '↶ undo removed 1 turn: "regretted"' in text
    assert "\x1b" not in text


def test_full_adds_the_bodies(session):
    lines = [line.strip() for line in run("show", session, "--full").stdout.splitlines()]
    assert lines[lines.index("-a") :][:3] == ["-a", "+b", "+c"]


def test_markdown_keeps_session_text_from_becoming_markup(session):
    text = run("show", session, "--markdown", "--full", "--branch", "main").stdout
    assert "## Turn 1" in text
    assert "```diff\n-a\n+b\n+c\n```" in text
    assert "\\<img src=x> and `<code>`" in text


def test_the_page_has_the_documented_fields_and_real_parents(session):
    page = run_json("show", session)
    fields = "agent_id items has_more tasks interactions attachments todos prompts meta agents"
    assert set(page) == {*fields.split(), "pending_interactions", "seq"}
    parents = {each["agentId"]: each.get("parentAgentId") for each in page["agents"]}
    assert parents == {"main": None, "agent-1": "agent-2", "agent-2": "main"}


@pytest.mark.parametrize(
    ("arguments", "expected", "has_more"),
    [
        ("", ["first", "third"], False),
        ("--agent agent-1", ["deep"], False),
        ("--branch main", ["first", "regretted"], False),
        ("--at t1.1", ["first", "regretted"], False),
        ("--at t0.1", ["first"], False),
        ("--page-size 1", ["third"], True),
        ("--page-size 1 --before-turn t2", ["first"], False),
        ("--after-turn t0", ["third"], False),
    ],
)
def test_positions_and_pages(session, arguments, expected, has_more):
    page = run_json("show", session, *arguments.split())
    assert (prompts(page), page["has_more"]) == (expected, has_more)


def test_at_a_line_is_that_moment_as_a_running_session(session):
    call = frames_of(turns_of(run_json("show", session))[0])[0]
    (turn,) = turns_of(run_json("show", session, "--at", call["line"]))
    assert (turn["state"], frames_of(turn)[0]["state"], "output" in frames_of(turn)[0]) == (
        "running",
        "running",
        False,
    )


def test_grade_turn_leaves_the_steps_out(session):
    assert [turn["steps"] for turn in turns_of(run_json("show", session, "--grade", "turn"))] == [[], []]


def test_options_may_come_first_and_a_pipe_gets_show_or_list(session, home):
    by_prefix = run("--home", home, "--json", "show", session.name.removeprefix("session_")[:6])
    assert prompts(json.loads(by_prefix.stdout)) == ["first", "third"]
    assert run(session).stdout == run("show", session).stdout
    assert session.name in run("--home", home).stdout


def test_a_zip_shows_the_same(session, tmp_path):
    archive = shutil.make_archive(tmp_path / "export", "zip", session)
    assert run_json("show", archive)["items"] == run_json("show", session)["items"]


def test_the_demo_says_that_it_is_made_up():
    assert run("--demo").stdout.startswith("Demo (made up)")


@pytest.mark.parametrize(
    ("arguments", "says"),
    [
        ("--agent nobody", "has no agent 'nobody'; it has main, agent-1, agent-2"),
        ("--branch b9", "has no branch 'b9'; it has main, b1"),
        ("--at t9.1", "not a time, line or step"),
        ("--at 99999", "has lines 1 to"),
        ("--page-size 0", "--page-size"),
        ("--before-turn t1 --after-turn t0", "not both"),
        ("--nonsense", "No such option"),
    ],
)
def test_a_wrong_call_gets_one_line_and_status_2(session, arguments, says):
    done = run_process("show", session, *arguments.split())
    assert (done.returncode, done.stdout, done.stderr.count("\n")) == (2, "", 1)
    assert says in done.stderr


def test_a_mistyped_command_is_named_in_any_script(session):
    assert "no command 'shwo查看'" in run_process("shwo查看", session).stderr


def test_the_null_device_is_not_a_terminal(session):
    nowhere = {"stdin": subprocess.DEVNULL, "stdout": subprocess.DEVNULL}
    assert subprocess.run(command_line(session), timeout=PATIENCE, **nowhere).returncode == 0


@pytest.mark.skipif(os.name == "nt", reason="needs preexec_fn")
def test_a_closed_output_is_named(session):
    closed = run_process("check", session, preexec_fn=lambda: os.close(1))
    assert (closed.returncode, closed.stderr) == (2, "kimi-vis: standard output is closed\n")


def test_an_undone_steer_says_which_files_it_left_changed(home):
    built = SessionBuilder(home, generation=2)
    built.main.prompt("Go")
    built.main.tool("Write", {"path": "kept.py", "content": "x"}, "Wrote")
    built.main.steer("And this")
    built.main.tool("Write", {"path": "left.py", "content": "x"}, "Wrote")
    built.main.reply("Done")
    built.main.end_turn()
    built.main.undo()
    assert "removed the end of a turn  1 file left changed" in run("show", built.save()).stdout
    assert "± left.py" in run("branches", built.directory).stdout


def test_an_unknown_id_names_the_home(session, home):
    done = run_process("nothing-like-it", "--home", home)
    assert (done.returncode, str(home) in done.stderr) == (2, True)


@pytest.mark.parametrize(
    "arguments", ["show", "show --full", "show --markdown --full", "stats", "branches", "context"]
)
def test_escape_sequences_in_any_field_stay_text(built, arguments):
    built.state["title"] = HOSTILE
    built.main.turn(HOSTILE, HOSTILE, [(HOSTILE, {HOSTILE: HOSTILE, "path": HOSTILE}, HOSTILE, True)])
    result = run(*arguments.split(), built.save())
    assert result.exit_code == 0
    assert not set(result.stdout) & set("\x1b\x07\x9b")


def test_commands_load_no_textual_and_json_no_rich(session):
    loaded = run_process("show", session, "--json", env=os.environ | {"PYTHONPROFILEIMPORTTIME": "1"}).stderr
    assert " transcript.history.fold" in loaded
    assert " textual" not in loaded
    assert " rich" not in loaded


@contextmanager
def tailing(*arguments):
    pipes = {"stdout": subprocess.PIPE, "stderr": subprocess.PIPE}
    with subprocess.Popen(command_line("tail", *arguments), encoding="utf-8", **pipes) as process:
        deadline = threading.Timer(PATIENCE, process.kill)
        deadline.start()
        try:
            yield process
        finally:
            deadline.cancel()
            process.kill()


def test_a_client_of_the_stream_ends_with_what_show_prints(session, built):
    replica = Replica()
    with tailing(session, "--json") as process:
        first = [json.loads(process.stdout.readline()) for _ in range(3)]
        assert [(event["type"], event["seq"]) for event in first] == [("transcript.reset", 0)] * 3
        built.main.undo()
        built.main.turn("fourth", tools=[("Read", {"path": "a"}, "1\ta")])
        built.save()
        expected = run_json("show", session)
        for event in first:
            replica.receive(event)
        while (snapshot := replica.transcript("main").snapshot()) != {key: expected[key] for key in snapshot}:
            replica.receive(json.loads(process.stdout.readline()))
        if os.name != "nt":  # there, Ctrl+C cannot be sent to one process
            process.send_signal(signal.SIGINT)
            assert (process.wait(), process.stderr.read()) == (0, "")


def test_tail_prints_readable_lines_across_agents_and_ends_when_the_pipe_closes(session, built):
    with tailing(session) as process:
        assert any("✓ t2 third" in line for line in process.stdout)
        built.agent("agent-3").turn("a new agent", tools=[("Bash", {"command": "ls -l"}, "")])
        built.save()
        assert "agent-3" in next(line for line in process.stdout if "Bash ls -l" in line)
        process.stdout.close()
        assert (process.wait(), process.stderr.read()) == (0, "")


def test_show_ends_quietly_when_the_pipe_closes(home):
    reader, writer = os.pipe()
    os.close(reader)
    done = subprocess.run(command_line("show", demo_directory(home)), stdout=writer, stderr=subprocess.PIPE)
    os.close(writer)
    assert (done.returncode, done.stderr) == (0, b"")


def test_an_option_before_the_command_may_have_a_command_for_its_value(home):
    session = demo_directory(home)
    assert "list" in str(run("--agent", "list", "show", session).exception)
    assert "list" in str(run("--agent", "list", session).exception)
    assert (
        run("--page-size", 1, "show", session).stdout == run("show", session, "--page-size", 1).stdout != ""
    )


@pytest.mark.parametrize("command", ["show", "check", "stats", "branches", "context", "files"])
def test_c_stands_for_the_newest_session_of_this_directory(home, tmp_path, monkeypatch, command):
    built = SessionBuilder(home, cwd=str(tmp_path))
    built.main.turn("Hello")
    directory = built.save()
    monkeypatch.chdir(tmp_path)
    assert run_json(command, "-c", "--home", home) == run_json(command, directory)
    assert run(command, "-c", "--home", home, "one", "two").exit_code == 2


def test_c_leaves_the_other_arguments_their_meaning(home, tmp_path, monkeypatch):
    built = SessionBuilder(home, cwd=str(tmp_path))
    built.main.turn("Write", tools=[("Write", {"path": "a.py", "content": "x"}, "ok")])
    directory = built.save()
    monkeypatch.chdir(tmp_path)
    assert run_json("files", "-c", "a.py", "--home", home) == run_json("files", directory, "a.py")
