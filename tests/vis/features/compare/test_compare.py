import random

import pytest

from tests.stories import random_journal
from tests.support import demo_directory, drive, open_session, run, run_json
from tests.workshop import Workshop
from vis.demo.builder.session import START, SessionBuilder
from vis.features.compare.alignment import Alignment, TurnEnding
from vis.features.compare.sides import split_runs


def bash(command, output="ok", failed=False):
    return "Bash", {"command": command}, output, failed


def another(home, **options):
    return SessionBuilder(home, "session_0ther000", "Another try", start=START + 60_000, **options)


def text(*arguments):
    result = run("compare", *arguments)
    assert result.exit_code == 0, repr(result.exception)
    return [" ".join(line.replace("─", "").split()) for line in result.stdout.splitlines()]


def first_difference(*directories):
    found = run_json("compare", *directories)["first_difference"]
    return found and found["kind"]


def test_branches_diverge_after_their_shared_turns(built):
    built.main.turn("start")
    built.main.prompt("delegate")
    child = built.main.spawn("agent-0", "write it")
    built.agent("agent-0").turn("write it", tools=[("Write", {"path": "a.py", "content": "x"}, "Wrote")])
    built.main.end_subagent(child)
    built.main.end_turn()
    built.main.undo()
    built.main.turn("by hand")
    built.main.turn("go on")
    compared = run_json("compare", built.save())
    assert compared == run_json("compare", built.directory, "--left", "main", "--right", "b1")
    left, right = compared["left"], compared["right"]
    assert (compared["shared_turns"], left["turns"], right["turns"]) == (1, [1], [2, 3])
    assert (left["branch"], left["files"], right["files"]) == ("main", ["a.py"], [])
    assert left["usage"] == run_json("stats", built.directory)["total"]["undone"]


@pytest.mark.parametrize(("at", "shared", "turns"), [("t1", 2, ([2], [])), ("t1.2", 1, ([1, 2], [1]))])
def test_a_fork_is_compared_with_its_parent(home, tmp_path, at, shared, turns):
    parent = SessionBuilder(home, cwd=str(tmp_path))
    parent.main.turn("first")
    parent.main.compact("so far")
    parent.main.turn("second", tools=[bash("ls"), bash("pwd")])
    parent.main.turn("third")
    forked = run_json("fork", parent.save(), "--at", at, "--home", home)
    compared = run_json("compare", forked["path"])
    left, right = compared["left"], compared["right"]
    assert (left["session_id"], right["session_id"]) == (parent.session_id, forked["id"])
    assert (compared["shared_turns"], (left["turns"], right["turns"])) == (shared, turns)
    inherited, spent = (run_json("stats", each)["total"] for each in (forked["path"], parent.directory))
    assert left["usage"]["output"] == spent["usage"]["output"] - inherited["inherited"]["output"]
    assert not any(right["usage"].values())


@pytest.mark.parametrize("generation", [1, 3, 4])
def test_what_a_fork_copied_of_a_step_is_neither_side_s_own(home, tmp_path, generation):
    parent = SessionBuilder(home, cwd=str(tmp_path), generation=generation)
    main = parent.main
    main.prompt("both at once")
    main.step({"output": 1})
    main.wait(1000)
    write, wait = main.call("Write", {"path": "a.py", "content": "x"}), main.call("Bash", {"command": "make"})
    cut = main.result(write, "Wrote")
    main.wait(500)
    main.result(wait, "ok")
    main.step({"output": 20})
    main.reply("Done.")
    main.end_turn()
    forked = run_json("fork", parent.save(), "--at", cut, "--home", home)["path"]
    compared = run_json("compare", forked)
    left, right = compared["left"], compared["right"]
    assert (left["usage"]["output"], right["usage"]["output"]) == (20, 0)
    assert (left["files"], right["files"], right["duration_ms"]) == ([], [], 0)
    assert left["duration_ms"] >= 500
    assert compared["first_difference"]["left"]["line"] == wait.line
    assert "work 1 turn, 1 call ≠ 1 turn, 1 call (1 failed)" in text(forked)


def test_a_fork_at_any_line_has_spent_nothing_and_its_parent_the_rest(home, tmp_path):
    parent = SessionBuilder(home, cwd=str(tmp_path))
    parent.main.turn("first")
    begun = parent.main.line
    parent.main.prompt("delegate")
    child = parent.main.spawn("agent-0", "look")
    agent = parent.agent("agent-0")
    agent.prompt("look")
    agent.tool(*bash("ls"))
    parent.main.wait(10)
    parent.main.add("permission.set_mode", mode="auto")
    parent.main.wait(10)
    agent.step()
    agent.reply("Seen.")
    agent.end_turn()
    parent.main.end_subagent(child)
    parent.main.tool(*bash("pwd"))
    parent.main.end_turn()
    spent = run_json("stats", parent.save())["total"]["usage"]["output"]
    for line in range(begun, parent.main.line):
        forked = run_json("fork", parent.directory, "--at", line, "--home", home)["path"]
        inherited, compared = run_json("stats", forked)["total"]["inherited"], run_json("compare", forked)
        outputs = [compared[side]["usage"]["output"] for side in ("left", "right")]
        assert outputs == [spent - inherited["output"], 0], line


