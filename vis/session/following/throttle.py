"""Limits how often a session is refreshed while it is written to without a pause."""

import time
from collections.abc import Callable

SHARE = 0.09
"""The share of one core that the whole process may use."""
_BURST_SECONDS = 0.05
_STREAM_GAP = 0.15
"""Updates that are further apart than this do not count as a stream."""
_LONGEST_REST = 0.4


class RefreshThrottle:
    """A budget of processor time. A single record shows at once, and a stream shows in larger steps."""

    def __init__(
        self, clock: Callable[[], float] = time.monotonic, cpu: Callable[[], float] = time.process_time
    ) -> None:
        self._balance: Callable[[], float] = lambda: clock() * SHARE - cpu()
        self._last = self._balance()
        self._credit = _BURST_SECONDS
        self._clock, self._rested_at = clock, clock()

    def rest(self) -> float:
        """Return the seconds to wait before the next update. Call it after each update."""
        before, self._last = self._last, self._balance()
        credit = self._credit + self._last - before
        self._credit = min(max(credit, -_LONGEST_REST * SHARE), _BURST_SECONDS)
        now = self._clock()
        rest = max(-self._credit / SHARE, 0) if now - self._rested_at < _STREAM_GAP else 0
        self._rested_at = now + rest
        return rest
