import random
from types import SimpleNamespace

import pytest

from tests.support import demo_directory, drive, fold, open_session, run, run_json
from transcript.history.view import View
from vis.demo.builder.session import Journal, SessionBuilder, usage
from vis.features.branches.graph import graph_rows, ordinals_by_branch, reach_of
from vis.features.branches.panel import Branches
from vis.features.compare.sides import Side
from vis.render.blocks import blocks_text

GENERATIONS = (1, 2, 3, 4)


def write(path, failed=False):
    return "Write", {"path": path, "content": "x"}, "written", failed


def tell_story(journal):
    """t2 is undone, then t1 and t3, then t5 after a compaction."""
    journal.turn("start")
    journal.turn("use a list", tools=[write("list.py"), write("refused.py", failed=True)])
    journal.turn("sort it", tools=[write("sort.py")])
    journal.undo()
    journal.prompt("ask a subagent")
    journal.end_subagent(journal.spawn("agent-0", "look around"))
    journal.end_turn()
    journal.undo(2)
    journal.turn("use a heap", "The heap works.", tools=[write("list.py"), write("heap.py")])
    journal.compact("so far")
    journal.turn("rename it")
    journal.undo()
    journal.turn("ship it")


@pytest.fixture
def story(built):
    tell_story(built.main)
    return built.save()


def graph_of(directory, *options):
    return [
        " ".join(line.split())
        for line in run("branches", directory, *options).stdout.split("\n\n")[-1].splitlines()
    ]


def details_of(directory):
    scene, view = open_session(directory).present("main"), Branches()
    return [blocks_text(view.detail(scene, row).blocks) for row in view.rows(scene)]


@pytest.mark.parametrize("generation", GENERATIONS)
def test_json_has_each_branch_with_what_its_undo_removed(home, generation):
    built = SessionBuilder(home, generation=generation)
    tell_story(built.main)
    tree = run_json("branches", built.save())
    first, second, third = (f"{'b' if generation > 2 else 'u'}{number}" for number in (1, 2, 3))
    assert tree["active"] == third
    assert [(each["name"], each["turns"], each["undone"], each["files"]) for each in tree["branches"]] == [
        ("main", [0, 1, 2], [2], ["sort.py"]),
        (first, [0, 1, 3], [1, 3], ["list.py"]),
        (second, [0, 4, 5], [5], []),
        (third, [0, 4, 6], [], []),
    ]
    assert [each["base"] for each in tree["branches"]] == [
        None,
        {"branch": "main", "after_turn": 1},
        {"branch": "main", "after_turn": 0},
        {"branch": second, "after_turn": 4},
    ]
    assert tree["branches"][1]["agents"] == ["agent-0"]
    assert tree["undo"] == {"max_turns": 1, "stopped_at_compaction": True}


@pytest.mark.parametrize("generation", GENERATIONS)
def test_at_a_line_equals_the_journal_cut_there(home, tmp_path, generation):
    built = SessionBuilder(home, generation=generation)
    tell_story(built.main)
    directory, cut = built.save(), tmp_path / "wire.jsonl"
    lines = built.wire().read_bytes().splitlines(keepends=True)
    for line in range(1, len(lines), 5):
        cut.write_bytes(b"".join(lines[:line]))
        assert run_json("branches", directory, "--at", line) == run_json("branches", cut), line


def test_text_is_a_graph_with_what_was_left_behind(story):
    expected = [
        "● t0 start",
        "┠─○ t1 use a list",
        "┃ ├─○ t2 sort it",
        "┃ │ ╰─ main ↶ undone: t2 1 file left changed",
        "┃ │ ± sort.py",
        "┃ ○ t3 ask a subagent",
        "┃ ╰─ b1 ↶ undone: t1, t3 1 file left changed 1 subagent",
        "┃ ± list.py",
        "┃ → agent-0",
        "● t4 use a heap",
        "┃ ≡ compaction",
        "┠─○ t5 rename it",
        "┃ ╰─ b2 ↶ undone: t5",
        "● t6 ship it /undo 1",
        "┗━ b3 active",
    ]
    assert [line[: len(start)] for line, start in zip(graph_of(story), expected, strict=True)] == expected
    assert graph_of(story, "--at", "t1.3")[-1] == "┗━ main active"


