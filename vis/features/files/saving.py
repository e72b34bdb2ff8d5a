"""`kimi-vis files SESSION PATH -o FILE`: the bytes of one version, written to a file."""

import os
from contextlib import ExitStack
from pathlib import Path

from transcript.files.events import Moment
from transcript.files.patch import is_in_git_folder
from transcript.values import Json
from vis.disk.errors import SessionError
from vis.disk.replace import write_draft
from vis.features.files.diff_blocks import doubt_words
from vis.features.files.export_masks import masks_in
from vis.features.files.origins import moment_name
from vis.kit.output import write
from vis.session.file_history import file_history
from vis.session.scene import Scene

STANDARD_OUTPUT = Path("-")


def save_version(
    scene: Scene, name: str, moment: Moment, target: Path, *, overwrite: bool
) -> tuple[Json, str]:
    """Write the version, and return a report as JSON and text. Non-UTF-8 bytes can be exact here."""
    history = file_history(scene)
    state, when = history.content(name, moment).state, moment_name(history, moment)
    is_exact = state.doubt in ("", "binary")
    doubt = (
        "" if is_exact else doubt_words(state.doubt, history.roster.missing_in(moment.period, moment.period))
    )
    last = None if is_exact else history.last_exact(name, moment)
    hint = f"; it was last exact at {moment_name(history, last)}" if last else ""
    if state.data is None:
        raise SessionError(f"the session does not hold {name} as it was at {when}: {doubt}{hint}")
    if not state.exists:
        raise SessionError(
            f"{name} {'did' if is_exact else 'probably did'} not exist at {when}; choose another --at"
        )
    if target == STANDARD_OUTPUT:
        write([state.data])
    else:
        _write(scene, target, state.data, overwrite)
    written = {"path": name, "output": str(target), "size": len(state.data), "exact": is_exact}
    exactness = "exact" if is_exact else f"not exact, the best guess: {doubt}{hint}"
    if masks := masks_in(state.data):
        exactness += f", but if the session is a masked export, {masks[0]} stands for another value"
    where = "standard output" if target == STANDARD_OUTPUT else target
    return (
        written | {"doubt": None if is_exact else state.doubt},
        f"Wrote {name} as it was at {when} to {where}. The bytes are {exactness}.",
    )


def _write(scene: Scene, target: Path, data: bytes, overwrite: bool) -> None:
    source, real = scene.session.source, Path(os.path.realpath(target))
    is_inside = not source.loose and real.is_relative_to(source.files.root.resolve())
    if is_inside or real == Path(source.argument).resolve() or is_in_git_folder(str(real)):
        raise SessionError(f"{target} is part of the session or of .git, which `files` never changes")
    if real.exists() and not real.is_file():
        raise SessionError(f"{target} is not a regular file")
    if os.path.lexists(target) and not overwrite:
        raise SessionError(f"{target} exists; give --force to overwrite it")
    try:
        with ExitStack() as cleanup:
            # Modes are not recorded, and the file may have been private.
            os.replace(write_draft(real, [data], cleanup, mode=None if real.exists() else 0o600), real)
        os.utime(real)
    except OSError as error:
        raise SessionError(f"cannot write {target}: {error.strerror}") from error
