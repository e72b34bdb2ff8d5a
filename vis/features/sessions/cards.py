"""A card holds what the monitor knows about one session. Cards are filtered, sorted and nested here."""

from collections.abc import Callable, Iterable, Iterator
from typing import NamedTuple

from vis.disk.liveness import State
from vis.disk.summaries import SessionEntry, SessionSummary
from vis.session.following.status import SessionStatus
from vis.session.following.work_end import WorkEnd


class Card(NamedTuple):
    entry: SessionEntry
    summary: SessionSummary | None = None
    """None until it has been read."""
    state: State | None = None
    """None until it has been read, and for a running session until it has been folded."""
    is_here: bool = False
    """Whether its working directory is the current one."""
    words: str = ""
    """The text that a filter searches, in lower case."""
    depth: int = 0
    """How many levels it is indented, as a fork below its parent."""
    status: SessionStatus | None = None
    """The live status of a followed session, once its journal is loaded."""
    end: WorkEnd | None = None
    """How its work ended, if it is followed or new."""
    is_new: bool = False
    """Whether its work has ended since the user last looked at it."""

    @property
    def is_running(self) -> bool:
        return self.summary is not None and self.summary.running


URGENT = "urgent"
ORDERS: dict[str, Callable[[Card], float]] = {
    URGENT: lambda card: not card.is_here,
    "newest": lambda card: -card.entry.updated_at,
    "oldest": lambda card: (card.summary and card.summary.created_at) or card.entry.updated_at,
    "largest": lambda card: -card.entry.size,
    "most agents": lambda card: -(card.summary.agent_count if card.summary else len(card.entry.journals)),
}
"""Sort keys, with ties newest first. `URGENT` orders only the sessions below the running ones."""


def card_of(entry: SessionEntry, summary: SessionSummary, state: State | None, *, is_here: bool) -> Card:
    marks = (state and f"state:{state}", "running" if summary.running else "")
    texts = (summary.id, summary.title, summary.last_prompt, summary.cwd, *summary.remarks, *marks)
    return Card(entry, summary, state, is_here, "\n".join(filter(None, texts)).casefold())


def marked_new(card: Card, end: WorkEnd) -> Card:
    return card._replace(end=end, is_new=True, words=f"{card.words}\nstate:new")


def matching(cards: Iterable[Card], wanted: str) -> list[Card]:
    """Return the cards that have every word of the filter."""
    found = list(cards)
    for word in wanted.casefold().split():
        found = [card for card in found if word in card.words]
    return found


def with_forks_nested(cards: list[Card]) -> list[Card]:
    """Put each fork below its parent, if that is listed. The group takes the place of its first member."""
    forks = [(card, card.summary.forked_from) for card in cards if card.summary and card.summary.forked_from]
    wanted = {parent_id for _, parent_id in forks}
    by_id = {card.entry.id: card for card in cards if card.entry.id in wanted} if forks else {}
    parents: dict[str, Card] = {}
    children: dict[str, list[Card]] = {}

    def root_of(card: Card) -> Card:
        while card.entry.path in parents:
            card = parents[card.entry.path]
        return card

    for fork, parent_id in forks:
        if (parent := by_id.get(parent_id)) and root_of(parent) is not fork:
            parents[fork.entry.path] = parent
            children.setdefault(parent.entry.path, []).append(fork)
    if not parents:
        return cards
    nested: list[Card] = []
    placed: set[str] = set()
    for card in cards:
        if (path := card.entry.path) not in parents and path not in children:
            nested.append(card)
        elif path not in placed:
            family = list(_family(root_of(card), children))
            nested += family
            placed.update(each.entry.path for each in family)
    return nested


def _family(root: Card, children: dict[str, list[Card]]) -> Iterator[Card]:
    waiting = [root]
    while waiting:
        yield (card := waiting.pop())
        waiting += (
            each._replace(depth=card.depth + 1) for each in reversed(children.get(card.entry.path, []))
        )
