import json
import os
from functools import partial
from pathlib import Path

import pytest

from tests.homes import list_sessions
from vis.disk.errors import SessionError
from vis.disk.liveness import State
from vis.disk.locate import locate
from vis.disk.summaries import Health, SessionSummary, newest_in
from vis.features.sessions import home_index

NOW = 1_800_000_000_000
OLD_HEADER = {"type": "metadata", "protocol_version": "1.5", "created_at": 1}
HEADER = OLD_HEADER | {"min_protocol_version": "1.5"}
PROMPT = {
    "type": "turn.prompt",
    "input": [{"type": "text", "text": "Fix\nthe pages"}],
    "origin": {"kind": "user"},
    "time": NOW,
}
NEW_PROMPT = PROMPT | {"trigger": "normal"}
ENDED = {"type": "turn.ended", "time": NOW}
LONG = {"type": "config.update", "systemPrompt": "x" * 100_000, "time": NOW}


def write(
    home: Path, name: str, *lines: object, agent: str = "main", at: int = NOW, state: object = ()
) -> Path:
    root = home / "sessions/wd_a" / name
    journal = root / "agents" / agent / "wire.jsonl"
    journal.parent.mkdir(parents=True)
    journal.write_text(
        "".join(line if isinstance(line, str) else json.dumps(line) + "\n" for line in lines),
        "utf-8",
        newline="",
    )
    os.utime(journal, ns=(at * 10**6, at * 10**6))
    if state is not None:
        (root / "state.json").write_text(json.dumps(state or {}))
    return journal


def test_a_summary(tmp_path: Path) -> None:
    state = {"title": "T", "cwd": "/shop", "createdAt": 5, "lastPrompt": "go", "forkedFrom": "session_0"}
    main = write(
        tmp_path, "ses_1", HEADER, NEW_PROMPT, ENDED, state=state | {"custom": {"imported_from": "codex"}}
    )
    child = write(tmp_path, "ses_1", HEADER, ENDED | {"time": NOW + 7}, agent="agent-0", state=None)
    assert list_sessions(tmp_path, NOW) == [
        SessionSummary(
            id="ses_1",
            title="T",
            cwd="/shop",
            updated_at=NOW + 7,
            running=False,
            guessed=False,
            path=str(main.parents[2]),
            created_at=5,
            last_prompt="go",
            size=main.stat().st_size + child.stat().st_size,
            agent_count=2,
            health=Health.OK,
            forked_from="session_0",
            imported_from="codex",
            state=State.CLOSED,
        )
    ]


def test_newest_first_without_retired_sessions(tmp_path: Path) -> None:
    for name, at in (("a", 2000), ("b", 3000), ("c", 1000)):
        write(tmp_path, name, HEADER, ENDED | {"time": at}, at=9000 - at)
    (tmp_path / "sessions/md5/old").mkdir(parents=True)
    (tmp_path / "sessions/md5/old/context.jsonl").touch()
    assert [each.id for each in list_sessions(tmp_path)] == ["b", "a", "c"]
    assert list_sessions(tmp_path / "absent") == []


def test_without_state_the_prompt_and_the_index_stand_in(tmp_path: Path) -> None:
    injected = PROMPT | {"origin": {"kind": "injection"}, "input": [{"text": "user"}]}
    write(tmp_path, "s", HEADER, LONG, injected, PROMPT, state=None)
    (tmp_path / "session_index.jsonl").write_text(
        '{"sessionId":"s","workDir":"/indexed"}\n', "utf-8", newline=""
    )
    (summary,) = list_sessions(tmp_path)
    assert (summary.title, summary.cwd, summary.health) == ("Fix the pages", "/indexed", Health.NO_STATE)


@pytest.mark.parametrize(
    ("lines", "health"),
    [
        (["\ufeff", HEADER, LONG, "\r\n"], Health.OK),
        ([LONG, json.dumps(PROMPT)], Health.OK),
        ([HEADER, LONG | {"systemPrompt": "x" * 2_000_000}], Health.OK),
        ([], Health.BROKEN_JOURNAL),
        ([{"type": "metadata"}], Health.BROKEN_JOURNAL),
        ([HEADER, PROMPT, '{"type":"tur'], Health.TORN),
        ([HEADER, "\0" * 2_000_000], Health.TORN),
    ],
)
def test_health(tmp_path: Path, lines: list[object], health: Health) -> None:
    write(tmp_path, "s", *lines)
    assert list_sessions(tmp_path, NOW * 2)[0].health is health


def test_a_session_without_a_journal(tmp_path: Path) -> None:
    journal = write(tmp_path, "s")
    journal.unlink()
    os.utime(journal.parents[2] / "state.json", (9, 9))
    assert [(each.health, each.updated_at) for each in list_sessions(tmp_path)] == [(Health.NO_JOURNAL, 9000)]


@pytest.mark.parametrize(
    ("lines", "running"),
    [
        ([HEADER, NEW_PROMPT, LONG], True),
        ([HEADER, NEW_PROMPT, ENDED, LONG], False),
        ([HEADER, NEW_PROMPT, {"type": "context.undo", "time": NOW}], False),
        ([HEADER, PROMPT, ENDED], True),
        ([OLD_HEADER, PROMPT, ENDED], True),
        ([OLD_HEADER, NEW_PROMPT, ENDED], False),
        ([OLD_HEADER, PROMPT | {"time": NOW - 700_000}], False),
    ],
)
def test_running_is_guessed_from_the_last_records(tmp_path: Path, lines: list[object], running: bool) -> None:
    write(tmp_path, "s", *lines)
    [summary] = list_sessions(tmp_path, NOW)
    assert (summary.running, summary.guessed) == (running, running)


