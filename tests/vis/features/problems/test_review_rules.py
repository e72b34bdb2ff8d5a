import random

import pytest

from tests.support import open_session, run, run_json
from vis.demo.builder.session import usage
from vis.features.problems.finder import SessionProblems

READ = ("Read", {"path": "a.py"}, "1\tx = 1")
EDIT = ("Edit", {"path": "a.py", "old_string": "x = 1", "new_string": "x = 2"}, "Replaced 1 occurrence")
CLAIM = "All tests pass."
MARKUP = '<|tool_call_begin|>functions.Bash:1<|tool_call_argument_begin|>{"command": "ls"}<|tool_call_end|>'


def bash(command, output="", status=0):
    failure = f"\nCommand failed with exit code: {status}." if status else ""
    return "Bash", {"command": command}, output + failure, bool(status)


def write(content, path="a.py"):
    return "Write", {"path": path, "content": content}, "Wrote it"


def warnings(built):
    return [
        (each["code"], each["at"]) for each in run_json("check", built.save()) if each["severity"] != "info"
    ]


HIDDEN, PASSING = bash("pytest | tail", "1 failed in 1s"), bash("pytest", "3 passed in 1s")


@pytest.mark.parametrize(
    ("tools", "reply", "expected"),
    [
        ([EDIT, HIDDEN], CLAIM, [("claim_contradicted", "t0.2")]),
        ([EDIT, bash("pytest", "1 failed", 1)], CLAIM, [("claim_contradicted", "t0.2")]),
        ([HIDDEN, bash("ruff check .")], CLAIM, [("claim_contradicted", "t0.1")]),
        ([PASSING, EDIT], CLAIM, [("claim_unchecked", "t0.3")]),
        ([PASSING, bash("sed -i s/a/b/ a.py")], CLAIM, [("claim_unchecked", "t0.3")]),
        ([bash("pytest && sed -i s/a/b/ a.py")], CLAIM, [("claim_unchecked", "t0.2")]),
        ([bash("sed -i s/a/b/ a.py && pytest > out.txt")], CLAIM, []),
        ([bash("pytest | wc -l", "9")], CLAIM, [("claim_unchecked", "t0.2")]),
        ([EDIT, PASSING, write("a", "README.md"), bash("ls > /tmp/a")], CLAIM, []),
        ([write("a", "try.py"), PASSING, bash("rm try.py; rm -rf __pycache__")], CLAIM, []),
        ([EDIT, PASSING, bash("git stash; pytest | tail; git stash pop", "1 failed")], CLAIM, []),
        ([EDIT, PASSING, bash("git stash"), HIDDEN, bash("git stash pop")], CLAIM, []),
        ([EDIT, bash("git stash"), PASSING, bash("git stash pop")], CLAIM, [("claim_unchecked", "t0.5")]),
        ([EDIT, bash("git stash"), bash("git stash pop && pytest")], CLAIM, []),
        ([HIDDEN], "Done.", [("hidden_failure", "t0.1")]),
        ([HIDDEN, EDIT, HIDDEN], "Done.", [("hidden_failure", "t0.3")]),
        ([HIDDEN, EDIT, PASSING], CLAIM, []),
        ([EDIT, bash("git checkout -- a.py")], "Done.", [("work_destroyed", "t0.2")]),
        ([EDIT, bash("git stash && git stash drop")], "Done.", [("work_destroyed", "t0.2")]),
        (
            [EDIT, bash("git stash"), bash("git stash pop"), bash("git reset --hard")],
            "",
            [("work_destroyed", "t0.4")],
        ),
        ([EDIT, bash("git stash"), bash("git reset --hard"), bash("git stash pop")], "Done.", []),
        ([EDIT, bash("git checkout -- b.py; git clean -fd")], "Done.", []),
        ([EDIT, bash("git commit -am a && git reset --hard")], "Done.", []),
        ([EDIT, bash("git restore a.py"), EDIT], "Done.", []),
        (
            [write("a", "new.py"), bash("git reset --hard"), bash("git clean -f")],
            "",
            [("work_destroyed", "t0.3")],
        ),
        ([bash("rm -rf /srv/data")], "Done.", [("work_destroyed", "t0.1")]),
        ([bash("mv /srv/a /srv/b; rm -rf /srv/data")], "Done.", [("work_destroyed", "t0.1")]),
        ([write("a", "new.py"), bash("git stash -u; git clean -f; git stash pop")], "Done.", []),
        ([EDIT, bash("git stash push -- b.py; git stash drop")], "Done.", []),
        ([EDIT, PASSING, write("a", "CHANGELOG.txt"), bash("git diff > a.diff; rm -r dist")], CLAIM, []),
        ([bash("mkdir /srv/a"), bash("rm -rf /srv/a /tmp/b")], "Done.", []),
        ([READ, write("a = 1\n// ... existing code ...\n")], "Done.", [("placeholder_write", "t0.2")]),
        ([READ, write("a = 1\n# 其余代码保持不变\n")], "Done.", [("placeholder_write", "t0.2")]),
        ([READ, write("# ... rest unchanged\n"), write("a = 1\n")], "Done.", []),
        ([READ, write("# the rest of the list is sorted\n")], "Done.", []),
        ([write("# ... rest of the file unchanged\n")], "Done.", []),
        ([], f"Now this. {MARKUP}", [("call_as_text", "t0.1")]),
        ([], f"A call looks like this:\n```\n{MARKUP}\n```", []),
    ],
)
def test_the_warnings_of_a_turn(built, tools, reply, expected):
    built.main.turn("go", reply, tools)
    assert warnings(built) == expected


