import random
import re
from pathlib import Path
from string import ascii_lowercase

import pytest

from tests.support import demo_directory, open_session, run, run_json
from transcript.history import prompt_cache as cache
from vis.demo.builder.session import SessionBuilder, usage
from vis.features.problems import across, causes, prices
from vis.features.problems.codes import all_codes, all_rules
from vis.features.problems.finder import SessionProblems
from vis.features.problems.rules import (
    calls,
    compactions,
    idle_turns,
    loops,
    no_progress,
    repeats,
    steps,
    tool_changes,
)

ROOT = Path(__file__).parents[4]
FAILING = ("Bash", {"command": "pytest -q"}, "1 failed in 0.3s\nCommand failed with exit code: 1.", True)
HIT, MISS = usage(500, 20, 20_000), usage(21_000, 20)
every_generation = pytest.mark.parametrize("generation", [1, 2, 3, 4])


def check(built):
    return run_json("check", built.save())


def codes(built):
    return [problem["code"] for problem in check(built)]


def messages(built):
    return {problem["code"]: problem["message"] for problem in check(built)}


@every_generation
def test_a_healthy_session_has_no_problems(home, generation):
    built = SessionBuilder(home, generation=generation)
    main = built.main
    main.turn("read", tools=[("Read", {"path": "a.py"}, "x" * 40_000)] * 2)
    main.turn("to be undone")
    main.undo()
    main.compact("So far, a file was read.")
    main.turn("more", tools=[("Bash", {"command": "ls"}, "a.py")])
    result = run("check", built.save())
    assert result.stdout == "No problems. On resume, Kimi Code would cut no journal.\n"
    assert result.exit_code == 0


def test_a_failed_call_names_its_command_and_error_and_is_no_error(built):
    built.main.turn("test", tools=[FAILING])
    [problem] = check(built)
    assert problem.pop("usage")["output"] > 0 < problem.pop("duration_ms")
    assert problem.pop("time").endswith("Z")
    assert built.main.records[problem.pop("line") - 1]["event"]["type"] == "tool.result"
    assert problem == {
        "severity": "warning",
        "code": "tool_error",
        "agent_id": "main",
        "message": "failed: Bash pytest -q: exit 1 · 1 failed in 0.3s",
        "at": "t0.1",
        "undone": False,
    }
    assert run("check", built.directory).exit_code == 0


@every_generation
def test_repeats_are_grouped_and_undone_ones_marked(home, generation):
    built = SessionBuilder(home, generation=generation)
    built.main.turn("first", tools=[FAILING])
    built.main.turn("second", tools=[(*FAILING[:2], FAILING[2].replace("0.3", "12.5"), True)])
    built.main.undo()
    assert [problem["undone"] for problem in check(built)] == [False, True]
    row, summary = run("check", built.directory).stdout.splitlines()
    assert row.startswith("⚠ failed ×2  Bash pytest -q  exit 1 · 1 failed in 0.3s  1 undone  t0.1")
    assert summary.startswith("1 warning.")


def test_a_failed_subagent_and_what_went_wrong_in_it_go_with_an_undo(built):
    built.main.prompt("delegate")
    built.main.step()
    child = built.main.spawn("agent-0", "Run the tests")
    built.agent("agent-0").turn("Run the tests", tools=[FAILING])
    built.main.end_subagent(child, error="out of quota")
    built.main.end_turn()
    found = [(each["agent_id"], each["code"], each["undone"]) for each in check(built)]
    assert found == [("main", "subagent_failed", False), ("agent-0", "tool_error", False)]
    assert messages(built)["subagent_failed"] == "subagent failed: agent-0 Run the tests: out of quota"
    built.main.undo()
    assert [each["undone"] for each in check(built)] == [True, True]


@every_generation
def test_an_open_call_is_a_problem_only_once_the_process_is_gone(home, generation):
    built = SessionBuilder(home, generation=generation)
    built.main.prompt("build")
    built.main.step()
    built.main.call("Bash", {"command": "make"})
    assert codes(built) == ["turn_interrupted", "unanswered_call"]
    built.presence()
    assert codes(built) == []


@every_generation
def test_a_retry_is_found_in_the_journal_or_the_log(home, generation):
    built = SessionBuilder(home, generation=generation)
    built.main.prompt("hello")
    built.main.retry()
    built.main.say("Hello.")
    built.main.end_turn()
    cause = "cause not logged" if generation == 4 else "429 Too many requests"
    step = "t0.2" if generation in (2, 3) else "t0.1"
    assert [each["message"] for each in check(built)] == [f"request retried: {cause} (got through at {step})"]


