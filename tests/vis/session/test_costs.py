"""Whose tokens they are: estimates, real model names, undone subagents and what a fork inherited."""

import json

import pytest

from tests.support import open_session, rebuild, run, run_json, turns_of
from transcript.stream.model import serialise
from transcript.stream.replica import Replica
from vis.demo.builder.session import Journal, SessionBuilder, usage
from vis.features.timeline.overview import measure

every_generation = pytest.mark.parametrize("generation", [1, 2, 3, 4])
ESTIMATE = {"inputOther": 35_000, "output": 28, "inputCacheCreation": 0, "source": "estimated"}


def test_an_estimate_is_marked_and_has_no_cache_share(built):
    built.main.turn("reported", usage=usage(1000, 10, 9000))
    built.main.turn("estimated", usage=ESTIMATE)
    built.main.turn("reported again", usage=usage(1000, 10, 9000))
    directory = built.save()

    turns = turns_of(run_json("show", directory))
    assert [turn["steps"][0]["usage"].get("estimated") for turn in turns] == [None, True, None]
    assert [turn["usage"].get("estimated") for turn in turns] == [None, True, None]
    total = run_json("stats", directory)["total"]
    assert (total["usage"], total["estimated"]) == (usage(37_000, 48, 18_000), usage(35_000, 28))
    assert "cache_miss" not in [problem["code"] for problem in run_json("check", directory)]
    text = run("stats", directory).stdout
    assert "~55k · estimated 35k (64%)" in text
    assert "90% of reported input · never stopped hitting" in text
    (row,) = (
        line for line in run("show", directory).stdout.splitlines() if "step 1" in line and "35k" in line
    )
    assert ("estimated" in row, "~35k" in row, "cached" in row) == (True, True, False)


def test_of_a_partial_report_with_cached_input_only_the_output_is_an_estimate(built):
    built.main.turn("partial", usage=usage(100, 7, 900) | {"source": "partial"})
    assert run_json("stats", built.save())["total"]["estimated"] == usage(0, 7)


@pytest.mark.parametrize(("source", "shown"), [({}, usage(900, 4)), ({"source": "estimated"}, None)])
def test_the_estimate_on_a_step_that_was_cut_off_is_no_usage(source, shown):
    journal = Journal(4)
    journal.turn("one", usage=usage(900, 4) | source)
    journal.records[:] = [record for record in journal.records if record["type"] != "usage.record"]
    data = "".join(json.dumps(record) + "\n" for record in journal.records).encode()
    assert turns_of(rebuild(data))[0]["steps"][0].get("usage") == shown


def served(journal, alias, model, tokens, *, finish=True):
    """A turn whose records name its model as the journal's generation does."""
    journal.add("config.update", modelAlias=alias)
    start = journal.line
    journal.prompt("go")
    journal.step(usage(tokens))
    journal.say("Done.")
    if finish:
        journal.end_turn()
    for record in journal.records[start:]:
        if record["type"] == "usage.record":
            record["model"] = alias
        elif record["type"] == "llm.request":
            record.update(model=model, modelAlias=alias)
        elif "model" in record.get("event", ()):
            record["event"]["model"] = model


def models(directory):
    return {name: each["inputOther"] for name, each in run_json("stats", directory)["models"].items()}


@pytest.mark.parametrize("generation", [2, 3, 4])
def test_models_go_by_their_real_name_whatever_an_alias_stood_for(home, generation):
    built = SessionBuilder(home, generation=generation)
    served(built.main, "__secondary__", "small-1", 1)
    built.main.add("forked")
    served(built.main, "__secondary__", "small-2", 20)
    served(built.main, "fast", "small-2", 300)
    served(built.main, "__secondary__", "small-3", 4000)
    built.main.add("usage.record", model="fast", usage=usage(50_000), usageScope="session")
    directory = built.save()
    assert models(directory) == {"small-2": 50_320, "small-3": 4000}
    agent = run_json("show", directory)["meta"]["agent"]
    assert (agent["model"], list(agent["usage"]["byModel"])) == ("small-3", ["small-1", "small-2", "small-3"])


