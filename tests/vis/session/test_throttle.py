import pytest

from vis.session.following.throttle import SHARE, RefreshThrottle


def rests_of(updates, *, cost, gap):
    """The rest after each update, and the share of a core that they took."""
    now = spent = 0.0
    throttle, rests = RefreshThrottle(lambda: now, lambda: spent), []
    for _ in range(updates):
        now, spent = now + gap + cost, spent + cost
        rests.append(throttle.rest())
        now += rests[-1]
    return rests, spent / now


def test_records_that_come_alone_never_wait():
    assert set(rests_of(100, cost=0.05, gap=0.2)[0]) == {0}


def test_a_stream_starts_at_once_and_then_keeps_to_its_share():
    rests, share = rests_of(500, cost=0.02, gap=0.05)
    assert rests[:3] == [0, 0, 0]
    assert share == pytest.approx(SHARE, rel=0.05)


def test_costly_work_holds_up_no_update_for_long():
    assert max(rests_of(5, cost=0.14, gap=0)[0]) == pytest.approx(0.4)
