"""How often a session that is written to without a pause is shown anew."""

import time
from collections.abc import Callable

SHARE = 0.09
"""Of one core, for the whole process."""
_BURST_SECONDS = 0.05
_STREAM_GAP = 0.15
"""An update that follows the last one by more than this is no part of a stream."""
_LONGEST_REST = 0.4


class RefreshThrottle:
    """A budget of processor time. A record that comes alone shows at once, and a stream in larger steps."""

    def __init__(
        self, clock: Callable[[], float] = time.monotonic, cpu: Callable[[], float] = time.process_time
    ) -> None:
        self._balance: Callable[[], float] = lambda: clock() * SHARE - cpu()
        self._last = self._balance()
        self._credit = _BURST_SECONDS
        self._clock, self._rested_at = clock, clock()

    def rest(self) -> float:
        """The seconds to wait before the next update. Ask after each one."""
        before, self._last = self._last, self._balance()
        credit = self._credit + self._last - before
        self._credit = min(max(credit, -_LONGEST_REST * SHARE), _BURST_SECONDS)
        now = self._clock()
        rest = max(-self._credit / SHARE, 0) if now - self._rested_at < _STREAM_GAP else 0
        self._rested_at = now + rest
        return rest
