"""When the garbage collector runs. It is the whole process's, so the library API never comes here.

Start-up and folding make many long-lived objects and no garbage: a search among them only costs time.
"""

import gc
from collections.abc import Iterator
from contextlib import contextmanager


def stop() -> None:
    """Collect nothing from here on. A command that runs for long calls `resume` once it has started."""
    gc.disable()


def resume() -> None:
    """Turn the collector on again, but only for objects that are created from now on."""
    keep_all()
    gc.set_threshold(10_000, 5, 50)  # by default, drawing brings a full pass of 0.1 s every few keys
    gc.enable()


def keep_all() -> None:
    """Exclude all existing objects from later collections, including the one at exit."""
    gc.freeze()


def free_dropped() -> None:
    """Collect all objects, frozen ones too. Call it when a tree has become garbage."""
    gc.unfreeze()
    gc.collect()


@contextmanager
def paused() -> Iterator[None]:
    was_enabled = gc.isenabled()
    gc.disable()
    try:
        yield
    finally:
        if was_enabled:
            gc.enable()
