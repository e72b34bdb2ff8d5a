from pathlib import Path

import pytest

from vis.disk.home import complete_session_ids, find_home, indexed_work_directories, session_directories


def test_the_option_wins_over_the_variable_and_that_over_the_default(
    tmp_path: Path, monkeypatch: pytest.MonkeyPatch
) -> None:
    monkeypatch.setenv("KIMI_CODE_HOME", str(tmp_path / "variable"))
    assert find_home(tmp_path / "option") == tmp_path / "option"
    assert find_home(None) == tmp_path / "variable"
    monkeypatch.setenv("KIMI_CODE_HOME", "")
    assert find_home(None) == Path.home() / ".kimi-code"


def test_sessions_are_the_directories_in_buckets(tmp_path: Path) -> None:
    for path in ("wd_a/session_ab", "wm_b/ses_ac", ".index-cache/session_ad"):
        (tmp_path / "sessions" / path).mkdir(parents=True)
    (tmp_path / "sessions/stray").touch()
    (tmp_path / "sessions/wd_a/stray").touch()
    assert sorted(entry.name for entry in session_directories(tmp_path)) == ["ses_ac", "session_ab"]
    assert complete_session_ids(tmp_path, "sess") == ["session_ab"]
    assert complete_session_ids(tmp_path, "a") == ["ab", "ac"]
    assert complete_session_ids(tmp_path / "absent", "") == []


def test_the_index_survives_glued_and_torn_lines(tmp_path: Path) -> None:
    (tmp_path / "session_index.jsonl").write_text(
        '{"sessionId":"a","workDir":"/old"}{"sessionId":"b","workDir":"/b}{"}\n'
        '{"sessionId":"torn","work{"sessionId":"c","workDir":"/c"}\n'
        '{"sessionId":"a","workDir":"/new"}\n'
        '{"sessionId":"d","workDir":"/d"}\n{"sessionId":"d","deleted":true}\n',
        "utf-8",
        newline="",
    )
    assert indexed_work_directories(tmp_path) == {"a": "/new", "b": "/b}{", "c": "/c"}
