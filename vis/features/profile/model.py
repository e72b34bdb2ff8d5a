"""The profile of a session: every part of its requests, with the input that it cost."""

from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass, field
from functools import cache
from itertools import accumulate

from transcript.context.carried import Content, Part, RequestHistory
from transcript.context.contents import content_kind, content_name
from transcript.context.conversation import StoredMessage
from transcript.context.preamble import TOOLS_NOT_RECORDED
from transcript.context.sizes import Size, first_size, measure, request_usage
from transcript.history.nodes import Call, Spend, Step, calls_of
from transcript.history.prompt_cache import cache_drops, changes_before, pause_before
from transcript.values import as_text
from transcript.wire.messages import text_of
from vis.disk.survey.period import Period
from vis.features.profile.charges import Billing, Charge, Charges, charge_of, usage_of
from vis.session.scene import Scene
from vis.session.spending.costs import ModelNames
from vis.session.spending.money import Money, Prices

IN_EVERY_REQUEST = ("system", "tool_definition")
"""The kinds that are no messages, and so have no place in a turn."""
PREDICTIONS = "predictions of the next prompt"
PAUSE, MODEL_CHANGE = "pause", "a change of model"


@dataclass(slots=True, eq=False)
class Item(Size):
    """One part of the requests, or one request that was no step."""

    kind: str = ""
    name: str = ""
    agent_id: str = ""
    line: int = 0
    turn: str = ""
    """The turn of its line. For what is in every request, the first step that sent it."""
    subject: str = ""
    """The file or command of a result."""
    call_id: str = ""
    requests: int = 0
    charges: Charges = field(default_factory=dict)
    text_hash: int = 0
    """Set for the result of a Read."""
    is_repeat: bool = False
    """The same text of the same file was in the context when this one came."""

    cost: float = 0
    """Of its charges, in new tokens. With prices, in those of the dearest model."""

    @property
    def place(self) -> str:
        if self.kind in IN_EVERY_REQUEST:
            return f"{self.agent_id}, from {self.turn}"
        return f"{self.agent_id} {self.turn}".rstrip() + f", line {self.line}"

    def charged(self, charges: Charges) -> "Item":
        self.charges, self.cost = charges, 0
        for charge in charges.values():
            self.cost += charge.cost
        return self


@dataclass
class Profile:
    input_tokens: int = 0
    items: list[Item] = field(default_factory=list)
    called: set[str] = field(default_factory=set)
    misses: list[Item] = field(default_factory=list)
    """The cache misses that the user can avoid, each named for its cause. A charge is the extra cost."""
    prices: Prices = field(default_factory=Prices)
    is_ranked_by_price: bool = False
    lacks_tools: bool = False
    """Whether some requests had tool definitions that are not recorded."""

    @property
    def approximate(self) -> list[str]:
        return (
            [f"{TOOLS_NOT_RECORDED}, so their tokens count mostly as system prompt"]
            if self.lacks_tools
            else []
        )

    @property
    def never_called(self) -> list[str]:
        return sorted({item.name for item in self.items if item.kind == "tool_definition"} - self.called)

    def with_prices(self, prices: Prices) -> "Profile":
        """Take these prices, and rank by them if they cover every model."""
        self.prices = prices
        if not prices.models:
            return self
        used = {model for item in self.items for model in item.charges}
        unit = max((prices.models[model].of(1, 0, 0) for model in used & prices.models.keys()), default=0)
        self.is_ranked_by_price = unit > 0 and used <= prices.models.keys()
        for item in (*self.items, *self.misses):
            if self.is_ranked_by_price:
                item.cost = (self.amount(item.charges) or 0) / unit
            else:
                item.charged(item.charges)
        return self

    def money(self, charges: Charges) -> Money | None:
        return self.prices.money({model: usage_of(charge) for model, charge in charges.items()})

    def amount(self, charges: Charges) -> float | None:
        """The bare amount, which is quick enough for every item. None if a model has no price."""
        try:
            return sum([self.prices.models[model].of(*charge) for model, charge in charges.items()])
        except KeyError:
            return None


def joined_profile(profiles: Iterable[Profile]) -> Profile:
    whole = Profile()
    for each in profiles:
        whole.input_tokens += each.input_tokens
        whole.items += each.items
        whole.called |= each.called
        whole.misses += each.misses
        whole.lacks_tools |= each.lacks_tools
    return whole


def session_profile(scenes: Sequence[Scene], period: Period) -> Profile:
    """Of the requests that these agents sent in the period. What a fork inherited is left out."""
    names = ModelNames(scenes)
    return joined_profile(agent_profile(scene, names, period) for scene in scenes)


def agent_profile(scene: Scene, names: ModelNames, period: Period | None = None) -> Profile:
    return _AgentProfile(scene, names, period or Period()).profile()


