from pathlib import Path

import pytest

from vis.disk.files import SessionFiles
from vis.disk.log import GLOBAL_LOG, LogEntry, LogReader, parse_log

START = 1767225600000


def line(second: int, message: str) -> str:
    return f"2026-01-01T00:00:{second:02}.000Z INFO  {message}\n"


def append(path: Path, text: str) -> None:
    with path.open("a", encoding="utf-8", newline="") as file:
        file.write(text)


def messages(reader: LogReader) -> list[str]:
    return [entry.message for entry in reader.read()]


@pytest.fixture
def log(tmp_path: Path) -> Path:
    (tmp_path / "logs").mkdir()
    return tmp_path / "logs/kimi-code.log"


@pytest.fixture
def reader(tmp_path: Path) -> LogReader:
    return LogReader(SessionFiles(tmp_path))


def test_fields_and_continuation_lines() -> None:
    text = line(1, r'it failed  n=1 why="say \"a=b\"\nC:\\x" empty="" url=x?y=z') + "  at f (a.js)\n"
    fields = {"n": "1", "why": 'say "a=b"\nC:\\x', "empty": "", "url": "x?y=z"}
    assert parse_log(text) == [LogEntry(START + 1000, "INFO", "it failed", fields, text.rstrip())]


def test_parts_are_read_oldest_first(log: Path, reader: LogReader) -> None:
    assert reader.read() == []
    for second, suffix in enumerate((".10", ".2", "", ".tmp.1.ab")):
        Path(f"{log}{suffix}").write_text(line(second, f"part{suffix}"), "utf-8", newline="")
    assert messages(reader) == ["part.10", "part.2", "part"]
    assert reader.read() == []


@pytest.mark.parametrize("before", ["", line(0, "zero")])
def test_a_half_written_line_waits(log: Path, reader: LogReader, before: str) -> None:
    log.write_bytes((before + line(1, "会")).encode()[:-2])
    assert messages(reader) == (["zero"] if before else [])
    log.write_bytes((before + line(1, "会") + line(2, "torn")).encode()[:-1])
    assert messages(reader) == ["会"]
    assert [entry.message for entry in reader.read(finished=True)] == ["torn"]


def test_a_late_continuation_keeps_its_time(log: Path, reader: LogReader) -> None:
    append(log, line(1, "one"))
    reader.read()
    append(log, "  at f\n")
    assert reader.read() == [LogEntry(START + 1000, "INFO", "", {}, "  at f")]


def test_rotation_loses_and_repeats_nothing(log: Path, reader: LogReader) -> None:
    append(log, line(1, "one"))
    reader.read()
    append(log, line(2, "two"))
    log.rename(f"{log}.1")
    append(log, line(3, "three"))
    assert messages(reader) == ["two", "three"]


def test_truncation_and_regrowth(log: Path, reader: LogReader) -> None:
    append(log, line(1, "one") + line(2, "two"))
    reader.read()
    log.write_text(line(1, "one") + line(3, "three"), "utf-8", newline="")
    assert messages(reader) == ["three"]
    log.write_text(line(4, "four"), "utf-8", newline="")
    assert messages(reader) == ["four"]


def test_the_global_log_and_an_unreadable_part(tmp_path: Path) -> None:
    (tmp_path / f"{GLOBAL_LOG}.1").mkdir(parents=True)
    append(tmp_path / GLOBAL_LOG, line(1, "global"))
    reader = LogReader(SessionFiles(tmp_path), GLOBAL_LOG)
    assert messages(reader) == ["global"]
    assert reader.refused == {f"{GLOBAL_LOG}.1": "not a regular file"}
