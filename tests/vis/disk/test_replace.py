"""Replacing a file that another program has open, which Windows refuses."""

import os

import pytest

from vis.disk import replace


@pytest.fixture
def held(tmp_path, monkeypatch):
    """An open file. Other systems are made to refuse it as Windows does."""
    path, real_replace = tmp_path / "wire.jsonl", os.replace
    path.write_bytes(b"old")

    def refuse_while_open(source, target):
        if target == path and not file.closed:
            raise PermissionError
        real_replace(source, target)

    if os.name != "nt":
        monkeypatch.setattr(os, "replace", refuse_while_open)
        monkeypatch.setattr(replace, "_RETRY_PAUSES", (0, 0))
    with path.open("rb") as file:
        yield path, file


def test_a_file_that_is_open_for_a_moment_is_checked_again_and_replaced(held):
    path, file = held
    checks = [file.close, lambda: None]
    backup = replace.replace_with_backup(path, [b"old"], [b"new"], lambda: checks.pop()())
    assert (path.read_bytes(), backup.read_bytes()) == (b"new", b"old")


def test_a_file_that_stays_open_is_left_as_it_is(held):
    path, _ = held
    with pytest.raises(PermissionError):
        replace.replace_with_backup(path, [b"old"], [b"new"], lambda: None)
    assert (list(path.parent.iterdir()), path.read_bytes()) == ([path], b"old")
