"""What the turn tree says of each kind of journal."""

import pytest

from tests.support import fold, frames_of, rebuild, turns_of
from transcript.history.view import View
from transcript.wire.messages import INTERRUPTED_RESULT
from vis.demo.builder.session import Journal, usage

every_generation = pytest.mark.parametrize("generation", [1, 2, 3, 4])
new_engine = pytest.mark.parametrize("generation", [2, 3, 4])


def outline(page):
    return [item.get("turnId") or item.get("marker") or "taskref" for item in page["items"]]


def tools(page):
    return [frame for turn in turns_of(page) for frame in frames_of(turn) if frame["kind"] == "tool"]


@every_generation
def test_a_turn_has_its_prompt_steps_frames_usage_and_lines(generation):
    journal = Journal(generation)
    journal.prompt("Why?")
    call = journal.tool("Read", {"path": "a.py"}, "1\tx", think="Look.", usage=usage(10, 2, 30, 4))
    journal.step(usage(1, 5, 40))
    journal.say("Because.")
    journal.end_turn()
    (turn,) = turns_of(rebuild(journal))
    assert (turn["turnId"], turn["state"], turn["prompt"]) == ("t0", "completed", "Why?")
    assert turn["usage"] == {"inputTokens": 15, "outputTokens": 7, "cachedTokens": 70}
    thinking, tool, reply = frames_of(turn)
    assert (thinking["frameId"], thinking["text"], reply["frameId"]) == ("t0.1.f1", "Look.", "t0.2.f1")
    assert (tool["frameId"], tool["input"], tool["output"]) == (f"t0.1.{call.id}", {"path": "a.py"}, "1\tx")
    assert (tool["line"], journal.records[turn["line"] - 1]["type"]) == (call.line, "turn.prompt")
    assert turn["steps"][0]["timing"]["llmFirstTokenLatencyMs"] > 0


@every_generation
def test_a_kill_during_a_call_is_interrupted_and_a_resume_reverses_that(generation):
    journal = Journal(generation)
    journal.prompt("Export")
    journal.call("Bash", {"command": "export"})
    stopped, running = rebuild(journal), rebuild(journal, running=True)
    assert (turns_of(stopped)[0]["state"], tools(stopped)[0]["error"]) == ("interrupted", INTERRUPTED_RESULT)
    assert (turns_of(running)[0]["state"], tools(running)[0]["state"]) == ("running", "running")
    journal.turn("Go on")
    assert [turn["state"] for turn in turns_of(rebuild(journal, running=True))] == [
        "interrupted",
        "completed",
    ]


@every_generation
def test_cancelled_and_failed_turns(generation):
    journal = Journal(generation)
    journal.prompt("one")
    journal.call("Bash", {"command": "sleep 9"})
    journal.cancel()
    journal.prompt("two")
    journal.step()
    journal.end_turn("failed", "401 bad key")
    journal.turn("three")
    page = rebuild(journal)
    assert [turn["state"] for turn in turns_of(page)] == ["cancelled", "failed", "completed"]
    assert outline(page) == ["t0", "interruption", "t1", "t2"]
    assert turns_of(page)[1].get("error") == (None if generation == 1 else "401 bad key")


@new_engine
def test_a_call_that_awaits_approval_is_drawn_from_the_request_and_then_merged(generation):
    journal = Journal(generation)
    journal.prompt("Clean up")
    asked = journal.ask_approval("Bash", {"command": "rm -r build"})
    waiting = rebuild(journal, running=True)
    assert tools(waiting)[0]["display"]["command"] == "rm -r build"
    assert (waiting["interactions"][0]["state"], waiting["meta"]["agent"]["phase"]["kind"]) == (
        "pending",
        "awaiting_approval",
    )
    assert (rebuild(journal)["interactions"][0]["state"], tools(rebuild(journal))) == ("cancelled", [])
    journal.result(journal.resolve(asked), "gone")
    done = rebuild(journal, running=True)
    (tool,), (approval,) = tools(done), done["interactions"]
    assert (tool["frameId"], tool["state"]) == (tools(waiting)[0]["frameId"], "done")
    assert (tool["approvalId"], approval["state"]) == (approval["interactionId"], "approved")


