import pytest

from tests.support import open_session, run, run_json
from vis.demo.builder.session import SessionBuilder, usage
from vis.features.problems.finder import SessionProblems


def bash(command, output="ok"):
    return "Bash", {"command": command}, output


def red(command):
    return *bash(command, "1 failed\nCommand failed with exit code: 1."), True


def edit(path, error=False):
    return "Edit", {"path": path, "old_string": str(error)}, "no match" if error else "ok", error


def check(built):
    return run_json("check", built.save())


def warnings(built):
    return [each["code"] for each in check(built) if each["severity"] == "warning"]


def only(built, code):
    [problem] = [each for each in check(built) if each["code"] == code]
    return problem


@pytest.mark.parametrize(
    ("failed", "later", "words"),
    [
        (red("pytest -q"), bash("pytest 2>&1"), "passed at t0.2"),
        (red("pytest tests/a.py"), bash("pytest -q"), "passed at t0.2"),
        (red("cd app && make"), bash("cd app && make && make install"), "passed at t0.2"),
        (red("python -c 'x'"), bash("python -c 'y'"), "passed at t0.2"),
        (red("grep -r 'a|b' . | head"), bash("make"), "went on at t0.2"),
        (("Read", {"path": "a"}, "does not exist", True), bash("make"), "went on at t0.2"),
        (edit("a.py", error=True), edit("a.py"), "redone at t0.2"),
        (edit("a.py", error=True), edit("b.py"), ""),
        (red("pytest"), bash("pytest tests/a.py"), ""),
        (red("pytest tests/a.py"), bash("pytest tests/b.py"), ""),
        (red("pytest"), bash("pytest | tail"), ""),
        (red("make"), bash("make && make install || true"), ""),
        (red("cd app && make"), bash("cd docs && make"), ""),
        (red("echo x > /etc/hosts"), bash("make"), ""),
        (red("ls a 2>/dev/null"), bash("make"), "went on at t0.2"),
        (red("ls && make"), bash("ls"), ""),
        (red("git push"), bash("git status"), ""),
    ],
)
def test_a_failure_is_a_note_once_it_is_recovered(built, failed, later, words):
    built.main.turn("go", tools=[failed, later])
    problem, shown = only(built, "tool_error"), run("show", built.directory).stdout
    assert problem["severity"] == ("info" if words else "warning")
    assert problem["message"].endswith(f"({words})") == bool(words)
    assert ("✗" in shown, words in shown) == (not words, True)


def test_starting_a_command_in_the_background_is_no_success_until_it_ends(built):
    main = built.main
    main.turn("test", tools=[red("make")])
    main.prompt("again")
    main.step()
    task = main.start_task("make")
    main.end_turn()
    assert "tool_error" in warnings(built)
    main.end_task(task)
    assert warnings(built) == []


def test_a_failure_is_a_warning_until_a_later_turn_mends_it(built):
    built.main.turn("test", tools=[red("make")])
    session = open_session(built.save())
    finder, before = SessionProblems(session), session.present("main")
    assert finder.counts(before) == {"warning": 1}
    built.main.turn("chat")
    built.main.turn("mend", tools=[bash("make")])
    built.save()
    session.refresh()
    assert finder.counts(session.present("main")) == {"info": 1}
    assert finder.counts(session.agents["main"].scene_at(before.view.at)) == {"warning": 1}


def test_one_agent_makes_good_what_failed_in_another(built):
    built.agent("agent-0").turn("too early", tools=[bash("make")])
    built.main.turn("test", tools=[red("make")])
    assert warnings(built) == ["tool_error"]
    assert "✗" in run("show", built.directory).stdout
    built.agent("agent-0").turn("mend", tools=[bash("make")])
    shown = run("show", built.save()).stdout
    assert "✗" not in shown
    assert "passed at agent-0 t1.1" in shown
    assert only(built, "tool_error")["message"].endswith("(passed at agent-0 t1.1)")
    built.main.turn("chat")
    before = built.main.line
    built.main.turn("again", tools=[bash("make")])
    session = open_session(built.save())
    session.load_all()
    assert SessionProblems(session).counts(session.agents["main"].scene_at(before)) == {"info": 1}


def test_a_failure_that_took_long_stays_a_warning(built):
    built.main.prompt("go")
    built.main.tool(*red("make"), ms=600_000)
    built.main.tool(*bash("make"))
    built.main.end_turn()
    assert warnings(built) == ["tool_error"]


@pytest.mark.parametrize("generation", [2, 3, 4])
@pytest.mark.parametrize(("ms", "expected"), [(1000, set()), (30_000, {"provider_retry"})])
def test_retries_are_a_warning_if_together_they_took_long(home, generation, ms, expected):
    built = SessionBuilder(home, generation=generation)
    built.main.prompt("hello")
    for _ in range(3):
        built.main.retry(delay_ms=ms)
    built.main.say("Hello.")
    built.main.end_turn()
    assert set(warnings(built)) == expected


