import random

import pytest
from rich.cells import cell_len

from tests.support import drive, run_json
from vis.demo.builder.session import usage
from vis.features.profile.icicle import level_row, neighbour
from vis.features.profile.model import Item
from vis.features.profile.tree import profile_tree
from vis.render.row import row_text


@pytest.fixture
def two_results(built):
    built.main.prompt("Look")
    built.main.tool("Read", {"path": "big.py"}, "word " * 15_000, usage=usage(1000, 10))
    built.main.tool("Bash", {"command": "make"}, "line " * 6000, usage=usage(20_010, 10, 1000))
    built.main.step(usage(8010, 10, 21_010))
    built.main.reply("Done")
    built.main.end_turn()
    return built.save()


def on_terminal(monkeypatch, directory, columns, lines):
    monkeypatch.setenv("COLUMNS", str(columns))
    monkeypatch.setenv("LINES", str(lines))
    return drive(directory, size=(columns, lines))


async def test_the_graph_zooms_and_enter_goes_to_the_call(two_results, monkeypatch):
    async with on_terminal(monkeypatch, two_results, 140, 40) as app:
        await app.press("$")
        assert "▶results" in app.cursor_line
        await app.press("j", "l")
        assert app.cursor_line.index(" Read") < app.cursor_line.index("▶Bash")
        await app.press("space")
        assert "Profile ─ results › Bash" in app.text
        assert "▶make" in app.cursor_line
        await app.press("enter")
        assert "Bash make" in app.cursor_line
        await app.press("escape")
        assert "▶make" in app.cursor_line
        await app.press("escape")
        assert "▶Bash" in app.cursor_line


async def test_a_small_screen_has_the_sorted_list(two_results, monkeypatch):
    async with on_terminal(monkeypatch, two_results, 80, 24) as app:
        await app.press("$")
        assert "▶" not in app.text
        await app.press("enter")
        assert "Read  " in app.cursor_line
        assert "20k × 2" in app.cursor_line
        await app.press("u")
        assert "results" in app.cursor_line
        await app.press("L")
        assert "▶results" in app.cursor_line


async def test_a_session_without_requests_says_so(built):
    async with drive(built.save()) as app:
        await app.press("$", "space", "l", "u", "enter")
        assert "No input tokens" in app.text


@pytest.mark.parametrize("seed", range(20))
def test_every_block_can_be_reached_and_is_marked_within_the_width(seed):
    rng = random.Random(seed)
    items = [
        Item(1, kind="result", name=rng.choice("ABC"), subject=rng.choice(["", "x/文件", "y"]), line=line)
        for line in range(1, 30)
    ]
    for item in items:
        item.cost = rng.choice([0, 1, 10, 1000])
    root, width = profile_tree(items), rng.randrange(20, 150)
    path, seen = [root, root.children[0], root.children[0].children[0]], 0
    path.append(path[-1].children[0])
    while path:
        seen += len(path[-1].items)
        for level in range(4):
            text = row_text(level_row(path, level, root.cost, width))
            assert text.count("▶") == 1
            assert cell_len(text) <= width
        path = neighbour(path, 1)
    assert seen == len(items)


def test_context_has_the_sizes_of_the_profile(built):
    built.main.turn("Start", usage=usage(1000, 10))
    built.main.compact("Summary")
    built.main.prompt("Look")
    built.main.tool("Read", {"path": "a.py"}, "word " * 1500, usage=usage(1200, 10))
    built.main.step(usage(2010, 10, 1200))
    built.main.reply("Done")
    built.main.end_turn()
    directory = built.save()
    context = run_json("context", directory, "--at", "t1.2")
    sizes = {item["kind"]: item["tokens"] for item in run_json("profile", directory)["items"]}
    assert (
        context["tokens"]["results_by_tool"]
        == {"Read": 2000}
        != context["estimated_tokens"]["results_by_tool"]
    )
    assert (context["tokens"]["system_prompt"], sizes["result"]) == (sizes["system"], 2000)
    assert context["tokens"]["total"] == pytest.approx(3210, abs=10)


def test_a_single_message_has_no_block_below_it():
    (kind,) = profile_tree([Item(1, kind="tool_definition", name="Read", agent_id="main", line=6)]).children
    assert [(each.label, each.children) for each in kind.children] == [("Read", [])]
