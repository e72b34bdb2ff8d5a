import json
import os
import struct
import subprocess
import sys
import threading
import time
import zlib
from hashlib import sha256
from pathlib import Path
from typing import Any

import pytest

from transcript.history.fold import Fold
from transcript.history.view import View
from vis.demo.beats import Script, together
from vis.demo.builder.session import START, Journal, SessionBuilder, usage
from vis.demo.picture import tide_chart
from vis.demo.play import write_demo

Json = dict[str, Any]
every_generation = pytest.mark.parametrize("generation", [1, 2, 3, 4])
NOW = 1_800_000_000_000


def kinds(records: list[Json]) -> list[str]:
    return [record.get("event", record)["type"] for record in records]


def of_kind(records: list[Json], kind: str) -> list[Json]:
    return [record.get("event", record) for record in records if record.get("event", record)["type"] == kind]


def fold(content: bytes, *, running: bool = False, agent_id: str = "main") -> View:
    folding = Fold(agent_id)
    folding.feed(content)
    folding.pause()
    tree = folding.tree
    assert tree.flaws.until(tree.line) == []
    return View(tree, tree.line, running=running)


def labels(journal: Journal) -> list[str]:
    return [turn.label for turn in fold(journal.bytes()).turns]


def prompt_line(journal: Journal, turn_id: int) -> int:
    return next(
        line
        for line, record in enumerate(journal.records, 1)
        if record["type"] == "turn.prompt" and record["turnId"] == turn_id
    )


def read_wire(directory: Path, agent_id: str = "main") -> list[Json]:
    return [
        json.loads(line)
        for line in (directory / "agents" / agent_id / "wire.jsonl").read_bytes().splitlines()
    ]


def files_in(directory: Path) -> dict[Path, bytes]:
    return {path.relative_to(directory): path.read_bytes() for path in directory.rglob("*") if path.is_file()}


@pytest.mark.parametrize(
    ("generation", "expected"),
    [
        (1, "turn.prompt context.append_message step.begin content.part step.end usage.record"),
        (
            2,
            "prompt.accepted turn.prompt context.append_message step.begin llm.request usage.record "
            "token_counting.measured content.part step.end turn.ended token_counting.turn_recorded",
        ),
        (
            3,
            "turn.prompt context.append_message agent.message.appended agent.turn.started step.begin "
            "llm.request usage.record token_counting.measured content.part step.end agent.message.appended "
            "agent.turn.ended turn.ended token_counting.turn_recorded prompt.completed",
        ),
        (
            4,
            "turn.prompt context.append_message step.begin usage.record content.part step.end turn.ended "
            "prompt.completed",
        ),
    ],
)
def test_a_turn_has_the_records_of_its_generation_in_order(generation: int, expected: str) -> None:
    journal = Journal(generation)
    journal.turn("first")
    before = journal.line
    journal.turn("second")
    assert kinds(journal.records[before:]) == expected.split()
    assert fold(journal.bytes()).generation == generation


@pytest.mark.parametrize(("generation", "past_prompt"), [(3, 0), (4, -1)])
@pytest.mark.parametrize(("second_undo", "branch", "first_undone"), [(1, "b1", 2), (2, "main", 0)])
def test_undo_bases_follow_the_fork_line_rules(
    generation: int, past_prompt: int, second_undo: int, branch: str, first_undone: int
) -> None:
    journal = Journal(generation)
    journal.turn("A")
    journal.turn("B")
    line = journal.undo()
    journal.turn("C")
    journal.undo(second_undo)

    first, second = of_kind(journal.records, "agent.switched")
    assert kinds(journal.records[line - 1 : line + 2]) == ["agent.switched", "context.undo", "context.undone"]
    assert (first["branch"], first["legacyUndoLine"]) == ("b1", line + 1)
    assert first["base"] == {"branch": "main", "line": prompt_line(journal, 1) + past_prompt}
    assert second["branch"] == "b2"
    assert second["base"] == {"branch": branch, "line": prompt_line(journal, first_undone) + past_prompt}
    assert of_kind(journal.records, "context.undone")[1]["fromTurnId"] == first_undone
    assert labels(journal) == ["A"][: 2 - second_undo]


