from tests.support import drive


async def test_x_exports_the_chosen_turns_with_secrets_masked(built, tmp_path, monkeypatch):
    built.main.turn("first")
    built.main.turn("second, with PASSWORD=hunter2")
    monkeypatch.chdir(tmp_path)
    async with drive(built.save()) as app:
        await app.press("x", "down", "enter", "down", "enter", "enter", "enter")
        await app.until(lambda: "before you share it" in app.text)
        await app.press("enter")
        await app.until(lambda: "Masked 1 secret-named value" in app.text)
    [path] = tmp_path.glob("*.md")
    text = path.read_text("utf-8")
    assert ("second" in text, "first" in text, "hunter2" in text) == (True, False, False)


async def test_an_existing_file_is_kept_unless_overwriting_is_chosen(built, tmp_path, monkeypatch):
    built.main.turn("first")
    monkeypatch.chdir(tmp_path)
    path = tmp_path / f"kimi-{built.session_id[8:16]}.html"
    path.write_text("mine")
    async with drive(built.save()) as app:
        await app.press("x", "enter", "enter", "enter")
        assert "exists" in app.text
        await app.press("enter", "enter")
        assert path.read_text() == "mine"
        await app.press("down", "enter")
        await app.until(lambda: "before you share it" in app.text)
        await app.press("enter")
        await app.until(lambda: "Wrote" in app.text)
    assert "first" in path.read_text("utf-8")


async def test_space_flips_a_row_of_the_review_and_esc_writes_nothing(built, tmp_path, monkeypatch):
    built.main.turn("use PASSWORD=hunter2", "I made /tmp/k3j2h1x9zq for it")
    monkeypatch.chdir(tmp_path)
    async with drive(built.save()) as app:
        for last_key in ("escape", "enter"):
            assert not list(tmp_path.glob("*.html"))
            await app.press("x", "enter", "enter", "enter")
            await app.until(lambda: "2 to mask, 1 to keep" in app.text)
            assert "[ ] keep  I made /tmp/«k3j2h1x9zq» for it" in app.text
            await app.press("space", "down")
            assert "3 to mask, 0 to keep" in app.text
            await app.press("down")
            assert "▌[x] mask  use PASSWORD=«hunter2»" in app.text
            await app.press("space", last_key)
        await app.until(lambda: "Wrote" in app.text)
    text = next(tmp_path.glob("*.html")).read_text("utf-8")
    assert ("hunter2" in text, "k3j2h1x9zq" in text) == (True, False)