def test_each_agent_has_its_own_tree(built):
    built.main.turn("one")
    built.main.undo()
    built.agent("agent-0").turn("a task")
    directory = built.save()
    assert run_json("branches", directory)["branches"][1]["base"] == {"branch": "main", "after_turn": None}
    assert [each["turns"] for each in run_json("branches", directory, "--agent", "agent-0")["branches"]] == [
        [0]
    ]


def test_a_branch_may_start_from_an_undone_line(built):
    built.main.turn("one")
    built.main.turn("two")
    end = built.main.line
    built.main.undo()
    built.main.add("agent.switched", branch="back", base={"branch": "main", "line": end})
    assert [each["turns"] for each in run_json("branches", built.save())["branches"]] == [[0, 1], [0], [0, 1]]


@pytest.mark.parametrize("seed", range(24))
def test_the_graph_agrees_with_a_list_of_turns(seed):
    choose, journal = random.Random(seed), Journal(GENERATIONS[seed % 4])
    turns, reachable, chains, removed_by = [], 0, [], {}
    for _ in range(40):
        roll = choose.random()
        if roll < 0.35 and reachable:
            count = choose.randint(1, min(reachable, 3))
            journal.undo(count)
            removed_by |= dict.fromkeys(turns[-count:], len(chains))
            chains.append(turns)
            turns, reachable = turns[:-count], reachable - count
        elif roll > 0.94 and reachable:
            journal.clear() if roll > 0.97 else journal.compact("summary")
            reachable = 0
        else:
            turns, reachable = [*turns, journal.turn("prompt")], reachable + 1
    tree = fold(journal)[0].tree
    view = View(tree, tree.line, running=False)
    assert list(ordinals_by_branch(view)) == [*chains, turns]

    rows, lane = graph_rows(view), 0
    for row in rows[:-1]:
        assert row.lane == lane + row.opens_lane
        assert (row.lane == 0) == (row.undo is None)
        lane = row.lane - row.closes_lane
    assert lane == 0
    drawn = {row.node.ordinal: row for row in rows if hasattr(row.node, "ordinal")}
    assert {n: view.branches.index(row.branch) for n, row in drawn.items() if row.undo} == removed_by
    steps = [reach_of(view).steps_to_remove(drawn[number].line) for number in reversed(turns)]
    assert steps == [*range(1, reachable + 1), *[None] * (len(turns) - reachable)]

    ends = [*(branch.line - 1 for branch in view.branches[1:]), tree.line]
    sides = [
        (View(tree, end, running=False), chain) for end, chain in zip(ends, [*chains, turns], strict=True)
    ]
    for (one, mine), (other, theirs) in (choose.sample(sides, 2) for _ in range(8)):
        own = Side(SimpleNamespace(view=one), one.chain.last_shared_line(other.chain)).turns
        assert [turn.ordinal for turn in own] == [number for number in mine if number not in theirs]


def test_lanes_are_reused_and_capped(built):
    for _ in range(200):
        built.main.turn("again")
        built.main.undo()
    for _ in range(50):
        built.main.turn("one by one")
    for _ in range(50):
        built.main.undo()
    assert not any("│" in line for line in graph_of(built.save()))

    for _ in range(40):
        built.main.turn("deeper")
    built.main.undo()
    for _ in range(39):
        built.main.turn("aside")
        built.main.undo(2)
    lines = run("branches", built.save()).stdout.splitlines()
    assert max(line.find("○ t") for line in lines) == 12
    assert any(line.startswith("┃ ┊  40   ├─○ t289 deeper") for line in lines)