def test_a_server_that_recovered_is_a_note_in_every_agent(built):
    built.main.turn("go")
    for agent in (built.main, built.agent("agent-0")):
        agent.add("mcp.server_failed", serverName="wiki", error="closed")
    assert warnings(built) == ["mcp_failed"] * 2
    built.main.add("mcp.server_failure_resolved", serverName="wiki", resolution="recovered")
    assert warnings(built) == []


def test_a_failed_subagent_is_one_entry_with_its_price_and_comes_first(built):
    main, helper = built.main, built.agent("agent-0")
    main.turn("test", tools=[red("make")])
    main.prompt("delegate")
    main.step()
    child = main.spawn("agent-0", "Audit")
    helper.prompt("Audit")
    helper.tool(*bash("ls"), usage=usage(700, 30))
    helper.end_turn(error="out of quota")
    main.end_subagent(child, error="out of quota")
    main.end_turn()
    first, second = check(built)
    assert (first["code"], first["usage"], second["code"]) == (
        "subagent_failed",
        usage(700, 30),
        "tool_error",
    )


def test_a_subagent_that_outlives_its_task(built):
    main, helper = built.main, built.agent("agent-0")
    main.prompt("delegate")
    main.step()
    child = main.spawn("agent-0", "Review")
    helper.prompt("Review")
    helper.tool(*bash("ls"))
    main.end_subagent(child, error="timed out")
    main.end_turn()
    assert warnings(built) == ["subagent_failed"]
    main.wait(60_000)
    for name in "abc":
        helper.tool(*bash(name), usage=usage(1000))
    assert only(built, "spent_after_end")["usage"] == usage(3000)


@pytest.mark.parametrize(("origin", "expected"), [("task", ["spent_after_end"]), ("user", [])])
def test_a_subagent_that_is_woken_after_it_completed(built, origin, expected):
    main, helper = built.main, built.agent("agent-0")
    main.prompt("delegate")
    main.step()
    child = main.spawn("agent-0", "Review")
    helper.turn("Review")
    main.end_subagent(child)
    main.end_turn()
    assert check(built) == []
    main.wait(60_000)
    helper.prompt("Its build is over", origin={"kind": origin})
    helper.tool(*bash("ls"), usage=usage(50_000))
    helper.end_turn()
    assert warnings(built) == expected


def rounds(times, make):
    return [use for number in range(times) for use in make(number)]


@pytest.mark.parametrize(
    ("tools", "expected"),
    [
        (rounds(8, lambda n: [red("pytest"), bash(f"sed -i s/a/b/ {n}.py")]), []),
        (rounds(20, lambda n: [bash("git status"), bash(f"git cherry-pick {n}")]), []),
        (rounds(8, lambda n: [bash("make"), bash(f"./generate {n}")]), []),
        (rounds(15, lambda n: [bash("make"), bash(f"./generate {n}")]), ["loop"]),
        (rounds(8, lambda n: [red("sleep 5 && curl api")]), []),
        (rounds(20, lambda n: [red("sleep 5 && curl api")]), ["loop"]),
        (rounds(6, lambda n: [bash("pytest", f"3 passed in 0.{n}s"), bash(f"ls {n}")]), ["loop"]),
        (rounds(4, lambda n: [("Bash", {"command": "cat a", "description": f"Try {n}"}, "a")]), ["loop"]),
        (rounds(6, lambda n: [("Read", {"path": "a"}, "a"), edit(f"{n}.py")]), ["loop"]),
    ],
)
def test_a_repeat_is_no_loop_while_it_may_have_a_cause(built, tools, expected):
    built.main.turn("go", tools=[*tools, bash("pytest && sleep 5 && curl api"), bash("sleep 5 && curl api")])
    assert warnings(built) == expected


def test_fewer_failures_each_time_are_progress(built):
    for left, prompt in enumerate("abcdef"):
        built.main.turn(prompt, tools=[(*bash("make", f"{9 - left} failed"), True)])
    assert "loop" not in warnings(built)


@pytest.mark.parametrize(
    ("make", "expected"),
    [
        (lambda name: [("UpdateGoal", {"reason": name}, "ok")], ["loop"]),
        (lambda name: [("TaskOutput", {"task_id": "a"}, "running")], ["loop"]),
        (lambda name: [("TaskOutput", {"task_id": "a"}, f"built {name}")], []),
        (lambda name: [("Read", {"path": "PLAN.md"}, "plan"), edit(f"{name}.py")], []),
    ],
)
def test_what_counts_as_work_for_a_goal(built, make, expected):
    for name in "abcdefgh":
        built.main.prompt("Go on", origin={"kind": "system_trigger", "name": "goal_continuation"})
        for use in make(name):
            built.main.tool(*use)
        built.main.end_turn()
    assert warnings(built) == expected


def test_falls_of_the_cache_are_one_entry_however_far_it_fell(built):
    for cached in (19_456, 19_456, 0, 19_456):
        built.main.turn(f"hit {built.main.line}", usage=usage(1000, 10, 99_000))
        built.main.turn("miss", usage=usage(101_000 - cached, 10, cached))
    assert "cache stopped hitting ×4" in run("check", built.save()).stdout


