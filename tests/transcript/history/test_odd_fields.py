"""A field that is null or of the wrong type costs at most its own record."""

import random
from itertools import accumulate

import pytest
from rich.console import Console

from tests.mutation import fold_live_and_cold, mutated
from tests.stories import random_journal
from tests.support import frames_of, open_session, rebuild, turns_of
from transcript.history.outline import unfolded
from transcript.values import dump_json
from vis.demo.builder.session import Journal
from vis.entries.entry_details import entry_detail
from vis.entries.entry_rows import entry_row
from vis.render.blocks import blocks_text
from vis.render.layout import chunks_of, lines_of
from vis.render.row import fit


@pytest.mark.parametrize("seed", range(150))
def test_live_and_cold_still_agree(seed):
    rng = random.Random(seed)
    data = mutated(random_journal(seed, turns=5).records, rng, 40)
    live, cold = fold_live_and_cold(data, sorted(rng.sample(range(len(data)), 15)))
    assert live == cold


def event(kind, turn, **fields):
    return {"type": "context.append_loop_event", "event": {"type": kind, "turnId": turn, **fields}}


PROMPT = {
    "type": "context.append_message",
    "message": {"role": "user", "content": [{"type": "text", "text": "Next"}], "origin": {"kind": "user"}},
}
OUT_OF_ORDER = {
    "a late call": [
        event("step.begin", "1", uuid="a", step=1),
        PROMPT,
        event("tool.call", "0", stepUuid="b", toolCallId="x", name="Bash"),
        {"type": "turn.cancel", "turnId": 0},
        event("tool.call", "1", stepUuid="c", toolCallId="y", name="Bash"),
    ],
    "a late reply that an undo removes": [
        event("step.end", "0", uuid="a", step=1, finishReason="end_turn"),
        event("tool.call", "1", stepUuid="b", toolCallId="x", name="Bash"),
        {"type": "turn.cancel", "turnId": 1},
        PROMPT,
        event("content.part", "0", stepUuid="a", part={"type": "text", "text": "Late"}),
        {"type": "agent.switched", "branch": "b1", "reason": "undo", "base": {"branch": "main", "line": 3}},
    ],
}


@pytest.mark.parametrize("records", OUT_OF_ORDER.values(), ids=OUT_OF_ORDER)
def test_live_and_cold_agree_on_records_for_an_earlier_turn(records):
    lines = [dump_json(record | {"time": time}) + b"\n" for time, record in enumerate(records, 1)]
    for cut in accumulate(map(len, lines)):
        live, cold = fold_live_and_cold(b"".join(lines), [cut])
        assert live == cold


@pytest.mark.parametrize("seed", range(25))
def test_every_row_and_detail_is_drawn_without_a_control_character(seed, tmp_path):
    path = tmp_path / "wire.jsonl"
    path.write_bytes(mutated(random_journal(seed, turns=4).records, random.Random(seed), 120))
    scene = open_session(path).present("main")
    console, drawn = Console(width=60), []
    for entry in unfolded(scene.view, scene.view.items):
        blocks = entry_detail(scene, entry).blocks
        lines = [line for chunk in chunks_of(blocks, 60) for line in lines_of(chunk, console, 60)]
        drawn += [segment.text for line in [fit(entry_row(scene, entry), 60), *lines] for segment in line]
        drawn.append(blocks_text(blocks))
    assert drawn
    assert "\x1b" not in "".join(drawn)


@pytest.mark.parametrize(
    ("kind", "spoil"),
    [
        ("context.append_message", lambda record: record["message"].pop("content")),
        ("tool.result", lambda record: record["event"]["result"].update(output=None)),
        ("turn.prompt", lambda record: record.update(input=7)),
        ("usage.record", lambda record: record.update(usage="many")),
        ("step.begin", lambda record: record.update(event=None)),
    ],
)
def test_the_place_is_marked_and_the_rest_is_whole(kind, spoil):
    journal = Journal()
    journal.turn("one", tools=[("Read", {"path": "a"}, "1\ta")])
    journal.turn("two")
    line, record = next((n, r) for n, r in enumerate(journal.records, 1) if r.get("event", r)["type"] == kind)
    spoil(record)
    page = rebuild(journal)
    assert [item["line"] for item in page["items"] if item.get("marker") == "damage"] == [line]
    assert [(turn.get("prompt"), len(frames_of(turn))) for turn in turns_of(page)] == [("one", 2), ("two", 1)]
