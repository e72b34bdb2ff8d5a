"""Runs the product and the tools as processes."""

import os
import re
import select
import subprocess
import sys
import time
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import Any

KIMI_VIS = Path(sys.executable).with_name("kimi-vis")
PATIENCE = 120.0
"""Seconds after which a measurement is given up."""

_OVERRIDES = ("TEXTUAL", "WATCHFILES", "NO_COLOR", "COLUMNS", "LINES", "PYTHONDONTWRITEBYTECODE")


class RunError(Exception):
    """The product or a tool did not do what was to be timed."""


@contextmanager
def started(*command: object, env: dict[str, str] | None = None, **options: Any) -> Iterator["Process"]:
    inherited = {name: value for name, value in os.environ.items() if not name.startswith(_OVERRIDES)}
    with Process(list(map(str, command)), env=inherited | (env or {}), **options) as process:
        try:
            yield process
        finally:
            process.terminate()
            try:
                process.wait(5)
            except subprocess.TimeoutExpired:
                process.kill()


class Process(subprocess.Popen[bytes]):
    def __init__(self, command: list[str], **options: Any) -> None:
        self.name = " ".join(os.path.basename(word)[:24] for word in command).replace("\n", " ")
        self.started_at = time.perf_counter()
        super().__init__(command, **options)

    def peak_megabytes(self) -> float:
        """Not `ru_maxrss`, which starts at the size of the parent."""
        if found := re.search(r"VmHWM:\s*(\d+)", Path(f"/proc/{self.pid}/status").read_text()):
            return int(found[1]) / 1024
        raise RunError(f"`{self.name}` has ended")

    def finish(self, status: int = 0, patience: float | None = PATIENCE) -> bytes:
        output, errors = self.communicate(timeout=patience)
        if self.returncode != status or b"Traceback" in errors:
            last_line = errors.decode(errors="replace").strip().rpartition("\n")[2]
            raise RunError(f"`{self.name}` exited with {self.returncode}: {last_line}")
        return output


def output_of(*command: object) -> bytes:
    with started(*command, stdout=subprocess.PIPE, stderr=subprocess.PIPE) as process:
        return process.finish(patience=None)


def time_process(*command: object, status: int = 0) -> float:
    with started(*command, stdout=subprocess.DEVNULL, stderr=subprocess.PIPE) as process:
        process.finish(status)
        return time.perf_counter() - process.started_at


def time_command(*arguments: object, status: int = 0) -> float:
    return time_process(KIMI_VIS, *arguments, status=status)


def time_first_line(*arguments: object) -> float:
    with started(KIMI_VIS, *arguments, stdout=subprocess.PIPE, bufsize=0) as process:
        assert process.stdout
        while select.select([process.stdout], [], [], PATIENCE)[0] and (
            piece := process.stdout.read(1 << 16)
        ):
            if b"\n" in piece:
                seconds = time.perf_counter() - process.started_at
                process.stdout.close()
                return seconds
    raise RunError(f"`{process.name}` printed no line")
