from pathlib import Path

import pytest

from tests.support import symlink
from vis.disk.errors import SessionError
from vis.disk.locate import locate
from vis.disk.state import read_state

HEADER = '{"type":"metadata","protocol_version":"1.5","created_at":1}\n'


def write(path: Path, text: str = HEADER) -> Path:
    path.parent.mkdir(parents=True, exist_ok=True)
    path.write_text(text, "utf-8", newline="")
    return path


@pytest.fixture
def home(tmp_path: Path) -> Path:
    for name in ("a/session_ab", "a/session_abc", "b/ses_ff01"):
        write(tmp_path / "home/sessions" / name / "agents/main/wire.jsonl")
    return tmp_path.resolve() / "home"


@pytest.mark.parametrize(
    ("spec", "expected"),
    [("session_ab", "session_ab"), ("ab", "session_ab"), ("f", "ses_ff01"), ("ses_f", "ses_ff01")],
)
def test_ids_and_prefixes(home: Path, spec: str, expected: str) -> None:
    found = locate(spec, home)
    assert (found.session_id, found.argument, found.files.root.name) == (expected,) * 3
    assert (found.agent, found.journals, found.archived) == ("main", {}, False)


def test_unknown_and_ambiguous_ids(home: Path) -> None:
    with pytest.raises(SessionError) as unknown:
        locate("zz", home)
    assert str(unknown.value) == f"no session matches 'zz' in {home}"
    with pytest.raises(SessionError, match=r"^'a' matches 2 sessions: session_ab, session_abc$"):
        locate("a", home)


def test_an_id_in_two_buckets_is_told_apart_by_path(home: Path) -> None:
    (home / "sessions/b/session_ab").mkdir()
    with pytest.raises(SessionError, match=r"a.session_ab, .*b.session_ab$"):
        locate("session_ab", home)


def test_an_unrelated_folder_does_not_hide_a_prefix(home: Path, monkeypatch: pytest.MonkeyPatch) -> None:
    (home / "ff").mkdir()
    monkeypatch.chdir(home)
    assert locate("ff", home).session_id == "ses_ff01"


@pytest.mark.parametrize(
    ("relative", "agent", "overridden"),
    [
        ("", "main", False),
        ("state.json", "main", False),
        ("agents/agent-1", "agent-1", False),
        ("agents/agent-1/wire.jsonl", "agent-1", False),
        ("agents/agent-1/wire.jsonl.bak", "agent-1", True),
        ("agents/main/wire.jsonl.2", "main", True),
    ],
)
def test_paths_in_a_session(home: Path, relative: str, agent: str, overridden: bool) -> None:
    root = home / "sessions/a/session_ab"
    for name in ("state.json", "agents/agent-1/wire.jsonl", "agents/agent-1/wire.jsonl.bak"):
        write(root / name)
    write(root / "agents/main/wire.jsonl.2")
    found = locate(str(root / relative), home)
    assert (found.session_id, found.files.root, found.agent) == ("session_ab", root, agent)
    assert found.journal(agent) == (relative if overridden else f"agents/{agent}/wire.jsonl")
    assert locate(found.argument, home).journals == found.journals


def test_a_journal_that_links_out_stays_confined(home: Path, tmp_path: Path) -> None:
    journal = home / "sessions/a/session_ab/agents/main/wire.jsonl"
    journal.unlink()
    symlink(journal, write(tmp_path / "outside.jsonl"))
    found = locate(str(journal), home)
    assert found.files.read_text(found.journal("main")) is None


def test_a_loose_journal_is_the_only_agent(home: Path, tmp_path: Path) -> None:
    write(tmp_path / "agents/other/wire.jsonl")
    write(tmp_path / "state.json", '{"title": "unrelated"}')
    found = locate(str(write(tmp_path / "my 日志.jsonl")), home)
    assert found.files.read_text(found.journal("main")) == HEADER
    assert (list(read_state(found).agents), read_state(found).title) == (["main"], None)


@pytest.mark.parametrize(
    "spec", ["0d1", "9e", "{old}/0d1e", "{old}/0d1e/wire.jsonl", "{old}/9e.jsonl", "{copy}"]
)
def test_the_retired_format_is_refused(home: Path, spec: str) -> None:
    old = home / "sessions/9261eb05"
    write(old / "0d1e/context.jsonl", '{"role":"user"}\n')
    write(old / "0d1e/wire.jsonl")
    write(old / "9e.jsonl", '{"role":"user"}\n')
    copy = write(
        home / "wire.jsonl", HEADER + '{"timestamp":1,"message":{"type":"TurnBegin","payload":{}}}\n'
    )
    with pytest.raises(SessionError, match="run `kimi migrate`"):
        locate(spec.format(old=old, copy=copy), home)


def test_a_migrated_session_wins_over_its_original(home: Path) -> None:
    write(home / "sessions/9261eb05/ff01/context.jsonl")
    assert locate("ff01", home).session_id == "ses_ff01"


@pytest.mark.parametrize(
    ("spec", "reason"),
    [
        ("", "must be a session id"),
        ("{home}", "pass it as --home"),
        ("{home}/sessions", "not a session directory"),
        ("{home}/absent", "cannot open"),
        ("{home}/notes.txt", "neither a journal"),
    ],
)
def test_other_things_are_refused_with_a_reason(home: Path, spec: str, reason: str) -> None:
    write(home / "notes.txt", "hello")
    with pytest.raises(SessionError, match=reason):
        locate(spec.format(home=home), home)
