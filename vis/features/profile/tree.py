"""A profile as a tree: kind, then MCP server or tool, then file or command, then the single message."""

from collections.abc import Callable, Iterator
from functools import cache, cached_property

from transcript.context.contents import mcp_server
from vis.features.profile.charges import Charge, Charges, total_charges
from vis.features.profile.model import Item
from vis.render.sanitise import one_line

KIND_LABELS = {
    "system": "system prompt",
    "tool_definition": "tool definitions",
    "instructions": "instructions",
    "prompt": "prompts",
    "summary": "summaries",
    "reply": "replies",
    "result": "results",
    "other_request": "other requests",
}


@cache
def _group_path(kind: str, name: str) -> tuple[str, ...]:
    if server := mcp_server(name):
        return KIND_LABELS[kind], f"MCP server {server}", name.split("__", 2)[-1]
    return (KIND_LABELS[kind],) if kind in (name, "system") else (KIND_LABELS[kind], name)


def path_of(item: Item, shorten: Callable[[str], str]) -> tuple[str, ...]:
    """The labels from the root down to an item. One that stands for many messages has no label of its own."""
    path = _group_path(item.kind, item.name)
    if item.subject:
        path += (shorten(item.subject),)
    return (*path, item.place) if item.line else path


class ProfileNode:
    """Some items that share the start of their paths. Its children are made when first asked for."""

    def __init__(self, label: str, entries: list[tuple[tuple[str, ...], Item]], depth: int = 0) -> None:
        self.label = label
        self.depth = depth
        self._entries = entries

    @property
    def items(self) -> list[Item]:
        return [item for _, item in self._entries]

    @property
    def first(self) -> Item:
        return self._entries[0][1]

    @property
    def only_item(self) -> Item | None:
        """Its item, if it stands for a single message."""
        return self.first if len(self._entries) == 1 and self.first.line else None

    @property
    def has_groups(self) -> bool:
        """Whether more than single messages lie below it."""
        return any(len(path) - bool(item.line) > self.depth for path, item in self._entries)

    @cached_property
    def charges(self) -> Charges:
        return total_charges([item.charges for _, item in self._entries])

    @cached_property
    def charge(self) -> Charge:
        """Over all models."""
        return Charge(*map(sum, zip(*self.charges.values(), strict=True)))

    @cached_property
    def cost(self) -> float:
        return sum([item.cost for _, item in self._entries])

    @cached_property
    def children(self) -> list["ProfileNode"]:
        """The costliest first. A single message has none: its place would only say the same again."""
        if self.only_item and not self.has_groups:
            return []
        groups: dict[str, list[tuple[tuple[str, ...], Item]]] = {}
        for entry in self._entries:
            if len(entry[0]) > self.depth:
                groups.setdefault(entry[0][self.depth], []).append(entry)
        nodes = (ProfileNode(label, entries, self.depth + 1) for label, entries in groups.items())
        return sorted(nodes, key=lambda node: -node.cost)


def profile_tree(items: list[Item], shorten: Callable[[str], str] = str) -> ProfileNode:
    return ProfileNode("all input", [(path_of(item, shorten), item) for item in items])


def collapsed_stacks(items: list[Item], shorten: Callable[[str], str] = str) -> Iterator[str]:
    """One line for each item, with the tokens that it carried, as flame-graph tools read them."""
    for item in items:
        if carried := round(sum([charge.total for charge in item.charges.values()])):
            stack = ";".join([label.replace(";", ",") for label in path_of(item, shorten)])
            yield f"{one_line(stack)} {carried}"
