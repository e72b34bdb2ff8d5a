import errno
import io
import json
import os
import signal
import subprocess
import sys
from types import SimpleNamespace

import click.core
import pytest

from tests.support import PATIENCE, command_line, run
from vis.cli import main
from vis.kit import output


@pytest.mark.parametrize("options", [[], ["--json"]])
def test_check_keeps_its_status_when_the_reader_has_gone(built, options):
    built.main.turn("one")
    built.save()
    built.wire().write_bytes(built.main.bytes() + b"junk\n")
    reading, writing = os.pipe()
    os.close(reading)
    with open(writing, "wb") as pipe:
        line = command_line("check", built.directory, *options)
        done = subprocess.run(line, stdout=pipe, stderr=subprocess.PIPE, timeout=PATIENCE, check=False)
    assert (done.returncode, done.stderr) == (1, b"")


def test_check_has_no_verdict_on_a_journal_that_it_could_not_read(built):
    built.main.turn("one")
    built.save()
    built.wire().unlink()
    built.wire().mkdir()
    printed = run("check", built.directory).stdout
    assert "The journal of main could not be read" in printed
    assert "no journal" not in printed


@pytest.mark.skipif(os.name == "nt", reason="POSIX signals")
@pytest.mark.parametrize(("command", "status"), [("tail", 0), ("show", 143)])
def test_sigterm_ends_a_command_whose_reader_has_stalled(built, command, status):
    for _ in range(300):
        built.main.turn("long " * 400)
    built.save()
    with subprocess.Popen(
        command_line(command, built.directory, "--json"), stdout=subprocess.PIPE
    ) as process:
        try:
            process.stdout.read(1)
            process.send_signal(signal.SIGTERM)
            assert process.wait(PATIENCE) == status
        finally:
            process.kill()


def test_einval_is_how_windows_reports_a_closed_pipe(monkeypatch, tmp_path):
    def refuse(pieces):
        raise OSError(errno.EINVAL, "Invalid argument")

    with (tmp_path / "out").open("w") as file:
        stdout = SimpleNamespace(buffer=SimpleNamespace(writelines=refuse), fileno=file.fileno)
        monkeypatch.setattr(output, "sys", SimpleNamespace(stdout=stdout))
        with pytest.raises(output.ReaderGone):
            output.write([b"text"])


def test_piped_json_survives_any_code_page_on_windows(monkeypatch):
    monkeypatch.setattr(output, "sys", SimpleNamespace(platform="win32", stdout=io.StringIO()))
    value = {"标题": "é \\潮汐🌊"}
    assert json.loads(output.json_bytes(value).decode("ascii")) == value


def test_on_windows_a_search_text_is_no_file_pattern(built, monkeypatch, tmp_path, capsys):
    built.main.turn("format *.py")
    built.save()
    (tmp_path / "other.py").touch()
    monkeypatch.chdir(tmp_path)
    monkeypatch.setattr(click.core, "os", SimpleNamespace(**vars(os) | {"name": "nt"}))
    monkeypatch.setattr("vis.cli.collector", SimpleNamespace(stop=lambda: None, keep_all=lambda: None))
    monkeypatch.setattr(signal, "signal", lambda number, handler: None)
    monkeypatch.setattr(sys, "argv", ["kimi-vis", "search", "*.py", str(built.directory)])
    with pytest.raises(SystemExit) as ended:
        main()
    assert ended.value.code == 0
    assert "format *.py" in capsys.readouterr().out
