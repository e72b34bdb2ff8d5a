"""A regex is sifted by its literals, and that never loses a match."""

import random

import pytest

from vis.disk.errors import SessionError
from vis.features.search.query import Query

ATOMS = [*"aabbcsAİıſ.^$]}{ ", *(f"\\{each}" for each in r".|(\wbn1K"), r"\x61"]
ATOMS += ["[ab]", "[^a]", "[]a]", "[a|(]", "[[:alpha:]]"]
REPEATS = [""] * 20 + ["?", "*", "+", "+?", "*+", "{0}", "{0,2}", "{,2}", "{2}", "{01,}", "{e<=1}", "{1,x}"]
OPENINGS = ["(", "(", "(?:", "(?:", "(?P<n>", "(?=", "(?!", "(?<=", "(?<!", "(?>", "(?i:", "(?#", "(?x:"]


@pytest.mark.parametrize(
    ("expression", "clues"),
    [
        (r"zzqqy|\w+qqzzy", ["zzqqy", "qqzzy"]),
        (r"^\s*(ERROR|WARN): \d+", ["ERROR", "WARN"]),
        (r"(?:an )?error\.log", ["error.log"]),
        (r"colou?r", ["colo"]),
        (r"(?i)TIMEOUT", ["MEOUT"]),
        (r"(?!walrus)\w+", []),
        (r"walrus|\d+", []),
        (r"walrus{e<=1}", []),
    ],
)
def test_the_literals_of_a_regex(expression, clues):
    assert [clue.decode() for clue in Query(expression, is_regex=True).clues] == clues


def random_regex(rng, depth=0):
    def piece():
        is_group = depth < 2 and rng.random() < 0.2
        atom = f"{rng.choice(OPENINGS)}{random_regex(rng, depth + 1)})" if is_group else rng.choice(ATOMS)
        return atom + rng.choice(REPEATS)

    return "|".join("".join(piece() for _ in range(rng.randint(1, 3))) for _ in range(rng.choice([1, 1, 2])))


@pytest.mark.parametrize("seed", range(3))
def test_sifting_loses_no_match(seed):
    rng, sifted_matches = random.Random(seed), 0
    for _ in range(1000):
        try:
            query = Query(rng.choice(["", "", "(?i)"]) + random_regex(rng), is_regex=True)
        except SessionError:
            continue
        for _ in range(40 if query.clues else 0):
            text = "".join(rng.choices("aaabbbcsSAiIİıſ.|(\\]} \n", k=rng.randint(1, 6)))
            is_match = query.first(text, 0, len(text), 1) is not None
            assert bool(query.matches(text)) == is_match, (query.text, text)
            sifted_matches += is_match
    assert sifted_matches > 500
