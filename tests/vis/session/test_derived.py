from copy import copy

from tests.support import open_session


def test_a_derived_value_is_computed_once_for_each_session(built):
    built.main.turn("go")
    built.save()
    first, second, asked = open_session(built.directory), open_session(built.directory), []

    def make(session):
        asked.append(session)
        return object()

    assert first.derived(make) is first.derived(make) is not second.derived(make)
    assert asked == [first, second]
    assert copy(first).derived(make) is not first.derived(make)
