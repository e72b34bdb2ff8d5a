"""What would save tokens. Each step is something that Kimi Code 2.12 lets a user do."""

from collections.abc import Iterator
from typing import NamedTuple

from transcript.context.contents import mcp_server
from transcript.values import Json
from vis.features.profile.charges import Charges, total_charges
from vis.features.profile.model import MODEL_CHANGE, PAUSE, PREDICTIONS, Item, Profile
from vis.render import figures
from vis.session.spending.money import money_json

MOST_SAVINGS = 3
_LEAST_SHARE = 0.02
_LEAST_COST = 10_000
_HUGE_RESULT = 10_000
_LONG_STAY = 10
_LARGE_AGENTS_MD = 4000
_MOST_NAMED = 3
_MISSES = {
    PAUSE: (
        "The cache missed after long pauses",
        "Run /compact before a long break, or /new for the next task.",
    ),
    MODEL_CHANGE: ("The cache missed after a change of model", "Choose the model when the session starts."),
}


class Saving(NamedTuple):
    code: str
    finding: str
    step: str
    tokens: int
    """The input that it concerns."""
    cost: float
    """The most that the step would save, in new tokens."""
    items: list[Item]
    charges: Charges

    def to_json(self, profile: Profile) -> Json:
        texts = {"code": self.code, "finding": self.finding, "step": self.step}
        return {**texts, "tokens": self.tokens, "money": money_json(profile.money(self.charges))}


def savings(profile: Profile) -> list[Saving]:
    """The few that are worth it, the largest first."""
    least = max(_LEAST_SHARE * sum([item.cost for item in profile.items]), _LEAST_COST)
    found = [*_unused_tools(profile), *_large_parts(profile.items), *_cache_misses(profile)]
    return sorted((each for each in found if each.cost >= least), key=lambda each: -each.cost)[:MOST_SAVINGS]


def _saving(code: str, finding: str, step: str, items: list[Item]) -> Saving:
    charges = total_charges(item.charges for item in items)
    tokens = round(sum(each.total for each in charges.values()))
    return Saving(code, finding, step, tokens, sum([item.cost for item in items]), items, charges)


def _unused_tools(profile: Profile) -> Iterator[Saving]:
    used_servers = set(map(mcp_server, profile.called))
    by_server: dict[str, list[Item]] = {}
    for item in profile.items:
        if item.kind == "tool_definition" and item.name not in profile.called:
            by_server.setdefault(mcp_server(item.name), []).append(item)
    for server, items in by_server.items():
        costs: dict[str, float] = {}
        for item in items:
            costs[item.name] = costs.get(item.name, 0) + item.cost
        names = [name.split("__", 2)[-1] for name in sorted(costs, key=lambda name: -costs[name])]
        named = ", ".join(names[:_MOST_NAMED]) + (", …" if names[_MOST_NAMED:] else "")
        count = figures.count(len(names), "tool")
        if not server:
            step = "List those that you do not need as `disabled` under [tools] in Kimi Code's config.toml."
            yield _saving("unused_tools", f"{count} never called ({named})", step, items)
        elif server in used_servers:
            step = 'List them in the server\'s "disabledTools" in mcp.json.'
            yield _saving(
                "unused_mcp_tools", f"{count} of MCP server {server} never called ({named})", step, items
            )
        else:
            step = 'Set "enabled": false for it in mcp.json.'
            yield _saving("unused_mcp_server", f"The MCP server {server} was never called", step, items)


def _large_parts(items: list[Item]) -> Iterator[Saving]:
    if repeats := [item for item in items if item.is_repeat]:
        step = "Say in AGENTS.md that a file need not be read again unless it has changed."
        yield _saving("read_again", "Files were read again while still in the context", step, repeats)
    if huge := [item for item in items if is_huge_result(item) and not item.is_repeat]:
        worst = max(huge, key=lambda item: item.cost)
        size = figures.tokens(round(worst.tokens))
        finding = (
            f"Large results stayed for long, such as {size} tokens from {worst.name} {worst.subject[:60]}"
        )
        yield _saving(
            "large_result", finding.strip(), "Run /compact when you are done with such a result.", huge
        )
    if large := [item for item in items if item.name == "AGENTS.md" and item.tokens >= _LARGE_AGENTS_MD]:
        finding = (
            f"AGENTS.md adds {figures.tokens(round(max(item.tokens for item in large)))} tokens to a request"
        )
        step = "Shorten it. Move what is seldom needed into a skill, which is loaded only when it is used."
        yield _saving("large_agents_md", finding, step, large)
    if predictions := [item for item in items if item.name == PREDICTIONS]:
        step = "Set `enabled = false` under [prompt_prediction] in Kimi Code's config.toml."
        yield _saving("predictions", "Kimi Code guessed your next prompt after turns", step, predictions)


def is_huge_result(item: Item) -> bool:
    return item.kind == "result" and item.tokens >= _HUGE_RESULT and item.requests >= _LONG_STAY


def _cache_misses(profile: Profile) -> Iterator[Saving]:
    for cause, advice in _MISSES.items():
        if misses := [miss for miss in profile.misses if miss.name == cause]:
            tokens = round(sum(miss.tokens for miss in misses))
            yield _saving("cache_miss", *advice, misses)._replace(tokens=tokens)