def test_the_old_engine_records_only_the_result_of_an_approval():
    journal = Journal(1)
    journal.prompt("Clean up")
    journal.resolve(journal.ask_approval("Bash", {"command": "rm -r /"}), "rejected", "No.")
    page = rebuild(journal)
    assert [(each["state"], each["response"]["feedback"]) for each in page["interactions"]] == [
        ("rejected", "No.")
    ]
    assert [tool["state"] for tool in tools(page)] == ["error"]


def test_repeated_call_ids_are_paired_by_parent_and_keep_frames_apart():
    journal = Journal()
    journal.prompt("Read both")
    first, second = (journal.call("Read", {"path": path}, id="Read_0") for path in "ab")
    journal.result(first, "from a")
    journal.result(second, "from b")
    pairs = [(tool["frameId"], tool["input"]["path"], tool["output"]) for tool in tools(rebuild(journal))]
    assert pairs == [("t0.1.Read_0", "a", "from a"), ("t0.1.Read_0#2", "b", "from b")]


@every_generation
def test_a_steer_is_shown_once(generation):
    journal = Journal(generation)
    journal.prompt("Go")
    journal.tool("Glob", {"pattern": "*"}, "a")
    journal.steer("Faster")
    journal.reply("Done")
    journal.end_turn()
    turns = turns_of(rebuild(journal))
    said = [
        [turn["prompt"], *(f["text"] for f in frames_of(turn) if f.get("role") == "user")] for turn in turns
    ]
    assert said == ([["Go"], ["Faster"]] if generation == 4 else [["Go", "Faster"]])


@every_generation
def test_undone_turns_stay_on_their_branch_and_numbers_are_not_reused(generation):
    journal = Journal(generation)
    for prompt in "abc":
        journal.turn(prompt)
    journal.undo()
    journal.turn("d")
    before_second = journal.line
    journal.undo(2)
    journal.turn("e")
    assert outline(rebuild(journal)) == ["t0", "undo", "undo", "t4"]
    assert outline(rebuild(journal, at=before_second)) == ["t0", "t1", "undo", "t3"]
    names = [branch.name for branch in fold(journal)[0].tree.branch.values]
    assert names == (["main", "u1", "u2"] if generation < 3 else ["main", "b1", "b2"])


def test_both_forms_of_undo_in_one_file():
    journal = Journal(2)
    journal.turn("a")
    journal.turn("b")
    journal.undo()
    journal.turn("c")
    journal.generation = 4
    journal.turn("d")
    journal.undo(2)
    assert [turn["prompt"] for turn in turns_of(rebuild(journal))] == ["a"]
    assert [branch.name for branch in fold(journal)[0].tree.branch.values] == ["main", "u1", "b1"]


def test_reused_turn_ids_and_a_compaction_on_a_dead_branch_stay_apart():
    journal = Journal(4)
    journal.turn("kept")
    kept_until = journal.line
    journal.turn("undone")
    journal.compact("summary of the dead branch")
    base = {"branch": "main", "line": kept_until}
    journal.add("agent.switched", branch="b1", base=base, turns=1, legacyUndoLine=journal.line + 2)
    journal.add("context.undo", count=1)
    journal.turn("again")
    for record in journal.records[kept_until:]:
        for holder in (record, record.get("event", {})):
            if "turnId" in holder:
                holder["turnId"] = type(holder["turnId"])(1)
    page = rebuild(journal)
    assert (outline(page), turns_of(page)[1]["prompt"]) == (["t0", "undo", "t1"], "again")


def test_turn_ids_that_restart_after_a_resume_give_way():
    journal = Journal(1)
    for prompt in "abc":
        journal.turn(prompt)
    for record in journal.records:
        if record.get("event", {}).get("turnId") == "2":
            record["event"]["turnId"] = "0"
    assert outline(rebuild(journal)) == ["t0", "t1", "t2"]


@every_generation
def test_undo_counts_prompts_not_reminders_commands_or_summaries(generation):
    journal = Journal(generation)
    journal.turn("a")
    journal.compact("so far")
    journal.turn("b")
    journal.shell("ls", "x")
    journal.reminder("note")
    journal.turn("c")
    tree = fold(journal)[0].tree
    reach = View(tree, tree.line, running=False).undo_reach
    assert [anchor.label for anchor in reach.anchors()] == ["c", "b"]
    assert (reach.refusal(2), reach.refusal(3)) == (None, "compaction_boundary")


