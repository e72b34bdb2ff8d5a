"""The outline of a conversation."""

import pytest

from tests.support import open_session
from vis.entries.call_runs import program_of
from vis.entries.conversation import conversation, part_blocks, part_row
from vis.render.blocks import blocks_text
from vis.render.row import Row, row_text

FAILED = ("1 failed\nCommand failed with exit code: 1.", True)


def told(built):
    """The left of each part's row and its text, without the rows that head turns."""
    scene = open_session(built.save()).present("main")
    said = []
    for part in conversation(scene.view, scene.view.items):
        row = part_row(scene, part)
        said += [row_text(Row(row.left)).strip()] if row and part not in scene.view.turns else []
        said += filter(None, [blocks_text(part_blocks(scene, part))])
    return said


def test_calls_between_replies_are_one_line_across_steps(built):
    reads = [("Read", {"path": f"src/{name}.py"}, "1\tx") for name in "abcda"]
    edits = [("Write", {"path": name, "content": "x"}, "Wrote 1 byte") for name in "ab"]
    tests = [("Bash", {"command": "pytest -q"}, *FAILED), ("Bash", {"command": "cd x && pytest"}, "ok")]
    built.main.turn("Fix it,\nplease", "It is **fixed**.", [*reads, *edits, *tests])
    assert told(built) == [
        "Fix it,\nplease",
        "read 4 files, edited 2 files, ran pytest ✗ ✓",
        "It is **fixed**.",
    ]


def test_a_call_that_failed_is_not_said_to_have_done_its_work(built):
    built.main.turn("go", tools=[("Edit", {"path": "a.py"}, "not found", True)])
    assert told(built)[1] == "Edit ✗"


def test_undos_compactions_questions_plans_and_pauses_stand_where_they_happened(built):
    main = built.main
    main.turn("regretted")
    main.undo()
    main.prompt("plan it")
    main.answer(main.ask_question("Which store?"), "Yes")
    main.end_step()
    main.enter_plan()
    main.exit_plan(main.propose_plan("# The plan\n\nUse SQLite."))
    main.end_step()
    main.end_turn()
    main.compact("So far")
    main.wait(2 * 3_600_000)
    main.prompt("again")
    main.cancel()
    text = "\n".join(told(built))
    expected = ["↶ undo", "plan it", "Which store?", "Use SQLite.", "≡ compaction", "pause of 2h00m", "again"]
    assert sorted(expected, key=text.index) == expected
    assert text.count("Use SQLite.") == 1
    assert text.endswith("cancelled")


def test_time_spent_on_an_undone_turn_is_no_pause(built):
    built.main.turn("first")
    built.main.prompt("slow")
    built.main.wait(3_600_000)
    built.main.reply("at last")
    built.main.end_turn()
    built.main.undo()
    built.main.turn("next")
    assert "pause" not in "".join(told(built))


@pytest.mark.parametrize(
    ("command", "program"),
    [
        ("CI=1 .venv/bin/pytest -q", "pytest"),
        ("cd web && npm run build", "npm build"),
        ("python3 -m mypy .", "mypy"),
        ("python3 -c 'print(1)'", "python3"),
        ("git status --short", "git status"),
        ("", "a command"),
    ],
)
def test_a_command_goes_by_its_program(command, program):
    assert program_of(command) == program


@pytest.mark.parametrize(("undone", "words"), [(1, "pause of 12h00m,"), (2, "in 2 parts")])
def test_a_pause_before_an_undone_turn_stands_before_the_undo(built, undone, words):
    built.main.turn("first")
    for _ in range(undone):
        built.main.wait(12 * 3_600_000)
        built.main.turn("regretted")
    built.main.undo(undone)
    built.main.turn("next")
    [pause] = [each for each in told(built) if "pause" in each]
    assert words in pause
    assert told(built)[told(built).index(pause) + 1].startswith("↶ undo")


def test_a_rejected_call_is_not_folded_into_a_run(built):
    main = built.main
    main.prompt("clean up")
    main.tool("Read", {"path": "a.py"}, "1\tx")
    main.resolve(main.ask_approval("Bash", {"command": "rm -r build"}), "rejected", "Keep it")
    main.tool("Read", {"path": "b.py"}, "1\tx")
    assert told(built)[1:4] == ["read a.py", "✗ Bash rm -r build", "read b.py"]