def test_a_busy_subagent_keeps_a_quiet_session_running(tmp_path: Path) -> None:
    write(tmp_path, "s", HEADER, ENDED | {"time": NOW - 700_000})
    write(tmp_path, "s", HEADER, PROMPT, agent="agent-0")
    assert list_sessions(tmp_path, NOW)[0].running


def test_newest_in_goes_by_working_directory(tmp_path: Path) -> None:
    write(tmp_path, "older", at=1000, state={"cwd": str(tmp_path / "shop")})
    write(tmp_path, "newer", at=2000, state={"workDir": f"{tmp_path}/shop/"})
    write(tmp_path, "other", at=3000, state={"cwd": str(tmp_path / "shop/sub")})
    assert newest_in(tmp_path, tmp_path / "shop").id == "newer"
    with pytest.raises(SessionError, match="no session of"):
        newest_in(tmp_path, tmp_path)


def test_a_title_from_the_first_prompt_has_only_what_was_typed(tmp_path: Path) -> None:
    parts = [
        {"type": "text", "text": "The text of a skill"},
        {"type": "text", "text": "From a hook", "meta": {"source": "user prompt submit hook"}},
        {"type": "text", "text": "Fix the pages"},
    ]
    origin = {"kind": "user", "skillActivations": [{"skillName": "review"}]}
    write(tmp_path, "session_a", HEADER, PROMPT | {"input": parts, "origin": origin})
    assert [each.title for each in list_sessions(tmp_path)] == ["Fix the pages"]


@pytest.mark.parametrize("copied", [False, True])
def test_the_first_scan_knows_if_it_has_the_newest(tmp_path: Path, monkeypatch, copied: bool) -> None:
    monkeypatch.setattr(home_index, "FIRST_SCAN", 2)
    for age in range(6):
        last = f'{{"type":"turn.ended","time":{NOW - age}}}\n'
        write(tmp_path, f"s{age}", HEADER, last, at=NOW + age if copied else NOW - age)
    picked = home_index.HomeIndex(tmp_path, tmp_path, lambda: NOW)
    picked.scan()
    assert (picked.total, picked.has_the_top) == (6, not copied)
    if copied:
        picked.scan()
    dated = [(card.entry.id, card.entry.updated_at) for card in picked.cards.values()]
    assert dated == [(f"s{age}", NOW - age) for age in range(6 if copied else 2)]
    assert picked.has_the_top


def test_records_without_a_time_are_dated_by_the_state_or_the_header(tmp_path: Path) -> None:
    write(tmp_path, "a", HEADER, '{"type":"x","event":{"a":1,"time":99}}\n', state={"updatedAt": 7})
    write(tmp_path, "b", HEADER | {"created_at": 8})
    assert [(each.id, each.updated_at) for each in list_sessions(tmp_path)] == [("b", 8), ("a", 7)]


def test_a_broken_state_file_is_called_broken(tmp_path: Path) -> None:
    (write(tmp_path, "s", HEADER).parents[2] / "state.json").write_text("{")
    assert list_sessions(tmp_path)[0].health is Health.BROKEN_STATE


def deny(monkeypatch, function: str, name: str) -> None:
    """Permissions would not do, since tests may run as root."""
    real = getattr(os, function)

    def guarded(path, *arguments, **options):
        if name in Path(path).parts:
            raise PermissionError(13, "Permission denied")
        return real(path, *arguments, **options)

    monkeypatch.setattr(os, function, guarded)


def test_an_unreadable_folder_is_not_an_empty_one(tmp_path: Path, monkeypatch) -> None:
    write(tmp_path, "s", HEADER)
    with monkeypatch.context() as patch:
        deny(patch, "scandir", "wd_a")
        picked = home_index.HomeIndex(tmp_path, tmp_path, lambda: NOW)
        for attempt in (partial(list_sessions, tmp_path), partial(locate, "s", tmp_path), picked.scan):
            with pytest.raises(SessionError, match=r"cannot read .*wd_a: Permission denied"):
                attempt()
        (tmp_path / "sessions/wd_b/other").mkdir(parents=True)
        troubles: list[str] = []
        assert [each.id for each in list_sessions(tmp_path, NOW, troubles.append)] == ["other"]
        assert troubles == [f"cannot read {tmp_path / 'sessions/wd_a'}: Permission denied"]


def test_a_session_that_cannot_be_read_is_said_to_be_and_is_tried_again(tmp_path: Path, monkeypatch) -> None:
    write(tmp_path, "locked", HEADER, ENDED | {"time": 5})
    picked = home_index.HomeIndex(tmp_path, tmp_path, lambda: NOW)

    def summary() -> SessionSummary:
        picked.scan()
        picked.read_more(60)
        picked.poll([], ())
        return next(iter(picked.cards.values())).summary

    with monkeypatch.context() as patch:
        deny(patch, "open", "locked")
        assert summary().health is Health.UNREADABLE
    assert (summary().health, summary().updated_at) == (Health.OK, 5)
