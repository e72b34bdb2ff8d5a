"""The tokens spent up to any line."""

from collections.abc import Iterable
from sys import intern

from transcript.history.nodes import Spend, Step
from transcript.stamped import Fact, Stamped
from transcript.usage import Usage, total_usage, usage_of_record
from transcript.values import Json, as_text

_BLOCK = 64


class Ledger(Stamped[Spend]):
    """All `usage.record`s. Totals are cached for each block of records, on first use.

    A record names its model by an alias. The real name comes before it in `llm.request`, or
    after it in `step.end`.
    """

    def __init__(self) -> None:
        super().__init__()
        self.stepless: Stamped[Spend] = Stamped()
        """The requests that are not steps: compactions, automatic reviews and predictions."""
        self._totals: dict[int, dict[str, Usage]] = {0: {}}
        self._names: dict[str, Fact[str]] = {}
        self._unnamed: dict[str, list[Spend]] = {}
        self._renamed: Stamped[Spend] = Stamped()
        self._requested_model = ""
        """The model of a request that named no alias. It is kept until the `usage.record` names one."""

    def request(self, line: int, record: Json) -> None:
        """Add an `llm.request`."""
        alias, model = as_text(record.get("modelAlias")), as_text(record.get("model"))
        self._requested_model = "" if alias else model
        if alias and model:
            self.name(line, alias, model)

    def record(self, line: int, record: Json, step: Step | None) -> Spend:
        """Add a `usage.record`."""
        alias, usage = intern(as_text(record.get("model"))), usage_of_record(record)
        if self._requested_model:
            self.name(line, alias, self._requested_model)
            self._requested_model = ""
        name = self._names.get(alias)
        spend = Spend(line, alias, name.now if name else alias, usage, step)
        if name is None:
            self._unnamed.setdefault(alias, []).append(spend)
        self.add(line, spend)
        if step is None:
            self.stepless.add(line, spend)
        return spend

    def name(self, line: int, alias: str, model: str, spend: Spend | None = None) -> None:
        """Map an alias to a model from this line on, and for `spend` and earlier unnamed records."""
        if alias not in self._names:
            self._names[alias] = Fact(alias)
        self._names[alias].set(line, model)
        if alias not in self._unnamed and (spend is None or spend.model == model):
            return
        for each in (*self._unnamed.pop(alias, ()), spend):
            if each and each.model != model and not each.renamed_line:
                each.renamed_line, each.model = line, model
                self._renamed.add(line, each)

    def is_named(self, alias: str) -> bool:
        return alias in self._names

    def real_name(self, alias: str, at: int) -> str:
        """Return the model behind an alias, or the alias itself if no record names the model."""
        return name.at(at) if (name := self._names.get(alias)) else alias

    def by_model(self, at: int, *, named_at: int = 0) -> dict[str, Usage]:
        """Return each model's usage up to `at`, with the names known at the later line `named_at`."""
        totals, left = self._by_first_name(at), set()
        for spend in self._renamed.until(named_at or at):
            if spend.line <= at:
                totals[spend.first_model] = totals[spend.first_model].minus(spend.usage)
                totals[spend.model] = total_usage([totals.get(spend.model, Usage()), spend.usage])
                left.add(spend.first_model)
        return {model: usage for model, usage in totals.items() if any(usage) or model not in left}

    def _by_first_name(self, at: int) -> dict[str, Usage]:
        count = self.count(at)
        blocks = count // _BLOCK
        for block in range(len(self._totals) - 1, blocks):
            self._totals[block + 1] = self._added(block, (block + 1) * _BLOCK)
        return self._added(blocks, count)

    def total(self, at: int) -> Usage:
        return total_usage(self._by_first_name(at).values())

    def _added(self, block: int, stop: int) -> dict[str, Usage]:
        usages = {model: [usage] for model, usage in self._totals[block].items()}
        for spend in self.values[block * _BLOCK : stop]:
            usages.setdefault(spend.first_model, []).append(spend.usage)
        return {model: total_usage(each) for model, each in usages.items()}


def agreed_name(name: str, real_names: Iterable[str]) -> str:
    """Return the real name for an alias that this agent never resolved, if the other agents agree on one."""
    told = set(real_names) - {name}
    return told.pop() if name and len(told) == 1 else name or "unknown"
