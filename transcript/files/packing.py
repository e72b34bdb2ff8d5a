"""Keeps many versions of a file in little memory, by sharing the pieces that they have in common."""

from math import isqrt

_SMALLEST_PIECE = 1024
_SEARCH_REACH = 16
"""A piece is looked for this many piece sizes before and after its old place."""

Packed = tuple[bytes, ...]


def unpacked(pieces: Packed | None) -> bytes | None:
    return None if pieces is None else b"".join(pieces)


class Packer:
    """Cuts each content into pieces, and reuses those of the content that it packed before."""

    def __init__(self) -> None:
        self._last: Packed = ()

    def pack(self, data: bytes | None) -> Packed | None:
        if data is None:
            return None
        # At this size, the list of pieces costs as much as one new piece.
        size = max(isqrt(8 * len(data)), _SMALLEST_PIECE)
        pieces: list[bytes] = []
        done = expected = 0
        for piece in self._last:
            found = expected
            if not data.startswith(piece, expected):
                reach = _SEARCH_REACH * size
                found = data.find(piece, max(done, expected - reach), expected + len(piece) + reach)
            if found < 0 or len(piece) < size // 2:  # a small piece joins its changed neighbour
                expected += len(piece)
                continue
            if found > done:
                pieces += _cut(data[done:found], size)
            pieces.append(piece)
            done = expected = found + len(piece)
        self._last = packed = (*pieces, *_cut(data[done:], size))
        return packed


def _cut(data: bytes, size: int) -> list[bytes]:
    """Cut into pieces of equal length, at least `size` if the data is that long."""
    length = len(data) // max(len(data) // size, 1) + 1
    return [data[start : start + length] for start in range(0, len(data), length)]
