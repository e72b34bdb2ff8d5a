import shutil

import pytest

from tests.homes import add, three_sessions
from tests.support import DEMO_NOW
from vis.features.sessions import home_index
from vis.features.sessions.cards import with_forks_nested
from vis.features.sessions.home_index import HomeIndex


@pytest.fixture
def three(home):
    return three_sessions(home)


def read_whole(home):
    index = HomeIndex(home, home, lambda: DEMO_NOW)
    index.scan()
    while index.unread:
        index.read_more(1)
    index.poll([], ())
    return index


def test_a_large_home_starts_with_its_newest(home, three, monkeypatch):
    monkeypatch.setattr(home_index, "FIRST_SCAN", 2)
    index = HomeIndex(home, home, lambda: DEMO_NOW)
    index.scan()
    assert [card.entry.id[-1] for card in index.cards.values()] == ["a", "b"]
    assert (index.total, index.has_the_top) == (3, True)
    while index.unread:
        index.read_more(1)
    assert [card.summary.title[:3] for card in index.cards.values()] == ["Fix", "Gif", "[b]"]


def test_rows_in_sight_are_read_first(home, three):
    index = HomeIndex(home, home, lambda: DEMO_NOW)
    index.scan()
    index.read_these(list(index.cards)[2:])
    assert [card.summary is not None for card in index.cards.values()] == [False, False, True]


@pytest.mark.parametrize(
    "mark", ["locks/sessions/session_cccc.lock", "sessions/.index-dirty/session_cccc.17"]
)
def test_a_marked_session_is_looked_at_however_old_it_is(home, three, monkeypatch, mark):
    index = read_whole(home)
    monkeypatch.setattr(HomeIndex, "_has_changed", lambda index, path: False)
    three[2].presence()
    three[2].save()
    (home / mark).parent.mkdir(parents=True)
    (home / mark).touch()
    index.poll([], ())
    assert index.cards[str(three[2].directory)].is_running


def test_an_unmarked_session_is_looked_at_in_its_turn(home, three, monkeypatch):
    monkeypatch.setattr(home_index, "NEWEST_POLLED", 0)
    monkeypatch.setattr(home_index, "POLLED_IN_TURN", 1)
    index = read_whole(home)
    for built in three:
        built.title = "Renamed"
        built.main.turn("More")
        built.save()
    for _ in three:
        index.poll([], ())
    assert {card.summary.title for card in index.cards.values()} == {"Renamed"}


def test_sessions_come_and_go_with_their_folders(home, three):
    index = read_whole(home)
    version = index.version
    index.poll([], ())
    assert index.version == version
    shutil.rmtree(three[1].directory.parent)
    add(home, "dddd", "New", 0, cwd="/srv/other")
    index.poll([], ())
    assert [path[-1] for path in index.cards] == ["d", "a", "c"]


def test_forks_that_name_each_other_are_each_listed_once(home):
    for age, (name, parent) in enumerate(["ab", "ba", "cc", "da"]):
        add(home, name, name, age, forkedFrom=f"session_{parent}")
    nested = with_forks_nested(list(read_whole(home).cards.values()))
    assert [(card.summary.title, card.depth) for card in nested] == [("b", 0), ("a", 1), ("d", 2), ("c", 0)]
