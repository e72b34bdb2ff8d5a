"""`u` in the app."""

import pytest

from tests.project import ProjectOnDisk
from tests.support import drive

pytestmark = pytest.mark.usefixtures("state_folder")
TEXT = "".join(f"v{number} = {number}\n" for number in range(20))


@pytest.fixture
def shop(tmp_path):
    shop = ProjectOnDisk(tmp_path, {"a.py": TEXT})
    with shop.turn("Undone"):
        shop.write("b.py", "b\n")
    shop.main.undo()
    with shop.turn("Two hunks and one more"):
        shop.write("a.py", TEXT.replace("= 2\n", "= x\n").replace("= 9\n", "= y\n"))
        shop.edit("a.py", "v15 = 15", "v15 = z")
    shop.lay_out()
    return shop


def marks_left(shop):
    files = shop.on_disk()
    return "".join(mark for mark in "xyz" if mark.encode() in files["a.py"]) + (
        "b" if "b.py" in files else ""
    )


@pytest.mark.parametrize(
    ("keys", "left"),
    [
        (["g", "u"], "xyz"),
        (["2", "K", "u"], "xyz"),
        (["G", "K", "u"], "b"),
        (["G", "u"], "xyb"),
        (["d", "u", "enter"], "b"),
        (["d", "u", "j", "enter"], ""),
        (["d", "space", "j", "u"], "zb"),
        (["d", "enter", "J", "u", "enter"], "xzb"),
    ],
    ids=["undo", "undo in Branches", "turn", "call", "file", "all files", "call in Files", "hunk"],
)
async def test_it_asks_and_then_writes(shop, keys, left):
    async with drive(shop.save(), home=shop.home) as app:
        await app.press(*keys)
        assert ("Take back" in app.text, shop.on_disk()) == (True, shop.files)
        await app.press("enter")
        assert ("revert --restore" in app.text, marks_left(shop)) == (True, left)


async def test_esc_writes_nothing_and_a_revert_can_be_undone_at_once(shop):
    async with drive(shop.save(), home=shop.home, size=(80, 24)) as app:
        await app.press("g", "u", "escape")
        assert shop.on_disk() == shop.files
        await app.press("u", "enter", "enter")
        assert marks_left(shop) == "xyz"
        await app.press("enter")
        assert shop.on_disk() == shop.files


async def test_a_file_that_changes_while_it_asks_is_not_written(shop):
    async with drive(shop.save(), home=shop.home) as app:
        await app.press("g", "u")
        shop.lay_out({"b.py": "b\nmine\n"})
        await app.press("enter")
        assert ("changed since it was read" in app.text, shop.on_disk()) == (True, shop.files)
