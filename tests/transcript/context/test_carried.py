import random

import pytest

from tests.stories import random_journal
from tests.support import fold
from transcript.context.carried import RequestHistory
from transcript.context.contents import sent_text
from transcript.context.model_context import ContextFold
from transcript.context.sizes import Size, first_size, measure
from transcript.history.view import View
from vis.demo.builder.session import Journal


def end_view(journal):
    folded, bodies = fold(journal)
    return View(folded.tree, folded.tree.line, running=False), bodies


def assert_equal_to_the_context_fold(view, bodies):
    history = RequestHistory(view, bodies, sent_text)
    for index, request in enumerate(history.requests):
        context = ContextFold(bodies).at(
            View(view.tree, request.line, running=True) if request.step else view
        )
        sent = [each for each, at in zip(context.messages, context.positions, strict=True) if at is not None]
        tools = () if context.tools.names_only else context.tools.declared
        parts = [part for part in history.parts if any(first <= index < stop for first, stop in part.spans)]
        messages = sorted((part.line, part.value) for part in parts if part.is_message)
        assert messages == sorted((each.line, sent_text(each)) for each in sent), request.line
        preamble = {part.value for part in parts if not part.is_message}
        assert preamble == {*map(sent_text, [context.system_prompt, *tools])} - {""}, request.line
    return history


@pytest.mark.parametrize("seed", range(120))
def test_each_request_carries_what_the_context_fold_gives(seed):
    view, bodies = end_view(random_journal(seed, turns=12))
    history = assert_equal_to_the_context_fold(view, bodies)
    steps = [step for turn in view.tree.turns.values for step in turn.steps]
    assert [request.step for request in history.requests] == [*steps, None]


@pytest.mark.parametrize("seed", range(40))
def test_that_also_holds_when_lines_are_lost(seed):
    rng, lines = random.Random(seed), random_journal(seed, turns=10).bytes().splitlines(keepends=True)
    kept = [line for line in lines[1:] if rng.random() > 0.04]
    assert_equal_to_the_context_fold(*end_view(b"".join([lines[0], *kept])))


def test_a_micro_compaction_replaces_an_old_result():
    journal = Journal(generation=1)
    journal.turn("read", tools=[("Read", {"path": "a"}, "needle " * 200)])
    line = journal.add("micro_compaction.apply", cutoff=3)
    journal.turn("go on")
    history = assert_equal_to_the_context_fold(*end_view(journal))
    (part,) = (part for part in history.parts if "needle" in part.value)
    assert list(part.spans) == [(1, 2)]
    assert history.departure([part], 2) == (line, "replaced")


def sizes_of_results(inputs, outputs):
    """One step for each list of outputs, and a last one. Every reply is 10 tokens."""
    journal = Journal()
    journal.prompt("go")
    for tokens, texts in zip(inputs, [*outputs, []], strict=True):
        journal.step({"inputOther": tokens, "output": 10, "inputCacheRead": 0, "inputCacheCreation": 0})
        for call, text in [(journal.call("Bash", {"command": "ls"}), text) for text in texts]:
            journal.result(call, text)
    journal.reply("Done")
    journal.end_turn()
    view, bodies = end_view(journal)
    results = []

    def read(content):
        size = Size(*first_size(view, content, view.tree.step_at))
        if getattr(content, "call", None):
            results.append(size)
        return size

    measure(RequestHistory(view, bodies, read))
    return results


def test_a_result_that_came_alone_is_measured():
    (size,) = sizes_of_results([1000, 1510], [["word " * 200]])
    assert (round(size.tokens), size.measured) == (500, True)


def test_results_that_came_together_share_the_growth_by_their_estimates():
    small, large = sizes_of_results([1000, 5010], [["word " * 500, "word " * 1500]])
    assert small.tokens + large.tokens == pytest.approx(4000)
    assert large.tokens / small.tokens == pytest.approx(3, rel=0.05)
    assert not small.measured


def test_an_input_that_shrinks_leaves_an_estimate_and_does_not_spoil_the_next_size():
    first, second = sizes_of_results([1000, 900, 1210], [["word " * 200], ["word " * 200]])
    assert first.tokens > 0
    assert not first.measured
    assert (round(second.tokens), second.measured) == (300, True)


def test_messages_leave_in_the_order_in_which_they_came(built):
    for number in range(12):
        built.main.turn(f"Prompt {number}")
    built.main.clear()
    history = RequestHistory(*end_view(built.main), sent_text)
    assert history.requests[-1].removed == [part for part in history.parts if part.is_message]
