import re

import pytest

from tests.homes import ask, running
from tests.printed import found, row, shown
from tests.support import frames_of, open_session, rebuild, run, run_json, turns_of
from transcript.history.outline import entry_at, record_lines
from transcript.wire.failures import read_failure
from vis.demo.builder.session import SessionBuilder
from vis.entries.entry_details import entry_detail
from vis.render.blocks import blocks_text

CWD = "/work/shop"


def test_the_option_that_was_chosen_is_marked(built):
    built.main.prompt("go")
    question = built.main.ask_question("Which?", ["SQL", "SQLite"])
    assert re.findall(r"([○●]) (SQL\w*)", shown(built, "--conversation")) == [("○", "SQL"), ("○", "SQLite")]
    built.main.answer(question, "SQLite")
    assert re.findall(r"([○●]) (SQL\w*)", shown(built, "--conversation")) == [("○", "SQL"), ("●", "SQLite")]


def test_a_question_takes_as_long_in_show_as_in_stats_and_its_wait_stands_apart(built):
    built.main.prompt("go")
    question = built.main.ask_question("Which?")
    built.main.wait(90_000)
    built.main.answer(question, "Yes")
    built.main.end_turn()
    ran = re.search(r'answered after 1m30s: "Yes" +(\d+)ms$', row(built, "Which?"))
    assert int(ran[1]) == run_json("stats", built.directory)["tools"]["AskUserQuestion"]["total_ms"]


def one_call(built, name, args, display, cwd=CWD):
    main = built.main
    main.add("environment.set_binding", environmentId="local", cwd=cwd)
    main.prompt("go")
    main.step()
    main.result(main.call(name, args, display=display), "ok")
    main.end_turn()


@pytest.mark.parametrize(
    ("name", "args", "display", "ran", "asked"),
    [
        ("Bash", {"command": "echo asked"}, {"command": "echo ran"}, "echo ran", "echo asked"),
        ("Read", {"path": "out.txt"}, {"path": f"{CWD}/box/out.txt"}, "box/out.txt", '"out.txt"'),
        ("Read", {"path": "/etc/hosts"}, {"path": "/box/etc/hosts"}, "/box/etc/hosts", '"/etc/hosts"'),
        ("Write", {"path": "a", "content": "one"}, {"path": f"{CWD}/a", "content": "1\n2\n"}, "+2", '"one"'),
        ("Edit", {"old_string": "a", "new_string": "bb"}, {"before": "a", "after": "1\n2"}, "+2 -1", '"bb"'),
        ("Glob", {"pattern": "**"}, {"detail": "pattern: *.py, path: src"}, "*.py", '"**"'),
        ("FetchURL", {"url": "https://a.test"}, {"url": "https://b.test"}, "b.test", "a.test"),
    ],
)
def test_a_rewritten_call_shows_what_ran_and_what_was_asked(built, name, args, display, ran, asked):
    one_call(built, name, args, display)
    assert ran in row(built, "rewritten by a hook")
    assert asked in shown(built, "--full").partition("what the model asked for")[2]
    assert len(found(built, "call_rewritten")) == 1
    frame = frames_of(turns_of(rebuild(built.main))[0])[0]
    assert frame["input"] == args != args | frame["rewrittenInput"]


@pytest.mark.parametrize(
    ("typed", "resolved", "cwd"),
    [
        ("./a//b/../c.py", f"{CWD}/a/c.py", CWD),
        ("../c.py", "/work/c.py", CWD),
        ("../c.py", "/work/c.py", ""),
        (".", CWD, CWD),
        ("src/", f"{CWD}/src", CWD),
        ("~/notes", "/home/me/notes", CWD),
        ("kimi-file://f1", "/home/me/media/f1.png", CWD),
        ("plan.md", "/home/me/s/agents/main/plans/plan.md", CWD),
        ("a.py", f"{CWD}/.tower/worktrees/wt-1/a.py", CWD),
        ("src\\A.py", "C:/Shop/src/A.py", "C:\\Shop"),
        ("/c/Shop/a.py", "C:/Shop/a.py", "C:\\Shop"),
        ("a\\b.py", f"{CWD}/a/b.py", CWD),
        ("./a\\b.py", f"{CWD}/a\\b.py", CWD),
        ("a.py", "/tmp/shop/a.py", "/private/tmp/shop"),
        ("src\\a.py", "//nas/share/src/a.py", "\\\\nas\\share"),
    ],
)
def test_a_resolved_path_is_no_rewrite(built, typed, resolved, cwd):
    one_call(built, "Read", {"path": typed}, {"path": resolved}, cwd)
    assert not found(built, "call_rewritten")


def tower(main, workers, *, with_tasks=True):
    main.prompt("build")
    main.step()
    call = main.call("TowerExec", {"code": "spawn()"}, "Exec:7")
    infos = []
    for number in range(workers):
        agent_id, parent = f"agent-{number}", {"parentToolCallId": f"Exec:7:{number + 3}"}
        main.add("subagent.spawned", subagentId=agent_id, runInBackground=True, **parent)
        infos.append({"taskId": f"towerspawn-{number}", "kind": "agent", "agentId": agent_id, **parent})
        if with_tasks:
            main.add("task.started", info=infos[-1] | {"status": "running"})
    main.result(call, "ok")
    main.end_turn()
    return infos


