import pytest

from tests.support import frames_of, open_session, rebuild, run, turns_of
from vis.disk.survey import skim
from vis.features.search.query import Query
from vis.features.search.run import search, texts_of_hit

PIECES = ["Run", " ", "./gradle", "w asse", "mbleRe", "lease"]
WHOLE = "".join(PIECES)


@pytest.fixture
def pieces(built):
    main = built.main
    main.prompt("how?")
    main.step()
    for piece in PIECES:
        main.think("hm ")
        main.say(piece)
    main.result(main.call("Read", {"path": "x"}, "Read:158"), "body")
    main.say("Afterwards")
    main.end_step()
    main.step()
    main.result(main.call("Read", {"path": "y"}, "call_0123456789abcdef"), "body")
    main.end_turn()
    return built


def hits(built, text, **options):
    return list(search(open_session(built.save()), Query(text, **options), pytest.fail))


def test_a_reply_in_pieces_reads_as_one_up_to_a_call(pieces):
    shown = run("show", pieces.save()).stdout
    assert (shown.count("¶"), shown.count("∴")) == (2, 1)
    assert f"¶ {WHOLE}\n" in shown
    assert f"> {WHOLE}\n" in run("show", pieces.save(), "--markdown").stdout


def test_its_frames_stay_as_they_are(pieces):
    frames = frames_of(turns_of(rebuild(pieces.main))[0])
    assert [each["text"] for each in frames if each["kind"] == "text"] == [*PIECES, "Afterwards"]


@pytest.mark.parametrize("chunk", [300, 1 << 18])
@pytest.mark.parametrize(
    ("text", "is_regex"), [("assembleRelease", False), ("e", False), (r"Run \S+w", True)]
)
def test_it_is_found_once(pieces, monkeypatch, chunk, text, is_regex):
    monkeypatch.setattr(skim, "CHUNK", chunk)
    session, query = open_session(pieces.save()), Query(text, is_regex=is_regex)
    (hit,) = [each for each in search(session, query, pytest.fail) if "Run" in each.match.excerpt]
    assert (hit.kind, hit.match.excerpt) == ("reply", WHOLE)
    assert [each.text for each in texts_of_hit(session, query, hit)] == [WHOLE]


def test_nothing_is_found_across_a_call(pieces):
    assert not hits(pieces, "leaseAfter")


def test_a_call_is_found_by_its_id(pieces):
    assert [(hit.kind, hit.match.excerpt) for hit in hits(pieces, "Read:158")] == [("call id", "Read:158")]
    assert len(hits(pieces, "456789abcdef")) == 1
    assert not hits(pieces, "call_")


def test_a_result_without_its_call_is_found_by_the_id(built):
    built.main.prompt("go")
    event = {"type": "tool.result", "toolCallId": "Bash:9", "result": {"output": "x"}}
    line = built.main.add("context.append_loop_event", event=event)
    assert [hit.line for hit in hits(built, "Bash:9")] == [line]
