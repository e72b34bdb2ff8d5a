import queue
import subprocess

import pytest

from vis.features.sessions.alerts import notification_code, notify_desktop, title_code


@pytest.mark.parametrize(
    ("environment", "code"),
    [
        ({"TERM": "xterm-256color"}, "\x1b]9;kimi-vis: 7;ls\x1b\\"),
        ({"TERM": "xterm-kitty"}, "\x1b]99;;kimi-vis: 7;ls\x1b\\"),
        ({"TERM": "foot"}, "\x1b]777;notify;kimi-vis;7,ls\x1b\\"),
        ({"TERM": "screen", "TMUX": "x"}, "\x1bPtmux;\x1b\x1b]9;kimi-vis: 7;ls\x1b\x1b\\\x1b\\"),
        ({"WT_SESSION": "x"}, "\x1b]777;notify;kimi-vis;7,ls\x1b\\"),
        ({"TERM": "linux"}, ""),
    ],
)
def test_each_terminal_gets_its_own_code(environment, code):
    assert notification_code("7;ls", environment) == code


def test_a_local_vte_terminal_is_notified_through_the_desktop(monkeypatch):
    sent = queue.SimpleQueue()
    monkeypatch.setattr("shutil.which", lambda name, path: f"/bin/{name}")
    monkeypatch.setattr(subprocess, "run", lambda command, **_: sent.put(command))
    local, remote = {"VTE_VERSION": "7600"}, {"VTE_VERSION": "7600", "SSH_CONNECTION": "x"}
    assert (notification_code("x", local), notification_code("x", remote)[2:5]) == ("", "777")
    notify_desktop("Remote", remote)
    notify_desktop("Local", local)
    assert sent.get(timeout=10) == ["/bin/notify-send", "kimi-vis", "Local"]


def test_session_text_cannot_end_the_code():
    text = "".join(map(chr, range(0x20))) + "\x1b\\\x9c\x7f" + "x" * 1000
    for code in (title_code(text), notification_code(text, {})):
        assert code[2:-2].isprintable()
        assert len(code) < 200
