"""The three-way merge behind `revert`."""

import random
from collections import Counter

import pytest

from transcript.files.merge import Conflict, take_back


def lines(letters):
    return "".join(f"{each}\n" for each in letters).encode()


@pytest.mark.parametrize(
    ("before", "after", "now", "expected"),
    [
        ("abc", "aXc", "aXcU", "abcU"),
        ("abc", "aXc", "aUXc", "aUbc"),
        ("abcd", "acd", "acdU", "abcdU"),
        ("abc", "aXbc", "abcU", "abcU"),
        ("abc", "aXc", "abUc", "abUc"),
        ("aXbc", "aXXbc", "aXbcU", "aXbcU"),
        ("abcdef", "XbcdeY", "abcUdeY", "abcUdef"),
        ("abc", "aXc", "aUc", None),
        ("abc", "ac", "aUc", None),
        ("abc", "aXYc", "aXUYc", None),
        ("abc", "aXbc", "aUbc", None),
        ("abcde", "aXbcde", "abcdXe", None),
        ("HaobaXbT", "HaXbaXbT", "HaXbT", None),
        ("aobcXd", "aXbcXd", "aUbcXd", None),
    ],
)
def test_it_takes_back_or_refuses(before, after, now, expected):
    if expected is None:
        with pytest.raises(Conflict):
            take_back(lines(before), lines(after), lines(now))
    else:
        assert take_back(lines(before), lines(after), lines(now)) == lines(expected)


@pytest.mark.parametrize(
    ("before", "after", "now", "expected"),
    [
        ("a\nb\n", "A\nb\n", "A\r\nb\r\nU\r\n", "a\r\nb\r\nU\r\n"),
        ("a\r\nb\r\n", "A\r\nb\r\n", "A\nb\nU\n", "a\nb\nU\n"),
        ("a\r\nb\r\n", "A\r\nb\r\n", "A\r\nb\r\nU\n", "a\r\nb\r\nU\n"),
        ("a\nb\n", "A\nb\n", "\ufeffA\nb\n", "\ufeffa\nb\n"),
        ("\ufeffa\nb\n", "a\nB\n", "U\na\nB\n", "\ufeffU\na\nb\n"),
        ("a\nb", "a\nB", "a\nB\nU\n", "a\nb\nU\n"),
        ("a\r\nb", "a\r\nB", "U\r\na\r\nB", "U\r\na\r\nb"),
        ("a\nb", "a\nb\nX\n", "U\na\nb\nX\n", "U\na\nb"),
        ("a\nb", "a\nb\nX\n", "a\nb\nX\nU\n", "a\nb\nU\n"),
        ("a\nb\n", "a\nB", "U\na\nB", "U\na\nb\n"),
        ("a\nb\n", "A\nb\n", "A\nb", "a\nb"),
    ],
)
def test_line_ends_the_bom_and_the_last_newline_stay(before, after, now, expected):
    assert take_back(before.encode(), after.encode(), now.encode()) == expected.encode()


def test_encodings_are_never_mixed():
    with pytest.raises(Conflict):
        take_back("é\nb\n".encode("latin-1"), b"e\nb\n", b"e\nb\nU\n")
    with pytest.raises(Conflict):
        take_back("é\nb\n".encode(), b"e\nb\n", "e\nb\nü\n".encode("latin-1"))


@pytest.mark.parametrize("seed", range(4))
def test_among_repeated_lines_only_as_many_go_as_the_change_added(seed):
    dice, merges = random.Random(seed), 0

    def changed(text, alphabet):
        at = dice.randrange(len(text) + 1)
        return (
            text[:at] + "".join(dice.choices(alphabet, k=dice.randrange(3))) + text[at + dice.randrange(3) :]
        )

    for _ in range(1000):
        before = "".join(dice.choices("abcd", k=dice.randrange(14)))
        after = changed(before, "abX")
        now = changed(changed(after, "abU"), "cdV")
        try:
            merged = take_back(lines(before), lines(after), lines(now)).decode().replace("\n", "")
        except Conflict:
            continue
        merges += 1
        assert Counter(now) - Counter(merged) <= Counter(after) - Counter(before), (before, after, now)
        assert Counter(merged) - Counter(now) <= Counter(before) - Counter(after), (before, after, now)
    assert merges > 300
