"""The app as a process in a pseudo-terminal: how it reads keys, lends the terminal out, and ends."""

import base64
import os
import re
import select
import shlex
import signal
import subprocess
import sys
import time
from contextlib import contextmanager, suppress
from importlib.metadata import version

import pytest

from tests.support import PATIENCE
from vis.demo.builder.session import SessionBuilder

pty = pytest.importorskip("pty")

SECRET = "swordfish"
LEAVES_THE_SCREEN = b"\x1b[?1049l"
TAKE_TERMINAL = "import fcntl, termios; fcntl.ioctl(0, termios.TIOCSCTTY, 0)"


class Terminal:
    def __init__(self, process, descriptor):
        self.process, self.descriptor, self.unread = process, descriptor, b""

    def send(self, keys):
        os.write(self.descriptor, keys.encode())

    def expect(self, pattern):
        deadline = time.monotonic() + PATIENCE
        while not (match := re.search(pattern, self.unread)):
            assert self._read(deadline), (pattern, self.unread[-2000:])
        self.unread = self.unread[match.end() :]
        return match

    def copied(self):
        return base64.b64decode(self.expect(rb"\x1b\]52;c;(.*?)\a")[1]).decode()

    def last_words(self):
        """The exit status, and what is left on the terminal."""
        self.expect(re.escape(LEAVES_THE_SCREEN))
        while self._read(time.monotonic() + PATIENCE):
            pass
        return self.process.wait(PATIENCE), self.unread.decode()

    def _read(self, deadline):
        data = b""
        if select.select([self.descriptor], [], [], max(deadline - time.monotonic(), 0))[0]:
            with suppress(OSError):
                data = os.read(self.descriptor, 1 << 16)
        self.unread += data
        return bool(data)


def app(*arguments, prelude="pass"):
    return [sys.executable, "-c", f"{prelude}\nfrom vis.cli import main; main()", *map(str, arguments)]


@contextmanager
def terminal(command, **env):
    """The command has no controlling terminal, and so gets no signals from it, unless it takes it."""
    ours, theirs = pty.openpty()
    env = {**os.environ, "TERM": "xterm-256color", "COLUMNS": "100", "LINES": "30", **env}
    streams = dict.fromkeys(("stdin", "stdout", "stderr"), theirs)
    process = subprocess.Popen(command, env=env, start_new_session=True, **streams)
    os.close(theirs)
    opened = Terminal(process, ours)
    try:
        yield opened
    finally:
        process.kill()
        os.close(opened.descriptor)
        process.wait()


@pytest.fixture
def session(built):
    built.main.turn("first", "alpha")
    built.main.turn(f"The password is {SECRET}", "omega")
    return built.save()


def test_the_first_thing_drawn_is_the_whole_screen_from_its_top(session):
    with terminal(app(session)) as screen:
        assert screen.expect(rb"\x1b\[(\d+;\d+)H")[1] == b"1;1"
        first_frame = screen.expect(rb"(?s)(.*?)\x1b\[1;1H")[1]
    assert b"Turns" in first_frame
    assert b"omega" in first_frame


def test_keys_typed_while_it_starts_and_right_after_esc_all_count(session):
    with terminal(app(session)) as screen:
        screen.send("/alpha\ry")
        assert screen.copied() == "alpha"
        screen.send("/x\x1bGy")
        assert screen.copied() == "omega"


def test_it_ends_and_cleans_up_when_its_terminal_goes_without_a_signal(tmp_path):
    with terminal(app("--demo"), TMPDIR=str(tmp_path)) as screen:
        screen.expect(rb"Turns")
        assert list(tmp_path.iterdir())
        with open(os.devnull) as nothing:
            os.dup2(nothing.fileno(), screen.descriptor)
        assert screen.process.wait(PATIENCE) == 128 + signal.SIGTERM
    assert not list(tmp_path.iterdir())


def test_the_demo_keeps_to_its_own_home(home):
    with terminal(app("--demo"), KIMI_CODE_HOME=str(home)) as screen:
        screen.send("s")
        screen.expect(rb"Gift cards")


def test_a_session_of_another_home_is_forked_into_the_users_own_as_a_strangers(tmp_path):
    theirs, ours = SessionBuilder(tmp_path / "theirs", cwd=str(tmp_path)), tmp_path / "ours"
    theirs.main.turn("first", "alpha")
    with terminal(app(theirs.save()), KIMI_CODE_HOME=str(ours), COLUMNS="200") as screen:
        screen.send("gB\r")
        screen.expect(rb"outside this home")
        screen.send("\r")
        screen.expect(rb"Write this fork")
        screen.send("\r")
        screen.expect(rb"Resume it")
    assert len(list(ours.glob("sessions/*/*"))) == len(list(tmp_path.glob("theirs/sessions/*/*"))) == 1


