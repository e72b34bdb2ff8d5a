import shutil

from tests.homes import add, ask, running
from tests.support import run, run_json
from vis.features.wait import command


def test_a_closed_session_returns_at_once_with_its_last_words(home):
    result = run("wait", add(home, "aaaa", "Fix paging", 5).directory)
    assert result.exit_code == 0
    assert result.stdout.startswith("finished")
    assert result.stdout.endswith("\nAll done with aaaa.\n")


def test_it_names_the_agent_that_needs_the_user(home):
    built = running(home, "aaaa", "Tidy up")
    built.main.spawn("agent-0", "Clean up")
    built.agent("agent-0").prompt("Clean up")
    ask(built, built.agent("agent-0"))
    found = run_json("wait", built.directory)
    assert (found["outcome"], found["agent_id"]) == ("needs_you", "agent-0")
    assert "rm -r build" in found["message"]


def test_it_outlasts_a_background_agent_and_tells_when_the_process_dies(home):
    built = running(home, "aaaa", "Tidy up")
    built.main.spawn("agent-0", "Clean up", background=True)
    built.agent("agent-0").prompt("Clean up")
    built.main.reply("It runs.")
    built.main.end_turn()
    result = run("wait", built.save(), "--timeout", 0)
    assert (result.exit_code, result.stdout) == (1, "timeout: agent-0 is waiting on the model\n")
    shutil.rmtree(built.directory / "presence")
    built.presence(2**31 - 1)
    assert run_json("wait", built.save())["outcome"] == "interrupted"


def test_it_returns_when_the_turn_fails_later(home, monkeypatch):
    built = running(home, "aaaa", "Tidy up")

    def follow(session, stop, real=command.follow):
        yield
        built.main.end_turn("failed", "Invalid API key")
        built.save()
        yield from real(session, stop)

    monkeypatch.setattr(command, "follow", follow)
    found = run_json("wait", built.directory)
    assert (found["outcome"], found["message"]) == ("failed", "t0 failed: Invalid API key")