def test_an_agent_that_was_killed_before_it_named_its_model_borrows_the_name(built):
    served(built.main, "__secondary__", "small", 1)
    served(built.agent("agent-0"), "__secondary__", "small", 20, finish=False)
    assert models(built.save()) == {"small": 21}


def delegate(built, parent, agent_id, word, tokens, *, nested=None, **options):
    """Within the parent's open turn."""
    child = parent.spawn(agent_id, "Look", **options)
    journal = built.agent(agent_id, parent=parent.agent_id)
    journal.prompt("Look")
    journal.tool("Bash", {"command": word}, f"{word} failed", error=True, usage=usage(tokens))
    if nested:
        delegate(built, journal, *nested)
    journal.end_turn()
    parent.end_subagent(child)
    return journal


def verdicts(directory):
    """What `stats`, `search` and `check` each call undone among the subagents."""
    agents = run_json("stats", directory)["agents"]
    hits = map(json.loads, run("search", "failed", directory, "--json").stdout.splitlines())
    errors = [each for each in run_json("check", directory) if each["code"] == "tool_error"]
    return (
        {name: each["undone"] == each["usage"] for name, each in agents.items() if name != "main"},
        [(hit["agent_id"], hit["undone"]) for hit in hits],
        sorted((each["agent_id"], each["undone"]) for each in errors),
    )


@every_generation
@pytest.mark.parametrize("background", [False, True])
def test_a_subagents_work_for_an_undone_turn_is_undone_in_every_command(home, generation, background):
    built = SessionBuilder(home, generation=generation)
    main = built.main
    main.prompt("kept")
    delegate(built, main, "agent-0", "first", 1)
    main.end_turn()
    main.prompt("undone")
    delegate(built, main, "agent-1", "second", 20, nested=("agent-2", "third", 300), background=background)
    main.end_turn()
    main.undo()
    wanted = [("agent-0", False), ("agent-1", True), ("agent-2", True)]
    assert verdicts(built.save()) == (dict(wanted), wanted, wanted)


@every_generation
@pytest.mark.parametrize("undone_run", [0, 1])
def test_each_run_of_a_resumed_subagent_goes_with_the_turn_that_asked_for_it(home, generation, undone_run):
    built = SessionBuilder(home, generation=generation)
    main = built.main
    main.prompt("start it")
    child = delegate(built, main, "agent-0", "first", 1)
    main.end_turn()
    if undone_run == 0:
        main.undo()
    main.prompt("resume it")
    call = main.call("Agent", {"prompt": "Again", "resume": "agent-0"})
    child.prompt("Again")
    child.tool("Bash", {"command": "again"}, "second failed", error=True, usage=usage(20))
    child.end_turn()
    main.result(call, "agent_id: agent-0\nstatus: completed\n\n[summary]\nDone.")
    main.end_turn()
    if undone_run == 1:
        main.undo()
    directory = built.save()
    wanted = [("agent-0", undone_run == 0), ("agent-0", undone_run == 1)]
    assert verdicts(directory)[1:] == (wanted, sorted(wanted))
    assert run_json("stats", directory)["agents"]["agent-0"]["undone"] == usage((1, 20)[undone_run])


def test_an_undo_that_arrives_live_reaches_the_subagent_and_looking_back_does_not_see_it(built):
    built.main.prompt("undone")
    delegate(built, built.main, "agent-0", "first", 20)
    built.main.end_turn()
    session = open_session(built.save())
    session.load_all()
    before = session.present("main")
    assert measure(before).agents["agent-0"].shares.undone.total == 0
    built.main.undo()
    built.save()
    session.refresh()
    assert measure(session.present("main")).agents["agent-0"].shares.undone.total == 20
    past = session.agents["main"].scene_at(before.view.at)
    assert measure(past).agents["agent-0"].shares.undone.total == 0


