"""Approvals and questions, with their answers."""

from transcript.history.folds.calls import CallFold, subject_of
from transcript.history.nodes import Ending, Interaction
from transcript.history.tree import Tree
from transcript.values import Json, as_dict, as_text
from transcript.wire.messages import LABEL_LENGTH, plan_title, questions_text


def _decision(response: Json, line: int, time: int) -> Ending:
    decision = response.get("decision")
    state = decision if decision in ("approved", "rejected") else "cancelled"
    said = as_text(response.get("feedback")) or as_text(response.get("selectedLabel"))
    return Ending(line, time, state, said[:LABEL_LENGTH])


def _answers(response: object, line: int, time: int) -> Ending:
    if response is None:
        return Ending(line, time, "dismissed")
    answers = as_dict(as_dict(response).get("answers", response))
    return Ending(line, time, "answered", "; ".join(map(as_text, answers.values()))[:LABEL_LENGTH])


class InteractionFold:
    def __init__(self, tree: Tree, calls: CallFold) -> None:
        self._tree = tree
        self._calls = calls
        self._ids: set[str] = set()
        self._unanswered: dict[str, Interaction] = {}

    def request(self, record: Json, line: int, time: int) -> None:
        kind, request = record.get("kind"), as_dict(record.get("request"))
        recorded_id = as_text(record.get("id"))
        if kind not in ("approval", "question") or recorded_id in self._unanswered:
            return
        call_id = as_text(record.get("toolCallId") or request.get("toolCallId"))
        self._unanswered[recorded_id] = self._add(recorded_id, kind, request, call_id, line, time)
        self._tree.unanswered.add(line, tuple(self._unanswered.values()))

    def resolved(self, record: Json, line: int, time: int) -> None:
        interaction = self._unanswered.pop(as_text(record.get("id")), None)
        if interaction is None:
            return
        response = record.get("response")
        if interaction.kind == "question":
            interaction.answer = _answers(response, line, time)
        else:
            interaction.answer = _decision(as_dict(response), line, time)
        self._tree.revised.add(line, interaction)
        self._tree.unanswered.add(line, tuple(self._unanswered.values()))

    def reviewed(self, record: Json, line: int, time: int) -> None:
        self._tree.verdicts[line] = as_text(record.get("toolCallId"))

    def approval_result(self, record: Json, line: int, time: int) -> None:
        """Fold an approval's result. The old engine records only this; in later ones it is a repeat."""
        call_id = self._tree.verdicts[line] = as_text(record.get("toolCallId"))
        call = self._calls.find(call_id)
        if not call or not call.interactions:
            interaction = self._add("", "approval", record, call_id, line, time)
            interaction.answer = _decision(as_dict(record.get("result")), line, time)

    def _add(
        self, given_id: str, kind: str, request: Json, call_id: str, line: int, time: int
    ) -> Interaction:
        if kind == "question":
            name = "AskUserQuestion"
            label = questions_text(request)
        else:
            name = as_text(request.get("toolName")) or "unknown"
            display = as_dict(request.get("display"))
            title = plan_title(as_text(display.get("plan")))
            label = title or subject_of(display) or as_text(request.get("action"))
        unique_id = given_id if given_id and given_id not in self._ids else f"{kind}-{line}"
        self._ids.add(unique_id)
        interaction = Interaction(line, time, unique_id, kind, label[:LABEL_LENGTH])
        if call := self._calls.expect(call_id, name, label, line, time):
            interaction.call = call
            call.interactions += (interaction,)
            self._tree.revised.add(line, call.step)
        self._tree.interactions.add(line, interaction)
        self._tree.revised.add(line, interaction)
        return interaction
