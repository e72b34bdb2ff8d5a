import random
from itertools import pairwise

import pytest

from tests.support import fold, open_session, run, run_json, run_process
from transcript.history.prompt_cache import cache_drops, changes_before, pause_before
from transcript.history.view import View
from transcript.usage import Usage
from vis.demo.builder.session import Journal, SessionBuilder, usage
from vis.features.timeline.overview import measure
from vis.features.timeline.rankings import slowest_steps
from vis.features.timeline.time_axis import TimeAxis
from vis.features.timeline.track import Track
from vis.render.row import row_text


def track_of(journal):
    folded, bodies = fold(journal)
    view = View(folded.tree, folded.tree.line, running=False)
    return view, Track(view, 0, bodies.size)


def near(ms):
    """The builder lets a little time pass with each record."""
    return pytest.approx(ms, abs=2500)


@pytest.mark.parametrize("generation", [1, 2, 3, 4])
def test_tokens_are_counted_once_with_undone_and_inherited_apart(home, generation):
    built = SessionBuilder(home, generation=generation)
    main = built.main
    main.turn("inherited", usage=usage(1, 2, 3, 4))
    main.turn("inherited, then undone", usage=usage(1000))
    main.add("forked")
    main.turn("undone", usage=usage(10, 20, 30, 40))
    main.undo(2)
    main.turn("kept", usage=usage(100, 200, 300, 400))
    main.add("usage.record", model="small", usage=usage(7), usageScope="session")
    built.agent("agent-0").turn("a subagent", usage=usage(5, 5))

    report = run_json("stats", built.save())

    own = report["agents"]["main"]
    assert own["usage"] == usage(117, 220, 330, 440)
    assert own["undone"] == usage(10, 20, 30, 40)
    assert own["inherited"] == usage(1001, 2, 3, 4)
    assert report["total"]["usage"] == usage(122, 225, 330, 440)
    model = "made-up/coder" if generation == 1 else "coder"  # the old engine records only the alias
    assert report["models"] == {model: usage(115, 225, 330, 440), "small": usage(7)}


def test_time_is_split_and_parallel_calls_count_once(built):
    main = built.main
    main.prompt("Build it")
    main.step()
    main.wait(20_000)
    quick, slow = main.call("Bash", {"command": "a"}), main.call("Bash", {"command": "b"})
    main.wait(30_000)
    main.result(quick, "boom", error=True)
    main.wait(30_000)
    main.result(slow, "ok")
    main.step()
    approval = main.ask_approval("Write", {"path": "x"})
    main.wait(300_000)
    main.result(main.resolve(approval), "written")
    main.end_turn()
    main.wait(3_600_000)
    main.turn("Thanks")

    report = run_json("stats", built.save())

    time = report["total"]["time"]
    spent = [time[f"{kind}_ms"] for kind in ("model", "tool", "approval", "idle")]
    assert spent == near([20_000, 60_000, 300_000, 3_600_000])
    assert time["wall_ms"] == time["active_ms"] + time["idle_ms"]
    bash = report["tools"]["Bash"]
    assert (bash["calls"], bash["failed_calls"]) == (2, 1)
    assert [bash["total_ms"], bash["mean_ms"], bash["longest_ms"]] == near([90_000, 45_000, 60_000])
    assert report["tools"]["Write"]["total_ms"] == near(0)
    assert [report["total"][name] for name in ("turns", "steps", "calls", "failed_calls")] == [2, 3, 3, 1]


def test_an_approval_of_the_old_engine_is_not_model_time():
    main = Journal(1)
    main.prompt("Write it")
    main.step()
    approval = main.ask_approval("Write", {"path": "x"})
    main.wait(90_000)
    main.result(main.resolve(approval), "written")
    main.end_turn()
    lane = track_of(main)[1].lane
    assert [lane["approval"].total, lane["model"].total] == near([90_000, 0])


def test_compaction_and_the_wait_before_a_retry_are_model_time():
    main = Journal(3)
    main.prompt("One")
    main.step()
    main.retry(delay_ms=20_000)
    main.reply("Done")
    main.end_turn()
    main.compact("Summary", ms=40_000)
    assert track_of(main)[1].lane["model"].total == near(60_000)


def test_a_turn_whose_end_has_no_time_does_not_last_until_now():
    main = Journal(4)
    main.prompt("One")
    main.tool("Bash", {"command": "x"}, ms=30_000)
    folded, bodies = fold(main.bytes() + b'{"type":"turn.ended","turnId":0,"reason":"completed"}\n')
    view = View(folded.tree, folded.tree.line, running=True)
    assert Track(view, main.now + 900_000, bodies.size).active.total == near(30_000)


