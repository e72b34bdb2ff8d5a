"""Finds the real model of each request without a fold, from the records that have `MODEL_CLUES`."""

from collections.abc import Callable, Iterable

from transcript.history.ledger import Ledger, agreed_name
from transcript.history.nodes import Spend
from transcript.values import Json, as_dict, as_text, as_time
from transcript.wire.catalogue import LOOP_EVENT
from transcript.wire.usage_skim import Charge, charges_since_fork

_AT_THE_END = 1 << 62
_FEW_STEPS = 4


def named_charges(
    journals: Iterable[Iterable[list[Json]]], may_add_up: Callable[[int, int], bool]
) -> list[Charge]:
    """Return the charges of a session's agents since its last fork. Each journal comes in batches."""
    readers = []
    for batches in journals:
        readers.append(_ModelReader(may_add_up))
        for records in batches:
            readers[-1].take(records)
    charges = [charge for reader in readers for charge in reader.charges()]
    names = {
        model: agreed_name(model, (reader.ledger.real_name(model, _AT_THE_END) for reader in readers))
        for model in {charge[1] for charge in charges}
    }
    return [(time, names[model], usage, requests) for time, model, usage, requests in charges]


class _ModelReader:
    """Reads one journal. Where the model stays the same, its requests are added up without the ledger."""

    def __init__(self, may_add_up: Callable[[int, int], bool]) -> None:
        self.ledger = Ledger()
        self._may_add_up = may_add_up
        self._spends: list[tuple[int, Spend]] = []
        self._added_up: list[Charge] = []
        self._of_step: Spend | None = None
        self._line = 0
        """A ledger needs only the order of the records."""

    def charges(self) -> list[Charge]:
        return [*((time, spend.model, spend.usage, 1) for time, spend in self._spends), *self._added_up]

    def take(self, records: list[Json]) -> None:
        """The first step names the model, and the next batch may still rename the last one."""
        steps = [index for index, record in enumerate(records) if record.get("usageScope") == "turn"]
        if len(steps) < _FEW_STEPS:
            self._enter(records)
            return
        self._enter(records[: steps[1]])
        middle = records[steps[1] : steps[-1]]
        if model := self._only_model(middle):
            spent = [record for record in middle if record["type"] == "usage.record"]
            charges = charges_since_fork([spent], self._may_add_up)
            self._added_up += ((time, model, usage, requests) for time, _, usage, requests in charges)
        else:
            self._enter(middle)
        self._enter(records[steps[-1] :])

    def _only_model(self, records: list[Json]) -> str:
        """The real name of the latest alias, if these records use no other alias or name, and do not fork."""
        alias = self._spends[-1][1].alias if self._spends else ""
        if not self.ledger.is_named(alias):
            return ""
        model = self.ledger.real_name(alias, _AT_THE_END)
        for record in records:
            kind = record["type"]
            if kind == "usage.record":
                is_same = record.get("model") == alias
            elif kind == LOOP_EVENT:
                is_same = as_dict(record.get("event")).get("model", model) == model
            else:
                is_same = kind == "llm.request" and record.get("modelAlias", alias) == alias
                is_same = is_same and record.get("model") == model
            if not is_same:
                return ""
        return model

    def _enter(self, records: list[Json]) -> None:
        ledger = self.ledger
        for line, record in enumerate(records, self._line + 1):
            kind = record["type"]
            if kind == "usage.record" and type(record.get("usage")) is dict:
                spend = ledger.record(line, record, None)
                self._spends.append((as_time(record.get("time")), spend))
                if record.get("usageScope") == "turn":
                    self._of_step = spend
            elif kind == LOOP_EVENT and (event := as_dict(record.get("event"))).get("type") == "step.end":
                if self._of_step and (model := as_text(event.get("model"))):
                    ledger.name(line, self._of_step.alias, model, self._of_step)
                self._of_step = None
            elif kind == "llm.request":
                ledger.request(line, record)
            elif kind == "forked":
                self._spends, self._added_up = [], []
        self._line += len(records)
