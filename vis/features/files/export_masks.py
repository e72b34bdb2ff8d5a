"""Finds the masks that an export left in place of secrets."""

import re

_MASK = re.compile(rb"\[(?:masked-[a-z0-9-]{1,60}|user-[0-9]{1,9})\]")


def masks_in(data: bytes | None) -> list[str]:
    return [each.decode() for each in _MASK.findall(data or b"")]