def test_an_imported_conversation_is_no_interrupted_turn(built):
    built.main.prompt("<system>Imported.</system><imported_conversation>…</imported_conversation>")
    assert codes(built) == []


def test_how_turns_and_replies_end(built):
    main = built.main
    main.prompt("one")
    main.end_turn(error="Invalid API key")
    main.prompt("two")
    main.end_turn("blocked")
    main.prompt("three")
    main.step()
    main.call("Bash", {"command": "sleep 60"})
    main.cancel()
    main.blocked_prompt("four", "needs a ticket")
    main.prompt("five")
    for finish in ("max_tokens", "filtered", "error", "end_turn"):
        main.step()
        main.say("…")
        main.end_step(finish)
    main.end_turn()
    found = messages(built)
    assert list(found)[:4] == ["turn_failed", "turn_blocked", "model_filtered", "prompt_refused"]
    assert set(list(found)[4:]) == {"model_max_tokens", "step_error", "turn_cancelled"}
    assert found["turn_failed"] == "turn failed: Invalid API key"
    assert found["prompt_refused"] == "prompt blocked: needs a ticket"


def test_tasks_that_failed_were_killed_or_were_lost(built):
    main = built.main
    main.prompt("start them")
    main.step()
    tasks = [main.start_task(f"job {name}") for name in "abcd"]
    main.end_turn()
    main.end_task(tasks[0])
    main.end_task(tasks[1], "failed", exitCode=3)
    main.end_task(tasks[2], "killed", exitCode=None, stopReason="not needed")
    assert messages(built) == {
        "task_failed": "task failed: job b: exit 3",
        "task_killed": "task killed: job c: not needed",
        "task_lost": "task lost: job d",
    }


def test_a_rejection_is_a_note_and_not_a_failed_call(built):
    main = built.main
    main.prompt("clean")
    main.step()
    main.resolve(main.ask_approval("Bash", {"command": "rm -r logs"}), "rejected", feedback="Keep them")
    main.end_turn()
    assert [(each["severity"], each["message"]) for each in check(built)] == [
        ("info", "rejected: Bash rm -r logs: Keep them")
    ]


def test_single_records_and_the_state_at_the_end(built):
    main = built.main
    main.turn("read", tools=[("Read", {"path": "big"}, "the start")])
    next(r for r in main.records if "result" in r.get("event", {}))["event"]["result"]["truncated"] = True
    main.add("mcp.server_failed", serverName="wiki", error="Connection closed")
    main.add("spine.open")
    main.add("full_compaction.cancel", error={"message": "too long"})
    main.add("full_compaction.begin", source="auto")
    main.enter_plan()
    assert list(messages(built).values()) == [
        "MCP server failed: wiki: Connection closed",
        "compaction failed: too long",
        "compaction never ended",
        "result truncated: Read big",
        "unknown record: spine.open",
        "plan mode is still on",
    ]


def test_a_step_without_an_end_in_a_turn_that_went_on(built):
    built.main.turn("read", tools=[("Read", {"path": "a"}, "a")])
    built.main.records.remove(next(r for r in built.main.records if "finishReason" in r.get("event", {})))
    assert codes(built) == ["unfinished_step"]


LITTLE = "with little change in the results"


def status(output, command="cat status"):
    return "Bash", {"command": command}, output


def edit(number):
    return "Edit", {"path": "a.py", "new_string": str(number)}, "Replaced"


@pytest.mark.parametrize(
    ("tools", "expected"),
    [
        ([FAILING] * 76, ["loop: Bash pytest -q: 76 times in a row"]),
        ([status("same")] * 4, ["loop: Bash cat status: 4 times in a row"]),
        ([status("same")] * 3, []),
        ([edit(1), FAILING] * 4, ["loop: Edit a.py: 4 times in a row, in turn with Bash pytest -q"]),
        ([use for number in range(8) for use in (edit(number), FAILING)], []),
        ([status(f"{done}%") for done in range(19)], []),
        ([status(f"{done}%") for done in range(20)], [f"loop: Bash cat status: 20 times in a row, {LITTLE}"]),
        ([status("up"), status("down")] * 10, [f"loop: Bash cat status: 20 times in a row, {LITTLE}"]),
        ([status(f"page {letter}", "next-page") for letter in ascii_lowercase], []),
        ([status(f"passed in 0.{n}s") for n in range(4)], ["loop: Bash cat status: 4 times in a row"]),
        ([status("same", "sleep 5; cat status")] * 25, []),
        ([("TaskOutput", {"task_id": "bash-1"}, "running")] * 25, []),
    ],
)
def test_loops_are_told_from_progress_and_polling(built, tools, expected):
    built.main.turn("go", tools=tools)
    assert [each["message"] for each in check(built) if each["code"] == "loop"] == expected


