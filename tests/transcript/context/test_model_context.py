import random

import pytest

from tests.support import fold
from transcript.context.estimates import message_tokens, text_tokens
from transcript.context.model_context import ContextFold
from transcript.context.progress import CLEARED_RESULT
from transcript.history.view import View
from transcript.wire.messages import INTERRUPTED_RESULT, text_of, without_tags
from vis.demo.builder.session import Journal
from vis.demo.builder.toolbox import SYSTEM_PROMPT, TOOL_NAMES

GENERATIONS = (1, 2, 3, 4)


def context_of(journal, at=None, *, running=False):
    folded, bodies = fold(journal)
    return ContextFold(bodies).at(View(folded.tree, at or folded.tree.line, running=running))


def words(context):
    """Each message in brief: a reminder that is not stored by its variant, a summary by its last line."""
    return [
        said.origin["variant"]
        if said.remark == "not stored"
        else without_tags(text_of(said.message["content"])).rpartition("\n")[2]
        for said in context.messages
    ]


def event(journal, kind, **fields):
    return journal.add("context.append_loop_event", event={"type": kind, "turnId": "0", **fields})


def compact(journal, **fields):
    return journal.add("context.apply_compaction", summary="S", **fields)


class ListModel:
    """The context as a plain list of (kind, text), changed in place as the engine changes its own."""

    def __init__(self, generation):
        self.generation = generation
        self.messages = []

    def anchors(self):
        kinds = ("prompt",) if self.generation == 3 else ("prompt", "steer")
        start = max((i for i, (kind, _) in enumerate(self.messages) if kind == "summary"), default=-1)
        return [i for i, (kind, _) in enumerate(self.messages) if kind in kinds and i > start]

    def undo(self, turns):
        cut = self.anchors()[-turns]
        lasting = {1: ("reminder", "owned"), 2: ()}.get(self.generation, ("reminder",))
        self.messages[cut:] = [each for each in self.messages[cut:] if each[0] in lasting]

    def compact(self, summary):
        kept = [each for each in self.messages if each[0] in ("prompt", "steer") and self.generation > 1]
        added = [("added", "compaction_continuation")] * (self.generation > 2)
        self.messages = [*kept, ("summary", summary), *added]


def play_turn(rng, journal, model, name):
    journal.prompt(f"ask {name}")
    model.messages.append(("prompt", f"ask {name}"))
    if kind := rng.choice(["reminder", "owned", None, None]):
        journal.reminder(f"mind {name}", owned=kind == "owned")
        model.messages.append((kind, f"mind {name}"))
    if rng.random() < 0.6:
        journal.tool("Read", {"path": "a"}, f"read {name}", say=f"look {name}")
        model.messages += [("reply", f"look {name}"), ("result", f"read {name}")]
        if rng.random() < 0.4:
            journal.steer(f"steer {name}")
            model.messages.append(("steer", f"steer {name}"))
    journal.step()
    journal.reply(f"done {name}")
    journal.end_turn()
    model.messages.append(("reply", f"done {name}"))


@pytest.mark.parametrize("generation", GENERATIONS)
@pytest.mark.parametrize("seed", range(12))
def test_agrees_with_a_plain_list_at_every_position_in_any_order(generation, seed, monkeypatch):
    monkeypatch.setattr("transcript.context.model_context._WAYPOINT_LINES", 23)
    rng, journal, model, expected = random.Random(seed), Journal(generation), ListModel(generation), {}
    for name in range(30):
        roll = rng.random()
        if roll < 0.25 and model.anchors():
            turns = rng.randint(1, min(len(model.anchors()), 3))
            journal.undo(turns)
            model.undo(turns)
        elif roll < 0.35 and model.messages:
            kept = sum(kind in ("prompt", "steer") for kind, _ in model.messages)
            journal.context.messages, journal.context.typed_messages = len(model.messages), kept
            journal.compact(f"summary {name}")
            model.compact(f"summary {name}")
        elif roll < 0.39:
            journal.clear()
            model.messages = []
        else:
            play_turn(rng, journal, model, name)
        expected[journal.line] = [text for _, text in model.messages]
    folded, bodies = fold(journal)
    warm = ContextFold(bodies)
    for line in rng.sample(list(expected), len(expected)):
        warm.at(View(folded.tree, rng.randint(1, journal.line), running=True))
        assert words(warm.at(View(folded.tree, line, running=False))) == expected[line]


