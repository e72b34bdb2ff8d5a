import pytest

from tests.support import open_session
from vis.features.tail.feed import Feed
from vis.render.row import row_text


@pytest.mark.parametrize("seen_running", [False, True])
def test_a_tasks_output_is_printed_once_and_before_its_end(built, seen_running):
    main = built.main
    main.prompt("go")
    main.step()
    session = open_session(built.save(), clock=lambda: main.now, assume_running=True)
    session.load_all()
    feed, lines = Feed(session, {"*": "delta"}), []

    def read():
        built.save()
        session.refresh()
        lines.extend(map(row_text, feed.news()))

    task = main.start_task("make")
    main.task_output(task, "one\n")
    if seen_running:
        read()
    main.task_output(task, "two")
    main.end_task(task, "failed")
    read()
    assert "failed" in lines[-1]
    main.end_turn()
    read()
    assert [line.partition("│ ")[2].strip() for line in lines if "│" in line] == ["one", "two"]