def test_undo_takes_along_the_reminder_that_precedes_its_prompt() -> None:
    journal = Journal(3)
    journal.prompt("A", preface="owned")
    journal.end_turn()
    journal.undo()
    assert of_kind(journal.records, "agent.switched")[0]["base"]["line"] == prompt_line(journal, 0)


@pytest.mark.parametrize("generation", [1, 2])
def test_old_generations_undo_with_one_bare_record(generation: int) -> None:
    journal = Journal(generation)
    journal.turn("A")
    journal.turn("B")
    assert journal.records[journal.undo() - 1]["type"] == "context.undo"
    assert "agent.switched" not in kinds(journal.records)
    assert labels(journal) == ["A"]


def test_an_undo_that_kimi_code_would_refuse_writes_nothing() -> None:
    journal = Journal()
    journal.turn("A")
    journal.compact("summary")
    journal.turn("B")
    before = journal.line
    with pytest.raises(ValueError, match="1 can be undone"):
        journal.undo(2)
    assert journal.line == before


@pytest.mark.parametrize(("generation", "left"), [(3, []), (4, ["A"])])
def test_a_steer_is_an_undo_step_only_where_it_opens_a_turn(generation: int, left: list[str]) -> None:
    journal = Journal(generation)
    journal.prompt("A")
    call = journal.call("Bash", {"command": "sleep 1"})
    journal.steer("also this")
    journal.result(call)
    journal.say("both done")
    journal.end_turn()
    assert labels(journal) == (["A", "also this"] if generation == 4 else ["A"])
    journal.undo()
    assert labels(journal) == left


def test_generations_mix_in_one_file() -> None:
    journal = Journal(1)
    for generation in (1, 2, 3, 4):
        journal.generation = generation
        journal.turn(f"kept {generation}", tools=[("Read", {"path": "a.py"}, "1\tpass")])
        journal.turn("undone")
        journal.undo()
    assert labels(journal) == ["kept 1", "kept 2", "kept 3", "kept 4"]


@every_generation
def test_every_feature_folds_cleanly_into_the_right_states(generation: int) -> None:
    journal = Journal(generation)
    journal.shell("ls", "a.py")
    journal.goal("finish")
    journal.enter_plan()
    journal.prompt("everything")
    journal.retry()
    journal.todos({"look": "done"})
    journal.answer(journal.ask_question("Go on?"), "Yes")
    journal.resolve(journal.propose_plan("# one"), "rejected", "no")
    journal.exit_plan(journal.propose_plan("# two"))
    task = journal.start_task("make")
    journal.end_subagent(journal.spawn("agent-0", "look around"))
    members = journal.spawn_swarm({"agent-1": "a", "agent-2": "b"}, "check {{item}}")
    journal.end_subagent(members[0])
    journal.end_subagent(members[1], error="broke")
    journal.end_swarm(members)
    journal.say("done")
    journal.end_turn()
    journal.end_task(task)
    journal.notify(task)
    journal.say("it ended")
    journal.end_turn()
    journal.prompt("slow")
    journal.call("Bash", {"command": "sleep 99"})
    journal.cancel()
    journal.blocked_prompt("forbidden", "not today")
    journal.fork()
    journal.clear()

    view = fold(journal.bytes())
    assert [view.turn_state(turn) for turn in view.turns[:3]] == ["completed", "completed", "cancelled"]
    calls = view.calls(view.turns[0])
    assert [call.name for call in calls if view.call_state(call) == "error"] == ["ExitPlanMode"]
    assert [view.call_agents(call) for call in calls[-2:]] == [["agent-0"], ["agent-1", "agent-2"]]
    assert not view.pending
    assert not view.running_tasks


