"""Repeating work in the background without letting it take over a processor."""

import time

_REST_PER_WORK = 9


def rest_after(began: float) -> float:
    """When (`time.monotonic`) work that has just ended may be done again."""
    now = time.monotonic()
    return now + (now - began) * _REST_PER_WORK
