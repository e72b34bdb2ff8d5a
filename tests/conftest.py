import os
import time

import pytest

from vis.demo.builder.session import SessionBuilder


def pytest_addoption(parser):
    parser.addoption("--update-snapshots", action="store_true", help="rewrite tests/snapshots from the app")


def pytest_configure(config):
    os.environ["TZ"] = "UTC"
    os.environ["KIMI_VIS_CONFIG"] = os.devnull
    os.environ["KIMI_VIS_SHELL"] = "posix"
    os.environ["SSH_CONNECTION"] = "test"  # keeps the tests away from the real clipboard
    for name in ("NO_COLOR", "COLORFGBG", "KIMI_CODE_HOME", "TMUX"):
        os.environ.pop(name, None)
    if hasattr(time, "tzset"):
        time.tzset()


@pytest.fixture
def state_folder(tmp_path, monkeypatch):
    """Keeps the backups of reverts out of the real home."""
    monkeypatch.setenv("XDG_STATE_HOME", str(tmp_path / "state"))
    return tmp_path / "state"


@pytest.fixture
def home(tmp_path):
    return tmp_path / "home"


@pytest.fixture
def built(home):
    return SessionBuilder(home, title="A test session")


@pytest.fixture
def snapshot(request):
    """Compares a screen's text with tests/snapshots/NAME.txt."""

    def compare(name, text):
        path = request.config.rootpath / "tests" / "snapshots" / f"{name}.txt"
        if request.config.getoption("--update-snapshots"):
            path.write_text(text, encoding="utf-8")
        assert text == path.read_text(encoding="utf-8")

    return compare


@pytest.fixture
def configure(tmp_path, monkeypatch):
    """Writes the user's config.toml."""

    def write(text):
        (tmp_path / "config.toml").write_text(text, encoding="utf-8")
        monkeypatch.setenv("KIMI_VIS_CONFIG", str(tmp_path / "config.toml"))

    return write
