"""Seeded random journals that use every kind of record, in every generation."""

import random
from contextlib import suppress

from vis.demo.builder.session import Journal


def random_journal(seed, turns=7):
    rng = random.Random(seed)
    journal = Journal(generation=rng.randint(1, 4))
    for number in range(turns):
        if rng.random() < 0.12:
            journal.generation = min(journal.generation + rng.randint(1, 2), 4)
        if _turn(journal, rng, number):
            for _ in range(rng.randint(0, 2)):
                _between_turns(journal, rng, number)
    return journal


def _turn(journal, rng, number):
    """Whether it ended, rather than died."""
    journal.prompt(f"prompt {number} é🙂")
    for step in range(rng.randint(0, 3)):
        _step(journal, rng, f"{number}.{step}")
    ending = rng.choice(["reply"] * 5 + ["cancel", "fail", "die in a call", "die asking"])
    if ending == "reply":
        journal.reply(f"reply {number}", think="hm")
        journal.end_turn()
    elif ending == "fail":
        journal.step()
        journal.end_turn("failed", "the provider said no")
    elif ending == "die asking":
        journal.ask_approval("Bash", {"command": "rm -r build"})
    else:
        journal.call("Bash", {"command": "sleep 100"}, id="Bash_0")
        if ending == "cancel":
            journal.cancel()
    return not ending.startswith("die")


def _step(journal, rng, name):
    match rng.randrange(10):
        case 0:
            call = journal.resolve(journal.ask_approval("Write", {"path": f"{name}.py", "content": "x"}))
            journal.result(call, "Wrote 1 byte")
        case 1:
            journal.answer(journal.ask_question("Which?", ["a", "b"]), rng.choice(["a", None]))
        case 2:
            calls = [journal.call("Read", {"path": path}, id="Read_0") for path in "ab"]
            for call in rng.sample(calls, 2):
                journal.result(call, "1\ttext", error=rng.random() < 0.3)
        case 3:
            journal.steer(f"steer {name}")
            journal.tool("Glob", {"pattern": "*"}, "a\nb")
        case 4:
            journal.todos({f"todo {name}": "pending"})
        case 5:
            task = journal.start_task("make", f"task {name}")
            if rng.random() < 0.6:
                journal.end_task(task, rng.choice(["completed", "failed"]))
        case 6:
            child = journal.spawn(f"agent-{name.replace('.', '')}", "look around", "explore")
            journal.end_subagent(child, "found it")
        case 7:
            journal.retry("overloaded")
            journal.tool("Bash", {"command": "false"}, "Command failed with exit code: 1.", True)
        case 8:
            journal.enter_plan()
            journal.exit_plan(journal.propose_plan(f"# Plan {name}"))
        case _:
            journal.reminder("remember", owned=rng.random() < 0.5)
            journal.tool("Edit", {"path": f"{name}.py", "old_string": "a", "new_string": "b"}, "Replaced")
    journal.end_step()


def _between_turns(journal, rng, number):
    match rng.randrange(10):
        case 0:
            journal.compact(f"summary {number}")
        case 1:
            journal.clear()
        case 2:
            journal.shell("ls", "a b")
        case 3:
            journal.goal(f"goal {number}")
        case 4:
            journal.clear_goal()
        case 5:
            journal.enter_swarm()
        case _:
            with suppress(ValueError):
                journal.undo(rng.randint(1, 3))
