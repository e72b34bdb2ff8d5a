"""Blamed lines as JSON."""

from transcript.values import Json, iso_time
from vis.features.blame.model import BlamedLine


def blame_json(name: str, lines: list[BlamedLine], *, with_reasons: bool) -> Json:
    listed = [_line_json(line) | (_reasons_json(line) if with_reasons else {}) for line in lines]
    return {"path": name, "lines": listed}


def _line_json(line: BlamedLine) -> Json:
    author = line.author
    return {
        "number": line.number,
        "text": line.text,
        "session_id": author and author.session.id,
        "agent_id": author and author.origin.agent_id,
        "turn_id": author and f"t{author.origin.ordinal}",
        "call_id": author and author.use.call.id,
        "line": author and int(author.use.call.line),
        "time": author and iso_time(author.use.call.time),
        "undone": author and author.origin.undone,
    }


def _reasons_json(line: BlamedLine) -> Json:
    author = line.author
    return {
        "prompt": author and author.prompt,
        "reasoning": author and (author.last_reply(thinking=True)[0] or None),
        "command": author and author.command,
    }
