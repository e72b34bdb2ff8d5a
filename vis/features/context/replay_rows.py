"""A replay as rows."""

from collections.abc import Iterator

from transcript.context.conversation import StoredMessage
from transcript.context.replay import Replay, ReplayEvent
from transcript.values import Json, as_dict, as_text, dump_json
from transcript.wire.messages import LABEL_LENGTH
from vis.features.context.message_rows import message_row
from vis.render import figures
from vis.render.row import BRANCH, Row, muted
from vis.session.scene import Scene


def replay_rows(scene: Scene, history: Replay) -> Iterator[Row]:
    for entry in history.entries:
        row = message_row(scene, entry) if isinstance(entry, StoredMessage) else _event_row(entry)
        yield row._replace(left=[muted(f"{figures.clock(entry.time):<8} "), *row.left])
    if not history.entries:
        yield Row([muted("nothing to replay")])
    for key, value in history.tool_store.items():
        yield Row([(f"tool store {key} ", BRANCH), dump_json(value).decode()])


def _event_row(event: ReplayEvent) -> Row:
    name = event.type.partition("_")[0]
    return Row([(f"{name:<8} ", BRANCH), _words(name, event.fields)[:LABEL_LENGTH]])


def _words(name: str, fields: Json) -> str:
    match name:
        case "plan":
            return "on" if fields["enabled"] else "off"
        case "permission":
            return as_text(fields["mode"])
        case "config":
            changes = fields["config"].items()
            return " ".join(key if key == "systemPrompt" else f"{key}={value}" for key, value in changes)
        case "goal":
            return f"{fields['snapshot']['status']}: {as_text(fields['snapshot'].get('objective'))}"
        case "approval":
            record = fields["record"]
            return (
                f"{as_text(as_dict(record.get('result')).get('decision'))}: {as_text(record.get('action'))}"
            )
    result = fields.get("result", "no result")
    return as_text(result) or as_text(result["summary"])
