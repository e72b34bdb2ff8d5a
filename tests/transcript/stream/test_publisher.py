import pytest

from transcript.stream import ops
from transcript.stream.publisher import Stream
from transcript.stream.replica import Replica
from transcript.stream.sequencing import KEPT_BATCHES
from transcript.stream.store import Transcript

STEP = {"kind": "step", "stepId": "t0.1", "turnId": "t0", "ordinal": 1}
BATCH = [
    ops.upsert_turn({"kind": "turn", "turnId": "t0", "ordinal": 0}),
    ops.upsert_step(STEP),
    ops.append_to_task("job", 0, "x"),
]


class Producer:
    def __init__(self, *agent_ids):
        self.stream, self.stores, self.events = Stream(), {}, []
        for agent_id in agent_ids:
            self.add(agent_id)

    def add(self, agent_id):
        self.stores[agent_id] = Transcript(agent_id)
        self.stream.add_agent(agent_id, self.stores[agent_id].snapshot)

    def publish(self, agent_id, batch):
        self.stores[agent_id].apply(batch)
        self.stream.publish(agent_id, batch)

    def subscribe(self, grades, **options):
        return self.stream.subscribe(self.events.append, grades, **options)

    def heard(self):
        events, self.events[:] = self.events[:], []
        return [(e["agent_id"], e["seq"], len(e["ops"]) if "ops" in e else "reset") for e in events]


@pytest.mark.parametrize(("grade", "delivered"), [("turn", 1), ("block", 2), ("delta", 3)])
def test_a_grade_decides_which_ops_arrive(grade, delivered):
    producer = Producer("main")
    producer.subscribe({"main": grade})
    producer.publish("main", BATCH)
    assert producer.heard() == [("main", 0, "reset"), ("main", 1, delivered)]


def test_the_star_covers_agents_that_have_no_grade_and_those_that_come_later():
    producer = Producer("main", "quiet")
    subscription = producer.subscribe({"*": "turn", "quiet": "off"})
    producer.add("late")
    producer.publish("quiet", BATCH)
    assert producer.heard() == [("main", 0, "reset"), ("late", 0, "reset")]
    subscription.detach("late")
    producer.publish("late", BATCH)
    assert producer.heard() == []
    subscription.detach("*")
    assert producer.stream.subscriptions == []


def test_raising_a_grade_resets_and_lowering_does_not():
    producer = Producer("main")
    producer.publish("main", BATCH)
    subscription = producer.subscribe({"main": "turn"}, tail_turns=None)
    subscription.set_grades({"main": "delta"})
    subscription.set_grades({"main": "block"})
    assert [len(event["snapshot"]["items"][0]["steps"]) for event in producer.events] == [0, 1]


def test_a_reset_has_no_items_unless_asked_and_a_batch_that_filters_to_nothing_is_not_sent():
    producer = Producer("main")
    producer.publish("main", BATCH)
    producer.subscribe({"main": "turn"})
    assert (producer.events[0]["snapshot"]["items"], producer.events[0]["has_more_older"]) == ([], True)
    producer.publish("main", BATCH[1:])
    producer.publish("main", BATCH)
    assert producer.heard() == [("main", 1, "reset"), ("main", 3, 1)]


def test_catch_up_replays_what_was_missed_or_else_resets():
    producer = Producer("main")
    for _ in range(3):
        producer.publish("main", BATCH)
    producer.subscribe({"*": "block"}, since={"main": 1}).close()
    assert producer.heard() == [("main", 2, 2), ("main", 3, 2)]
    producer.subscribe({"*": "block"}, since={"*": 4}).close()
    assert producer.heard() == [("main", 3, "reset")]
    for _ in range(KEPT_BATCHES):
        producer.stream.publish("main", BATCH)
    assert [producer.stream.catch_up("main", since).complete for since in (2, 3)] == [False, True]
    producer.stream.publish_reset("main")
    assert not producer.stream.catch_up("main", KEPT_BATCHES + 3).complete


def test_a_replica_that_meets_a_gap_refreshes():
    producer = Producer("main")
    replica = Replica(refresh=lambda agent_id: subscription.refresh(agent_id))
    subscription = producer.stream.subscribe(replica.receive, {"*": "delta"}, tail_turns=None)
    producer.stores["main"].apply([ops.append_to_task("job", 0, "never sent, ")])
    producer.publish("main", [ops.append_to_task("job", 12, "sent")])
    assert replica.transcript("main").snapshot()["tasks"][0]["outputTail"] == "never sent, sent"
    assert replica.cursors == {"main": 1}
