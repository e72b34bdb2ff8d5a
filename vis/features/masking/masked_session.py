"""Opens the clean copy of a session."""

from collections.abc import Iterator
from contextlib import closing, contextmanager
from pathlib import Path

from vis.disk.liveness import Presence, read_presence
from vis.disk.locate import SessionSource, locate
from vis.disk.scratch import scratch_folder
from vis.features.masking.clean_copy import CleanCopy
from vis.features.masking.privacy import Privacy
from vis.session.session import Session


@contextmanager
def masked_session(source: SessionSource) -> Iterator[Session]:
    """A temporary copy of the session, masked as an export is by default."""
    with scratch_folder() as workplace:
        with closing(CleanCopy(source, {}, Privacy(), lambda stage, share: None)) as copy:
            copy.choose_scrubber(Privacy())
            copy.write_to(workplace / "clean")
        yield open_copy(workplace / "clean", source)


def open_copy(directory: Path, source: SessionSource) -> Session:
    """Open the copy as running or stopped like the original, since it has no presence files."""
    clean = locate(str(directory), directory)
    presence = read_presence(source)
    if presence is Presence.STOPPED:
        clean = clean._replace(cleanup=lambda: None)
    return Session(clean._replace(is_masked_copy=True), assume_running=presence is Presence.RUNNING)
