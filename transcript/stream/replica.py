"""A client's copy of a session, kept up to date from stream events."""

from collections.abc import Callable

from transcript.stream import ops
from transcript.stream.publisher import Event
from transcript.stream.store import SessionStore


class Replica(SessionStore):
    def __init__(self, refresh: Callable[[str], None] = lambda agent_id: None) -> None:
        """`refresh` is called to ask for a new reset when an `append` does not fit the text held here."""
        super().__init__()
        self.cursors: dict[str, int] = {}
        """The last `seq` of each agent: pass it as `since` to subscribe again."""
        self._refresh = refresh

    def receive(self, event: Event) -> None:
        if not isinstance(event, dict) or event.get("type") not in ("transcript.reset", "transcript.ops"):
            raise ValueError("event must be a dict whose type is transcript.reset or transcript.ops")
        agent_id = event["agent_id"]
        is_reset = event["type"] == "transcript.reset"
        batch = [ops.reset(agent_id, event["snapshot"])] if is_reset else event["ops"]
        self.cursors[agent_id] = event["seq"]
        if self.transcript(agent_id).apply(batch).gap:
            self._refresh(agent_id)
