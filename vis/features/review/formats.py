"""A review as JSON, as text and as Markdown."""

import re

from transcript.history.nodes import Turn
from transcript.values import Json
from vis.features.problems.rules.checks import summary_of
from vis.features.review import sections
from vis.features.review.model import Review
from vis.render.blocks import Block, Heading, Words
from vis.render.row import Row, muted, row_text
from vis.render.sanitise import one_line
from vis.session.actions import Action

_MOST_IN_MARKDOWN = 5


def as_json(review: Review) -> Json:
    def name(turn: Turn | None) -> str | None:
        return review.scene.view.name(turn) if turn else None

    def origin(action: Action) -> Json:
        return {"call_id": action.call.id, "agent_id": action.agent_id, "turn_id": name(action.turn)}

    return {
        "checks": [
            origin(each) | {"command": each.command, "outcome": each.check.outcome}
            for each in review.checks
            if each.check
        ],
        "shell_writes": [
            origin(each) | {"path": write.path, "action": write.action} for each, write in review.shell_writes
        ],
        "risky": [
            origin(each) | {"command": each.command, "kind": kind}
            for each, kinds in review.risky
            for kind in kinds
        ],
        "findings": [
            {
                "code": each.code,
                "turn_id": name(review.turn_of(each)),
                "agent_id": each.agent_id,
                "line": int(each.line),
                "message": one_line(each.message),
            }
            for each in review.findings
        ],
    }


def as_blocks(review: Review) -> list[Block]:
    blocks: list[Block] = [item.row for item in sections.overview(review)]
    if sections.is_calm(review):
        return [*blocks, Words(["Nothing to report. ", muted(sections.files_sentence(review))])]
    for section in [*sections.concerns(review), sections.files(review)]:
        blocks += [Heading(section.title)] if section.items else []
        for item in section.items:
            blocks.append(item.row)
            blocks += (Words([f"    {line}"]) for line in item.whole.splitlines())
    return [*blocks, Words([muted(sections.files_sentence(review))])]


def as_markdown(review: Review, files_sentence: str) -> str:
    """One paragraph. All session text is in code spans, where it cannot be markup or a mention."""
    action, sentences = review.last_check, ["**Review of the agent's run.**"]
    if review.claim:
        sentences.append(f"The last reply says {_code(review.claim.sentence)}.")
    if action and action.check:
        outcome = "has an unknown outcome" if action.check.outcome == "unknown" else action.check.outcome
        summary = f": {_code(text)}" if (text := summary_of(action)) else ""
        sentences.append(f"The last check, {_code(action.command)}, {outcome}{summary}.")
    else:
        sentences.append("No check was found.")
    for title, items in sections.concerns(review):
        texts = [
            ": ".join(filter(None, (row_text(Row(item.row.left)).lstrip("⚠☐ "), item.whole)))
            for item in items[:_MOST_IN_MARKDOWN]
        ]
        more = f" and {len(items) - len(texts):,} more" if len(items) > len(texts) else ""
        sentences.append(f"{title}: {', '.join(map(_code, texts))}{more}.")
    return " ".join([*sentences, files_sentence])


def _code(text: str) -> str:
    text = " ".join(one_line(text).split())
    fence = "`" * (max(map(len, re.findall("`+", text)), default=0) + 1)
    return f"{fence} {text} {fence}" if "`" in text else f"`{text}`"
