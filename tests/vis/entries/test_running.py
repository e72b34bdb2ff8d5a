import json
import os

from tests.support import drive, open_session, run
from vis.entries.entry_details import entry_detail
from vis.render.blocks import blocks_text


def start(built, command, **arguments):
    line = built.main.call("Bash", {"command": command, **arguments}).line
    return json.loads(built.main.bytes().splitlines()[line - 1])["time"]


def output(built, name, text, created, written=None):
    path = built.file(f"agents/main/tasks/bash-{name}/output.log", text)
    built.save()
    for each, time in ((path, written or created), (path.parent, created)):
        os.utime(each, ns=(time * 10**6, time * 10**6))


def begin(built):
    built.main.prompt("Build it")
    built.main.step()


def details(built, now):
    built.presence()
    scene = open_session(built.save(), clock=lambda: now).present("main")
    return [blocks_text(entry_detail(scene, call).blocks) for call in scene.view.calls(scene.view.last_turn)]


async def test_the_last_lines_and_the_silence_follow_the_file(built):
    begin(built)
    started = start(built, "make", timeout=9999)
    output(built, "earlier", "of another command", started - 5)
    output(built, "own", "".join(f"part {n}\n" for n in range(50)), started + 5, started + 1000)
    built.presence()
    now = started + 41_000
    async with drive(built.save(), now=lambda: now) as app:
        await app.until("part 49")
        assert "silent for 40s" in app.cursor_line
        assert "timeout 5m" in app.cursor_line
        assert "another command" not in app.text
        output(built, "own", "linking\n", started + 5, now)
        now += 1000
        await app.until("linking")
        assert "printing" in app.cursor_line


def test_two_at_once_are_told_apart_only_by_time(built):
    begin(built)
    first = start(built, "one")
    built.main.wait(1000)
    second = start(built, "two")
    output(built, "b", "alpha", first + 5)
    output(built, "a", "beta", second + 5)
    one, two = details(built, second + 100)
    assert ("alpha" in one, "beta" in one, "alpha" in two, "beta" in two) == (True, False, False, True)
    output(built, "b", "alpha", second + 4)
    for text in details(built, second + 100):
        assert all(words in text for words in ("do not tell", "alpha", "beta"))


def test_an_older_output_is_never_shown(built):
    begin(built)
    started = start(built, "make")
    output(built, "earlier", "alpha", started - 500, started + 500)
    assert "No output file" in details(built, started + 900)[0]


def test_an_export_shows_no_output_by_the_times_of_its_copy(built):
    begin(built)
    output(built, "earlier", "alpha", start(built, "make") - 500)
    built.presence()
    page = run("export", built.save(), "--format", "html", "-o", "-").stdout
    assert "make" in page
    assert "alpha" not in page