@pytest.mark.parametrize("generation", GENERATIONS)
def test_a_call_is_settled_only_when_its_turn_no_longer_runs(generation):
    journal = Journal(generation)
    journal.prompt("go")
    call = journal.call("Bash", {"command": "sleep 9"})
    journal.reminder("deferred")
    assert words(context_of(journal, running=True)) == ["go", ""]
    stopped = context_of(journal)
    assert words(stopped) == ["go", "", INTERRUPTED_RESULT, "deferred"]
    arguments = '{"command": "sleep 9"}' if generation == 4 else '{"command":"sleep 9"}'
    assert stopped.messages[1].message["toolCalls"] == [
        {"type": "function", "id": call.id, "name": "Bash", "arguments": arguments}
    ]
    assert stopped.messages[2].message["isError"] is True
    journal.prompt("again")
    assert words(context_of(journal, running=True)) == [*words(stopped), "again"]


@pytest.mark.parametrize(
    ("generation", "results"), [(1, ["b", "a"]), (2, ["a", "b"]), (3, ["a", "b"]), (4, ["a", "b"])]
)
def test_the_order_of_parallel_results(generation, results):
    journal = Journal(generation)
    journal.prompt("go")
    first, second = journal.call("Read", {"path": "a"}), journal.call("Read", {"path": "b"})
    journal.result(second, "b")
    journal.reminder("waits")
    journal.result(first, "a")
    assert words(context_of(journal))[2:] == [*results, "waits"]


def test_a_tool_message_answers_a_call_that_never_started():
    journal = Journal()
    journal.prompt("go")
    journal.message("not run", role="tool", toolCallId=journal.call("Bash", {}).id)
    assert words(context_of(journal)) == ["go", "", "not run"]


@pytest.mark.parametrize(("generation", "expected"), [(1, ["go", ""]), (2, ["go"]), (4, ["go"])])
def test_only_the_first_generation_keeps_a_blank_reply(generation, expected):
    journal = Journal(generation)
    journal.prompt("go")
    event(journal, "step.begin", uuid="s")
    assert words(context_of(journal, running=True)) == ["go"]
    event(journal, "content.part", stepUuid="s", part={"type": "text", "text": " "})
    event(journal, "step.end", uuid="s", finishReason="end_turn")
    assert words(context_of(journal)) == expected


def test_a_step_whose_beginning_is_lost_is_still_used():
    journal = Journal()
    journal.turn("go", "done", [("Read", {"path": "a"}, "text")])
    lines = journal.bytes().splitlines(keepends=True)
    lost = next(index for index, line in enumerate(lines) if b"step.begin" in line)
    lines[lost] = b"garbage\n"
    context = context_of(b"".join(lines))
    assert words(context) == ["go", "", "text", "done"]
    assert f"the journal is damaged at line {lost + 1}, so messages may be missing" in context.approximate


def test_records_of_another_agent_are_left_out():
    journal = Journal()
    journal.turn("go")
    journal.raw(
        {"type": "context.append_message", "agentId": "agent-7", "message": {"role": "user", "content": "no"}}
    )
    assert words(context_of(journal)) == ["go", "Done."]


def test_an_undone_reminder_survives_with_its_owner():
    journal = Journal()
    journal.turn("one")
    owner = journal.prompt_id
    journal.prompt("two", preface="goes with two")
    journal.message("stays with one", {"kind": "injection", "variant": "x", "ownerPromptId": owner})
    journal.end_turn()
    journal.undo()
    assert words(context_of(journal)) == ["one", "Done.", "stays with one"]


def test_a_later_release_reads_an_old_undo_by_its_own_rule():
    journal = Journal(1)
    journal.prompt("one")
    journal.reminder("mind")
    undone = journal.undo()
    journal.add("runtime.set_binding")
    assert (words(context_of(journal, undone)), words(context_of(journal))) == (["mind"], [])


@pytest.mark.parametrize(("generation", "expected"), [(3, []), (4, ["swarm"])])
def test_leaving_swarm_mode_takes_back_its_reminder(generation, expected):
    journal = Journal(generation)
    journal.turn("go")
    journal.reminder("swarm", variant="swarm_mode")
    journal.exit_swarm()
    assert words(context_of(journal))[2:] == expected


def test_a_tail_compaction_keeps_what_follows_its_count():
    journal = Journal(1)
    journal.turn("one")
    journal.turn("two")
    compact(journal, compactedCount=2)
    context = context_of(journal)
    assert words(context) == ["S", "two", "Done."]
    assert context.messages[0].role == "assistant"


