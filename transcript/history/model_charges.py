"""Finds the real model of each request without a fold, from the records that have `MODEL_CLUES`."""

from collections.abc import Iterable

from transcript.history.ledger import Ledger, agreed_name
from transcript.history.nodes import Spend
from transcript.values import Json, as_dict, as_text, as_time
from transcript.wire.catalogue import LOOP_EVENT
from transcript.wire.usage_skim import Charge

_AT_THE_END = 1 << 62


def named_charges(journals: Iterable[Iterable[Json]]) -> list[Charge]:
    """Return a charge for each request that the agents of a session made since its last fork."""
    ledgers: list[Ledger] = []
    own: list[tuple[int, Spend]] = []
    for records in journals:
        ledgers.append(Ledger())
        own += _enter(records, ledgers[-1])
    names = {
        model: agreed_name(model, (ledger.real_name(model, _AT_THE_END) for ledger in ledgers))
        for model in {spend.model for _, spend in own}
    }
    return [(time, names[spend.model], spend.usage) for time, spend in own]


def _enter(records: Iterable[Json], ledger: Ledger) -> list[tuple[int, Spend]]:
    own: list[tuple[int, Spend]] = []
    of_step: Spend | None = None
    for line, record in enumerate(records, 1):  # a ledger needs only their order
        kind = record["type"]
        if kind == "usage.record" and type(record.get("usage")) is dict:
            spend = ledger.record(line, record, None)
            own.append((as_time(record.get("time")), spend))
            of_step = spend if record.get("usageScope") == "turn" else of_step
        elif kind == LOOP_EVENT and (event := as_dict(record.get("event"))).get("type") == "step.end":
            if of_step and (model := as_text(event.get("model"))):
                ledger.name(line, of_step.alias, model, of_step)
            of_step = None
        elif kind == "llm.request":
            ledger.request(line, record)
        elif kind == "forked":
            own.clear()
    return own
