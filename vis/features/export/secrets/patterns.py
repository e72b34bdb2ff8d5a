"""The secrets that a text shows by itself. The rules run on RE2, so that time stays linear in any text."""

from collections.abc import Callable, Iterator
from functools import cache
from typing import Any

import re2

from vis.features.export.secrets import key_shapes, logins, named
from vis.features.export.secrets.found import Secret
from vis.features.export.secrets.secret_files import MAY_QUOTE_A_FILE, quoted_file_secrets
from vis.features.export.secrets.user_names import MAY_HOLD_A_HOME, user_names

_RULES = (*key_shapes.RULES, *logins.RULES, *named.RULES)
_SEARCHES: list[tuple[str, Callable[[str], Iterator[Secret]]]] = [
    (MAY_QUOTE_A_FILE, quoted_file_secrets),
    (MAY_HOLD_A_HOME, user_names),
]
"""Each goes through the whole text, if its pattern matches."""
_LONG_VALUE = 500
"""Inside a longer one, the same pattern is not looked for again."""


def secrets_in(text: str) -> Iterator[Secret]:
    encoded = text.encode()
    for first, sieve in _SIEVES:
        for index in sorted(first + each for each in found) if (found := sieve.Match(encoded)) else ():
            if index < len(_RULES):
                yield from _by_rule(text, index)
            else:
                yield from _SEARCHES[index - len(_RULES)][1](text)


def _by_rule(text: str, index: int) -> Iterator[Secret]:
    read, reached = _RULES[index][1], 0
    for match in _pattern(index).finditer(text):
        for secret in read(text, match) if match.start() >= reached else ():
            yield secret
            if len(secret.value) > _LONG_VALUE:
                reached = match.start() + len(secret.value)


@cache
def _pattern(index: int) -> Any:
    return re2.compile(_RULES[index][0])


def _sieve(patterns: list[str]) -> Any:
    """Tells in one pass which patterns match at all."""
    options = re2.Options()
    options.max_mem = 32 << 20
    sieve = re2.Set.SearchSet(options)
    for pattern in patterns:
        sieve.Add(pattern)
    sieve.Compile()
    return sieve


_PATTERNS, _SHAPES = [pattern for pattern, _ in (*_RULES, *_SEARCHES)], len(key_shapes.RULES)
_SIEVES = ((0, _sieve(_PATTERNS[:_SHAPES])), (_SHAPES, _sieve(_PATTERNS[_SHAPES:])))
"""Each after the index of its first pattern. Shapes count characters and the others follow words, so in one
automaton their states would multiply, and making those would take most of the time."""
