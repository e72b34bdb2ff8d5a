"""Whether a word was drawn at random or written by a person, judged by how hard it is to spell out."""

import re
from functools import lru_cache
from itertools import pairwise
from string import ascii_lowercase

_LETTERS = ascii_lowercase + " "
_TABLE = """
    c544975c5a6343c5b34366776b6 3756397a44b38846c5463b7b484 396838935c4477289563589c7c4
    5785287a3ac69748a55659a97c1 584466798c955386733496757c2 4a7644892cc5773794564b8c6c3
    598929654cc57568c44758acc91 39a728c93ca6773ac5756ccc7c3 5645555c9c944245b543b5c6c67
    4c7c2ccc5c87cc37c6683ccc7c2 5887285c3cc5956798476a5c8c2 387526aa3ca39737c955589c4b3
    35862cac4c875833ca565acc8c3 494435385b778647a94366ac8c3 7544866c7c644254c3544658aa4
    3a8738b74c839834a3645a8c5c3 cc76ccc8ccccc7c7c56c2c8ccc3 386527694c775548c544678b5c3
    695838854b768855a8435a8a6c2 486727b43c867847c445598a6a2 5556466c5cc44364c3339ccabc7
    298a17a93caa7857a778ca89ac4 388647a42ca674478448a969cc3 573736c74cc69c73c8628897782
    a668678a5cc66554c744a86b9a1 4ccc16cc3cc67c4ccc86cccc7c4 45344456487545548434565888c
"""
"""For each letter, the cost in bits of each next one, as a hex digit. A space is the edge of a word.

Counted over the words of Python's standard library, each weighted by the square root of its frequency.
"""
_COSTS = {
    (letter, following): int(cost, 16)
    for letter, row in zip(_LETTERS, _TABLE.split(), strict=True)
    for following, cost in zip(_LETTERS, row, strict=True)
}
_PIECES = re.compile(r"[A-Z]+(?![a-z])|[A-Z]?[a-z]+|[0-9]+")
_RUNS = re.compile(r"[A-Za-z0-9]+")
_NEW_PIECE = 4
"""The cost of a change of case, or of a change between letters and digits."""
_LONGEST_JUDGED = 200


def randomness(text: str) -> float:
    """The evidence in bits that a text is random: little for `IPv4Address`, about 3 a character for a key."""
    runs = map(_of_run, _RUNS.findall(text := text[:_LONGEST_JUDGED]))
    is_snake_case = "_" in text and (text.islower() or text.isupper()) and text.isidentifier()
    return max(runs, default=0) if is_snake_case else sum(runs)


@lru_cache(1 << 16)
def _of_run(run: str) -> float:
    """The evidence for the most random range of pieces, as a password may start with a word."""
    pieces = _PIECES.findall(run)
    by_chance = 4.7 if len(pieces) == 1 else 5.2 if run.islower() or run.isupper() else 5.9
    best = current = 0.0
    for index, piece in enumerate(pieces):
        evidence = _cost(piece) - by_chance * len(piece)
        current = max(current + evidence + (_NEW_PIECE if index else 0), 0)
        best = max(best, current)
    return best


def _cost(piece: str) -> float:
    if piece.isdigit():
        return 2 + 4 * len(piece)
    as_word = sum(map(_COSTS.__getitem__, pairwise(f" {piece.lower()} ")))
    may_be_initials = len(piece) <= (5 if piece.isupper() else 3 if piece.islower() else 1)
    return min(as_word, 2 + 5.2 * len(piece)) if may_be_initials else as_word
