"""What a record says, in one line."""

from collections.abc import Callable

from transcript.history.folds.calls import subject_of
from transcript.usage import read_usage
from transcript.values import Json, as_dict, as_dicts, as_int, as_list, as_text, dump_json
from transcript.wire.catalogue import LOOP_EVENT, MESSAGE, is_known, record_type
from transcript.wire.failures import read_failure
from transcript.wire.messages import input_label, media_of, origin_of, questions_text, text_of
from vis.render import figures

LOOP_EVENTS = ("step.begin", "content.part", "tool.call", "tool.result", "step.end")
_LENGTH = 300
_HIDDEN_FIELDS = ("type", "time", "agentId", "kind")


def type_of(record: Json) -> str:
    """The type to show for a record. For a loop event, that is the type of its event."""
    name = as_text(as_dict(record.get("event")).get("type")) if record["type"] == LOOP_EVENT else ""
    return name if name in LOOP_EVENTS else f"{LOOP_EVENT}/{name}" if name else as_text(record["type"])


def is_known_type(name: str) -> bool:
    return name in LOOP_EVENTS or is_known(name)


def headline(record: Json) -> str:
    """A record in one line. A type without a template shows its fields."""
    name = type_of(record)
    fields = as_dict(record.get("event")) if name.startswith(LOOP_EVENT) or name in LOOP_EVENTS else record
    if word := _WORDINGS.get(name):
        return word(fields)[:_LENGTH]
    phrases = record_type(name).headline
    return _fill(phrases, fields)[:_LENGTH] if phrases else _fields(fields)


def _brief(value: object) -> str:
    if type(value) is dict:
        return as_text(value.get("message")) or _fields(value)
    if type(value) is list:
        names = (as_dict(each).get("name", each) for each in value[:20])
        return text_of(value)[:_LENGTH] or ", ".join(map(_brief, names))
    return value[:_LENGTH] if type(value) is str else "" if value is None else dump_json(value).decode()


def _fields(record: Json) -> str:
    shown = [(name, value) for name, value in record.items() if name not in _HIDDEN_FIELDS][:12]
    texts = (
        value if type(value) is str else dump_json(value)[:80].decode(errors="ignore") for _, value in shown
    )
    return "  ".join(f"{name[:40]}={text[:80]}" for (name, _), text in zip(shown, texts, strict=True))


def _fill(wording: str, record: Json) -> str:
    """Fill in a template. `|` separates its phrases; a phrase whose `{field.path}` is absent is dropped."""
    phrases = []
    for phrase in wording.split("|"):
        before, _, rest = phrase.partition("{")
        path, _, after = rest.partition("}")
        value: object = record
        for name in path.removeprefix("#").split("."):
            value = as_dict(value).get(name)
        size = len(value) if isinstance(value, list | dict | str) else None
        text = ("" if size is None else f"{size:,}") if path.startswith("#") else _brief(value)
        if text or not path:
            phrases.append(f"{before}{text}{after}" if path else before)
    return " ".join(phrases)


def _content(content: object) -> str:
    media = "".join(f"[{kind}] " for kind, _ in media_of(content))
    return media + text_of(content)[: 2 * _LENGTH].strip()


def _message(record: Json) -> str:
    message = as_dict(record.get("message"))
    message = as_dict(message.get("message")) or message
    origin = origin_of(message)
    source = "" if origin["kind"] == "user" else f" ({as_text(origin.get('variant')) or origin['kind']})"
    calls = ", ".join(as_text(call.get("name")) for call in as_dicts(message.get("toolCalls")))
    content = message.get("content")
    said = input_label(content, origin) if source else _content(content)
    return f"{as_text(message.get('role'))}{source}: {calls and f'→ {calls}  '}{said}"


def _input(record: Json) -> str:
    origin = origin_of(record)
    source = "" if origin["kind"] == "user" else f"({origin['kind']}) "
    return f"{_fill('t{turnId}', record)} {source}{input_label(record.get('input'), origin)}".lstrip()


def _part(event: Json) -> str:
    part = as_dict(event.get("part"))
    glyph, text = ("∴", part.get("think")) if part.get("type") == "think" else ("¶", _content([part]))
    return f"{glyph} {as_text(text)[: 2 * _LENGTH].strip()}"


def _call(event: Json) -> str:
    arguments = event.get("args")
    return f"{as_text(event.get('name'))} {subject_of(as_dict(arguments)) or _brief(arguments)}"


def _result(event: Json) -> str:
    result = as_dict(event.get("result"))
    if result.get("isError") is not True:
        return f"← {_content(result.get('output'))}"
    summary, exit_code = read_failure(text_of(result.get("output")))
    return f"✗ {summary}" if exit_code is None else f"✗ exit {exit_code} {summary}"


def _usage(record: Json) -> str:
    usage = read_usage(record.get("usage"))
    output = f"{figures.tokens_or_estimate(usage.output, usage.estimated_output)} out"
    counts = (f"{figures.tokens(usage.input)} in", figures.cached(usage), output)
    return f"{', '.join(filter(None, counts))}  {as_text(record.get('model'))}"


def _step(event: Json) -> str:
    first_token = as_int(event.get("llmFirstTokenLatencyMs"))
    waited = "" if first_token is None else f", first token after {figures.duration(first_token)}"
    return f"t{_brief(event.get('turnId'))}.{_fill('{step}|{finishReason}', event)}{waited}"


def _asked(record: Json) -> str:
    request = as_dict(record.get("request"))
    questions = questions_text(request)
    subject = questions or subject_of(as_dict(request.get("display"))) or as_text(request.get("action"))
    return f"{_fill('{kind}:|{request.toolName}', record)} {subject}"


def _stored(record: Json) -> str:
    if record.get("key") != "todo":
        return _fill("{key}:|{value}", record)
    states = [as_dict(each).get("status") for each in as_list(record.get("value"))]
    return f"todo: {states.count('done')} of {len(states)} done"


# The types whose headline needs code, and not only a template from the catalogue.
_WORDINGS: dict[str, Callable[[Json], str]] = {
    MESSAGE: _message,
    "agent.message.appended": _message,
    "content.part": _part,
    "interaction.request": _asked,
    "plugin.session_start": lambda record: _brief(record.get("content")) or "nothing from plugins",
    "step.begin": _step,
    "step.end": _step,
    "tool.call": _call,
    "tool.result": _result,
    "tools.update_store": _stored,
    "turn.prompt": _input,
    "turn.steer": _input,
    "usage.record": _usage,
}