def test_cache_drops_are_grouped_and_explained():
    hit, miss = usage(500, 10, 20_000), usage(20_500, 10)
    main = Journal(4)
    for spent in (miss, hit):
        main.turn("warm", usage=spent)
    main.wait(600_000)
    for spent in (miss, miss, hit):
        main.turn("after a pause", usage=spent)
    main.add("config.update", modelAlias="other")
    main.turn("on another model", usage=miss)

    view, track = track_of(main)
    paused, switched = cache_drops(track.metered, track.usages)

    assert (paused.step.turn.ordinal, paused.steps, paused.tokens, paused.lasts) == (2, 2, 41_000, False)
    assert (pause_before(paused), changes_before(view.tree, paused)) == (near(600_000), [])
    assert (pause_before(switched), changes_before(view.tree, switched)) == (0, ["a change of model"])
    assert switched.lasts


@pytest.mark.parametrize(
    ("record_type", "cause"),
    [
        ("tool_select.tools_changed", "a change of tools"),
        ("tools.reset_active_tools", "a change of tools"),
        ("micro_compaction.apply", "a micro-compaction"),
    ],
)
def test_a_miss_that_check_expects_has_its_cause_named(record_type, cause):
    main = Journal(4)
    main.turn("warm", usage=usage(500, 10, 20_000))
    main.add(record_type)
    main.turn("cold", usage=usage(20_500, 10))

    view, track = track_of(main)
    [drop] = cache_drops(track.metered, track.usages)

    assert changes_before(view.tree, drop) == [cause]


def test_the_axis_squeezes_gaps_and_keeps_work_to_scale():
    day = 86_400_000
    axis = TimeAxis(1000, day + 30_000, [(1000, 11_000), (day, day + 30_000)])
    edges = axis.edges(42)
    assert axis.longest_gaps == [(11_000, day)]
    assert (edges[0], edges[10], edges[12], edges[42]) == pytest.approx((1000, 11_000, day, day + 30_000))
    assert [cell for cell, pair in enumerate(pairwise(edges)) if axis.is_squeezed(*pair)] == [10, 11]


@pytest.mark.parametrize("seed", range(8))
def test_phases_never_overlap_or_reach_past_the_position(seed):
    chance, main = random.Random(seed), Journal(seed % 4 + 1)
    for number in range(12):
        main.wait(chance.choice([0, 50_000]))
        main.prompt(f"Turn {number}")
        main.tool("Bash", {"command": "x"}, error=chance.random() < 0.3, ms=chance.randrange(5000))
        main.step()
        approval = main.ask_approval("Write", {"path": "x"})
        main.wait(chance.choice([100, 100_000]))
        main.result(main.resolve(approval))
        main.end_turn()
        chance.choice([main.undo, lambda: main.compact("Summary", ms=900), lambda: None])()
    folded, bodies = fold(main)
    lines = sorted(chance.sample(range(1, main.line), 40)) + chance.sample(range(1, main.line), 10)
    for line in lines:
        view, now = View(folded.tree, line, running=True), bodies.time_at(line)
        track = Track(view, now, bodies.size)
        phases = sorted(
            pair for each in track.lane.values() for pair in zip(each.starts, each.ends, strict=True)
        )
        assert all(earlier[1] <= later[0] for earlier, later in pairwise(phases))
        assert all(end <= now for _, end in phases)


def test_an_undo_reaches_the_figures_of_a_subagent_that_has_not_moved(built):
    built.main.prompt("Delegate")
    child = built.main.spawn("agent-0", "look")
    built.agent("agent-0").turn("look")
    built.main.end_subagent(child)
    built.main.end_turn()
    session = open_session(built.save())
    assert not measure(session.load_all()[0]).agents["agent-0"].shares.undone.total
    built.main.undo()
    built.save()
    session.refresh()
    shares = measure(session.agents["main"].scene).agents["agent-0"].shares
    assert shares.undone == shares.usage != Usage()


def test_text_has_every_table_and_says_where_one_is_cut(built):
    built.main.turn("Look \x1b]0;title\x07here", tools=[("Read", {"path": "a"}, "text")])
    built.main.add("permission.set_mode", mode="auto")
    for number in range(35):
        built.agent(f"agent-{number}").turn("Work")
    text = run("stats", built.save()).stdout
    for expected in ("36 agents · 36 turns", "by model", "by tool", "slowest steps", "→ auto after t0"):
        assert expected in text
    assert text.count("and 6 more") == 2
    assert "\x1b" not in text


def test_a_session_without_turns_has_zero_figures(built):
    assert run_json("stats", built.save())["total"]["usage"] == usage()
    assert "0 turns" in run("stats", built.directory).stdout


def test_an_unknown_session_is_one_line_and_status_2(home):
    result = run_process("stats", "nothing", "--home", home)
    assert (result.returncode, result.stdout, result.stderr.count("\n")) == (2, "", 1)