def test_an_undone_steer_leaves_the_start_of_its_turn(home):
    built = SessionBuilder(home, generation=2)
    built.main.prompt("tidy up")
    built.main.tool(*write("before.py"))
    built.main.steer("the tests too")
    built.main.tool(*write("after.py"))
    built.main.end_turn()
    built.main.undo()
    assert graph_of(built.save())[1] == "┠─── main ↶ undone: the end of a turn 1 file left changed"
    detail = details_of(built.directory)[1]
    assert "undone: the end of t0 (1 call" in detail
    assert "left changed: after.py" in detail
    assert "before.py" not in detail


def test_an_undone_row_is_compared_with_the_active_branch(story):
    detail = details_of(story)[5]
    for expected in (
        "undone: t1, t3 (3 calls",
        "left changed: list.py\nsubagents started: agent-0",
        "b1 |  b1  2 turns, 3 calls (1 failed)",
        "b3 |  b3  2 turns, 2 calls",
        "b3 | ± both: list.py\nb3 | ± heap.py\n",
        "b1 |   ✗ Write refused.py",
        "b3 |   ¶ The heap works.",
    ):
        assert expected in detail
    assert "start\n" not in detail


def test_undo_reach_says_what_each_step_removes_and_why_it_stops(built):
    built.main.turn("first", tools=[write("a.py")])
    built.main.turn("second", usage=usage(1000, 200))
    _, second, tip = details_of(built.save())
    assert second.startswith("/undo 1 removes: t1 (0 calls, 1.2k tokens)")
    assert tip.splitlines() == [
        "/undo 1  removes t1 second",
        "/undo 2  removes t0 first  leaves a.py changed",
        "/undo 3  is refused: there are no more prompts to take back (insufficient)",
    ]
    built.main.compact("summary")
    details = details_of(built.save())
    assert details[0].startswith("Out of reach of /undo, which cannot cross a compaction.")
    assert details[-1].endswith("(compaction_boundary)")
    built.main.clear()
    assert details_of(built.save())[-1].endswith("(empty)")


async def test_any_two_branches_compare(story):
    async with drive(story) as app:
        await app.press("2", "K", "K")
        assert "b1 and b3: they share 1 turn, up to t0" in app.text
        await app.press("c", "K")
        assert "main and b1: they share 2 turns, up to t1" in app.text
        assert "◀ compared with" in app.text
        await app.press("J", "c", "K")
        assert "main and b3: they share 1 turn, up to t0" in app.text


async def test_enter_opens_a_branch_and_the_graph_stays_whole(story):
    async with drive(story) as app:
        await app.press("2", "K", "K", "enter")
        position = app.screen.navigator.position
        assert (position.panel, position.branch) == ("Turns", "b1")
        assert "to be undone" in app.text
        await app.press("2")
        assert "use a list" in app.cursor_line
        assert "t1, t3  ◀ open" in app.text
        await app.press("G", "enter")
        assert app.screen.navigator.scene.is_present


async def test_time_travel_hides_later_branches(story):
    async with drive(story) as app:
        await app.press("2", "g", "t")
        assert "1 branch " in app.text
        assert "use a list" not in app.text


async def test_an_undo_appears_live(built):
    built.main.turn("keep")
    built.main.turn("drop")
    async with drive(built.save()) as app:
        await app.press("2")
        built.main.undo()
        built.save()
        await app.until("undone: t1")
        assert "b1  active" in app.cursor_line


async def test_prompts_stay_text_in_a_comparison(built):
    built.main.turn("[bold]x\x1b]0;title\x07\x1b[2J\x07")
    built.main.undo()
    async with drive(built.save()) as app:
        await app.press("2", "g")
        assert app.text.count("[bold]x␇") == 2
        assert "\x1b" not in app.text


@pytest.mark.parametrize("size", [(140, 40), (80, 24)])
async def test_snapshot(home, snapshot, size):
    async with drive(demo_directory(home), size=size) as app:
        await app.press("2", "K")
        snapshot("branches_{}x{}".format(*size), app.text)
