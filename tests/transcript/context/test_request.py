"""The context is the request that was sent, and says when the records do not settle it."""

import pytest

from tests.support import fold
from tests.transcript.context.test_model_context import compact, context_of, event, words
from transcript.context.model_context import ContextFold
from transcript.history.positions import find_node, line_before_reply
from transcript.history.view import View
from transcript.wire.messages import INTERRUPTED_RESULT, text_of
from vis.demo.builder.session import Journal
from vis.features.context.shares import position_labels

GO_ON, GAP, REST_GAP = "compaction_continuation", "compaction_elision", "compaction_suffix_elision"


def request_of(journal, step):
    folded, bodies = fold(journal)
    line = line_before_reply(folded.tree, find_node(folded.tree, step))
    return ContextFold(bodies).at(View(folded.tree, line, running=True))


def tight(journal, count, length, kept, budget=200_000, **fields):
    """The summary weighs 12 tokens."""
    journal.add("full_compaction.begin", source="auto")
    line = compact(
        journal,
        compactedCount=count,
        protectedTailStart=length,
        keptUserMessageCount=kept,
        postCompactionBudget=budget,
        retentionStrategy="head-tail-v1",
        **fields,
    )
    journal.add("full_compaction.complete")
    return line


def doubts(context):
    return [each for each in context.approximate if "allowed tools" not in each]


@pytest.mark.parametrize("generation", [1, 2, 3, 4])
@pytest.mark.parametrize("answered", [False, True])
def test_what_is_written_while_a_request_is_out_is_not_in_it(generation, answered):
    journal = Journal(generation)
    journal.prompt("go")
    journal.step()
    journal.reminder("later")
    if answered:
        journal.reply("done")
    journal.turn("again")
    assert words(request_of(journal, "t0.1")) == ["go"]


@pytest.mark.parametrize("generation", [3, 4])
def test_a_refused_request_is_not_what_the_compaction_left(generation):
    journal = Journal(generation)
    journal.turn("one")
    journal.prompt("two")
    journal.step()
    journal.compact("S")
    journal.end_step("error")
    assert words(request_of(journal, "t1.1")) == ["one", "Done.", "two"]


def test_a_step_that_is_asked_again_has_its_last_request():
    journal = Journal(2)
    journal.prompt("go")
    journal.step()
    journal.compact("S")
    journal.add("llm.request", kind="loop", messageCount=2)
    journal.reply("done")
    assert words(request_of(journal, "t0.1")) == ["go", "S"]


def test_stored_results_follow_the_order_of_their_calls():
    journal = Journal()
    journal.prompt("go")
    calls = [{"id": name, "name": "Read"} for name in "ab"]
    journal.add("context.append_message", message={"role": "assistant", "content": [], "toolCalls": calls})
    for name in "ba":
        journal.message(name, role="tool", toolCallId=name)
    assert words(context_of(journal)) == ["go", "", "a", "b"]


def without_mirrors(summary, count):
    """A compacted journal as 0.41 and 0.42 write it."""
    journal = Journal(2)
    journal.turn("one")
    compact(journal, contextSummary=summary, keptUserMessageCount=1)
    journal.add("turn.prompt", input=[], origin={"kind": "user"}, promptId="p")
    journal.message("two", {"kind": "user"})
    if count:
        event(journal, "step.begin", uuid="s")
        journal.add("llm.request", kind="loop", messageCount=count)
        event(journal, "step.end", uuid="s")
    return context_of(journal)


@pytest.mark.parametrize(
    ("summary", "count", "reminder"),
    [
        ("S", 0, []),
        ("S", 3, []),
        ("S", 4, [GO_ON]),
        ("It records which earlier requests were already addressed.\nS", 0, [GO_ON]),
    ],
)
def test_the_reminder_after_a_summary_goes_by_the_release(summary, count, reminder):
    context = without_mirrors(summary, count)
    assert (words(context), doubts(context)) == (["one", "S", *reminder, "two"], [])


def test_a_miscounted_request_is_still_admitted_after_its_step():
    assert "had 9 messages, but the journal accounts for 3" in doubts(without_mirrors("S", 9))[0]


def test_a_tight_compaction_keeps_the_waiting_prompt_and_what_came_while_it_ran():
    journal = Journal()
    journal.turn("one")
    journal.prompt("two")
    journal.reminder("m" * 3000)
    journal.add("full_compaction.begin")
    journal.reminder("late")
    counts = {"compactedCount": 2, "protectedTailStart": 4, "keptUserMessageCount": 1}
    compact(journal, **counts, postCompactionBudget=100, retentionStrategy="head-tail-v1")
    context = context_of(journal)
    assert (words(context), doubts(context)) == (["one", "S", REST_GAP, "two", "late"], [])


@pytest.mark.parametrize(("budget", "rest"), [(305, [GO_ON, REST_GAP]), (306, [REST_GAP, "b" * 400, GO_ON])])
def test_exchanges_are_kept_from_the_newest_back_and_thinking_weighs_nothing(budget, rest):
    """12 for the summary, 13 for the prompt, 124 for the note and 157 for the last reply."""
    journal = Journal()
    journal.prompt("one")
    journal.tool("Read", {}, "a" * 3000)
    journal.step()
    journal.think("t" * 9000)
    journal.reply("b" * 400)
    tight(journal, 1, 4, 1, budget)
    assert words(context_of(journal)) == ["one", "S", *rest]


