"""A followed session takes in every change, and survives whatever happens to its files."""

import os
import shutil
import subprocess
import sys
import threading

import pytest
import watchfiles

from tests.support import PATIENCE, open_session, turns_of
from transcript.history.outcomes.activity import activity_of
from transcript.stream.model import serialise
from transcript.stream.pagination import PageQuery
from transcript.stream.replica import Replica
from vis.demo.builder.session import START, Journal, SessionBuilder
from vis.entries.status import status_spans
from vis.render.row import Row, row_text
from vis.session.following.watcher import follow
from vis.session.pages import lazy_page
from vis.session.side_files import OUTPUT_WINDOW

FAR = 10**13


class Client:
    """Follows a session as `tail --json` does, and is compared with a cold opening of it."""

    def __init__(self, directory, **options):
        self.directory, self.options = directory, options
        self.session, self.replica, self.events = open_session(directory, **options), Replica(), []
        self.session.load_all()
        self.session.stream.subscribe(self._receive, {"*": "delta"}, tail_turns=None)

    def _receive(self, event):
        self.events.append(serialise(event, self.session.bodies_of(event["agent_id"])))
        self.replica.receive(self.events[-1])

    def snapshot(self, agent_id="main"):
        return self.replica.transcript(agent_id).snapshot()

    @property
    def prompts(self):
        return [turn["prompt"] for turn in turns_of(self.snapshot())]

    @property
    def notices(self):
        return " | ".join(notice.text for notice in self.session.notices)

    def catch_up(self):
        self.events.clear()
        self.session.refresh_roster()
        self.session.refresh()
        self.session.load_all()
        for agent_id in self.session.agents:
            fresh = open_session(self.directory, **self.options)
            cold = lazy_page(fresh, fresh.present(agent_id), PageQuery(), "block")
            cold["items"] = list(cold["items"])
            assert self.snapshot(agent_id) == {key: cold[key] for key in self.snapshot(agent_id)}

    def follow_until(self, condition, then=lambda: None):
        """`then` runs once the watcher has had its first looks."""
        stop = threading.Event()
        timer = threading.Timer(PATIENCE, stop.set)
        timer.start()
        for count, _ in enumerate(follow(self.session, stop)):
            if count == 2:
                then()
            if count > 2 and condition():
                stop.set()
        timer.cancel()
        assert condition()


def status(session, agent_id="main", now=None):
    return row_text(Row(status_spans(session.present(agent_id), now or session.clock())))


@pytest.fixture
def running(built):
    built.presence(started_at=FAR)
    built.main.turn("one")
    built.main.turn("two")
    built.save()
    return built


def journal_of(*prompts):
    journal = Journal()
    for prompt in prompts:
        journal.turn(prompt)
    return journal.bytes()


def test_reads_that_end_inside_a_line_or_a_character(running):
    client, before = Client(running.directory), running.main.line
    running.main.turn("三 🙂")
    data = running.main.bytes(after=before)
    with running.wire("main").open("ab", buffering=0) as file:
        for start in range(0, len(data), 97):
            file.write(data[start : start + 97])
            client.session.refresh()
    assert [event["seq"] for event in client.events] == list(range(len(client.events)))
    client.catch_up()
    assert (client.prompts, client.notices) == (["one", "two", "三 🙂"], "")


def test_a_line_seen_half_written_in_a_stopped_session_gets_its_body_later(built):
    built.main.turn("one", "the whole reply")
    path, data = built.save() / "agents/main/wire.jsonl", built.main.bytes()
    path.write_bytes(data[: data.index(b"the whole reply")])
    client = Client(built.directory, clock=lambda: FAR)
    assert client.snapshot()["items"][-1]["marker"] == "damage"
    path.write_bytes(data)
    client.catch_up()
    assert turns_of(client.snapshot())[0]["steps"][0]["frames"][0]["text"] == "the whole reply"


def test_an_undo_whose_three_records_arrive_apart(running):
    client, before = Client(running.directory), running.main.line
    running.main.undo()
    for line in running.main.bytes(after=before).splitlines(keepends=True):
        with running.wire("main").open("ab") as file:
            file.write(line)
        client.catch_up()
        assert client.prompts == ["one"]


def replace_by_rename(path, data):
    path.with_suffix(".tmp").write_bytes(data)
    os.replace(path.with_suffix(".tmp"), path)


def rewrite_in_place(path, data):
    written = path.stat().st_mtime_ns
    path.write_bytes(data)
    os.utime(path, ns=(written + 10**9,) * 2)


