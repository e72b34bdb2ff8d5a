"""Writing to standard output: UTF-8, coloured only on a terminal, and quiet when the pipe closes."""

import errno
import os
import re
import shutil
import sys
from collections.abc import Iterable, Iterator, Sequence
from contextlib import suppress
from itertools import chain
from typing import IO, TYPE_CHECKING, Any

import click

from transcript.values import dump_json
from vis.render.sanitise import one_line

if TYPE_CHECKING:
    from rich.segment import Segment

    from vis.render.blocks import Block
    from vis.render.row import Row


class ReaderGone(click.exceptions.Exit):
    """Raised when the output pipe has closed. The command succeeds, unless it has its own exit status."""


def write(pieces: Iterable[bytes]) -> None:
    """Write to standard output, and flush. Raises ReaderGone."""
    stream = sys.stdout.buffer
    try:
        stream.writelines(pieces)
        stream.flush()
    except OSError as error:
        # Windows reports a closed pipe as EINVAL.
        if not isinstance(error, BrokenPipeError) and (error.errno != errno.EINVAL or error.filename):
            raise
        discard(sys.stdout)
        raise ReaderGone from None
    except (SystemExit, KeyboardInterrupt):
        discard(sys.stdout)  # or the flush at exit would wait for a reader that has stalled
        raise


def discard(stream: IO[str]) -> None:
    """Redirect a stream to the null device, so that pending output is dropped."""
    with suppress(OSError), open(os.devnull, "wb") as nowhere:
        os.dup2(nowhere.fileno(), stream.fileno())


def reader_has_gone() -> bool:
    """Whether the other end of the pipe is closed, which a command that is waiting would not notice."""
    if sys.stdout.isatty():
        return False
    if sys.platform == "win32":
        from vis.kit.windows import is_closed_pipe

        return is_closed_pipe(sys.stdout.fileno())
    import select

    poller = select.poll()
    poller.register(sys.stdout, select.POLLERR | select.POLLHUP)
    return any(events & (select.POLLERR | select.POLLHUP) for _, events in poller.poll(0))


def is_terminal(stream: IO[str]) -> bool:
    """Like `isatty`, which on Windows is also true of NUL."""
    if sys.platform == "win32" and stream.isatty():
        from vis.kit.windows import is_console

        return is_console(stream.fileno())
    return stream.isatty()


def warn(message: str) -> None:
    click.echo(f"kimi-vis: warning: {one_line(message)}", err=True)


def print_json(value: Any) -> None:
    """Print JSON on one line, or indented on a terminal."""
    write([json_bytes(value, indent=sys.stdout.isatty()), b"\n"])


def json_bytes(value: Any, *, indent: bool = False) -> bytes:
    """Encode JSON so that its reader gets it unchanged."""
    data = dump_json(value, indent=indent)
    if sys.stdout.isatty():
        return _escaped(data, "[\x7f-\x9f]+")  # some terminals obey these controls
    if sys.platform == "win32" and not data.isascii():
        return _escaped(data, "[^\x00-\x7f]+")  # programs there read a pipe in a legacy code page
    return data


def _escaped(data: bytes, characters: str) -> bytes:
    def escape(found: re.Match[str]) -> str:
        return "\\u" + found[0].encode("utf-16-be").hex(" ", 2).replace(" ", "\\u")

    return re.sub(characters, escape, data.decode()).encode()


def stream_json(value: dict[str, Any]) -> None:
    """Print JSON on one line. An iterator in it is written as a list, and is never in memory whole."""
    write(chain(_json_pieces(value), [b"\n"]))


def _json_pieces(value: Any) -> Iterator[bytes]:
    if isinstance(value, Iterator):
        yield b"["
        yield from ((b"," if index else b"") + json_bytes(item) for index, item in enumerate(value))
        yield b"]"
    elif isinstance(value, dict) and value:
        for index, (key, each) in enumerate(value.items()):
            yield (b"," if index else b"{") + json_bytes(key) + b":"
            yield from _json_pieces(each)
        yield b"}"
    else:
        yield json_bytes(value)


def print_rows(rows: Iterable["Row"]) -> None:
    """Print rows, cut to the terminal's width; whole when piped."""
    write(_encoded(_row_texts(rows)))


def _row_texts(rows: Iterable["Row"]) -> Iterator[str]:
    from vis.render.row import fit, row_text

    if (width := terminal_width()) is None:
        return (" " * row.indent + row_text(row) for row in rows)
    return _line_texts(fit(row, width) for row in rows)


def print_blocks(blocks: Sequence["Block"], indent: int = 0) -> None:
    """Print blocks laid out as in the app on a terminal; as plain text, never wrapped, when piped."""
    from rich.segment import Segment

    from vis.render.blocks import blocks_text

    margin = Segment(" " * indent)
    if (width := terminal_width()) is None:
        print_lines([margin, Segment(line)] for line in blocks_text(blocks).split("\n") if blocks)
        return
    from rich.console import Console

    from vis.render.layout import chunks_of, lines_of

    console, width = Console(width=width), max(width - indent, 20)
    chunks = chunks_of(blocks, width)
    print_lines([margin, *line] for chunk in chunks for line in lines_of(chunk, console, width))


def print_lines(lines: Iterable[list["Segment"]]) -> None:
    write(_encoded(_line_texts(lines)))


def _line_texts(lines: Iterable[list["Segment"]]) -> Iterator[str]:
    if has_colour():
        return ("".join(style.render(text) if style else text for text, style, _ in line) for line in lines)
    return ("".join([segment.text for segment in line]) for line in lines)


def _encoded(texts: Iterable[str]) -> Iterator[bytes]:
    return (f"{text.rstrip(' ')}\n".encode() for text in texts)


def has_colour() -> bool:
    """Whether to use colour.

    This works in the app too, where Textual's replacement for stdout is a terminal.
    """
    return sys.stdout.isatty() and not os.environ.get("NO_COLOR")


def terminal_width() -> int | None:
    return shutil.get_terminal_size().columns if sys.stdout.isatty() else None
