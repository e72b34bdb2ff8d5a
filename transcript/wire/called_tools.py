"""Tells, without decoding, whether lines may hold a call to a tool. It never misses one."""

import re

from transcript.wire import byte_search

_CALL_CLUES = (b'"tool.call"', b'"toolCall', b'"toolName"')
"""A line with none of these only lists the tool, as most journals do for every tool."""
_UNESCAPED_NAME = re.compile(r"[\w.-]+", re.ASCII)


def may_call(block: bytes, tool: str) -> bool:
    """The case of the name does not matter."""
    if tool == "unknown" or not _UNESCAPED_NAME.fullmatch(tool):  # a call without a name is "unknown"
        return True
    lines = byte_search.lines_with(block, f'"{tool}"'.encode(), ignore_case=True)
    return any(byte_search.find(block, clue, *line) >= 0 for line in lines for clue in _CALL_CLUES)