@pytest.mark.parametrize(
    ("prompt", "tools", "reply", "kind"),
    [
        ("fix it", [bash("ls"), bash("test")], "Done.", None),
        ("fix it, please", [bash("ls"), bash("test")], "Done.", "prompt"),
        ("fix it", [bash("ls"), bash("test -v")], "Done.", "arguments"),
        ("fix it", [bash("ls"), bash("test", "1 failed")], "Done.", "result"),
        ("fix it", [bash("ls"), bash("test", failed=True)], "Done.", "result"),
        ("fix it", [bash("test")], "Done.", "left only"),
        ("fix it", [bash("ls"), bash("test")], "Fixed.", "reply"),
    ],
)
def test_unrelated_sessions_share_nothing_and_first_differ_where_they_do(
    built, home, prompt, tools, reply, kind
):
    built.main.turn("fix it", tools=[bash("ls"), bash("test")])
    other = another(home)
    other.main.turn(prompt, reply, tools)
    assert first_difference(built.save(), other.save()) == kind
    assert run_json("compare", built.directory, other.directory)["shared_turns"] == 0


def test_long_prompts_differ_at_their_end_and_directories_do_not_count(built, home):
    other = another(home, cwd="/srv/copy")
    for each in (built, other):
        cwd = each.setting.cwd
        each.main.turn("look", tools=[("Read", {"path": f"{cwd}/a.py"}, f"Wall time: {len(cwd)}s\nin {cwd}")])
    assert first_difference(built.save(), other.save()) is None
    for each in (built, other):
        each.main.turn("word " * 200 + each.title)
    assert first_difference(built.save(), other.save()) == "prompt"


def test_the_same_words_never_differ_though_they_name_one_side_s_directory(built, home):
    other, cwd = another(home, cwd="/srv/copy"), built.setting.cwd
    for each in (built, other):
        each.main.turn(f"look in {cwd}", f"It is in {cwd}.", [bash(f"ls {cwd}", f"{cwd}/a.py")])
    assert first_difference(built.save(), other.save()) is None


def test_a_turn_more_on_one_side_does_not_shift_the_rest(built, home):
    other = another(home)
    for each, prompts in ((built, "a b c"), (other, "a extra b c")):
        for prompt in prompts.split():
            each.main.turn(prompt)
    lines = text(built.save(), other.save())
    assert lines[-5] == "first difference: only 0ther000 has this turn"
    assert [(" │ " in line, line.startswith("> ")) for line in lines[-4:]] == [(0, 1), (0, 1), (1, 0), (1, 0)]


def test_what_went_in_is_set_side_by_side(built, home):
    other = another(home)
    other.main.add("config.update", thinkingEffort="low", systemPrompt="Be brief.")
    other.main.reminder("mind the tests")
    for each in (built, other):
        each.main.turn("fix it", each.title)
    lines = text(built.save(), other.save(), "--full")
    assert "thinking high ≠ low" in lines
    assert "permission manual │ manual" in lines
    assert {"+Be brief.", "+mind the tests", "+Another try"} <= {*lines}


def test_the_two_results_of_a_file_are_diffed(home):
    shops = [
        Workshop(home, {"a.py": "x = 0\nrest\n"}, session_id=f"session_{n}", start=START + n) for n in (1, 2)
    ]
    for number, shop in enumerate(shops, 1):
        shop.main.prompt("set it")
        shop.edit("a.py", "0", str(number))
        shop.write("same.py", "same\n")
        shop.main.end_turn()
    lines = text(*(shop.built.save() for shop in shops), "--full")
    assert "A same.py +1 -0 │ A same.py +1 -0" in lines
    start = lines.index("M a.py +1 -1 ≠ M a.py +1 -1")
    assert [line for line in lines[start : start + 8] if "x =" in line] == ["-x = 1", "+x = 2"]


def test_each_side_has_its_own_problems(built):
    built.main.prompt("break")
    built.main.step()
    built.main.end_turn("failed", "the provider said no")
    built.main.undo()
    built.main.turn("work")
    assert {"problems 1 warning ≠ none", "outcome ✗ failed: the provider said no ≠ ✓ completed"} <= {
        *text(built.save())
    }


def test_with_nothing_to_compare_it_says_so(built):
    built.main.turn("alone")
    assert "name another session" in str(run("compare", built.save()).exception)


