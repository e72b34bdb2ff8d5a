"""The shortcuts that skip the fold must agree with it on every prefix of a journal."""

import json
import random

import pytest

from tests.stories import random_journal
from tests.support import fold
from transcript.history.ledger import agreed_name
from transcript.history.model_charges import named_charges
from transcript.history.outcomes.activity import activity_of
from transcript.history.view import View
from transcript.usage import total_usage
from transcript.wire.peek import CLOSING_BYTES, JournalPeek, closing_time
from transcript.wire.usage_skim import AGENT_CLUES, MODEL_CLUES, USAGE_CLUES, charges_since_fork, own_records
from vis.session.spending.costs import usage_by_model


def prefixes(journal):
    """Yield each prefix as lines, with their records and the view of its own fold."""
    lines = journal.bytes().splitlines(keepends=True)
    records = list(map(json.loads, lines))
    for count in range(1, len(lines) + 1):
        tree = fold(b"".join(lines[:count]))[0].tree
        yield list(zip(lines[:count], records, strict=False)), View(tree, tree.line, running=False)


def having(lines, *clues):
    return (record for line, record in lines if any(clue in line for clue in clues))


def peek_at(lines):
    return JournalPeek(lambda clue: having(lines, clue), (record for _, record in reversed(lines)))


@pytest.mark.parametrize("seed", range(40))
def test_adding_up_a_batch_gives_the_same_models_as_reading_each_record(seed):
    rng, records = random.Random(seed), []
    alias, model = "a", "x"
    for _ in range(60):
        if rng.random() < 0.1:
            alias, model = rng.choice("ab"), rng.choice("axy")
        step = [
            {"type": "llm.request", "modelAlias": alias, "model": model} if seed % 2 else None,
            {"type": "usage.record", "model": alias, "usageScope": "turn", "usage": {"output": 1}, "time": 1},
            {"type": "context.append_loop_event", "event": {"type": "step.end", "model": model}},
            {"type": "forked"} if rng.random() < 0.02 else None,
        ]
        records += [record for record in step if record and rng.random() < 0.9]

    def charged(size):
        batches = [records[start : start + size] for start in range(0, len(records), size)]
        return by_model([(name, usage) for _, name, usage, _ in named_charges([batches], lambda *_: True)])

    assert charged(20) == charged(33) == charged(1)


@pytest.mark.parametrize("seed", range(8))
def test_the_usage_skim_agrees_with_the_fold(seed):
    journal = random_journal(seed)
    journal.fork()
    journal.turn("After the fork")
    journal.add("usage.record", model="k2", usage={"inputOther": 9}, agentId="stranger")
    for lines, view in prefixes(journal):
        plain, named = (
            own_records([list(having(lines, *clues))], "main", having(lines, *AGENT_CLUES))
            for clues in (USAGE_CLUES, MODEL_CLUES)
        )
        charges = charges_since_fork(plain, lambda first, last: last - first < 10_000)
        assert total_usage(usage for _, _, usage, _ in charges) == view.own_usage, len(lines)
        own = view.tree.ledger.between(view.tree.forked_line.at(view.at), view.at)
        assert sum(requests for *_, requests in charges) == len(own), len(lines)
        skimmed = [
            (model, usage)
            for _, model, usage, _ in named_charges([named], lambda first, last: True)
            if any(usage)
        ]
        folded = [
            (agreed_name(name, [view.tree.ledger.real_name(name, view.at)]), usage)
            for name, usage in usage_by_model(view).items()
        ]
        assert by_model(skimmed) == by_model(folded), len(lines)
    assert view.own_usage.total


def by_model(pairs):
    return {model: total_usage(usage for name, usage in pairs if name == model) for model, _ in pairs}


@pytest.mark.parametrize("seed", range(8))
def test_a_peek_agrees_with_the_fold(seed):
    answers = 0
    for lines, view in prefixes(random_journal(seed)):
        peek = peek_at(lines)
        state = view.turn_state(view.last_turn) if view.last_turn else None
        if (failed := peek.last_turn_failed()) is not None:
            answers += 1
            assert failed == (state == "failed"), len(lines)
        if peek.ends_in_a_step():
            assert activity_of(view).stopped, len(lines)
        assert closing_time(lines[-1][0][-CLOSING_BYTES:]) in (0, peek.last_time()), len(lines)
        assert peek.has_valid_start()
        assert not peek.is_torn()
    assert answers


@pytest.mark.parametrize("seed", range(8))
@pytest.mark.parametrize(
    "change",
    [
        lambda data: data,
        lambda data: b"\xef\xbb\xbf" + data.replace(b"\n", b"\r\n\r\n"),
        lambda data: data.replace(b'{"type":"', b'{ "type": "'),
        lambda data: data.replace(b'\n{"type":"context.', b'{"type":"context.', 9),
    ],
    ids=["clean", "windows", "spaced", "glued"],
)
def test_reading_some_types_misses_none_of_them(seed, change):
    folded, bodies = fold(change(random_journal(seed).bytes()))

    def wanted(records):
        return [(line, record) for line, record in records if record["type"].startswith("context.")]

    for after in range(0, folded.tree.line, 17):
        some = bodies.records_of(["context."], after, folded.tree.line)
        assert wanted(some) == wanted(bodies.records(after, folded.tree.line))
