"""Giving fields of sound records values of the wrong type, and reading everything that a journal yields."""

import json

from tests.support import rebuild
from transcript.history.bodies import Bodies
from transcript.history.fold import Fold
from transcript.history.view import View
from transcript.stream import entities, ops
from transcript.stream.changes import changes
from transcript.stream.model import serialise
from transcript.stream.store import Transcript
from transcript.values import dump_json

ODD_VALUES = [
    None,
    True,
    0,
    -1,
    3,
    2**63,
    1e300,
    0.5,
    "",
    "7",
    "[/dim]\x1b[2J\ud83d",
    [],
    [None],
    [{}],
    {},
    {"a": 1},
]


def slots(value):
    """Every (container, key) in a record."""
    for key in (
        value.keys() if isinstance(value, dict) else range(len(value)) if isinstance(value, list) else ()
    ):
        yield value, key
        yield from slots(value[key])


def mutated(records, rng, count):
    records = json.loads(json.dumps(records))
    for _ in range(count):
        if places := list(slots(rng.choice(records))):
            container, key = rng.choice(places)
            if rng.random() < 0.15:
                del container[key]
            else:
                container[key] = json.loads(json.dumps(rng.choice(ODD_VALUES)))
    return "".join(json.dumps(record) + "\n" for record in records).encode()


def fold_live_and_cold(data, cuts):
    """The transcript of a client that followed the bytes as they came, and the cold one."""
    live, store = Fold(), Transcript("main")
    bodies = Bodies(live, lambda start, stop: data[start:stop])
    view = View(live.tree, 0, running=True)
    store.apply([ops.reset("main", serialise(entities.snapshot(view), bodies))])
    for start, stop in zip([0, *cuts], [*cuts, len(data)], strict=True):
        live.feed(data[start:stop])
        live.pause()
        if live.reader.misread:
            return fold_live_and_cold(data, [])
        old, view = view, View(live.tree, live.tree.line, running=True)
        batch = changes(old, view)
        store.apply(
            serialise([ops.reset("main", entities.snapshot(view))] if batch is None else batch, bodies)
        )
    cold = rebuild(data, running=True)
    dump_json(cold)
    return store.snapshot(), cold
