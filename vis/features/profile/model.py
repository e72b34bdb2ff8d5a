"""The profile of a session: every part of its requests, with the input that it cost."""

from collections.abc import Iterable, Iterator
from dataclasses import dataclass, field
from itertools import accumulate

from transcript.context.carried import Content, Part, RequestHistory
from transcript.context.contents import content_kind, content_name
from transcript.context.conversation import StoredMessage
from transcript.context.sizes import Size, first_size, measure, request_usage
from transcript.history.nodes import Call, Spend, Step, calls_of
from transcript.history.prompt_cache import cache_drops, changes_before, pause_before
from transcript.values import Json, as_text
from transcript.wire.messages import text_of
from vis.disk.survey.period import Period
from vis.features.profile.charges import Billing, Charge, Charges, charge_of
from vis.session.scene import Scene

PREDICTIONS = "predictions of the next prompt"
PAUSE, MODEL_CHANGE = "pause", "a change of model"


@dataclass(slots=True, eq=False)
class Item(Size):
    """One part of the requests, or one request that was no step."""

    kind: str = ""
    name: str = ""
    agent_id: str = ""
    line: int = 0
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
    """Of its charges, in new tokens."""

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
    missed: dict[str, int] = field(default_factory=dict)
    """The tokens that were sent anew because the cache missed, by a cause that the user can avoid."""

    @property
    def never_called(self) -> list[str]:
        return sorted({item.name for item in self.items if item.kind == "tool_definition"} - self.called)

    def add(self, other: "Profile") -> None:
        self.input_tokens += other.input_tokens
        self.items += other.items
        self.called |= other.called
        for cause, tokens in other.missed.items():
            self.missed[cause] = self.missed.get(cause, 0) + tokens


def items_json(items: Iterable[Item]) -> Iterator[Json]:
    """Each count takes over the rounding error of the one before, so that the columns add up."""
    new_error = cached_error = write_error = 0.0
    for item in items:
        models, carried = {}, 0
        for model, charge in item.charges.items():
            exact = charge.new + new_error, charge.cached + cached_error, charge.cache_write + write_error
            new, cached, written = int(exact[0] + 0.5), int(exact[1] + 0.5), int(exact[2] + 0.5)
            new_error, cached_error, write_error = exact[0] - new, exact[1] - cached, exact[2] - written
            models[model] = {"new": new, "cached": cached, "cache_write": written}
            carried += new + cached + written
        found = {
            "kind": item.kind,
            "agent_id": item.agent_id or None,
            "line": int(item.line) or None,
            "name": item.name,
            "subject": item.subject,
            "tokens": round(item.tokens),
            "requests": item.requests,
            "carried": carried,
            "measured": item.measured,
            "models": models,
        }
        if item.call_id:
            found["call_id"] = item.call_id
        yield found


def session_profile(scenes: Iterable[Scene], period: Period | None = None) -> Profile:
    """Of the requests that these agents sent in the period. What a fork inherited is left out."""
    profile = Profile()
    for scene in scenes:
        profile.add(_AgentProfile(scene, period or Period()).profile())
    return profile


class _AgentProfile:
    def __init__(self, scene: Scene, period: Period) -> None:
        self._scene, self._view, self._period = scene, scene.view, period
        self._forked_line = scene.tree.forked_line.at(scene.view.at)
        self._calls: list[Call] = list(calls_of(scene.tree.turns.until(scene.view.at)))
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
                item.line = part.line
                items.append(item.charged(billing.charges(part)))
        placed = set(spends) - {spends[index] for index in billing.unplaced}
        own = view.tree.ledger.between(self._forked_line, view.at)
        others = [spend for spend in own if spend not in placed and self._is_in_period(spend)]
        items += map(self._other_request, others)
        total = sum(spend.usage.input for spend in (*placed, *others) if spend)
        called = {call.name for call in self._calls if self._period.has(call.time)}
        return Profile(total, items, called, self._missed([spend for spend in spends if spend]))

    def _counts(self, step: Step) -> bool:
        return step.line > self._forked_line and self._period.has(step.time)

    def _is_in_period(self, spend: Spend) -> bool:
        if self._period == Period():
            return True
        return self._period.has(spend.step.time if spend.step else self._scene.bodies.time_at(spend.line))

    def _bill(self, spend: Spend) -> tuple[str, Charge]:
        return spend.model_at(self._view.at) or "unknown", charge_of(spend.usage)

    def _read(self, content: Content) -> Item:
        tokens, is_output = first_size(self._view, content)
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
            requests=1,
        ).charged(dict([self._bill(spend)]))

    def _missed(self, spends: list[Spend]) -> dict[str, int]:
        missed: dict[str, int] = {}
        steps = [spend.step for spend in spends if spend.step]
        for drop in cache_drops(steps, [spend.usage for spend in spends]):
            changes = changes_before(self._scene.tree, drop)
            if MODEL_CHANGE in changes or (not changes and pause_before(drop)):
                cause = MODEL_CHANGE if changes else PAUSE
                missed[cause] = missed.get(cause, 0) + drop.tokens
        return missed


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