def test_a_tower_worker_is_one_task_linked_to_its_call(built):
    first, _ = tower(built.main, 2)
    built.main.add("subagent.completed", subagentId="agent-0", resultSummary="Built.")
    built.main.add("task.terminated", info=first | {"status": "completed"})
    page = rebuild(built.main, running=True)
    tasks = [(task["taskId"], task["state"], task.get("resultSummary")) for task in page["tasks"]]
    assert tasks == [("towerspawn-0", "completed", "Built."), ("towerspawn-1", "running", None)]
    assert [each["agentId"] for each in frames_of(turns_of(page)[0])[0]["agentRefs"]] == [
        "agent-0",
        "agent-1",
    ]
    assert "→ agent-0, agent-1" in row(built, "TowerExec")


def test_a_worker_that_gets_no_task_record_goes_by_its_own_id(built):
    tower(built.main, 1, with_tasks=False)
    assert [task["taskId"] for task in rebuild(built.main)["tasks"]] == ["agent-0"]


def test_an_aborted_task_was_killed(built):
    built.main.prompt("go")
    built.main.step()
    built.main.end_task(built.main.start_task("sleep 9"), "aborted")
    assert [task["state"] for task in rebuild(built.main)["tasks"]] == ["killed"]
    assert len(found(built, "task_killed")) == 1


def test_an_aborted_member_of_a_swarm_was_killed(home):
    main = SessionBuilder(home, generation=3).main
    main.prompt("go")
    main.tool("AgentSwarm", {}, '<subagent agent_id="agent-0" outcome="aborted">x</subagent>')
    assert [task["state"] for task in rebuild(main)["tasks"]] == ["killed"]


def lose_a_subagent(built):
    main = built.main
    main.prompt("go")
    main.step()
    spawned = main.spawn("agent-0", "look", background=True)
    child = built.agent("agent-0")
    child.prompt("look")
    main.end_turn()
    main.wait(5000)
    main.end_task(spawned.task, "lost")
    return main, child


@pytest.mark.parametrize("resumed", [False, True])
def test_a_lost_subagent_is_running_once_it_writes_again(home, resumed):
    built = SessionBuilder(home, generation=3)
    main, child = lose_a_subagent(built)
    main.prompt("go on")
    if resumed:
        child.wait(1000)
        child.prompt("look again")
    directory = built.save()
    state = "running" if resumed else "lost"
    assert rebuilt_state(directory, child.now) == (state, "running" if resumed else "interrupted")


@pytest.mark.parametrize("generation", [3, 4])
@pytest.mark.parametrize(
    ("reason", "state"), [("completed", "completed"), ("failed", "failed"), ("cancelled", "killed")]
)
def test_a_lost_subagent_that_was_resumed_ends_as_its_turn_does(home, generation, reason, state):
    built = SessionBuilder(home, generation=generation)
    main, child = lose_a_subagent(built)
    lost_line = main.line
    child.wait(1000)
    child.prompt("look again")
    main.turn("meanwhile")
    child.wait(1000)
    child.end_turn(reason)
    directory = built.save()
    moments = [["--at", lost_line], ["--at", main.line - 1], []]
    states = [run_json("show", directory, *at)["tasks"][0]["state"] for at in moments]
    assert states == ["lost", "running", state]
    assert "resumed" in found(built, "task_lost")[0]["message"]


def test_a_lost_subagent_that_then_reports_has_completed(built):
    main = built.main
    main.prompt("go")
    main.step()
    main.end_task(main.spawn("agent-0", "look", background=True).task, "lost")
    main.add("subagent.completed", subagentId="agent-0")
    assert [task["state"] for task in rebuild(main)["tasks"]] == ["completed"]


def rebuilt_state(directory, now):
    session = open_session(directory, clock=lambda: now)
    view, own = session.present("main").view, session.present("agent-0").view
    return view.task_info(view.tasks[0]).state, own.turn_state(own.last_turn)


def test_auto_review_is_shown_on_the_call_that_it_judged(built):
    main = built.main
    main.prompt("go")
    for command, decision in [("ls", "allow"), ("rm x", "deny"), ("pwd", None)]:
        main.step()
        if decision:
            main.add("auto_review.decision", toolCallId="Bash_0", decision=decision, risk="low", reason="why")
        main.result(main.call("Bash", {"command": command}, "Bash_0"), "no", error=decision == "deny")
        main.end_step()
    assert "auto review allowed" in row(built, "Bash ls")
    assert "auto review denied: why" in row(built, "Bash rm x")
    assert "review" not in row(built, "Bash pwd")
    assert len(re.findall(r"risk:? +low", shown(built, "--full"))) == 2
    reviews = [frame.get("autoReview", {}).get("decision") for frame in frames_of(turns_of(rebuild(main))[0])]
    assert reviews == ["allow", "deny", None]


