"""Making a long output on several cores, from a tree that only this process has folded.

Forks share the tree, which the fresh interpreters of `map_on_cores` would have to fold again. Only Linux
forks safely, and only without threads; anywhere else one core does it all.
"""

import os
import pickle
import signal
import sys
import threading
from collections.abc import Callable, Iterable, Iterator, Sequence
from contextlib import ExitStack, suppress
from typing import BinaryIO, TypeVar

from vis.disk.survey.cores import core_count

T = TypeVar("T")

BATCH = 64
_BATCHES_WORTH_A_FORK = 4
_MAX_PROCESSES = 4


def in_batches(make: Callable[[Sequence[T]], bytes], items: Sequence[T]) -> Iterator[bytes]:
    """What `make` gives for each run of the items, in order. A batch whose fork fails is made here."""
    batches = [items[start : start + BATCH] for start in range(0, len(items), BATCH)]
    count = max(min(len(batches) // _BATCHES_WORTH_A_FORK, core_count(), _MAX_PROCESSES), 1)
    with ExitStack() as stack:
        pipes: dict[int, BinaryIO | None] = {}
        with suppress(OSError):
            for share in range(1, count):
                pipes[share] = _fork(map(make, batches[share::count]), stack)
        for index, batch in enumerate(batches):
            made = None
            if pipe := pipes.get(index % count):
                with suppress(EOFError, pickle.UnpicklingError):
                    made = pickle.load(pipe)
            yield make(batch) if made is None else made


def _fork(results: Iterable[bytes], stack: ExitStack) -> BinaryIO | None:
    """A pipe that brings the results. The fork waits for each to be read, and ends with the stack."""
    if sys.platform != "linux" or threading.active_count() > 1:
        return None
    read_end, write_end = os.pipe()
    reader = stack.enter_context(os.fdopen(read_end, "rb"))
    with os.fdopen(write_end, "wb") as writer:
        if not (pid := os.fork()):
            try:
                reader.close()
                for result in results:
                    pickle.dump(result, writer)
                    writer.flush()
            finally:
                os._exit(0)  # it must not run the command's cleanup, or flush its output
    stack.callback(_end, pid)
    return reader


def _end(pid: int) -> None:
    with suppress(ProcessLookupError, ChildProcessError):
        os.kill(pid, signal.SIGKILL)
        os.waitpid(pid, 0)
