"""What `state.json`, an export's manifest and the directories say about a session and its agents."""

import re
from datetime import UTC, datetime
from stat import S_ISDIR
from typing import NamedTuple

from transcript.values import Json, as_dict, as_text, as_time
from vis.disk.files import SessionFiles
from vis.disk.home import home_of, indexed_work_directories
from vis.disk.locate import MAIN, SessionSource, is_agent_id

STATE_FILES = ("state.json", "session-meta/state.json")
"""The first readable one is used."""

_PLACEHOLDER_TITLE = "New Session"


class AgentInfo(NamedTuple):
    agent_id: str
    type: str
    """`main`, `sub` or `independent`."""
    parent: str | None
    """None for main only. Every chain of parents ends at main."""
    profile: str | None = None
    swarm_item: str | None = None
    forked_from: str | None = None
    side_question: bool = False


class SessionState(NamedTuple):
    title: str | None
    cwd: str | None
    created_at: int | None
    updated_at: int | None
    last_prompt: str | None
    forked_from: str | None
    imported_from: str | None
    """`kimi-cli`, `claude-code` or `codex`."""
    readable: bool
    archived: bool
    raw: Json
    agents: dict[str, AgentInfo]


def read_state(source: SessionSource) -> SessionState:
    files = source.files
    stored = read_stored_state(files)
    state = describe(stored, files.read_json("manifest.json") or {})
    return state._replace(
        cwd=state.cwd or _indexed_cwd(source),
        agents=_agents(as_dict(state.raw.get("agents")), _agent_directories(files)),
    )


def read_stored_state(files: SessionFiles) -> Json | None:
    return next((stored for stored in map(files.read_json, STATE_FILES) if stored is not None), None)


def describe(stored: Json | None, manifest: Json) -> SessionState:
    """Build the session's state, without its agents."""
    raw = stored or {}
    custom = as_dict(raw.get("custom"))
    from_kimi_cli = "kimi-cli" if custom.get("imported_from_kimi_cli") is True else None
    return SessionState(
        title=_title(raw, manifest),
        cwd=_first_text(raw.get("cwd"), raw.get("workDir"), custom.get("cwd"), manifest.get("workspaceDir")),
        created_at=epoch_ms(raw.get("createdAt")),
        updated_at=epoch_ms(raw.get("updatedAt")),
        last_prompt=_first_text(raw.get("lastPrompt")),
        forked_from=_first_text(raw.get("forkedFrom")),
        imported_from=_first_text(custom.get("imported_from"), from_kimi_cli),
        archived=raw.get("archived") is True,
        readable=stored is not None,
        raw=raw,
        agents={},
    )


def _indexed_cwd(source: SessionSource) -> str | None:
    home = None if source.loose else home_of(source.files.directory)
    return indexed_work_directories(home).get(source.session_id) if home else None


def epoch_ms(value: object) -> int | None:
    """A time stored as a number or as an ISO string."""
    if type(value) is str:
        try:
            moment = datetime.fromisoformat(value)
        except ValueError:
            return None
        value = (moment if moment.tzinfo else moment.replace(tzinfo=UTC)).timestamp() * 1000
    return as_time(value) or None


def _first_text(*values: object) -> str | None:
    for value in values:
        if type(value) is str and value.strip():
            return value
    return None


def _title(raw: Json, manifest: Json) -> str | None:
    superseded = "isCustomTitle" in raw or "titleKind" in raw
    titles = (None if superseded else raw.get("customTitle"), raw.get("title"), manifest.get("title"))
    return _first_text(*[title for title in titles if title != _PLACEHOLDER_TITLE])


def _agent_directories(files: SessionFiles) -> list[str]:
    return [
        name
        for name in files.names("agents")
        if (status := files.stat(f"agents/{name}")) and S_ISDIR(status.st_mode)
    ]


def _agents(entries: Json, directories: list[str]) -> dict[str, AgentInfo]:
    others = sorted(filter(is_agent_id, {*entries, *directories} - {MAIN}), key=_numeric_order)
    agents = {MAIN: AgentInfo(MAIN, "main", None)}
    agents |= {agent_id: _agent(agent_id, as_dict(entries.get(agent_id))) for agent_id in others}
    for agent_id in _without_way_to_main(agents):
        agents[agent_id] = agents[agent_id]._replace(parent=MAIN)
    return agents


def _agent(agent_id: str, entry: Json) -> AgentInfo:
    labels = as_dict(entry.get("labels"))
    return AgentInfo(
        agent_id=agent_id,
        type="independent" if entry.get("type") == "independent" else "sub",
        # The new engine writes "main" into the plain field, however deep the agent.
        parent=_first_text(labels.get("parentAgentId"), entry.get("parentAgentId")) or MAIN,
        profile=_first_text(labels.get("profileName")),
        swarm_item=_first_text(labels.get("swarmItem"), entry.get("swarmItem")),
        forked_from=_first_text(entry.get("forkedFrom")),
        side_question=as_text(labels.get("btw")) == "true",
    )


def _without_way_to_main(agents: dict[str, AgentInfo]) -> list[str]:
    """The agents whose parent is unknown, and those on a cycle; their descendants keep their parents."""
    settled = {MAIN}
    lost: list[str] = []
    for current in agents:
        trail: dict[str, int] = {}
        while current not in settled and current not in trail and current in agents:
            trail[current] = len(trail)
            current = agents[current].parent or MAIN
        if current not in settled:
            lost += list(trail)[trail.get(current, -1) :]
        settled.update(trail)
    return lost


def _numeric_order(agent_id: str) -> tuple[list[str | int], str]:
    pieces = re.split(r"([0-9]+)", agent_id)
    return [int(piece) if index % 2 else piece for index, piece in enumerate(pieces)], agent_id
