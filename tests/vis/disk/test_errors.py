from vis.disk.errors import SessionError


def test_a_hostile_name_stays_on_one_plain_line() -> None:
    assert str(SessionError("no 会话 a\nb\x1b[2J")) == r"no 会话 a\nb\x1b[2J"
