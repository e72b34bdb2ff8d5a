import pytest

from transcript.history.bodies import Bodies
from transcript.history.fold import Fold
from transcript.history.view import Surroundings, View
from transcript.stream.model import serialise
from transcript.stream.publisher import Stream
from transcript.stream.replica import Replica
from transcript.stream.sequencing import KEPT_BATCHES
from transcript.usage import Usage
from vis.demo.builder.session import Journal


class Agent:
    """In its first turn, with a task that prints."""

    def __init__(self):
        self.journal, self.fold, self.output = Journal(), Fold(), ""
        self.journal.prompt("build it")
        self.journal.start_task("make", "the build")
        self.journal.end_step()

    def view(self):
        tree = self.fold.tree
        self.fold.feed(self.journal.bytes(after=tree.line))
        self.fold.pause()
        outputs = {tree.tasks.values[0].id: self.output}
        return View(tree, tree.line, running=True, surroundings=Surroundings(outputs=outputs))


class NoSubagents:
    def usage(self, agent_id, turn):
        return Usage()

    def lineage(self, agent_id):
        return [agent_id]

    def turns_affected(self, agent_id, moved, since):
        return ()


class Producer:
    def __init__(self, *agent_ids):
        self.stream, self.agents, self.events = Stream(NoSubagents()), {}, []
        for agent_id in agent_ids:
            self.add(agent_id)

    def add(self, agent_id):
        self.agents[agent_id] = Agent()
        self.stream.advance(agent_id, self.agents[agent_id].view())

    def print(self, agent_id, text="x"):
        self.agents[agent_id].output += text
        self.stream.advance(agent_id, self.agents[agent_id].view())

    def work(self, agent_id):
        self.agents[agent_id].journal.tool("Read", {"path": "a"}, "1\ta")
        self.print(agent_id)

    def subscribe(self, grades, **options):
        return self.stream.subscribe(self.events.append, grades, **options)

    def heard(self):
        events, self.events[:] = self.events[:], []
        return [(e["agent_id"], e["seq"], e["type"].removeprefix("transcript.")) for e in events]


@pytest.mark.parametrize(
    ("grade", "delivered"),
    [("turn", set()), ("block", {"step.upsert"}), ("delta", {"step.upsert", "append"})],
)
def test_a_grade_decides_which_ops_arrive(grade, delivered):
    producer = Producer("main")
    producer.subscribe({"main": grade})
    producer.work("main")
    assert {op["op"] for op in producer.events[1]["ops"]} & {"step.upsert", "append"} == delivered
    assert producer.heard() == [("main", 0, "reset"), ("main", 1, "ops")]


def test_the_star_covers_agents_that_have_no_grade_and_those_that_come_later():
    producer = Producer("main", "quiet")
    subscription = producer.subscribe({"*": "turn", "quiet": "off"})
    producer.add("late")
    producer.work("quiet")
    assert producer.heard() == [("main", 0, "reset"), ("late", 0, "reset")]
    subscription.detach("late")
    producer.work("late")
    assert producer.heard() == []
    subscription.detach("*")
    assert producer.stream.subscriptions == []


def test_raising_a_grade_resets_and_lowering_does_not():
    producer = Producer("main")
    subscription = producer.subscribe({"main": "turn"}, tail_turns=None)
    subscription.set_grades({"main": "delta"})
    subscription.set_grades({"main": "block"})
    turns = [next(iter(event["snapshot"]["items"])) for event in producer.events]
    assert [len(turn["steps"]) for turn in turns] == [0, 1]


def test_a_reset_has_no_items_unless_asked_and_a_batch_that_filters_to_nothing_is_not_sent():
    producer = Producer("main")
    producer.subscribe({"main": "turn"})
    assert ([*producer.events[0]["snapshot"]["items"]], producer.events[0]["has_more_older"]) == ([], True)
    producer.print("main")
    producer.work("main")
    assert producer.heard() == [("main", 0, "reset"), ("main", 2, "ops")]


def test_catch_up_replays_what_was_missed_or_else_resets():
    producer = Producer("main")
    producer.stream.subscribe(lambda event: None, {"*": "turn"})
    for _ in range(3):
        producer.work("main")
    producer.subscribe({"*": "block"}, since={"main": 1}).close()
    assert producer.heard() == [("main", 2, "ops"), ("main", 3, "ops")]
    producer.subscribe({"*": "block"}, since={"*": 4}).close()
    assert producer.heard() == [("main", 3, "reset")]
    for _ in range(KEPT_BATCHES):
        producer.print("main")
    assert [producer.stream.catch_up("main", since).complete for since in (2, 3)] == [False, True]
    producer.add("main")
    assert not producer.stream.catch_up("main", KEPT_BATCHES + 3).complete


def test_what_nobody_followed_becomes_one_batch_when_it_is_asked_for():
    producer, replica = Producer("main"), Replica()
    producer.stream.subscribe(replica.receive, {"*": "delta"}, tail_turns=None).close()
    producer.subscribe({"other": "delta"})
    for _ in range(3):
        producer.work("main")
    assert producer.stream.sequencers["main"].seq == 0
    producer.subscribe({"*": "delta"}, since=replica.cursors)
    replica.receive(producer.events[0])
    assert producer.heard() == [("main", 1, "ops")]
    snapshot = replica.transcript("main").snapshot()
    assert (len(snapshot["items"][0]["steps"]), snapshot["tasks"][0]["outputTail"]) == (4, "xxx")


def test_a_new_subscriber_gets_no_batch_before_its_reset():
    producer = Producer("main")
    producer.work("main")
    producer.subscribe({"*": "delta"})
    assert producer.heard() == [("main", 1, "reset")]


def test_a_replica_that_meets_a_gap_refreshes():
    def receive(event):
        replica.receive(serialise(event, bodies))

    producer = Producer("main")
    agent = producer.agents["main"]
    bodies = Bodies(agent.fold, lambda start, stop: agent.journal.bytes()[start:stop])
    replica = Replica(refresh=lambda agent_id: subscription.refresh(agent_id))
    subscription = producer.stream.subscribe(receive, {"*": "block"}, tail_turns=None)
    producer.print("main", "never sent, ")
    subscription.set_grades({"*": "delta"}, since={"main": 1})
    producer.print("main", "sent")
    assert replica.transcript("main").snapshot()["tasks"][0]["outputTail"] == "never sent, sent"
    assert replica.cursors == {"main": 2}
