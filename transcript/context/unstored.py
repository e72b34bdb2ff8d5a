"""What Kimi Code writes into a compacted context without storing it. Only the sizes are known here."""

from transcript.context.conversation import StoredMessage, text_message
from transcript.context.estimates import message_tokens

NOT_STORED = "not stored"
CONTINUATION = "compaction_continuation"
PROMPTS_LEFT_OUT = "compaction_elision"
REST_LEFT_OUT = "compaction_suffix_elision"

_MEANINGS = {
    CONTINUATION: "that the compaction is over and the work is to go on",
    PROMPTS_LEFT_OUT: "that prompts have been left out here",
    REST_LEFT_OUT: "that messages which the summary does not cover have been left out here",
}


def _sized(letters: int, symbols: int) -> str:
    """Return filler text with the same token estimate as a text with these counts of letters and symbols."""
    return "x" * letters + "." * symbols


MEDIA_NOTE_SIZE = _sized(53, 3)
_CONTINUATION_SIZE = _sized(114, 8) + "—"


def rest_note_size(omitted_tokens: int, *, any_kept: bool = True) -> str:
    return f"{_sized(282, 13) if any_kept else _sized(298, 14)}{omitted_tokens}"


def trim_note_size(omitted_tokens: int, omitted_text: str) -> str:
    return f"{_sized(238, 16)}{omitted_tokens}{len(omitted_text.encode('utf-16-le', 'surrogatepass')) // 2}"


def note(meaning: str) -> str:
    text = f"[Kimi Code tells the model {meaning}. The journal does not store its words.]"
    return f"<system-reminder>\n{text}\n</system-reminder>"


def reminder(variant: str, line: int, generation: int, size: str = "") -> StoredMessage:
    size = _CONTINUATION_SIZE if variant == CONTINUATION else size
    message = text_message("user", note(_MEANINGS[variant]), origin={"kind": "injection", "variant": variant})
    tokens = message_tokens(text_message("user", size), generation) if size else None
    return StoredMessage(line, 0, message, generation, remark=NOT_STORED, known_tokens=tokens)