@pytest.mark.parametrize("write", [replace_by_rename, rewrite_in_place])
@pytest.mark.parametrize("prompts", [["1"], ["ONE", "two"], ["a", "b", "c"]])
def test_a_journal_that_is_replaced_is_read_afresh(built, write, prompts):
    path = built.save() / "agents/main/wire.jsonl"
    path.write_bytes(journal_of("one", "two"))
    client = Client(built.directory)
    write(path, journal_of(*prompts))
    client.catch_up()
    assert client.prompts == prompts
    assert [event["type"] for event in client.events] == ["transcript.reset"]
    assert "read afresh" in client.notices


def test_truncation_and_regrowth(running):
    client = Client(running.directory)
    running.wire("main").write_bytes(b"")
    client.catch_up()
    running.wire("main").write_bytes(journal_of("again"))
    client.catch_up()
    assert client.prompts == ["again"]


def test_a_touched_journal_is_not_read_afresh(running):
    client = Client(running.directory)
    os.utime(running.wire("main"), (1, 1))
    client.catch_up()
    assert (client.events, client.notices) == ([], "")


@pytest.mark.parametrize("write", [replace_by_rename, rewrite_in_place])
def test_bodies_are_not_read_from_offsets_that_have_gone_stale(running, write):
    scene = open_session(running.directory).load("main")
    write(running.wire("main"), journal_of("a far longer first prompt", "two", "three"))
    assert scene.bodies.raw(scene.view.last_turn.input_line) == b""


def test_a_deleted_session_keeps_what_is_known_and_says_so(running):
    client = Client(running.directory)
    client.follow_until(lambda: client.session.deleted, then=lambda: shutil.rmtree(running.directory))
    assert [turn.label for turn in client.session.agents["main"].scene.view.turns] == ["one", "two"]
    assert (client.session.title, client.prompts) == ("A test session", ["one", "two"])
    assert "deleted" in client.notices


def test_a_journal_that_does_not_exist_yet(built):
    path = built.save() / "agents/main/wire.jsonl"
    path.unlink()
    client = Client(built.directory)
    client.follow_until(
        lambda: client.prompts == ["first"], then=lambda: path.write_bytes(journal_of("first"))
    )


def test_a_subagent_is_found_before_the_state_names_it(running):
    client, child = Client(running.directory), Journal(agent_id="agent-7")
    child.turn("look around")

    def appear():
        (running.directory / "agents/agent-7").mkdir()
        running.wire("agent-7").write_bytes(child.bytes())

    client.follow_until(lambda: turns_of(client.snapshot("agent-7")), then=appear)
    assert client.session.state.agents["agent-7"].parent == "main"


def test_a_new_title_is_followed(running):
    client = Client(running.directory)
    running.state["title"] = "Renamed"
    client.follow_until(lambda: client.session.title == "Renamed", then=running.save)


def silent_watch(*paths, stop_event, **options):
    while not stop_event.wait(0.01):
        yield set()


def exhausted_watch(*paths, **options):
    raise OSError("OS file watch limit reached")
    yield


@pytest.mark.parametrize("events", ["native", "polling", silent_watch, exhausted_watch])
def test_an_append_arrives_with_or_without_file_events(running, monkeypatch, events):
    if callable(events):
        monkeypatch.setattr(watchfiles, "watch", events)
    monkeypatch.setenv("WATCHFILES_FORCE_POLLING", "1" if events == "polling" else "false")
    client = Client(running.directory)
    running.main.turn("three")
    client.follow_until(lambda: client.prompts[-1] == "three", then=running.save)


def test_task_output_travels_as_append_and_its_tail_is_bounded(running):
    running.main.prompt("Build")
    task = running.main.start_task("make", "Build")
    running.main.task_output(task, "one é\n")
    client = Client(running.save())
    running.main.task_output(task, "two\n")
    running.save()
    client.catch_up()
    assert [(op["op"], op["offset"], op["text"]) for op in client.events[0]["ops"]] == [
        ("append", 6, "two\n")
    ]
    running.main.task_output(task, "x" * 5 * OUTPUT_WINDOW)
    running.main.end_task(task, "completed")
    running.save()
    client.catch_up()
    assert OUTPUT_WINDOW <= len(client.snapshot()["tasks"][0]["outputTail"]) < 2 * OUTPUT_WINDOW


def test_a_death_interrupts_and_a_resume_revives_with_no_new_record(built):
    with subprocess.Popen([sys.executable, "-c", "input()"], stdin=subprocess.PIPE) as process:
        built.presence(process.pid, started_at=FAR)
        built.main.prompt("Clean up")
        client = Client(built.save())
        built.main.ask_approval("Bash", {"command": "rm -r build"})
        built.save()
        client.catch_up()
        assert client.notices == "waiting for approval: Bash rm -r build"
        process.kill()

    def states():
        return turns_of(client.snapshot())[0]["state"], client.snapshot()["interactions"][0]["state"]

    client.follow_until(lambda: states() == ("interrupted", "cancelled"))
    assert status(client.session).startswith("■ stopped mid-turn, was waiting for approval")
    built.presence(started_at=FAR)
    built.save()
    client.catch_up()
    assert states() == ("running", "pending")


