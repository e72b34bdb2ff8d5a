"""One fold: however a journal arrives, and wherever one looks back to, the result is the cold rebuild."""

import random

import pytest

from tests.stories import random_journal
from tests.support import fold, rebuild
from transcript.history.bodies import Bodies
from transcript.history.fold import Fold
from transcript.history.view import View
from transcript.stream import entities, ops
from transcript.stream.changes import changes
from transcript.stream.model import serialise
from transcript.stream.store import Transcript
from vis.demo.builder.session import Journal

SEEDS = range(40)


def drained(data, cuts, liveness):
    """Each batch of ops, with how many bytes had come and whether the session was running."""
    live = Fold()
    bodies = Bodies(live, lambda start, stop: data[start:stop])
    view = View(live.tree, 0, running=True)
    yield [ops.reset("main", serialise(entities.snapshot(view), bodies))], 0, True
    for start, stop in zip([0, *cuts], [*cuts, len(data)], strict=True):
        live.feed(data[start:stop])
        live.pause()
        old, view = view, View(live.tree, live.tree.line, running=liveness())
        batch = changes(old, view)
        if batch is None:
            batch = [ops.reset("main", entities.snapshot(view))]
        yield serialise(batch, bodies), stop, view.running


def line_ends(data):
    return [index + 1 for index, byte in enumerate(data) if byte == 10]


@pytest.mark.parametrize("seed", SEEDS)
def test_any_cutting_into_reads_equals_the_cold_rebuild_after_every_read(seed):
    rng, data = random.Random(seed), random_journal(seed).bytes()
    cuts = sorted(rng.sample(range(len(data)), rng.choice([1, 5, 30])))
    store = Transcript("main")
    for batch, size, running in drained(data, cuts, lambda: rng.random() < 0.8):
        assert store.apply(batch).gap is None
        assert store.snapshot() == rebuild(data[:size], running=running)


@pytest.mark.parametrize("seed", SEEDS)
def test_a_record_at_a_time_ends_as_the_cold_rebuild_and_no_batch_does_more_a_second_time(seed):
    data = random_journal(seed).bytes()
    store = Transcript("main")
    for batch, _, _ in drained(data, line_ends(data)[:-1], lambda: True):
        store.apply(batch)
        once = store.snapshot()
        store.apply(batch)
        assert store.snapshot() == once
    assert store.snapshot() == rebuild(data, running=True)


@pytest.mark.parametrize("seed", SEEDS)
def test_looking_back_to_a_line_equals_a_rebuild_of_the_lines_up_to_it(seed):
    data = random_journal(seed).bytes()
    folded, bodies = fold(data)
    ends = list(enumerate(line_ends(data), 1))
    for line, size in random.Random(seed).sample(ends, min(len(ends), 25)):
        looked_back = serialise(entities.snapshot(View(folded.tree, line, running=True)), bodies)
        assert looked_back == rebuild(data[:size], running=True), f"line {line}"


@pytest.mark.parametrize("seed", range(10))
def test_each_op_of_a_snapshot_is_idempotent(seed):
    snapshot = rebuild(random_journal(seed))
    store = Transcript("main")
    for op in ops.snapshot_ops(snapshot):
        store.apply([op])
        assert store.apply([op]).accepted == []
    assert store.snapshot() == snapshot


@pytest.mark.parametrize("generation", [1, 2, 3, 4])
def test_an_undo_is_a_removal_and_an_append_touches_only_its_turn(generation):
    journal = Journal(generation=generation)
    for prompt in ("one", "two", "three"):
        journal.turn(prompt, tools=[("Read", {"path": "a"}, "1\ta")])
    cuts = [len(journal.bytes())]
    journal.undo(2)
    cuts.append(len(journal.bytes()))
    journal.turn("four")
    *_, undo, appended = (batch for batch, _, _ in drained(journal.bytes(), cuts, lambda: True))
    assert undo[0] == {"op": "items.remove", "ids": ["t1", "t2"]}
    assert undo[1]["item"]["marker"] == "undo"
    assert {
        op.get("turnId") or op["turn"]["turnId"] for op in appended if "turn" in op or "turnId" in op
    } == {"t3"}
