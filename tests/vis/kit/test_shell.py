"""Printed commands, run in each real shell that is installed."""

import json
import os
import shutil
import subprocess
import sys
from types import SimpleNamespace
from unittest.mock import Mock

import psutil
import pytest

from tests.support import PATIENCE
from vis.kit import shell
from vis.kit.shell import shell_command, shell_command_in, shell_word

WORDS = ["plain", "a b", "it's", "a&echo b", "a;b|c>d", "$(echo a)", "$HOME", "`a", "%PATH%", "%PATH:a=b%&c^"]
WORDS += ["(a)", "a,b", "@a", "#a", "{a}", "-a.b", "--after", "007", r"C:\a b\c"]
REPORT = "import json, os, sys; print(json.dumps([sys.argv[1:], os.getcwd(), os.getenv('KIMI_CODE_HOME')]))"


@pytest.fixture(params=["sh", "cmd", "powershell", "pwsh"])
def typed(request, monkeypatch, tmp_path):
    """Runs lines in a shell, and returns what each `python REPORT` saw."""
    name = request.param
    if not (program := shutil.which(name)) or (os.name == "nt" and name == "sh"):
        pytest.skip(f"needs {name}")
    if name == "powershell" and not subprocess.check_output([program, "-Command", "1"], timeout=PATIENCE):
        pytest.skip("Wine's powershell does nothing")
    monkeypatch.setenv("KIMI_VIS_SHELL", {"sh": "posix", "pwsh": "powershell"}.get(name, name))
    monkeypatch.setenv("PATH", os.path.dirname(sys.executable), prepend=os.pathsep)
    (tmp_path / "report.py").write_text(REPORT)

    def run(*lines):
        options = {"sh": [], "cmd": ["/d", "/q"]}.get(name, ["-NoProfile", "-Command", "-"])
        script = (" & " if name == "cmd" else "; ").join(lines) + "\nexit\n"
        done = subprocess.run(
            [program, *options], input=script, capture_output=True, text=True, cwd=tmp_path, timeout=PATIENCE
        )
        return [json.loads(line[line.index("[[") :]) for line in done.stdout.splitlines() if "[[" in line]

    return run


def test_each_word_arrives_as_it_was(typed):
    [(words, _, _)] = typed(shell_command(["python", "report.py", *WORDS]))
    assert words == WORDS


def test_quotes_line_breaks_and_a_last_backslash_start_no_new_word(typed):
    words = ['a" b "c', "a\npython report.py", "C:\\a b\\", "last"]
    [(arrived, _, _)] = typed(shell_command(["python", "report.py", *words]))
    assert (len(arrived), arrived[-1]) == (4, "last")


@pytest.mark.parametrize("name", ["it's a & b [1]", "$a %PATH% (b)"])
def test_the_variable_is_set_for_one_command_in_the_directory(typed, tmp_path, name):
    (folder := tmp_path / name).mkdir()
    report, home = ["python", str(tmp_path / "report.py")], "it's $a & (b)"
    during, after = typed(
        shell_command_in(str(folder), report, {"KIMI_CODE_HOME": home}), shell_command(report)
    )
    assert (os.path.samefile(during[1], folder), during[2], after[2]) == (True, home, None)


def test_nothing_runs_if_the_directory_is_gone(typed, tmp_path):
    if shell.user_shell() == "cmd" and typed("python missing.py && python report.py"):
        pytest.skip("Wine's cmd goes on after a failure, even with &&")
    report = ["python", str(tmp_path / "report.py")]
    ran = typed(shell_command_in(str(tmp_path / "gone"), report, {}), shell_command([*report, "next"]))
    assert [words for words, _, _ in ran] == [["next"]]


def test_typographic_quotes_do_not_end_a_powershell_word(monkeypatch):
    monkeypatch.setenv("KIMI_VIS_SHELL", "powershell")
    assert shell_word("“a”; b") == '"`“a`”; b"'


@pytest.mark.parametrize(
    ("parents", "expected"),
    [
        (["kimi-vis.exe", "CMD.EXE", "pwsh.exe"], "cmd"),
        (["cmd.exe /C launcher.bat", "pwsh.exe", "cmd.exe"], "powershell"),
        (["bash.exe", "cmd.exe"], "posix"),
        (["explorer.exe"], "powershell"),
    ],
)
def test_the_shell_is_the_nearest_one_among_the_parents(monkeypatch, parents, expected):
    found = [SimpleNamespace(name=each.split()[0].strip, cmdline=each.split) for each in parents]
    monkeypatch.setattr(psutil.Process, "parents", lambda self: found)
    monkeypatch.delenv("PROMPT", raising=False)
    assert shell._parent_shell.__wrapped__() == expected


def test_if_the_parents_cannot_be_read_cmd_is_known_by_its_prompt(monkeypatch):
    monkeypatch.setattr(psutil.Process, "parents", Mock(side_effect=OSError))
    monkeypatch.setenv("PROMPT", "$P$G")
    assert shell._parent_shell.__wrapped__() == "cmd"
