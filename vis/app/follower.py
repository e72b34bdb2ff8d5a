"""The thread that loads and follows the session for the app."""

import gc
import threading
import time
from collections.abc import Callable

from transcript.stream.grades import EVERY_AGENT
from transcript.stream.publisher import Event, Subscription
from vis.session.session import Session
from vis.session.watcher import follow

_PROGRESS_SECONDS = 0.2
_PAUSE_AFTER_ERROR = 2


class Follower:
    """Subscribes to the stream and wakes the UI. The UI then pulls, so no backlog can form."""

    def __init__(
        self, session: Session, wake: Callable[[], object], on_error: Callable[[Exception], object]
    ) -> None:
        self._session = session
        self._wake = wake
        self._on_error = on_error
        self._stop = threading.Event()
        self._thread = threading.Thread(target=self._run, daemon=True)
        self._subscription = Subscription(session.stream, self._receive, tail_turns=0)
        self._woken = False
        self._changed: set[str] = set()

    def start(self) -> None:
        self._thread.start()

    def stop(self) -> None:
        """Waits briefly: a watcher that is still inside its native code at exit would abort the process."""
        self._stop.set()
        if self._thread.is_alive():
            self._thread.join(timeout=1)

    def watch(self, agent_id: str) -> None:
        """The agent on screen is followed in every detail, the others turn by turn."""
        with self._session.lock:
            since = {name: each.seq for name, each in self._session.stream.sequencers.items()}
            self._subscription.set_grades({EVERY_AGENT: "turn", agent_id: "delta"}, since=since)

    def take_changes(self) -> set[str]:
        """The agents that have had ops since the last call."""
        with self._session.lock:
            self._woken = False
            changed, self._changed = self._changed, set()
        return changed

    def _receive(self, event: Event) -> None:
        self._changed.add(event["agent_id"])

    def _run(self) -> None:
        while not self._stop.is_set():
            try:
                self._follow()
            except Exception as error:
                self._on_error(error)
                self._stop.wait(_PAUSE_AFTER_ERROR)

    def _follow(self) -> None:
        session, loaded, shown_at = self._session, 0, 0.0
        for _ in follow(session, self._stop):
            is_loading = session.loaded_count < len(session.agents)
            if is_loading or loaded != session.loaded_count:
                loaded = session.loaded_count
                gc.freeze()  # trees hold no garbage; searching them would stall keys
            if not self._woken and not (is_loading and time.monotonic() < shown_at + _PROGRESS_SECONDS):
                self._woken, shown_at = True, time.monotonic()
                self._wake()
