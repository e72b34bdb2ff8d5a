import pytest

from tests.support import fold, run, run_json
from transcript.context.replay import entry_json, replay
from transcript.history.view import View
from transcript.wire.messages import INTERRUPTED_RESULT, text_of
from vis.demo.builder.session import Journal


def replay_of(journal, *, running=False):
    folded, bodies = fold(journal)
    history = replay(View(folded.tree, folded.tree.line, running=running), bodies)
    return [entry_json(entry) for entry in history.entries], history.tool_store


def of_type(journal, kind):
    return [entry for entry in replay_of(journal)[0] if entry["type"] == kind]


def texts(journal):
    return [text_of(entry["message"]["content"]) for entry in of_type(journal, "message")]


@pytest.mark.parametrize("generation", [1, 2, 3, 4])
def test_only_an_undo_removes_messages(generation):
    journal = Journal(generation)
    journal.turn("a", "A")
    journal.clear()
    journal.turn("b", "B")
    journal.compact("summary")
    journal.turn("c", "C")
    journal.undo()
    journal.turn("d", "D")
    assert texts(journal) == list("aAbBdD")


def test_undoing_a_steered_turn_removes_all_of_it():
    journal = Journal(3)
    journal.turn("a", "A")
    journal.prompt("b")
    journal.steer("steer")
    journal.tool("Read", {}, "text")
    journal.end_turn()
    journal.undo()
    assert texts(journal) == ["a", "A"]


@pytest.mark.parametrize(
    ("generation", "lasting"),
    [(1, ["plan", "config", "permission"]), (3, ["config", "permission"]), (4, ["permission"])],
)
def test_what_outlives_an_undo(generation, lasting):
    journal = Journal(generation)
    journal.add("tools.update_store", key="todo", value="before")
    start = journal.line
    journal.prompt("go")
    journal.enter_plan()
    journal.add("config.update", thinkingEffort="low")
    journal.add("permission.set_mode", mode="yolo")
    journal.add("tools.update_store", key="todo", value="undone")
    journal.undo()
    entries, store = replay_of(journal)
    assert [entry["type"] for entry in entries if entry["line"] > start] == [f"{n}_updated" for n in lasting]
    assert store == {"todo": "undone" if generation == 1 else "before"}


def test_an_approval_stands_between_its_reply_and_the_result():
    journal = Journal()
    journal.prompt("go")
    call = journal.resolve(journal.ask_approval("Bash", {"command": "make"}))
    reply, approval, result = replay_of(journal)[0][-3:]
    assert reply["message"]["toolCallDisplays"][call.id]["command"] == "make"
    assert approval["record"]["result"] == {"decision": "approved"}
    assert text_of(result["message"]["content"]) == INTERRUPTED_RESULT
    assert replay_of(journal, running=True)[0][-1] == approval


def test_a_compaction_gets_its_result_only_while_it_is_the_last_entry():
    journal = Journal()
    journal.turn("go")
    journal.add("full_compaction.begin")
    journal.add("full_compaction.cancel")
    journal.compact("short", instruction="keep tests")
    journal.add("full_compaction.begin")
    journal.reminder("in between")
    journal.add("context.apply_compaction", summary="late")
    cancelled, done, overtaken = of_type(journal, "compaction")
    assert cancelled["result"] == "cancelled"
    assert done["instruction"] == "keep tests"
    assert (done["result"]["summary"], done["result"]["keptUserMessageCount"]) == ("short", 1)
    assert "result" not in overtaken


def test_goals():
    journal = Journal()
    journal.goal("ship")
    journal.update_goal(tokensUsed=7, budgetLimits={"turnBudget": 3})
    journal.update_goal(status="paused", reason="asked")
    journal.update_goal(status="complete", turnsUsed=2)
    journal.fork()
    created, paused, complete = of_type(journal, "goal_updated")
    assert (created["change"], created["snapshot"]["tokensUsed"]) == ({"kind": "created"}, 0)
    assert (paused["change"]["kind"], paused["snapshot"]["terminalReason"]) == ("lifecycle", "asked")
    assert complete["change"]["stats"] == {"turnsUsed": 2, "tokensUsed": 7, "wallClockMs": 0}
    assert complete["snapshot"]["budget"] == {"turnBudget": 3}
    assert of_type(journal, "message")[-1]["message"]["origin"]["name"] == "goal_fork_cleared"


def test_a_record_without_a_time_takes_the_one_before():
    journal = Journal()
    journal.add("permission.set_mode", mode="auto")
    journal.wait(5000)
    journal.raw({"type": "permission.set_mode", "mode": "yolo"})
    timed, untimed = of_type(journal, "permission_updated")[-2:]
    assert untimed["time"] == timed["time"] > 0


def test_the_command(built):
    built.main.prompt("plan the work")
    built.main.todos({"test": "pending"})
    built.main.end_turn()
    built.main.compact("all is planned")
    directory = built.save()
    history = run_json("replay", directory)
    assert history["toolStore"] == {"todo": [{"title": "test", "status": "pending"}]}
    assert [entry["type"] for entry in history["replay"]] == [
        "permission_updated",
        *["message"] * 3,
        "compaction",
    ]
    text = run("replay", directory).stdout
    for expected in ("prompt      plan the work", "compaction all is planned", "tool store todo"):
        assert expected in text
