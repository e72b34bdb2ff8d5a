import shutil
import subprocess

import pytest

from tests.support import drive
from vis.app.clipboard import CLIPBOARD, TMUX_BUFFER, copy_text


@pytest.fixture
def system_clipboard(tmp_path, monkeypatch):
    """Replaces pyperclip with a module that copies into a file. `works=False` drops the text silently."""

    def install(*, works):
        file = tmp_path / "clipboard"
        file.write_text("older")
        copy = "file.write_bytes(text.encode())" if works else "None"
        (tmp_path / "pyperclip.py").write_text(
            f"import pathlib\nfile = pathlib.Path({str(file)!r})\n"
            f"copy = lambda text: {copy}\npaste = lambda: file.read_bytes().decode()\n"
        )
        monkeypatch.setenv("PYTHONPATH", str(tmp_path))
        monkeypatch.delenv("SSH_CONNECTION")
        return file

    return install


async def test_the_system_clipboard_takes_more_than_a_terminal(built, system_clipboard):
    file, text = system_clipboard(works=True), "梨" * 30_000
    built.main.turn("Go", text)
    async with drive(built.save()) as app:
        await app.press("y")
        assert [each.message for each in app.app._notifications] == [
            f"Copied to {CLIPBOARD}: 30,000 characters"
        ]
    assert file.read_bytes().decode() == text


def test_a_silent_failure_is_not_claimed(system_clipboard):
    system_clipboard(works=False)
    assert copy_text("new") == []


def test_the_clipboard_of_a_remote_machine_is_left_alone(system_clipboard, monkeypatch):
    file = system_clipboard(works=True)
    monkeypatch.setenv("SSH_CONNECTION", "test")
    assert (copy_text("new"), file.read_text()) == ([], "older")


@pytest.mark.skipif(not shutil.which("tmux"), reason="needs tmux")
def test_tmux_gets_it_in_its_buffer(tmp_path_factory, monkeypatch):
    socket = tmp_path_factory.mktemp("t") / "s"
    tmux = ["tmux", "-S", str(socket), "-f", "/dev/null"]
    monkeypatch.setenv("TMUX", f"{socket},0,0")
    assert copy_text("no server") == []
    subprocess.run([*tmux, "new", "-d", "cat"], check=True)
    try:
        assert copy_text("-梨\n$(x)") == [TMUX_BUFFER]
        assert subprocess.check_output([*tmux, "show-buffer"]).decode() == "-梨\n$(x)"
    finally:
        subprocess.run([*tmux, "kill-server"], check=True)
