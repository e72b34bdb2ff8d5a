import json
import random

import pytest

from tests.stories import random_journal
from tests.support import demo_directory, drive, open_session, run, run_json
from transcript.wire.messages import text_of
from vis.demo.builder.session import usage
from vis.demo.builder.toolbox import SYSTEM_PROMPT
from vis.features.context.panel import Context
from vis.kit.panel import Position
from vis.render.row import fit


@pytest.fixture
def story(built):
    """t0 reads a long file, t1 is undone, and a compaction comes before t2."""
    main = built.main
    main.prompt("Read the log")
    main.reminder("It is Monday.", variant="date_change")
    main.tool("Read", {"path": "big.log"}, "word " * 4000)
    built.second_step = main.step(usage(other=1000, cache_read=30_000, output=900))
    main.reply("It is long.")
    main.end_turn()
    main.turn("A wrong idea", "No.")
    built.undone_line = main.line
    main.undo()
    built.compaction = main.compact("The log is long.")
    main.turn("Go on", "Finished.")
    built.save()
    return built


def texts(context):
    return [text_of(message["content"])[:12] for message in context["messages"]]


def test_the_command_gives_the_context_before_a_steps_reply(story):
    context = run_json("context", story.directory, "--at", "t0.2")
    assert context["system_prompt"] == SYSTEM_PROMPT
    assert texts(context) == ["Read the log", "<system-remi", "", "word word wo"]
    sizes = context["estimated_tokens"]
    assert sizes["results_by_tool"] == {"Read": 7011}
    assert context["positions"] == [1, 2, 3, 4]
    assert sizes["total"] == sizes["system_prompt"] + sizes["tools"] + sum(sizes["messages"])
    assert texts(run_json("context", story.directory, "--branch", "main"))[-2:] == ["A wrong idea", "No."]


def test_the_command_as_text(story):
    text = run("context", story.directory, "--at", "t0.2").stdout
    for expected in ("What the model saw at t0.2", "31k measured", "▚ Read ", "result      Read big.log"):
        assert expected in text
    assert "    It is Monday.\n" in run("context", story.directory, "--at", "t0.2", "--full").stdout


async def test_shows_the_selected_step_and_leads_back_to_turns(story):
    async with drive(story.directory, position=Position("main", line=story.second_step)) as app:
        await app.press("3")
        assert "What the model saw at t0.2, before its reply" in app.text
        assert "31k measured" in app.text
        assert "It is long." not in app.text
        await app.press("g", "L")
        assert "result      Read big.log" in app.cursor_line
        await app.press("enter")
        assert app.screen.navigator.position.panel == "Turns"
        assert "Read big.log" in app.cursor_line


async def test_steps_through_time_and_branches(story):
    async with drive(story.directory) as app:
        await app.press("3")
        assert "What the model sees now · b1" in app.text
        await app.press("comma")
        assert "What the model saw at t0.2" in app.text
        await app.press("c")
        assert "Compaction" not in app.text
        await app.press("f", "left_square_bracket")
        assert "What the model saw at t1.1, before its reply · main" in app.text
        assert "A wrong idea" in app.cursor_line


async def test_a_compaction_shows_what_was_added_kept_and_dropped(story):
    async with drive(
        story.directory, position=Position("main", line=story.compaction, panel="Context")
    ) as app:
        assert "5 → 3 messages" in app.text
        assert "summary     The log is long." in app.cursor_line
        rows = [" ".join(line.split()) for line in app.text.split("\n")]
        for expected in ("= t0 prompt Read the log", "dropped 4 messages", "- t0.1 result Read big.log"):
            assert any(expected in row for row in rows)
        await app.press("c")
        assert f"The context at line {story.compaction}" in app.text
        await app.press("f", "c")
        assert f"Compaction at line {story.compaction}" in app.text


async def test_follows_a_live_session(story):
    async with drive(story.directory, position=Position("main", panel="Context")) as app:
        story.main.turn("One more", "A new reply.")
        story.save()
        await app.until(lambda: "A new reply." in app.cursor_line)


@pytest.mark.parametrize("size", [(140, 40), (80, 24)])
async def test_the_demo(home, snapshot, size):
    async with drive(demo_directory(home), size=size) as app:
        await app.press("3")
        snapshot(f"context_{size[0]}x{size[1]}", app.text)


def spoil(value, rng):
    """Puts something of the wrong type in place of a few values."""
    if rng.random() < 0.04:
        return rng.choice([None, -3, "text", [], [[]], {}, {"type": []}, True])
    if isinstance(value, dict):
        return {key: spoil(each, rng) for key, each in value.items()}
    return [spoil(each, rng) for each in value] if isinstance(value, list) else value


@pytest.mark.parametrize("seed", range(12))
def test_fields_of_any_type_are_shown_without_an_error(built, seed):
    rng, directory = random.Random(seed), built.save()
    header, *lines = random_journal(seed).bytes().decode().splitlines()
    built.wire().write_text(
        "\n".join([header, *(json.dumps(spoil(json.loads(each), rng)) for each in lines), ""]),
        "utf-8",
        newline="",
    )
    for arguments in (["context", "--full"], ["context", "--json"], ["replay"], ["replay", "--json"]):
        result = run(*arguments, directory)
        assert (result.exit_code, result.exception) == (0, None)
    scene, view = open_session(directory).present("main"), Context()
    for line in [*range(1, scene.view.at, 9), *scene.tree.lines_of.get("context.apply_compaction", [])]:
        view.arrive(scene, line)
        rows = view.rows(scene)
        drawn = [*view.banner(scene, rows, 40), *(view.draw(scene, row, 40) for row in rows)]
        assert all(fit(row, 40) for row in drawn)
        assert all(view.detail(scene, row).title for row in rows)


@pytest.mark.parametrize(("no_color", "legend"), [("", "█ Read"), ("1", "▚ Read")])
async def test_the_bar_has_patterns_only_without_colour(story, monkeypatch, no_color, legend):
    if no_color:
        monkeypatch.setenv("NO_COLOR", no_color)
    async with drive(story.directory, position=Position("main", line=story.second_step)) as app:
        await app.press("3")
        assert legend in app.text


def test_the_json_says_how_many_positions_cannot_have_shifted(built):
    built.main.turn("plain")
    assert run_json("context", built.save())["sure_positions"] == 2
    built.main.turn("go", tools=[("ReadMediaFile", {}, [{"type": "image_url", "imageUrl": {"url": "x"}}])])
    context = run_json("context", built.save())
    assert (context["sure_positions"], context["positions"]) == (5, [1, 2, 3, 4, 5, 6])
