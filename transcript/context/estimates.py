"""Token counts as Kimi Code estimates them. Its compactions use these, not measured sizes."""

import re
from bisect import bisect_right
from functools import lru_cache
from math import ceil
from string import ascii_letters

from transcript.values import Json, as_dict, as_dicts, as_int, as_text, dump_json
from transcript.wire.messages import MEDIA_KEYS, parts_of

_MEDIA_TOKENS = 2000
_G4_CALL_TOKENS = 30
_G4_ROLE_TOKENS = {"assistant": 17, "system": 12}
G4_MESSAGE_TOKENS = 11
_G4_UNMEASURED_MEDIA = {"image_url": 1024, "video_url": 2048, "audio_url": 512}
_G4_PATCH_PIXELS = 28
_LETTERS_AND_SPACE = f"{ascii_letters} \t\n".encode()
_ASCII = bytes(range(128))
_CJK = re.compile("[\u3040-\u30ff\u3400-\u4dbf\u4e00-\u9fff\uac00-\ud7af]+")
_FULL_WIDTH = re.compile("[\u3000-\u303f\uff00-\uffef]+")


def text_tokens(text: str, generation: int) -> int:
    narrow = text.encode("ascii", "ignore")
    wide = len(text) - len(narrow)
    if generation < 4:
        return ceil(len(narrow) / 4) + wide
    symbols = len(narrow.translate(None, _LETTERS_AND_SPACE))
    cjk = full_width = 0
    if wide:  # the patterns are slow, so they get only what is not ASCII
        rest = text.encode("utf-8", "surrogatepass").translate(None, _ASCII).decode("utf-8", "surrogatepass")
        cjk, full_width = (sum(map(len, each.findall(rest))) for each in (_CJK, _FULL_WIDTH))
    # Floats, added in this order: a rounding error decides some counts, and so what a compaction keeps.
    weighed = (len(narrow) - symbols) * 0.35 + symbols * 0.83 + cjk * 1.05 + full_width * 2.7
    return ceil(weighed + (wide - cjk - full_width))


def start_within(text: str, budget: int, generation: int) -> str:
    """The longest start of a text that fits the budget."""
    lengths = range(1, len(text) + 1)
    return text[: bisect_right(lengths, budget, key=lambda n: text_tokens(text[:n], generation))]


def end_within(text: str, budget: int, generation: int) -> str:
    return start_within(text[::-1], budget, generation)[::-1]


def tool_tokens(tool: Json, generation: int) -> int:
    schema = dump_json(tool["parameters"]).decode() if "parameters" in tool else ""
    texts = (as_text(tool.get("name")), as_text(tool.get("description")), schema)
    return tokens_of_texts(texts, generation)


@lru_cache(512)  # every subagent gets much the same tools and system prompt
def tokens_of_texts(texts: tuple[str, ...], generation: int) -> int:
    return sum(text_tokens(text, generation) for text in texts)


def message_tokens(message: Json, generation: int) -> int:
    role, calls, tools = as_text(message.get("role")), message.get("toolCalls"), message.get("tools")
    calls, tools = as_dicts(calls) if calls else (), as_dicts(tools) if tools else ()
    if generation < 4:
        total = text_tokens(role, generation)
    else:
        total = _G4_ROLE_TOKENS.get(role, G4_MESSAGE_TOKENS) + _G4_CALL_TOKENS * len(calls)
        total += 16 + 4 * len(tools) if tools else 0
    for part in parts_of(message.get("content")):
        if (kind := as_text(part.get("type"))) not in MEDIA_KEYS:
            total += text_tokens(as_text(part.get(kind)), generation)
        elif generation < 4:
            total += _MEDIA_TOKENS
        else:
            total += image_tokens(part) or _G4_UNMEASURED_MEDIA[kind]
    for call in calls:
        arguments = call.get("arguments")
        quoted = dump_json(arguments).decode() if generation < 4 else as_text(arguments)
        total += text_tokens(as_text(call.get("name")), generation) + text_tokens(quoted, generation)
    for tool in tools:
        total += tool_tokens(tool, generation)
    return total


def image_tokens(part: Json) -> int:
    """Generation 4's estimate for an image; 0 for any other part, or one that records no size."""
    sides = (as_int(as_dict(part.get("media")).get(side)) or 0 for side in ("width", "height"))
    across, down = (ceil(max(pixels, 0) / _G4_PATCH_PIXELS) for pixels in sides)
    return across * down + 2 if across and down and part["type"] == "image_url" else 0