@pytest.mark.parametrize("seed", range(15))
def test_every_turn_and_call_of_both_sides_is_there_once_and_in_order(home, seed):
    scenes = []
    for number, story in enumerate((seed, random.Random(seed).choice([seed, seed + 100]))):
        built = SessionBuilder(home, f"session_{number}")
        built.journals["main"] = random_journal(story, turns=5 + 2 * number)
        scenes.append(open_session(built.save()).present("main"))
    alignment = Alignment(*split_runs(*scenes))
    pairs = [pair for turns in alignment.turns for pair in alignment.pairs(turns)]
    for index, side in enumerate(alignment.sides):
        shown = [pair[index] for pair in pairs if pair[index] and not isinstance(pair[index], TurnEnding)]
        assert [each for each in shown if each in side.turns] == side.turns
        assert [each for each in shown if each in side.calls] == side.calls


@pytest.fixture
def tries(built, home):
    other = another(home)
    for each, output in ((built, "passed"), (other, "broke")):
        each.main.turn("same", tools=[bash("ls")])
        each.main.turn("test", tools=[bash("ls"), bash("pytest", output)])
        each.main.turn("last", each.title)
        each.save()
    return built, other


async def compare_with(app, other):
    await app.press("equals_sign", *other.session_id[8:12], "enter")
    await app.until("first difference")
    await app.settle()


async def test_it_opens_on_the_first_difference_and_goes_to_the_next(tries):
    async with drive(tries[0].directory) as app:
        await compare_with(app, tries[1])
        assert "Bash pytest" in app.cursor_line
        assert all(words in app.text for words in ("broke", "passed"))
        await app.press("J")
        assert "Another try" in app.cursor_line
        await app.press("K", "space")
        assert "Bash pytest" in app.cursor_line
        assert app.text.count("Bash ls") == 4


async def test_enter_opens_either_side_and_esc_comes_back(tries):
    async with drive(tries[0].directory) as app:
        await compare_with(app, tries[1])
        await app.press("J", "enter", "enter")
        assert app.screen.navigator.position.panel == "Turns"
        assert "A test session" in app.cursor_line
        await app.press("escape")
        assert "Another try" in app.cursor_line
        await app.press("enter", "j", "enter")
        await app.until(lambda: app.screen.session.title == "Another try")


async def test_it_follows_the_other_session(tries):
    async with drive(tries[0].directory) as app:
        await compare_with(app, tries[1])
        await app.press("G")
        tries[1].main.turn("one more")
        tries[1].save()
        await app.until("one more")


@pytest.mark.parametrize("size", [(140, 40), (80, 24)])
async def test_snapshot(home, snapshot, size):
    async with drive(demo_directory(home), size=size) as app:
        await app.until("⚠")
        await app.press("2", "g", "J", "equals_sign")
        snapshot("compare_{}x{}".format(*size), app.text)


async def test_it_opens_alike_whether_the_rows_or_the_layout_come_first(home, snapshot):
    async with drive(demo_directory(home), size=(80, 40)) as app:
        await app.until("⚠")
        await app.press("2", "g", "J", "equals_sign")
        await app.pilot.resize_terminal(80, 24)
        await app.settle()
        snapshot("compare_80x24", app.text)


async def test_keys_compare_nothing_again(tries):
    async with drive(tries[0].directory) as app:
        await compare_with(app, tries[1])
        made = app.screen.main.row.comparison
        await app.press("J", "space", "K")
        assert app.screen.main.row.comparison is made


async def test_a_fork_offers_its_parent_first(home, tmp_path):
    parent = SessionBuilder(home, cwd=str(tmp_path))
    parent.main.turn("shared")
    parent.main.turn("went on")
    async with drive(run_json("fork", parent.save(), "--at", "t0", "--home", home)["path"]) as app:
        await app.press("equals_sign", "enter")
        await app.until("first difference: only parent 7d3f1c52 has this turn")


async def test_a_parent_offers_its_forks_wherever_they_work(home, tmp_path):
    parent = SessionBuilder(home, cwd=str(tmp_path))
    parent.main.turn("shared")
    parent.main.turn("went on")
    another(home).save()
    run_json("fork", parent.save(), "--at", "t0", "--home", home, "--cwd", home)
    async with drive(parent.directory) as app:
        await app.press("equals_sign")
        await app.until("Fork (t0)")
        assert app.text.count("its fork") == 1
        await app.press("enter")
        await app.until("first difference: only parent 7d3f1c52 has this turn")


def test_runs_that_differ_only_in_how_a_turn_ended(home, built):
    other = another(home)
    for each, error in ((built, None), (other, "No key")):
        each.main.prompt("go")
        each.main.reply("Done.")
        each.main.end_turn(error=error)
    assert first_difference(built.save(), other.save()) == "outcome"


def test_the_id_of_its_own_session_in_a_call_or_a_result_is_no_difference(home, built):
    other = another(home)
    for each in (built, other):
        path = f"/logs/{each.session_id}/out.log"
        each.main.turn("go", f"See {path}", [bash(f"ls {path}", path)])
    assert first_difference(built.save(), other.save()) is None
