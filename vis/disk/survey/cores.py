"""The process pool: maps a function over a list on all cores, if the first items show that it is worth it.

Workers are new interpreters that exchange pickles with this one, on every platform. `multiprocessing` would
run the caller's `__main__` again, or fork an app that has threads. With loky, `usage` takes a quarter longer.
"""

import os
import pickle
import sys
import threading
import time
from collections import deque
from collections.abc import Callable, Generator, Sequence
from contextlib import suppress
from typing import IO, TYPE_CHECKING, Generic, TypeVar

if TYPE_CHECKING:
    from subprocess import Popen

T = TypeVar("T")
R = TypeVar("R")

TRIAL_SECONDS = 0.01
"""How long to work without workers, to estimate the time for the rest."""
WORTH_A_WORKER = 0.15
"""Seconds of work, about twice what it takes to start one."""

_MAX_BATCH = 8
_BATCHES_AHEAD = 16
"""For each process. It bounds the results that wait for a slow reader."""
_WORKER = f"import sys; sys.path[:] = sys.argv[1:]; from {__name__} import serve; serve()"


def core_count() -> int:
    return len(os.sched_getaffinity(0)) if hasattr(os, "sched_getaffinity") else os.cpu_count() or 1


def map_on_cores(function: Callable[[T], R], items: Sequence[T]) -> Generator[R, None, None]:
    """Like `map`, for a function, items and results that can be pickled. Closing it ends the workers."""
    spent = 0.0
    for done, item in enumerate(items):
        left = len(items) - done
        if spent >= TRIAL_SECONDS:
            worthwhile = int(spent / max(done, 1) * left / WORTH_A_WORKER)
            if workers := min(core_count() - 1, left - 1, worthwhile):
                yield from _Pool(function, items[done:], workers).results()
                return
        began = time.perf_counter()
        result = function(item)
        spent += time.perf_counter() - began
        yield result


def serve() -> None:
    """Run a worker: receive the function, report that it is ready, then answer each batch."""
    function = pickle.load(sys.stdin.buffer)
    _send(sys.stdout.buffer, None)
    while True:
        _send(sys.stdout.buffer, list(map(function, pickle.load(sys.stdin.buffer))))


def _send(pipe: IO[bytes], value: object) -> None:
    pickle.dump(value, pipe, pickle.HIGHEST_PROTOCOL)
    pipe.flush()


class _Pool(Generic[T, R]):
    """Worker processes. This process works too, and takes over the batch of a worker that fails."""

    def __init__(self, function: Callable[[T], R], items: Sequence[T], workers: int) -> None:
        self._function = function
        self._workers = workers
        self._ahead = (workers + 1) * _BATCHES_AHEAD
        size = min(len(items) // self._ahead + 1, _MAX_BATCH)
        self._batches = [items[start : start + size] for start in range(0, len(items), size)]
        self._waiting = deque(range(len(self._batches)))
        self._done: dict[int, list[R]] = {}
        self._wanted = 0
        self._changed = threading.Condition()

    def results(self) -> Generator[R, None, None]:
        processes: list[Popen[bytes]] = []
        try:
            with suppress(OSError):
                processes.extend(self._start_worker() for _ in range(self._workers))
            for index in range(len(self._batches)):
                yield from self._result_of(index)
        finally:
            with self._changed:
                self._waiting.clear()
                self._changed.notify_all()
            for process in processes:
                process.kill()
            for process in processes:
                process.wait()

    def _result_of(self, index: int) -> list[R]:
        while True:
            with self._changed:
                self._wanted = index
                self._changed.notify_all()
                self._changed.wait_for(lambda: index in self._done or self._is_one_due())
                if index in self._done:
                    return self._done.pop(index)
                taken = self._waiting.popleft()
            self._done[taken] = list(map(self._function, self._batches[taken]))

    def _is_one_due(self) -> bool:
        return bool(self._waiting) and self._waiting[0] < self._wanted + self._ahead

    def _start_worker(self) -> "Popen[bytes]":
        from subprocess import DEVNULL, PIPE, Popen

        command = [sys.executable, "-c", _WORKER, *map(str, sys.path)]
        process = Popen(command, stdin=PIPE, stdout=PIPE, stderr=DEVNULL)
        threading.Thread(target=self._keep_busy, args=(process.stdin, process.stdout), daemon=True).start()
        return process

    def _keep_busy(self, to_worker: IO[bytes], from_worker: IO[bytes]) -> None:
        with suppress(OSError, EOFError, pickle.UnpicklingError), to_worker, from_worker:
            _send(to_worker, self._function)
            pickle.load(from_worker)
            while (taken := self._take()) is not None:
                results = None
                try:
                    _send(to_worker, self._batches[taken])
                    results = pickle.load(from_worker)
                finally:
                    self._hand_in(taken, results)

    def _take(self) -> int | None:
        with self._changed:
            self._changed.wait_for(lambda: not self._waiting or self._is_one_due())
            return self._waiting.popleft() if self._waiting else None

    def _hand_in(self, index: int, results: list[R] | None) -> None:
        with self._changed:
            if results is None:
                self._waiting = deque(sorted([index, *self._waiting]))
            else:
                self._done[index] = results
            self._changed.notify_all()
