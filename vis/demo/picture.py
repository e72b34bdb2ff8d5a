"""The screenshot that the demo's user attaches: a tide curve with a jump in it."""

import math
import struct
import zlib

_WIDTH, _HEIGHT = 96, 40
_JUMP_AT = 52
_SKY, _SEA = b"\xf4\xf1\xe8", b"\x2a\x6f\x97"


def tide_chart() -> bytes:
    phases = [x / 7 + (1.1 if x >= _JUMP_AT else 0) for x in range(_WIDTH)]
    levels = [round(_HEIGHT * (0.5 + 0.35 * math.sin(phase))) for phase in phases]
    rows = b"".join(
        b"\0" + b"".join(_SEA if y >= level else _SKY for level in levels) for y in range(_HEIGHT)
    )
    header = struct.pack(">IIBBBBB", _WIDTH, _HEIGHT, 8, 2, 0, 0, 0)
    # Stored, not deflated: zlib builds compress differently, and records name the file by its hash.
    pixels = zlib.compress(rows, 0)
    return b"\x89PNG\r\n\x1a\n" + _chunk(b"IHDR", header) + _chunk(b"IDAT", pixels) + _chunk(b"IEND", b"")


def _chunk(kind: bytes, data: bytes) -> bytes:
    return struct.pack(">I", len(data)) + kind + data + struct.pack(">I", zlib.crc32(kind + data))
