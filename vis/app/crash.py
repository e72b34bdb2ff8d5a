"""Reports of bugs in kimi-vis. An exception's message may quote the session, so it is left out."""

import os
import platform
import traceback
from collections.abc import Iterator, Sequence
from pathlib import Path

FULL_TRACEBACK = "KIMI_VIS_TRACEBACK"
_ROOT = Path(__file__).parents[2]
_PACKAGES = (_ROOT / "vis", _ROOT / "transcript")
_MAX_FRAMES = 30


def describe_error(error: BaseException) -> str:
    """An error's kind and place, in one line."""
    frames = traceback.extract_tb(error.__traceback__)
    place = f" at {Path(frames[-1].filename).name}:{frames[-1].lineno}" if frames else ""
    return f"kimi-vis could not show this ({type(error).__name__}{place})"


def crash_report(errors: Sequence[BaseException]) -> str:
    from importlib.metadata import version

    from vis.render.sanitise import plain

    setup = f"Python {platform.python_version()}, Textual {version('textual')}, {platform.system()}"
    lines = [f"kimi-vis {version('kimi-vis')} ran into a bug of its own ({setup})."]
    if os.environ.get(FULL_TRACEBACK):
        lines += ["\n" + plain("".join(traceback.format_exception(error))).rstrip() for error in errors]
        lines += ["", "These messages may quote the session. Read them before you share them."]
    else:
        lines += [line for error in errors for line in ("", *_outline(error))]
        lines += [
            "",
            "Please report it with the lines above, which hold no session text.",
            f"For the full traceback, which may, do the same again with {FULL_TRACEBACK}=1.",
        ]
    return "\n".join(lines)


def _outline(error: BaseException) -> Iterator[str]:
    """The kinds of an error and of its causes, each with the frames that are ours."""
    seen: list[BaseException] = []
    cause: BaseException | None = error
    while cause is not None and cause not in seen:
        yield ("after " if seen else "") + type(cause).__name__
        frames = [(Path(each.filename), each) for each in traceback.extract_tb(cause.__traceback__)]
        ours = [(path, each) for path, each in frames if any(map(path.is_relative_to, _PACKAGES))]
        for path, frame in ours[-_MAX_FRAMES:]:
            yield f"  {path.relative_to(_ROOT).as_posix()}:{frame.lineno} in {frame.name}"
        for path, frame in frames[-1:] if frames[-1:] != ours[-1:] else ():
            yield f"  raised at {path.name}:{frame.lineno} in {frame.name}"
        seen.append(cause)
        cause = cause.__cause__ or cause.__context__
