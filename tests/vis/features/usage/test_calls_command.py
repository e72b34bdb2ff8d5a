import json

import pytest

from tests.support import run, run_json
from vis.demo.builder.session import SessionBuilder

DAY = 86_400_000


def calls(*arguments):
    result = run("calls", *arguments, "--json")
    assert (result.exit_code, result.stderr) == (0, "")
    return list(map(json.loads, result.stdout.splitlines()))


def commands(*arguments):
    return [call["input"]["command"] for call in calls(*arguments)]


def bash(command, error=False):
    return "Bash", {"command": command}, "no such file" if error else "fine", error


@pytest.mark.parametrize("generation", [1, 2, 3, 4])
def test_every_agent_and_branch(home, generation):
    built = SessionBuilder(home, generation=generation)
    built.main.turn("kept", tools=[bash("ls"), bash("cat x", error=True)])
    built.main.turn("undone", tools=[bash("rm y")])
    built.main.undo()
    built.agent("agent-0").turn("help", tools=[bash("pwd")])
    found = calls(built.save())
    assert [(c["agent_id"], c["step_id"], c["subject"], c["state"], c["undone"]) for c in found] == [
        ("main", "t0.1", "ls", "done", False),
        ("main", "t0.2", "cat x", "error", False),
        ("main", "t1.1", "rm y", "done", True),
        ("agent-0", "t0.1", "pwd", "done", False),
    ]
    assert len(found) == run_json("stats", built.directory)["total"]["calls"]
    assert found == calls("--home", home)
    text = run("calls", "--home", home).stdout.splitlines()
    assert "✗ Bash cat x  no such file" in text[1]
    assert "undone" in text[2]


def test_filters(home, built):
    built.main.turn("first", tools=[bash("old"), ("Read", {"path": "a", "command": "read"}, "gone", True)])
    built.main.wait(3 * DAY)
    built.main.turn("later", tools=[bash("new", error=True)])
    built.save()
    first_day = calls("--home", home)[0]["time"][:10]
    assert commands("--home", home, "--tool", "bash") == ["old", "new"]
    assert commands("--home", home, "--failed") == ["read", "new"]
    assert commands("--home", home, "--until", first_day) == ["old", "read"]
    assert commands("--home", home, "--since", calls("--home", home)[-1]["time"]) == ["new"]


def test_what_a_fork_inherited_is_listed_once_over_a_home(home):
    for name in ("source", "fork"):
        built = SessionBuilder(home, f"session_{name}")
        built.main.turn("shared", tools=[bash("shared")])
        built.save()
    built.main.fork()
    built.main.turn("own", tools=[bash("own")])
    assert [call["inherited"] for call in calls(built.save())] == [True, False]
    assert commands("--home", home) == ["shared", "own"]


def test_a_rewritten_call_is_listed_as_it_ran(built):
    built.main.turn("go", tools=[bash("rm a"), bash("ls")])
    directory = built.save()
    records = [json.loads(line) for line in built.wire().read_text().splitlines()]
    call = next(each["event"] for each in records if each.get("event", {}).get("type") == "tool.call")
    call["display"] = {"kind": "command", "command": "trash a"}
    built.wire().write_text("".join(json.dumps(each) + "\n" for each in records))
    assert [(each["input"], each["asked"]) for each in calls(directory)] == [
        ({"command": "trash a"}, {"command": "rm a"}),
        ({"command": "ls"}, None),
    ]
    assert run("calls", directory).stdout.count("rewritten by a hook") == 1