def test_loading_raises_no_notice(running):
    running.main.prompt("Clean up")
    running.main.ask_approval("Bash", {"command": "rm -r build"})
    assert Client(running.save()).notices == ""


def test_a_subagent_that_died_with_an_earlier_process_is_not_running(running):
    running.main.prompt("Delegate")
    running.main.spawn("agent-1", "Look", "Explore")
    running.agent("agent-1").prompt("Look")
    client = Client(running.save())
    assert turns_of(client.snapshot("agent-1"))[0]["state"] == "running"
    running.main.prompt("You crashed")
    running.save()
    client.catch_up()
    assert turns_of(client.snapshot("agent-1"))[0]["state"] == "interrupted"


def test_an_open_call_of_an_older_release_finds_its_subagent_by_its_prompt(home):
    built = SessionBuilder(home, generation=2)
    built.main.prompt("Delegate")
    for number in (1, 2):
        built.main.spawn(f"agent-{number}", f"Job {number}", "Explore")
    client = Client(built.save())
    built.agent("agent-2").prompt("Some context first. Job 2")
    built.agent("agent-1").prompt("Job 1")
    built.save()
    client.catch_up()
    frames = turns_of(client.snapshot())[0]["steps"][0]["frames"]
    assert [frame["agentRefs"][0]["agentId"] for frame in frames] == ["agent-1", "agent-2"]


def ask_question(journal):
    journal.ask_question("Which one?", ["a", "b"])


def begin_compaction(journal):
    journal.add("full_compaction.begin", source="auto")


@pytest.mark.parametrize(
    ("act", "expected"),
    [
        (Journal.step, "● waiting on the model 1m00s"),
        (lambda journal: journal.call("Bash", {"command": "make"}), "● running Bash 1m00s make"),
        (lambda journal: journal.spawn("agent-1", "Look", "Explore"), "● waiting on subagents 1m00s Explore"),
        (ask_question, "? waiting for an answer 1m00s Which one?"),
        (begin_compaction, "● compacting 1m00s"),
        (lambda journal: (journal.reply("ok"), journal.end_turn()), "○ idle"),
    ],
)
def test_the_status_says_what_is_going_on_and_for_how_long(running, act, expected):
    running.main.prompt("Go")
    act(running.main)
    assert status(open_session(running.save()), now=running.main.now + 60_000).strip() == expected


@pytest.mark.parametrize(("generation", "cause"), [(3, "overloaded"), (4, "cause not logged")])
def test_retries_come_from_the_journal_or_from_the_log(home, generation, cause):
    built = SessionBuilder(home, generation=generation)
    built.main.prompt("Go")
    built.main.step()
    client = Client(built.save(), clock=lambda: START + 60_000)
    for _ in range(2):
        built.main.retry("overloaded")
        built.save()
        client.catch_up()
    retry = activity_of(client.session.present("main").view).retry
    assert (retry.failed_attempt, cause in retry.reason) == (2, True)
    assert "retrying, attempt 3" in status(client.session)


def test_without_a_process_to_check_the_state_is_a_guess_and_is_called_one(home):
    built = SessionBuilder(home, generation=3)
    built.main.prompt("Go")
    built.main.step()
    soon, late = (built.main.now + minutes * 60_000 for minutes in (1, 14))
    assert "model 1m00s (process unknown)" in status(open_session(built.save(), clock=lambda: soon))
    assert turns_of(Client(built.directory, clock=lambda: late).snapshot())[0]["state"] == "interrupted"
    in_the_app = open_session(built.directory, clock=lambda: late, assume_running=True)
    assert status(in_the_app).startswith("◌ no record for 14m00s, process unknown; was waiting on the model")


@pytest.mark.skipif(not hasattr(os, "mkfifo"), reason="no FIFOs here")
def test_an_unreadable_agent_does_not_stop_the_others(running):
    running.agent("agent-1").turn("fine")
    running.agent("agent-2").turn("unreadable")
    running.save()
    running.wire("agent-2").unlink()
    os.mkfifo(running.wire("agent-2"))
    session = open_session(running.directory)
    assert [len(scene.view.turns) for scene in session.load_all()] == [2, 1, 0]
    assert session.agents["agent-2"].trouble.endswith("not a regular file")