def test_an_approval_is_requested_before_its_call_is_written() -> None:
    journal = Journal()
    journal.prompt("clean up")
    approval = journal.ask_approval("Bash", {"command": "rm x"})
    assert len(fold(journal.bytes(), running=True).pending) == 1
    call = journal.resolve(approval)
    assert kinds(journal.records[approval.line - 1 :]) == [
        "interaction.request",
        "interaction.resolved",
        "permission.record_approval_result",
        "tool.call",
    ]
    assert journal.records[approval.line - 1]["toolCallId"] == call.id


@pytest.mark.parametrize(("generation", "steps"), [(1, [1, 1]), (2, [1, 2]), (3, [1, 2]), (4, [1, 1])])
def test_a_retry_is_a_step_of_its_own_only_in_the_middle_generations(
    tmp_path: Path, generation: int, steps: list[int]
) -> None:
    session = SessionBuilder(tmp_path, generation=generation)
    session.main.prompt("A")
    session.main.retry()
    session.main.say("at last")
    session.main.end_turn()
    log = (session.save() / "logs/kimi-code.log").read_text("utf-8").splitlines()
    requests = [line.partition(" ")[2] for line in log if "llm request  " in line]
    assert requests == [f"INFO  llm request  turnStep=0.{step}" for step in steps]
    assert len(of_kind(session.main.records, "step.begin")) == steps[-1]
    assert len(of_kind(session.main.records, "usage.record")) == 1


def test_usage_grows_hits_the_cache_and_can_be_overridden() -> None:
    journal = Journal()
    journal.turn("A", tools=[("Read", {"path": "big"}, "x" * 8000)])
    journal.turn("B", usage=usage(1, 2, 3, 4))
    first, second, third = (record["usage"] for record in of_kind(journal.records, "usage.record"))
    assert first["inputCacheRead"] == 0
    assert first["inputOther"] - 256 < second["inputCacheRead"] <= first["inputOther"]
    assert second["inputOther"] > 2000
    assert third == {"inputOther": 1, "output": 2, "inputCacheRead": 3, "inputCacheCreation": 4}
    assert [step["usage"] for step in of_kind(journal.records, "step.end")] == [first, second, third]


def test_lone_surrogates_survive_encoding() -> None:
    journal = Journal()
    journal.turn("half \ud83d")
    assert [json.loads(line) for line in journal.bytes().splitlines()] == journal.records


def test_saving_appends_only_what_is_new(tmp_path: Path) -> None:
    session = SessionBuilder(tmp_path)
    session.main.prompt("A")
    task = session.main.start_task("make")
    session.main.task_output(task, "one\n")
    assert not session.directory.exists()
    session.save()
    inode = session.wire().stat().st_ino
    session.main.task_output(task, "two\n")
    session.agent("agent-1", parent="agent-0", swarm_item="x").turn("deep")
    session.main.end_turn()
    session.save()
    session.save()

    assert session.wire().stat().st_ino == inode
    assert session.wire().read_bytes() == session.main.bytes()
    assert (session.directory / f"agents/main/tasks/{task.id}/output.log").read_text("utf-8") == "one\ntwo\n"
    entry = json.loads((session.directory / "state.json").read_text("utf-8"))["agents"]["agent-1"]
    assert (entry["parentAgentId"], entry["labels"]["parentAgentId"]) == ("main", "agent-0")
    assert not list(session.directory.rglob("*.tmp.*"))


def test_records_name_their_side_files_correctly(tmp_path: Path) -> None:
    session = SessionBuilder(tmp_path)
    main = session.main
    main.enter_plan()
    main.prompt("A")
    main.tool("Bash", {"command": "yes"}, "y\n" * 40_000, moved=True)
    revision = main.records[main.plan_revision("# Plän") - 1]
    directory = session.save()

    plan = (directory / "agents/main" / revision["key"]).read_bytes()
    assert (sha256(plan).hexdigest(), len(plan)) == (revision["sha256"], revision["bytes"])
    preview = of_kind(main.records, "tool.result")[0]["result"]["output"]
    path = preview.partition("output_path: ")[2].splitlines()[0]
    assert (directory / path.partition(f"{session.session_id}/")[2]).read_text() == "y\n" * 40_000


