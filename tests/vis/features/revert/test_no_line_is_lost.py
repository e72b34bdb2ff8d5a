"""An agent and a user edit one file at random. Every line is unique, so its author is known."""

import random
from itertools import count

import pytest

from tests.project import ProjectOnDisk

pytestmark = pytest.mark.usefixtures("state_folder")
PATH = "a.txt"


class Story:
    def __init__(self, folder, seed):
        self.dice = dice = random.Random(seed)
        self.serial, self.end = count(), dice.choice(["\n", "\r\n"])
        self.generation = dice.choice([1, 2, 3, 4, 4, 4])
        start = {PATH: self.text([self.line() for _ in range(60)])}
        self.shop = ProjectOnDisk(folder, start, generation=self.generation, backups=dice.random() < 0.5)
        self.calls = []
        for turn in range(5):
            with self.shop.turn():
                for _ in range(dice.randint(1, 3)):
                    self.maybe_by_hand()
                    self.by_agent(turn)
                self.maybe_by_hand()
            self.maybe_by_hand()

    def line(self):
        return f"line {next(self.serial)} é"

    def text(self, lines):
        return "".join(line + self.end for line in lines)

    def splice(self):
        lines = self.shop.files[PATH].decode().splitlines()
        at, (gone, new) = self.dice.randrange(1, len(lines) - 3), self.dice.choice([(1, 1), (0, 2), (2, 0)])
        return lines[:at], lines[at : at + gone], [self.line() for _ in range(new)], lines[at + gone :]

    def maybe_by_hand(self):
        if self.dice.random() < 0.3:
            head, _, added, tail = self.splice()
            self.shop.change({PATH: self.text(head + added + tail)})

    def by_agent(self, turn):
        head, removed, added, tail = self.splice()
        if self.dice.random() < 0.3:
            self.shop.read(PATH)
            call = self.shop.write(PATH, self.text(head + added + tail))
        else:
            self.shop.read(PATH, **self.dice.choice([{}, {"first": max(len(head) - 3, 1), "count": 9}]))
            if self.dice.random() < 0.2:
                self.shop.shell()
            call = self.shop.edit(PATH, "\n".join(head[-1:] + removed), "\n".join(head[-1:] + added))
        self.calls.append((call.id, turn, set(added), set(removed)))

    def choices(self):
        yield from ((["--call", each[0]], [each]) for each in self.calls)
        for first, last in ((0, 0), (1, 2), (3, 3), (0, 4)):
            yield ["--turn", f"{first}..{last}"], [each for each in self.calls if first <= each[1] <= last]


@pytest.mark.parametrize("seed", range(16))
def test_no_line_of_another_author_is_lost_moved_or_added(tmp_path, seed):
    story, reverted = Story(tmp_path, seed), 0
    shop = story.shop
    old = shop.files[PATH].decode().splitlines()
    for options, chosen in story.choices():
        shop.lay_out()
        outcome = shop.outcomes(*options)[PATH]
        data = shop.on_disk()[PATH]
        now = data.decode().splitlines()
        added, removed = (set().union(*(each[index] for each in chosen)) for index in (2, 3))
        assert [x for x in old if x not in added] == [x for x in now if x not in added | removed], options
        assert data == story.text(now).encode()
        if outcome in ("reverted", "unchanged"):
            assert (added & set(now), removed - added - set(now)) == (set(), set()), options
        if outcome == "reverted":
            reverted += 1
            shop.restore()
        assert shop.on_disk() == shop.files
    assert reverted