@every_generation
def test_undo_takes_todos_back_except_in_the_old_engine(generation):
    journal = Journal(generation)
    for title in ("first", "second"):
        journal.prompt(title)
        journal.todos({title: "pending"})
        journal.reply("ok")
        journal.end_turn()
    journal.undo()
    assert rebuild(journal)["todos"][0]["items"][0]["title"] == ("second" if generation == 1 else "first")


@pytest.mark.parametrize("generation", [3, 4])
def test_markers_stand_after_the_turn_in_which_they_happened(generation):
    journal = Journal(generation)
    journal.enter_plan("plan")
    journal.prompt("Plan it")
    journal.exit_plan(journal.propose_plan("# One"))
    journal.reply("ok")
    journal.end_turn()
    journal.shell("git status", "clean & <tidy>")
    journal.blocked_prompt("Push to production", "not allowed")
    journal.compact("summary")
    journal.clear()
    journal.turn("Next")
    page = rebuild(journal)
    assert outline(page)[:-1] == [
        "plan.enter",
        "t0",
        "plan.revision",
        "plan.exit",
        "shell",
        "hook",
        "compaction",
        "clear",
    ]
    assert page["items"][2]["payload"]["path"].endswith("/plan/plan/v1.md")
    assert page["items"][4]["payload"] == {"command": "git status", "output": "clean & <tidy>"}
    assert page["items"][6]["payload"]["text"] == "summary"


@every_generation
def test_calls_link_to_their_subagents_and_tasks(generation):
    journal = Journal(generation)
    journal.prompt("Delegate")
    journal.end_subagent(journal.spawn("agent-1", "Look", "Explore"), "Found it")
    journal.end_step()
    members = journal.spawn_swarm({"agent-2": "a", "agent-3": "b"}, "Check {{item}}")
    journal.end_subagent(members[0], "Fine")
    journal.end_subagent(members[1], "", error="broke")
    journal.end_swarm(members)
    journal.end_step()
    task = journal.start_task("make", "Build")
    page = rebuild(journal)
    single, swarm, background = tools(page)
    assert single["agentRefs"] == [{"agentId": "agent-1", "role": "child"}]
    assert [ref["agentId"] for ref in swarm["agentRefs"]] == ["agent-2", "agent-3"]
    assert background["taskId"] == task.id
    assert [each["state"] for each in page["tasks"]] == ["completed", "completed", "failed", "lost"]
    assert page["tasks"][0]["resultSummary"] == "Found it"


def test_goal_modes_and_settings_fill_the_meta():
    journal = Journal(permission="manual")
    journal.goal("Ship")
    journal.update_goal(tokensUsed=40, budgetLimits={"tokenBudget": 100})
    journal.enter_swarm()
    journal.turn("Go", usage=usage(10, 5, 20))
    meta = rebuild(journal)["meta"]
    assert meta["goal"] == {"objective": "Ship", "status": "active", "budgetUsed": 40, "budgetLimit": 100}
    assert (list(meta["modes"]), meta["activity"]) == (["swarm"], "idle")
    assert (meta["agent"]["permission"], meta["agent"]["contextTokens"]) == ("manual", 35)
    journal.fork()
    assert "goal" not in rebuild(journal)["meta"]


def test_a_forked_agents_inherited_messages_make_no_turn():
    journal = Journal(agent_id="agent-1")
    journal.message("inherited", {"kind": "user"})
    journal.turn("its own")
    assert [turn.label for turn in fold(journal, agent_id="agent-1")[0].tree.turns.values] == ["its own"]


def test_unknown_records_are_kept_and_counted_and_change_nothing():
    journal = Journal()
    journal.turn("a")
    before = rebuild(journal)
    lines = [journal.add("future.thing", value=n) for n in range(2)]
    assert rebuild(journal) == before
    assert fold(journal)[0].tree.lines_of["future.thing"] == lines


def test_a_record_of_another_agent_is_skipped():
    journal = Journal()
    journal.turn("a")
    journal.raw({"type": "context.clear", "agentId": "agent-9"})
    assert outline(rebuild(journal)) == ["t0"]


def test_an_imported_conversation_is_a_finished_turn():
    journal = Journal()
    journal.prompt("<system>Imported.</system><imported_conversation>user: hi</imported_conversation>")
    assert turns_of(rebuild(journal))[0]["state"] == "completed"
