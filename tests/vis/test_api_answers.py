"""The API's review, why, trace, profile, revert preview and blame."""

import pytest

from tests.project import ProjectOnDisk
from tests.support import run_json
from vis.api import SessionError, blame, open_session


@pytest.fixture
def shop(tmp_path):
    shop = ProjectOnDisk(tmp_path, {"src/cart.py": "total_price = 1\n", "b.py": "b = 1\n"})
    with shop.turn("Fix src/cart.py"):
        shop.read("src/cart.py")
        shop.call = shop.edit("src/cart.py", "total_price = 1", "total_price = 2")
        shop.edit("b.py", "1", "2")
    shop.lay_out()
    return shop


@pytest.fixture
def session(shop):
    with open_session(shop.save(), home=shop.home) as opened:
        yield opened


def test_the_answers_are_the_commands_and_always_fresh(shop, session):
    assert session.review()["checks"] == session.trace("pytest")["stays"] == []
    with shop.turn("Run pytest"):
        shop.main.tool("Bash", {"command": "pytest"}, "1 passed")
    given = shop.save(), "--home", shop.home
    assert session.review(turn=0)["checks"] == []
    for answer, field, command in [
        (session.review(), "checks", ("review", *given)),
        (session.why(call=shop.call.id), "pieces", ("why", *given, "--call", shop.call.id)),
        (session.why(at="t0.1"), "pieces", ("why", *given, "--at", "t0.1")),
        (session.trace("pytest"), "stays", ("trace", "pytest", *given)),
        (session.profile(), "items", ("profile", *given)),
    ]:
        assert answer[field]
        assert answer == run_json(*command)
    assert session.profile(until="2001-01-01")["items"] == []


def test_a_revert_preview_writes_nothing(shop, session, state_folder):
    preview = session.preview_revert(turn=0)
    assert preview == run_json("revert", shop.save(), "--home", shop.home, "--turn", 0)
    assert [each["outcome"] for each in preview["files"]] == ["reverted", "reverted"]
    assert session.preview_revert("src", turn="0..")["files"] == preview["files"][1:]
    assert session.preview_revert(call=shop.call.id)["files"] == preview["files"][1:]
    assert (preview["written"], shop.on_disk(), state_folder.exists()) == (False, shop.files, False)


def test_blame_is_the_commands(shop, session):
    path = shop.root / "src/cart.py"
    assert blame(path, home=shop.home) == run_json("blame", path, "--home", shop.home)
    [line] = blame(path, line=1, home=shop.home)["lines"]
    assert (line["call_id"], line["prompt"]) == (shop.call.id, "Fix src/cart.py")
    with pytest.raises(SessionError, match="has no line 2"):
        blame(path, line=2, home=shop.home)


def test_damage_is_a_warning(shop, session):
    with (shop.save() / "agents/main/wire.jsonl").open("ab") as journal:
        journal.write(b"junk\n")
    with pytest.warns(UserWarning, match="main, line"):
        session.review()


def test_wrong_calls_say_why(session):
    for wrong in (session.why, session.preview_revert, lambda: session.preview_revert(turn=0, undone=True)):
        with pytest.raises(ValueError, match="exactly one of"):
            wrong()
    with pytest.raises(ValueError, match="go with call"):
        session.preview_revert(turn=0, agent="main")
    with pytest.raises(TypeError, match="turn must be"):
        session.review(turn=[0])