class _AgentProfile:
    def __init__(self, scene: Scene, names: ModelNames, period: Period) -> None:
        self._names = names
        self._scene, self._view, self._period = scene, scene.view, period
        self._forked_line = scene.tree.forked_line.at(scene.view.at)
        turns = scene.tree.turns.until(scene.view.at)
        self._turn_name = cache(self._view.name)
        self._step_by_line = {step.line: step for turn in turns for step in turn.steps}
        self._calls: list[Call] = list(calls_of(turns))
        self._call_by_result = {call.result_line: call for call in self._calls}

    def profile(self) -> Profile:
        view = self._view
        history = RequestHistory(view, self._scene.bodies, self._read)
        measure(history)
        _mark_repeats(history)
        steps = [each.step if each.step and self._counts(each.step) else None for each in history.requests]
        spends = [step.spend if step and request_usage(view, step) else None for step in steps]
        billing = Billing(history, [self._bill(spend) if spend else None for spend in spends])
        counts = [0, *accumulate(step is not None for step in steps)]
        items = []
        for part in history.parts:
            item = part.value
            for first, stop in part.spans:
                item.requests += counts[stop] - counts[first]
            if item.requests:
                sent_first = None if part.is_message else history.requests[part.bounds[0]].step
                item.line = part.line
                item.turn = view.step_name(sent_first) if sent_first else self._turn_of(part.line)
                items.append(item.charged(billing.charges(part)))
        placed = set(spends) - {spends[index] for index in billing.unplaced}
        own = view.tree.ledger.between(self._forked_line, view.at)
        others = [spend for spend in own if spend not in placed and self._is_in_period(spend)]
        items += map(self._other_request, others)
        total = sum(spend.usage.input for spend in (*placed, *others) if spend)
        called = {call.name for call in self._calls if self._period.has(call.time)}
        misses = list(self._misses([spend for spend in spends if spend]))
        return Profile(total, items, called, misses, lacks_tools=history.lacks_tools and any(spends))

    def _turn_of(self, line: int) -> str:
        turn = self._scene.tree.turn_at(line)
        return self._turn_name(turn) if turn else ""

    def _counts(self, step: Step) -> bool:
        return step.line > self._forked_line and self._period.has(step.time)

    def _is_in_period(self, spend: Spend) -> bool:
        if self._period == Period():
            return True
        return self._period.has(spend.step.time if spend.step else self._scene.bodies.time_at(spend.line))

    def _bill(self, spend: Spend) -> tuple[str, Charge]:
        return self._names[spend.model_at(self._view.at)], charge_of(spend.usage)

    def _read(self, content: Content) -> Item:
        tokens, is_output = first_size(self._view, content, self._step_by_line.get)
        if is_output:
            return Item(tokens, True, False, "reply", "reply", self._scene.agent_id)
        kind = content_kind(content)
        item = Item(tokens, False, False, kind, content_name(content, kind), self._scene.agent_id)
        if kind == "result" and isinstance(content, StoredMessage):
            item.call_id = as_text(content.message.get("toolCallId"))
            if call := self._call_by_result.get(content.line):
                item.subject = call.label
                if call.name == "Read" and not (call.failure or content.remark):
                    item.text_hash = hash((call.label, text_of(content.message.get("content"))))
        return item

    def _other_request(self, spend: Spend) -> Item:
        if spend.usage.prediction:
            name = PREDICTIONS
        else:
            name = "other attempts of steps" if spend.step else "compactions and reviews"
        return Item(
            spend.usage.input,
            measured=not spend.usage.estimated_input,
            kind="other_request",
            name=name,
            agent_id=self._scene.agent_id,
            line=spend.line,
            turn=self._turn_of(spend.line),
            requests=1,
        ).charged(dict([self._bill(spend)]))

    def _misses(self, spends: list[Spend]) -> Iterator[Item]:
        steps = [spend.step for spend in spends if spend.step]
        for drop in cache_drops(steps, [spend.usage for spend in spends]):
            changes = changes_before(self._scene.tree, drop)
            if drop.step.spend and (MODEL_CHANGE in changes or (not changes and pause_before(drop))):
                model, sent = self._bill(drop.step.spend)
                written = drop.tokens * sent.cache_write / max(sent.new + sent.cache_write, 1)
                yield Item(
                    drop.tokens,
                    kind="cache_miss",
                    name=MODEL_CHANGE if changes else PAUSE,
                    agent_id=self._scene.agent_id,
                    line=drop.step.line,
                    subject=self._view.step_name(drop.step),
                    requests=drop.steps,
                ).charged({model: Charge(drop.tokens - written, -drop.tokens, written)})


def _mark_repeats(history: RequestHistory[Item]) -> None:
    present: dict[int, set[Part[Item]]] = {}
    for request in history.requests:
        for part in request.removed:
            if part.value.text_hash:
                present[part.value.text_hash].discard(part)
        for part in request.added:
            if part.value.text_hash:
                same = present.setdefault(part.value.text_hash, set())
                part.value.is_repeat = bool(same)
                same.add(part)
