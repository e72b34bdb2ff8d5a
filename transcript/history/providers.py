"""Which provider served a model, as far as the records say."""

from collections.abc import Iterator

from transcript.history.bodies import Bodies
from transcript.history.view import View
from transcript.values import as_dicts, as_text

KIMI = "kimi"


def providers(view: View, bodies: Bodies) -> Iterator[tuple[str, str]]:
    """Each model alias of the journal with its provider: `kimi`, or else the protocol, such as `openai`.

    From 2.12 `step.end.provider` is the user's own name for it, and `protocol` has the old value.
    """
    tree, found = view.tree, set()
    for turn in tree.turns.until(view.at):
        for step in turn.steps:
            alias = step.spend.alias if step.spend else tree.settings.at(step.line).model
            if alias in found:
                continue
            end, request = bodies.event(step.end_line), bodies.record(step.request_line)
            protocol = as_text(end.get("protocol") or end.get("provider") or request.get("provider"))
            served = as_dicts(bodies.record(turn.ending.line if turn.ending else 0).get("modelSteps"))
            is_kimis = any(each.get("isKfc") and each.get("model") == end.get("model") for each in served)
            if provider := KIMI if is_kimis or alias.startswith("kimi-code/") else protocol:
                found.add(alias)
                yield alias, provider
