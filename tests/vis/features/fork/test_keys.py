import os

import pytest

from tests.support import drive, run_json, turns_of
from transcript.history.outline import turn_of
from vis.demo.builder.session import SessionBuilder


@pytest.fixture
def source(home, tmp_path):
    built = SessionBuilder(home, title="The source", cwd=str(tmp_path))
    built.main.turn("keep")
    built.main.turn("lost")
    built.main.undo()
    built.main.turn("instead", tools=[("Bash", {"command": "ls"}, "a")])
    built.save()
    return built


def forks(source):
    return [each for each in source.directory.parent.iterdir() if each != source.directory]


def prompts(directory):
    return [turn["prompt"] for turn in turns_of(run_json("show", directory))]


@pytest.mark.parametrize(
    ("keys", "wanted"),
    [
        (["g", "B", "enter"], ["keep"]),
        (["K", "B", "down", "enter"], ["keep"]),
        (["g", "B", "down", "enter"], []),
        (["g", "j", "B"], ["keep", "lost"]),
        (["B", "enter"], ["keep", "instead"]),
        (["2", "K", "B"], ["keep", "lost"]),
        (["2", "g", "j", "B", "enter"], ["keep", "lost"]),
        (["2", "B"], ["keep", "instead"]),
    ],
)
async def test_b_shows_asks_writes_and_copies(source, keys, wanted):
    async with drive(source.directory) as app:
        await app.press(*keys)
        await app.until("Write this fork?")
        assert forks(source) == []
        assert "sessions/" not in app.text
        await app.press("enter")
        await app.until(lambda: app.app.clipboard)
        await app.until("Resume it with")
        (forked,) = forks(source)
        assert app.app.clipboard.endswith(f"kimi --session {forked.name}")
    assert prompts(forked) == wanted


async def test_esc_writes_nothing(source):
    async with drive(source.directory) as app:
        await app.press("g", "B", "enter")
        await app.until("Write this fork?")
        await app.press("escape")
    assert forks(source) == []


async def test_a_missing_directory_is_asked_for(built):
    built.main.turn("go")
    async with drive(built.save()) as app:
        await app.press("g", "B", "enter")
        await app.until("is not here")
        await app.press("enter")
        await app.until(os.path.basename(os.getcwd()))
        assert "Write this fork?" in app.text


@pytest.mark.parametrize("panel", ["1", "2"])
@pytest.mark.parametrize("is_flattened", [False, True])
async def test_enter_opens_the_parent_also_after_an_undo_past_the_fork(source, home, panel, is_flattened):
    fork = SessionBuilder(home, "session_f0", "The fork", source.setting.cwd)
    fork.state["forkedFrom"] = source.session_id
    fork.main.turn("keep")
    fork.main.turn("lost")
    if is_flattened:
        fork.main.records.insert(1, fork.main.records[1])
    fork.main.fork()
    fork.main.undo()
    async with drive(fork.save()) as app:
        await app.press(panel, "G", *"kk"[: int(panel)])
        assert "forked from 7d3f1c52" in app.cursor_line
        await app.press("enter")
        await app.until("branch main, before undo 1 of 1")
        assert "The source" in app.text
        assert turn_of(app.screen.panes.main.row).label == "lost"


async def test_a_home_that_cannot_be_written_is_reported(source, tmp_path):
    (tmp_path / "file").touch()
    async with drive(source.directory, home=tmp_path / "file") as app:
        await app.press("g", "B", "enter")
        await app.until("from outside this home")
        await app.press("enter")
        await app.until("Write this fork?")
        await app.press("enter")
        await app.until("cannot write the fork")
    assert not app.app.clipboard


async def test_a_running_turn_is_not_offered_as_over(source):
    source.main.prompt("still going")
    source.main.say("working on it")
    source.presence()
    source.save()
    async with drive(source.directory) as app:
        await app.press("B")
        await app.until("turn t3 so far, cut off")
        await app.press("enter")
        await app.until('in t3.1 of "still going"')


async def test_a_redo_leaves_out_what_a_hook_added_to_that_prompt(home, tmp_path):
    source = SessionBuilder(home, cwd=str(tmp_path), generation=3)
    source.main.turn("keep")
    source.main.message("Release freeze", {"kind": "hook_result", "event": "UserPromptSubmit"})
    source.main.turn("again")
    async with drive(source.save()) as app:
        await app.press("G", "K", "B", "down", "enter")
        await app.until("Write this fork?")
        await app.press("enter")
        await app.until("Resume it with")
    (forked,) = forks(source)
    assert prompts(forked) == ["keep"]
    assert "Release freeze" not in str(run_json("context", forked))
