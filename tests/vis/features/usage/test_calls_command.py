import json

import pytest

from tests.support import demo_directory, run, run_json, turns_of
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
    records = [json.loads(line) for line in built.wire().read_text("utf-8").splitlines()]
    call = next(each["event"] for each in records if each.get("event", {}).get("type") == "tool.call")
    call["display"] = {"kind": "command", "command": "trash a"}
    built.wire().write_text("".join(json.dumps(each) + "\n" for each in records), "utf-8", newline="")
    assert [(each["input"], each["asked"]) for each in calls(directory)] == [
        ({"command": "trash a"}, {"command": "rm a"}),
        ({"command": "ls"}, None),
    ]
    assert run("calls", directory).stdout.count("rewritten by a hook") == 1


def test_turns_and_outputs(built):
    for number in range(4):
        built.main.turn(f"ask {number}", tools=[("Bash", {"command": f"c{number}"}, f"printed {number}")])
    directory = built.save()
    assert commands(directory, "--turn", "1..2") == ["c1", "c2"]
    assert "output" not in calls(directory)[0]
    assert [each["output"] for each in calls(directory, "--turn", "3", "--output")] == ["printed 3"]
    assert run("calls", directory, "--turn", "0", "--output").stdout.splitlines()[1].strip() == "printed 0"
    assert "needs SESSION" in run("calls", "--turn", "1").stderr
    for turns, shown in {"0": [0], "1..2": [1, 2], "t2..": [2, 3]}.items():
        assert [each["ordinal"] for each in turns_of(run_json("show", directory, "--turn", turns))] == shown
    assert "it has t0 to t3" in str(run("show", directory, "--turn", "9").exception)


def test_the_turns_share_out_the_calls_of_subagents(home):
    directory = demo_directory(home)
    every = calls(directory)
    last = turns_of(run_json("show", directory))[-1]["ordinal"]
    by_turn = [call for number in range(last + 1) for call in calls(directory, "--turn", number)]
    assert any(call["agent_id"] != "main" for call in every)
    assert sorted(map(json.dumps, by_turn)) == sorted(map(json.dumps, every))


def test_passing_over_journals_loses_no_call_and_no_warning(home, built):
    demo_directory(home)
    every = calls("--home", home)
    for tool in {call["tool"] for call in every}:
        assert calls("--home", home, "--tool", tool.upper()) == [c for c in every if c["tool"] == tool]
    built.main.turn("go", tools=[bash("ls")])
    built.save()
    built.wire().write_bytes(built.wire().read_bytes().replace(b"}\n", b"\n", 3))
    assert "damaged" in run("calls", "--home", home, "--tool", "Absent").stderr
