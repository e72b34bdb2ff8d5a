"""Questions about the standard streams that only the Windows API can answer."""

import ctypes
import msvcrt
import sys
from ctypes.wintypes import DWORD, HANDLE

assert sys.platform == "win32"  # tells mypy to skip the rest elsewhere

_FILE_PIPE_LOCAL_INFORMATION = 24
_STATE_FIELD = 8
_DISCONNECTED, _CLOSING = 1, 4


def is_console(descriptor: int) -> bool:
    handle = HANDLE(msvcrt.get_osfhandle(descriptor))
    return bool(ctypes.windll.kernel32.GetConsoleMode(handle, ctypes.byref(DWORD())))


def is_closed_pipe(descriptor: int) -> bool:
    """Ask for the pipe's state. An empty write would tell too, but some readers take it for the end."""
    handle, status, fields = HANDLE(msvcrt.get_osfhandle(descriptor)), (HANDLE * 2)(), (DWORD * 10)()
    failure = ctypes.windll.ntdll.NtQueryInformationFile(
        handle, status, fields, ctypes.sizeof(fields), _FILE_PIPE_LOCAL_INFORMATION
    )
    return not failure and fields[_STATE_FIELD] in (_DISCONNECTED, _CLOSING)