def test_the_work_that_a_fork_inherited_is_kept_apart(built):
    main = built.main
    main.prompt("inherited")
    main.tool("Bash", {"command": "false"}, "no", error=True)
    main.tool("Read", {"path": "a"}, "1\ta")
    main.wait(600_000)
    main.end_turn()
    before = run_json("stats", built.save())["total"]
    main.add("forked")
    main.wait(86_400_000)
    main.turn("own", tools=[("Read", {"path": "a"}, "1\ta")])
    directory = built.save()
    report = run_json("stats", directory)
    for figures in (report["total"], report["agents"]["main"]):
        assert (figures["calls"], figures["failed_calls"], figures["inherited_calls"]) == (1, 0, 2)
        assert (figures["turns"], figures["inherited_turns"]) == (1, 1)
        assert (figures["steps"], figures["inherited_steps"]) == (2, before["steps"])
        assert figures["inherited_active_ms"] == before["time"]["active_ms"]
        assert 0 < figures["time"]["model_ms"] <= figures["time"]["wall_ms"] < 60_000
    assert {name: tool["calls"] for name, tool in report["tools"].items()} == {"Read": 1}
    assert "1 call (and 1 turn, 2 steps, 2 calls inherited)" in run("stats", directory).stdout


def test_a_turn_costs_what_it_and_the_runs_that_it_asked_for_spent(built):
    main, helper, inner = built.main, built.agent("agent-0"), built.agent("agent-1")
    for spent in (100, 2000):
        main.prompt("Delegate")
        main.step(usage(10))
        child = main.spawn("agent-0", "Help")
        helper.prompt("Help")
        helper.step(usage(spent))
        if spent == 100:
            grandchild = helper.spawn("agent-1", "Dig")
            inner.turn("Dig", usage=usage(30_000))
            helper.end_subagent(grandchild)
        helper.end_turn()
        main.end_subagent(child)
        main.end_turn()
    turns = [each for each in run_json("show", built.save())["items"] if each["kind"] == "turn"]
    assert [turn["usage"]["inputTokens"] for turn in turns] == [10, 10]
    assert [turn["subagentUsage"]["inputTokens"] for turn in turns] == [30_100, 2000]
    shown = run("show", built.directory, "--grade", "turn").stdout
    assert "32k tokens (32k new · 0 cached · 0 out), 20 of them by main" in shown
    assert " 30k" in shown.partition(" t0 ")[2].partition("\n")[0]


def test_a_turn_costs_the_compactions_that_ran_in_it(built):
    main = built.main
    main.prompt("Go")
    main.add("usage.record", model="k", usage=usage(40_000), usageScope="session")
    main.tool("Read", {"path": "a"}, "a", usage=usage(2000))
    main.end_turn()
    main.add("usage.record", model="k", usage=usage(7000), usageScope="session")
    [turn] = [each for each in run_json("show", built.save())["items"] if each["kind"] == "turn"]
    assert (turn["usage"]["inputTokens"], turn["overheadUsage"]["inputTokens"]) == (2000, 40_000)
    assert " 42k" in run("show", built.directory).stdout.partition(" t0 ")[2].partition("\n")[0]
    assert " 42k" in run("stats", built.directory).stdout.partition("costliest turns")[2].splitlines()[1]


def test_the_stream_keeps_up_with_what_subagents_spend(built):
    main, helper, inner = built.main, built.agent("agent-0"), built.agent("agent-1")
    main.prompt("Delegate")
    main.step()
    child = main.spawn("agent-0", "Help")
    helper.prompt("Help")
    helper.step(usage(100))
    helper.spawn("agent-1", "Dig")
    main.end_subagent(child)
    main.end_turn()
    main.turn("Something else")
    session, replica = open_session(built.save()), Replica()
    session.present("main")
    session.stream.subscribe(
        lambda event: replica.receive(serialise(event, session.bodies_of("main"))),
        {"main": "delta"},
        tail_turns=None,
    )
    session.load_all()
    for spent in (2000, 30_000):
        inner.turn("Dig", usage=usage(spent))
        built.save()
        session.refresh()
        held = [each for each in replica.transcript("main").snapshot()["items"] if each["kind"] == "turn"]
        page = [each for each in run_json("show", built.directory)["items"] if each["kind"] == "turn"]
        assert [each.get("subagentUsage") for each in held] == [each.get("subagentUsage") for each in page]
    assert held[0]["subagentUsage"]["inputTokens"] >= 32_000
