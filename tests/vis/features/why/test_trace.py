import pytest

from tests.support import run, run_json


def read_needle(built):
    built.main.turn("Look", tools=[("Read", {"path": "a"}, "the needle")])


@pytest.mark.parametrize("reason", ["compaction", "undo", "clear"])
def test_a_stay_ends_with_its_reason(built, reason):
    built.main.turn("First")
    read_needle(built)
    {"compaction": lambda: built.main.compact("S"), "undo": built.main.undo, "clear": built.main.clear}[
        reason
    ]()
    (stay,) = run_json("trace", "needle", built.save())["stays"]
    assert (stay["steps"], stay["entered"]["kind"], stay["left"]["reason"]) == (["t1.2"], "result", reason)


def test_of_two_events_between_requests_the_one_that_dropped_it_is_named(built):
    read_needle(built)
    built.main.compact("S")
    built.main.clear()
    directory = built.save()
    assert run_json("trace", "needle", directory)["stays"][0]["left"]["reason"] == "compaction"
    assert run_json("trace", "Look", directory)["stays"][0]["left"]["reason"] == "clear"


def test_a_compaction_whose_summary_had_the_text_is_not_blamed(built):
    read_needle(built)
    built.main.compact("We found the needle")
    built.main.clear()
    assert run_json("trace", "needle", built.save())["stays"][0]["left"]["reason"] == "clear"


def test_a_summary_that_has_the_text_keeps_the_stay_unbroken(built):
    read_needle(built)
    built.main.compact("We found the needle")
    built.main.turn("Go on")
    (stay,) = run_json("trace", "needle", built.save())["stays"]
    assert (stay["steps"], stay["left"]) == (["t0.2", "t1.1"], None)
    assert "in the context from t0.2 to t1.1" in run("trace", "needle", built.save()).stdout


def test_escapes_in_arguments_hide_nothing(built):
    built.main.turn("Write", tools=[("Write", {"path": "a", "content": 'say "hi"\nnow'}, "")])
    assert run_json("trace", 'say "hi"\nnow', built.save())["stays"][0]["entered"]["kind"] == "reply"


def test_a_text_that_no_request_had_is_found_elsewhere(built):
    built.main.turn("Hello", reply="the last words")
    result = run("trace", "last words", built.save())
    assert result.exit_code == 1
    assert "no recorded request has come since" in result.stdout
    assert "nowhere in the session" in run("trace", "absent", built.save()).stdout


def test_a_text_that_was_undone_before_any_request_says_so(built):
    built.main.turn("Hello", reply="the last words")
    built.main.undo()
    (place,) = run_json("trace", "last words", built.save())["elsewhere"]
    assert place["why"].startswith("it was undone")
