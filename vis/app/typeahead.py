"""Keys that are typed ahead of the app. Each waits until those before it have taken effect.

Textual hands a key to whatever has the focus when it arrives, and what the key does then travels from queue
to queue, where the next one can overtake it. So keys are held here until every queue is empty. That covers
any screen, dialog or widget. A screen that works in the background says so by being a `WorkingScreen`.
"""

import asyncio
import time
from collections import deque
from collections.abc import Awaitable, Callable
from typing import Any, Protocol, runtime_checkable

from textual import events
from textual.app import App
from textual.widget import Widget

from vis.app.textual_internals import needs_layout
from vis.widgets.row_list import RowList

ORDERED = (events.Key, events.Paste, events.MouseDown, events.MouseUp)
PAUSE_SECONDS = 0.5
"""After a pause this long, a key acts on what is on screen and does not wait for background work."""
_LEAVING = ("quit", "back", "close", "suspend", "ctrl+c")
_MOVES = ("up", "down")
_POLL_SECONDS = 0.005


@runtime_checkable
class WorkingScreen(Protocol):
    def is_ready_for(self, key: str, *, in_burst: bool) -> bool:
        """Whether the key with this id can act: not while running work would change what it does."""


class Typeahead:
    def __init__(
        self,
        app: App[Any],
        deliver: Callable[[events.Event], Awaitable[None]],
        key_id: Callable[[events.Key], str],
    ) -> None:
        self._app = app
        self._deliver = deliver
        self._key_id = key_id
        self._held: deque[events.Event] = deque()
        self._waiter: asyncio.Task[None] | None = None
        self._last_key_at = time.monotonic()
        self._in_burst = False
        self._is_leaving = False
        self._dropped_until = 0.0

    @property
    def is_empty(self) -> bool:
        return not self._held

    async def take(self, event: events.Event) -> None:
        if isinstance(event, events.Key) and event.key == "ctrl+q":
            self._held.clear()  # it waits for no key, and none of them may open the pager first
            self._app.exit()
            return
        if event.time < self._dropped_until:
            return
        if isinstance(event, events.Key):
            self._in_burst = event.time - self._last_key_at < PAUSE_SECONDS
            self._is_leaving = not self._in_burst and (
                event.key == "ctrl+c" or self._key_id(event) in _LEAVING
            )
            self._last_key_at = event.time
        self._held.append(event)
        if self._waiter is None:
            await self._feed()

    def drop(self) -> None:
        """Forget what was typed until now, as it was meant for another program."""
        self._held.clear()
        self._dropped_until = events.Event().time

    async def _feed(self) -> None:
        """Deliver the held keys. This runs in the app's queue, so never inside one of its handlers."""
        self._waiter = None
        may_go = bool(self._held) and self._is_idle()
        while may_go and self._is_ready():
            event = self._held.popleft()
            await self._deliver(event)
            # A list moves its cursor by a plain call, so a run of moves needs no frames in between.
            may_go = bool(self._held) and self._moves_cursor(event) and self._moves_cursor(self._held[0])
        if self._held:
            self._waiter = asyncio.create_task(self._wait())

    async def _wait(self) -> None:
        while self._held and self._app.is_running and self._app.screen_stack:
            if not self._is_idle():
                await asyncio.sleep(0 if self._has_messages() else _POLL_SECONDS)
            elif not self._is_ready():
                await asyncio.sleep(_POLL_SECONDS)
            else:
                break
        self._app.call_later(self._feed)

    def _moves_cursor(self, event: events.Event) -> bool:
        return (
            isinstance(event, events.Key)
            and self._key_id(event) in _MOVES
            and isinstance(self._app.focused, RowList)
        )

    def _has_messages(self) -> bool:
        app = self._app
        nodes = (node for screen in app.screen_stack for node in screen.walk_children(with_self=True))
        return bool(app.message_queue_size) or any(node.message_queue_size for node in nodes)

    def _is_idle(self) -> bool:
        screen = self._app.screen
        is_mounted = all(node.is_mounted for node in screen.walk_children(Widget, with_self=True))
        return is_mounted and not needs_layout(screen) and not self._has_messages()

    def _is_ready(self) -> bool:
        event, screen = self._held[0], self._app.screen
        if self._is_leaving or not isinstance(event, events.Key):
            return True
        if screen.focused and screen.focused.check_consume_key(event.key, event.character):  # typed text
            return True
        if isinstance(screen, WorkingScreen):
            return screen.is_ready_for(self._key_id(event), in_burst=self._in_burst)
        return all(worker.is_finished for worker in self._app.workers)  # the palette's search
