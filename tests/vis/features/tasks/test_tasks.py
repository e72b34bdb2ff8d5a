import json

import pytest

from tests.support import demo_directory, drive, open_session, run, run_json
from vis.demo.builder.session import START, SessionBuilder
from vis.features.catalogue import PANELS
from vis.features.tasks.panel import Tasks
from vis.render.blocks import blocks_text
from vis.render.row import row_text


def shown(directory, agent="main", at=None):
    """The text of each row's detail, by the text of the row."""
    session, view = open_session(directory), Tasks()
    session.load_all()
    scene = session.agents[agent].scene_at(at) if at else session.present(agent)
    return {
        " ".join(row_text(view.draw(scene, row, 100)).split()): blocks_text(view.detail(scene, row).blocks)
        for row in view.rows(scene)
    }


def run_task(journal, command, status="completed", output=""):
    journal.prompt("run it")
    task = journal.start_task(command)
    journal.end_turn()
    journal.task_output(task, output)
    journal.wait(task.info["startedAt"] + 3000 - journal.now)
    journal.end_task(task, status)


def job(job_id, **fields):
    return {"id": job_id, "cron": "0 9 * * *", "prompt": f"do {job_id}", "createdAt": START, **fields}


@pytest.mark.parametrize("generation", [1, 2, 3, 4])
def test_tasks_have_state_exit_code_duration_and_output(home, generation):
    built = SessionBuilder(home, generation=generation)
    run_task(built.main, "make")
    run_task(built.main, "make test", "failed", "".join(f"line {number}\n" for number in range(50)))
    rows = shown(built.save())
    assert list(rows) == [
        "Tasks of main 1 failed 1 completed time",
        "✓ shell make exit 0 3.0s",
        "✗ shell make test failed: exit 1 3.0s",
    ]
    detail = rows["✗ shell make test failed: exit 1 3.0s"]
    assert "last lines\nline 42\n" in detail
    assert "output\nline 0\n" in detail


def test_the_shown_agent_comes_first(built):
    run_task(built.main, "make")
    run_task(built.agent("agent-0"), "lint")
    headings = [row for row in shown(built.save(), "agent-0") if row.startswith("Tasks")]
    assert headings == ["Tasks of agent-0 1 completed time", "Tasks of main 1 completed time"]


def test_a_task_outlives_the_undo_of_its_turn(built):
    run_task(built.main, "make")
    built.main.undo()
    assert "does not stop a task" in shown(built.save())["✓ shell make ↶ undone exit 0 3.0s"]


def test_the_past_has_no_later_end_or_output(built):
    run_task(built.main, "make", "failed", "the error")
    rows = shown(built.save(), at=built.main.line - 1)
    assert list(rows) == ["Tasks of main 1 running time", "● shell make running 0s"]
    assert "the error" not in rows["● shell make running 0s"]


def test_a_question_task_shows_the_question_and_its_answer(built):
    built.main.prompt("ask me")
    question = built.main.ask_question("Which port?", ["80", "8080"])
    info = {"taskId": "question-1", "kind": "question", "description": "Port", "toolCallId": question.call.id}
    built.main.add("task.started", info=info | {"status": "running"})
    built.main.answer(question, "8080")
    built.main.add("task.terminated", info=info | {"status": "completed"})
    assert 'Which port?\nanswered: "8080"' in shown(built.save())["✓ question Port"]


def test_cron_records(built):
    built.main.add("cron.add", task=job("daily"))
    before = built.main.add("cron.add", task=job("once", recurring=False))
    built.main.add("cron.add", task="not a job")
    built.main.add("cron.cursor", id="daily", lastFiredAt=START)
    built.main.prompt("do daily", origin={"kind": "cron_job", "jobId": "daily"})
    built.main.end_turn()
    built.main.add("cron.delete", ids=["once", "unknown", 7])
    (heading, _), (daily, detail), (once, _) = shown(built.save()).items()
    assert heading == "Cron jobs of main 1 scheduled"
    assert daily.startswith("◷ 0 9 * * * do daily recurring fired ")
    assert "started 1 turn" in detail
    assert once == "⊘ 0 9 * * * do once deleted once"
    assert list(shown(built.directory, at=before))[1:] == [
        "◷ 0 9 * * * do daily recurring",
        "◷ 0 9 * * * do once once",
    ]


def test_the_old_engine_has_cron_files_and_calls(home):
    built = SessionBuilder(home, generation=1)
    create = "CronCreate", {"cron": "* * * * *", "prompt": "poll"}, "id: gone\ncron: * * * * *"
    built.main.turn("schedule", tools=[create, ("CronDelete", {"id": "gone"}, "Deleted.")])
    built.main.file("cron/kept.json", json.dumps(job("kept", createdAt=built.main.wait(60_000))))
    built.main.file("cron/broken.json", "{")
    deleted = "⊘ * * * * * poll deleted recurring"
    assert list(shown(built.save()))[1:] == [deleted, "◷ 0 9 * * * do kept recurring"]
    assert list(shown(built.directory, at=built.main.line - 1))[1:] == [deleted]


