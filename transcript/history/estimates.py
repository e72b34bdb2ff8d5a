"""Token counts as Kimi Code estimates them. Its compactions go by these, not by measured sizes."""

import re
from math import ceil
from string import ascii_letters

from transcript.history.messages import MEDIA_KEYS, parts_of
from transcript.values import Json, as_dicts, as_text, dump_json

_MEDIA_TOKENS = 2000
_G4_CALL_TOKENS, _G4_REPLY_TOKENS, _G4_MESSAGE_TOKENS = 30, 17, 11
_LETTERS_AND_SPACE = f"{ascii_letters} \t\n".encode()
_CJK = re.compile("[\u3040-\u30ff\u3400-\u4dbf\u4e00-\u9fff\uac00-\ud7af\uf900-\ufaff]+")
_FULL_WIDTH = re.compile("[\u3000-\u303f\uff00-\uffef]+")


def text_tokens(text: str, generation: int) -> int:
    narrow = text.encode("ascii", "ignore")
    others = len(text) - len(narrow)
    if generation < 4:
        return ceil(len(narrow) / 4) + others
    symbols = len(narrow.translate(None, _LETTERS_AND_SPACE))
    hundredths = 35 * (len(narrow) - symbols) + 83 * symbols + 100 * others
    if others:
        hundredths += 5 * sum(map(len, _CJK.findall(text))) + 170 * sum(map(len, _FULL_WIDTH.findall(text)))
    return ceil(hundredths / 100)


def tool_tokens(tool: Json, generation: int) -> int:
    schema = dump_json(tool["parameters"]).decode() if "parameters" in tool else ""
    texts = (as_text(tool.get("name")), as_text(tool.get("description")), schema)
    return sum(text_tokens(text, generation) for text in texts)


def message_tokens(message: Json, generation: int) -> int:
    role, calls = as_text(message.get("role")), as_dicts(message.get("toolCalls"))
    if generation < 4:
        total = text_tokens(role, generation)
    else:
        total = _G4_REPLY_TOKENS if role == "assistant" else _G4_MESSAGE_TOKENS
        total += _G4_CALL_TOKENS * len(calls)
    for part in parts_of(message.get("content")):
        kind = as_text(part.get("type"))
        total += _MEDIA_TOKENS if kind in MEDIA_KEYS else text_tokens(as_text(part.get(kind)), generation)
    for call in calls:
        arguments = call.get("arguments")
        quoted = dump_json(arguments).decode() if generation < 4 else as_text(arguments)
        total += text_tokens(as_text(call.get("name")), generation) + text_tokens(quoted, generation)
    return total + sum(tool_tokens(tool, generation) for tool in as_dicts(message.get("tools")))
