import os

import pytest

from tests.homes import MINUTE, add, ask, running, three_sessions
from tests.support import DEMO_NOW, open_session, run, run_json, run_process
from vis.demo.builder.session import SessionBuilder
from vis.features.sessions.listing import listed_sessions
from vis.session.standing import standing_of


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
    "cancelled": lambda main: main.cancel(),
    "failed, then undone": lambda main: (main.end_turn("failed", "Invalid API key"), main.undo()),
}
PROCESSES = {"alive": lambda built: built.presence(), "dead": lambda built: built.presence(started_at=1)}


@pytest.mark.parametrize(
    ("generation", "process", "minutes_ago", "ending", "state"),
    [
        (4, "alive", 60, "asking", "needs_you"),
        (4, "alive", 60, "mid-turn", "working"),
        (4, "alive", 60, "done", "idle"),
        (4, "alive", 60, "failed", "failed"),
        (4, "dead", 1, "asking", "stopped"),
        (4, "dead", 1, "failed", "failed"),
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
    assert (listed, standing_of(session, DEMO_NOW).state) == (state, state)


def test_list_is_narrowed(home, three):
    ask(running(home, "dddd", "Tidy up"))
    add(home, "eeee", "Put away", 9000, cwd="C:\\src\\cards", archived=True)

    def names(*options):
        return "".join(each["id"][-1] for each in run_json("list", "--home", home, *options))

    assert names("--state", "needs_you") == "d"
    assert names("--state", "needs_you", "--state", "closed", "--project", "/srv/shop/") == "dac"
    assert names("--project", "cards") == "be"
    assert names("--since", run_json("list", "--home", home)[2]["updated_at"]) == "dab"
    assert [each["id"] for each in run_json("list", "--home", home) if each["archived"]] == ["session_eeee"]
    assert "matches" in run("list", "--home", home, "--state", "failed").stderr