def test_goals_and_the_todo_list(built):
    built.main.goal("Pass the tests", budgetLimits={"turnBudget": 6})
    built.main.update_goal(turnsUsed=3)
    built.main.update_goal(status="complete", reason="all green")
    built.main.clear_goal()
    built.main.goal("Dropped")
    built.main.clear_goal()
    built.main.goal("Deploy")
    built.main.update_goal(turnsUsed=1)
    built.main.prompt("go")
    built.main.todos({"Build": "done", "Ship": "in_progress"})
    rows = shown(built.save())
    assert list(rows) == [
        "Goals",
        "◎ Pass the tests complete",
        "◎ Dropped cleared",
        "◎ Deploy active",
        "Todo list 1/2 done",
        "[x] Build",
        "[>] Ship",
    ]
    assert "turns: 3 of 6" in rows["◎ Pass the tests complete"]
    assert "complete  all green" in rows["◎ Pass the tests complete"]


async def test_a_running_task_has_a_clock_and_live_output(built):
    built.main.prompt("serve")
    task = built.main.start_task("npm start")
    built.presence()
    now = [built.main.now + 5000]
    async with drive(built.save(), now=lambda: now[0]) as app:
        await app.press("5")
        assert app.cursor_line.split()[-2:] == ["running", "5s"]
        now[0] += 60_000
        await app.until("running  1m05s")
        built.main.task_output(task, "starting\nlistening\n")
        built.save()
        await app.until("npm start  listening")
        built.main.end_task(task, "killed")
        built.save()
        await app.until(lambda: "killed" in app.cursor_line)


async def test_no_clock_runs_for_a_process_that_may_be_long_gone(home):
    built = SessionBuilder(home, generation=3)
    built.main.prompt("serve")
    built.main.start_task("npm start")
    async with drive(built.save()) as app:
        await app.press("5")
        assert "running? process unknown" in app.cursor_line


async def test_keys_lead_to_sections_turns_and_subagents(built):
    built.main.prompt("delegate")
    built.main.todos({"Look": "pending"})
    child = built.main.spawn("agent-0", "look around", background=True)
    built.agent("agent-0").turn("look around")
    built.main.end_subagent(child, "Found it.")
    async with drive(built.save()) as app:
        await app.press("5")
        assert "Found it." in app.text
        await app.press("K")
        assert "[ ] Look" in app.cursor_line
        await app.press("J", "enter")
        assert app.screen.navigator.position.panel == "Turns"
        assert "look around" in app.cursor_line
        await app.press("5", "l")
        assert app.screen.navigator.position.agent_id == "agent-0"


@pytest.mark.parametrize("size", [(140, 40), (80, 24)])
async def test_snapshot(home, snapshot, size):
    async with drive(demo_directory(home), size=size) as app:
        await app.press("5")
        snapshot("tasks_{}x{}".format(*size), app.text)


def test_a_long_output_is_shown_whole_only_once_its_task_has_ended(built):
    built.main.prompt("build")
    task = built.main.start_task("make")
    built.main.task_output(task, "first line\n" + "compiling\n" * 300_000 + "last line\n")
    built.presence()
    (detail,) = (text for row, text in shown(built.save()).items() if "make" in row)
    assert ("first line" in detail, "last line" in detail) == (False, True)
    assert "are not shown while it runs" in detail
    built.main.end_task(task)
    (detail,) = (text for row, text in shown(built.save()).items() if "make" in row)
    assert "first line" in detail


def ended_task(built, status, **info):
    built.main.prompt("go")
    task = built.main.start_task("npm run dev", "Serve")
    built.main.end_turn()
    built.main.wait(3_600_000)
    built.main.end_task(task, status, **info)
    built.save()
    return [(each["code"], each["severity"]) for each in run_json("check", built.directory)]


async def test_a_command_that_was_left_running_on_purpose_is_no_warning(built):
    problems = ended_task(built, "lost", outputMayGrow=True, stopReason="Left running (pid 4242).")
    assert problems == [("task_left_running", "info")]
    assert "Serve  left running when the session closed" in run("show", built.directory).stdout
    [task] = run_json("show", built.directory)["tasks"]
    assert (task["state"], task["outputMayGrow"]) == ("lost", True)
    async with drive(built.directory) as app:
        await app.press(PANELS["Tasks"].key)
        assert "1 left running" in app.text
        assert "output may still grow" in app.text


def test_any_other_lost_command_is_a_warning(built):
    assert ended_task(built, "lost") == [("task_lost", "warning")]


@pytest.mark.parametrize(("reason", "went_wrong"), [("session takeover", False), ("Too slow", True)])
def test_a_killed_task_says_why_and_a_takeover_is_no_error(built, reason, went_wrong):
    assert ended_task(built, "killed", stopReason=reason, exitCode=-1) == [("task_killed", "info")]
    assert f"killed: {reason}" in run("show", built.directory).stdout
    view = open_session(built.directory).present("main").view
    assert view.task_info(view.tasks[0]).went_wrong is went_wrong


def test_the_text_of_a_stopped_subagent_is_shown_as_partial_and_not_as_its_answer(built):
    built.main.prompt("go")
    child = built.main.spawn("agent-0", "Profile", background=True)
    built.main.task_output(child.task, "[partial output] It did not finish.\n\nImports look fine")
    built.main.end_task(child.task, "killed", stopReason="Too slow")
    [task] = run_json("show", built.save())["tasks"]
    assert task["outputTail"].startswith("[partial output]")
    assert "resultSummary" not in task
    assert "[partial output] It did not finish." in run("show", built.directory, "--full").stdout