def test_long_prompts_are_cut_at_both_sides_of_the_gap():
    journal = Journal(3)
    for letter in "abcd":
        journal.turn(letter * 40_000)
    compact(journal, keptUserMessageCount=3, keptHeadUserMessageCount=1)
    context = context_of(journal)
    kept = ["a" * 8000, "compaction_elision", "c" * 4 * (18_000 - 10_001), "d" * 40_000]
    assert words(context) == [*kept, "S", "compaction_continuation"]
    assert not any("compaction" in reason for reason in context.approximate)


def test_the_newest_generation_keeps_whole_prompts_and_the_rest():
    journal = Journal()
    for text in ("first", "small", "b" * 30_000, "c" * 30_000):
        journal.turn(text)
    journal.turn("last", "done", [("Read", {"path": "a"}, "text")])
    journal.reminder("mind")
    compact(journal, compactedCount=10, keptUserMessageCount=4, retentionStrategy="head-tail-v1")
    kept = ["first", "small", "compaction_elision", "c" * 30_000, "last"]
    assert words(context_of(journal)) == [*kept, "S", "done", "compaction_continuation", "mind"]


def test_a_compaction_that_defies_its_rules_goes_by_its_counts_and_says_so():
    journal = Journal()
    for text in "abc":
        journal.turn(text)
    journal.prompt("d")
    journal.step()
    counts = {"compactedCount": 6, "keptUserMessageCount": 2, "keptHeadUserMessageCount": 1}
    line = compact(journal, **counts, postCompactionBudget=500, retentionStrategy="head-tail-v1")
    journal.reply("goes on")
    context = context_of(journal)
    assert words(context) == ["a", "compaction_elision", "c", "S", "d", "goes on"]
    assert context.approximate[0].startswith(f"the compaction at line {line} kept other prompts")


def test_micro_compaction_clears_large_old_results_and_an_undo_clamps_it():
    journal, large = Journal(1), "x" * 500
    journal.turn("one", tools=[("Read", {}, large), ("Read", {}, "small")])
    journal.turn("two")
    journal.add("micro_compaction.apply", cutoff=50)
    journal.undo()
    journal.turn("three", tools=[("Read", {}, large)])
    results = [text_of(each.message["content"]) for each in context_of(journal).messages if each.call]
    assert results == [CLEARED_RESULT, "small", large]


def test_tools_and_prompt_are_those_of_the_request():
    journal = Journal(3)
    assert [tool.name for tool in context_of(journal).tools.declared] == list(TOOL_NAMES)
    for name in ("Old", "New"):
        journal.add("llm.tools_snapshot", hash=name, tools=[{"name": name, "description": "12345678"}])
    journal.prompt("go")
    event(journal, "step.begin", uuid="s")
    journal.add("llm.request", kind="loop", toolsHash="Old", systemPrompt="special", messageCount=1)
    context = context_of(journal, running=True)
    assert [(tool.name, tool.tokens) for tool in context.tools.declared] == [("Old", 3)]
    assert (context.system_prompt.text, context.approximate) == ("special", [])
    journal.add("llm.request", kind="loop", toolsHash="New", messageCount=5)
    context = context_of(journal, running=True)
    assert context.system_prompt.text == SYSTEM_PROMPT
    assert context.approximate == [
        f"the request at line {journal.line} had 5 messages, but the journal accounts for 1"
    ]


def test_an_undo_reverts_settled_tools():
    journal = Journal()
    journal.add("tools.settled", tools=[{"name": "Read"}])
    journal.prompt("go")
    journal.add("tools.settled", tools=[{"name": "Write"}])
    journal.undo()
    assert [tool.name for tool in context_of(journal).tools.declared] == ["Read"]


def test_moving_on_or_back_reads_only_nearby_lines(monkeypatch):
    journal = Journal()
    for number in range(30):
        journal.turn(f"turn {number}")
    compacted = journal.compact("S")
    journal.turn("after")
    folded, bodies = fold(journal)
    warm, records, read = ContextFold(bodies), bodies.records_of, []
    warm.at(View(folded.tree, journal.line - 2, running=True))
    monkeypatch.setattr(bodies, "records_of", lambda types, *span: read.append(span) or records(types, *span))
    for line in (journal.line, compacted + 3):
        warm.at(View(folded.tree, line, running=True))
    assert read == [(journal.line - 2, journal.line), (compacted, compacted + 3)]


def test_estimates():
    assert (text_tokens("hello 你好", 3), text_tokens("hello, 你好！é", 4)) == (4, 9)
    message = {"role": "user", "content": [{"type": "text", "text": "abcd"}, {"type": "image_url"}]}
    assert (message_tokens(message, 3), message_tokens(message, 4)) == (2002, 1037)
    message["content"][1]["media"] = {"width": 64, "height": 40}
    assert message_tokens(message, 4) == 21
