"""Reading which subagents and tasks a call started from the text of its result.

Releases before 2.1 record that nowhere else.
"""

import re
from typing import NamedTuple

_FIELD = re.compile(r"^(\w+): (.*)$", re.M)
_MEMBER = re.compile(r"<subagent ([^<>\n]*)>")
_ATTRIBUTE = re.compile(r'(\w+)="([^"]*)"')
_SUMMARY = "[summary]"
_HEAD_LENGTH = 4096


class Member(NamedTuple):
    agent_id: str
    item: str
    outcome: str
    answer: str


def result_fields(output: str) -> dict[str, str]:
    """Parse the `key: value` lines at the top of a result. If a key repeats, the first value counts."""
    return dict(reversed(_FIELD.findall(output[:_HEAD_LENGTH].partition(_SUMMARY)[0])))


def swarm_members(output: str) -> list[Member]:
    pieces = _MEMBER.split(output)
    members = []
    for tag, body in zip(pieces[1::2], pieces[2::2], strict=True):
        get = dict(_ATTRIBUTE.findall(tag)).get
        if agent_id := get("agent_id"):
            answer = body.rpartition("</subagent>")[0].strip()
            members.append(Member(agent_id, get("item", ""), get("outcome", ""), answer))
    return members


def answer_of(output: str, agent_id: str) -> str:
    """What one subagent answered, in the result of an `Agent` or `AgentSwarm` call."""
    if output.lstrip().startswith("<agent_swarm_result"):
        return next((each.answer for each in swarm_members(output) if each.agent_id == agent_id), "")
    return output.partition(_SUMMARY)[2].strip()
