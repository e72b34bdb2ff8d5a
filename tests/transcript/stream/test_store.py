import pytest

from transcript.registry import RendererRegistry
from transcript.stream import ops
from transcript.stream.pagination import PageQuery, entity_ordinal, paginate
from transcript.stream.store import SessionStore, Transcript

STEP = {"kind": "step", "stepId": "t1.1", "turnId": "t1", "ordinal": 1, "state": "running"}


def turn(ordinal, **fields):
    return {"kind": "turn", "turnId": f"t{ordinal}", "ordinal": ordinal, "steps": [], **fields}


def marker(name):
    return {"kind": "marker", "markerId": name, "marker": "goal"}


def ids(items):
    return [item.get("turnId") or item["markerId"] for item in items]


@pytest.fixture
def store():
    return Transcript("main")


def test_items_find_their_place_and_keep_it(store):
    store.apply([ops.upsert_turn(turn(3)), ops.upsert_aside(marker("m1")), ops.upsert_turn(turn(1))])
    store.apply(
        [ops.upsert_aside(marker("m2"), before_turn=2), ops.upsert_aside(marker("m1"), before_turn=0)]
    )
    assert ids(store.snapshot()["items"]) == ["t1", "m2", "t3", "m1"]


def test_a_frame_without_parents_makes_skeletons_and_headers_keep_their_children(store):
    frame = {"kind": "text", "frameId": "t1.1.f1", "text": "hi"}
    store.apply([ops.upsert_frame(STEP, frame)])
    skeleton = store.snapshot()["items"][0]
    assert (skeleton["state"], skeleton["origin"], skeleton["ordinal"]) == ("running", {"kind": "other"}, 1)
    store.apply([ops.upsert_turn(turn(1, state="completed")), ops.upsert_step(STEP | {"state": "completed"})])
    assert store.snapshot()["items"] == [
        turn(1, state="completed", steps=[STEP | {"state": "completed", "frames": [frame]}])
    ]
    assert skeleton["steps"][0]["state"] == "running", "an earlier snapshot must stay as it was"


@pytest.mark.parametrize(
    ("offset", "text", "after", "expected"),
    [
        (3, "def", "a🙂cdef", None),
        (1, "🙂", "a🙂c", None),
        (1, "🙂cd", "a🙂cd", None),
        (4, "x", "a🙂c", 3),
        (1, "xyz", "a🙂c", 3),
    ],
)
def test_append_counts_code_points_and_reports_gaps(store, offset, text, after, expected):
    store.apply([ops.upsert_frame(STEP, {"kind": "text", "frameId": "f", "text": "a🙂c"})])
    accepted, gap = store.apply([ops.append_to_frame(STEP, "f", offset, text)])
    assert store.snapshot()["items"][0]["steps"][0]["frames"][0]["text"] == after
    assert (gap and (gap.expected, gap.got)) == (expected and (expected, offset))
    assert bool(accepted) == (after != "a🙂c")


def test_append_makes_a_missing_task_but_not_a_missing_frame(store):
    accepted, gap = store.apply([ops.append_to_frame(STEP, "f", 0, "x"), ops.append_to_task("job", 0, "out")])
    assert (len(accepted), gap.expected, gap.target["type"]) == (1, 0, "frame")
    assert store.snapshot()["items"] == []
    assert store.snapshot()["tasks"] == [
        {"taskId": "job", "kind": "other", "state": "running", "detached": False, "outputTail": "out"}
    ]


def test_meta_merges_and_null_clears(store):
    store.apply(
        [ops.merge_meta({"goal": {"a": 1}, "modes": {"plan": {"version": 1}}, "agent": {"model": "m"}})]
    )
    store.apply([ops.merge_meta({"modes": {"swarm": {}}, "agent": {"permission": "yolo"}})])
    assert store.snapshot()["meta"]["modes"] == {"plan": {"version": 1}, "swarm": {}}
    store.apply([ops.merge_meta({"goal": None, "modes": {"plan": None, "swarm": None}})])
    assert store.snapshot()["meta"] == {"agent": {"model": "m", "permission": "yolo"}}


def test_removing_a_turn_takes_its_interactions_and_leaves_its_tasks(store):
    store.apply(
        [
            ops.upsert_frame(STEP, {"kind": "tool", "frameId": "f", "toolCallId": "call"}),
            ops.upsert("interaction", {"interactionId": "gone", "toolCallId": "call"}),
            ops.upsert("interaction", {"interactionId": "kept", "toolCallId": "other"}),
            ops.upsert("task", {"taskId": "job"}),
            ops.remove_items(["t1", "unknown"]),
        ]
    )
    snapshot = store.snapshot()
    assert (snapshot["items"], snapshot["tasks"]) == ([], [{"taskId": "job"}])
    assert [each["interactionId"] for each in snapshot["interactions"]] == ["kept"]


def test_listeners_hear_only_of_what_changed(store):
    heard = []
    store.listeners.append(lambda agent_id, accepted: heard.append((agent_id, len(accepted))))
    store.apply([ops.upsert_turn(turn(0))] * 2)
    store.apply([ops.upsert_turn(turn(0))])
    assert heard == [("main", 1)]


def test_a_snapshot_of_the_tail(store):
    store.apply([ops.upsert_turn(turn(0)), ops.upsert_turn(turn(1)), ops.upsert_aside(marker("m1"))])
    assert (ids(store.snapshot(1)["items"]), store.snapshot(1)["hasMoreOlder"]) == (["t1", "m1"], True)
    assert store.snapshot(0)["items"] == []
    assert "hasMoreOlder" not in store.snapshot(2)


def test_the_roster_stamps_disposal_once_and_keeps_the_transcript():
    session, heard = SessionStore(), []
    session.roster_listeners.append(heard.append)
    session.describe({"agentId": "a"})
    session.transcript("a").apply([ops.upsert_turn(turn(0))])
    session.dispose("a", "first")
    session.dispose("a", "second")
    assert heard[1:] == [[{"agentId": "a", "disposedAt": "first"}]]
    assert ids(session.transcript("a").snapshot()["items"]) == ["t0"]
    session.remove("a")
    assert (heard[-1], session.transcripts) == ([], {})


@pytest.mark.parametrize(
    ("query", "page", "has_more"),
    [
        (PageQuery(), "head t0 t2 m t10", False),
        (PageQuery(2), "t2 m t10", True),
        (PageQuery(1, before_turn="t10"), "t2 m", True),
        (PageQuery(5, before_turn="t1"), "head t0", False),
        (PageQuery(1, after_turn="t0"), "t2 m", True),
        (PageQuery(5, after_turn="t3"), "t10", False),
        (PageQuery(5, after_turn="t10"), "", False),
    ],
)
def test_pages_count_turns_and_bring_their_markers(query, page, has_more):
    items, more = paginate([marker("head"), turn(0), turn(2), marker("m"), turn(10)], query, entity_ordinal)
    assert (ids(items), more) == (page.split(), has_more)


def test_the_registry_ignores_case_for_tools_only_and_the_last_registration_wins():
    views = RendererRegistry()
    views.tools.register("Bash")("first")
    views.tools.register("bash")("second")
    views.markers.register("undo")("marker")
    assert (views.tools.find("BASH"), views.tools.find("Other"), views.markers.find("Undo")) == (
        "second",
        None,
        None,
    )
    views.tools.fallback = "generic"
    assert views.tools.find("Other") == "generic"
