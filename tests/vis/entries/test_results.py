"""Pictures, text from hooks, results that were saved to a file, and calls by other agents."""

import pytest

from tests.printed import found, row, shown
from tests.support import drive, open_session, run, run_json
from vis.demo.builder.session import numbered
from vis.demo.picture import tide_chart

PNG = tide_chart()
LINT = "\nlint: 2 warnings"
WIDE = "x" * 60_000 + " the-end\nshort"


def picture(built, png):
    media = {"type": "image_url", "imageUrl": {"url": built.image(png, "chart.png")}}
    return [{"type": "text", "text": '<image path="chart.png">'}, media, {"type": "text", "text": "</image>"}]


def test_a_picture_or_a_video_has_no_lines(built):
    video = [{"type": "text", "text": "<video>"}, {"type": "video_url", "videoUrl": {"url": "ms://1"}}]
    reads = [("Read", {"path": "chart.png"}, picture(built, PNG)), ("Read", {"path": "a.mp4"}, video)]
    built.main.turn("look", tools=reads)
    assert "Read chart.png  image " in row(built, "chart.png")
    assert "Read a.mp4  video " in row(built, "a.mp4")
    assert "[image] chart.png · image/png" in shown(built, "--full")


async def test_a_picture_that_was_read_is_previewed_and_saved(built, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    built.main.prompt("look")
    built.main.tool("Read", {"path": "chart.png"}, picture(built, PNG))
    async with drive(built.save()) as app:
        await app.until("[image] chart.png")
        await app.press("i", "down", "enter", "enter")
    assert (tmp_path / "chart.png").read_bytes() == PNG


@pytest.mark.parametrize("changes", [False, True])
def test_reading_a_picture_again_is_a_loop_only_if_it_stays_the_same(built, changes):
    pictures = [picture(built, PNG + bytes(number if changes else 0)) for number in range(8)]
    built.main.turn("watch", tools=[("Read", {"path": "chart.png"}, each) for each in pictures])
    assert len(found(built, "loop")) == (0 if changes else 1)


@pytest.mark.parametrize("added", [LINT, "\n<system>2 lines read.</system>"])
def test_text_after_the_lines_of_a_file_is_no_line_of_it(built, added):
    built.main.turn("go", tools=[("Read", {"path": "a.py"}, numbered("one\ntwo") + added)])
    assert " 2 lines " in row(built, "a.py")
    assert added.strip() in shown(built, "--full").partition("after the file's lines")[2]


@pytest.mark.parametrize(
    ("output", "figure"), [("a.py:1:x\nb.py:7:x", " 2 matches "), ("No matches found", " no match ")]
)
def test_text_from_a_hook_is_no_match(built, output, figure):
    built.main.turn("go", tools=[("Grep", {"pattern": "x", "output_mode": "content"}, output + LINT)])
    assert figure in row(built, "Grep")


def test_what_a_batch_hook_said_is_in_the_turn(built):
    built.main.prompt("go")
    built.main.tool("Grep", {"pattern": "x"}, "a.py")
    built.main.reminder("Some other reminder.")
    said = "PostToolBatch hook additional context:\nThe index is stale."
    built.main.reminder(said, variant="post_tool_batch_hook")
    built.main.reply("Seen.")
    built.main.end_turn()
    for options in ([], ["--conversation"]):
        text = shown(built, *options)
        assert text.index("go") < text.index("◇ hook The index is stale.") < text.index("Seen.")
        assert "Some other" not in text
    hit = run_json("search", "index is stale", built.directory)
    assert (hit["turn_id"], hit["kind"]) == ("t0", "hook")


def with_cut_lines(path, saved="the complete output was saved", end="\nnext_step: Read it.]\n\nDone."):
    note = f"[Per-line truncation occurred; {saved}.\noutput_path: {path}{end}"
    return f"{'x' * 1986}[...truncated]\nshort\n{note}"


MOVED = {
    "cut lines": (with_cut_lines, "the text with its long lines cut; the whole"),
    "no next step": (lambda path: with_cut_lines(path, end="]"), "long lines cut; the whole"),
    "too long for the file": (
        lambda path: with_cut_lines(path, "only the first 60014 characters (of 99999) were saved"),
        "long lines cut; the start (60,014 characters)",
    ),
    "preview": (
        lambda path: f"Tool output exceeded 50000 characters.\noutput_path: {path}\n\nxxxx",
        "a preview; the whole",
    ),
}


@pytest.mark.parametrize("file", ["tasks/dump-result-a1b2c3d4/output.log", "tool-results/dump-1.txt"])
@pytest.mark.parametrize(("result", "words"), MOVED.values(), ids=MOVED)
def test_a_result_that_was_saved_to_a_file_is_noted_found_and_shown(built, file, result, words):
    built.main.turn("dump", tools=[("dump", {}, result(built.main.file(file, WIDE)))])
    built.main.turn("later")
    [note] = found(built, "moved_result")
    assert note["message"].endswith(f"{words} is in agents/main/{file}")
    for text in ("the-end", "short"):
        hit = run_json("search", text, built.directory)
        assert (hit["turn_id"], hit["line"], hit["kind"]) == ("t0", note["line"], "result")
    assert "the-end" in shown(built, "--full")
    assert open_session(built.directory).present("main").view.tasks == []
    (built.directory / "agents/main" / file).unlink()
    assert f"agents/main/{file} is missing" in run("show", built.directory, "--full").stdout


def test_a_file_that_quotes_the_note_about_cut_lines_was_not_moved(built):
    quoted = with_cut_lines(built.main.file("tasks/dump-result-a1b2c3d4/output.log", WIDE))
    built.main.turn("go", tools=[("Read", {"path": "notes.txt"}, numbered(quoted))])
    assert found(built, "moved_result") == []


def test_calls_by_another_agent_are_read_from_their_display(built):
    main = built.main
    main.prompt("go")
    calls = [
        ("Bash", {"cmd": "make lint"}, {"kind": "command", "command": "make lint"}),
        ("Bash", {"command": " make test "}, {"kind": "command", "command": "make test"}),
        ("Read", {"file_path": "/w/a.py"}, {"kind": "file_io", "operation": "read", "path": "/w/a.py"}),
        (
            "Edit",
            {"file_path": "/w/b.py", "old_string": "1", "new_string": "2"},
            {"kind": "diff", "path": "/w/b.py", "before": "x = 1\n", "after": "x = 2\ny = 3\n"},
        ),
        ("Grep", {"regex": "tax"}, {"kind": "generic", "summary": "Search for tax"}),
    ]
    for number, (name, arguments, display) in enumerate(calls):
        main.result(main.call(name, arguments, f"acp_0_{number}", display=display), "Its own\nwords")
    main.end_turn()
    rows = [line.strip().rpartition("  ")[0].strip() for line in shown(built).splitlines() if "    ✓" in line]
    assert rows == [
        "✓ Bash make lint",
        "✓ Bash make test",
        "✓ Read /w/a.py",
        "✓ Edit /w/b.py  +2 -1",
        "✓ Grep Search for tax",
    ]
    assert found(built, "call_rewritten") == []
    assert all(text in shown(built, "--full") for text in ("y = 3", '"regex": "tax"'))
    assert "ran make lint ✓, make test ✓, read a.py, edited b.py, searched" in shown(built, "--conversation")
