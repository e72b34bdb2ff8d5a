"""What 2.12 changed in the context: kept steps, instructions as messages. And the tools really sent."""

import pytest

from tests.support import run
from tests.transcript.context.test_model_context import context_of, words
from tests.transcript.context.test_request import GO_ON, doubts, request_of, tight
from vis.demo.builder.session import START, Journal, SessionBuilder


@pytest.fixture
def two_turns():
    journal = Journal()
    journal.turn("one")
    journal.prompt("two")
    journal.tool("Bash", {"command": "ls"}, "a.py")
    return journal


def test_a_kept_step_is_exact(two_turns):
    tight(two_turns, 3, 3, 2)
    context = context_of(two_turns)
    assert (words(context), doubts(context)) == (["one", "two", "S", "", "a.py", GO_ON], [])


def test_a_prompt_that_waited_through_a_compaction_with_no_budget_is_exact(two_turns):
    two_turns.end_turn()
    two_turns.prompt("three")
    tight(two_turns, 5, 5, 2, budget=0)
    context = context_of(two_turns)
    assert (words(context)[-2:], doubts(context)) == (["S", "three"], [])


@pytest.mark.parametrize(("start", "budget"), [(1, 9000), (2, 9000), (4, 0), (9, 0)])
def test_a_protected_end_that_is_not_at_the_latest_step_is_a_doubt(two_turns, start, budget):
    tight(two_turns, start, start, 1, budget)
    assert "counted other messages" in doubts(context_of(two_turns))[0]


def declared(*names, deferred=()):
    return [
        {"name": name, "description": "d", **({"deferred": True} if name in deferred else {})}
        for name in names
    ]


def turn_with(journal, model, snapshot=None):
    journal.add("config.update", modelAlias=model)
    journal.prompt("go")
    journal.step()
    if snapshot:
        journal.add("llm.tools_snapshot", hash=model, tools=declared(*snapshot))
    journal.say("Done.")
    journal.end_turn()


def test_the_tools_are_those_that_each_model_was_sent():
    journal = Journal()
    journal.turn("first")
    journal.add("tools.settled", tools=declared("Read", "mcp__a", "select_tools", deferred=["mcp__a"]))
    assert [tool.name for tool in context_of(journal).tools.declared] == ["Read", "mcp__a"]
    turn_with(journal, "plain", ["Read", "mcp__a"])
    turn_with(journal, "loading", ["Read", "select_tools"])
    turn_with(journal, "plain")
    turn_with(journal, "loading")
    sent = [request_of(journal, f"t{turn}.1").tools for turn in (1, 2, 3, 4)]
    assert [([tool.name for tool in each.declared], each.on_demand) for each in sent] == [
        (["Read", "mcp__a"], ()),
        (["Read", "select_tools"], ("mcp__a",)),
    ] * 2
    assert all(tool.tokens for tool in sent[0].declared)


def instructed(built, rule):
    built.main.prompt("go")
    for variant, text, told in (
        ("agents_md_context", rule, {"paths": ["/elsewhere/AGENTS.md"], "full": True}),
        ("skills_catalog", "skills", {"entryHashes": {"release": "1"}, "full": False}),
        ("subagent_roles", "roles", {"entries": {"coder": {}}}),
        ("environment_snapshot", "Linux", {}),
    ):
        built.main.message(text, {"kind": "injection", "variant": variant, "disclosure": told})
    built.main.reply("Done.")
    built.main.end_turn()
    return built.save()


def test_context_names_the_instructions(built):
    lines = [
        " ".join(line.split()) for line in run("context", instructed(built, "Use tabs")).stdout.splitlines()
    ]
    for row in (
        "AGENTS.md /elsewhere/AGENTS.md",
        "skills update release",
        "roles coder",
        "environment Linux",
    ):
        assert any(f"t0 {row}" in line for line in lines)
    assert not any("reminder" in line for line in lines)


def test_compare_says_which_instructions_differ(built, home):
    other = SessionBuilder(home, "session_0ther000", "Another try", start=START + 60_000)
    lines = run("compare", instructed(built, "Use tabs"), instructed(other, "Use spaces")).stdout.splitlines()
    [rules], [skills] = ([line for line in lines if name in line] for name in ("AGENTS.md", "skills"))
    assert ("≠" in rules, "≠" in skills) == (True, False)
