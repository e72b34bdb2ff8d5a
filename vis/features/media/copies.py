"""Copies of media outside the session: saved for the user, or handed to the system's viewer."""

import atexit
import os
import re
import shutil
import subprocess
import sys
from pathlib import Path

from vis.disk.errors import SessionError
from vis.disk.files import LoneFile, SessionFiles
from vis.disk.recorded_paths import last_part
from vis.disk.scratch import new_scratch_folder

# Viewers look at content and name, so take the extension from the content, not from the session.
_SIGNATURES = {
    ".png": rb"\x89PNG\r\n\x1a\n",
    ".jpg": rb"\xff\xd8\xff",
    ".gif": rb"GIF8[79]a",
    ".webp": rb"RIFF....WEBP",
    ".bmp": rb"BM....\0\0\0\0",
    ".avif": rb"....ftypavi[fs]",
    ".heic": rb"....ftyp(?:hei[cx]|mif1)",
    ".wav": rb"RIFF....WAVE",
    ".mp3": rb"ID3|\xff[\xf2\xf3\xfa\xfb]",
    ".flac": rb"fLaC",
    ".ogg": rb"OggS",
    ".m4a": rb"\0...ftypM4A",
    ".mov": rb"\0...ftypqt",
    ".mp4": rb"\0...ftyp",
    ".webm": rb"\x1a\x45\xdf\xa3",
    ".avi": rb"RIFF....AVI ",
}
_MAX_STEM = 50


def extension_of(data: bytes) -> str:
    """The extension that fits the content; empty for anything but a known kind of image, sound or video."""
    return next((name for name, start in _SIGNATURES.items() if re.match(start, data, re.DOTALL)), "")


def file_name(recorded_name: str, data: bytes) -> str:
    last = last_part(recorded_name)
    stem = re.sub(r"\W+", "-", last.rpartition(".")[0] or last)[:_MAX_STEM].strip("-")
    return (stem or "media") + (extension_of(data) or ".bin")


def save_copy(files: SessionFiles, data: bytes, typed_path: str, name: str) -> Path:
    """Save to a new file, which is called `name` if the path is a directory."""
    try:
        target = Path(os.path.realpath(os.path.expanduser(typed_path)))
        if target.is_dir():
            target /= name
        if not isinstance(files, LoneFile) and target.is_relative_to(os.path.realpath(files.root)):
            raise SessionError("it would lie inside the session")
        with target.open("xb") as file:
            file.write(data)
    except FileExistsError:
        raise SessionError(f"{target.name} already exists") from None
    except (OSError, ValueError) as error:
        raise SessionError(getattr(error, "strerror", None) or str(error)) from None
    return target


def open_copy(data: bytes) -> None:
    """Hand the system's viewer a private copy, which is removed when the program ends."""
    if not (extension := extension_of(data)):
        raise SessionError("it is not a known kind of image, audio or video")
    try:
        folder = new_scratch_folder()
        atexit.register(shutil.rmtree, folder, ignore_errors=True)
        copy = Path(folder, f"media{extension}")
        copy.write_bytes(data)
        _launch_viewer(copy)
    except OSError as error:
        raise SessionError(error.strerror or str(error)) from None


def _launch_viewer(path: Path) -> None:
    if sys.platform == "win32":
        os.startfile(path)
        return
    opener = "open" if sys.platform == "darwin" else "xdg-open"
    if not (program := shutil.which(opener)):
        raise SessionError(f"{opener} is not installed")
    if opener == "xdg-open" and not (os.environ.get("DISPLAY") or os.environ.get("WAYLAND_DISPLAY")):
        raise SessionError("there is no display")
    quiet = subprocess.DEVNULL
    subprocess.Popen([program, path], stdin=quiet, stdout=quiet, stderr=quiet, start_new_session=True)
