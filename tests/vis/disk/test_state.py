import json
from pathlib import Path

import pytest

from vis.disk.locate import session_at
from vis.disk.state import AgentInfo, SessionState, read_state


def state_of(root: Path, stored: object, name: str = "state.json") -> SessionState:
    (root / name).parent.mkdir(parents=True, exist_ok=True)
    (root / name).write_text(stored if isinstance(stored, str) else json.dumps(stored))
    return read_state(session_at(root))


def test_the_old_engine(tmp_path: Path) -> None:
    (tmp_path / "session_index.jsonl").write_text(
        '{"sessionId":"s","workDir":"/indexed"}\n', "utf-8", newline=""
    )
    stored = {
        "createdAt": "2026-01-01T00:00:00.829Z",
        "updatedAt": 1767225601000,
        "lastPrompt": "go",
        "forkedFrom": "session_0",
        "custom": {"imported_from_kimi_cli": True},
    }
    state = state_of(tmp_path / "sessions/b/s", stored, "session-meta/state.json")
    assert state[:8] == (None, "/indexed", 1767225600829, 1767225601000, "go", "session_0", "kimi-cli", True)


@pytest.mark.parametrize(
    ("stored", "title"),
    [
        ({"title": "New Session"}, None),
        ({"title": "a", "customTitle": "b"}, "b"),
        ({"title": "a", "customTitle": "b", "isCustomTitle": False}, "a"),
        ({"title": "a", "customTitle": "b", "titleKind": "generated"}, "a"),
    ],
)
def test_title(tmp_path: Path, stored: object, title: str | None) -> None:
    assert state_of(tmp_path, stored).title == title


@pytest.mark.parametrize(
    ("stored", "readable"),
    [
        ('{"title": "ha', False),
        ([], False),
        ({"title": 1, "cwd": [], "createdAt": "soon", "updatedAt": 1e99, "agents": 3, "custom": "x"}, True),
    ],
)
def test_a_broken_state_leaves_the_agents_on_disk(tmp_path: Path, stored: object, readable: bool) -> None:
    for name in ("agent-10", "agent-2", "not valid"):
        (tmp_path / "agents" / name).mkdir(parents=True)
    (tmp_path / "agents/.DS_Store").touch()
    state = state_of(tmp_path, stored)
    assert state[:8] == (*[None] * 7, readable)
    assert list(state.agents) == ["main", "agent-2", "agent-10"]


def test_labels_name_the_real_parent(tmp_path: Path) -> None:
    labels = {"parentAgentId": "a", "profileName": "coder", "swarmItem": "x.py", "btw": "true"}
    entries = {"a": None, "b": {"parentAgentId": "main", "forkedFrom": "a", "labels": labels}, "..": {}}
    assert list(state_of(tmp_path, {"agents": entries}).agents.values()) == [
        AgentInfo("main", "main", None),
        AgentInfo("a", "sub", "main"),
        AgentInfo("b", "sub", "a", "coder", "x.py", "a", side_question=True),
    ]


def test_cycles_and_unknown_parents_fall_back_to_main(tmp_path: Path) -> None:
    parents = {"a": "b", "b": "c", "c": "b", "d": "e", "e": "gone", "f": "f", "main": "a"}
    state = state_of(tmp_path, {"agents": {name: {"parentAgentId": each} for name, each in parents.items()}})
    assert [agent.parent for agent in state.agents.values()] == [
        None,
        "b",
        "main",
        "main",
        "e",
        "main",
        "main",
    ]
