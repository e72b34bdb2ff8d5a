"""Finds the tool call that a record is about, when the record does not name it."""

from transcript.history.view import View
from transcript.values import Json, as_text


def implied_call_id(view: View, line: int, record: Json) -> str:
    """Return the id of the call behind a user's answer or a subagent's record, or an empty string."""
    if record["type"] == "interaction.resolved":
        return view.derived(_call_ids_by_answer).get(line, "")
    task = view.tree.task_of_agent.get(as_text(record.get("subagentId")))
    call = task.info.at(line).call if task else None
    return call.id if call else ""


def _call_ids_by_answer(view: View) -> dict[int, str]:
    asked = view.tree.interactions.until(view.at)
    return {each.answer.line: each.call.id for each in asked if each.answer and each.call}
