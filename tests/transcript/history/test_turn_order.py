"""Turns, steers and undo reach, in the orders in which the releases write their records."""

import json

import pytest

from tests.mutation import fold_live_and_cold
from tests.support import fold, frames_of, open_session, rebuild, run_json, turns_of
from transcript.history.fold import FOLD_ERROR, Fold
from transcript.history.folds.steps import StepFold
from transcript.history.view import View
from vis.demo.builder.session import Journal, usage
from vis.disk.peek import peek
from vis.features.problems.finder import SessionProblems

USER = {"kind": "user"}


def as_bytes(records):
    return "".join(json.dumps(record) + "\n" for record in records).encode()


def indices(records, kind):
    return [index for index, each in enumerate(records) if each.get("event", each)["type"] == kind]


def outline(data, **options):
    return [(t["ordinal"], t["state"], len(t["steps"])) for t in turns_of(rebuild(data, **options))]


def reach(data):
    tree = fold(data)[0].tree
    return View(tree, tree.line, running=False).undo_reach.max_turns


def assert_live_equals_cold(data):
    live, cold = fold_live_and_cold(data, [index + 1 for index, byte in enumerate(data[:-1]) if byte == 10])
    assert live == cold


def overtaken(journal, late=("turn.ended",), before="step.begin", *, stepless=False):
    """A cancelled turn whose last records come only after the next turn has begun."""
    journal.prompt("one")
    if not stepless:
        journal.say("Half an ans")
    journal.cancel()
    cancelled = journal.line
    journal.turn("two")
    journal.turn("three")
    records = list(journal.records)
    moved = sorted(index for kind in late for index in indices(records[:cancelled], kind))
    place = next(index for index in indices(records, before) if index >= cancelled)
    early = [each for index, each in enumerate(records[:place]) if index not in moved]
    return [*early, *(records[index] for index in moved), *records[place:]]


@pytest.mark.parametrize("generation", [2, 3, 4])
@pytest.mark.parametrize("before", ["context.append_message", "step.begin", "step.end", "turn.ended"])
@pytest.mark.parametrize("stepless", [False, True])
def test_an_end_belongs_to_the_turn_that_it_names(generation, before, stepless):
    records = overtaken(Journal(generation), before=before, stepless=stepless)
    data = as_bytes(records)
    assert outline(data) == [(0, "cancelled", 1 - stepless), (1, "completed", 1), (2, "completed", 1)]
    ends = [records[index]["durationMs"] for index in indices(records, "turn.ended")]
    assert [turn["durationMs"] for turn in turns_of(rebuild(data))] == ends
    assert_live_equals_cold(data)


def test_the_last_step_of_an_overtaken_turn_keeps_its_late_records():
    late = ("usage.record", "step.end", "turn.step.interrupted", "turn.ended")
    orderly, data = Journal(3), as_bytes(overtaken(Journal(3), late))
    overtaken(orderly)
    steps, wanted = ([t["steps"] for t in turns_of(rebuild(each))] for each in (data, orderly))
    for key in ("stepId", "state", "usage", "endReason"):
        assert [[s.get(key) for s in each] for each in steps] == [[s.get(key) for s in e] for e in wanted]
    assert_live_equals_cold(data)


def test_a_cancelled_turn_whose_end_was_never_written_is_cancelled():
    records = overtaken(Journal(3))
    data = as_bytes(records[: indices(records, "turn.ended")[0]])
    assert outline(data, running=True) == [(0, "cancelled", 1), (1, "running", 0)]


def test_an_end_of_a_turn_that_is_over_or_unknown_ends_no_other():
    journal = Journal(3)
    journal.turn("one")
    journal.prompt("two")
    journal.say("Still going")
    for turn_id in (0, 7):
        journal.add("turn.ended", turnId=turn_id, reason="failed")
    assert outline(journal, running=True) == [(0, "completed", 1), (1, "running", 1)]


def test_a_late_end_is_reported_on_its_own_turn_which_an_undo_of_the_next_keeps(tmp_path):
    records = overtaken(Journal(3))
    opened = indices(records, "turn.prompt")[1] + 1
    edge = {"type": "agent.switched", "branch": "b1", "base": {"branch": "main", "line": opened}, "turns": 2}
    path = tmp_path / "wire.jsonl"
    path.write_bytes(as_bytes([*records, edge]))
    (found,) = (each for each in run_json("check", path) if each["code"].startswith("turn_"))
    assert (found["code"], found["at"], found["undone"]) == ("turn_cancelled", "t0", False)


def test_problems_follow_a_late_end_live(tmp_path):
    records = overtaken(Journal(3))
    end = indices(records, "turn.ended")[0]
    records[end] |= {"reason": "failed"}
    path = tmp_path / "wire.jsonl"
    path.write_bytes(as_bytes(records[:end]))
    session = open_session(path)
    problems = SessionProblems(session)
    problems.at(session.present("main"))
    with path.open("ab") as file:
        file.write(as_bytes(records[end:]))
    session.refresh()
    codes = [each.code for each in problems.at(session.present("main"))]
    assert [code for code in codes if code.startswith("turn_")] == ["turn_failed"]


def steer(journal, text, origin, *, message_first):
    content = [{"type": "text", "text": text}]
    if message_first:
        journal.message(content, origin)
    journal.add("turn.steer", input=content, origin=origin)
    if not message_first:
        journal.message(content, origin)


