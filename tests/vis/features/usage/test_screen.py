from tests.support import drive
from vis.demo.builder.session import START, SessionBuilder


async def test_from_a_day_to_its_sessions_and_into_one(home):
    for name, day, cwd in (("old", 0, "/work/a"), ("new", 1, "/work/[b]")):
        built = SessionBuilder(
            home, f"session_{name}", f"The {name} one", cwd, start=START - (1 - day) * 10**8
        )
        built.main.turn(f"Do the {name} thing")
        built.save()
    built.wire().write_bytes(built.wire().read_bytes() + b"junk\n")
    async with drive(home=home, size=(80, 24)) as app:
        await app.press("ctrl+t")
        await app.until("■")
        assert "1 warning" in app.text
        await app.press("tab", "tab", "tab")
        assert "/work/[b]" in app.text
        await app.press("left", "left", "left", "enter")
        assert "The new one" in app.text
        assert "The old one" not in app.text
        await app.press("escape", "down", "enter", "enter")
        await app.until("Do the old thing")