def test_scripts_run_together_in_order_of_time() -> None:
    order = []

    def script(name: str, *pauses: int) -> Script:
        for pause in pauses:
            yield pause
            order.append(name)

    assert list(together(script("slow", 5, 5), script("fast", 3, 3))) == [3, 2, 1, 4]
    assert order == ["fast", "slow", "fast", "slow"]


def test_the_chart_is_a_whole_png() -> None:
    png = tide_chart()
    width, height = struct.unpack(">II", png[16:24])
    assert len(zlib.decompress(png[41:-16])) == height * (1 + 3 * width)


def test_the_still_demo_is_the_same_anywhere_and_ends_now(tmp_path: Path) -> None:
    here, there = (write_demo(tmp_path / name, NOW, live=False).directory for name in ("a", "b"))
    assert files_in(here) == files_in(there)
    assert NOW - 100 < read_wire(here)[-1]["time"] <= NOW
    assert json.loads((here / "state.json").read_text("utf-8"))["title"].startswith("Demo (made up): ")
    assert not (here / "presence").exists()


def test_the_demo_shows_what_it_promises(tmp_path: Path) -> None:
    directory = write_demo(tmp_path, START, live=False).directory
    records = read_wire(directory)
    view = fold((directory / "agents/main/wire.jsonl").read_bytes())
    assert {view.turn_state(turn) for turn in view.turns} == {"completed"}
    counted = ("agent.switched", "plan.revision", "context.apply_compaction", "subagent.failed")
    assert [kinds(records).count(kind) for kind in counted] == [2, 3, 1, 1]

    swarm = [each["info"] for each in of_kind(records, "task.terminated") if "swarmIndex" in each["info"]]
    assert len(swarm) == 3
    assert max(info["startedAt"] for info in swarm) < min(info["endedAt"] for info in swarm)
    for info in swarm:
        member = fold(
            (directory / "agents" / info["agentId"] / "wire.jsonl").read_bytes(), agent_id=info["agentId"]
        )
        assert member.turn_state(member.turns[0]) == info["status"]


def test_the_live_demo_appends_the_turns_it_held_back(tmp_path: Path) -> None:
    whole = read_wire(write_demo(tmp_path / "still", NOW, live=False).directory)
    demo = write_demo(tmp_path / "live", NOW, live=True)
    before = read_wire(demo.directory)
    (presence,) = (demo.directory / "presence").iterdir()
    assert json.loads(presence.read_text())["pid"] == os.getpid()
    assert kinds(whole).count("turn.prompt") - kinds(before).count("turn.prompt") == 3
    assert NOW - 100 < before[-1]["time"] <= NOW
    assert 35_000 < whole[-1]["time"] - whole[len(before) - 1]["time"] < 55_000

    demo.play(threading.Event(), speed=1000)
    after = read_wire(demo.directory)
    assert after[: len(before)] == before
    assert kinds(after) == kinds(whole)


def test_playing_stops_promptly(tmp_path: Path) -> None:
    demo, stop = write_demo(tmp_path, NOW, live=True), threading.Event()
    threading.Timer(0.05, stop.set).start()
    started = time.monotonic()
    demo.play(stop, speed=0.01)
    assert time.monotonic() - started < 5


def test_the_demo_loads_no_interface_library() -> None:
    program = "import sys, vis.demo.play; sys.exit(bool({'rich', 'textual'} & set(sys.modules)))"
    assert subprocess.run([sys.executable, "-c", program], cwd=Path(__file__).parents[3]).returncode == 0
