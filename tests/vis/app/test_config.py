import pytest

from tests.support import demo_directory, drive
from vis.app.app import KimiVis
from vis.disk import config
from vis.disk.errors import SessionError
from vis.launch import apply_config
from vis.render.keys import rebind


@pytest.fixture
def configure(tmp_path, monkeypatch):
    def apply(content):
        path = tmp_path / "config.toml"
        path.write_bytes(content if isinstance(content, bytes) else content.encode())
        monkeypatch.setenv(config.OTHER_FILE, str(path))
        return apply_config()

    yield apply
    rebind({})


def test_the_default_file_is_optional_and_a_named_one_is_not(tmp_path, monkeypatch):
    monkeypatch.delenv(config.OTHER_FILE)
    monkeypatch.setattr(config, "user_config_path", lambda *_, **__: tmp_path)
    assert apply_config() == "auto"
    (tmp_path / "config.toml").write_text('theme = "dark"')
    assert apply_config() == "dark"
    monkeypatch.setenv(config.OTHER_FILE, str(tmp_path / "other.toml"))
    with pytest.raises(SessionError, match="cannot read"):
        apply_config()


def test_the_theme_is_chosen(configure, home):
    assert not KimiVis(home, theme=configure('theme = "light"')).current_theme.dark


async def test_rebound_keys_act_and_show_and_the_old_ones_do_nothing(configure, home):
    configure(
        '\ufeff[keys]\r\nbranches = "F5"\r\nup = ["ctrl+p", "é"]\r\npalette = "+"\r\nhelp = "H"\r\nback = "Q"'
    )
    async with drive(demo_directory(home)) as app:
        rows = app.screen.main.widget
        last = rows.cursor
        await app.press("k", "up", "2", "question_mark")
        assert (rows.cursor, app.screen.navigator.position.panel) == (last, "Turns")
        await app.press("ctrl+p", "é")
        assert rows.cursor == last - 2
        assert "F5 Branches" in app.text
        assert "H help" in app.text
        for back in ("Q", "escape"):
            await app.press("f5")
            assert app.screen.navigator.position.panel == "Branches"
            await app.press(back)
            assert app.screen.navigator.position.panel == "Turns"
        await app.press("H")
        assert "Ctrl+P é" in app.text
        await app.press("H", "plus")
        assert type(app.screen).__name__ == "CommandPalette"


def test_keys_may_be_swapped_dropped_or_shared_between_screens(configure):
    assert (
        configure('[keys]\nfork = "x"\nexport = "B"\nimage = ""\nusage_reload = "B"\nrevert = "u U"')
        == "auto"
    )


@pytest.mark.parametrize("line_end", ["\n", "\r\n"])
@pytest.mark.parametrize(
    ("text", "line", "words"),
    [
        ("\n[keys\n", 2, "Expected"),
        ('\n\ntheme = "dark', 3, "Unterminated"),
        ('[keys]\nquit = "Q"\nquit = "W"\n', 3, "overwrite"),
        ('# theme\ntheme = "pink"\n[keys]\ntheme = "P"', 2, "unknown theme 'pink'"),
        ("\ntheme = [1]", 2, "unknown theme"),
        ('\n[key]\nquit = "Q"', 2, "did you mean 'keys'"),
        ("\nkeys = 3", 2, "must be a table"),
        ('[keys]\n# qiut\nqiut = "Q"\n# qiut', 3, "did you mean 'quit'"),
        ('[keys]\ntheme = "dark"', 2, "unknown key 'dark'"),
        ('[keys]\n\nquit = [\n"Q",\n"quit",\n]', 3, "unknown key 'quit'"),
        ("[keys]\nturns = 1", 2, "in quotes"),
        ('[keys]\nquit = "ctrl+i"', 2, "Tab"),
        ('\nkeys.quit = "j"', 2, "both quit and down"),
        ('[keys]\nfork = "b"', 2, "both fork and files_blame"),
        ('[keys]\nfork = "Q"\nquit = "Q"', 3, "both quit and fork"),
        ('[keys]\nback = "Q"\nquit = "esc"', 3, "both quit and back"),
    ],
)
def test_a_mistake_names_its_line(configure, text, line, words, line_end):
    with pytest.raises(SessionError, match=rf"config.toml.*line {line}\b") as raised:
        configure("\ufeff" + text.replace("\n", line_end))
    assert words in str(raised.value)


def test_another_encoding_is_refused(configure):
    with pytest.raises(SessionError, match="line 1: not UTF-8"):
        configure('theme = "dark"'.encode("utf-16"))