def test_sigterm_gives_the_terminal_back(session):
    with terminal(app(session)) as screen:
        screen.expect(rb"omega")
        screen.process.terminate()
        status, words = screen.last_words()
    assert (status, "Traceback" in words) == (128 + signal.SIGTERM, False)


def test_sigterm_ends_the_pager_too(session):
    pager = shlex.join([sys.executable, "-c", "import os, signal; print(f'<{os.getpid()}>'); signal.pause()"])
    with terminal(app(session), PAGER=pager) as screen:
        screen.send("o")
        pid = int(screen.expect(rb"<(\d+)>")[1])
        screen.process.terminate()
        status, words = screen.last_words()
    assert (status, "Traceback" in words) == (128 + signal.SIGTERM, False)
    with pytest.raises(ProcessLookupError):
        os.kill(pid, 0)


def test_sigterm_ends_it_when_the_terminal_takes_no_output(session):
    import termios

    with terminal(app(session, prelude="import os; print('<' + os.ttyname(0) + '>')")) as screen:
        name = screen.expect(rb"<(.*)>")[1]
        screen.expect(rb"omega")
        theirs = os.open(name, os.O_RDWR | os.O_NOCTTY)
        termios.tcflow(theirs, termios.TCOOFF)
        screen.process.terminate()
        assert screen.process.wait(PATIENCE) == 128 + signal.SIGTERM
        os.close(theirs)


def test_ctrl_c_in_the_pager_ends_only_the_pager(session):
    # Not `signal.pause`: Python would only note a signal that came just before it, and then wait for good.
    waits = "import time\nprint('paging', input())\nwhile True: time.sleep(0.05)"
    pager = shlex.join([sys.executable, "-c", waits])
    with terminal(app(session, prelude=TAKE_TERMINAL), PAGER=pager) as screen:
        screen.send("o")
        screen.expect(rb"paging omega")
        screen.send("\x03")
        screen.expect(rb"Turns")
        screen.send("y")
        assert screen.copied() == "omega"


def test_ctrl_z_stops_the_whole_job_and_fg_brings_it_back(session):
    shell = [sys.executable, "-c", f"{TAKE_TERMINAL}; import os; os.execvp('sh', ['sh', '-i'])"]
    with terminal(shell, PS1="ready> ") as screen:
        screen.expect(rb"ready> ")
        under_make = f"{shlex.join([sys.executable, '-m', 'vis', str(session)])}; echo status $?"
        screen.send(f"sh -c {shlex.quote(under_make)}\n")
        screen.expect(rb"omega")
        screen.send("\x1a")
        screen.expect(re.escape(LEAVES_THE_SCREEN))
        screen.expect(rb"ready> ")
        screen.send("fg\n")
        screen.expect(rb"omega")
        screen.send("q")
        screen.expect(rb"status 0")


def failing(target, error="KeyError"):
    """Code that makes a function raise, with session text in its message and in its locals."""
    module, name = target.split(":")
    return (
        f"import {module} as module\n"
        "class Pretty(Exception):\n"
        "    def __rich__(self): return str(self)\n"
        "def fail(*given, **named):\n"
        f"    prompt = {SECRET!r}\n"
        f"    raise {error}(prompt) from ValueError(prompt)\n"
        f"module.{name} = fail"
    )


@pytest.mark.parametrize(
    ("target", "error", "keys", "frame"),
    [
        ("vis.features.turns.panel:entry_row", "KeyError", "yq", "vis/features/turns/panel.py"),
        (
            "vis.session.following.open_sessions:OpenSessions.follow",
            "KeyError",
            "",
            "vis/app/session_screen.py",
        ),
        (
            "vis.session.following.open_sessions:OpenSessions.follow",
            "Pretty",
            "",
            "vis/app/session_screen.py",
        ),
    ],
    ids=["a failing view", "a crash", "a crash that draws itself"],
)
def test_a_bug_is_reported_on_exit_without_session_text(session, target, error, keys, frame):
    with terminal(app(session, prelude=failing(target, error))) as screen:
        screen.send(keys)
        status, words = screen.last_words()
    assert status == 1
    assert re.search(rf"{error}\s+(.*\n)*  {frame}:\d+ in \w+", words)
    assert f"kimi-vis {version('kimi-vis')}" in words
    assert "KIMI_VIS_TRACEBACK=1" in words
    assert SECRET not in words


def test_the_full_traceback_is_printed_when_asked_for(session):
    prelude = failing("vis.session.following.open_sessions:OpenSessions.follow")
    with terminal(app(session, prelude=prelude), KIMI_VIS_TRACEBACK="1") as screen:
        assert f"KeyError: '{SECRET}'" in screen.last_words()[1]
