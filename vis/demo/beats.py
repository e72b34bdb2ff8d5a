"""The pieces from which the demo is scripted. A script writes records, and yields the pauses between them."""

import heapq
from collections.abc import Iterator
from typing import NamedTuple

from transcript.values import Json
from vis.demo.builder.journal import Journal
from vis.demo.builder.toolbox import numbered

Script = Iterator[int]
"""Each value is a pause in milliseconds."""

SECOND = 1000
MINUTE = 60 * SECOND
_FIRST_TOKEN_MS = 900
_MS_PER_CHARACTER = 4


class Use(NamedTuple):
    name: str
    args: Json
    output: str
    ms: int = 15
    error: bool = False


def read(path: str, text: str) -> Use:
    return Use("Read", {"path": path}, numbered(text), 6)


def grep(pattern: str, *hits: str) -> Use:
    return Use("Grep", {"pattern": pattern, "output_mode": "content", "-n": True}, "\n".join(hits), 40)


def edit(path: str, old: str, new: str) -> Use:
    return Use(
        "Edit", {"path": path, "old_string": old, "new_string": new}, f"Replaced 1 occurrence in {path}"
    )


def write(path: str, content: str) -> Use:
    return Use("Write", {"path": path, "content": content}, f"Wrote {len(content.encode())} bytes to {path}")


def bash(command: str, output: str, ms: int, exit_code: int = 0) -> Use:
    failure = f"\nCommand failed with exit code: {exit_code}." if exit_code else ""
    return Use("Bash", {"command": command}, output + failure, ms, bool(exit_code))


def ponder(
    agent: Journal, say: str = "", *, think: str = "", calls_size: int = 80, retries: int = 0
) -> Script:
    """Opens a step and waits for the model, for longer the more it writes."""
    agent.step()
    for attempt in range(retries):
        yield 4 * SECOND
        agent.retry(delay_ms=SECOND << attempt)
    size = len(say) + len(think) + calls_size
    yield _FIRST_TOKEN_MS + size * 37 % 700 + size * _MS_PER_CHARACTER
    agent.reply(say, think=think, calls_size=calls_size)


def work(agent: Journal, *uses: Use, say: str = "", think: str = "", retries: int = 0) -> Script:
    """A step whose calls run side by side."""
    size = sum(len(str(use.args)) for use in uses)
    yield from ponder(agent, say, think=think, calls_size=size, retries=retries)
    calls = [(use, agent.call(use.name, use.args)) for use in uses]
    waited = 0
    for use, call in sorted(calls, key=lambda pair: pair[0].ms):
        yield use.ms - waited
        waited = use.ms
        agent.result(call, use.output, use.error)
    agent.end_step()


def work_once_approved(agent: Journal, use: Use, after_ms: int, say: str = "") -> Script:
    yield from ponder(agent, say)
    approval = agent.ask_approval(use.name, use.args)
    yield after_ms
    call = agent.resolve(approval)
    yield use.ms
    agent.result(call, use.output, use.error)
    agent.end_step()


def conclude(agent: Journal, say: str, *, think: str = "") -> Script:
    yield from ponder(agent, say, think=think, calls_size=0)
    agent.end_turn()


def together(*scripts: Script) -> Script:
    """Runs scripts side by side on one timeline."""
    due = [(0, index) for index in range(len(scripts))]
    now = 0
    while due:
        at, index = heapq.heappop(due)
        if at > now:
            yield at - now
            now = at
        if (pause := next(scripts[index], None)) is not None:
            heapq.heappush(due, (now + pause, index))
