import pytest

from tests.support import drive, open_session, run
from tests.vis.features.review.test_review import EDIT, bash
from transcript.history.nodes import calls_of
from vis.entries.call_runs import CallRun, run_row
from vis.entries.entry_rows import turn_row
from vis.render.row import Row, row_text


def summary(built, width=None):
    scene = open_session(built.save()).present("main")
    calls = tuple(calls_of([scene.view.last_turn]))
    return row_text(Row(run_row(scene, CallRun(calls), width).left))


@pytest.mark.parametrize(("output", "words"), [("3 failed", "check failed"), ("...", "outcome hidden")])
def test_a_check_behind_a_pipe_has_no_tick(built, tmp_path, output, words):
    built.main.turn("go", "Done.", [bash("pytest | tail -1", output)])
    session = built.save()
    texts = [run("calls", session).stdout]
    for name in ("a.md", "a.html"):
        run("export", session, "-o", tmp_path / name)
        texts.append((tmp_path / name).read_text(encoding="utf-8"))
    for text in texts:
        assert words in text
        assert text.count("✓") == text.count('✓</span><span class="blue"> t0')  # the turn itself completed
    assert "✓" not in summary(built)


def test_a_passed_check_behind_a_pipe_keeps_its_tick(built):
    built.main.turn("go", "Done.", [bash("pytest | tail -1", "3 passed in 1s")])
    assert summary(built) == "ran pytest ✓"


def test_a_summary_keeps_the_order_and_the_risky_commands(built):
    built.main.turn("go", "Done.", [bash("pytest"), EDIT, bash("ls; git push -f"), bash("pytest"), EDIT])
    whole = "ran pytest ✓, edited paging.py, ⚠ git push -f ✓, ran pytest ✓, edited paging.py"
    assert summary(built) == whole
    assert summary(built, 25) == "…, ⚠ git push -f ✓, …"


def test_files_lists_what_commands_did_and_counts_only_those_that_could_write(built):
    built.main.turn("go", "Done.", [EDIT, bash("ls -l | wc"), bash("rm paging.py; touch new.py")])
    lines = run("files", built.save()).stdout.splitlines()
    assert "paging.py  removed by a command, t0.3" in lines[0]
    assert "rm paging.py" in lines[1]
    assert lines[2].startswith("$ new.py  touched by a command")
    assert "1 shell or MCP call may have changed more (t0.3)" in lines[3]


async def test_the_files_panel_leads_to_the_commands_and_does_not_say_all_exact(built):
    built.work_on({"paging.py": b"a"})
    built.main.turn("go", "Done.", [(*EDIT[:2], "Replaced 1 occurrence"), bash("touch b; git checkout x")])
    async with drive(built.save()) as app:
        await app.press("d", "G", "enter", "G")
        assert "more by commands" in app.text
        assert "all exact" not in app.text
        await app.press("enter")
        assert "git checkout" in app.cursor_line


@pytest.mark.parametrize(("command", "is_complete"), [("ls", True), ("make", False)])
async def test_all_exact_stands_only_over_a_complete_list(built, command, is_complete):
    built.work_on({"paging.py": b"a"})
    built.main.turn("go", "Done.", [(*EDIT[:2], "Replaced 1 occurrence"), bash(command)])
    async with drive(built.save()) as app:
        await app.press("d")
        assert ("all exact" in app.text) == is_complete


@pytest.mark.parametrize(("later", "count"), [("ruff check .", "1✗"), ("pytest", "1×")])
def test_a_turns_row_counts_a_check_that_failed_behind_a_pipe(built, later, count):
    built.main.turn("go", "Done.", [bash("pytest | tail -1", "3 failed"), bash(later)])
    scene = open_session(built.save()).present("main")
    assert count in row_text(turn_row(scene, scene.view.last_turn))


async def test_the_errors_filter_keeps_a_check_that_failed_behind_a_pipe(built):
    built.main.turn("go", "Done.", [bash("pytest | tail -1", "3 failed"), bash("mypy .")])
    async with drive(built.save()) as app:
        await app.press("F", "down", "enter")
        await app.until("filter: errors")
        assert ("pytest | tail" in app.text, "mypy" in app.text) == (True, False)
