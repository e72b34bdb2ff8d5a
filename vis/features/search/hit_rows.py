"""A hit as a row."""

from vis.features.search.query import MAX_LINES, Match
from vis.features.search.run import Hit
from vis.render import figures
from vis.render.row import BRANCH, NAME, WARN, Row, Span, muted

_FOUND = f"bold underline {WARN}"


def match_spans(match: Match, lead: int | None = None) -> list[Span]:
    """An excerpt, with at most `lead` characters before the match so that a narrow row keeps it."""
    text, start, stop = match.excerpt, match.start, match.stop
    before = text[:start] if lead is None or start <= lead else "…" + text[start - lead + 1 : start]
    return [before, (text[start:stop], _FOUND), text[stop:]]


def more_lines(hit: Hit) -> str:
    if hit.lines == 1:
        return ""
    return f"{MAX_LINES}+ lines" if hit.lines >= MAX_LINES else figures.count(hit.lines, "line")


def hit_row(hit: Hit, width: int | None, agent_width: int) -> Row:
    """The row of a hit. An `agent_width` of 0 leaves the agent out."""
    agent = f"{hit.agent_id:<{agent_width}} " if agent_width else ""
    place = f"{hit.turn_id or '':<4} {hit.kind:<13} "
    lead = None if width is None else max((width - len(agent) - len(place)) // 3, 6)
    return Row(
        [(agent, NAME), muted(place), *match_spans(hit.match, lead)],
        [("undone" if hit.undone else "", BRANCH), muted(more_lines(hit))],
    )
