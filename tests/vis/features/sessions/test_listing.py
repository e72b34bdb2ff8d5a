import json
import os

import psutil
import pytest

from tests.homes import MINUTE, add, ask, list_sessions, running, three_sessions
from tests.stories import random_journal
from tests.support import DEMO_NOW, open_session, run, run_json, run_process
from vis.demo.builder.session import SessionBuilder
from vis.features.sessions.listing import listed_sessions
from vis.session.following.status import listed_state, session_status


@pytest.fixture
def three(home):
    return three_sessions(home)


def test_list(home, three):
    lines = run("list", "--home", home).stdout.splitlines()
    assert [line.split()[0] for line in lines] == ["session_aaaa", "session_bbbb", "session_cccc"]
    assert {line.split()[1] for line in lines} == {"closed"}
    assert lines[1].endswith("1  /srv/cards  Gift cards  fork of aaaa")
    fork = run_json("list", "--home", home)[1]
    assert (fork["title"], fork["cwd"], fork["running"]) == ("Gift cards", "/srv/cards", False)
    assert (fork["forked_from"], fork["health"], fork["path"]) == (
        "session_aaaa",
        "ok",
        str(three[1].directory),
    )


def test_list_of_an_empty_home(home):
    result = run("list", "--home", home)
    assert (result.exit_code, result.stdout) == (0, "")
    assert str(home) in result.stderr
    assert run_json("list", "--home", home) == []


@pytest.mark.parametrize("typed", ["kimi-vis bb", "kimi-vis show bb", "kimi-vis search text bb"])
def test_session_ids_are_completed(home, three, typed):
    asked = {"_KIMI_VIS_COMPLETE": "bash_complete", "COMP_WORDS": typed, "COMP_CWORD": str(typed.count(" "))}
    done = run_process(env={**os.environ, **asked, "KIMI_CODE_HOME": str(home)})
    assert done.stdout.split() == ["plain,bbbb"]


ENDINGS = {
    "mid-turn": lambda main: None,
    "asking": lambda main: main.ask_approval("Bash", {"command": "ls"}),
    "done": lambda main: (main.reply("Done."), main.end_turn()),
    "failed": lambda main: main.end_turn("failed", "Invalid API key"),
    "blocked": lambda main: (main.reply("No."), main.end_step(), main.end_turn("blocked")),
    "a blocked prompt": lambda main: (main.end_turn(), main.blocked_prompt("Deploy", "Not today")),
    "cancelled": lambda main: main.cancel(),
    "failed, then undone": lambda main: (main.end_turn("failed", "Invalid API key"), main.undo()),
}
RENAMED = {
    "pid": os.getpid(),
    "hostname": "old-name",
    "startedAt": int(psutil.Process().create_time() * 1000),
}
PROCESSES = {
    "alive": lambda built: built.presence(),
    "dead": lambda built: built.presence(started_at=1),
    "renamed": lambda built: built.file("presence/1.json", json.dumps(RENAMED)),
}


@pytest.mark.parametrize(
    ("generation", "process", "minutes_ago", "ending", "state"),
    [
        (4, "alive", 60, "asking", "needs_you"),
        (4, "alive", 60, "mid-turn", "working"),
        (4, "alive", 60, "done", "idle"),
        (4, "alive", 60, "failed", "failed"),
        (4, "dead", 1, "asking", "stopped"),
        (4, "dead", 1, "failed", "failed"),
        (4, "dead", 1, "blocked", "failed"),
        (4, "dead", 1, "a blocked prompt", "closed"),
        (4, "renamed", 60, "asking", "needs_you"),
        (4, "dead", 1, "cancelled", "closed"),
        (4, None, 1, "done", "closed"),
        (4, None, 1, "failed, then undone", "closed"),
        (3, None, 1, "asking", "needs_you"),
        (3, None, 1, "done", "idle"),
        (3, None, 60, "asking", "unknown"),
        (3, None, 60, "done", "closed"),
        (1, None, 60, "done", "closed"),
        (1, None, 60, "mid-turn", "unknown"),
    ],
)
def test_the_listed_state_is_that_of_the_open_session(home, generation, process, minutes_ago, ending, state):
    built = SessionBuilder(home, generation=generation, start=DEMO_NOW - minutes_ago * MINUTE)
    built.main.turn("First", "Done.")
    built.main.prompt("Second")
    ENDINGS[ending](built.main)
    if process:
        PROCESSES[process](built)
    session = open_session(built.save(), assume_running=True, clock=lambda: DEMO_NOW)
    session.load_all()
    [(_, listed)] = listed_sessions(home, DEMO_NOW, pytest.fail)
    assert (listed, session_status(session, DEMO_NOW).state) == (state, state)


@pytest.mark.parametrize(
    ("story", "state"),
    [
        (lambda main: main.undo(), "closed"),
        (lambda main: (main.undo(), main.turn("Again"), main.undo(), main.undo()), "closed"),
        (lambda main: (main.prompt("More"), main.call("Bash", {"command": "make"})), "stopped"),
        (lambda main: main.undo(3), None),
    ],
)
def test_an_undo_or_an_open_step_needs_no_fold_unless_a_failure_is_in_reach(home, story, state):
    built = SessionBuilder(home)
    built.main.prompt("First")
    ENDINGS["failed"](built.main)
    for prompt in ("Second", "Third", "Fourth"):
        built.main.turn(prompt)
    story(built.main)
    built.presence(started_at=1)
    built.save()
    [summary] = list_sessions(home, DEMO_NOW)
    assert (summary.state, listed_state(summary, DEMO_NOW)) == (state, state or "failed")


@pytest.mark.parametrize("seed", [1, 2, 8, 10])
def test_a_state_from_the_end_of_a_journal_is_that_of_the_fold(home, seed):
    path, now = SessionBuilder(home).save() / "agents/main/wire.jsonl", 2 * DEMO_NOW
    lines = random_journal(seed).bytes().splitlines(keepends=True)
    for count in range(1, len(lines) + 1):
        path.write_bytes(b"".join(lines[:count]))
        [summary] = list_sessions(home, now)
        assert summary.state in (None, listed_state(summary._replace(state=None), now)), count


def test_list_is_narrowed(home, three):
    ask(running(home, "dddd", "Tidy up"))
    add(home, "eeee", "Put away", 9000, cwd="C:\\src\\cards", archived=True)

    def names(*options):
        return "".join(each["id"][-1] for each in run_json("list", "--home", home, *options))

    assert names("--state", "needs_you") == "d"
    assert names("--state", "needs_you", "--state", "closed", "--project", "/srv/shop/") == "dac"
    assert names("--project", "cards") == "be"
    assert names("--project", "CARDS") == "e"
    assert names("--since", run_json("list", "--home", home)[2]["updated_at"]) == "dab"
    assert [each["id"] for each in run_json("list", "--home", home) if each["archived"]] == ["session_eeee"]
    assert "matches" in run("list", "--home", home, "--state", "failed").stderr
