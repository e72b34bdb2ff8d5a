"""The demo in a temporary folder, for as long as it is wanted."""

import tempfile
import threading
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path

from vis.demo.play import write_demo


@contextmanager
def staged_demo(now: int, *, live: bool) -> Iterator[Path]:
    """Gives the session's directory. A live demo plays its last turns meanwhile."""
    stop = threading.Event()
    with tempfile.TemporaryDirectory(prefix="kimi-vis-demo-") as home:
        demo = write_demo(Path(home), now, live=live)
        player = threading.Thread(target=demo.play if live else None, args=(stop,), daemon=True)
        player.start()
        try:
            yield demo.directory
        finally:
            stop.set()
            player.join()