def test_a_journal_that_lacks_only_its_header_and_the_text_of_a_prompt_has_notes(built):
    built.main.turn("go")
    del next(each for each in built.main.records if each["type"] == "turn.prompt")["input"]
    del built.main.records[0]
    found = {each["code"]: each["severity"] for each in check(built)}
    assert found == {"no_header": "info", "malformed_record": "info"}


def with_filler(use, times):
    return [each for number in range(times) for each in (use, bash(f"echo {number}"))]


@pytest.mark.parametrize(
    ("turns", "expected"),
    [
        ([with_filler(bash("cat a"), 6)], ["loop"]),
        ([with_filler(bash("cat a"), 5)], []),
        ([with_filler(red("make"), 5)], ["loop"]),
        ([[red("make")]] * 5, ["loop"]),
        ([[bash("git status")]] * 9, []),
        (
            [[each for number in range(9) for each in (bash("cat a", str(number)), bash(f"echo {number}"))]],
            [],
        ),
        ([[each for number in range(9) for each in (bash("make"), edit(f"{number}.py"))]], []),
        ([[each for number in range(9) for each in (bash("cat a"), bash(f"sleep {number}"))]], []),
    ],
)
def test_loops_with_other_calls_or_turns_in_between(built, turns, expected):
    for prompt, tools in zip("abcdefghi", turns, strict=False):
        built.main.turn(prompt, tools=tools)
    assert warnings(built) == expected


@pytest.mark.parametrize(("tools", "expected"), [([], ["loop"]), (["work"], [])])
def test_a_goal_whose_turns_do_nothing(built, tools, expected):
    for name in "abcdef":
        built.main.prompt("Go on", origin={"kind": "system_trigger", "name": "goal_continuation"})
        for tool in tools:
            built.main.tool(*bash(f"{tool} {name}"))
        built.main.step()
        built.main.say(f"Waiting for {name}.")
        built.main.end_turn()
    assert warnings(built) == expected


def test_a_turn_that_kimi_code_stopped_says_so_and_stands_for_its_loop(built):
    built.main.turn("go", tools=[bash("cat a")] * 12)
    next(each for each in built.main.records if each["type"] == "turn.ended")["stopReason"] = "repeat_breaker"
    assert warnings(built) == ["turn_stopped"]
    assert "stopped: it kept repeating" in run("show", built.directory, "--grade", "turn").stdout


@pytest.mark.parametrize(
    ("source", "after", "steps", "expected"),
    [("auto", 95, 5, 4), ("auto", 20, 1, 3), ("auto", 20, 5, 0), ("manual", 95, 1, 0)],
)
def test_compactions_that_gain_little_again_and_again(built, source, after, steps, expected):
    main = built.main
    for round in range(4):
        main.turn(f"go {round}", tools=[bash(f"make {round} {step}") for step in range(steps)])
        main.add("full_compaction.begin", source=source)
        main.add(
            "context.apply_compaction", summary="s", compactedCount=1, tokensBefore=100, tokensAfter=after
        )
        main.add("full_compaction.complete")
    assert warnings(built) == ["compaction_thrash"] * expected


@pytest.mark.parametrize(
    ("ms", "times", "severity"), [(60_000, 1, "warning"), (9000, 1, "info"), (9000, 20, "warning")]
)
def test_a_cancelled_compaction_is_judged_by_its_price(built, ms, times, severity):
    built.main.turn("go")
    for _ in range(times):
        built.main.add("full_compaction.begin", source="auto")
        built.main.wait(ms)
        built.main.add("full_compaction.cancel")
    assert {(each["code"], each["severity"]) for each in check(built)} == {("compaction_cancelled", severity)}


@pytest.mark.parametrize(("cached", "severity"), [(19_456, "warning"), (70_000, "warning"), (90_000, "info")])
def test_a_cache_miss_is_judged_by_the_tokens_lost(built, cached, severity):
    built.main.turn("one", usage=usage(1000, 10, 99_000))
    built.main.turn("two", usage=usage(101_000 - cached, 10, cached))
    miss = only(built, "cache_miss")
    assert (miss["severity"], miss["usage"]) == (severity, usage(100_000 - cached))


def test_a_group_of_cache_misses_is_headed_by_its_costliest(built):
    for cached in (70_000, 3_000, 50_000):
        built.main.turn("hit", usage=usage(1000, 10, 99_000))
        built.main.turn("miss", usage=usage(101_000 - cached, 10, cached))
    [row] = [line for line in run("check", built.save()).stdout.splitlines() if "cache stopped" in line]
    assert "×3  3,000 of 101,000 input tokens cached" in row
    assert "t3.1" in row


@pytest.mark.parametrize(
    ("gate", "status"),
    [("warning", 1), ("error", 0), ("loop", 0), ("loop, tool_error", 1), ("unknown_record", 1), ("lop", 2)],
)
def test_check_as_a_gate(built, gate, status):
    built.main.turn("go", tools=[red("make")])
    built.main.add("spine.open")
    assert run("check", built.save(), "--fail-on", gate).exit_code == status