@pytest.mark.parametrize("generation", [1, 2, 3])
@pytest.mark.parametrize("message_first", [False, True])
@pytest.mark.parametrize("origin", [USER, {"kind": "cron_job"}, {"kind": "task", "taskId": "bash-1"}])
def test_a_steer_is_one_with_its_turn_in_either_order(generation, message_first, origin):
    journal = Journal(generation)
    journal.prompt("go on")
    journal.tool("Read", {"path": "a"}, "1\ta")
    for text in ("go on", "and this"):
        steer(journal, text, origin, message_first=message_first)
    journal.say("Done.")
    journal.end_turn()
    journal.turn("next")
    assert outline(journal) == [(0, "completed", 2), (1, "completed", 1)]
    frames = frames_of(turns_of(rebuild(journal))[0])
    assert [frame["text"] for frame in frames if frame.get("role") == "user"] == ["go on", "and this"]
    assert reach(journal) == (4 if origin is USER else 2)
    assert_live_equals_cold(journal.bytes())


def test_a_steer_that_follows_its_message_announces_no_later_one():
    journal = Journal(2)
    hook = {"kind": "system_trigger", "name": "stop_hook"}
    journal.prompt("one")
    journal.tool("Read", {"path": "a"}, "1\ta")
    steer(journal, "also", USER, message_first=True)
    journal.say("Done.")
    journal.message([{"type": "text", "text": "Run the tests"}], hook)
    assert [item.get("marker") for item in rebuild(journal)["items"]] == [None, "hook"]


def test_a_prompt_whose_announcement_is_lost_after_a_kill_is_still_a_turn():
    journal = Journal(3)
    journal.prompt("one")
    journal.call("Bash", {"command": "sleep 9"})
    journal.turn("two")
    records = list(journal.records)
    del records[indices(records, "turn.prompt")[1]]
    turns = turns_of(rebuild(as_bytes(records)))
    assert [(turn["prompt"], len(frames_of(turn))) for turn in turns] == [("one", 1), ("two", 1)]


def upgraded(data):
    """The same journal, once 2.11 has opened it."""
    return data + as_bytes([{"type": "tools.settled", "tools": []}])


def test_a_steer_that_opens_a_turn_after_a_cancel_is_a_step_of_undo_only_for_generation_4():
    journal = Journal(3)
    journal.prompt("one")
    journal.cancel()
    journal.prompt("steered", origin={"kind": "user", "inTurn": True})
    journal.say("Done.")
    journal.end_turn()
    page = rebuild(journal)
    assert [turn["prompt"] for turn in turns_of(page)] == ["one", "steered"]
    assert journal.records[turns_of(page)[1]["line"] - 1]["type"] == "turn.prompt"
    assert (reach(journal), reach(upgraded(journal.bytes()))) == (1, 2)


@pytest.mark.parametrize(("generation", "steps"), [(2, 1), (3, 1), (4, 2)])
def test_only_generation_4_counts_a_prompt_that_was_killed_before_its_message(generation, steps):
    journal = Journal(generation)
    journal.turn("one")
    journal.prompt("two")
    assert reach(as_bytes(journal.records[: indices(journal.records, "turn.prompt")[1] + 1])) == steps


def test_generation_4_counts_the_announcement_that_an_undo_of_generation_3_left_behind():
    journal = Journal(3)
    journal.turn("one")
    journal.turn("two")
    journal.undo()
    assert (reach(journal), reach(upgraded(journal.bytes()))) == (1, 2)


@pytest.mark.parametrize(("generation", "model"), [(2, "other"), (3, "other"), (4, "made-up/coder")])
def test_only_an_undo_of_generation_4_takes_back_the_model_settings(generation, model):
    journal = Journal(generation)
    journal.turn("one")
    journal.turn("two")
    journal.add("config.update", modelAlias="other", thinkingEffort="off")
    journal.undo()
    agent = rebuild(journal)["meta"]["agent"]
    assert (agent["model"], agent["thinkingEffort"] == "off") == (model, generation < 4)


def test_a_fault_in_a_handler_costs_one_record_and_is_reported_without_its_text(monkeypatch):
    add_part = StepFold.add_part

    def faulty(self, step, part, line, index):
        if part.get("text") == "secret":
            raise KeyError(part["text"])
        add_part(self, step, part, line, index)

    monkeypatch.setattr(StepFold, "add_part", faulty)
    journal = Journal()
    journal.prompt("one")
    line = journal.say("secret")
    journal.end_turn()
    journal.turn("two", usage=usage(5))
    folded = Fold()
    folded.feed(journal.bytes())
    tree = folded.tree
    (flaw,) = tree.flaws.values
    assert (flaw.line, flaw.code, tree.line) == (line, FOLD_ERROR, journal.line)
    assert "KeyError in faulty" in flaw.message
    assert "secret" not in flaw.message
    assert [(turn.ending.reason, len(turn.steps[0].frames)) for turn in tree.turns.values] == [
        ("completed", 0),
        ("completed", 1),
    ]


@pytest.mark.parametrize(("lines_after", "is_open"), [(1, True), (None, False)])
def test_the_list_of_sessions_does_not_take_a_late_end_for_the_next_turns(tmp_path, lines_after, is_open):
    records = overtaken(Journal(3))
    data = as_bytes(records[: lines_after and indices(records, "turn.ended")[0] + lines_after])
    (path := tmp_path / "wire.jsonl").write_bytes(data)
    assert peek(open_session(path).files, path.name, len(data)).turn_open() is is_open
