import pytest

from tests.support import demo_directory, drive, open_session
from vis.demo.builder.session import SessionBuilder
from vis.features.plans.panel import Plans
from vis.render.blocks import blocks_text
from vis.render.row import row_text

STEPS = "".join(f"- step {number}\n" for number in range(10))
FIRST = f"# A cache\n\nUse SQLite.\n{STEPS}The end.\n"
SECOND = FIRST.replace("SQLite", "JSON") + "Test it.\n"


def propose(journal, text, feedback=None):
    journal.prompt("plan it")
    approval = journal.propose_plan(text)
    journal.resolve(approval, "rejected", feedback) if feedback else journal.exit_plan(approval)
    journal.end_turn()
    return approval.line


def shown(directory, at=None):
    """The text of each row, and of each row's detail."""
    session, view = open_session(directory), Plans()
    scene = session.present("main")
    scene = session.agents["main"].scene_at(at) if at else scene
    rows = view.rows(scene)
    return (
        [row_text(view.draw(scene, row, 100)) for row in rows],
        [blocks_text(view.detail(scene, row).blocks) for row in rows],
    )


@pytest.mark.parametrize("generation", [1, 2, 3, 4])
def test_revisions_have_their_decision_feedback_and_diff(home, generation):
    built = SessionBuilder(home, generation=generation)
    built.main.enter_plan()
    propose(built.main, FIRST, "Too heavy.")
    propose(built.main, SECOND)
    rows, (plan, first, second) = shown(built.save())
    assert rows == ["◆ A cache  2 revisions", '✗ v1 rejected: "Too heavy."', "✓ v2 approved  +2 -1"]
    assert plan == SECOND.rstrip()
    assert "feedback: Too heavy." in first
    assert "changes since" not in first
    assert "-Use SQLite.\n+Use JSON.\n - step 0\n - step 1\n@@\n - step 9\n The end.\n+Test it.\n" in second


def test_long_feedback_is_whole_in_the_detail(built):
    built.main.enter_plan()
    propose(built.main, FIRST, feedback := "no " * 500 + "really")
    assert feedback in shown(built.save())[1][1]


@pytest.mark.parametrize("damage", ["is missing", "has changed"])
def test_a_bad_file_gives_way_to_the_reviewed_text(built, damage):
    built.main.enter_plan("cache")
    propose(built.main, FIRST)
    path = built.save() / "agents/main/plan/cache/v1.md"
    path.unlink() if damage == "is missing" else path.write_text("tampered")
    rows, details = shown(built.directory)
    assert rows[1] == "✓ v1 approved  ⚠ file"
    assert f"plan/cache/v1.md {damage}" in details[1]
    assert "Use SQLite." in details[1]


def test_an_undone_revision_is_marked_and_is_no_base_for_the_next(built):
    built.main.enter_plan()
    propose(built.main, FIRST, "No.")
    propose(built.main, "# Something else\n", "Worse.")
    built.main.undo()
    propose(built.main, SECOND)
    rows, details = shown(built.save())
    assert ["undone" in row for row in rows] == [False, False, True, False]
    assert "changes since v1" in details[3]


def test_the_past_has_no_later_decision_or_revision(built):
    built.main.enter_plan()
    asked = propose(built.main, FIRST, "No.")
    propose(built.main, SECOND)
    rows, details = shown(built.save(), at=asked)
    assert rows == ["◆ A cache  1 revision", "? v1 waiting for approval"]
    assert "JSON" not in "".join(details)


def test_a_plan_without_revisions_shows_its_working_copy_in_the_present(built):
    line = built.main.enter_plan("draft")
    built.main.file("plans/draft.md", "Half an idea")
    built.main.turn("think")
    rows, details = shown(built.save())
    assert rows == ["◆ draft  never put up for review"]
    assert "Half an idea" in details[0]
    assert "Half an idea" not in shown(built.directory, at=line)[1][0]


def test_plans_are_kept_apart(built):
    for text in (FIRST, "# Another\n"):
        built.main.enter_plan()
        propose(built.main, text)
    assert shown(built.save())[0][2:] == ["◆ Another  1 revision", "✓ v1 approved"]


async def test_revisions_arrive_live_and_lead_to_turns(built):
    built.main.turn("hello")
    async with drive(built.save()) as app:
        await app.press("6")
        assert "main has made no plan." in app.text
        built.main.enter_plan()
        propose(built.main, FIRST, "No.")
        built.save()
        await app.until('v1 rejected: "No."')
        await app.press("enter")
        assert app.screen.navigator.position.panel == "Turns"
        assert "◆ plan v1" in app.cursor_line


@pytest.mark.parametrize("size", [(140, 40), (80, 24)])
async def test_snapshot(home, snapshot, size):
    async with drive(demo_directory(home), size=size) as app:
        await app.press("6")
        snapshot("plans_{}x{}".format(*size), app.text)