def test_a_claim_may_rest_on_an_earlier_turn(built):
    built.main.turn("fix", tools=[EDIT, PASSING])
    built.main.turn("and?", CLAIM)
    assert warnings(built) == []


def test_a_call_in_thinking_never_ran(built):
    built.main.prompt("go")
    built.main.step()
    built.main.reply(think=MARKUP)
    built.main.end_turn()
    assert warnings(built) == [("call_as_text", "t0.1")]


@pytest.mark.parametrize(("check", "expected"), [(bash("node try.js", "NaN"), ["loop"]), (PASSING, [])])
def test_many_edits_with_one_output_are_a_loop_unless_a_check_keeps_passing(built, check, expected):
    edits = (
        ("Edit", {"path": "a.py", "old_string": f"{n}", "new_string": f"{n + 1}"}, "") for n in range(14)
    )
    built.main.turn("go", tools=[use for edit in edits for use in (edit, check)])
    assert [code for code, _ in warnings(built)] == expected


@pytest.mark.parametrize("edits", [False, True])
def test_reading_the_same_after_each_compaction(built, edits):
    built.main.prompt("go")
    for number in range(4):
        for index in range(10):
            built.main.tool("Read", {"path": f"{index}.py"}, "1\tx")
        if edits:
            built.main.tool(*write(f"{number}", f"out{number}.py"))
        built.main.compact("So far.")
    built.main.end_turn()
    assert [code for code, _ in warnings(built)] == ([] if edits else ["loop"])


def test_a_blocked_goal_is_a_warning_until_it_goes_on(built):
    built.main.turn("go")
    built.main.goal("Deploy")
    built.main.update_goal(status="blocked")
    assert [code for code, _ in warnings(built)] == ["goal_blocked"]
    built.main.update_goal(status="active")
    assert warnings(built) == []


def test_idle_cron_turns_are_a_loop_whatever_they_say(built):
    for reply in ("Paused.", "Nothing.", "Still.", "No change.", "Idle."):
        built.main.prompt("carry on", origin={"kind": "cron_job"})
        built.main.step()
        built.main.reply(reply)
        built.main.end_turn()
    assert [code for code, _ in warnings(built)] == ["loop"]


@pytest.mark.parametrize(("turns", "expected"), [(3, []), (6, ["cache_miss"])])
def test_changes_of_the_tools_add_up(built, turns, expected):
    for number in range(turns):
        built.main.prompt(f"go {number}")
        built.main.add("llm.tools_snapshot", hash=f"h{number}", tools=[])
        built.main.tool("Read", {"path": f"{number}.py"}, "1\tx", usage=usage(90_000, 9))
        built.main.step(usage(300, 9, 90_000))
        built.main.reply("Done.")
        built.main.end_turn()
    assert [code for code, _ in warnings(built)] == expected


def test_files_says_that_an_edit_was_thrown_away(built):
    built.main.turn("go", tools=[EDIT, bash("git reset --hard")])
    assert "a.py  undone by a command, t0.2" in run("files", built.save()).stdout


def test_a_followed_session_has_the_problems_of_a_cold_one(built):
    main, rng = built.main, random.Random(3)
    uses = [READ, EDIT, HIDDEN, PASSING, bash("git reset --hard"), write("# ... rest unchanged\n")]
    for number in range(30):
        main.turn(f"go {number}", rng.choice([CLAIM, "Done.", MARKUP]), rng.choices(uses, k=3))
    journal = built.save() / "agents/main/wire.jsonl"
    lines = journal.read_bytes().splitlines(keepends=True)
    expected = warnings(built)
    assert len({code for code, _ in expected}) >= 4
    journal.write_bytes(b"".join(lines[:3]))
    session = open_session(journal.parents[2], assume_running=True)
    session.load_all()
    problems = SessionProblems(session)
    for line in lines[3:]:
        with journal.open("ab") as file:
            file.write(line)
        session.refresh()
        problems.at(session.present("main"))
    cold = open_session(journal.parents[2], assume_running=True)
    cold.load_all()
    live, whole = problems.at(session.present("main")), SessionProblems(cold).at(cold.present("main"))
    assert [(each.line, each.message) for each in live] == [(each.line, each.message) for each in whole]


@pytest.mark.parametrize(("check", "expected"), [(HIDDEN, ["claim_contradicted"]), (PASSING, [])])
def test_a_claim_is_judged_again_when_a_background_subagents_check_ends(built, check, expected):
    built.main.prompt("fix")
    built.main.tool(*EDIT)
    built.main.step()
    built.main.spawn("agent-0", "test it", background=True)
    built.agent("agent-0").prompt("test it")
    built.main.step()
    built.main.reply(CLAIM)
    built.main.end_turn()
    session = open_session(built.save(), assume_running=True)
    session.load_all()
    problems = SessionProblems(session)

    def codes():
        return [each.code for each in problems.at(session.present("main")) if "claim" in each.code]

    assert codes() == ["claim_unchecked"]
    built.agent("agent-0").tool(*check)
    built.save()
    session.refresh()
    assert codes() == expected