def test_a_step_is_labelled_with_what_made_it_costly(built):
    main = built.main
    main.prompt("Go")
    main.tool("Read", {"path": "huge.log"}, "x" * 9000, usage=usage(9000, 10))
    main.tool("Write", {"path": "small.py"}, "ok", usage=usage(40_000, 10, 9000))
    main.tool("Write", {"path": "long.py", "content": "x" * 9000}, "ok", usage=usage(10, 30_000, 49_000))
    main.tool("Glob", {"pattern": "*"}, "ok", usage=usage(60_000, 10, 19_000))
    table = run("stats", built.save()).stdout.partition("costliest steps")[2].splitlines()[1:5]
    causes = [
        "t0.4 cache miss",
        "t0.2 result of Read huge.log",
        "t0.3 wrote Write long.py",
        "t0.1 first request",
    ]
    assert [line[: len(cause)] for line, cause in zip(table, causes, strict=True)] == causes


@pytest.mark.parametrize("generation", [1, 2, 3, 4])
def test_waiting_for_the_user_is_never_the_time_of_a_tool(home, generation):
    built = SessionBuilder(home, generation=generation)
    main = built.main
    main.prompt("Ask")
    main.tool("AskUserQuestion", {"questions": []}, "{}", ms=600_000)
    main.step()
    beside, approval = main.call("Read", {"path": "a"}), main.ask_approval("Bash", {"command": "deploy"})
    main.wait(300_000)
    main.result(main.resolve(approval))
    main.result(beside)
    main.end_turn()
    report = run_json("stats", built.save())
    assert (report["total"]["time"]["tool_ms"], report["total"]["time"]["approval_ms"]) == (
        near(0),
        near(900_000),
    )
    assert [use["total_ms"] for use in report["tools"].values()] == [near(0)] * 3


@pytest.mark.parametrize("in_turn", [True, False])
def test_a_cancelled_compaction_is_model_time(built, in_turn):
    main = built.main
    main.prompt("Go")
    main.tool("Read", {"path": "a"})
    if not in_turn:
        main.end_turn()
    main.add("full_compaction.begin", source="auto")
    main.wait(60_000)
    main.add("full_compaction.cancel")
    if in_turn:
        main.end_turn()
    assert run_json("stats", built.save())["total"]["time"]["model_ms"] == near(61_000)


@pytest.mark.parametrize("moment", ["between turns", "between steps", "in a request"])
def test_time_adds_up_after_the_clock_went_back(built, moment):
    def go_back(now):
        main.wait(-3_600_000 * (now == moment))

    main = built.main
    main.prompt("Before")
    main.tool("Bash", {"command": "a"}, ms=60_000)
    main.end_turn()
    go_back("between turns")
    main.prompt("After")
    main.tool("Bash", {"command": "b"}, ms=60_000)
    go_back("between steps")
    main.step()
    go_back("in a request")
    main.result(main.call("Read", {"path": "a"}))
    main.step()
    child = main.spawn("agent-0", "Help")
    built.agent("agent-0").prompt("Help")
    built.agent("agent-0").tool("Bash", {"command": "c"}, ms=60_000)
    built.agent("agent-0").end_turn()
    main.end_subagent(child)
    main.end_turn()
    times = run_json("stats", built.save())["total"]["time"]
    assert times["tool_ms"] == near(180_000)
    assert 180_000 < times["active_ms"] <= times["wall_ms"] < 195_000


def test_the_json_has_the_costliest_turns_and_steps_of_the_text(built):
    built.main.turn("Cached", usage=usage(1, 1, 900_000))
    for number in range(12):
        built.main.turn(f"Costly {number}", usage=usage(5000 + number, 10))
    built.main.undo()
    found, text = run_json("stats", built.save()), run("stats", built.save()).stdout
    turns = [each["turn_id"] for each in found["costliest_turns"]]
    assert turns == [f"t{number}" for number in range(12, 2, -1)]
    assert [each["step_id"] for each in found["costliest_steps"]] == [f"{turn}.1" for turn in turns]
    assert [each["undone"] for each in found["costliest_steps"]] == [True] + [False] * 9
    assert found["costliest_turns"][0]["usage"]["inputOther"] == 5011
    listed = text.partition("costliest turns")[2].splitlines()[1:11]
    assert [line.split()[0] for line in listed] == turns


def test_sorting_a_top_ten_picks_it_anew(built):
    built.main.prompt("Work")
    built.main.tool("Bash", {"command": "quick"}, ms=1000)
    for _ in range(12):
        built.main.step(usage(10))
        built.main.wait(5000)
        built.main.reply("Slow")
    built.main.end_turn()
    table = slowest_steps(measure(open_session(built.save()).present("main")))
    lines, by_tool = table.lines(), table.lines("tool")
    assert len(by_tool) == len(lines) == 11
    assert by_tool[1].key not in [line.key for line in lines]
    assert row_text(by_tool[1].draw(120)).startswith("t0.1 ")