def test_prompts_that_the_summary_never_saw_come_first():
    journal = Journal()
    for letter in "abcd":
        journal.turn(letter * 7000)
    tight(journal, 8, 8, 3, 7500, droppedCount=4, keptHeadUserMessageCount=2)
    context = context_of(journal)
    assert [each[:1] for each in words(context)] == ["a", "b", "c", "d", "S", "c"]
    assert (words(context)[2], doubts(context)) == (GAP, [])


def test_a_waiting_prompt_that_does_not_fit_loses_its_middle():
    journal = Journal()
    journal.turn("one")
    journal.prompt("a" * 5000 + "z" * 5000)
    tight(journal, 2, 3, 1, 525)
    context = context_of(journal)
    start, *_, end = text_of(context.messages[-1].message["content"]).split("\n")
    assert (start, end) == ("a" * 537, "z" * 537)
    assert context.messages[-1].tokens <= 500
    assert "are not stored" in doubts(context)[0]


def test_a_doubt_outlasts_a_compaction_that_keeps_its_cause():
    journal = Journal()
    journal.turn("one")
    journal.turn("two")
    line = tight(journal, 2, 4, 1, appendedInjectionCount=3)
    doubt = [f"the compaction at line {line} kept 3 of the reminders, but its rules give 0"]
    tight(journal, 3, 5, 2)
    assert doubts(context_of(journal)) == doubt
    journal.turn("three")
    tight(journal, 8, 8, 3)
    assert doubts(context_of(journal)) == []


def test_a_compaction_of_another_length_is_a_doubt():
    journal = Journal()
    journal.turn("one")
    tight(journal, 2, 3, 1)
    assert "counted other messages" in doubts(context_of(journal))[0]


@pytest.fixture
def cut_off():
    journal = Journal()
    journal.turn("one")
    journal.prompt("two")
    journal.call("Bash", {"command": "sleep 9"})
    tight(journal, 2, 5, 1)
    journal.add("turn.prompt", input=[], origin={"kind": "user"}, promptId="p", turnId=2, trigger="normal")
    journal.message("three", {"kind": "user"})
    return journal


def test_a_compacted_step_that_was_cut_off_is_in_doubt(cut_off):
    context = context_of(cut_off)
    assert words(context) == ["one", "S", "two", "", INTERRUPTED_RESULT, GO_ON, "three"]
    assert "a restart would drop" in doubts(context)[0]


def test_a_fork_drops_the_step_that_was_cut_off(cut_off):
    cut_off.add("forked")
    context = context_of(cut_off)
    assert (words(context), doubts(context)) == (["one", "S", "two", "three"], [])


@pytest.mark.parametrize("length", [5, 7])
def test_the_next_compaction_tells_whether_there_was_a_restart(cut_off, length):
    tight(cut_off, length, length, 3)
    context = context_of(cut_off)
    assert (words(context), doubts(context)) == (["one", "two", "three", "S", GO_ON], [])


def test_generation_4_does_not_count_a_blocked_prompt_in_an_old_undo():
    journal = Journal(2)
    journal.turn("one")
    journal.turn("two")
    journal.blocked_prompt("three", "No.")
    undone = journal.undo()
    journal.add("tools.settled", tools=[])
    assert words(context_of(journal, undone)) == ["one", "Done.", "two", "Done.", "No."]
    assert words(context_of(journal)) == ["one", "Done."]


def test_generation_4_ignores_an_old_undo_that_went_only_part_of_the_way():
    journal = Journal(1)
    journal.turn("one")
    undone = journal.add("context.undo", count=2)
    journal.add("tools.settled", tools=[])
    assert (words(context_of(journal, undone)), words(context_of(journal))) == ([], ["one", "Done."])


@pytest.mark.parametrize(
    ("generation", "expected"), [(3, [1, None, 1, 2, 4, None, 5]), (4, [1, None, 2, 3, 5, None, 6])]
)
def test_positions_are_those_of_the_request(generation, expected):
    journal = Journal(generation)
    journal.prompt("one")
    journal.message(" ", role="assistant")
    journal.message("two", {"kind": "user"})
    calls = [{"id": name, "name": "Read"} for name in "ab"]
    journal.add("context.append_message", message={"role": "assistant", "content": [], "toolCalls": calls})
    journal.message("has no call", role="tool", toolCallId="c")
    journal.message("the second of two", role="tool", toolCallId="b")
    journal.reminder("mind")
    assert context_of(journal).positions == expected


def test_the_earliest_releases_send_a_blank_reply():
    journal = Journal(1)
    journal.prompt("go")
    journal.message(" ", role="assistant")
    assert context_of(journal).positions == [1, 2]


def test_positions_after_an_image_in_a_result_are_marked_as_unsure():
    journal = Journal()
    journal.turn("go", tools=[("ReadMediaFile", {}, [{"type": "image_url", "imageUrl": {"url": "x"}}])])
    assert list(position_labels(context_of(journal)).values()) == ["#1", "#2", "#3", "~4"]
