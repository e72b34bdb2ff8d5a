import json
import random

import pytest

from tests.support import demo_directory, drive, open_session
from transcript.wire.catalogue import LOOP_EVENT, RECORD_TYPES
from vis.features.records.headlines import _WORDINGS, LOOP_EVENTS, headline, is_known_type
from vis.features.records.panel import Records
from vis.kit.panel import Position
from vis.render.row import row_text

READ = ("Read", {"path": "notes.txt"}, 'She said "Grüße"')


def rows_of(directory):
    scene, view = open_session(directory).present("main"), Records()
    return [" ".join(row_text(view.draw(scene, row, 80)).split()) for row in view.rows(scene)]


@pytest.mark.parametrize("size", [(140, 40), (80, 24)])
async def test_snapshot(home, snapshot, size):
    async with drive(demo_directory(home), size=size) as app:
        await app.press("7")
        snapshot(f"records_{size[0]}x{size[1]}", app.text)


def test_every_physical_line_has_a_row(built):
    built.main.turn("hello")
    built.save()
    header = built.main.bytes().splitlines(keepends=True)[0]
    odd = b'\nnot json\n{"type":"spine.open","depth":2}\n{"type":"permission.set_mode","mode":"yolo"}\n{"ty'
    built.wire().write_bytes(header + odd)
    assert rows_of(built.directory) == [
        "1 metadata protocol 1.5",
        "2 empty line",
        "3 damaged ⚠ line is not JSON not json",
        "4 spine.open ? unknown depth=2 #2",
        "5 permission.set_mode yolo #3",
        '6 damaged ⚠ the journal ends in the middle of a record {"ty',
    ]


def test_headlines_tell_what_happened_and_undone_lines_are_marked(built):
    built.main.turn("read it", "All read.", [READ])
    built.main.turn("a mistake")
    built.main.undo()
    rows = rows_of(built.save())
    said = [row.partition(" ")[2] for row in rows]
    for expected in (
        "turn.prompt t0 read it",
        "tool.call Read notes.txt",
        'tool.result Read ← She said "Grüße"',
        "content.part ¶ All read.",
        "turn.ended t0 completed",
    ):
        assert expected in said
    undone = [row for row in rows if row.endswith(" undone")]
    assert undone[0].endswith("┊turn.prompt t1 a mistake undone")
    assert len(undone) == 8


async def test_a_subagents_records_are_undone_with_the_turn_that_asked_for_them(built):
    built.main.prompt("delegate")
    child = built.main.spawn("agent-0", "look")
    built.agent("agent-0").turn("look")
    built.main.end_subagent(child)
    built.main.end_turn()
    async with drive(built.save(), position=Position("agent-0")) as app:
        await app.press("7")
        assert "undone" not in app.text
        built.main.undo()
        built.save()
        await app.until(lambda: "undone" in app.cursor_line)
        await app.until(lambda: "with the turn that asked for it" in app.text)


def test_no_field_of_any_type_breaks_a_headline():
    randomness = random.Random(1)
    names = ["message", "event", "part", "result", "request", "info", "usage", "input", "content", "origin"]
    names += ["tools", "value", "key", "turnId", "type", "text", "think", "output", "args", "display"]
    names += ["questions", "error", "base", "response", "step", "isError"]

    def value(depth):
        if depth and randomness.random() < 0.6:
            inner = {name: value(depth - 1) for name in randomness.sample(names, 8)}
            return inner if randomness.random() < 0.7 else list(inner.values())
        return randomness.choice([None, True, 7, 1e300, "", "todo", "text", [], {}])

    for name in [*RECORD_TYPES, *LOOP_EVENTS, "unknown"] * 5:
        fields = {each: value(2) for each in names} | {"type": name}
        record = {"type": LOOP_EVENT, "event": fields} if name in LOOP_EVENTS else fields
        assert len(headline(record)) < 2000
    assert all(map(is_known_type, _WORDINGS))


async def test_filters_and_the_jump_between_call_and_result(built):
    built.main.turn("read it", tools=[READ])
    async with drive(built.save()) as app:
        await app.press("7", "ampersand", *'"grüße"', "enter")
        assert len(app.screen.main.rows) == 1
        assert "tool.result" in app.cursor_line
        await app.press("p")
        assert "tool.call" in app.cursor_line
        assert len(app.screen.main.rows) == built.main.line
        await app.press("F", "j", "enter", "p")
        assert len(app.screen.main.rows) == 2
        assert "tool.result" in app.cursor_line
        built.main.turn("again", tools=[READ])
        built.save()
        await app.until(lambda: len(app.screen.main.rows) == 4)
        await app.press("g", "enter")
        assert "✓ Read notes.txt" in app.cursor_line
        await app.press("t", "7")
        assert len(app.screen.main.rows) == 2


async def test_a_record_is_shown_as_stored_and_as_migrated(built):
    built.main.generation = 1
    built.main.records[0]["protocol_version"] = "1.3"
    built.main.add("goal.continuation", turnsUsed=2)
    async with drive(built.save()) as app:
        await app.press("7")
        stored, _, migrated = app.text.partition(", migrated")
        assert '"type": "goal.continuation"' in stored
        assert '"type": "goal.update"' in migrated


async def test_state_and_manifest_can_be_seen(built):
    built.main.turn("hello")
    built.file("manifest.json", json.dumps({"kimiCodeVersion": "2.11.1"}))
    async with drive(built.save()) as app:
        await app.press("7", "k", "k")
        before = app.cursor_line
        await app.press("S")
        assert '"title": "A test session"' in app.text
        await app.press("j")
        assert '"kimiCodeVersion": "2.11.1"' in app.text
        await app.press("S")
        assert app.cursor_line == before


@pytest.mark.parametrize("panel", ["7", "9"])
async def test_escape_clears_the_filter_before_it_leaves_the_panel(built, panel):
    built.main.turn("hello")
    async with drive(built.save()) as app:
        await app.press(panel)
        whole = list(app.screen.main.rows)
        await app.press("ampersand", *"absent", "enter")
        assert "passes the filter" in app.text
        await app.press("escape")
        assert list(app.screen.main.rows) == whole != []
        await app.press("escape")
        assert app.screen.navigator.position.panel == "Turns"
