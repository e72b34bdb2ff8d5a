"""A session that is followed lists the same changes as one that is opened cold."""

from tests.support import open_session
from tests.workshop import Workshop
from vis.session.file_history import changes_in


def listing(session, lines):
    changes = changes_in(session.present("main"), [lines])
    calls = {each.path: [call.line for _, call in each.calls] for each in changes.files}
    return calls, [*changes.only_read], changes.shell_calls


def test_a_growing_session_lists_any_range_as_a_cold_open_does(tmp_path):
    shop = Workshop(tmp_path, {"a.py": "0\n", "b.py": "b\n"})
    for number in range(4):
        with shop.turn():
            shop.edit("a.py", str(number), str(number + 1))
            shop.shell()
            shop.read("b.py")
            shop.write(f"new{number}.py", "x\n")
    journal = shop.save() / "agents/main/wire.jsonl"
    lines = journal.read_bytes().splitlines(keepends=True)
    journal.write_bytes(lines[0])
    live = open_session(shop.built.directory)
    live.load_all()
    for count, line in enumerate(lines[1:], 2):
        with journal.open("ab") as file:
            file.write(line)
        live.refresh()
        for line_range in ((0, count), (count // 3, count), (0, count * 2 // 3)):
            assert listing(live, line_range) == listing(open_session(shop.built.directory), line_range)
    assert listing(live, (0, len(lines)))[1:] == (["b.py"], 4)


def test_a_result_that_comes_in_a_later_turn_reaches_the_list(built):
    main = built.main
    main.prompt("build")
    late = main.call("Bash", {"command": "make"})
    main.prompt("go on")
    main.step()
    live = open_session(built.save())
    live.load_all()
    assert listing(live, (0, main.line))[2] == 1
    main.result(late, 'Tool "Bash" was not run', error=True)
    built.save()
    live.refresh()
    assert listing(live, (0, main.line))[2] == 0