def test_a_review_is_one_of_the_records_of_its_call_although_it_comes_first(built):
    main = built.main
    main.prompt("go")
    main.step()
    reviewed = {}
    for call_id in ("a", "b"):
        main.add("auto_review.decision", toolCallId=call_id, decision="allow", reason="harmless")
        reviewed[call_id] = main.line
    for call_id in reviewed:
        main.result(main.call("Bash", {"command": call_id}, call_id), "ok")
    view = open_session(built.save()).present("main").view
    first, second = view.calls(view.last_turn)
    for call in (first, second):
        assert entry_at(view, reviewed[call.id]) is call
        assert record_lines(view, call) == [reviewed[call.id], call.call_line, call.result_line]


def test_titles_and_the_subjects_of_problems_show_no_markdown_marks(home):
    built = SessionBuilder(home, title="Fix **this** now")
    built.main.prompt("Fix **this** now")
    built.main.end_turn("cancelled")
    directory = built.save()
    for command in ("show", "stats", "check"):
        text = run(command, directory).stdout
        assert "Fix this now" in text
        assert "**" not in text
    assert run_json("list", "--home", home)[0]["title"] == "Fix **this** now"


@pytest.mark.parametrize("generation", [1, 2, 3, 4])
def test_an_approval_for_the_session_says_so(home, generation):
    built = SessionBuilder(home, generation=generation)
    main = built.main
    main.prompt("go")
    for command, scope in [("make", "session"), ("ls", None)]:
        main.step()
        main.result(main.resolve(main.ask_approval("Bash", {"command": command}), scope=scope), "ok")
        main.end_step()
    assert "approved for the session" in row(built, "Bash make")
    assert "session" not in row(built, "Bash ls")


PAGED = "Results truncated to 2 lines (total: 12). Use offset=2 to see more."
AROUND = {"output_mode": "content", "-C": 1}


@pytest.mark.parametrize(
    ("name", "options", "output", "figure"),
    [
        ("Grep", {}, f"a\nb\n{PAGED}", "2 of 12 matches"),
        ("Grep", {}, "No idea.txt", "1 match"),
        ("Grep", {}, "No non-sensitive matches found\nFiltered 1 sensitive file(s): .env", "no match"),
        (
            "Grep",
            {"output_mode": "count_matches"},
            "Found 5 total occurrences across 2 files.\na:3",
            "5 matches",
        ),
        ("Grep", AROUND, "a-1-x:2:\na:2:hit\n--\nv-1-b.py:9:hit\nv-1-b.py-10-y", "2 matches"),
        ("Grep", AROUND, f"a-1-x\na:2:hit\n{PAGED}", "1+ matches"),
        ("Glob", {}, "Showing matches 3–4 of 16.\nContinue with the same search.\na\nb", "2 of 16 matches"),
        ("Glob", {}, "a\nb\nFound 2 matches", "2 matches"),
        ("Glob", {}, "[Truncated at 2 matches]\nOnly the first 2 matches are returned.\na\nb", "2+ matches"),
    ],
)
def test_a_search_counts_matches_and_no_notices(built, name, options, output, figure):
    built.main.turn("go", tools=[(name, {"pattern": "x", **options}, output)])
    assert f" {figure} " in row(built, name)


NUMBERS = "".join(f"{number}\n" for number in range(2000))
EXIT = "Command failed with exit code: 7."


@pytest.mark.parametrize(
    ("output", "reason"),
    [
        (f"test_errors ok\n{NUMBERS}KeyError: 'x'\n1 failed\n{EXIT}", "exit 7 · KeyError: 'x'"),
        (f"{NUMBERS[:300]}\ndisk is full\n{EXIT}", "exit 7 · disk is full"),
        (f"a.c:1: error: no\n{NUMBERS}{EXIT}", "exit 7 · a.c:1: error: no"),
        (f"0 errors\n{NUMBERS}Command killed by timeout (5s)", "Command killed by timeout (5s)"),
        (f"ls: no such file\nfailed too\n{EXIT}", "exit 7 · ls: no such file"),
        (
            "Tool output exceeded 50000 characters.\noutput_path: /error.log\n[preview: chars [0, 2)]\n1\n"
            f"[preview: chars [8, 99)]\nout of room\n{EXIT}\n\ntask_id: bash-1\noutput_size_bytes: 99",
            "exit 7 · out of room",
        ),
    ],
)
def test_the_cause_of_a_failure(output, reason):
    assert read_failure(output).reason == reason


def test_a_call_that_waits_for_approval_is_not_said_to_run(home):
    built = running(home, "4be1a07c", "Free some space", "The disk is full")
    ask(built)
    session = open_session(built.directory, assume_running=True)
    scene = session.present("main")
    detail = entry_detail(scene, scene.view.calls(scene.view.last_turn)[-1])
    assert blocks_text(detail.blocks).endswith("? pending  waiting for approval")
