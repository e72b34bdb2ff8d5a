"""What became of each prompt, with and without the `prompt.*` records that 2.13 no longer writes."""

import pytest

from tests.support import fold, rebuild, turns_of
from vis.demo.builder.session import Journal


def without_prompt_records(journal):
    lines = journal.bytes().splitlines(keepends=True)
    return b"".join(line for line in lines if b'"type":"prompt.' not in line)


@pytest.mark.parametrize("written", [Journal.bytes, without_prompt_records])
def test_a_prompt_ends_with_its_turn(written):
    journal = Journal()
    journal.prompt("first")
    journal.tool("Bash", {"command": "ls"})
    journal.steer("and this")
    journal.step()
    journal.end_turn()
    journal.blocked_prompt("deploy", "Not today")
    for end in (journal.cancel, lambda: journal.end_turn(error="No key"), lambda: None):
        journal.prompt("more")
        journal.step()
        end()
    page = rebuild(written(journal), running=True)
    statuses = ["completed", "completed", "blocked", "aborted", "failed", "running"]
    assert [each["status"] for each in page["prompts"]] == statuses
    assert ["finishedAt" in each for each in page["prompts"]] == [True] * 5 + [False]
    assert page["prompts"][0]["finishedAt"] >= turns_of(page)[0]["endedAt"]
    assert [turn.continues for turn in fold(written(journal))[0].tree.turns.values[:3]] == [
        False,
        True,
        False,
    ]


def test_a_blocked_steer_leaves_its_turn_completed_and_the_next_one_on_its_own():
    journal = Journal()
    journal.prompt("first")
    journal.reply("Done.")
    journal.end_step()
    journal.add("turn.ended", turnId=0, reason="completed", continuation="turn")
    journal.blocked_prompt("deploy", "Not today")
    journal.prompt("much later")
    data = journal.bytes().replace(b'"trigger":"normal"', b'"trigger":"notify"')
    assert turns_of(rebuild(data))[0]["state"] == "completed"
    assert [turn.continues for turn in fold(data)[0].tree.turns.values] == [False, False]


def test_the_next_turn_takes_the_number_of_a_prompt_that_was_cancelled_in_its_hook():
    journal = Journal()
    journal.turn("first")
    journal.add("turn.cancel", turnId=1, target="queued")
    journal.turn("second")
    page = rebuild(journal)
    assert [(each.get("turnId"), each.get("state")) for each in page["items"]] == [
        ("t0", "completed"),
        ("t1", "completed"),
    ]
