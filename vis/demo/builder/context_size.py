"""A running estimate of what the model sees, from which plausible token counts follow."""

from dataclasses import dataclass

from transcript.usage import Usage
from transcript.values import Json

PREAMBLE_TOKENS = 12_000
_CACHE_BLOCK = 256


def tokens_in(characters: int) -> int:
    return characters // 4 + 8


def usage(other: int = 0, output: int = 0, cache_read: int = 0, cache_creation: int = 0) -> Json:
    return Usage(other, output, cache_read, cache_creation).to_json()


@dataclass(slots=True)
class ContextSize:
    tokens: int = PREAMBLE_TOKENS
    cached: int = 0
    messages: int = 0
    typed_messages: int = 0
    unowned_reminders: int = 0

    def add_message(self, characters: int) -> None:
        self.messages += 1
        self.tokens += tokens_in(characters)

    def next_usage(self, output: int) -> Json:
        hit = min(self.cached, self.tokens) // _CACHE_BLOCK * _CACHE_BLOCK
        return usage(self.tokens - hit, output, hit)

    def add_reply(self, spent: Json) -> None:
        self.messages += 1
        self.tokens = sum(count for count in spent.values() if isinstance(count, int))
        self.cached = self.tokens - spent.get("output", 0)
