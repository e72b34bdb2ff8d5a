import pytest

from tests.support import demo_directory, drive
from transcript.values import iso_time
from vis.demo.builder.session import START


def shown(app):
    return [entry.message for entry in app.screen.main.rows]


@pytest.mark.parametrize("size", [(140, 40), (80, 24)])
async def test_snapshot(home, snapshot, size):
    async with drive(demo_directory(home), size=size) as app:
        await app.press("9")
        snapshot(f"logs_{size[0]}x{size[1]}", app.text)


async def test_rotated_parts_are_joined_filtered_and_followed(built):
    built.main.turn("hello")
    logs = built.save() / "logs"
    (logs / "kimi-code.log.1").write_text(f"{iso_time(START)} INFO  oldest\n", "utf-8", newline="")
    log = logs / "kimi-code.log"
    log.write_text(
        f'{iso_time(START + 1)} WARN  failed  errorMessage="The engine is [b]overloaded"\n'
        f"{iso_time(START + 2)} ERROR crashed\n    at main.js:1\n",
        "utf-8",
        newline="",
    )
    async with drive(built.directory) as app:
        await app.press("9")
        assert shown(app) == ["oldest", "failed", "crashed"]
        assert "errorMessage=The engine is [b]overloaded" in app.text
        assert "at main.js:1" in app.text
        await app.press("F", "j", "j", "enter")
        assert shown(app) == ["failed", "crashed"]
        with log.open("a") as file:
            file.write(f"{iso_time(START + 3)} INFO  quiet\n{iso_time(START + 4)} FATAL newest\n")
        await app.until(lambda: "newest" in app.cursor_line)
        assert shown(app) == ["failed", "crashed", "newest"]
        await app.press("ampersand", *"engine", "enter")
        assert shown(app) == ["failed"]


async def test_the_log_and_the_journal_lead_to_each_other_by_time(built):
    for prompt in ("one", "two", "three"):
        built.main.turn(prompt)
        built.main.wait(60_000)
    async with drive(built.save()) as app:
        await app.press("g", "j", "9")
        assert "llm request  turnStep=1.1" in app.cursor_line
        await app.press("g", "enter")
        assert "t0.1 · line" in app.text
        await app.press("t", "9")
        assert {entry.fields["turnStep"] for entry in app.screen.main.rows} == {"0.1"}


async def test_an_exports_global_log_and_a_session_without_a_log(built):
    built.main.add("permission.set_mode", mode="yolo")
    built.file("logs/global/kimi-code.log", f"{iso_time(START)} INFO  started\n")
    async with drive(built.save()) as app:
        await app.press("9")
        assert "This session has no log." in app.text
        await app.press("L")
        assert shown(app) == ["started"]