@pytest.mark.parametrize(("seconds", "expected"), [(29, []), (243, ["slow_first_token"])])
def test_a_slow_first_token(built, seconds, expected):
    built.main.turn("hello")
    end = next(r["event"] for r in built.main.records if "finishReason" in r.get("event", {}))
    end["llmFirstTokenLatencyMs"] = seconds * 1000
    assert codes(built) == expected


@pytest.mark.parametrize(
    ("between", "second", "expected"),
    [
        (lambda main: None, MISS, ["cache stopped hitting: 0 of 21,000 input tokens cached, after 20,000"]),
        (lambda main: None, usage(90_000, 20, 20_000), []),
        (lambda main: None, {"inputOther": 21_000, "output": 20}, []),
        (lambda main: main.compact("summary"), MISS, []),
        (lambda main: main.undo(), MISS, []),
        (lambda main: main.clear(), MISS, []),
        (lambda main: main.wait(6 * 60_000), MISS, []),
        (lambda main: main.add("config.update", modelAlias="other"), MISS, []),
    ],
)
def test_only_an_unexplained_cache_miss_is_a_problem(built, between, second, expected):
    built.main.turn("one", usage=HIT)
    between(built.main)
    built.main.turn("two", usage=second)
    built.main.turn("three", usage=second)
    assert [each["message"] for each in check(built)] == expected


@pytest.mark.parametrize("seed", range(3))
def test_following_a_session_finds_what_reading_it_afresh_does(home, seed):
    directory = demo_directory(home)
    wire = directory / "agents/main/wire.jsonl"
    extra = SessionBuilder(home / "other").main
    extra.turn("again", tools=[FAILING] * 6)
    data = wire.read_bytes() + b"junk\n" + extra.bytes(1)
    wire.write_bytes(b"")
    session = open_session(directory, assume_running=seed == 0)
    session.load_all()
    live, randomness, written = SessionProblems(session), random.Random(seed), 0
    while written < len(data):
        with wire.open("ab") as file:
            written += file.write(data[written : written + randomness.randint(1, 4000)])
        session.refresh()
        scene = session.agents["main"].scene
        cold = SessionProblems(session)
        assert sorted(live.at(scene)) == sorted(cold.at(scene))
        assert live.counts(scene) == cold.counts(scene)
    assert {"loop", "tool_error", "resume_cut"} <= {problem.code for problem in live.at(scene)}


def test_the_page_has_every_code_with_its_severity_and_every_threshold():
    page = (ROOT / "docs/problems.md").read_text(encoding="utf-8")
    documented = dict(re.findall(r"^\| `([a-z0-9_]+)` \| (error|warning|info) \|", page, re.M))
    rules = {rule.code: rule.severity for rule in all_rules()}
    assert set(documented) == all_codes()
    source = "".join(path.read_text(encoding="utf-8") for path in (ROOT / "transcript").rglob("*.py"))
    flaws = re.findall(r'(?:Flaw\(\s*line,|Damage\()\s*"(\w+)"|return "(\w+_(?:header|protocol))"', source)
    assert set(map("".join, flaws)) <= set(documented)
    assert [code for code in documented if code not in rules and f'"{code}"' not in source] == []
    assert rules.items() <= documented.items()
    constants = {
        name: value
        for module in (
            cache,
            across,
            causes,
            prices,
            calls,
            compactions,
            idle_turns,
            loops,
            repeats,
            steps,
            no_progress,
            tool_changes,
        )
        for name, value in vars(module).items()
    }
    thresholds = {
        n: str(v) for n, v in constants.items() if type(v) is int and n != "ONLY_NOW" and n[0] != "_"
    }
    assert dict(re.findall(r"^\| `([A-Z_]+)` \| (\d+) \|", page, re.M)) == thresholds
